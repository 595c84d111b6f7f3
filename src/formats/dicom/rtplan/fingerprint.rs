//! A hash of what a plan would deliver, the same for every export and transfer syntax.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::{DataDictionary, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags};

use crate::domain::digest::{Digest, PartHasher};
use crate::domain::plan::Declined;
use crate::formats::dicom::dataset::{Element, Encoding, Item, unpadded};

/// Whole sequences, since an edit may change what no metric sees: a couch angle, an isocentre, a wedge.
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
    let Tag(group, number) = element.tag;
    // Private attributes, group lengths and padding change with the route that a plan takes.
    if group % 2 == 1
        || number == 0
        || element.tag == tags::DATA_SET_TRAILING_PADDING
        || element.value.is_empty()
    {
        return Ok(());
    }
    if depth > MAX_NESTING {
        return Err(Declined::OverLimit {
            what: "the nesting of sequences",
            limit: MAX_NESTING,
        });
    }
    let Some(vr) = StandardDataDictionary
        .by_tag(element.tag)
        .map(|entry| entry.vr().relaxed())
    else {
        return Ok(());
    };
    hasher.add(&(u32::from(group) << 16 | u32::from(number)).to_le_bytes());
    let word_bytes = match vr {
        VR::SQ => {
            for item in element.items() {
                item?
                    .elements()
                    .iter()
                    .try_for_each(|&inner| add(hasher, inner, depth + 1))?;
                hasher.add(b"end of item");
            }
            return Ok(());
        }
        VR::US | VR::SS | VR::OW | VR::AT => 2,
        VR::FL | VR::UL | VR::SL | VR::OF => 4,
        VR::FD | VR::OD => 8,
        _ => {
            hasher.add(unpadded(element.value));
            return Ok(());
        }
    };
    let mut little_endian = element.value.to_vec();
    if element.encoding == Encoding::ExplicitBig {
        little_endian
            .chunks_mut(word_bytes)
            .for_each(<[u8]>::reverse);
    }
    hasher.add(&little_endian);
    Ok(())
}
