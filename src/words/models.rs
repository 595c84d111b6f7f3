//! A model's card, its standing on each machine, and how it has done there.

use super::plural::count;
use crate::app::models::{ClearedPlan, MachineStatus, MachineView, ModelView, Overview, PastCheck};
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::numbers::percent;
use crate::formats::report::{check, results};
use crate::learn::model::{Feature, ModelCard, Target};
use crate::qa::clearance::checks::{Findings, MONTHLY_PLANS, VALIDATION_PLANS};
use crate::qa::clearance::{CheckKind, Hold};
use crate::qa::routine::Progress;

/// The most features that a card names for each target.
const FEATURES_NAMED: usize = 4;
/// A feature that moves the predicted passing rate by less is not named.
const LEAST_INFLUENCE_POINTS: f64 = 0.05;

/// A table of the cleared plans that are now in doubt. None if there are none.
pub fn to_review(plans: &[ClearedPlan]) -> Option<Block> {
    if plans.is_empty() {
        return None;
    }
    let header = [
        "Plan to review",
        "Cleared",
        "Machine",
        "Patient id",
        "Label",
        "Now",
    ];
    let rows = plans.iter().map(|plan| {
        [
            plan.id.short(),
            to_the_minute(plan.cleared_at),
            plan.machine.to_string(),
            plan.patient_id.clone(),
            plan.plan_label.clone(),
            plan.state.in_words().into(),
        ]
    });
    Some(Block::table(header, rows))
}

/// A table of the model's standing, with a row for each machine.
pub fn machines(model: &ModelView) -> Block {
    let header = [
        "Machine",
        "State",
        "Monthly check due",
        "Revalidation due",
        "Held because",
    ];
    Block::table(header, model.machines.iter().map(machine_row))
}

fn machine_row(machine: &MachineView) -> [String; 5] {
    let standing = &machine.standing;
    let mut monthly_due = String::new();
    let mut yearly_due = String::new();
    if let Some(validation) = &standing.validation {
        monthly_due = validation.monthly_due().date_naive().to_string();
        yearly_due = validation.yearly_due().date_naive().to_string();
    }
    let holds: Vec<String> = standing.holds.iter().map(Hold::in_full).collect();
    [
        standing.machine.to_string(),
        machine.state.clone(),
        monthly_due,
        yearly_due,
        holds.join("; "),
    ]
}

/// A table of past checks, numbered from 1. None if there are none.
pub fn checks(checks: &[PastCheck]) -> Option<Block> {
    if checks.is_empty() {
        return None;
    }
    let header = ["Check", "At", "Kind", "Machine", "Outcome", "By", "Reason"];
    let rows = checks.iter().enumerate().map(|(index, check)| {
        let outcome = if check.passed { "passed" } else { "failed" };
        [
            (index + 1).to_string(),
            to_the_minute(check.at),
            check.kind.to_string(),
            check.machine.to_string(),
            outcome.into(),
            check.by.clone(),
            check.why.clone(),
        ]
    });
    Some(Block::table(header, rows))
}

/// What the model was trained on, how well it did, and which metrics it leans on.
pub fn card(card: &ModelCard) -> Vec<Block> {
    let cross_validation = card
        .targets
        .iter()
        .map(|target| (target_name(target), &target.cross_validation));
    let mut blocks = vec![
        results::card_facts(card),
        results::thresholds(card),
        results::breakdown("Cross-validation", cross_validation),
    ];

    for (index, target) in card.targets.iter().enumerate() {
        if let Some(test) = &target.test {
            let title = format!("Held out: {}", target_name(target));
            blocks.push(Block::Table(results::comparison(&title, test)));
        }
        let strongest = strongest_features(card, index);
        if !strongest.is_empty() {
            let text = format!("Largest partial dependence: {}", strongest.join(", "));
            blocks.push(Block::Paragraph(text));
        }
    }
    blocks
}

fn target_name(target: &Target) -> String {
    let goal = &target.goal;
    format!("{} below {}%", goal.criterion.name(), goal.limit.0)
}

