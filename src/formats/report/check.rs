//! The page that an end-to-end test, a monthly check or a revalidation leaves to sign.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::article::{Article, Block, Tone};
use super::notices::{DEVICE_NOTICE, marked_foot, marked_headline};
use crate::domain::names::DeviceName;
use crate::domain::time::to_the_minute;
use crate::domain::voids::{VoidKind, VoidedResult};
use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{
    Admission, END_TO_END_POINTS, Findings, LARGEST_SHIFT, MONTHLY_PLANS, MONTHLY_POINTS, Outcome,
    RECENT, Shortfall, VALIDATION_PLANS,
};
use crate::qa::clearance::{CheckKind, Deviation, Signature};
use crate::qa::verdict::sentence;

/// One check of one model, on each machine that was looked at.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRecord {
    pub kind: CheckKind,
    pub model: ModelId,
    pub device: DeviceName,
    pub simulated: bool,
    pub signature: Signature,
    pub machines: Vec<Findings>,
    /// The events and the failed checks of these machines since their last good check, in words.
    pub background: Vec<String>,
}

pub fn article(record: &CheckRecord) -> Article {
    let Signature { by, at, why } = &record.signature;
    let reason = if why.is_empty() { "none" } else { why };
    let mut blocks = vec![Block::facts([
        ("Model (SHA-256)", record.model.to_string()),
        ("QA device", record.device.to_string()),
        ("Checked by", format!("{by}, {}", to_the_minute(*at))),
        ("Reason given", reason.into()),
    ])];
    if !record.background.is_empty() {
        blocks.push(Block::Heading("Events and earlier attempts".into()));
        blocks.push(Block::Bullets(record.background.clone()));
    }

    for findings in &record.machines {
        blocks.push(banner(findings, record.simulated));
        blocks.push(Block::Bullets(bullets(findings)));
        blocks.extend(deviation_table(&findings.repeats, &REFERENCE_PLANS));
        blocks.extend(deviation_table(&findings.predictions, &NEW_PLANS));
    }
    blocks.push(Block::signatures(by));

    let foot = format!("{DEVICE_NOTICE} Version {}.", env!("CARGO_PKG_VERSION"));
    Article {
        title: format!("The {} of model {}", record.kind, record.model.short()),
        running_head: format!("Model {}", record.model.short()),
        running_foot: marked_foot(foot, record.simulated),
        blocks,
    }
}

fn banner(findings: &Findings, simulated: bool) -> Block {
    let (tone, outcome) = match findings.outcome() {
        Outcome::Passed => (Tone::Calm, "passes"),
        Outcome::Incomplete => (Tone::Urgent, "is not complete"),
        Outcome::Failed => (Tone::Urgent, "fails"),
    };
    Block::Banner {
        tone,
        headline: marked_headline(&format!("{} {outcome}", findings.machine), simulated),
        detail: format!("It has {}.", evidence(findings)),
    }
}

fn bullets(findings: &Findings) -> Vec<String> {
    let mut bullets: Vec<String> = shortfalls(findings)
        .iter()
        .map(|clause| sentence(clause))
        .collect();
    bullets.extend(remarks(findings));
    bullets.push(format!(
        "Of the period's {} failures of the action limit, {} were caught. \
         {} more plans were under a tolerance limit.",
        findings.tally.failures(),
        findings.tally.caught,
        findings.outside_tolerance
    ));
    bullets.extend(findings.voids.iter().map(describe_void));
    bullets
}

/// What a table sets the measured rates against.
struct Comparison {
    plan_heading: &'static str,
    expected_heading: &'static str,
    /// A difference of more percentage points than this is marked.
    allowed_points: f64,
}

const REFERENCE_PLANS: Comparison = Comparison {
    plan_heading: "Reference plan",
    expected_heading: "Last time",
    allowed_points: MONTHLY_POINTS,
};

const NEW_PLANS: Comparison = Comparison {
    plan_heading: "New plan",
    expected_heading: "Predicted",
    allowed_points: END_TO_END_POINTS,
};

fn deviation_table(rates: &[Deviation], comparison: &Comparison) -> Option<Block> {
    if rates.is_empty() {
        return None;
    }
    let points = comparison.allowed_points;
    let header = [
        comparison.plan_heading,
        "Of",
        "Criterion",
        comparison.expected_heading,
        "Measured",
        &format!("Difference (! is over {points})"),
    ];
    let row = |rate: &Deviation| {
        let mark = if rate.exceeds(points) { " !" } else { "" };
        [
            rate.plan.short(),
            rate.subject.to_string(),
            rate.criterion.name(),
            format!("{:.1}%", rate.expected),
            format!("{}%", rate.measured),
            format!("{:+.1}{mark}", rate.measured - rate.expected),
        ]
    };
    Some(Block::table(header, rates.iter().map(row)))
}

/// What the check rests on, to follow "it has".
pub fn evidence(findings: &Findings) -> String {
    let mut parts = vec![format!(
        "{} plans predicted first and then measured",
        findings.plans.len()
    )];
    if findings.kind == CheckKind::Monthly {
        parts.push(format!(
            "{} reference plans measured again",
            findings.remeasured
        ));
    }
    if let Some(shift) = findings.shift {
        parts.push(format!("a shift of {shift:+.2} standard deviations"));
    }
    if findings.kind == CheckKind::EndToEnd && findings.shift.is_some() {
        parts.push(format!(
            "{} deviations over {END_TO_END_POINTS} points",
            findings.deviations().count()
        ));
    }
    parts.join(", ")
}

