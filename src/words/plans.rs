//! A stored plan's details.

use serde_json::{Value, json};

use crate::app::plans::{DeliverySummary, PlanDetails, PlanSummary};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::qa::verdict::{Assessment, Prediction, RULES, Verdict};
use crate::store::MeasurementRecord;

pub const IN_DOUBT: &str = "Review this plan: the model that cleared it has been suspended since, and may have been wrong by then.";

pub fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().filter_map(|object| {
        if let Value::Object(fields) = object {
            Some(fields)
        } else {
            None
        }
    });
    Value::Object(fields.flatten().collect())
}

pub fn plan_json(details: &PlanDetails) -> Value {
    let PlanDetails {
        summary,
        record,
        assessment,
        stored_file,
        measurements,
        audit,
        reproduced,
        ..
    } = details;
    let more = json!({
        "stored_file": stored_file.to_string_lossy(), "sender": record.sender, "reports": record.reports,
        "review": record.current_review(), "measurements": measurements, "audit": audit, "reproduced": reproduced,
    });
    merged([json!(summary), json!(assessment), more])
}

pub fn state(plan: &PlanSummary) -> String {
    let tolerance = if plan.outside_tolerance {
        ", under a tolerance limit"
    } else {
        ""
    };
    let replaced = plan
        .replaced_by
        .map(|later| format!("; replaced by plan {}", later.short()))
        .unwrap_or_default();
    format!("{}{tolerance}{replaced}", plan.state.in_words())
}

pub fn reassessment(plan: &PlanSummary, changed: bool) -> String {
    let consequence = if changed {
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

pub fn shadow_predictions(assessment: &Assessment) -> Option<Block> {
    let row = |own: &Prediction| {
        [
            own.model.short(),
            own.subject.to_string(),
            own.criterion.name(),
            format!("{:.2}%", own.gpr),
            format!("{:.2}%", own.lower),
            own.flagged.to_string(),
        ]
    };
    let rows: Vec<_> = assessment
        .predictions
        .iter()
        .filter(|prediction| prediction.shadow)
        .map(row)
        .collect();
    (!rows.is_empty()).then(|| {
        Block::table(
            [
                "In shadow (not in the report)",
                "Of",
                "Criterion",
                "Predicted",
                "95% lower bound",
                "Flagged",
            ],
            rows,
        )
    })
}

fn measurement_table(records: &[MeasurementRecord]) -> Block {
    let row = |record: &MeasurementRecord| {
        let (own, voided) = (
            &record.measurement,
            record.voided.as_ref().map(|void| {
                format!(
                    "void by {} ({}): {}",
                    void.signature.by, void.kind, void.signature.why
                )
            }),
        );
        [
            record.id.short(),
            own.date_text(),
            own.subject.to_string(),
            own.device.clone(),
            own.criterion.to_string(),
            format!("{}%", own.gpr),
            voided.unwrap_or_default(),
        ]
    };
    Block::table(
        [
            "Measurement",
            "Date",
            "Of",
            "Device",
            "Criterion",
            "Rate",
            "",
        ],
        records.iter().map(row),
    )
}

/// What an auditor asks for.
pub fn trail(details: &PlanDetails) -> Vec<Block> {
    let PlanDetails {
        summary,
        record,
        assessment,
        ..
    } = details;
    let source = record
        .sender
        .as_ref()
        .map_or("by import".into(), |sender| format!("from {sender}"));
    let mut facts = vec![
        (
            "Received".to_string(),
            format!("{} {source}", to_the_minute(record.received_at)),
        ),
        ("State".into(), state(summary)),
        (
            "Stored bytes".into(),
            details.stored_file.display().to_string(),
        ),
    ];
    if let Some(assessment) = assessment {
        facts.push((
            "Assessed".into(),
            format!(
                "{} by psqa {}",
                to_the_minute(assessment.assessed_at),
                assessment.software_version
            ),
        ));
        facts.extend(
            assessment
                .models
                .iter()
                .map(|opinion| ("Model".into(), opinion.model.to_string())),
        );
        facts.extend(
            (assessment.verdict == Verdict::LowRisk)
                .then(|| ("Why not measured".into(), assessment.why_cleared())),
        );
    }
    let has_earlier_rules = assessment
        .as_ref()
        .is_some_and(|assessment| assessment.basis.rules < RULES);
    let reproduced = |same: bool| match same {
        true if has_earlier_rules => {
            "from the stored bytes: the same metrics and predictions; an earlier version's rules gave the verdict"
        }
        true => "from the stored bytes: the same result",
        false => "from the stored bytes: a DIFFERENT result",
    };
    facts.extend(
        details
            .reproduced
            .map(|same| ("Computed again".into(), reproduced(same).into())),
    );
    let delivery = |own: &DeliverySummary| {
        [
            own.destination.clone(),
            own.format.to_string(),
            own.state.as_str().into(),
            own.finished_at.map(to_the_minute).unwrap_or_default(),
            own.detail.clone(),
        ]
    };
    let reports = (1..)
        .zip(&record.reports)
        .map(|(number, report): (usize, _)| {
            [
                number.to_string(),
                to_the_minute(report.issue.at),
                report.verdict.as_str().into(),
            ]
        });
    let tables = [
        assessment.as_ref().and_then(shadow_predictions),
        (!summary.deliveries.is_empty()).then(|| {
            Block::table(
                ["Destination", "Format", "State", "At", "Receipt or error"],
                summary.deliveries.iter().map(delivery),
            )
        }),
        (record.reports.len() > 1).then(|| Block::table(["Report", "Issued", "Verdict"], reports)),
        (!details.measurements.is_empty()).then(|| measurement_table(&details.measurements)),
        (!details.audit.is_empty()).then(|| super::audit_table(&details.audit)),
    ];
    [Block::Facts(facts)]
        .into_iter()
        .chain(tables.into_iter().flatten())
        .collect()
}
