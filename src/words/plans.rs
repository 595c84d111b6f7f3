//! A stored plan's state and history, in words, tables and JSON.

use serde_json::{Map, Value, json};

use super::audit::audit_table;
use crate::app::plans::{DeliverySummary, PlanDetails, PlanSummary};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::qa::verdict::{Assessment, RULES, Verdict};
use crate::store::format::{MeasurementRecord, Report};

pub const IN_DOUBT: &str = "Review this plan: the model that cleared it has been suspended since, \
                            and may have been wrong by then.";

/// One JSON object with the fields of all. Of two fields with one name, the later value counts.
/// Anything that is no object is left out.
pub fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let mut all_fields = Map::new();
    for object in objects {
        if let Value::Object(fields) = object {
            all_fields.extend(fields);
        }
    }
    Value::Object(all_fields)
}

/// The plan's summary, assessment and history, as one flat object.
pub fn plan_json(details: &PlanDetails) -> Value {
    let record = &details.record;
    let history = json!({
        "stored_file": details.stored_file.to_string_lossy(),
        "sender": record.sender,
        "reports": record.reports,
        "review": record.current_review(),
        "measurements": details.measurements,
        "audit": details.audit,
        "reproduced": details.reproduced,
    });
    merged([json!(details.summary), json!(details.assessment), history])
}

/// Where the plan's QA stands now.
pub fn state(plan: &PlanSummary) -> String {
    let mut text = plan.state.in_words().to_string();
    if plan.outside_tolerance {
        text += ", under a tolerance limit";
    }
    if let Some(later) = plan.replaced_by {
        text += &format!("; replaced by plan {}", later.short());
    }
    text
}

/// What came of assessing a plan again.
pub fn reassessment(plan: &PlanSummary, has_new_report: bool) -> String {
    let consequence = if has_new_report {
        "A new report supersedes the old one."
    } else {
        "The result is the same, so there is no new report."
    };
    format!(
        "Plan {}: {}. {consequence}",
        plan.id.short(),
        plan.finding.verdict.map_or("", Verdict::in_words)
    )
}

/// A table of what models in shadow predicted. None if none did.
pub fn shadow_predictions(assessment: &Assessment) -> Option<Block> {
    let mut rows = Vec::new();
    for prediction in &assessment.predictions {
        if prediction.shadow {
            rows.push([
                prediction.model.short(),
                prediction.subject.to_string(),
                prediction.criterion.name(),
                format!("{:.1}%", prediction.gpr),
                format!("{:.1}%", prediction.lower),
                if prediction.flagged { "Yes" } else { "No" }.into(),
            ]);
        }
    }
    if rows.is_empty() {
        return None;
    }

    let header = [
        "In shadow (not in the report)",
        "Of",
        "Criterion",
        "Predicted",
        "95% lower bound",
        "Flagged",
    ];
    Some(Block::table(header, rows))
}

/// The audit trail: where the plan came from, what judged it, and all that was done with it since.
pub fn trail(details: &PlanDetails) -> Vec<Block> {
    let mut blocks = reports_and_deliveries(details);
    if !details.measurements.is_empty() {
        blocks.push(measurement_table(&details.measurements));
    }
    if !details.audit.is_empty() {
        blocks.push(audit_table(&details.audit));
    }
    blocks
}

/// The first part of the [`trail`].
pub fn reports_and_deliveries(details: &PlanDetails) -> Vec<Block> {
    let mut blocks = vec![Block::Facts(trail_facts(details))];
    if let Some(assessment) = &details.assessment {
        blocks.extend(shadow_predictions(assessment));
    }
    if !details.summary.deliveries.is_empty() {
        blocks.push(delivery_table(&details.summary.deliveries));
    }
    if details.record.reports.len() > 1 {
        blocks.push(report_table(&details.record.reports));
    }
    blocks
}

/// A label and a value each.
fn trail_facts(details: &PlanDetails) -> Vec<(String, String)> {
    let source = match &details.record.sender {
        Some(sender) => format!("from {sender}"),
        None => "by import".into(),
    };
    let received = format!("{} {source}", to_the_minute(details.record.received_at));
    let stored_file = details.stored_file.display().to_string();
    let mut facts = vec![
        ("Received".into(), received),
        ("State".into(), state(&details.summary)),
        ("Stored bytes".into(), stored_file),
    ];

    if let Some(assessment) = &details.assessment {
        let assessed = format!(
            "{} by psqa {}",
            to_the_minute(assessment.assessed_at),
            assessment.software_version
        );
        facts.push(("Assessed".into(), assessed));
        for opinion in &assessment.models {
            facts.push(("Model".into(), opinion.model.to_string()));
        }
        if assessment.verdict == Verdict::LowRisk {
            facts.push(("Why not measured".into(), assessment.why_cleared()));
        }
    }

    if let Some(outcome) = reproduction(details) {
        facts.push(("Computed again".into(), outcome.into()));
    }
    facts
}

/// Whether assessing the stored bytes again gave the same. None if that was not tried.
fn reproduction(details: &PlanDetails) -> Option<&'static str> {
    let is_the_same = details.reproduced?;
    let has_earlier_rules = details
        .assessment
        .as_ref()
        .is_some_and(|assessment| assessment.basis.rules < RULES);

    let outcome = if !is_the_same {
        "from the stored bytes: a DIFFERENT result"
    } else if has_earlier_rules {
        "from the stored bytes: the same metrics and predictions; an earlier version's rules gave \
         the verdict"
    } else {
        "from the stored bytes: the same result"
    };
    Some(outcome)
}

fn delivery_table(deliveries: &[DeliverySummary]) -> Block {
    let header = ["Destination", "Format", "State", "At", "Receipt or error"];
    let rows = deliveries.iter().map(|delivery| {
        [
            delivery.destination.clone(),
            delivery.format.to_string(),
            delivery.state.as_str().into(),
            delivery.finished_at.map(to_the_minute).unwrap_or_default(),
            delivery.detail.clone(),
        ]
    });
    Block::table(header, rows)
}

fn report_table(reports: &[Report]) -> Block {
    let rows = reports.iter().enumerate().map(|(index, report)| {
        [
            (index + 1).to_string(),
            to_the_minute(report.issue.at),
            report.verdict.in_words().into(),
        ]
    });
    Block::table(["Report", "Issued", "Verdict"], rows)
}

fn measurement_table(records: &[MeasurementRecord]) -> Block {
    let header = [
        "Measurement",
        "Date",
        "Of",
        "Device",
        "Criterion",
        "Rate",
        "",
    ];
    Block::table(header, records.iter().map(measurement_row))
}

fn measurement_row(record: &MeasurementRecord) -> [String; 7] {
    let measurement = &record.measurement;
    let void_remark = match &record.voided {
        Some(void) => format!(
            "void by {} ({}): {}",
            void.signature.by, void.kind, void.signature.why
        ),
        None => String::new(),
    };
    [
        record.id.short(),
        measurement.date_text(),
        measurement.subject.to_string(),
        measurement.device.to_string(),
        measurement.criterion.to_string(),
        format!("{}%", measurement.gpr),
        void_remark,
    ]
}
