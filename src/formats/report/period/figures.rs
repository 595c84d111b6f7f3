//! The period's counts, in sentences and tables.

use crate::formats::report::article::Block;
use crate::qa::period::{Figures, MachinePeriod};

/// Such as `1 plan` or `2 plans`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

pub fn machine_name(machine: &MachinePeriod) -> String {
    if machine.name.is_empty() {
        "No machine named".into()
    } else {
        machine.name.to_string()
    }
}

/// Whether a plan went, or might have gone, to treatment without the QA that it needed.
pub fn needs_attention(figures: &Figures) -> bool {
    figures.missed > 0 || figures.saved_without_dose_check > 0
}

pub fn headline(figures: &Figures) -> String {
    let plans = count(figures.plans, "plan");
    match (figures.failures, figures.missed) {
        (0, _) => format!("{plans}, no failure"),
        (failures, 0) => format!("{plans}, {}", count(failures, "failure")),
        (failures, missed) => format!("{plans}, {}, {missed} missed", count(failures, "failure")),
    }
}

pub fn summary(figures: &Figures) -> String {
    let mut text = format!(
        "Measured: {}. Measurements saved: {}.",
        figures.measured,
        saved(figures)
    );
    if figures.failures > 0 {
        text += &format!(
            " Failures: {} caught, {} missed, {} with no live model.",
            figures.caught,
            figures.missed,
            figures.unpredicted_failures()
        );
    }
    if figures.saved_without_dose_check > 0 {
        text += &format!(
            " The independent dose calculation is missing for {}.",
            count(figures.saved_without_dose_check, "cleared plan")
        );
    }
    text
}

fn saved(figures: &Figures) -> String {
    match figures.share_saved() {
        Some(share) if figures.saved > 0 => format!("{} ({:.0}%)", figures.saved, 100.0 * share),
        _ => "0".into(),
    }
}

/// One row for each name.
pub fn table(title: &str, rows: Vec<(String, &Figures)>) -> Block {
    let header = [
        title,
        "Plans",
        "Measured",
        "Measurements saved",
        "Still to measure",
        "Failures",
        "Caught",
        "Missed",
    ];
    let row = |(name, figures): (String, &Figures)| {
        [
            name,
            figures.plans.to_string(),
            figures.measured.to_string(),
            saved(figures),
            figures.to_measure.to_string(),
            figures.failures.to_string(),
            figures.caught.to_string(),
            figures.missed.to_string(),
        ]
    };
    Block::table(header, rows.into_iter().map(row))
}

/// On the left, what became of the plans, which adds up to all of them. On the right, other counts.
pub fn plans(machine: &MachinePeriod) -> Vec<Block> {
    let figures = &machine.figures;
    if machine.by_site.is_empty() {
        return Vec::new();
    }
    let courses = [
        ("All plans", figures.plans),
        ("Measured, in full or in part", figures.measured),
        ("Cleared, and not measured", figures.saved),
        ("Signed off without the measurement", figures.waived),
        ("Replaced before any measurement", figures.replaced),
        ("Still to measure", figures.to_measure),
    ];
    let records = [
        ("Imported as history", figures.imported),
        ("With a signed QA record", figures.signed_records),
        (
            "Cleared, dose calculation missing",
            figures.saved_without_dose_check,
        ),
        ("With a failed dose calculation", figures.failed_dose_checks),
        ("With a deviating log", figures.deviating_logs),
    ];
    let fact = |(label, number): (&str, usize)| (label.to_string(), number.to_string());
    vec![
        Block::FactColumns([courses.map(fact).into(), records.map(fact).into()]),
        by_site(machine),
    ]
}

fn by_site(machine: &MachinePeriod) -> Block {
    let mut rows = Vec::new();
    for (site, figures) in &machine.by_site {
        let name = site
            .as_ref()
            .map_or("Not known".into(), ToString::to_string);
        rows.push((name, figures));
    }
    table("Treatment site", rows)
}
