//! Writes a report's first page as an image (PS3.3 A.8.1), for systems that show neither SR nor
//! PDF. It is never an RT Image, which could be mistaken for a treatment image.

use dicom_dictionary_std::{tags, uids};

use super::filing::{Filing, instance_uid};
use super::object::EncodeError;
use crate::formats::report::pages::GreyImage;

pub const CLASS: &str = uids::SECONDARY_CAPTURE_IMAGE_STORAGE;

pub fn write(filing: &Filing, page: GreyImage) -> Result<Vec<u8>, EncodeError> {
    let pixel_format: [(_, u16); 7] = [
        (tags::SAMPLES_PER_PIXEL, 1),
        (tags::ROWS, page.height),
        (tags::COLUMNS, page.width),
        (tags::BITS_ALLOCATED, 8),
        (tags::BITS_STORED, 8),
        (tags::HIGH_BIT, 7),
        (tags::PIXEL_REPRESENTATION, 0),
    ];
    let mut object = filing.attributes(CLASS, "OT");
    for (tag, value) in pixel_format {
        object = object.value(tag, value);
    }

    object
        .text(tags::IMAGE_TYPE, "DERIVED\\SECONDARY")
        .text(tags::CONVERSION_TYPE, "WSD")
        .text(tags::BURNED_IN_ANNOTATION, "YES")
        .text(tags::IMAGE_COMMENTS, &filing.document.headline)
        .empty([tags::PATIENT_ORIENTATION, tags::LATERALITY])
        .text(tags::PHOTOMETRIC_INTERPRETATION, "MONOCHROME2")
        .text(tags::WINDOW_CENTER, 128)
        .text(tags::WINDOW_WIDTH, 256)
        .bytes(tags::PIXEL_DATA, page.pixels)
        .into_file(
            CLASS,
            &instance_uid(filing.issue, CLASS),
            uids::EXPLICIT_VR_LITTLE_ENDIAN,
        )
}
