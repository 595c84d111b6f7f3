//! A plan's deliveries in sentences and tables.

use chrono::NaiveDateTime;

use crate::formats::report::article::Block;
use crate::formats::report::numbers::fixed;
use crate::qa::logs::{BeamHistory, Errors, Outcome, Part, PlanDeliveries, Spread};

pub const LIMITS: &str = "A log is the machine's own account. It cannot show a wrong output, a \
                          miscalibrated or worn leaf drive, or a wrongly placed patient.";
const KIN_DEVIATES: &str = "A log of another revision or a copy of this plan deviates.";

/// One or two sentences.
pub fn summary(deliveries: &PlanDeliveries) -> String {
    let own = match deliveries.outcome() {
        None => "No trajectory log of this plan has come.".into(),
        Some(Outcome::AsPlanned) => "By the machine's logs, every beam was as planned.".into(),
        Some(Outcome::Deviates) => "By the machine's logs, a delivery deviated.".into(),
        Some(Outcome::NotChecked) => format!(
            "The machine's logs do not show that all was as planned: {}.",
            progress(deliveries)
        ),
    };
    if deliveries.kin_deviates {
        return format!("{own} {KIN_DEVIATES}");
    }
    own
}

/// Such as "1 of 2 beams seen whole".
pub fn progress(deliveries: &PlanDeliveries) -> String {
    let planned = || deliveries.beams.iter().filter(|beam| beam.number.is_some());
    let seen = planned().filter(|beam| beam.first_fraction.is_some());
    let beams = planned().count();
    let noun = if beams == 1 { "beam" } else { "beams" };
    format!("{} of {beams} {noun} seen whole", seen.count())
}

/// The first deviation, or else the first thing that is not checked.
pub fn first_reason(deliveries: &PlanDeliveries) -> String {
    let mut beams: Vec<&BeamHistory> = deliveries.beams.iter().collect();
    beams.sort_by_key(|beam| beam.deviating == 0);
    let first = beams.into_iter().flat_map(findings).next();
    first.unwrap_or_default()
}

/// The summary and the details, without a heading.
pub fn blocks(deliveries: &PlanDeliveries) -> Vec<Block> {
    let is_grave = deliveries.kin_deviates || deliveries.outcome() == Some(Outcome::Deviates);
    let mut blocks = vec![if is_grave {
        Block::Notice(summary(deliveries))
    } else {
        Block::Paragraph(summary(deliveries))
    }];
    blocks.extend(details(deliveries));
    blocks
}

/// What was found, and a row for each beam. Empty if no log has come.
pub fn details(deliveries: &PlanDeliveries) -> Vec<Block> {
    let mut blocks = Vec::new();
    if deliveries.outcome().is_none() {
        return blocks;
    }
    let found: Vec<String> = deliveries.beams.iter().flat_map(findings).collect();
    if !found.is_empty() {
        blocks.push(Block::Bullets(found));
    }
    let header = [
        "Beam",
        "Outcome",
        "As planned",
        "Log shown",
        "MU",
        "Off plan, mm",
        "Leaf error, mm",
        "Fluence gamma",
    ];
    blocks.push(Block::table(header, deliveries.beams.iter().map(row)));
    blocks.push(Block::SmallPrint(format!(
        "The figures are those of the first log to deviate, or else of the first fraction. Off \
         plan: where the machine meant the leaves, against the plan. Leaf error: where they were, \
         against where it meant them. Each is the largest, with the worst leaf's RMS in brackets. \
         {LIMITS}"
    )));
    blocks
}

fn name_of(beam: &BeamHistory) -> String {
    match beam.number {
        Some(number) if beam.name.is_empty() => format!("Beam {number}"),
        Some(number) => format!("{} (beam {number})", beam.name),
        None => format!("{} (not in the plan)", beam.name),
    }
}

fn to_the_minute(time: NaiveDateTime) -> String {
    time.format("%Y-%m-%d %H:%M").to_string()
}

fn findings(beam: &BeamHistory) -> Vec<String> {
    let name = name_of(beam);
    let mut lines = Vec::new();
    for part in &beam.deviations {
        let found: Vec<String> = part
            .check
            .deviations
            .iter()
            .map(ToString::to_string)
            .collect();
        let time = to_the_minute(part.time);
        lines.push(format!("{name}, {time}: {}", found.join(" ")));
    }
    if beam.deviating > beam.deviations.len() {
        lines.push(format!("{name}: {} logs deviate in all.", beam.deviating));
    }
    for part in &beam.unfinished {
        let time = to_the_minute(part.time);
        lines.extend(part.shortfall().map(|why| format!("{name}, {time}: {why}")));
    }
    lines.extend(beam.unchecked.iter().map(|why| format!("{name}: {why}")));
    lines
}

fn row(beam: &BeamHistory) -> [String; 8] {
    let parts = beam.telling_parts();
    let worst_leaves = |errors_of: fn(&Part) -> Option<&Errors>| {
        let spreads = parts.iter().filter_map(errors_of).map(|all| all.leaf_mm);
        let worst = spreads.reduce(Spread::or_worse);
        worst.map_or("-".into(), |mm| {
            format!("{:.2} ({:.2})", mm.largest, mm.rms)
        })
    };
    let outcome = match beam.last_time {
        Some(_) => beam.outcome().in_words(),
        None => "Not seen",
    };
    let shown = match parts {
        [] => "-".into(),
        [only] => to_the_minute(only.time),
        [first, ..] => format!("{}, in {} parts", to_the_minute(first.time), parts.len()),
    };
    let mu = parts.iter().map(|part| part.check.mu).reduce(|a, b| a + b);
    let rates = parts.iter().filter_map(|part| part.check.gamma_percent);
    let gamma = match (rates.reduce(f64::min), parts.first()) {
        (Some(percent), Some(part)) => {
            format!("{percent:.1}% at {}", part.check.tolerances.gamma_criterion)
        }
        _ => "-".into(),
    };
    [
        name_of(beam),
        outcome.into(),
        match beam.whole {
            0 => "-".into(),
            whole => format!("{} of {whole}", beam.as_planned),
        },
        shown,
        fixed(mu, 1),
        worst_leaves(|part| part.check.against_plan.as_ref()),
        worst_leaves(|part| Some(&part.check.against_expected)),
        gamma,
    ]
}
