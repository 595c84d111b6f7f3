//! Trajectory logs.

use std::collections::BTreeSet;

use super::plural::count;
use crate::app::logs::{CheckedField, LogsOverview};
use crate::domain::time::to_the_minute;
use crate::qa::logs::Outcome;

/// A sentence for each machine whose logs arrive.
pub fn machines(overview: &LogsOverview) -> Vec<String> {
    let machines = overview.machines.iter();
    machines
        .map(|machine| {
            let time = to_the_minute(machine.last_log_at);
            format!("The last log of {} came at {time}.", machine.name)
        })
        .collect()
}

/// Such as "3 fields in 2 logs: 2 as planned, 1 deviating, 0 not checked."
pub fn tally(fields: &[CheckedField]) -> String {
    let files: BTreeSet<&str> = fields.iter().map(|field| field.file.as_str()).collect();
    let with = |outcome| {
        fields
            .iter()
            .filter(|field| field.result == outcome)
            .count()
    };
    format!(
        "{} in {}: {} as planned, {} deviating, {} not checked.",
        count(fields.len(), "field", "fields"),
        count(files.len(), "log", "logs"),
        with(Outcome::AsPlanned),
        with(Outcome::Deviates),
        with(Outcome::NotChecked)
    )
}
