//! Finds the data set in a file, with or without the header of PS3.10.

use std::borrow::Cow;
use std::io::Read;

use dicom_dictionary_std::{tags, uids};

use super::dataset::{Cursor, Encoding, Item, unpadded};
use crate::domain::plan::Declined;

/// The largest plan that is read, before or after inflating. Real ones stay under 10 MB.
pub const MAX_OBJECT_BYTES: usize = 64 << 20;
/// Enough of an object's start to tell what it is.
pub const HEAD_BYTES: usize = 16 << 10;

const PREAMBLE_BYTES: usize = 128;
pub const EXPLICIT_VR_BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";

pub const READABLE_SYNTAXES: [&str; 4] = [
    uids::EXPLICIT_VR_LITTLE_ENDIAN,
    uids::IMPLICIT_VR_LITTLE_ENDIAN,
    uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN,
    EXPLICIT_VR_BIG_ENDIAN,
];

pub const VARIAN_PRIVATE_PLAN: &str = "1.2.246.352.70.1.70";

/// The classes that are kept and reported on, even if only as "not assessed".
pub const PLAN_CLASSES: [(&str, &str); 5] = [
    (uids::RT_PLAN_STORAGE, "RT Plan Storage"),
    (uids::RT_ION_PLAN_STORAGE, "RT Ion Plan Storage"),
    (uids::RT_RADIATION_SET_STORAGE, "RT Radiation Set Storage"),
    (
        VARIAN_PRIVATE_PLAN,
        "Varian private RT Plan (Halcyon, Ethos)",
    ),
    (
        "2.16.840.1.114493.1.2.1.4.1.1.481.5",
        "ViewRay private RT Plan (MRIdian)",
    ),
];

pub fn is_plan_class(sop_class_uid: &str) -> bool {
    PLAN_CLASSES.iter().any(|(uid, _)| *uid == sop_class_uid)
}

/// A data set as it was encoded, and what its header or its sender said about it.
#[derive(Debug, Clone, Default)]
pub struct Envelope<'a> {
    pub sop_class_uid: String,
    pub sop_instance_uid: String,
    pub transfer_syntax: String,
    pub body: &'a [u8],
}

pub struct Body<'a> {
    bytes: Cow<'a, [u8]>,
    encoding: Encoding,
    inflation: Result<(), Declined>,
}

impl<'a> Envelope<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, Declined> {
        let after_prefix = file
            .get(PREAMBLE_BYTES..)
            .and_then(|rest| rest.strip_prefix(b"DICM"));
        let mut cursor = Cursor::new(
            after_prefix.or(file.strip_prefix(b"DICM")).unwrap_or(file),
            Encoding::ExplicitLittle,
        );
        let mut envelope = Self::default();
        // The stated length of this group is wrong in some exports, so go by the tags.
        while cursor.rest.starts_with(&[2, 0]) {
            let element = cursor.element()?;
            let text = || String::from_utf8_lossy(unpadded(element.value)).into_owned();
            match element.tag {
                tags::MEDIA_STORAGE_SOP_CLASS_UID => envelope.sop_class_uid = text(),
                tags::MEDIA_STORAGE_SOP_INSTANCE_UID => envelope.sop_instance_uid = text(),
                tags::TRANSFER_SYNTAX_UID => envelope.transfer_syntax = text(),
                _ => {}
            }
        }
        envelope.body = cursor.rest;
        if envelope.transfer_syntax.is_empty() {
            envelope.transfer_syntax = syntax_of_bare_data_set(envelope.body)
                .ok_or(Declined::NotAPlan)?
                .into();
        }
        Ok(envelope)
    }

    /// The body, inflated if need be, up to `limit` bytes.
    pub fn decode(&self, limit: usize) -> Body<'a> {
        let encoding = match self.transfer_syntax.as_str() {
            uids::IMPLICIT_VR_LITTLE_ENDIAN => Encoding::ImplicitLittle,
            EXPLICIT_VR_BIG_ENDIAN => Encoding::ExplicitBig,
            _ => Encoding::ExplicitLittle,
        };
        let (mut bytes, mut inflation) = (Cow::Borrowed(self.body), Ok(()));
        if self.transfer_syntax == uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN {
            let mut inflated = Vec::new();
            if flate2::bufread::DeflateDecoder::new(self.body)
                .take(limit as u64 + 1)
                .read_to_end(&mut inflated)
                .is_err()
            {
                inflation = Err(Declined::Damaged(
                    "its deflated data is cut off or corrupt".into(),
                ));
            }
            bytes = Cow::Owned(inflated);
        }
        if bytes.len() > limit {
            inflation = Err(Declined::OverLimit {
                what: "the plan's size in bytes",
                limit,
            });
        }
        Body {
            bytes,
            encoding,
            inflation,
        }
    }

    /// Needs only the first [`HEAD_BYTES`]. The modality catches private plan classes that we have not met.
    pub fn holds_plan(&self) -> bool {
        let head = self.decode(HEAD_BYTES);
        let (top, _) = head.top_level();
        is_plan_class(&self.sop_class_uid) || is_plan_class(&top.code(tags::SOP_CLASS_UID)) || {
            let class = top.code(tags::SOP_CLASS_UID);
            !class.starts_with(STANDARD_ROOT) && top.code(tags::MODALITY) == "RTPLAN"
        }
    }

    /// An object of a private class is discarded only if its start shows that it is something else.
    pub fn may_hold_plan(&self) -> bool {
        let head = self.decode(HEAD_BYTES);
        let (top, _) = head.top_level();
        let is_past_modality = top
            .elements()
            .iter()
            .any(|element| element.tag > tags::MODALITY);
        let is_known = !top.code(tags::MODALITY).is_empty()
            || (top.get(tags::SOP_CLASS_UID).is_some() && is_past_modality);
        self.holds_plan() || !(is_known || self.sop_class_uid.starts_with(STANDARD_ROOT))
    }
}

/// The start of every UID that the standard defines.
pub const STANDARD_ROOT: &str = "1.2.840.10008.";

impl Body<'_> {
    /// What could be read, and the damage if that is not all.
    pub fn top_level(&self) -> (Item<'_>, Result<(), Declined>) {
        let (item, outcome) = Item::salvage(&self.bytes, self.encoding);
        (item, self.inflation.clone().and(outcome))
    }
}

/// Every stored object starts with group 0008, which shows the byte order; two capitals after the tag are a VR.
fn syntax_of_bare_data_set(body: &[u8]) -> Option<&'static str> {
    match body {
        [8, 0, _, _, b'A'..=b'Z', b'A'..=b'Z', ..] => Some(uids::EXPLICIT_VR_LITTLE_ENDIAN),
        [0, 8, _, _, b'A'..=b'Z', b'A'..=b'Z', ..] => Some(EXPLICIT_VR_BIG_ENDIAN),
        [8, 0, ..] => Some(uids::IMPLICIT_VR_LITTLE_ENDIAN),
        _ => None,
    }
}

/// Whether a file that starts with `head` is a plan.
pub fn starts_a_plan(head: &[u8]) -> bool {
    Envelope::open(head).is_ok_and(|envelope| envelope.holds_plan())
}
