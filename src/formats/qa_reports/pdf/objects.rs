//! Finds a file's objects in one pass from its start to its end.
//!
//! lopdf's own loader follows the file's cross-references. A small file can make it recurse until
//! the stack overflows, or parse the same bytes until the memory is gone, and neither can be
//! caught. Here each byte is parsed once. An object replaces an earlier one with its number, since
//! that is how a PDF file is updated.

use lopdf::{Dictionary, Document, Object, ObjectId, ObjectStream, Stream, dictionary};
use memchr::memmem;

use super::budget::{Budget, MAX_PARSED_BYTES, OBJECT_COST, TOO_MUCH};
use crate::formats::qa_reports::error::ReportError;

/// The end-of-file marker must lie within this many bytes of the end.
const TAIL_BYTES: usize = 1024;
const UNFINISHED: ReportError = ReportError::Damaged("an object has no end");

struct Loader<'a> {
    document: Document,
    budget: &'a mut Budget,
    parsed_bytes: usize,
}

pub fn load(bytes: &[u8], budget: &mut Budget) -> Result<Document, ReportError> {
    let tail = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
    if memmem::find(tail, b"%%EOF").is_none() {
        return Err(ReportError::CutShort);
    }
    let mut loader = Loader {
        document: Document::new(),
        budget,
        parsed_bytes: 0,
    };

    let mut objects = Vec::new();
    let mut rest = bytes;
    while let Some((before, after)) = split_at(rest, b"obj") {
        loader.budget.spend(OBJECT_COST)?;
        loader.read_trailer(before)?;
        rest = after;
        if let Some(id) = id_at_end(before) {
            let (object, after) = loader.read_object(rest)?;
            objects.push((id, object));
            rest = after;
        }
    }
    loader.read_trailer(rest)?;

    // Only now is it known whether the streams of objects can be unpacked.
    if loader.document.trailer.has(b"Encrypt") {
        return Err(ReportError::Encrypted);
    }
    for (id, object) in objects {
        match object {
            Object::Stream(stream) if stream.dict.has_type(b"ObjStm") => {
                loader.add_packed_objects(&stream)?;
            }
            _ => loader.document.set_object(id, object),
        }
    }
    Ok(loader.document)
}

impl Loader<'_> {
    /// Takes the bytes after `obj`, and gives back those after the object.
    fn read_object<'b>(&mut self, bytes: &'b [u8]) -> Result<(Object, &'b [u8]), ReportError> {
        let (body, after_body) = split_at(bytes, b"endobj").ok_or(UNFINISHED)?;
        let Some(keyword) = stream_keyword(body) else {
            return Ok((self.parse(body)?, after_body));
        };
        let Object::Dictionary(dictionary) = self.parse(&body[..keyword])? else {
            return Err(ReportError::Damaged("a stream has no dictionary"));
        };
        if dictionary.has_type(b"XRef") {
            self.add_to_trailer(&dictionary);
        }
        let (data, rest) = stream_data(&dictionary, &bytes[keyword + b"stream".len()..])?;
        let (_, rest) = split_at(rest, b"endobj").ok_or(UNFINISHED)?;
        let is_image = dictionary.get(b"Subtype").and_then(Object::as_name).ok() == Some(b"Image");
        let kept = if is_image { &[] } else { data };
        Ok((Stream::new(dictionary, kept.to_vec()).into(), rest))
    }

    /// Takes the bytes between two objects, which mostly hold no trailer.
    fn read_trailer(&mut self, bytes: &[u8]) -> Result<(), ReportError> {
        let mut rest = bytes;
        while let Some((_, after)) = split_at(rest, b"trailer") {
            let (trailer, _) = split_at(after, b"trailer").unwrap_or((after, &[]));
            if let Object::Dictionary(dictionary) = self.parse(trailer)? {
                self.add_to_trailer(&dictionary);
            }
            rest = after;
        }
        Ok(())
    }

    fn add_to_trailer(&mut self, dictionary: &Dictionary) {
        for key in ["Root", "Info", "Encrypt"] {
            if let Ok(value) = dictionary.get(key.as_bytes()) {
                self.document.trailer.set(key, value.clone());
            }
        }
    }

    /// The stream starts with each object's number and offset (ISO 32000-1, 7.5.7).
    fn add_packed_objects(&mut self, stream: &Stream) -> Result<(), ReportError> {
        const BAD_INDEX: ReportError = ReportError::Damaged("a list of objects is wrong");
        let bytes = self.budget.unpack(stream)?;
        let first = size_under(&stream.dict, b"First").ok_or(BAD_INDEX)?;
        let (index, bodies) = bytes.split_at_checked(first).ok_or(BAD_INDEX)?;
        let numbers: Vec<u32> = String::from_utf8_lossy(index)
            .split_whitespace()
            .map_while(|number| number.parse().ok())
            .collect();

        let (entries, _) = numbers.as_chunks::<2>();
        for (position, &[number, offset]) in entries.iter().enumerate() {
            let next = entries.get(position + 1);
            let end = next.map_or(bodies.len(), |&[_, offset]| offset as usize);
            let object = self.parse(bodies.get(offset as usize..end).ok_or(BAD_INDEX)?)?;
            self.document.set_object((number, 0), object);
        }
        Ok(())
    }

    /// The object at the start of the bytes, or null.
    fn parse(&mut self, bytes: &[u8]) -> Result<Object, ReportError> {
        // lopdf offers its parser only for a stream of objects, so this is a stream of one.
        const INDEX: &[u8] = b"1 0 ";
        let content = [INDEX, bytes].concat();
        self.parsed_bytes += content.len();
        if self.parsed_bytes > MAX_PARSED_BYTES {
            return Err(TOO_MUCH);
        }
        let stream = Stream::new(
            dictionary! {"N" => 1, "First" => INDEX.len() as i64},
            content,
        );
        let parsed = ObjectStream::new_with_limit(&stream, None).ok();
        let object = parsed.and_then(|parsed| parsed.objects.into_values().next());
        Ok(object.unwrap_or(Object::Null))
    }
}

