//! Builds the objects that we write, with dicom-object.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::header::Header;
use dicom_core::value::{DataSetSequence, Value};
use dicom_core::{DataDictionary, DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::InMemDicomObject;
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use uuid::Uuid;

use super::charset::{self, UTF_8_TERM};
use super::dataset::Item;
use super::decimal;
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
#[derive(Debug, Clone)]
pub struct Attributes(InMemDicomObject);

impl Default for Attributes {
    fn default() -> Self {
        Self(InMemDicomObject::new_empty())
    }
}

impl Attributes {
    pub fn value(mut self, tag: Tag, value: impl Into<PrimitiveValue>) -> Self {
        self.0
            .put(DataElement::new(tag, standard_vr(tag), value.into()));
        self
    }

    /// Text that is in the object's character set already, and is written as it is.
    pub fn encoded_text(self, tag: Tag, mut bytes: Vec<u8>) -> Self {
        bytes.resize(bytes.len().next_multiple_of(2), b' ');
        self.value(tag, bytes)
    }

    /// Binary data, with the VR OB.
    pub fn bytes(mut self, tag: Tag, mut bytes: Vec<u8>) -> Self {
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        self.0
            .put(DataElement::new(tag, VR::OB, PrimitiveValue::from(bytes)));
        self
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

    pub fn items(mut self, tag: Tag, items: impl IntoIterator<Item = Attributes>) -> Self {
        let items: Vec<InMemDicomObject> = items.into_iter().map(|item| item.0).collect();
        self.0
            .put(DataElement::new(tag, VR::SQ, DataSetSequence::from(items)));
        self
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
        let syntax = TransferSyntaxRegistry
            .get(transfer_syntax)
            .ok_or_else(|| EncodeError(format!("unknown transfer syntax {transfer_syntax}")))?;
        let mut bytes = Vec::new();
        self.0
            .write_dataset_with_ts(&mut bytes, syntax)
            .map_err(EncodeError::from_error)?;
        Ok(bytes)
    }

    /// dicom-object cannot write ISO 2022, so any set but UTF-8 is encoded here.
    fn in_its_character_set(mut self) -> Self {
        let declared = match self.0.take(tags::SPECIFIC_CHARACTER_SET) {
            Some(element) => {
                let bytes = element.to_bytes().unwrap_or_default();
                String::from_utf8_lossy(unpadded(&bytes)).into_owned()
            }
            None => UTF_8_TERM.into(),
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
        for element in self.0 {
            let tag = element.tag();
            let vr = element.vr();
            match element.into_value() {
                Value::Primitive(PrimitiveValue::Str(text)) if !text.is_ascii() => {
                    encoded = encoded.encoded_text(tag, charset::encode(character_set, &text));
                }
                Value::Sequence(sequence) => {
                    let items = sequence
                        .into_items()
                        .into_iter()
                        .map(|item| Self(item).with_text_in(character_set));
                    encoded = encoded.items(tag, items);
                }
                other => {
                    encoded.0.put(DataElement::new(tag, vr, other));
                }
            }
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
