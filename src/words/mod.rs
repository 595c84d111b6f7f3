//! The replies of `ops` in words, tables and JSON, the same for the command line and the console.

mod import;
mod models;
mod plans;

use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::net::destinations::Probe;
use crate::store::AuditEntry;
pub use import::ImportSummary;
pub use models::*;
pub use plans::*;

pub fn audit_row(entry: &AuditEntry) -> [String; 5] {
    let subject = entry
        .subject
        .parse::<crate::domain::digest::Digest>()
        .map_or(entry.subject.clone(), |id| id.short());
    [
        to_the_minute(entry.at),
        entry.by.clone(),
        entry.action.clone(),
        subject,
        entry.detail.clone(),
    ]
}

pub fn audit_table(entries: &[AuditEntry]) -> Block {
    Block::table(
        ["Audit log", "By", "Action", "Of", ""],
        entries.iter().map(audit_row),
    )
}

/// With whether the destination takes all of its formats.
pub fn probe(name: &str, probe: Probe) -> (Vec<String>, bool) {
    match probe {
        Err(problem) => (vec![format!("{name}: FAILED: {problem}")], false),
        Ok(formats) => {
            let works = formats.iter().all(|(_, answer)| answer.is_ok());
            let lines = formats.into_iter().map(|(format, answer)| {
                format!(
                    "  {format}: {}",
                    answer.unwrap_or_else(|problem| format!("FAILED: {problem}"))
                )
            });
            (
                [format!("{name}: answers")]
                    .into_iter()
                    .chain(lines)
                    .collect(),
                works,
            )
        }
    }
}
