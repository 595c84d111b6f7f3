//! Reads an encoded data set (PS3.5 section 7) without copying its bytes, and checks every length
//! and the depth of nesting.
//!
//! Bytes from outside must never reach dicom-object's reader: there, a false length or deep nesting
//! aborts the process.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::{DataDictionary, Tag};
use dicom_dictionary_std::StandardDataDictionary;

use super::decimal::{self, MAX_VALUES};
use super::padding::unpadded;
use crate::domain::plan::Declined;

const MAX_NESTING: usize = 32;
const MAX_ATTRIBUTES_PER_ITEM: usize = 4096;

const UNDEFINED_LENGTH: u32 = u32::MAX;
const ITEM: Tag = Tag(0xFFFE, 0xE000);
const ITEM_END: Tag = Tag(0xFFFE, 0xE00D);
const SEQUENCE_END: Tag = Tag(0xFFFE, 0xE0DD);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    ImplicitLittle,
    ExplicitLittle,
    ExplicitBig,
}

/// One attribute, with its value still encoded.
#[derive(Debug, Clone, Copy)]
pub struct Element<'a> {
    pub tag: Tag,
    pub value: &'a [u8],
    /// The value's encoding, which for UN is implicit little endian whatever surrounds it.
    pub encoding: Encoding,
}

/// The attributes of a data set, or of one item of a sequence.
#[derive(Debug, Default)]
pub struct Item<'a> {
    elements: Vec<Element<'a>>,
}

struct Header {
    tag: Tag,
    length: u32,
    value_encoding: Encoding,
}

/// Reads one element after another. Its steps are inlined, since a plan has thousands of elements.
pub struct Cursor<'a> {
    /// The bytes that have not been read yet.
    pub rest: &'a [u8],
    encoding: Encoding,
}

fn cut_off() -> Declined {
    Declined::Damaged("it is cut off, or states a length that it does not have".into())
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self {
            rest: bytes,
            encoding,
        }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Declined> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_off)?;
        self.rest = rest;
        Ok(*bytes)
    }

    fn u16(&mut self) -> Result<u16, Declined> {
        let bytes = self.take()?;
        match self.encoding {
            Encoding::ExplicitBig => Ok(u16::from_be_bytes(bytes)),
            _ => Ok(u16::from_le_bytes(bytes)),
        }
    }

    fn u32(&mut self) -> Result<u32, Declined> {
        let bytes = self.take()?;
        match self.encoding {
            Encoding::ExplicitBig => Ok(u32::from_be_bytes(bytes)),
            _ => Ok(u32::from_le_bytes(bytes)),
        }
    }

    #[inline(always)]
    fn header(&mut self) -> Result<Header, Declined> {
        let tag = Tag(self.u16()?, self.u16()?);
        // Items and their delimiters have no VR in any encoding.
        if self.encoding == Encoding::ImplicitLittle || tag.group() == ITEM.group() {
            return Ok(Header {
                tag,
                length: self.u32()?,
                value_encoding: self.encoding,
            });
        }

        let vr: [u8; 2] = self.take()?;
        let length = match &vr {
            b"OB" | b"OD" | b"OF" | b"OL" | b"OV" | b"OW" | b"SQ" | b"SV" | b"UC" | b"UN"
            | b"UR" | b"UT" | b"UV" => {
                let _reserved = self.take::<2>()?;
                self.u32()?
            }
            _ if vr.iter().all(u8::is_ascii_uppercase) => self.u16()?.into(),
            _ => {
                return Err(Declined::Damaged(format!(
                    "{tag} is not encoded as the transfer syntax says"
                )));
            }
        };
        let value_encoding = if &vr == b"UN" {
            Encoding::ImplicitLittle
        } else {
            self.encoding
        };
        Ok(Header {
            tag,
            length,
            value_encoding,
        })
    }

    #[inline(always)]
    fn value(&mut self, header: &Header, depth: usize) -> Result<&'a [u8], Declined> {
        if header.length != UNDEFINED_LENGTH {
            return self
                .rest
                .split_off(..header.length as usize)
                .ok_or_else(cut_off);
        }
        self.delimited_value(header, depth)
    }

    /// Walks through a value that has no stated length, up to its delimiter.
    fn delimited_value(&mut self, header: &Header, depth: usize) -> Result<&'a [u8], Declined> {
        // `depth` counts both a sequence and its item, so one level of nesting adds two.
        if depth >= 2 * MAX_NESTING {
            return Err(Declined::OverLimit {
                what: "the nesting of sequences",
                limit: MAX_NESTING,
            });
        }

        let end = if header.tag == ITEM {
            ITEM_END
        } else {
            SEQUENCE_END
        };
        let mut inner = Cursor::new(self.rest, header.value_encoding);
        loop {
            let length = self.rest.len() - inner.rest.len();
            let next = inner.header()?;
            if next.tag == end {
                let value = &self.rest[..length];
                self.rest = inner.rest;
                return Ok(value);
            }
            inner.value(&next, depth + 1)?;
        }
    }

    #[inline(always)]
    pub fn element(&mut self) -> Result<Element<'a>, Declined> {
        let header = self.header()?;
        Ok(Element {
            tag: header.tag,
            value: self.value(&header, 0)?,
            encoding: header.value_encoding,
        })
    }
}

