//! What a committee should discuss, gathered from all machines' pages.

use super::figures::{count, machine_name};
use crate::qa::clearance::Act;
use crate::qa::period::{Happened, MachinePeriod, Period};

/// One line for each machine that has any.
pub fn concerns(period: &Period) -> Vec<String> {
    let mut lines = Vec::new();
    for machine in &period.machines {
        let found = of_machine(machine);
        if !found.is_empty() {
            lines.push(format!("{}: {}.", machine_name(machine), found.join("; ")));
        }
    }
    lines
}

fn of_machine(machine: &MachinePeriod) -> Vec<String> {
    let figures = &machine.figures;
    let failures = machine.failures.iter();
    let not_followed_up = failures.filter(|plan| plan.follow_up.is_empty()).count();
    let voided_failures = machine.voids.iter().filter(|void| void.has_failed).count();
    let mut failed_checks = 0;
    let mut stops = 0;
    for happening in &machine.happenings {
        match &happening.what {
            Happened::Stopped { .. } => stops += 1,
            Happened::Decided(decision) => match &decision.act {
                Act::Checked(check) if !check.passed => failed_checks += 1,
                Act::Suspended { .. } | Act::Lapsed { .. } => stops += 1,
                _ => {}
            },
        }
    }

    let counted = [
        (figures.missed, "missed failure", ""),
        (not_followed_up, "failure", " with no follow-up on record"),
        (
            figures.saved_without_dose_check,
            "cleared plan",
            " without a dose calculation",
        ),
        (
            figures.failed_dose_checks,
            "plan",
            " with a failed dose calculation",
        ),
        (figures.deviating_logs, "plan", " with a deviating log"),
        (failed_checks, "failed check", ""),
        (stops, "suspension", " of a model"),
        (voided_failures, "voided failure", ""),
        (
            figures.waived,
            "plan",
            " signed off without the measurement",
        ),
        (
            machine.erased_plans,
            "erased plan",
            " left out of the figures",
        ),
        (machine.erased_failures, "erased plan", " that had failed"),
    ];
    let found = counted.into_iter().filter(|(number, ..)| *number > 0);
    found
        .map(|(number, noun, rest)| format!("{}{rest}", count(number, noun)))
        .collect()
}
