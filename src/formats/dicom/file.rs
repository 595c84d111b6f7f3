//! Finds the data set in a file, with or without the header of PS3.10, and tells whether it is a
//! plan. Also writes that header.

use std::borrow::Cow;
use std::io::Read;

use dicom_dictionary_std::{tags, uids};
use dicom_object::FileMetaTableBuilder;
use flate2::bufread::DeflateDecoder;

use super::dataset::{Cursor, Encoding, Item};
use super::encode_error::EncodeError;
use super::padding::unpadded;
use crate::domain::plan::Declined;

/// The largest plan that is read, before or after inflating. Real ones stay under 10 MB.
pub const MAX_OBJECT_BYTES: usize = 64 << 20;
/// Enough of an object's start to tell what it is.
pub const HEAD_BYTES: usize = 16 << 10;

const PREAMBLE_BYTES: usize = 128;
const PREFIX: &[u8] = b"DICM";
/// How each attribute of a file's header starts: with group 0002, in little endian.
const HEADER_GROUP: [u8; 2] = [2, 0];

/// How we name ourselves, in files and in associations.
pub const IMPLEMENTATION_CLASS_UID: &str = "2.25.156973785885208146992389756318855002083";
pub const IMPLEMENTATION_VERSION_NAME: &str = concat!("PSQA_", env!("CARGO_PKG_VERSION"));

/// The start of every UID that the standard defines.
pub const STANDARD_ROOT: &str = "1.2.840.10008.";

pub const EXPLICIT_VR_BIG_ENDIAN: &str = "1.2.840.10008.1.2.2";

pub const READABLE_SYNTAXES: [&str; 4] = [
    uids::EXPLICIT_VR_LITTLE_ENDIAN,
    uids::IMPLICIT_VR_LITTLE_ENDIAN,
    uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN,
    EXPLICIT_VR_BIG_ENDIAN,
];

const VARIAN_PRIVATE_PLAN: &str = "1.2.246.352.70.1.70";

/// The classes that are kept and reported on, even if only as "not assessed": UID and name.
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

/// An envelope's data set, ready to be read.
pub struct Body<'a> {
    bytes: Cow<'a, [u8]>,
    encoding: Encoding,
    /// An error if the bytes could not all be inflated, or are over the limit.
    integrity: Result<(), Declined>,
}

impl<'a> Envelope<'a> {
    /// Reads the file's header, if it has one. The data set is not checked.
    pub fn open(file: &'a [u8]) -> Result<Self, Declined> {
        let mut cursor = Cursor::new(without_preamble(file), Encoding::ExplicitLittle);
        let mut envelope = Self::default();
        // The stated length of the header is wrong in some exports, so go by the tags.
        while cursor.rest.starts_with(&HEADER_GROUP) {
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

    pub fn is_deflated(&self) -> bool {
        self.transfer_syntax == uids::DEFLATED_EXPLICIT_VR_LITTLE_ENDIAN
    }

    /// The body, inflated if need be, up to `limit` bytes.
    pub fn decode(&self, limit: usize) -> Body<'a> {
        let encoding = match self.transfer_syntax.as_str() {
            uids::IMPLICIT_VR_LITTLE_ENDIAN => Encoding::ImplicitLittle,
            EXPLICIT_VR_BIG_ENDIAN => Encoding::ExplicitBig,
            _ => Encoding::ExplicitLittle,
        };

        let mut bytes = Cow::Borrowed(self.body);
        let mut integrity = Ok(());
        if self.is_deflated() {
            // One byte more than the limit is enough to show that the body is over it.
            let mut decoder = DeflateDecoder::new(self.body).take(limit as u64 + 1);
            let mut inflated = Vec::new();
            if decoder.read_to_end(&mut inflated).is_err() {
                let problem = "its deflated data is cut off or corrupt";
                integrity = Err(Declined::Damaged(problem.into()));
            }
            bytes = Cow::Owned(inflated);
        }
        if bytes.len() > limit {
            integrity = Err(Declined::OverLimit {
                what: "the plan's size in bytes",
                limit,
            });
        }

        Body {
            bytes,
            encoding,
            integrity,
        }
    }

    /// Whether the object says that it is a plan. Needs only the first [`HEAD_BYTES`].
    pub fn holds_plan(&self) -> bool {
        if is_plan_class(&self.sop_class_uid) {
            return true;
        }

        let head = self.decode(HEAD_BYTES);
        let (top, _) = head.top_level();
        let class_in_body = top.code(tags::SOP_CLASS_UID);
        if is_plan_class(&class_in_body) {
            return true;
        }

        // The modality catches private plan classes that we have not met.
        !class_in_body.starts_with(STANDARD_ROOT) && top.code(tags::MODALITY) == "RTPLAN"
    }

    /// Whether the object must be kept. One of a private class is discarded only if its start shows
    /// that it is something other than a plan.
    pub fn may_hold_plan(&self) -> bool {
        if self.holds_plan() {
            return true;
        }
        if self.sop_class_uid.starts_with(STANDARD_ROOT) {
            return false;
        }

        let head = self.decode(HEAD_BYTES);
        let (top, _) = head.top_level();
        !shows_its_kind(&top)
    }

    /// The body, untouched, after a PS3.10 header.
    pub fn to_file(&self) -> Result<Vec<u8>, EncodeError> {
        let header = FileMetaTableBuilder::new()
            .media_storage_sop_class_uid(&self.sop_class_uid)
            .media_storage_sop_instance_uid(&self.sop_instance_uid)
            .transfer_syntax(&self.transfer_syntax)
            .implementation_class_uid(IMPLEMENTATION_CLASS_UID)
            .implementation_version_name(IMPLEMENTATION_VERSION_NAME)
            .build()
            .map_err(EncodeError::from_error)?;

        let mut file = Vec::with_capacity(self.body.len() + 512);
        file.resize(PREAMBLE_BYTES, 0);
        file.extend(PREFIX);
        header.write(&mut file).map_err(EncodeError::from_error)?;
        file.extend(self.body);
        Ok(file)
    }
}

/// What follows the preamble and the prefix. A file may lack the preamble, or both.
fn without_preamble(file: &[u8]) -> &[u8] {
    if let Some(after_preamble) = file.get(PREAMBLE_BYTES..)
        && let Some(after_prefix) = after_preamble.strip_prefix(PREFIX)
    {
        return after_prefix;
    }
    file.strip_prefix(PREFIX).unwrap_or(file)
}

/// Whether enough of an object was read to tell what it is: either it states a modality, or it
/// states a class and goes on past the place where a modality would be.
fn shows_its_kind(top: &Item) -> bool {
    if !top.code(tags::MODALITY).is_empty() {
        return true;
    }
    let is_past_modality = top
        .elements()
        .iter()
        .any(|element| element.tag > tags::MODALITY);
    top.get(tags::SOP_CLASS_UID).is_some() && is_past_modality
}

impl Body<'_> {
    /// The top-level attributes that could be read, and an error if those are not all.
    pub fn top_level(&self) -> (Item<'_>, Result<(), Declined>) {
        let (item, outcome) = Item::salvage(&self.bytes, self.encoding);
        (item, self.integrity.clone().and(outcome))
    }
}

/// Every stored object starts with group 0008, which shows the byte order. Two capitals after the
/// tag are a VR, which shows that the syntax is explicit.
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
