//! A QA record's sentences, for its page and its Structured Report alike.

use super::document::RecordDocument;
use crate::domain::time::to_the_minute;
use crate::formats::report::numbers::significant;
use crate::qa::clearance::Signature;
use crate::qa::record::{
    ApprovalStatus, DoseCheck, Finding, Outdated, Particulars, Prescription, QaRecord,
};
use crate::qa::verdict::{Assessment, Verdict};

pub const NOT_STATED: &str = "not stated";

fn who_and_when(signature: &Signature) -> String {
    format!("{} on {}", signature.by, to_the_minute(signature.at))
}

/// The line under the headline.
pub fn standing(document: &RecordDocument) -> String {
    match (&document.record.sign_off, &document.outdated) {
        (Some(_), Some(outdated)) => outdating(outdated),
        (Some(sign_off), None) => format!("Signed off by {}.", who_and_when(sign_off)),
        (None, _) => format!(
            "This is how the plan's QA stood on {}. The record is final only once a physicist \
             has signed it off.",
            to_the_minute(document.record.as_of)
        ),
    }
}

fn outdating(outdated: &Outdated) -> String {
    format!(
        "The QA record that was signed off by {} is outdated: since then, {}.",
        who_and_when(&outdated.sign_off),
        outdated.cause
    )
}

/// All that a reader must not overlook, beside the headline, which names only the gravest.
pub fn warnings(document: &RecordDocument) -> Vec<String> {
    if document.is_notice {
        let advice = "Do not close the chart with that record. Ask a physicist for the plan's \
                      present state; a new record follows when the plan is signed off again.";
        return vec![advice.into()];
    }

    let record = &document.record;
    let mut warnings = Vec::new();
    if record.sign_off.is_none() {
        warnings.extend(document.outdated.as_ref().map(outdating));
        if document.is_replaced && document.outdated.is_none() {
            warnings.push("A new revision or a replan has replaced this plan.".into());
        }
    }
    warnings.extend(measurement_warnings(record));
    warnings.extend(dose_check_warning(document));
    if record.logs.last_deviation().is_some() {
        warnings.push("A trajectory log of this plan deviates from it.".into());
    } else if record.logs.kin_deviates {
        warnings.push("A trajectory log of a revision or copy of this plan deviates.".into());
    }
    if record.has_related_failure {
        let warning = "Another revision of this plan, or a plan that shares a beam with it, has \
                       had a low or failing result.";
        warnings.push(warning.into());
    }
    if record.is_in_doubt {
        warnings.push("The model that cleared this plan has been suspended since.".into());
    }
    if record.particulars.approval_status == Some(ApprovalStatus::Rejected) {
        warnings.push("The planning system marks this plan as rejected.".into());
    }
    warnings
}

fn measurement_warnings(record: &QaRecord) -> Vec<String> {
    let mut warnings = Vec::new();
    match record.finding {
        Finding::MeasurementFailed => {
            warnings.push("A result is under its action limit.".into());
        }
        Finding::FailureWaiting => warnings.push(
            "A failing result of this patient has not been matched to a plan yet, and may be this \
             plan's."
                .into(),
        ),
        Finding::MeasurementIncomplete if record.unmeasured_beams.is_empty() => warnings.push(
            "A result was voided, or has no action limit, and no other has taken its place.".into(),
        ),
        _ => {}
    }

    if !record.results.is_empty() && !record.unmeasured_beams.is_empty() {
        let numbers: Vec<String> = record.unmeasured_beams.iter().map(i32::to_string).collect();
        let beams = if numbers.len() == 1 { "beam" } else { "beams" };
        let since = if record.order.is_some() {
            " since the measurement was ordered"
        } else {
            ""
        };
        warnings.push(format!(
            "There is no result that counts for {beams} {}{since}.",
            numbers.join(", ")
        ));
    }
    warnings
}

fn dose_check_warning(document: &RecordDocument) -> Option<String> {
    let is_cleared = document
        .assessment()
        .is_some_and(|assessment| assessment.verdict == Verdict::LowRisk);
    let warning = match document.record.dose_checks.last() {
        Some(check) if check.has_failed() => "The independent dose calculation has failed.",
        None if is_cleared => {
            "The independent dose calculation is missing. A plan that is cleared needs one."
        }
        _ => return None,
    };
    Some(warning.into())
}

pub fn reason(sign_off: &Signature) -> String {
    format!("Reason given: {}", sign_off.why)
}

pub fn order(order: &Signature) -> String {
    format!(
        "A measurement was ordered by {}: {}",
        who_and_when(order),
        order.why
    )
}

