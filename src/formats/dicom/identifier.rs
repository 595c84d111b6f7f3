//! The identifiers of C-FIND and C-MOVE in the Study Root model (PS3.4 C.6.2), and the answers.
//!
//! Each query states the unique keys of the levels above it and nothing else of them, so that a
//! strict archive answers too. The types here hold only values that cannot widen a query.

use std::fmt;

use chrono::NaiveDate;
use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};

use super::charset::{self, Charset, UTF_8_TERM};
use super::dataset::{Encoding, Item};
use super::object::{Attributes, EncodeError};

/// The modality of every plan that a model can learn from, in the private classes too.
pub const PLAN_MODALITY: &str = "RTPLAN";
const LATIN_1_TERM: &str = "ISO_IR 100";
/// The limit of a UID, and of a patient id.
const MAX_CHARS: usize = 64;
/// No value that we ask for comes near this, in any character set.
const MAX_VALUE_BYTES: usize = 512;

/// A single UID: not empty, no list and no pattern.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Uid(String);

/// A patient id that matches only itself, and the character set in which it is to be sent.
#[derive(Debug, Clone, PartialEq)]
pub struct PatientKey {
    id: String,
    /// Empty for plain ASCII.
    character_set: &'static str,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    pub study: Uid,
    pub uid: Uid,
}

pub enum Query<'a> {
    StudiesOf(&'a PatientKey),
    /// An archive that does not know its studies' modalities answers with all of them.
    StudiesWithPlans,
    PlanSeriesIn(&'a Uid),
    InstancesIn {
        series: &'a Series,
        /// Also ask for the SOP class and the plan's date, for which an archive may have to open
        /// each file.
        in_detail: bool,
    },
}

/// One match. Whatever the archive leaves out is empty.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub patient_id: String,
    pub study: Option<Uid>,
    pub study_date: Option<NaiveDate>,
    pub series: Option<Uid>,
    pub modality: String,
    pub instance: Option<Uid>,
    pub sop_class_uid: String,
    pub plan_date: Option<NaiveDate>,
}

impl Uid {
    /// Letters are let through, since some systems have made UIDs with them.
    pub fn new(text: &str) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        let is_valid = (1..=MAX_CHARS).contains(&text.len()) && text.bytes().all(is_plain);
        is_valid.then(|| Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl PatientKey {
    /// The keys to try for this id. Beyond ASCII there may be two, since some archives compare
    /// bytes. There are none if it would match other ids too: DICOM cannot escape `*`, `?` or `\`,
    /// and an empty key matches everyone.
    pub fn all_for(id: &str) -> Vec<Self> {
        let id = id.trim();
        let is_special = |letter: char| letter.is_control() || "*?\\".contains(letter);
        if id.is_empty() || id.chars().count() > MAX_CHARS || id.contains(is_special) {
            return Vec::new();
        }
        let character_sets: &[&str] = if id.is_ascii() {
            &[""]
        } else if id.chars().all(|letter| letter <= '\u{FF}') {
            &[LATIN_1_TERM, UTF_8_TERM]
        } else {
            &[UTF_8_TERM]
        };
        let key = |&character_set| Self {
            id: id.into(),
            character_set,
        };
        character_sets.iter().map(key).collect()
    }
}

fn at_level(level: &str) -> Attributes {
    Attributes::default().text(tags::QUERY_RETRIEVE_LEVEL, level)
}

fn instances_in(series: &Series) -> Attributes {
    at_level("IMAGE")
        .text(tags::STUDY_INSTANCE_UID, &series.study)
        .text(tags::SERIES_INSTANCE_UID, &series.uid)
}

impl Query<'_> {
    pub fn to_bytes(&self, transfer_syntax: &str) -> Result<Vec<u8>, EncodeError> {
        let studies = || at_level("STUDY").empty([tags::STUDY_INSTANCE_UID, tags::STUDY_DATE]);
        let keys = match self {
            Self::StudiesOf(patient) => studies()
                .text_if_any(tags::SPECIFIC_CHARACTER_SET, patient.character_set)
                .encoded_text(
                    tags::PATIENT_ID,
                    charset::encode(patient.character_set, &patient.id),
                ),
            Self::StudiesWithPlans => studies()
                .empty([tags::PATIENT_ID])
                .text(tags::MODALITIES_IN_STUDY, PLAN_MODALITY),
            Self::PlanSeriesIn(study) => at_level("SERIES")
                .text(tags::STUDY_INSTANCE_UID, study)
                .text(tags::MODALITY, PLAN_MODALITY)
                .empty([tags::SERIES_INSTANCE_UID]),
            Self::InstancesIn {
                series,
                in_detail: false,
            } => instances_in(series).empty([tags::SOP_INSTANCE_UID]),
            Self::InstancesIn {
                series,
                in_detail: true,
            } => instances_in(series).empty([
                tags::SOP_INSTANCE_UID,
                tags::SOP_CLASS_UID,
                tags::RT_PLAN_DATE,
            ]),
        };
        keys.to_data_set(transfer_syntax)
    }

    /// The UID of the study, series or instance that an answer to this query is about.
    pub fn unique_key_in<'a>(&self, answer: &'a Answer) -> Option<&'a Uid> {
        match self {
            Self::StudiesOf(_) | Self::StudiesWithPlans => answer.study.as_ref(),
            Self::PlanSeriesIn(_) => answer.series.as_ref(),
            Self::InstancesIn { .. } => answer.instance.as_ref(),
        }
    }

    /// False if the answer says that it is of another study or series than was asked for.
    pub fn is_answered_by(&self, answer: &Answer) -> bool {
        let agrees =
            |stated: &Option<Uid>, ours: &Uid| stated.as_ref().is_none_or(|uid| uid == ours);
        match self {
            Self::StudiesOf(_) | Self::StudiesWithPlans => true,
            Self::PlanSeriesIn(study) => agrees(&answer.study, study),
            Self::InstancesIn { series, .. } => {
                agrees(&answer.study, &series.study) && agrees(&answer.series, &series.uid)
            }
        }
    }
}

