//! The audit log as a table.

use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::store::format::AuditEntry;

/// When, by whom, the action, its subject and the detail. A subject that is an id is shortened.
pub fn audit_row(entry: &AuditEntry) -> [String; 5] {
    let subject = match entry.subject_id() {
        Some(id) => id.short(),
        None => entry.subject.clone(),
    };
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
