//! `logs list` and `logs show`.

use anyhow::Result;
use serde::Serialize;

use crate::app::logs::{ListLogs, LoggedPlan, ShowLogs};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::output::{Format, Listing, or_empty, remark, say_blocks, say_json};
use crate::domain::plan::PlanId;
use crate::formats::report::logs::{blocks, first_reason, progress};
use crate::qa::logs::{Outcome, PlanDeliveries};
use crate::words;

/// Something that calls for a look: a plan, or a file that has none.
#[derive(Serialize)]
struct Item {
    /// `deviates`, `not_seen` or `not_checked`.
    status: &'static str,
    id: Option<PlanId>,
    patient_id: Option<String>,
    plan_label: Option<String>,
    machine: Option<String>,
    file: Option<String>,
    detail: String,
}

impl Item {
    fn of_plan(plan: &LoggedPlan, status: &'static str, detail: String) -> Self {
        Self {
            status,
            id: Some(plan.id),
            patient_id: Some(plan.patient_id.clone()),
            plan_label: Some(plan.plan_label.clone()),
            machine: Some(plan.machine.to_string()),
            file: None,
            detail,
        }
    }
}

pub fn all(context: &Context, listing: Listing) -> Result<Exit> {
    let overview = context.call(ListLogs)?;
    let mut items = Vec::new();
    for plan in &overview.deviations {
        let detail = first_reason(&plan.deliveries);
        items.push(Item::of_plan(plan, Outcome::Deviates.as_str(), detail));
    }
    for plan in &overview.unseen {
        items.push(Item::of_plan(plan, "not_seen", progress(&plan.deliveries)));
    }
    for log in &overview.unmatched {
        items.push(Item {
            status: log.outcome.as_str(),
            id: None,
            patient_id: None,
            plan_label: None,
            machine: None,
            file: Some(log.file.clone()),
            detail: log.reasons.join(" "),
        });
    }

    let header = [
        "status",
        "id",
        "patient_id",
        "plan_label",
        "machine",
        "file",
        "detail",
    ];
    listing.print(&items, header, |item| {
        [
            item.status.into(),
            or_empty(item.id.map(|id| id.short())),
            or_empty(item.patient_id.as_ref()),
            or_empty(item.plan_label.as_ref()),
            or_empty(item.machine.as_ref()),
            or_empty(item.file.as_ref()),
            item.detail.clone(),
        ]
    })?;
    for line in words::logs::machines(&overview) {
        remark(line);
    }
    Ok(Exit::Done)
}

#[derive(Serialize)]
struct Shown<'a> {
    /// None if no log has come.
    result: Option<Outcome>,
    #[serde(flatten)]
    deliveries: &'a PlanDeliveries,
}

pub fn one_plan(context: &Context, id: String, listing: Listing) -> Result<Exit> {
    let deliveries = &context.call(ShowLogs { id })?;
    match listing.format {
        Format::Table => say_blocks(&blocks(deliveries))?,
        Format::Json => say_json(&Shown {
            result: deliveries.outcome(),
            deliveries,
        })?,
        Format::Csv => {
            let header = ["beam_number", "beam_name", "result", "whole", "as_planned"];
            listing.print(&deliveries.beams, header, |beam| {
                [
                    or_empty(beam.number),
                    beam.name.clone(),
                    beam.outcome().as_str().into(),
                    beam.whole.to_string(),
                    beam.as_planned.to_string(),
                ]
            })?;
        }
    }
    Ok(Exit::Done)
}