/// Sentences on what a reader should know even if the check passes.
pub fn remarks(findings: &Findings) -> Vec<String> {
    let mut remarks = Vec::new();
    for (plan, failure) in &findings.misses {
        remarks.push(format!(
            "Missed failure: plan {} measured {}% at {}.",
            plan.short(),
            failure.gpr,
            failure.criterion
        ));
    }
    if !findings.voids.is_empty() {
        remarks.push(format!("In this period {}.", void_counts(&findings.voids)));
    }
    for (system, admission) in &findings.new_systems {
        remarks.push(match admission {
            Admission::Joins if findings.outcome() == Outcome::Passed => {
                format!("{system} is now in scope.")
            }
            Admission::Joins => format!("{system} stays in shadow until the check passes."),
            Admission::Shifted => format!("{system} stays in shadow: its residuals are shifted."),
            Admission::TooFewPlans(count) => {
                format!(
                    "{system} stays in shadow: \
                 it has {count} of the {VALIDATION_PLANS} measured plans needed."
                )
            }
        });
    }
    remarks
}

/// Why the check does not pass, as clauses.
pub fn shortfalls(findings: &Findings) -> Vec<String> {
    findings
        .shortfalls
        .iter()
        .map(|shortfall| describe_shortfall(shortfall, findings))
        .collect()
}

fn describe_shortfall(shortfall: &Shortfall, findings: &Findings) -> String {
    match shortfall {
        Shortfall::TooFewPlans {
            has,
            needs,
            dated_too_early,
            incomplete,
            copies,
        } => {
            let mut clause = format!(
                "it has {has} newly measured plans of the {needs} \
                 that must be predicted before they are measured"
            );
            if *dated_too_early > 0 {
                clause += &format!(
                    " ({dated_too_early} more have results from before their prediction; \
                     if they should not, check the server's clock and time zone)"
                );
            }
            if *incomplete > 0 {
                clause += &format!(
                    " ({incomplete} more lack a result for a beam, or for a deciding criterion)"
                );
            }
            if *copies > 0 {
                clause += &format!(" ({copies} more are copies, which count once)");
            }
            clause
        }
        Shortfall::WaitingFailures(results) => {
            let ids: Vec<String> = results.iter().map(|id| id.short()).collect();
            format!(
                "the waiting results {} may be failures that the model missed",
                ids.join(", ")
            )
        }
        Shortfall::NothingRecent => {
            format!(
                "fewer than {MONTHLY_PLANS} of its plans were measured in the last {} days",
                RECENT.num_days()
            )
        }
        Shortfall::TooFewReferencePlans => format!(
            "it has {} of the {MONTHLY_PLANS} reference plans that must be measured again, \
             on all beams",
            findings.remeasured
        ),
        Shortfall::VoidedMisses(plans) => {
            let plans: Vec<String> = plans.iter().map(|plan| plan.short()).collect();
            format!(
                "the voided failures of plans {} have no result in their place",
                plans.join(", ")
            )
        }
        Shortfall::MissNeedsReason => "the model missed a failure, and that takes a reason".into(),
        Shortfall::DeviationsNeedReason => format!(
            "the predictions are more than {END_TO_END_POINTS} points off, \
             or too low on the whole, and that takes a reason"
        ),
        Shortfall::TooManyMisses => format!(
            "the model missed {} of {} failures of the action limit",
            findings.tally.missed,
            findings.tally.failures()
        ),
        Shortfall::Shifted => {
            let shift = findings.shift.unwrap_or_default();
            format!(
                "the latest {VALIDATION_PLANS} plans measure {} than predicted, \
                 by {:.2} standard deviations where {LARGEST_SHIFT} is allowed",
                if shift > 0.0 { "worse" } else { "better" },
                shift.abs()
            )
        }
        Shortfall::Held(cause) => cause.to_string(),
    }
}

/// Such as "3 results were voided (typing error: 2, set-up error: 1), 1 of them failing".
pub fn void_counts(voids: &[VoidedResult]) -> String {
    let mut counts = BTreeMap::<VoidKind, usize>::new();
    for void in voids {
        *counts.entry(void.kind).or_default() += 1;
    }
    let kinds: Vec<String> = counts
        .iter()
        .map(|(kind, count)| format!("{kind}: {count}"))
        .collect();
    let failing = voids.iter().filter(|void| void.has_failed).count();
    let results = if voids.len() == 1 {
        "result was"
    } else {
        "results were"
    };
    format!(
        "{} {results} voided ({}), {failing} of them failing",
        voids.len(),
        kinds.join(", ")
    )
}

/// A sentence on which result was voided, by whom and why.
pub fn describe_void(void: &VoidedResult) -> String {
    let VoidedResult {
        plan,
        criterion,
        gpr,
        kind,
        by,
        on,
        why,
        ..
    } = void;
    format!(
        "Plan {}, {gpr}% at {criterion}, was voided by {by} on {on} ({kind}): {why}",
        plan.short()
    )
}