impl<'a> Element<'a> {
    /// The items of this sequence. After an error there are no more.
    pub fn items(self) -> impl Iterator<Item = Result<Item<'a>, Declined>> {
        let mut cursor = Cursor::new(self.value, self.encoding);
        std::iter::from_fn(move || {
            if cursor.rest.is_empty() {
                return None;
            }
            let item = self.next_item(&mut cursor);
            if item.is_err() {
                cursor.rest = &[];
            }
            Some(item)
        })
    }

    fn next_item(self, cursor: &mut Cursor<'a>) -> Result<Item<'a>, Declined> {
        let item = cursor.element()?;
        if item.tag != ITEM {
            let problem = format!("{} should be a sequence of items", self.tag);
            return Err(Declined::Damaged(problem));
        }
        Item::parse(item.value, self.encoding)
    }
}

impl<'a> Item<'a> {
    pub fn parse(bytes: &'a [u8], encoding: Encoding) -> Result<Self, Declined> {
        let (item, outcome) = Self::salvage(bytes, encoding);
        outcome.map(|()| item)
    }

    /// The attributes before any damage, and the damage if there is some. With these, even a broken
    /// plan can be reported under its patient.
    pub fn salvage(bytes: &'a [u8], encoding: Encoding) -> (Self, Result<(), Declined>) {
        let mut item = Self {
            elements: Vec::with_capacity(8),
        };
        let outcome = item.read(Cursor::new(bytes, encoding));
        (item, outcome)
    }

    fn read(&mut self, mut cursor: Cursor<'a>) -> Result<(), Declined> {
        let mut highest = None;
        // Some writers pad a file with zeros.
        while cursor.rest.iter().any(|&byte| byte != 0) {
            let element = cursor.element()?;
            if element.tag.group() == ITEM.group() {
                return Err(Declined::Damaged(
                    "an item lies outside any sequence".into(),
                ));
            }

            // Tags normally ascend, and then there is no need to search for an earlier one.
            let is_out_of_order = highest >= Some(element.tag);
            if is_out_of_order && self.get(element.tag).is_some() {
                // Neither value can be trusted, least of all of a patient id.
                self.elements.retain(|earlier| earlier.tag != element.tag);
                return Err(Declined::Damaged(format!(
                    "{} is stated twice",
                    element.tag
                )));
            }
            if self.elements.len() == MAX_ATTRIBUTES_PER_ITEM {
                return Err(Declined::OverLimit {
                    what: "the number of attributes in an item",
                    limit: MAX_ATTRIBUTES_PER_ITEM,
                });
            }

            highest = highest.max(Some(element.tag));
            self.elements.push(element);
        }
        Ok(())
    }

    pub fn elements(&self) -> &[Element<'a>] {
        &self.elements
    }

