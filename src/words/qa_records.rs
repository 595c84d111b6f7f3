//! A plan's QA record in brief, and what has become of it.

use serde_json::{Value, json};

use super::deliveries::in_plain_words;
use crate::app::plans::PlanDetails;
use crate::app::qa_records::{RecordDetails, SignedRecord};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::record::{self, wording};
use crate::store::format::{Delivery, DeliveryState};

/// For a terminal, beside the plan's report.
pub fn in_brief(details: &RecordDetails) -> Vec<Block> {
    let document = &details.document;
    let mut lines = Vec::new();
    if let Some(sign_off) = &document.record.sign_off {
        lines.extend([wording::standing(document), wording::reason(sign_off)]);
    }
    lines.extend(wording::warnings(document));
    for check in wording::dose_checks(&document.record) {
        lines.push(format!("Dose calculation. {check}"));
    }
    lines.extend(details.deliveries.iter().map(delivery));
    let outdated = details
        .signed
        .iter()
        .filter(|one| one.outdated_by.is_some());
    lines.extend(outdated.map(|one| format!("Record {}: {}", one.number, signed(one))));
    vec![
        Block::Heading(format!("QA record. {}", document.headline())),
        Block::Bullets(lines),
    ]
}

/// The record as a destination gets it, with its deliveries and the plan's other signed records.
fn as_json(details: &RecordDetails) -> Value {
    let deliveries = details.deliveries.iter().map(|delivery| {
        json!({
            "destination": delivery.destination,
            "format": delivery.format,
            "state": delivery.state,
            "detail": delivery.detail,
        })
    });
    let mut object = record::json(&details.document);
    object["deliveries"] = deliveries.collect();
    object["signed"] = json!(details.signed);
    object
}

/// What follows a sign-off: what the record says, and where it goes.
pub fn after_sign_off(details: &RecordDetails) -> Vec<String> {
    let mut lines = vec![format!(
        "Its QA record says: {}.",
        details.document.headline()
    )];
    lines.extend(wording::warnings(&details.document));

    let mut names = Vec::from_iter(
        details
            .deliveries
            .iter()
            .map(|one| one.destination.as_str()),
    );
    names.dedup();
    if !names.is_empty() {
        lines.push(format!("The record is queued for {}.", names.join(", ")));
    }
    lines
}

/// What follows the recording of a dose calculation. `details` are from after it.
pub fn after_dose_check(details: &RecordDetails) -> Vec<String> {
    let mut lines = vec!["The dose calculation is recorded.".to_string()];
    if details.document.outdated.is_some() {
        lines.push("The signed QA record is outdated, so the plan needs a new sign-off.".into());
    }
    lines
}

/// Who signed it and when, and whether it stands.
pub fn signed(record: &SignedRecord) -> String {
    let mut text = String::from("signed off");
    if let Some(sign_off) = &record.sign_off {
        text += &format!(" by {} on {}", sign_off.by, to_the_minute(sign_off.at));
    }
    if let Some(cause) = record.outdated_by {
        text += &format!("; outdated, since {cause}");
    }
    text
}

pub fn delivery(delivery: &Delivery) -> String {
    let detail = in_plain_words(&delivery.detail);
    let state = match delivery.state {
        DeliveryState::Delivered => {
            let at = delivery.finished_at.map(to_the_minute);
            format!("delivered {}", at.unwrap_or_default())
        }
        DeliveryState::Pending if detail.is_empty() => "queued".into(),
        DeliveryState::Pending => format!("queued; {detail}"),
        DeliveryState::Failed => format!("NOT delivered; {detail}"),
    };
    let format = delivery.format.to_string().to_uppercase();
    format!("To {}, as {format}: {state}", delivery.destination)
}

/// A plan as `plans show` and the API give it.
pub fn plan_with_record(details: &PlanDetails, record: Option<&RecordDetails>) -> Value {
    let mut object = super::plans::plan_json(details);
    object["qa_record"] = record.map(as_json).into();
    object
}