/// The latest first. There is always a sentence, so that a missing calculation is never passed
/// over in silence.
pub fn dose_checks(record: &QaRecord) -> Vec<String> {
    let Some((latest, earlier)) = record.dose_checks.split_last() else {
        return vec!["Missing: no independent dose calculation has been recorded.".into()];
    };
    let mut sentences = vec![dose_check(latest)];
    for check in earlier.iter().rev() {
        sentences.push(format!("Earlier: {}", dose_check(check)));
    }
    sentences
}

fn dose_check(check: &DoseCheck) -> String {
    let mut text = String::from(if check.has_failed() {
        "FAILED"
    } else {
        "Agrees with the plan"
    });
    if let Some(percent) = check.difference_percent {
        text += &format!(", with a difference of {percent:+}%");
    }
    if !check.program.is_empty() {
        text += &format!(" ({})", check.program);
    }
    text += &format!(". Recorded by {}.", who_and_when(&check.signature));
    if !check.signature.why.is_empty() {
        text += &format!(" Note: {}", check.signature.why);
    }
    text
}

/// What the report said, in the past tense: it asks for nothing any more.
pub fn prediction(document: &RecordDocument) -> String {
    let Some(assessment) = document.assessment() else {
        return "None: the plan was imported as history.".into();
    };
    let mut text = format!(
        "Report {} of {} {}.",
        document.record.report.unwrap_or(1),
        to_the_minute(assessment.assessed_at),
        verdict_in_the_past(assessment)
    );
    if let Some(at) = document.record.cleared_earlier {
        text += &format!(
            " An earlier one, of {}, had cleared the plan.",
            to_the_minute(at)
        );
    }
    text
}

fn verdict_in_the_past(assessment: &Assessment) -> &'static str {
    match assessment.verdict {
        Verdict::LowRisk => "predicted a low risk, and asked for no measurement",
        Verdict::Measure => "asked for a measurement",
        Verdict::NotAssessed => "made no prediction, and asked for the usual measurement",
    }
}

pub fn replaces(document: &RecordDocument) -> Option<String> {
    let predecessor = document.predecessors.first()?;
    Some(format!(
        "This replaces all that was issued as this plan's QA record up to {}.",
        to_the_minute(predecessor.at)
    ))
}

pub fn prescription(particulars: &Particulars) -> String {
    let of_groups = particulars.prescriptions.iter().map(prescription_of_group);
    or_not_read(of_groups.collect(), "; ")
}

fn prescription_of_group(prescription: &Prescription) -> String {
    let gray = |dose: f64| format!("{} Gy", significant(dose));
    match (prescription.dose_per_fraction_gy, prescription.fractions) {
        (Some(dose), Some(1)) => format!("{} in 1 fraction", gray(dose)),
        (Some(dose), Some(count)) => format!(
            "{} in {count} fractions of {}",
            gray(dose * f64::from(count)),
            gray(dose)
        ),
        (Some(dose), None) => format!("{} per fraction", gray(dose)),
        (None, Some(1)) => "1 fraction, dose not stated".into(),
        (None, Some(count)) => format!("{count} fractions, dose not stated"),
        (None, None) => NOT_STATED.into(),
    }
}

pub fn energy(particulars: &Particulars) -> String {
    let mut energies = Vec::new();
    for beam in &particulars.beams {
        if !energies.contains(&beam.energy) {
            energies.push(beam.energy.clone());
        }
    }
    or_not_read(energies, ", ")
}

pub fn approval_status(particulars: &Particulars) -> String {
    let status = match particulars.approval_status {
        Some(ApprovalStatus::Approved) => "Approved",
        Some(ApprovalStatus::Unapproved) => "Unapproved",
        Some(ApprovalStatus::Rejected) => "Rejected",
        None => return NOT_STATED.into(),
    };
    format!("{status}, as exported from the planning system")
}

/// There are no parts if the plan was declined, though it may well state them.
fn or_not_read(parts: Vec<String>, separator: &str) -> String {
    if parts.is_empty() {
        "not read from this plan".into()
    } else {
        parts.join(separator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declined_plan_is_not_said_to_lack_what_was_not_read() {
        let declined = Particulars::default();
        assert_eq!(prescription(&declined), "not read from this plan");
        assert_eq!(energy(&declined), "not read from this plan");
    }

    #[test]
    fn a_prescription_gives_what_the_plan_states() {
        let cases = [
            (Some(2.0), Some(30), "60 Gy in 30 fractions of 2 Gy"),
            (
                Some(40.05 / 15.0),
                Some(15),
                "40.05 Gy in 15 fractions of 2.67 Gy",
            ),
            (Some(18.0), Some(1), "18 Gy in 1 fraction"),
            (Some(1.8), None, "1.8 Gy per fraction"),
            (None, Some(5), "5 fractions, dose not stated"),
        ];
        for (dose_per_fraction_gy, fractions, text) in cases {
            let prescription = Prescription {
                dose_per_fraction_gy,
                fractions,
            };
            assert_eq!(prescription_of_group(&prescription), text);
        }
    }
}
