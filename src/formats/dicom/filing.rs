//! The attributes that file an object under a plan's patient and study.

use chrono::NaiveDate;
use dicom_core::Tag;
use dicom_core::value::deserialize::parse_time_partial;
use dicom_dictionary_std::tags;

use uuid::Uuid;

use super::charset::ESCAPE;
use super::file::{Envelope, MAX_OBJECT_BYTES};
use super::object::{Attributes, derived_uid};
use crate::domain::plan::Identity;
use crate::formats::report::{Code, Document, Issue};

const LONG_STRING_BYTES: usize = 64;
/// Far beyond what the standard allows for any of them.
const MAX_COPIED_BYTES: usize = 1024;

/// The patient's and the study's attributes whose bytes depend on the character set.
const COPIED_TEXT: [Tag; 7] = [
    tags::PATIENT_NAME,
    tags::PATIENT_ID,
    tags::ISSUER_OF_PATIENT_ID,
    tags::STUDY_ID,
    tags::STUDY_DESCRIPTION,
    tags::ACCESSION_NUMBER,
    tags::REFERRING_PHYSICIAN_NAME,
];

/// Names and ids as the plan encodes them. A receiver that compares bytes, or reads an undeclared character set in its
/// own way, would take any other spelling for another patient.
#[derive(Debug, Default)]
pub struct Spelling {
    character_set: String,
    values: Vec<(Tag, Vec<u8>)>,
}

impl Spelling {
    pub fn of_plan(file: &[u8]) -> Self {
        let Ok(envelope) = Envelope::open(file) else {
            return Self::default();
        };
        let body = envelope.decode(MAX_OBJECT_BYTES);
        // A plan that is damaged further on is still reported under its patient.
        let (top, _) = body.top_level();
        let mut values = Vec::new();
        for element in COPIED_TEXT.into_iter().filter_map(|tag| top.get(tag)) {
            let mut value = element.value;
            while let [unpadded @ .., b' ' | 0] = value {
                value = unpadded;
            }
            if (1..=MAX_COPIED_BYTES).contains(&value.len()) {
                values.push((element.tag, value.to_vec()));
            }
        }
        let mut character_set = top.code(tags::SPECIFIC_CHARACTER_SET);
        if character_set.len() > MAX_COPIED_BYTES {
            character_set.clear();
        }
        Self {
            character_set,
            values,
        }
    }

    fn copy_into(&self, mut object: Attributes) -> Attributes {
        for (tag, bytes) in &self.values {
            object = object.encoded_text(*tag, bytes.clone());
        }
        // Plain ASCII is the same in UTF-8, which can also hold every letter of the report's own text.
        let is_plain_ascii = self
            .values
            .iter()
            .all(|(_, bytes)| bytes.is_ascii() && !bytes.contains(&ESCAPE));
        if is_plain_ascii {
            object
        } else {
            object.text(tags::SPECIFIC_CHARACTER_SET, &self.character_set)
        }
    }
}

/// One report, as all of its DICOM forms need it.
pub struct Filing<'a> {
    pub document: &'a Document,
    pub issue: &'a Issue,
    /// The reports that this one supersedes, newest first.
    pub predecessors: &'a [Issue],
    /// Fixed for an installation.
    pub device: Uuid,
    pub spelling: Spelling,
}

/// Each SOP class is a series and an instance of its own.
pub fn series_uid(issue: &Issue, sop_class_uid: &str) -> String {
    derived_uid(issue.uuid, &format!("series {sop_class_uid}"))
}

pub fn instance_uid(issue: &Issue, sop_class_uid: &str) -> String {
    derived_uid(issue.uuid, &format!("instance {sop_class_uid}"))
}

pub fn code(code: &Code) -> Attributes {
    Attributes::default()
        .text(tags::CODE_VALUE, &code.value)
        .text(tags::CODING_SCHEME_DESIGNATOR, code.scheme)
        .text(tags::CODE_MEANING, &code.meaning)
}

pub fn reference(sop_class_uid: &str, sop_instance_uid: &str) -> Attributes {
    Attributes::default()
        .text(tags::REFERENCED_SOP_CLASS_UID, sop_class_uid)
        .text(tags::REFERENCED_SOP_INSTANCE_UID, sop_instance_uid)
}

/// A reference by study, series, class and instance.
pub fn located([study, series, class, instance]: [&str; 4]) -> Attributes {
    let series = Attributes::default()
        .text(tags::SERIES_INSTANCE_UID, series)
        .items(tags::REFERENCED_SOP_SEQUENCE, [reference(class, instance)]);
    Attributes::default()
        .text(tags::STUDY_INSTANCE_UID, study)
        .items(tags::REFERENCED_SERIES_SEQUENCE, [series])
}

