//! Reads the treatment site that a plan states (PS3.3 C.8.8.9, RT General Plan Module).

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::attributes::{declared_charset, first_item, text};
use crate::domain::treatment_site::TreatmentSite;
use crate::formats::dicom::dataset::Item;

/// Treatment Sites: retired, but the only one that older planning systems write. It may hold
/// several values.
const RETIRED_TREATMENT_SITES: Tag = Tag(0x300A, 0x000B);
/// The legal length of a long string (LO).
const MAX_SITE_CHARS: usize = 64;

/// A coded site comes first, since it is spelled alike in every plan.
pub fn read(top: &Item) -> Option<TreatmentSite> {
    let charset = declared_charset(top);
    let code = first_item(top, tags::TREATMENT_SITE_CODE_SEQUENCE).unwrap_or_default();
    let stated = [
        text(&code, tags::CODE_MEANING, charset),
        text(top, tags::TREATMENT_SITE, charset),
        text(top, RETIRED_TREATMENT_SITES, charset),
    ];
    let site = stated
        .iter()
        .flat_map(|values| values.split('\\'))
        .find(|value| value.contains(char::is_alphanumeric))?;

    let printable = site.trim().chars().filter(|letter| !letter.is_control());
    Some(String::from_iter(printable.take(MAX_SITE_CHARS)).into())
}
