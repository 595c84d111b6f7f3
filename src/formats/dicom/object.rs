//! Builds the objects that we write.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::{DataDictionary, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use uuid::Uuid;

use super::charset::{self, UTF_8_TERM};
use super::dataset::Item;
use super::decimal;
use super::elements::{self, Element, Value};
use super::file::Envelope;
use super::padding::unpadded;

pub use super::encode_error::EncodeError;

/// The syntaxes in which we offer the objects that we write.
pub const SENDING_SYNTAXES: [&str; 2] = [
    uids::EXPLICIT_VR_LITTLE_ENDIAN,
    uids::IMPLICIT_VR_LITTLE_ENDIAN,
];

/// A UUID as a UID (PS3.5 B.2).
pub fn uid(uuid: Uuid) -> String {
    format!("2.25.{}", uuid.as_u128())
}

/// A UID that follows from `base`, so that rendering a report again gives the same one.
pub fn derived_uid(base: Uuid, purpose: &str) -> String {
    uid(Uuid::new_v5(&base, purpose.as_bytes()))
}

fn standard_vr(tag: Tag) -> VR {
    StandardDataDictionary
        .by_tag(tag)
        .map_or(VR::UN, |entry| entry.vr().relaxed())
}

/// A data set under construction. Each attribute gets the VR that the standard gives it.
#[derive(Debug, Clone, Default)]
pub struct Attributes(Vec<Element>);

impl Attributes {
    /// Keeps the elements in the order of their tags, and each tag once.
    fn put(mut self, tag: Tag, vr: VR, value: Value) -> Self {
        let element = Element { tag, vr, value };
        match self.place_of(tag) {
            Ok(index) => self.0[index] = element,
            Err(index) => self.0.insert(index, element),
        }
        self
    }

    fn place_of(&self, tag: Tag) -> Result<usize, usize> {
        self.0.binary_search_by_key(&tag, |element| element.tag)
    }

    pub fn value(self, tag: Tag, value: impl Into<PrimitiveValue>) -> Self {
        self.put(tag, standard_vr(tag), Value::Primitive(value.into()))
    }

    /// Text that is in the object's character set already, and is written as it is.
    pub fn encoded_text(self, tag: Tag, mut bytes: Vec<u8>) -> Self {
        bytes.resize(bytes.len().next_multiple_of(2), b' ');
        self.value(tag, bytes)
    }

    /// Binary data, with the VR OB.
    pub fn bytes(self, tag: Tag, bytes: Vec<u8>) -> Self {
        self.put(tag, VR::OB, Value::Primitive(bytes.into()))
    }

    pub fn text(self, tag: Tag, text: impl ToString) -> Self {
        self.value(tag, text.to_string())
    }

    /// Attributes that must be present, but for which we have no value.
    pub fn empty(mut self, empty_tags: impl IntoIterator<Item = Tag>) -> Self {
        for tag in empty_tags {
            self = self.value(tag, PrimitiveValue::Empty);
        }
        self
    }

    pub fn text_if_any(self, tag: Tag, text: &str) -> Self {
        if text.is_empty() {
            self
        } else {
            self.text(tag, text)
        }
    }

    /// A decimal string with several values.
    pub fn numbers(self, tag: Tag, numbers: &[f64]) -> Self {
        let texts: Vec<String> = numbers.iter().copied().map(decimal::format).collect();
        self.value(tag, texts.join("\\"))
    }

    /// A decimal string, left out if there is no number.
    pub fn number(self, tag: Tag, number: Option<f64>) -> Self {
        match number {
            Some(number) => self.numbers(tag, &[number]),
            None => self,
        }
    }

    pub fn items(self, tag: Tag, items: impl IntoIterator<Item = Attributes>) -> Self {
        let items = items.into_iter().map(|item| item.0).collect();
        self.put(tag, VR::SQ, Value::Items(items))
    }

    pub fn items_if_any(self, tag: Tag, items: Vec<Attributes>) -> Self {
        if items.is_empty() {
            self
        } else {
            self.items(tag, items)
        }
    }

    /// The encoded attributes, without a file's header.
    pub fn to_data_set(&self, transfer_syntax: &str) -> Result<Vec<u8>, EncodeError> {
        elements::encode(&self.0, transfer_syntax)
    }

    /// dicom-encoding cannot write ISO 2022, so any set but UTF-8 is encoded here.
    fn in_its_character_set(mut self) -> Self {
        let place = self.place_of(tags::SPECIFIC_CHARACTER_SET);
        let declared = match place.map(|index| self.0.remove(index).value) {
            Ok(Value::Primitive(term)) => {
                String::from_utf8_lossy(unpadded(&term.to_bytes())).into_owned()
            }
            _ => UTF_8_TERM.into(),
        };
        match declared.as_str() {
            UTF_8_TERM => self.text(tags::SPECIFIC_CHARACTER_SET, UTF_8_TERM),
            "" => self.with_text_in(""),
            _ => self
                .with_text_in(&declared)
                .encoded_text(tags::SPECIFIC_CHARACTER_SET, declared.into()),
        }
    }

    /// Encodes all text beyond ASCII, in nested items too.
    fn with_text_in(self, character_set: &str) -> Self {
        let mut encoded = Self::default();
        for Element { tag, vr, value } in self.0 {
            encoded = match value {
                Value::Primitive(PrimitiveValue::Str(text)) if !text.is_ascii() => {
                    encoded.encoded_text(tag, charset::encode(character_set, &text))
                }
                Value::Items(items) => {
                    let items = items
                        .into_iter()
                        .map(|item| Self(item).with_text_in(character_set));
                    encoded.items(tag, items)
                }
                other => encoded.put(tag, vr, other),
            };
        }
        encoded
    }

    /// A PS3.10 file, in the Specific Character Set that was put in, or else in UTF-8.
    pub fn into_file(
        self,
        sop_class_uid: &str,
        sop_instance_uid: &str,
        transfer_syntax: &str,
    ) -> Result<Vec<u8>, EncodeError> {
        let object = self
            .in_its_character_set()
            .text(tags::SOP_CLASS_UID, sop_class_uid)
            .text(tags::SOP_INSTANCE_UID, sop_instance_uid);
        let body = &object.to_data_set(transfer_syntax)?;
        let envelope = Envelope {
            sop_class_uid: sop_class_uid.into(),
            sop_instance_uid: sop_instance_uid.into(),
            transfer_syntax: transfer_syntax.into(),
            body,
        };
        envelope.to_file()
    }

    /// Reads back an object that this program wrote, so that it can be written in another
    /// little-endian syntax. Every value keeps its bytes. dicom-object's reader would decode them,
    /// which can change a name.
    pub fn from_own(envelope: &Envelope) -> Result<Self, EncodeError> {
        let body = envelope.decode(envelope.body.len());
        let (top, integrity) = body.top_level();
        integrity.map_err(EncodeError::from_error)?;
        Self::copy_of(&top)
    }

    fn copy_of(item: &Item) -> Result<Self, EncodeError> {
        let mut copy = Self::default();
        for element in item.elements() {
            copy = match standard_vr(element.tag) {
                VR::SQ => {
                    let mut items = Vec::new();
                    for item in element.items() {
                        items.push(Self::copy_of(&item.map_err(EncodeError::from_error)?)?);
                    }
                    copy.items(element.tag, items)
                }
                // Given as bytes, these would be written with a number for each byte.
                VR::DS | VR::IS => copy.text(element.tag, String::from_utf8_lossy(element.value)),
                _ => copy.value(element.tag, element.value.to_vec()),
            };
        }
        Ok(copy)
    }
}
