//! The first page of the commissioning report: for each machine, and at the action limit.

use crate::formats::report::SIMULATED;
use crate::formats::report::article::{Block, Tone};
use crate::formats::report::check::{describe_void, void_counts};
use crate::formats::report::numbers::percent;
use crate::learn::model::ModelCard;
use crate::qa::commissioning::{Commissioning, MachineFindings};

const ONLY_SHADOW: &str = "This model may run in shadow, but may not clear plans.";
/// More voids than this are counted, and only the failing ones listed.
const VOIDS_LISTED: usize = 8;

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
        "At the action limit ({}), on plans that the predictor had not seen. The saving is what is left after scope, \
         rules and the random sample of {}.",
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
    for machine in &overview.machines {
        if let Some(record) = machine.poor_record {
            blocks.push(Block::Notice(format!(
                "{} cannot go live: since its last event the model caught {} of its {} failing plans, which rules out a \
                 sensitivity of 90%.",
                machine.name,
                record.caught,
                record.failures()
            )));
        } else if machine.tally.has_too_many_misses() {
            blocks.push(Block::Notice(format!(
                "On {} the model missed over a tenth of the failures. Look into that machine before it goes live.",
                machine.name
            )));
        }
    }
    blocks
}

fn banner(commissioning: &Commissioning, card: &ModelCard) -> Block {
    let deciding: Vec<String> = commissioning
        .deciding()
        .iter()
        .map(|criterion| criterion.name())
        .collect();
    let barred = commissioning
        .machines()
        .iter()
        .filter(|machine| machine.poor_record.is_some());
    let barred: Vec<&str> = barred.map(|machine| machine.name.as_str()).collect();
    let next = format!(
        "Deciding criteria: {}. Going live takes the end-to-end test on each machine.",
        deciding.join(", ")
    );
    let (tone, headline, detail) = if commissioning.misses_too_many() {
        (
            Tone::Urgent,
            "Falls short".into(),
            format!("{} {ONLY_SHADOW}", too_many_misses(commissioning)),
        )
    } else if commissioning.falls_short() {
        (Tone::Urgent, "Falls short".into(), ONLY_SHADOW.into())
    } else if deciding.is_empty() {
        (
            Tone::Urgent,
            "Too few failures to tell".into(),
            ONLY_SHADOW.into(),
        )
    } else if barred.is_empty() {
        (Tone::Calm, "Passes commissioning".to_string(), next)
    } else {
        (
            Tone::Urgent,
            format!("Passes commissioning, but not for {}", barred.join(", ")),
            next,
        )
    };
    let mark = if card.simulated {
        format!("{SIMULATED}: ")
    } else {
        String::new()
    };
    Block::Banner {
        tone,
        headline: format!("{mark}{headline}"),
        detail,
    }
}

fn too_many_misses(commissioning: &Commissioning) -> String {
    let (tally, with_voided) = (
        commissioning.tally(),
        commissioning.tally_with_voided_misses(),
    );
    if tally.has_too_many_misses() {
        format!(
            "It caught {} of {} failures of the action limit, and so missed over a tenth.",
            tally.caught,
            tally.failures()
        )
    } else {
        format!(
            "With the voided failures that have no other result, it caught {} of {}. Enter their right values, and commission again.",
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

/// Every void, event and earlier attempt. That there are none is said too.
pub fn what_touches_the_evidence(commissioning: &Commissioning) -> Vec<Block> {
    let Some(overview) = &commissioning.overview else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    for machine in &overview.machines {
        let name = &machine.name;
        if !machine.voids.is_empty() {
            lines.push(format!("{name}: {}.", void_counts(&machine.voids)));
        }
        let listed = machine
            .voids
            .iter()
            .filter(|void| void.has_failed || machine.voids.len() <= VOIDS_LISTED);
        lines.extend(listed.map(|void| format!("{name}: {}", describe_void(void))));
        if !machine.voided_misses.is_empty() {
            lines.push(format!(
                "{name}: were the voided failures that have no other result real, it would have caught {} of {}.",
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
    }
    if overview
        .machines
        .iter()
        .all(|machine| machine.voids.is_empty())
    {
        lines.push("No result was voided.".into());
    }
    if overview
        .machines
        .iter()
        .all(|machine| machine.events.is_empty())
    {
        lines.push("No event is recorded.".into());
    }
    for attempt in &overview.earlier_attempts {
        let outcome = if attempt.passed {
            "passed"
        } else {
            "fell short"
        };
        lines.push(format!(
            "Earlier attempt: model {} {outcome} on {}, by {}.",
            attempt.model.short(),
            attempt.on,
            attempt.by
        ));
    }
    if overview.earlier_attempts.is_empty() {
        lines.push("This is the first attempt on these plans.".into());
    }
    vec![
        Block::Heading("Voids, events and earlier attempts".into()),
        Block::Bullets(lines),
    ]
}
