//! A QA record as a Structured Report. It has the frame of a plan's report, with a measurement
//! group for each result and each prediction, and the record's outcome in the place of a verdict.

use super::filing::Filing;
use super::object::{Attributes, EncodeError};
use super::sr::{CONTAINS, coded, group, number, predicted_rate, text, write_tree};
use crate::domain::time::to_the_minute;
use crate::formats::report::record::{RecordDocument, results, wording};
use crate::formats::report::{Code, DEVICE_NOTICE, PREDICTION_NOTICE, SIMULATED, logs};
use crate::qa::record::Rating;

/// `filing` is under the record's cover, and `sop_class_uid` one of `sr::CLASSES`.
pub fn write(
    filing: &Filing,
    document: &RecordDocument,
    sop_class_uid: &str,
) -> Result<Vec<u8>, EncodeError> {
    let groups = groups(filing, document);
    write_tree(filing, sop_class_uid, groups, evaluations(document))
}

/// The template asks for at least one, so the first stands for the record as a whole.
fn groups(filing: &Filing, document: &RecordDocument) -> Vec<Attributes> {
    let outcome = document.outcome();
    let mut groups = vec![group(filing, 0, "QA record", &outcome, Vec::new())];
    if document.is_notice {
        return groups;
    }

    // A voided rate is told in text only, so that no program takes it for a result.
    for result in &document.record.results {
        if result.rating != Rating::Void {
            let numbers = results::numbers(result).iter().map(number).collect();
            let title = results::title(result);
            let rating = results::rating(result.rating);
            groups.push(group(filing, groups.len(), &title, &rating, numbers));
        }
    }

    let report = filing.document;
    for section in &report.sections {
        let mut numbers = Vec::new();
        for row in &section.predictions {
            numbers.push(predicted_rate(row, &report.software_version));
            numbers.extend(row.rates_in_sr_order().map(number));
        }
        if !numbers.is_empty() {
            let title = format!("{}, predicted", section.title);
            let kind = Code::psqa("PREDICTED", PREDICTION_NOTICE);
            groups.push(group(filing, groups.len(), &title, &kind, numbers));
        }
    }
    groups
}

fn evaluations(document: &RecordDocument) -> Vec<Attributes> {
    let outcome = Code::psqa("QA_OUTCOME", "Outcome of the QA record");
    let mut items = vec![coded(CONTAINS, &outcome, &document.outcome())];
    for (name, values) in texts(document) {
        // An empty text is not allowed.
        let stated = values.iter().filter(|value| !value.is_empty());
        items.extend(stated.map(|value| text(CONTAINS, &name, value)));
    }
    items
}

/// Each name with its values.
fn texts(document: &RecordDocument) -> Vec<(Code, Vec<String>)> {
    let label = document.identity().plan_label.clone();
    let mut texts = vec![
        (
            Code::psqa("QA_SUMMARY", "Summary of the QA record"),
            vec![document.headline(), wording::standing(document)],
        ),
        (
            Code::psqa("QA_WARNING", "Warning"),
            wording::warnings(document),
        ),
        (Code::dcm("121384", "RT Plan Label"), vec![label]),
        (
            Code::psqa("MACHINE", "Treatment machine"),
            vec![document.machine()],
        ),
    ];
    if !document.is_notice {
        texts.extend(evidence(document));
    }

    let mut comments = Vec::from_iter(wording::replaces(document));
    if document.is_simulated() {
        comments.push(format!("{SIMULATED}: not for clinical use."));
    }
    comments.push(DEVICE_NOTICE.into());
    texts.push((Code::dcm("121106", "Comment"), comments));
    texts
}

fn evidence(document: &RecordDocument) -> Vec<(Code, Vec<String>)> {
    let record = &document.record;
    let particulars = &record.particulars;
    let mut texts = Vec::new();
    let mut add = |code: &str, meaning: &str, values: Vec<String>| {
        texts.push((Code::psqa(code, meaning), values));
    };

    if let Some(sign_off) = &record.sign_off {
        add("SIGNED_BY", "Signed off by", vec![sign_off.by.clone()]);
        add(
            "SIGNED_ON",
            "Signed off on",
            vec![to_the_minute(sign_off.at)],
        );
        add(
            "SIGNED_WHY",
            "Reason for signing off",
            vec![sign_off.why.clone()],
        );
    }
    let site = record.treatment_site.iter().map(ToString::to_string);
    add("QA_SITE", "Treatment site", site.collect());
    let prescription = wording::prescription(particulars);
    add("PRESCRIPTION", "Prescription", vec![prescription]);
    add("ENERGY", "Energy", vec![wording::energy(particulars)]);
    let approval = wording::approval_status(particulars);
    add("APPROVAL_STATUS", "Approval status", vec![approval]);

    let dose_checks = wording::dose_checks(record);
    add("DOSE_CHECK", "Independent dose calculation", dose_checks);
    let order = record.order.iter().map(wording::order);
    add("ORDER", "Order to measure", order.collect());
    let voids = record.results.iter().filter_map(results::void_in_words);
    add("VOIDED_RESULT", "Voided result", voids.collect());
    add(
        "PREDICTION",
        "Prediction",
        vec![wording::prediction(document)],
    );
    let reasons = document
        .assessment()
        .map_or(&[][..], |found| &found.reasons);
    let reasons = reasons.iter().map(|reason| reason.text.clone());
    add("REASON", "Reason", reasons.collect());
    add("LOGS", "Trajectory logs", vec![logs::summary(&record.logs)]);
    texts
}
