//! Writes a report's PDF as a DICOM object (PS3.3 A.45.1).

use dicom_dictionary_std::{tags, uids};

use super::filing::{Filing, instance_uid, reference};
use super::object::EncodeError;

pub const CLASS: &str = uids::ENCAPSULATED_PDF_STORAGE;

pub fn write(filing: &Filing, pdf: Vec<u8>) -> Result<Vec<u8>, EncodeError> {
    let identity = &filing.document.identity;
    let mut object = filing
        .attributes(CLASS, "DOC")
        .text(tags::CONVERSION_TYPE, "WSD")
        .text(tags::BURNED_IN_ANNOTATION, "YES")
        .text(tags::DOCUMENT_TITLE, filing.description())
        .empty([tags::ACQUISITION_DATE_TIME])
        .items(tags::CONCEPT_NAME_CODE_SEQUENCE, [])
        .text(tags::MIME_TYPE_OF_ENCAPSULATED_DOCUMENT, "application/pdf")
        .value(tags::ENCAPSULATED_DOCUMENT_LENGTH, pdf.len() as u32)
        .bytes(tags::ENCAPSULATED_DOCUMENT, pdf);
    if !identity.sop_class_uid.is_empty() && !identity.sop_instance_uid.is_empty() {
        let plan = reference(&identity.sop_class_uid, &identity.sop_instance_uid);
        object = object.items(tags::SOURCE_INSTANCE_SEQUENCE, [plan]);
    }

    filing.with_predecessors(object, CLASS).into_file(
        CLASS,
        &instance_uid(filing.issue, CLASS),
        uids::EXPLICIT_VR_LITTLE_ENDIAN,
    )
}
