//! Builds the objects that we write, with dicom-object.

use dicom_core::{
    DataDictionary, DataElement, PrimitiveValue, Tag, VR, dictionary::DataDictionaryEntry, value::DataSetSequence,
};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::{FileMetaTable, FileMetaTableBuilder, InMemDicomObject};
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use uuid::Uuid;

use super::{decimal, file::Envelope};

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
        let vr = StandardDataDictionary.by_tag(tag).map_or(VR::UN, |entry| entry.vr().relaxed());
        self.0.put(DataElement::new(tag, vr, value.into()));
        self
    }

    pub fn bytes(mut self, tag: Tag, mut bytes: Vec<u8>) -> Self {
        bytes.resize(bytes.len().next_multiple_of(2), 0);
        self.0.put(DataElement::new(tag, VR::OB, PrimitiveValue::from(bytes)));
        self
    }

    pub fn text(self, tag: Tag, text: impl ToString) -> Self {
        self.value(tag, text.to_string())
    }

    pub fn empty(self, empty_tags: impl IntoIterator<Item = Tag>) -> Self {
        empty_tags.into_iter().fold(self, |object, tag| object.value(tag, PrimitiveValue::Empty))
    }

    pub fn text_if_any(self, tag: Tag, text: &str) -> Self {
        if text.is_empty() { self } else { self.text(tag, text) }
    }

    pub fn numbers(self, tag: Tag, numbers: &[f64]) -> Self {
        self.value(tag, numbers.iter().map(|&number| decimal::format(number)).collect::<Vec<_>>().join("\\"))
    }

    pub fn number(self, tag: Tag, number: Option<f64>) -> Self {
        number.into_iter().fold(self, |object, number| object.numbers(tag, &[number]))
    }

    pub fn items(mut self, tag: Tag, items: impl IntoIterator<Item = Attributes>) -> Self {
        let items: Vec<InMemDicomObject> = items.into_iter().map(|item| item.0).collect();
        self.0.put(DataElement::new(tag, VR::SQ, DataSetSequence::from(items)));
        self
    }

    pub fn items_if_any(self, tag: Tag, items: Vec<Attributes>) -> Self {
        if items.is_empty() { self } else { self.items(tag, items) }
    }

    pub fn to_data_set(&self, transfer_syntax: &str) -> Result<Vec<u8>, EncodeError> {
        let syntax = TransferSyntaxRegistry
            .get(transfer_syntax)
            .ok_or_else(|| EncodeError(format!("unknown transfer syntax {transfer_syntax}")))?;
        let mut bytes = Vec::new();
        self.0.write_dataset_with_ts(&mut bytes, syntax).map_err(EncodeError::from_error)?;
        Ok(bytes)
    }

    /// A PS3.10 file in UTF-8.
    pub fn into_file(
        self,
        sop_class_uid: &str,
        sop_instance_uid: &str,
        transfer_syntax: &str,
    ) -> Result<Vec<u8>, EncodeError> {
        let object = self
            .text(tags::SPECIFIC_CHARACTER_SET, "ISO_IR 192")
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

    /// Only for objects that this program wrote: dicom-object's reader trusts its input.
    pub fn from_own(envelope: &Envelope) -> Result<Self, EncodeError> {
        let syntax = TransferSyntaxRegistry
            .get(&envelope.transfer_syntax)
            .ok_or_else(|| EncodeError("unknown transfer syntax".into()))?;
        InMemDicomObject::read_dataset_with_ts(envelope.body, syntax).map(Self).map_err(EncodeError::from_error)
    }
}

impl Envelope<'_> {
    /// The body, untouched, after a PS3.10 header.
    pub fn to_file(&self) -> Result<Vec<u8>, EncodeError> {
        let mut file = Vec::with_capacity(self.body.len() + 512);
        file.resize(128, 0);
        file.extend(b"DICM");
        self.meta()?.write(&mut file).map_err(EncodeError::from_error)?;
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
pub const SENDING_SYNTAXES: [&str; 2] = [uids::EXPLICIT_VR_LITTLE_ENDIAN, uids::IMPLICIT_VR_LITTLE_ENDIAN];
