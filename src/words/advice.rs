//! What a person has to do next: to lift a hold, to pass a check, or because it is due.
//!
//! A command stands in brackets, which the console leaves out.

use crate::app::CheckedMachine;
use crate::app::alerts::advice::{start_shadow, way_back};
use crate::app::models::{ModelDue, ModelStatus};
use crate::domain::names::MachineName;
use crate::formats::report::check;
use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{Findings, Shortfall, VALIDATION_PLANS};
use crate::qa::clearance::{CheckKind, Hold, Standing, WayBack};
use crate::qa::routine::Due;

pub const DOUBT_ABOUT_THE_MACHINE: &str =
    "If the doubt is about the machine, record a repair (`psqa qa event`)";

/// One sentence for each thing to do.
pub fn ways_back(model: ModelId, standing: &Standing) -> String {
    let mut sentences = Vec::new();
    for way in standing.ways_back() {
        sentences.push(way_back(way, model, standing));
    }
    sentences.join(" ")
}

/// One line for each thing that the check lacks, and none twice.
pub fn after_check(machine: &CheckedMachine) -> Vec<String> {
    let mut advice = Vec::new();
    for shortfall in &machine.findings.shortfalls {
        let next = after_shortfall(shortfall, machine);
        if !advice.contains(&next) {
            advice.push(next);
        }
    }
    advice
}

pub fn after_shortfall(shortfall: &Shortfall, machine: &CheckedMachine) -> String {
    let CheckedMachine {
        model,
        level,
        device,
        standing,
        findings,
    } = machine;
    match shortfall {
        Shortfall::TooFewPlans { .. } | Shortfall::NothingRecent => format!(
            "{}Send new plans to the node, then enter their {level} results on {device}.",
            start_shadow(*model, standing)
        ),
        Shortfall::TooFewReferencePlans => {
            let plans = standing
                .validation
                .iter()
                .flat_map(|validation| &validation.reference_set);
            let ids: Vec<String> = plans.map(|plan| plan.short()).collect();
            format!("The reference plans are {}.", ids.join(" "))
        }
        Shortfall::VoidedMisses(_) => {
            "Enter their right results, or restore the voided ones.".into()
        }
        Shortfall::WaitingFailures(_) => {
            "Assign or discard them (`psqa measurements waiting`).".into()
        }
        Shortfall::MissNeedsReason | Shortfall::DeviationsNeedReason => {
            "Review them. To pass all the same, give your reason (`--why`).".into()
        }
        Shortfall::TooManyMisses | Shortfall::Shifted => {
            let verb = if findings.kind == CheckKind::EndToEnd {
                "go live"
            } else {
                "revalidate"
            };
            format!(
                "Find and mend the cause, record the repair (`psqa qa event`), measure \
                 {VALIDATION_PLANS} new plans and {verb}. Or train a new model on plans \
                 measured since the change."
            )
        }
        Shortfall::Held(cause) => way_back(cause.way_back(), *model, standing),
    }
}

/// What is due, without the machine's name and the way to do it.
pub fn due_in_short(due: &ModelDue) -> String {
    match due {
        ModelDue::FileDamaged => {
            "Its file is missing or damaged. Import it again, or restore a backup.".into()
        }
        ModelDue::MetricRevised(metric) => {
            format!("It predicts no plan: the metric {metric} has been revised. Train again.")
        }
        ModelDue::DailyCheck => {
            "The daily check is overdue. Start the node, or do it now (`psqa qa daily`).".into()
        }
        ModelDue::OnMachine(_, due) => due_on_machine_in_short(due),
    }
}

fn due_on_machine_in_short(due: &Due) -> String {
    match due {
        Due::Held => "It clears no plan, so every plan is measured.".into(),
        Due::Reopened(kind) => {
            format!("A result that its last {kind} rested on is void, so that is open again.")
        }
        Due::MonthlyCheck { since } => format!("The monthly check was due on {since}."),
        Due::MonthlyCheckWouldFail => "Its monthly check would fail.".into(),
        Due::WaitingFailure => "A waiting result may be a failure of a cleared plan. Assign or \
                                discard it (`psqa measurements waiting`)."
            .into(),
        Due::Revalidation { by } => format!("Revalidation is due by {by}."),
        Due::NewPlanningSystem(system) => format!(
            "Plans now come from {system}. Record the upgrade (`psqa qa event`); revalidating \
             takes {VALIDATION_PLANS} such plans."
        ),
    }
}

/// One line for each thing that is due, with the way to do it.
pub fn due(status: &ModelStatus) -> Vec<String> {
    let mut lines = Vec::new();
    for due in &status.due {
        match due {
            ModelDue::OnMachine(machine, due) => lines.extend(due_on_machine(status, machine, due)),
            other => lines.push(due_in_short(other)),
        }
    }
    lines
}

fn due_on_machine(status: &ModelStatus, machine: &MachineName, due: &Due) -> Option<String> {
    let model = status.model.record.id;
    let mut standings = status.model.machines.iter().map(|view| &view.standing);
    let standing = standings.find(|standing| standing.machine == *machine)?;
    let next_check = &status
        .machine_statuses
        .iter()
        .find(|other| other.machine == *machine)?
        .next_check;
    let in_short = due_on_machine_in_short(due);
    let with_way = |way| format!("{in_short} {}", way_back(way, model, standing));

    let text = match due {
        Due::Held => held(model, standing, next_check),
        Due::Reopened(CheckKind::Monthly) | Due::MonthlyCheck { .. } => {
            with_way(WayBack::MonthlyCheck)
        }
        Due::Reopened(_) | Due::Revalidation { .. } => with_way(WayBack::Revalidate),
        Due::MonthlyCheckWouldFail => {
            let why = check::shortfalls(next_check).pop().unwrap_or_default();
            format!("Its monthly check would fail: {why}. Judge it now (`psqa qa monthly`).")
        }
        Due::WaitingFailure | Due::NewPlanningSystem(_) => in_short,
    };
    Some(format!("{machine}: {text}"))
}

fn held(model: ModelId, standing: &Standing, next_check: &Findings) -> String {
    let state = if standing.is_suspended() {
        "Suspended"
    } else {
        "It clears no plan"
    };
    let causes: Vec<String> = standing.holds.iter().map(Hold::in_full).collect();
    let mut text = format!(
        "{state}: {}. {}",
        causes.join("; "),
        ways_back(model, standing)
    );
    if next_check.kind == CheckKind::Revalidation {
        text += &format!(" It has {} so far.", next_check.plans.len());
    }
    text
}