    pub fn get(&self, tag: Tag) -> Option<Element<'a>> {
        self.elements
            .iter()
            .find(|element| element.tag == tag)
            .copied()
    }

    /// The value without its padding; empty if absent.
    pub fn bytes(&self, tag: Tag) -> &'a [u8] {
        self.get(tag).map_or(&[], |element| unpadded(element.value))
    }

    /// A value in the default character repertoire, such as a code string or a UID, in capitals.
    pub fn code(&self, tag: Tag) -> String {
        String::from_utf8_lossy(self.bytes(tag)).to_ascii_uppercase()
    }

    /// The items of a sequence; none if it is absent.
    pub fn items(&self, tag: Tag) -> impl Iterator<Item = Result<Item<'a>, Declined>> + use<'a> {
        self.get(tag).into_iter().flat_map(Element::items)
    }

    pub fn has_items(&self, tag: Tag) -> bool {
        self.get(tag)
            .is_some_and(|element| !element.value.is_empty())
    }

    /// Replaces `numbers` with the values of a decimal string; none if it is absent or empty.
    pub fn numbers_into(&self, tag: Tag, numbers: &mut Vec<f64>) -> Result<(), Declined> {
        numbers.clear();
        decimal::parse_list(self.bytes(tag), numbers).ok_or_else(|| not_a_number(tag))
    }

    /// A decimal string with one value; None if it is absent or empty.
    pub fn number(&self, tag: Tag) -> Result<Option<f64>, Declined> {
        let text = self.bytes(tag);
        if text.is_empty() {
            return Ok(None);
        }
        match decimal::parse(text) {
            Some(number) => Ok(Some(number)),
            None => Err(not_a_number(tag)),
        }
    }

    /// An integer string with one value; None if it is absent or empty.
    pub fn integer(&self, tag: Tag) -> Result<Option<i32>, Declined> {
        let Some(number) = self.number(tag)? else {
            return Ok(None);
        };
        let integer = number as i32;
        if f64::from(integer) != number {
            return Err(not_a_number(tag));
        }
        Ok(Some(integer))
    }

    pub fn required_integer(&self, tag: Tag) -> Result<i32, Declined> {
        self.integer(tag)?
            .ok_or_else(|| Declined::Damaged(format!("{} is missing", attribute_name(tag))))
    }

    /// An attribute of the VR US; None if it is absent or empty.
    pub fn unsigned_short(&self, tag: Tag) -> Result<Option<u16>, Declined> {
        match self.little_endian_words(tag)?.as_slice() {
            [] => Ok(None),
            [word] => Ok(Some(u16::from_le_bytes(*word))),
            _ => Err(not_a_number(tag)),
        }
    }

    /// An attribute of the VR FL; None if it is absent or empty.
    pub fn float(&self, tag: Tag) -> Result<Option<f64>, Declined> {
        let number = match self.little_endian_words(tag)?.as_slice() {
            [] => return Ok(None),
            [word] => f32::from_le_bytes(*word),
            _ => return Err(not_a_number(tag)),
        };
        if !number.is_finite() {
            return Err(not_a_number(tag));
        }
        Ok(Some(number.into()))
    }

    /// The values of an attribute of the VR FD; none if it is absent or empty.
    pub fn doubles(&self, tag: Tag) -> Result<Vec<f64>, Declined> {
        let words = self.little_endian_words(tag)?;
        let numbers: Vec<f64> = words.into_iter().map(f64::from_le_bytes).collect();
        if !numbers.iter().all(|number| number.is_finite()) {
            return Err(not_a_number(tag));
        }
        Ok(numbers)
    }

    /// Cuts a binary value into its numbers, whatever the file's byte order.
    fn little_endian_words<const BYTES: usize>(
        &self,
        tag: Tag,
    ) -> Result<Vec<[u8; BYTES]>, Declined> {
        let Some(element) = self.get(tag) else {
            return Ok(Vec::new());
        };
        let (words, rest) = element.value.as_chunks::<BYTES>();
        if !rest.is_empty() || words.len() > MAX_VALUES {
            return Err(not_a_number(tag));
        }

        let mut words = words.to_vec();
        if element.encoding == Encoding::ExplicitBig {
            for word in &mut words {
                word.reverse();
            }
        }
        Ok(words)
    }
}

fn attribute_name(tag: Tag) -> String {
    let entry = StandardDataDictionary.by_tag(tag);
    let name = entry.map_or("attribute", |entry| entry.alias());
    format!("{name} {tag}")
}

fn not_a_number(tag: Tag) -> Declined {
    let name = attribute_name(tag);
    Declined::Damaged(format!("{name} does not hold valid numbers"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(tag: Tag, length: u32) -> Vec<u8> {
        [
            &tag.0.to_le_bytes()[..],
            &tag.1.to_le_bytes(),
            &length.to_le_bytes(),
        ]
        .concat()
    }

    const NAME: Tag = Tag(0x0010, 0x0010);
    const BEAMS: Tag = Tag(0x300A, 0x00B0);

    #[test]
    fn a_lying_length_keeps_what_came_before_it() {
        let bytes = [header(NAME, 2), b"A ".to_vec(), header(BEAMS, 0xFFFF_FFF0)].concat();
        let (item, outcome) = Item::salvage(&bytes, Encoding::ImplicitLittle);
        assert_eq!(item.bytes(NAME), b"A");
        assert_eq!(outcome, Err(cut_off()));
    }

    #[test]
    fn ten_thousand_nested_sequences_are_refused() {
        let bytes = [
            header(BEAMS, UNDEFINED_LENGTH),
            header(ITEM, UNDEFINED_LENGTH),
        ]
        .concat()
        .repeat(10_000);
        let declined = Item::parse(&bytes, Encoding::ImplicitLittle).unwrap_err();
        assert!(matches!(declined, Declined::OverLimit { .. }));
    }

    #[test]
    fn a_sequence_sent_as_un_is_read_as_implicit() {
        let inner = [
            header(ITEM, UNDEFINED_LENGTH),
            header(NAME, 2),
            b"B ".to_vec(),
            header(ITEM_END, 0),
        ]
        .concat();
        let bytes = [
            b"\x30\x0A\x00\xB0UN\0\0\xFF\xFF\xFF\xFF".to_vec(),
            inner,
            header(SEQUENCE_END, 0),
        ]
        .concat();
        let item = Item::parse(&bytes, Encoding::ExplicitBig).unwrap();
        assert_eq!(
            item.items(BEAMS)
                .map(|beam| beam.unwrap().code(NAME))
                .collect::<Vec<_>>(),
            ["B"]
        );
    }

    #[test]
    fn an_attribute_stated_twice_is_not_trusted() {
        let bytes = [
            header(NAME, 2),
            b"A ".to_vec(),
            header(NAME, 2),
            b"B ".to_vec(),
        ]
        .concat();
        let (item, outcome) = Item::salvage(&bytes, Encoding::ImplicitLittle);
        assert!(item.get(NAME).is_none());
        assert!(outcome.is_err());
    }
}
