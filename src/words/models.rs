//! A model's card and standing.

use crate::app::models::PastCheck;
use crate::app::status::{ClearedPlan, MachineView, MachineWatch, ModelView, Overview};
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::numbers::percent;
use crate::formats::report::{check, results};
use crate::learn::model::{Feature, ModelCard};
use crate::qa::clearance::CheckKind;
use crate::qa::clearance::checks::{MONTHLY_PLANS, VALIDATION_PLANS};

pub fn to_review(plans: &[ClearedPlan]) -> Option<Block> {
    let row = |plan: &ClearedPlan| {
        [
            plan.id.short(),
            to_the_minute(plan.cleared_at),
            plan.machine.to_string(),
            plan.patient_id.clone(),
            plan.plan_label.clone(),
            plan.state.in_words().into(),
        ]
    };
    let header = [
        "Plan to review",
        "Cleared",
        "Machine",
        "Patient id",
        "Label",
        "Now",
    ];
    (!plans.is_empty()).then(|| Block::table(header, plans.iter().map(row)))
}

/// A row for each machine.
pub fn machines(model: &ModelView) -> Block {
    let row = |machine: &MachineView| {
        let standing = &machine.standing;
        let due = standing
            .validation
            .as_ref()
            .map(|validation| (validation.monthly_due(), validation.yearly_due()));
        let holds: Vec<String> = standing.holds.iter().map(|hold| hold.in_full()).collect();
        [
            standing.machine.to_string(),
            machine.state.clone(),
            due.map(|(monthly, _)| monthly.date_naive().to_string())
                .unwrap_or_default(),
            due.map(|(_, yearly)| yearly.date_naive().to_string())
                .unwrap_or_default(),
            holds.join("; "),
        ]
    };
    Block::table(
        [
            "Machine",
            "State",
            "Monthly check due",
            "Revalidation due",
            "Held because",
        ],
        model.machines.iter().map(row),
    )
}

pub fn checks(checks: &[PastCheck]) -> Option<Block> {
    let row = |(number, check): (usize, &PastCheck)| {
        [
            number.to_string(),
            to_the_minute(check.at),
            check.kind.to_string(),
            check.machine.to_string(),
            if check.passed { "passed" } else { "failed" }.into(),
            check.by.clone(),
            check.why.clone(),
        ]
    };
    let header = ["Check", "At", "Kind", "Machine", "Outcome", "By", "Reason"];
    (!checks.is_empty()).then(|| Block::table(header, (1..).zip(checks).map(row)))
}

pub fn card(card: &ModelCard) -> Vec<Block> {
    let name = |target: &crate::learn::model::Target| {
        format!(
            "{} below {}%",
            target.goal.criterion.name(),
            target.goal.limit.0
        )
    };
    let mut blocks = vec![results::card_facts(card), results::thresholds(card)];
    blocks.push(results::breakdown(
        "Cross-validation",
        card.targets
            .iter()
            .map(|target| (name(target), &target.cross_validation)),
    ));
    for (index, target) in card.targets.iter().enumerate() {
        blocks.extend(target.test.as_ref().map(|test| {
            Block::Table(results::comparison(
                &format!("Held out: {}", name(target)),
                test,
            ))
        }));
        let mut features: Vec<&Feature> = card
            .features
            .iter()
            .filter(|feature| feature.influence(index) >= 0.05)
            .collect();
        features.sort_by(|a, b| b.influence(index).total_cmp(&a.influence(index)));
        let strongest: Vec<String> = features
            .iter()
            .take(4)
            .map(|feature| format!("{} ({:.1} points)", feature.id, feature.influence(index)))
            .collect();
        blocks.extend((!strongest.is_empty()).then(|| {
            Block::Paragraph(format!(
                "Largest partial dependence: {}",
                strongest.join(", ")
            ))
        }));
    }
    blocks
}

pub fn headline(model: &ModelView) -> String {
    let scope = &model.record.scope;
    let daily = model.validation.as_ref().map(|validation| {
        format!(
            " Its last daily check was on {}.",
            to_the_minute(validation.last_daily)
        )
    });
    format!(
        "Model {}, for {} on {}.{}",
        model.record.id.short(),
        scope.machine_names().join(", "),
        scope.device,
        daily.unwrap_or_default()
    )
}

pub fn waiting_failures(overview: &Overview) -> Option<String> {
    let count = overview.recent_waiting_failures;
    (count > 0)
        .then(|| format!("{count} recent waiting results may be failures of cleared plans. Assign or discard them."))
}

pub fn watch_heading(watch: &MachineWatch) -> String {
    let period = if watch.next_check.kind == CheckKind::EndToEnd {
        "in shadow"
    } else {
        "since its last validation"
    };
    format!("{}, {period}", watch.machine)
}

/// What the model has done on one machine since its latest validation.
pub fn watch(watch: &MachineWatch) -> Block {
    let progress = &watch.progress;
    let mut facts = vec![
        (
            "Plans".to_string(),
            format!(
                "{} predicted, {} then measured, {} measurements saved",
                progress.predicted, progress.measured, progress.measurements_saved
            ),
        ),
        (
            "Action limit".into(),
            format!(
                "{} of {} measured failures were flagged",
                progress.action_limit.caught,
                progress.action_limit.failures()
            ),
        ),
        (
            "Tolerance limit".into(),
            format!("{} more plans passed under it", progress.outside_tolerance),
        ),
        (
            "Sensitivity".into(),
            format!(
                "{} at the model's own limits, allowing for the sample",
                results::sensitivity(&progress.triage)
            ),
        ),
    ];
    if !progress.missed.is_empty() {
        facts.push((
            "Missed, in all".into(),
            progress
                .missed
                .iter()
                .map(|plan| plan.short())
                .collect::<Vec<_>>()
                .join(" "),
        ));
    }
    let next = &watch.next_check;
    let needs = if next.kind == CheckKind::Monthly {
        format!("{MONTHLY_PLANS} of each")
    } else {
        VALIDATION_PLANS.to_string()
    };
    facts.push((
        format!("Next {}", next.kind),
        format!("it has {}; it takes {needs}", check::evidence(next)),
    ));
    for (finding, chart) in watch.charts.named() {
        facts.push((
            "Drift chart".into(),
            format!(
                "{} of the way to an alarm that {finding}",
                percent(chart.level())
            ),
        ));
    }
    Block::Facts(facts)
}
