//! Results and their problems for the console, which has fields where a command has options.

use super::plural::count;
use crate::app::results::Consequences;
use crate::formats::sheets::{Cause, Field, Remedy, Row};
use crate::qa::entry::likeness::Likeness;
use crate::qa::verdict::sentence;

/// Where the reader of a problem can mend it.
#[derive(Clone, Copy, PartialEq)]
pub enum MendedIn {
    /// The page of an upload, with its fields and its choice for each column.
    Upload,
    /// The form of one result, waiting or typed.
    Result,
    /// The settings of the inbox that holds the file.
    Inbox,
}

/// A problem of a row or a file, as sentences that name no option.
pub fn problem(message: &str, place: MendedIn) -> String {
    let causes = Cause::all_in(message);
    let sentences: Vec<String> = causes.iter().map(|it| cause(it, place)).collect();
    sentences.join(" ")
}

pub fn cause(cause: &Cause, place: MendedIn) -> String {
    let advice = match (cause.remedy, place) {
        (None, _) => String::new(),
        (Some(remedy), MendedIn::Upload) => advice_in_upload(remedy),
        (Some(remedy), MendedIn::Result) => advice_for_one_result(remedy),
        (Some(remedy), MendedIn::Inbox) => advice_for_inbox(remedy),
    };
    let mut parts = Vec::new();
    if !cause.text.is_empty() {
        parts.push(sentence(&cause.text));
    }
    if !advice.is_empty() {
        parts.push(advice);
    }
    parts.join(" ")
}

/// The label of the field that takes a remedy.
pub fn label(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::Column(_) => "Columns",
        Remedy::Device => "QA device",
        Remedy::Criterion => "Criterion",
        Remedy::Normalisation => "Normalisation",
        Remedy::DoseThreshold => "Dose threshold (%)",
        Remedy::DateOrder => "Order of dates",
        Remedy::Encoding => "Text encoding",
        Remedy::Sheet => "Sheets to read",
        Remedy::Plan => "Plan",
    }
}

fn advice_in_upload(remedy: Remedy) -> String {
    match remedy {
        Remedy::Column(None) => "Under “Columns”, say what it is, or leave it out.".into(),
        Remedy::Column(Some(Field::Gpr)) => {
            "Under “Columns”, choose those of the patient id, the plan, the date and the passing \
             rate. Fill in “QA device” and “Criterion” too, unless a column has them."
                .into()
        }
        Remedy::Column(Some(_)) => "Choose it under “Columns”.".into(),
        Remedy::Plan => "Choose its plan among the waiting results, after the import.".into(),
        Remedy::Sheet => "Tick the “Sheets to read”.".into(),
        Remedy::Normalisation | Remedy::DateOrder | Remedy::Encoding => {
            format!("Choose the “{}”.", label(remedy))
        }
        Remedy::Device | Remedy::Criterion | Remedy::DoseThreshold => {
            format!("Fill in “{}”.", label(remedy))
        }
    }
}

fn advice_for_one_result(remedy: Remedy) -> String {
    match remedy {
        Remedy::Plan => "Choose the right one.".into(),
        Remedy::DateOrder => "Fill in “Date”.".into(),
        Remedy::Encoding => "Check its fields, and choose its plan.".into(),
        Remedy::Column(_) | Remedy::Sheet => {
            "Upload its file again, to choose how it is read.".into()
        }
        Remedy::Device | Remedy::Criterion | Remedy::Normalisation | Remedy::DoseThreshold => {
            advice_in_upload(remedy)
        }
    }
}

fn advice_for_inbox(remedy: Remedy) -> String {
    match remedy {
        Remedy::Column(_) => {
            "Upload it once, and choose its columns; the inbox then reads such files alike.".into()
        }
        _ => format!(
            "Upload it, or have an admin give the inbox its “{}”.",
            label(remedy)
        ),
    }
}

/// What a column can be read as.
pub fn field(field: Field) -> &'static str {
    match field {
        Field::PatientId => "Patient id",
        Field::PlanLabel => "Plan label",
        Field::SopInstanceUid => "Plan UID",
        Field::PsqaId => "Plan id in psqa",
        Field::Beam => "Beam",
        Field::Date => "Date",
        Field::Time => "Time of day",
        Field::Attempt => "Number of the attempt",
        Field::Device => "QA device",
        Field::Criterion => "Criterion",
        Field::DoseDifference => "Dose difference",
        Field::Distance => "Distance to agreement",
        Field::Normalisation => "Normalisation",
        Field::DoseThreshold => "Dose threshold",
        Field::Gpr => "Passing rate",
        Field::Analysis => "Kind of analysis",
    }
}

/// As in "000123 · Prostate · 97.5% at 3%/2mm · 2026-01-31", with what its row has of that.
pub fn in_a_line(row: &Row) -> String {
    let rate = match (row.gpr, row.tolerance) {
        (Some(gpr), Some(tolerance)) => format!("{gpr}% at {tolerance}"),
        (Some(gpr), None) => format!("{gpr}%"),
        (None, _) => row.unread.get(&Field::Gpr).cloned().unwrap_or_default(),
    };
    let patient = match row.patient_id.as_str() {
        "" => "No patient id",
        id => id,
    };
    let day = row.day().map(|day| day.to_string()).unwrap_or_default();
    let parts = [patient, &row.plan_label, &row.beam, &rate, &day];
    let filled: Vec<&str> = parts.into_iter().filter(|it| !it.is_empty()).collect();
    filled.join(" · ")
}

/// Why a plan is offered for a waiting result.
pub fn likeness(likeness: Likeness) -> &'static str {
    match likeness {
        Likeness::Named => "The result names it",
        Likeness::SamePatientAndLabel => "Same patient and label",
        Likeness::SamePatientSimilarLabel => "Same patient, similar label",
        Likeness::SamePatient => "Same patient",
        Likeness::SimilarPatientId => "Another patient, with a similar id",
        Likeness::SameLabel => "Same label",
    }
}

/// As in "withdraw 1 low-risk report and suspend 2 models". None if it does neither.
pub fn what_it_undoes(
    consequences: &Consequences,
    [withdraw, suspend]: [&str; 2],
) -> Option<String> {
    let mut parts = Vec::new();
    if !consequences.withdrawn.is_empty() {
        let reports = count(
            consequences.withdrawn.len(),
            "low-risk report",
            "low-risk reports",
        );
        parts.push(format!("{withdraw} {reports}"));
    }
    let mut models: Vec<_> = consequences.suspended.iter().map(|it| it.model).collect();
    // A model is listed once for each of its machines.
    models.dedup();
    if !models.is_empty() {
        parts.push(format!(
            "{suspend} {}",
            count(models.len(), "model", "models")
        ));
    }
    (!parts.is_empty()).then(|| parts.join(" and "))
}
