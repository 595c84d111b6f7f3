//! The period's report, for a QA committee or an auditor. It names no patient.
//!
//! This file puts the parts in order. `figures` has the counts, `lists` the failures, checks, events
//! and voids, `charts` the control charts, and `concerns` what page one draws from them.

mod charts;
mod concerns;
mod figures;
mod lists;

use super::article::{Article, Block, Tone};
use super::notices::{DEVICE_NOTICE, marked_foot, marked_headline};
use super::plan_report::under_heading;
use crate::domain::time::to_the_minute;
use crate::qa::period::{MachinePeriod, Period};

pub use figures::{headline, machine_name, needs_attention, summary};

const HOW_IT_COUNTS: &str = "A plan counts in the period in which it was received or, if it was \
    imported, first measured. Verification plans do not count. A failure is a plan with a result \
    under the action limit, and counts when that was measured. It was caught if a live model had \
    flagged the plan, and missed if none had. Most cleared plans are never measured, so the misses \
    that are known are only those that came to light.";

pub fn article(period: &Period) -> Article {
    let mut blocks = vec![Block::Banner {
        tone: if needs_attention(&period.figures) {
            Tone::Urgent
        } else {
            Tone::Calm
        },
        headline: marked_headline(&headline(&period.figures), period.simulated),
        detail: summary(&period.figures),
    }];
    blocks.extend(overview(period));
    blocks.extend([
        Block::Heading("Review".into()),
        Block::Paragraph("We have reviewed this report, with the pages on each machine.".into()),
        signatures("Responsible physicist", "For the QA committee"),
    ]);

    for machine in period.machines.iter().filter(|machine| !machine.is_idle()) {
        let name = machine_name(machine);
        blocks.extend([
            Block::NewPage,
            Block::Banner {
                tone: Tone::Calm,
                headline: name.clone(),
                detail: summary(&machine.figures),
            },
        ]);
        blocks.extend(of_machine(machine));
        blocks.push(signatures(
            &format!("Physicist for {name}"),
            "Second physicist",
        ));
    }

    let days = format!("{} to {}", period.first_day, period.last_day);
    let foot = format!("{DEVICE_NOTICE} Version {}.", env!("CARGO_PKG_VERSION"));
    Article {
        title: format!("Patient-specific QA, {days}"),
        running_head: format!("QA report for {days}"),
        running_foot: marked_foot(foot, period.simulated),
        blocks,
    }
}

/// The machines side by side, and what needs a closer look.
pub fn overview(period: &Period) -> Vec<Block> {
    let machines = period.machines.iter();
    let mut rows = Vec::from_iter(machines.map(|one| (machine_name(one), &one.figures)));
    if rows.len() != 1 {
        rows.push(("All machines".into(), &period.figures));
    }
    let mut blocks = vec![
        figures::table("Machine", rows),
        Block::SmallPrint(format!(
            "{HOW_IT_COUNTS} What became of each plan is as of {}.",
            to_the_minute(period.made_at)
        )),
    ];
    let concerns = concerns::concerns(period);
    if !concerns.is_empty() {
        blocks.extend([
            Block::Heading("To discuss".into()),
            Block::Bullets(concerns),
        ]);
    }
    blocks
}

/// All on one machine, without its name.
pub fn of_machine(machine: &MachinePeriod) -> Vec<Block> {
    // Each has a heading, and a name for when it is empty.
    let sections = [
        ("Plans", "plans", figures::plans(machine)),
        (
            "Failures and their follow-up",
            "failures",
            lists::failures(machine),
        ),
        ("Checks", "checks", lists::checks(machine)),
        (
            "Events, and changes to models",
            "events",
            lists::events(machine),
        ),
        ("Voided results", "voided results", lists::voids(machine)),
        (
            "Control charts",
            "results to chart",
            charts::blocks(&machine.charts),
        ),
    ];
    let mut blocks = Vec::new();
    let mut absent = Vec::new();
    for (heading, name, content) in sections {
        if content.is_empty() {
            absent.push(name);
        }
        blocks.extend(under_heading(heading, content));
    }
    if !absent.is_empty() {
        let none = format!("In this period it had no {}.", absent.join(", no "));
        blocks.insert(0, Block::Paragraph(none));
    }
    blocks
}

fn signatures(first: &str, second: &str) -> Block {
    Block::Signatures(vec![first.into(), second.into(), "Date".into()])
}