impl Filing<'_> {
    pub fn with_predecessors(&self, object: Attributes, class: &str) -> Attributes {
        let old_report = |old: &Issue| {
            located([
                &old.study_instance_uid,
                &series_uid(old, class),
                class,
                &instance_uid(old, class),
            ])
        };
        if self.predecessors.is_empty() {
            object
        } else {
            object.items(
                tags::PREDECESSOR_DOCUMENTS_SEQUENCE,
                self.predecessors.iter().map(old_report),
            )
        }
    }

    /// Patient, study, series, equipment and times.
    pub fn attributes(&self, sop_class_uid: &str, modality: &str) -> Attributes {
        let [date, time] =
            ["%Y%m%d", "%H%M%S"].map(|format| self.issue.at.format(format).to_string());
        let dated = [
            (tags::INSTANCE_CREATION_DATE, tags::INSTANCE_CREATION_TIME),
            (tags::SERIES_DATE, tags::SERIES_TIME),
            (tags::CONTENT_DATE, tags::CONTENT_TIME),
        ];
        let object = patient_and_study(&self.document.identity, &self.issue.study_instance_uid);
        let object = self.spelling.copy_into(object);
        dated
            .into_iter()
            .fold(object, |object, (date_tag, time_tag)| {
                object.text(date_tag, &date).text(time_tag, &time)
            })
            .text(tags::MODALITY, modality)
            .text(
                tags::SERIES_INSTANCE_UID,
                series_uid(self.issue, sop_class_uid),
            )
            .text(tags::SERIES_NUMBER, 9000)
            .text(tags::SERIES_DESCRIPTION, self.description())
            .text(tags::INSTANCE_NUMBER, 1)
            .text(tags::MANUFACTURER, "psqa")
            .text(tags::MANUFACTURER_MODEL_NAME, "psqa")
            .text(tags::SOFTWARE_VERSIONS, &self.document.software_version)
    }

    /// Many plans share a study, so a series list must show the label and the verdict. A long label is cut, never the verdict.
    pub fn description(&self) -> String {
        let ending = format!(
            ": {}",
            self.document
                .headline
                .replacen(':', ",", usize::from(self.document.simulated))
        );
        let label = self
            .document
            .identity
            .plan_label
            .replace(|c: char| c == '\\' || c.is_control(), " ");
        let label = if label.is_empty() { "PSQA" } else { &label };
        format!(
            "{}{ending}",
            &label[..label.floor_char_boundary(LONG_STRING_BYTES - ending.len())]
        )
    }
}

/// Names and ids are copied exactly: a receiver may create a patient that it does not know.
/// An invalid date, time or sex is left empty, since a strict receiver would refuse the report for it.
pub fn patient_and_study(identity: &Identity, study_instance_uid: &str) -> Attributes {
    let valid = |text: &str, is_valid: fn(&str) -> bool| {
        if is_valid(text) {
            text.to_string()
        } else {
            String::new()
        }
    };
    let is_date = |text: &str| text.len() == 8 && NaiveDate::parse_from_str(text, "%Y%m%d").is_ok();
    let is_time =
        |text: &str| parse_time_partial(text.as_bytes()).is_ok_and(|(_, rest)| rest.is_empty());
    Attributes::default()
        .text(tags::PATIENT_NAME, &identity.patient_name)
        .text(tags::PATIENT_ID, &identity.patient_id)
        .text_if_any(tags::ISSUER_OF_PATIENT_ID, &identity.issuer_of_patient_id)
        .text(
            tags::PATIENT_BIRTH_DATE,
            valid(&identity.patient_birth_date, is_date),
        )
        .text(
            tags::PATIENT_SEX,
            valid(&identity.patient_sex, |sex| matches!(sex, "M" | "F" | "O")),
        )
        .text(tags::STUDY_INSTANCE_UID, study_instance_uid)
        .text(tags::STUDY_DATE, valid(&identity.study_date, is_date))
        .text(tags::STUDY_TIME, valid(&identity.study_time, is_time))
        .text(tags::STUDY_ID, &identity.study_id)
        .text_if_any(tags::STUDY_DESCRIPTION, &identity.study_description)
        .text(tags::ACCESSION_NUMBER, &identity.accession_number)
        .text(
            tags::REFERRING_PHYSICIAN_NAME,
            &identity.referring_physician,
        )
}