/// The strongest first, each with its influence.
fn strongest_features(card: &ModelCard, target_index: usize) -> Vec<String> {
    let influence = |feature: &Feature| feature.influence(target_index);
    let mut features: Vec<&Feature> = card.features.iter().collect();
    features.retain(|feature| influence(feature) >= LEAST_INFLUENCE_POINTS);
    features.sort_by(|first, second| influence(second).total_cmp(&influence(first)));
    features
        .iter()
        .take(FEATURES_NAMED)
        .map(|feature| format!("{} ({:.1} points)", feature.id, influence(feature)))
        .collect()
}

/// What the model is for, and when it was last checked.
pub fn headline(model: &ModelView) -> String {
    let scope = &model.record.scope;
    let mut text = format!(
        "Model {}, for {} on {}.",
        model.record.id.short(),
        MachineName::join(&scope.machine_names()),
        scope.device,
    );
    if let Some(validation) = &model.validation {
        let checked_at = to_the_minute(validation.last_daily);
        text += &format!(" Its last daily check was on {checked_at}.");
    }
    text
}

/// A warning, if results that wait for their plan may be failures of cleared plans.
pub fn waiting_failures(overview: &Overview) -> Option<String> {
    let count = overview.recent_waiting_failures;
    match count {
        0 => None,
        1 => Some(
            "1 recent waiting result may be a failure of a cleared plan. Assign or discard it."
                .into(),
        ),
        _ => Some(format!(
            "{count} recent waiting results may be failures of cleared plans. Assign or discard \
             them."
        )),
    }
}

/// The machine and the period that [`watch`] tells of.
pub fn machine_heading(machine: &MachineStatus) -> String {
    let period = if machine.next_check.kind == CheckKind::EndToEnd {
        "in shadow"
    } else {
        "since its last validation"
    };
    format!("{}, {period}", machine.machine)
}

/// What the model has done on one machine since its latest validation.
pub fn machine_progress(machine: &MachineStatus) -> Block {
    let mut facts = progress_facts(&machine.progress);

    let next_check = &machine.next_check;
    facts.push((format!("Next {}", next_check.kind), readiness(next_check)));

    for (finding, chart) in machine.charts.named() {
        let level = percent(chart.level());
        let text = format!("{level} of the way to an alarm that {finding}");
        facts.push(("Drift chart".into(), text));
    }
    Block::Facts(facts)
}

/// A label and a value each.
fn progress_facts(progress: &Progress) -> Vec<(String, String)> {
    let plans = format!(
        "{} predicted, {} then measured, {} saved",
        progress.predicted,
        progress.measured,
        count(progress.measurements_saved, "measurement", "measurements")
    );
    let action_limit = format!(
        "{} of {} measured failures were flagged",
        progress.action_limit.caught,
        progress.action_limit.failures()
    );
    let tolerance_limit = format!(
        "{} passed under it",
        count(progress.outside_tolerance, "more plan", "more plans")
    );
    let sensitivity = format!(
        "{} at the model's own limits, allowing for the sample",
        results::sensitivity(&progress.triage)
    );

    let mut facts = vec![
        ("Plans".into(), plans),
        ("Action limit".into(), action_limit),
        ("Tolerance limit".into(), tolerance_limit),
        ("Sensitivity".into(), sensitivity),
    ];
    if !progress.missed.is_empty() {
        let ids: Vec<String> = progress.missed.iter().map(|plan| plan.short()).collect();
        facts.push(("Missed, in all".into(), ids.join(" ")));
    }
    facts
}

/// How many measured plans the check has so far, and how many it takes.
fn readiness(next_check: &Findings) -> String {
    let needs = if next_check.kind == CheckKind::Monthly {
        format!("{MONTHLY_PLANS} of each")
    } else {
        VALIDATION_PLANS.to_string()
    };
    format!("it has {}; it takes {needs}", check::evidence(next_check))
}