/// What comes before the first `keyword`, and what comes after it.
fn split_at<'b>(bytes: &'b [u8], keyword: &[u8]) -> Option<(&'b [u8], &'b [u8])> {
    let start = memmem::find(bytes, keyword)?;
    Some((&bytes[..start], &bytes[start + keyword.len()..]))
}

/// The two numbers that come before `obj`.
fn id_at_end(bytes: &[u8]) -> Option<ObjectId> {
    let (rest, generation) = number_at_end(bytes)?;
    let (_, number) = number_at_end(rest)?;
    Some((number, generation.try_into().ok()?))
}

fn number_at_end(bytes: &[u8]) -> Option<(&[u8], u32)> {
    let bytes = bytes.trim_ascii_end();
    let digits = bytes.iter().rev().take_while(|byte| byte.is_ascii_digit());
    let (rest, digits) = bytes.split_at(bytes.len() - digits.count());
    Some((rest, str::from_utf8(digits).ok()?.parse().ok()?))
}

/// Where `stream` follows the end of a dictionary.
fn stream_keyword(body: &[u8]) -> Option<usize> {
    memmem::find_iter(body, b"stream")
        .find(|&start| body[..start].trim_ascii_end().ends_with(b">>"))
}

/// Takes the bytes after `stream`, and gives the data and the bytes after `endstream`.
fn stream_data<'b>(
    dictionary: &Dictionary,
    bytes: &'b [u8],
) -> Result<(&'b [u8], &'b [u8]), ReportError> {
    let mut bytes = bytes;
    for line_end in [b" ", b"\r", b"\n"] {
        bytes = bytes.strip_prefix(line_end).unwrap_or(bytes);
    }
    // The length is needed only if the data holds the keyword, as an attached PDF file may.
    let length = size_under(dictionary, b"Length").unwrap_or(0);
    let ends_there = bytes.get(length..).is_some_and(|rest| {
        (0..=2).any(|gap| {
            rest.get(gap..)
                .is_some_and(|end| end.starts_with(b"endstream"))
        })
    });
    let known = if ends_there { length } else { 0 };
    let (more, rest) = split_at(&bytes[known..], b"endstream").ok_or(UNFINISHED)?;
    let end = if ends_there { length } else { more.len() };
    Ok((&bytes[..end], rest))
}

fn size_under(dictionary: &Dictionary, key: &[u8]) -> Option<usize> {
    dictionary.get(key).ok()?.as_i64().ok()?.try_into().ok()
}
