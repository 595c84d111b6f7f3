//! Writes a tree of elements as a data set, with dicom-encoding's encoders.
//!
//! dicom-object writes the same bytes, but copies every value and allocates for every item on the
//! way. For an SR, that took longer than assessing the plan.

use std::borrow::Cow;

use dicom_core::{DataElementHeader, Length, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::tags;
use dicom_encoding::TransferSyntaxIndex;
use dicom_encoding::encode::EncodeTo;
use dicom_encoding::text::{SpecificCharacterSet, TextCodec};
use dicom_encoding::transfer_syntax::DynEncoder;
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use super::encode_error::EncodeError;

#[derive(Debug, Clone)]
pub(super) struct Element {
    pub tag: Tag,
    pub vr: VR,
    pub value: Value,
}

#[derive(Debug, Clone)]
pub(super) enum Value {
    Primitive(PrimitiveValue),
    Items(Vec<Vec<Element>>),
}

/// The elements are in the order of their tags. A syntax that is deflated is refused.
pub(super) fn encode(elements: &[Element], transfer_syntax: &str) -> Result<Vec<u8>, EncodeError> {
    let encoder = TransferSyntaxRegistry
        .get(transfer_syntax)
        .filter(|syntax| syntax.is_codec_free())
        .and_then(|syntax| syntax.encoder_for())
        .ok_or_else(|| EncodeError(format!("unknown transfer syntax {transfer_syntax}")))?;
    let mut writer = Writer {
        bytes: Vec::new(),
        encoder,
        character_set: SpecificCharacterSet::default(),
    };
    writer.elements(elements)?;
    Ok(writer.bytes)
}

struct Writer {
    bytes: Vec<u8>,
    encoder: DynEncoder<'static, Vec<u8>>,
    /// The last one that was declared.
    character_set: SpecificCharacterSet,
}

impl Writer {
    fn elements(&mut self, elements: &[Element]) -> Result<(), EncodeError> {
        for element in elements {
            match &element.value {
                Value::Items(items) => self.sequence(element, items)?,
                Value::Primitive(PrimitiveValue::Str(text)) => self.text(element, text)?,
                Value::Primitive(numbers) if matches!(element.vr, VR::DS | VR::IS) => {
                    self.text(element, &numbers.to_str())?;
                }
                Value::Primitive(value) => self.binary(element, value)?,
            }
        }
        Ok(())
    }

    /// With delimiters in place of lengths (PS3.5 7.5).
    fn sequence(&mut self, element: &Element, items: &[Vec<Element>]) -> Result<(), EncodeError> {
        self.header(element, Length::UNDEFINED)?;
        for item in items {
            self.encoder
                .encode_item_header(&mut self.bytes, Length::UNDEFINED.0)
                .map_err(EncodeError::from_error)?;
            self.elements(item)?;
            self.encoder
                .encode_item_delimiter(&mut self.bytes)
                .map_err(EncodeError::from_error)?;
        }
        self.encoder
            .encode_sequence_delimiter(&mut self.bytes)
            .map_err(EncodeError::from_error)
    }

    fn text(&mut self, element: &Element, text: &str) -> Result<(), EncodeError> {
        let encoded = if text.is_ascii() {
            Cow::Borrowed(text.as_bytes())
        } else {
            let encoded = self.character_set_for(element.vr).encode(text);
            Cow::Owned(encoded.map_err(EncodeError::from_error)?)
        };
        self.header(element, even(encoded.len()))?;
        self.bytes.extend_from_slice(&encoded);
        self.pad(if element.vr == VR::UI { 0 } else { b' ' });

        if element.tag == tags::SPECIFIC_CHARACTER_SET
            && let Some(declared) = SpecificCharacterSet::from_code(text)
        {
            self.character_set = declared;
        }
        Ok(())
    }

    /// The declared set does not apply to codes, dates and numbers (PS3.5 6.1.2.3).
    fn character_set_for(&self, vr: VR) -> SpecificCharacterSet {
        match vr {
            VR::AE | VR::AS | VR::CS | VR::DA | VR::DS | VR::DT | VR::IS | VR::TM | VR::UI => {
                SpecificCharacterSet::default()
            }
            _ => self.character_set.clone(),
        }
    }

    fn binary(&mut self, element: &Element, value: &PrimitiveValue) -> Result<(), EncodeError> {
        self.header(element, even(value.calculate_byte_len()))?;
        self.encoder
            .encode_primitive(&mut self.bytes, value)
            .map_err(EncodeError::from_error)?;
        let is_date_or_time = matches!(element.vr, VR::DA | VR::DT | VR::TM);
        self.pad(if is_date_or_time { b' ' } else { 0 });
        Ok(())
    }

    fn header(&mut self, element: &Element, length: Length) -> Result<(), EncodeError> {
        let header = DataElementHeader::new(element.tag, element.vr, length);
        let written = self.encoder.encode_element_header(&mut self.bytes, header);
        written.map(drop).map_err(EncodeError::from_error)
    }

    /// Every header and every earlier value has an even length, so an odd total is the last value's.
    fn pad(&mut self, padding: u8) {
        let even_length = self.bytes.len().next_multiple_of(2);
        self.bytes.resize(even_length, padding);
    }
}

fn even(length: usize) -> Length {
    Length(length.next_multiple_of(2) as u32)
}

#[cfg(test)]
mod tests {
    use dicom_core::DataElement;
    use dicom_core::value::DataSetSequence;
    use dicom_dictionary_std::uids;
    use dicom_object::InMemDicomObject;

    use super::*;

    fn in_dicom_object(elements: &[Element]) -> InMemDicomObject {
        InMemDicomObject::from_element_iter(elements.iter().map(|element| match &element.value {
            Value::Primitive(value) => DataElement::new(element.tag, element.vr, value.clone()),
            Value::Items(items) => {
                let items = Vec::from_iter(items.iter().map(|item| in_dicom_object(item)));
                DataElement::new(element.tag, element.vr, DataSetSequence::from(items))
            }
        }))
    }

    fn primitive(tag: Tag, vr: VR, value: impl Into<PrimitiveValue>) -> Element {
        let value = Value::Primitive(value.into());
        Element { tag, vr, value }
    }

    fn sequence(tag: Tag, items: Vec<Vec<Element>>) -> Element {
        let (vr, value) = (VR::SQ, Value::Items(items));
        Element { tag, vr, value }
    }

    #[test]
    fn the_bytes_are_those_of_dicom_object() {
        let item = vec![
            primitive(tags::CODE_MEANING, VR::LO, "181°"),
            sequence(tags::CONCEPT_NAME_CODE_SEQUENCE, Vec::new()),
        ];
        let elements = [
            primitive(tags::SPECIFIC_CHARACTER_SET, VR::CS, "ISO_IR 192"),
            primitive(tags::SOP_INSTANCE_UID, VR::UI, "1.2.3"),
            primitive(tags::STUDY_DATE, VR::DA, PrimitiveValue::Empty),
            primitive(tags::MODALITY, VR::CS, "é"),
            primitive(tags::PATIENT_NAME, VR::PN, "Müller"),
            primitive(tags::SERIES_NUMBER, VR::IS, 123_i32),
            primitive(tags::INSTANCE_NUMBER, VR::IS, PrimitiveValue::Empty),
            primitive(tags::ROWS, VR::US, 1754_u16),
            sequence(tags::CONTENT_SEQUENCE, vec![item, Vec::new()]),
            primitive(tags::PIXEL_DATA, VR::OB, vec![1_u8, 2, 3]),
        ];
        for syntax in [
            uids::EXPLICIT_VR_LITTLE_ENDIAN,
            uids::IMPLICIT_VR_LITTLE_ENDIAN,
        ] {
            // Text is in Latin-1 if no character set is declared.
            for elements in [&elements[..], &elements[1..]] {
                let mut expected = Vec::new();
                let known = TransferSyntaxRegistry.get(syntax).unwrap();
                in_dicom_object(elements)
                    .write_dataset_with_ts(&mut expected, known)
                    .unwrap();
                assert_eq!(encode(elements, syntax).unwrap(), expected);
            }
        }
    }
}
