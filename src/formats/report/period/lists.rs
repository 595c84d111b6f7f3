//! A machine's failures, checks, events and voids. Each list is empty if there are none.

use super::figures::count;
use crate::domain::gamma::Subject;
use crate::formats::report::article::Block;
use crate::formats::report::check::void_counts;
use crate::qa::clearance::{Act, Check, Decision, Signature, Stop};
use crate::qa::period::{Catch, FailedPlan, FollowUp, Happened, Happening, MachinePeriod};
use crate::qa::verdict::sentence;

fn table_if_any<const N: usize>(header: [&str; N], rows: Vec<[String; N]>) -> Vec<Block> {
    if rows.is_empty() {
        return Vec::new();
    }
    vec![Block::table(header, rows)]
}

pub fn failures(machine: &MachinePeriod) -> Vec<Block> {
    let header = ["Plan", "Measured", "Result", "Prediction", "Follow-up"];
    table_if_any(header, machine.failures.iter().map(failure).collect())
}

fn failure(plan: &FailedPlan) -> [String; 5] {
    let measurement = &plan.measurement;
    let mut name = measurement.plan.short();
    if let Some(site) = &plan.treatment_site {
        name += &format!(" ({site})");
    }
    let mut result = format!("{}% at {}", measurement.gpr, measurement.criterion);
    if measurement.subject != Subject::Plan {
        result += &format!(", {}", measurement.subject);
    }
    if let Some(limit) = plan.action_limit {
        result += &format!(" (limit {}%)", limit.0);
    }
    let catch = match plan.catch {
        Catch::Caught => "Caught",
        Catch::Missed => "MISSED",
        Catch::CaughtInShadow => "Caught in shadow",
        Catch::MissedInShadow => "Missed in shadow",
        Catch::NotPredicted => "None",
    };
    let mut steps = Vec::from_iter(plan.follow_up.iter().map(follow_up));
    if steps.is_empty() {
        steps.push("NONE ON RECORD".into());
    }
    let day = measurement.date.date().to_string();
    [name, day, result, catch.into(), steps.join("; ")]
}

fn follow_up(step: &FollowUp) -> String {
    let by = |signature: &Signature| {
        let day = signature.at.date_naive();
        with_reason(format!("by {} on {day}", signature.by), &signature.why)
    };
    match step {
        FollowUp::Repeated { on, gpr, fails } => {
            let outcome = if *fails { "failed again" } else { "passed" };
            format!("Repeated on {on}: {gpr}%, {outcome}")
        }
        FollowUp::ReplacedBy(plan) => format!("Replaced by plan {}", plan.short()),
        FollowUp::SignedOff(signature) => format!("Signed off {}", by(signature)),
        FollowUp::Acknowledged(signature) => format!("Alert acknowledged {}", by(signature)),
    }
}

fn with_reason(text: String, why: &str) -> String {
    if why.is_empty() {
        text
    } else {
        format!("{text}: {why}")
    }
}

fn model_of(decision: &Decision) -> String {
    decision.model.map(|id| id.short()).unwrap_or_default()
}

pub fn checks(machine: &MachinePeriod) -> Vec<Block> {
    let mut rows = Vec::new();
    for happening in &machine.happenings {
        if let Happened::Decided(decision) = &happening.what
            && let Act::Checked(check) = &decision.act
        {
            rows.push([
                happening.at.date_naive().to_string(),
                check.kind.to_string(),
                model_of(decision),
                outcome_of(check),
                with_reason(decision.signature.by.clone(), &decision.signature.why),
            ]);
        }
    }
    table_if_any(["Date", "Check", "Model", "Outcome", "By"], rows)
}

fn outcome_of(check: &Check) -> String {
    format!(
        "{}, on {}; failures: {} caught, {} missed",
        if check.passed { "Passed" } else { "FAILED" },
        count(check.plans.len(), "plan"),
        check.caught,
        check.missed.len()
    )
}

pub fn events(machine: &MachinePeriod) -> Vec<Block> {
    let rows = machine.happenings.iter().filter_map(event);
    table_if_any(["Date", "What happened", "By"], rows.collect())
}

/// None for a check, which has a list of its own.
fn event(happening: &Happening) -> Option<[String; 3]> {
    let day = happening.at.date_naive().to_string();
    match &happening.what {
        Happened::Stopped { model, cause } => {
            let what = format!("Model {} was suspended: {cause}", model.short());
            Some([day, what, "psqa".into()])
        }
        Happened::Decided(decision) => {
            let Signature { by, why, .. } = &decision.signature;
            Some([day, with_reason(act_in_words(decision)?, why), by.clone()])
        }
    }
}

fn act_in_words(decision: &Decision) -> Option<String> {
    let of_model = match &decision.act {
        Act::Checked(_) | Act::Doubted { .. } => return None,
        Act::Event(changed) => return Some(format!("Upgrade or repair of {changed}")),
        Act::Commissioned { approval, .. } if approval.deciding.is_empty() => {
            "did not pass its commissioning".into()
        }
        Act::Commissioned { .. } => "passed its commissioning".into(),
        Act::PutInShadow { .. } => "was put in shadow".into(),
        Act::Activated { .. } => "went live".into(),
        Act::Retired { .. } => "was retired".into(),
        Act::Suspended {
            stop: Stop::DailyCheck { .. },
            ..
        } => "failed its daily check, and was suspended".into(),
        Act::Suspended { .. } => "was suspended".into(),
        Act::Lapsed { due, .. } => format!("stopped clearing plans, since its {due} was overdue"),
    };
    Some(format!("Model {} {of_model}", model_of(decision)))
}

pub fn voids(machine: &MachinePeriod) -> Vec<Block> {
    let mut rows = Vec::new();
    for void in &machine.voids {
        let failing = if void.has_failed { ", failing" } else { "" };
        rows.push([
            void.plan.short(),
            void.on.to_string(),
            format!("{}% at {}{failing}", void.gpr, void.criterion),
            void.kind.to_string(),
            with_reason(void.by.clone(), &void.why),
        ]);
    }
    let mut blocks = table_if_any(["Plan", "Voided", "Result", "Kind", "By"], rows);
    if !blocks.is_empty() {
        blocks.insert(0, Block::Paragraph(sentence(&void_counts(&machine.voids))));
    }
    blocks
}
