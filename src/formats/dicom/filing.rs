//! The attributes that file an object under a plan's patient and study.

use chrono::NaiveDate;
use dicom_core::Tag;
use dicom_core::value::deserialize::parse_time_partial;
use dicom_dictionary_std::tags;
use uuid::Uuid;

use super::charset::ESCAPE;
use super::file::{Envelope, MAX_OBJECT_BYTES};
use super::object::{Attributes, derived_uid};
use super::padding::without_trailing_padding;
use crate::domain::plan::Identity;
use crate::formats::report::{Code, Document, Issue};

/// The most that a long string (LO), such as a series description, may hold.
const LONG_STRING_BYTES: usize = 64;
/// A longer value is not copied from the plan. This is far beyond what the standard allows.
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

/// Names and ids, byte for byte as the plan encodes them. A receiver may compare bytes, or have its
/// own way to read an undeclared character set. It would take any other spelling for another
/// patient.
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
            let value = without_trailing_padding(element.value);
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

        // Plain ASCII is the same in UTF-8. The report can then stay in UTF-8, which holds every
        // letter of its text. Otherwise it has to take the plan's character set.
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
    /// Identifies this installation, and never changes.
    pub device: Uuid,
    pub spelling: Spelling,
}

/// Each DICOM form of a report has a separate series, with one instance.
pub fn series_uid(issue: &Issue, sop_class_uid: &str) -> String {
    derived_uid(issue.uuid, &format!("series {sop_class_uid}"))
}

pub fn instance_uid(issue: &Issue, sop_class_uid: &str) -> String {
    derived_uid(issue.uuid, &format!("instance {sop_class_uid}"))
}

/// An item of a code sequence.
pub fn code(code: &Code) -> Attributes {
    Attributes::default()
        .text(tags::CODE_VALUE, &code.value)
        .text(tags::CODING_SCHEME_DESIGNATOR, code.scheme)
        .text(tags::CODE_MEANING, &code.meaning)
}

/// A reference to an object by class and instance.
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
    /// Adds references to the reports that this one supersedes, in their forms of the same class.
    pub fn with_predecessors(&self, object: Attributes, class: &str) -> Attributes {
        let mut old_reports = Vec::new();
        for old in self.predecessors {
            let series = series_uid(old, class);
            let instance = instance_uid(old, class);
            old_reports.push(located([
                &old.study_instance_uid,
                &series,
                class,
                &instance,
            ]));
        }
        object.items_if_any(tags::PREDECESSOR_DOCUMENTS_SEQUENCE, old_reports)
    }

    /// Patient, study, series, equipment and times.
    pub fn attributes(&self, sop_class_uid: &str, modality: &str) -> Attributes {
        let date = self.issue.at.format("%Y%m%d").to_string();
        let time = self.issue.at.format("%H%M%S").to_string();
        let object = patient_and_study(&self.document.identity, &self.issue.study_instance_uid);

        self.spelling
            .copy_into(object)
            .text(tags::INSTANCE_CREATION_DATE, &date)
            .text(tags::INSTANCE_CREATION_TIME, &time)
            .text(tags::SERIES_DATE, &date)
            .text(tags::SERIES_TIME, &time)
            .text(tags::CONTENT_DATE, &date)
            .text(tags::CONTENT_TIME, &time)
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

    /// The plan's label and the verdict. Many plans share a study, so a list of its series must
    /// show both. A long label is cut, but never the verdict.
    pub fn description(&self) -> String {
        let headline = &self.document.headline;
        let ending = if self.document.simulated {
            format!(": {}", headline.replacen(':', ",", 1))
        } else {
            format!(": {headline}")
        };

        // A backslash would split the value in two.
        let is_forbidden = |letter: char| letter == '\\' || letter.is_control();
        let label = self.document.identity.plan_label.replace(is_forbidden, " ");
        let label = if label.is_empty() { "PSQA" } else { &label };

        let label_bytes = label.floor_char_boundary(LONG_STRING_BYTES - ending.len());
        format!("{}{ending}", &label[..label_bytes])
    }
}

/// Names and ids are copied exactly, since a receiver may create a patient that it does not know.
/// An invalid date, time or sex is left empty, since a strict receiver would refuse the report.
pub fn patient_and_study(identity: &Identity, study_instance_uid: &str) -> Attributes {
    let birth_date = date_or_empty(&identity.patient_birth_date);
    Attributes::default()
        .text(tags::PATIENT_NAME, &identity.patient_name)
        .text(tags::PATIENT_ID, &identity.patient_id)
        .text_if_any(tags::ISSUER_OF_PATIENT_ID, &identity.issuer_of_patient_id)
        .text(tags::PATIENT_BIRTH_DATE, birth_date)
        .text(tags::PATIENT_SEX, sex_or_empty(&identity.patient_sex))
        .text(tags::STUDY_INSTANCE_UID, study_instance_uid)
        .text(tags::STUDY_DATE, date_or_empty(&identity.study_date))
        .text(tags::STUDY_TIME, time_or_empty(&identity.study_time))
        .text(tags::STUDY_ID, &identity.study_id)
        .text_if_any(tags::STUDY_DESCRIPTION, &identity.study_description)
        .text(tags::ACCESSION_NUMBER, &identity.accession_number)
        .text(
            tags::REFERRING_PHYSICIAN_NAME,
            &identity.referring_physician,
        )
}

fn date_or_empty(text: &str) -> &str {
    let is_date = text.len() == 8 && NaiveDate::parse_from_str(text, "%Y%m%d").is_ok();
    if is_date { text } else { "" }
}

fn time_or_empty(text: &str) -> &str {
    let is_time = parse_time_partial(text.as_bytes()).is_ok_and(|(_, rest)| rest.is_empty());
    if is_time { text } else { "" }
}

fn sex_or_empty(text: &str) -> &str {
    if matches!(text, "M" | "F" | "O") {
        text
    } else {
        ""
    }
}
