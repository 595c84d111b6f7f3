//! A hash of what a plan would deliver, the same for every export and transfer syntax.
//!
//! Stored plan ids are made from it, so the bytes that are hashed must never change.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::{DataDictionary, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};

use crate::domain::digest::{Digest, PartHasher};
use crate::domain::plan::Declined;
use crate::formats::dicom::dataset::{Element, Encoding, Item};
use crate::formats::dicom::padding::unpadded;

/// These sequences are hashed whole, since an edit may change what no metric sees: a couch angle,
/// an isocentre, a wedge.
const DELIVERY: [Tag; 6] = [
    tags::DOSE_REFERENCE_SEQUENCE,
    tags::FRACTION_GROUP_SEQUENCE,
    tags::BEAM_SEQUENCE,
    tags::SOURCE_SEQUENCE,
    tags::APPLICATION_SETUP_SEQUENCE,
    tags::ION_BEAM_SEQUENCE,
];
const MAX_NESTING: usize = 16;

pub fn of_delivery(top: &Item) -> Result<Digest, Declined> {
    let mut hasher = PartHasher::default();
    for element in DELIVERY.into_iter().filter_map(|tag| top.get(tag)) {
        add(&mut hasher, element, 0)?;
    }
    Ok(hasher.finish())
}

fn add(hasher: &mut PartHasher, element: Element, depth: usize) -> Result<(), Declined> {
    if depends_on_route(element) {
        return Ok(());
    }
    if depth > MAX_NESTING {
        return Err(Declined::OverLimit {
            what: "the nesting of sequences",
            limit: MAX_NESTING,
        });
    }
    let Some(entry) = StandardDataDictionary.by_tag(element.tag) else {
        return Ok(());
    };

    let Tag(group, number) = element.tag;
    hasher.add(&(u32::from(group) << 16 | u32::from(number)).to_le_bytes());
    match entry.vr().relaxed() {
        VR::SQ => add_items(hasher, element, depth)?,
        VR::US | VR::SS | VR::OW | VR::AT => hasher.add(&little_endian(element, 2)),
        VR::FL | VR::UL | VR::SL | VR::OF => hasher.add(&little_endian(element, 4)),
        VR::FD | VR::OD => hasher.add(&little_endian(element, 8)),
        _ => hasher.add(unpadded(element.value)),
    }
    Ok(())
}

/// Private attributes, group lengths, padding and empty values come and go with the route that a
/// plan takes to us, so they are not hashed.
fn depends_on_route(element: Element) -> bool {
    let Tag(group, number) = element.tag;
    let is_private = group % 2 == 1;
    let is_group_length = number == 0;
    is_private
        || is_group_length
        || element.tag == tags::DATA_SET_TRAILING_PADDING
        || element.value.is_empty()
}

fn add_items(hasher: &mut PartHasher, sequence: Element, depth: usize) -> Result<(), Declined> {
    for item in sequence.items() {
        for &element in item?.elements() {
            add(hasher, element, depth + 1)?;
        }
        hasher.add(b"end of item");
    }
    Ok(())
}

/// A value of binary numbers, each `word_bytes` long, as a little-endian file would hold it.
fn little_endian(element: Element, word_bytes: usize) -> Vec<u8> {
    let mut bytes = element.value.to_vec();
    if element.encoding == Encoding::ExplicitBig {
        for word in bytes.chunks_mut(word_bytes) {
            word.reverse();
        }
    }
    bytes
}
