//! A length- and depth-checked view of an encoded data set (PS3.5 section 7), borrowing its bytes.
//!
//! Bytes from outside never reach dicom-object's reader: a lying length or deep nesting aborts the process there.

use dicom_core::Tag;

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

pub struct Cursor<'a> {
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
        self.take().map(if self.encoding == Encoding::ExplicitBig {
            u16::from_be_bytes
        } else {
            u16::from_le_bytes
        })
    }

    fn u32(&mut self) -> Result<u32, Declined> {
        self.take().map(if self.encoding == Encoding::ExplicitBig {
            u32::from_be_bytes
        } else {
            u32::from_le_bytes
        })
    }

    fn header(&mut self) -> Result<Header, Declined> {
        let tag = Tag(self.u16()?, self.u16()?);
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
                self.take::<2>()?;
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

    fn value(&mut self, header: &Header, depth: usize) -> Result<&'a [u8], Declined> {
        if header.length != UNDEFINED_LENGTH {
            return self
                .rest
                .split_off(..header.length as usize)
                .ok_or_else(cut_off);
        }
        // An item and its sequence each count one.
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
                return Ok(&std::mem::replace(&mut self.rest, inner.rest)[..length]);
            }
            inner.value(&next, depth + 1)?;
        }
    }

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
    pub fn items(self) -> impl Iterator<Item = Result<Item<'a>, Declined>> {
        let mut cursor = Cursor::new(self.value, self.encoding);
        std::iter::from_fn(move || {
            if cursor.rest.is_empty() {
                return None;
            }
            let item = cursor.element().and_then(|item| match item.tag {
                ITEM => Item::parse(item.value, self.encoding),
                _ => Err(Declined::Damaged(format!(
                    "{} should be a sequence of items",
                    self.tag
                ))),
            });
            if item.is_err() {
                cursor.rest = &[];
            }
            Some(item)
        })
    }
}

impl<'a> Item<'a> {
    pub fn parse(bytes: &'a [u8], encoding: Encoding) -> Result<Self, Declined> {
        let (item, outcome) = Self::salvage(bytes, encoding);
        outcome.map(|()| item)
    }

    /// The attributes before any damage, so that even a broken plan can be reported under its patient.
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
            if highest >= Some(element.tag) && self.get(element.tag).is_some() {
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

    /// A value in the default character repertoire, such as a code string or a UID.
    pub fn code(&self, tag: Tag) -> String {
        String::from_utf8_lossy(self.bytes(tag)).to_ascii_uppercase()
    }

    pub fn items(&self, tag: Tag) -> impl Iterator<Item = Result<Item<'a>, Declined>> + use<'a> {
        self.get(tag).into_iter().flat_map(Element::items)
    }

    pub fn has_items(&self, tag: Tag) -> bool {
        self.get(tag)
            .is_some_and(|element| !element.value.is_empty())
    }
}

pub fn unpadded(mut value: &[u8]) -> &[u8] {
    while let [b' ' | 0, rest @ ..] | [rest @ .., b' ' | 0] = value {
        value = rest;
    }
    value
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
        assert_eq!((item.bytes(NAME), outcome), (&b"A"[..], Err(cut_off())));
    }

    #[test]
    fn ten_thousand_nested_sequences_are_refused() {
        let bytes = [
            header(BEAMS, UNDEFINED_LENGTH),
            header(ITEM, UNDEFINED_LENGTH),
        ]
        .concat()
        .repeat(10_000);
        assert_eq!(
            Item::parse(&bytes, Encoding::ImplicitLittle)
                .unwrap_err()
                .code(),
            "over_limit"
        );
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
        assert!(item.get(NAME).is_none() && outcome.is_err());
    }
}