/// The identifier of a C-MOVE for these instances, of which there must be at least one.
pub fn to_move(
    series: &Series,
    instances: &[Uid],
    transfer_syntax: &str,
) -> Result<Vec<u8>, EncodeError> {
    let list: Vec<&str> = instances.iter().map(Uid::as_str).collect();
    instances_in(series)
        .text(tags::SOP_INSTANCE_UID, list.join("\\"))
        .to_data_set(transfer_syntax)
}

impl Answer {
    /// None if the bytes are damaged. The syntax is one of the two little-endian ones.
    pub fn parse(bytes: &[u8], transfer_syntax: &str) -> Option<Self> {
        let encoding = match transfer_syntax {
            uids::IMPLICIT_VR_LITTLE_ENDIAN => Encoding::ImplicitLittle,
            _ => Encoding::ExplicitLittle,
        };
        let item = Item::parse(bytes, encoding).ok()?;
        let value = |tag: Tag| {
            let bytes = item.bytes(tag);
            &bytes[..bytes.len().min(MAX_VALUE_BYTES)]
        };
        let text = |tag| String::from_utf8_lossy(value(tag)).into_owned();
        let date = |tag| NaiveDate::parse_from_str(&text(tag), "%Y%m%d").ok();

        let charset = Charset::declared(&text(tags::SPECIFIC_CHARACTER_SET).to_ascii_uppercase());
        Some(Self {
            patient_id: charset.decode(value(tags::PATIENT_ID)),
            study: Uid::new(&text(tags::STUDY_INSTANCE_UID)),
            study_date: date(tags::STUDY_DATE),
            series: Uid::new(&text(tags::SERIES_INSTANCE_UID)),
            modality: text(tags::MODALITY).to_ascii_uppercase(),
            instance: Uid::new(&text(tags::SOP_INSTANCE_UID)),
            sop_class_uid: text(tags::SOP_CLASS_UID),
            plan_date: date(tags::RT_PLAN_DATE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_would_widen_a_query_becomes_a_key() {
        for text in ["", " ", "*", "12?", "1\\2", "1\u{0}", &"1".repeat(65)] {
            assert_eq!(PatientKey::all_for(text), [], "{text:?}");
            assert_eq!(Uid::new(text), None, "{text:?}");
        }
    }

    #[test]
    fn an_id_beyond_ascii_is_sent_in_each_set_that_holds_it() {
        let sent = |id: &str| -> Vec<Vec<u8>> {
            let mut ids = Vec::new();
            for key in PatientKey::all_for(id) {
                let syntax = uids::IMPLICIT_VR_LITTLE_ENDIAN;
                let bytes = Query::StudiesOf(&key).to_bytes(syntax).unwrap();
                assert_eq!(Answer::parse(&bytes, syntax).unwrap().patient_id, id);
                let item = Item::parse(&bytes, Encoding::ImplicitLittle).unwrap();
                ids.push(item.bytes(tags::PATIENT_ID).to_vec());
            }
            ids
        };
        assert_eq!(sent("A 1"), [b"A 1"]);
        assert_eq!(sent("Å1"), [&b"\xC51"[..], b"\xC3\x851"]);
        assert_eq!(sent("Ж1"), [b"\xD0\x961"]);
    }
}
