//! The first page of the commissioning report: for each machine, and at the action limit.

use crate::formats::report::article::{Block, Tone};
use crate::formats::report::check::{describe_void, void_counts};
use crate::formats::report::notices::marked_headline;
use crate::formats::report::numbers::percent;
use crate::learn::model::ModelCard;
use crate::qa::commissioning::{Commissioning, EarlierAttempt, MachineFindings};

const ONLY_SHADOW: &str = "This model may run in shadow, but may not clear plans.";
/// If a machine has more voided results than this, only the failing ones are listed.
const VOIDS_LISTED: usize = 8;

/// Whether the model passes, and how it did on each machine.
pub fn outcome(commissioning: &Commissioning, card: &ModelCard) -> Vec<Block> {
    let mut blocks = vec![banner(commissioning, card)];
    let Some(overview) = &commissioning.overview else {
        return blocks;
    };

    let limits: Vec<String> = card
        .goals()
        .iter()
        .map(|goal| format!("{}% at {}", goal.action_limit.0, goal.criterion.name()))
        .collect();
    blocks.push(Block::Paragraph(format!(
        "At the action limit ({}), on plans that the predictor had not seen. \
         The saving is what is left after scope, rules and the random sample of {}.",
        limits.join(", "),
        percent(overview.sample_share)
    )));

    let header = [
        "Machine",
        "Plans",
        "Failures caught",
        "Failures among cleared plans",
        "Upper bound (95%)",
        "Real saving",
    ];
    blocks.push(Block::table(
        header,
        overview.machines.iter().map(machine_row),
    ));
    blocks.extend(overview.machines.iter().filter_map(machine_warning));
    blocks
}

fn machine_warning(machine: &MachineFindings) -> Option<Block> {
    if let Some(record) = machine.poor_record {
        Some(Block::Notice(format!(
            "{} cannot go live: since its last event the model caught {} of its {} failing plans, \
             which rules out a sensitivity of 90%.",
            machine.name,
            record.caught,
            record.failures()
        )))
    } else if machine.tally.has_too_many_misses() {
        Some(Block::Notice(format!(
            "On {} the model missed over a tenth of the failures. \
             Look into that machine before it goes live.",
            machine.name
        )))
    } else {
        None
    }
}

fn banner(commissioning: &Commissioning, card: &ModelCard) -> Block {
    let banner = |tone: Tone, headline: &str, detail: &str| Block::Banner {
        tone,
        headline: marked_headline(headline, card.simulated),
        detail: detail.into(),
    };
    if commissioning.misses_too_many() {
        let detail = format!("{} {ONLY_SHADOW}", too_many_misses(commissioning));
        return banner(Tone::Urgent, "Falls short", &detail);
    }
    if commissioning.falls_short() {
        return banner(Tone::Urgent, "Falls short", ONLY_SHADOW);
    }

    let deciding: Vec<String> = commissioning
        .deciding()
        .iter()
        .map(|criterion| criterion.name())
        .collect();
    if deciding.is_empty() {
        return banner(Tone::Urgent, "Too few failures to tell", ONLY_SHADOW);
    }

    let next_step = format!(
        "Deciding criteria: {}. Going live takes the end-to-end test on each machine.",
        deciding.join(", ")
    );
    let barred_machines: Vec<&str> = commissioning
        .machines()
        .iter()
        .filter(|machine| machine.poor_record.is_some())
        .map(|machine| machine.name.as_str())
        .collect();
    if barred_machines.is_empty() {
        banner(Tone::Calm, "Passes commissioning", &next_step)
    } else {
        let headline = format!(
            "Passes commissioning, but not for {}",
            barred_machines.join(", ")
        );
        banner(Tone::Urgent, &headline, &next_step)
    }
}

fn too_many_misses(commissioning: &Commissioning) -> String {
    let tally = commissioning.tally();
    let with_voided = commissioning.tally_with_voided_misses();
    if tally.has_too_many_misses() {
        format!(
            "It caught {} of {} failures of the action limit, and so missed over a tenth.",
            tally.caught,
            tally.failures()
        )
    } else {
        format!(
            "With the voided failures that have no other result, it caught {} of {}. \
             Enter their right values, and commission again.",
            with_voided.caught,
            with_voided.failures()
        )
    }
}

fn machine_row(machine: &MachineFindings) -> [String; 6] {
    [
        machine.name.to_string(),
        machine.plans.to_string(),
        format!("{} of {}", machine.tally.caught, machine.tally.failures()),
        format!("{} of {}", machine.tally.missed, machine.cleared),
        percent(machine.upper_bound()),
        percent(machine.saving),
    ]
}

/// Everything that could have shaped the evidence. If there is none of a kind, it says so.
pub fn voids_events_and_attempts(commissioning: &Commissioning) -> Vec<Block> {
    let Some(overview) = &commissioning.overview else {
        return Vec::new();
    };
    let machines = &overview.machines;

    let mut lines: Vec<String> = machines.iter().flat_map(voids_and_events).collect();
    if machines.iter().all(|machine| machine.voids.is_empty()) {
        lines.push("No result was voided.".into());
    }
    if machines.iter().all(|machine| machine.events.is_empty()) {
        lines.push("No event is recorded.".into());
    }

    lines.extend(overview.earlier_attempts.iter().map(describe_attempt));
    if overview.earlier_attempts.is_empty() {
        lines.push("This is the first attempt on these plans.".into());
    }
    vec![
        Block::Heading("Voids, events and earlier attempts".into()),
        Block::Bullets(lines),
    ]
}

fn voids_and_events(machine: &MachineFindings) -> Vec<String> {
    let name = &machine.name;
    let mut lines = Vec::new();
    if !machine.voids.is_empty() {
        lines.push(format!("{name}: {}.", void_counts(&machine.voids)));
    }
    for void in &machine.voids {
        if void.has_failed || machine.voids.len() <= VOIDS_LISTED {
            lines.push(format!("{name}: {}", describe_void(void)));
        }
    }
    if !machine.voided_misses.is_empty() {
        lines.push(format!(
            "{name}: were the voided failures that have no other result real, \
             it would have caught {} of {}.",
            machine.tally.caught,
            machine.tally.failures() + machine.voided_misses.len()
        ));
    }

    for event in &machine.events {
        lines.push(format!(
            "{name}: event on {}, for {}, recorded by {}: {}",
            event.on, event.changed, event.by, event.why
        ));
    }
    lines
}

fn describe_attempt(attempt: &EarlierAttempt) -> String {
    let outcome = if attempt.passed {
        "passed"
    } else {
        "fell short"
    };
    format!(
        "Earlier attempt: model {} {outcome} on {}, by {}.",
        attempt.model.short(),
        attempt.on,
        attempt.by
    )
}
