//! Builds the objects that we write, with dicom-object.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::header::Header;
use dicom_core::value::{DataSetSequence, Value};
use dicom_core::{DataDictionary, DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::{FileMetaTable, FileMetaTableBuilder, InMemDicomObject};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use uuid::Uuid;

use super::charset::{self, UTF_8_TERM};
use super::dataset::{Item, unpadded};
use super::decimal;
use super::file::Envelope;

pub const IMPLEMENTATION_CLASS_UID: &str = "2.25.156973785885208146992389756318855002083";
pub const IMPLEMENTATION_VERSION_NAME: &str = concat!("PSQA_", env!("CARGO_PKG_VERSION"));

#[derive(Debug, thiserror::Error)]
#[error("cannot encode a DICOM object: {0}")]
pub struct EncodeError(String);

impl EncodeError {
    pub(super) fn from_error(error: impl std::error::Error) -> Self {
        Self(error.to_string())
    }
}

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
pub struct Attributes(pub(super) InMemDicomObject);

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

    pub fn bytes(mut self, tag: Tag, mut bytes: Vec<u8>) -> Self {
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        self.0
            .put(DataElement::new(tag, VR::OB, PrimitiveValue::from(bytes)));
        self
    }

    pub fn text(self, tag: Tag, text: impl ToString) -> Self {
        self.value(tag, text.to_string())
    }

    pub fn empty(self, empty_tags: impl IntoIterator<Item = Tag>) -> Self {
        empty_tags
            .into_iter()
            .fold(self, |object, tag| object.value(tag, PrimitiveValue::Empty))
    }

    pub fn text_if_any(self, tag: Tag, text: &str) -> Self {
        if text.is_empty() {
            self
        } else {
            self.text(tag, text)
        }
    }

    pub fn numbers(self, tag: Tag, numbers: &[f64]) -> Self {
        self.value(
            tag,
            numbers
                .iter()
                .map(|&number| decimal::format(number))
                .collect::<Vec<_>>()
                .join("\\"),
        )
    }

    pub fn number(self, tag: Tag, number: Option<f64>) -> Self {
        number
            .into_iter()
            .fold(self, |object, number| object.numbers(tag, &[number]))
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
                String::from_utf8_lossy(unpadded(&element.to_bytes().unwrap_or_default()))
                    .into_owned()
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

    fn with_text_in(self, character_set: &str) -> Self {
        let mut encoded = Self::default();
        for element in self.0 {
            let (tag, vr) = (element.tag(), element.vr());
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

    /// An object that this program wrote, to be written in another little-endian syntax.
    /// Every value keeps its bytes, which dicom-object's reader would decode, and so change a name.
    pub fn from_own(envelope: &Envelope) -> Result<Self, EncodeError> {
        let body = envelope.decode(envelope.body.len());
        let (top, whole) = body.top_level();
        whole.map_err(EncodeError::from_error)?;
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
                // dicom-object would take each byte for a number.
                VR::DS | VR::IS => copy.text(element.tag, String::from_utf8_lossy(element.value)),
                _ => copy.value(element.tag, element.value.to_vec()),
            };
        }
        Ok(copy)
    }
}

impl Envelope<'_> {
    /// The body, untouched, after a PS3.10 header.
    pub fn to_file(&self) -> Result<Vec<u8>, EncodeError> {
        let mut file = Vec::with_capacity(self.body.len() + 512);
        file.resize(128, 0);
        file.extend(b"DICM");
        self.meta()?
            .write(&mut file)
            .map_err(EncodeError::from_error)?;
        file.extend(self.body);
        Ok(file)
    }

    fn meta(&self) -> Result<FileMetaTable, EncodeError> {
        FileMetaTableBuilder::new()
            .media_storage_sop_class_uid(&self.sop_class_uid)
            .media_storage_sop_instance_uid(&self.sop_instance_uid)
            .transfer_syntax(&self.transfer_syntax)
            .implementation_class_uid(IMPLEMENTATION_CLASS_UID)
            .implementation_version_name(IMPLEMENTATION_VERSION_NAME)
            .build()
            .map_err(EncodeError::from_error)
    }
}

/// The syntaxes in which we offer our own objects.
pub const SENDING_SYNTAXES: [&str; 2] = [
    uids::EXPLICIT_VR_LITTLE_ENDIAN,
    uids::IMPLICIT_VR_LITTLE_ENDIAN,
];
