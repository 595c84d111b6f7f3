//! What an import of measurements did, or would do.

use std::collections::BTreeMap;

use crate::app::measurements::{Added, Entered};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Measurement, Subject, device_key};
use crate::formats::sheets::{Role, Sheet};

const NOTE_LINES_SHOWN: usize = 30;

pub struct ImportSummary {
    pub lines: Vec<String>,
    pub new: usize,
    /// By the row's index in the sheet.
    pub problems: BTreeMap<usize, String>,
}

/// New results of one level, device and criterion.
struct Kind {
    name: String,
    rates: Vec<f64>,
}

impl ImportSummary {
    pub fn of(sheet: &Sheet, added: Added, clinic: &Clinic, dry_run: bool) -> Self {
        let mut problems = BTreeMap::new();
        let mut kinds = BTreeMap::<String, Kind>::new();
        let (mut new, mut known, mut void) = (0, 0, Vec::new());
        for (index, (row, outcome)) in sheet.rows.iter().zip(added.outcomes).enumerate() {
            match outcome {
                Entered::New(record) => {
                    let result = record.measurement;
                    let kind = kinds
                        .entry(kind_name(&result, &device_key(&result.device), clinic))
                        .or_insert_with(|| Kind {
                            name: kind_name(&result, &result.device, clinic),
                            rates: Vec::new(),
                        });
                    kind.rates.push(result.gpr);
                    new += 1;
                }
                Entered::AlreadyStored => known += 1,
                Entered::Void(advice) => {
                    void.push(format!("line {} stays void: {advice}", row.line))
                }
                Entered::Problem(problem) => drop(problems.insert(index, problem)),
            }
        }
        let verb = if dry_run {
            "would be imported"
        } else {
            "imported"
        };
        let mut lines = vec![format!(
            "{} rows in the {} layout: {new} {verb}, {} already stored, {} with problems.",
            sheet.entries.len(),
            sheet.layout,
            known + void.len(),
            problems.len()
        )];
        for Kind { name, rates } in kinds.values() {
            let lowest = rates.iter().copied().fold(f64::MAX, f64::min);
            let highest = rates.iter().copied().fold(f64::MIN, f64::max);
            lines.push(format!(
                "  {} of {name}: {lowest} to {highest}%",
                rates.len()
            ));
        }
        if !problems.is_empty() {
            let verb = if dry_run { "would be kept" } else { "are kept" };
            lines.push(format!("The rows with problems {verb} as waiting results. One that lacks only its plan is matched when that comes."));
        }
        lines.extend(Self::reading(sheet));
        lines.extend(void);
        lines.extend(added.consequences);
        Self {
            lines,
            new,
            problems,
        }
    }

    /// What was worked out from the sheet, and which of its lines were passed over.
    pub fn reading(sheet: &Sheet) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(order) = sheet.inferred_order {
            lines.push(format!(
                "Dates are read {} first, since some fit no other order.",
                order.first_part()
            ));
        }
        if sheet.rows.iter().any(|row| row.rates_are_fractions) {
            lines.push("Rates up to 1 are read as fractions.".into());
        }
        if !sheet.note_lines.is_empty() {
            let mut numbers: Vec<String> = sheet
                .note_lines
                .iter()
                .take(NOTE_LINES_SHOWN)
                .map(usize::to_string)
                .collect();
            if sheet.note_lines.len() > NOTE_LINES_SHOWN {
                numbers.push(format!(
                    "and {} more",
                    sheet.note_lines.len() - NOTE_LINES_SHOWN
                ));
            }
            lines.push(format!(
                "Lines passed over as titles, notes or totals: {}.",
                numbers.join(", ")
            ));
        }
        if !sheet.other_tabs.is_empty() {
            lines.push(format!(
                "Sheets passed over, since they have no header of results: {:?}.",
                sheet.other_tabs
            ));
        }
        lines
    }

    /// What each column was read as, and which were left out.
    pub fn columns(sheet: &Sheet) -> Vec<String> {
        let mut lines = Vec::new();
        for header in &sheet.headers {
            lines.push(format!("Columns on line {}:", header.line));
            let mut left_out = Vec::new();
            for column in &header.columns {
                match &column.role {
                    Role::LeftOut => left_out.push(format!("{:?}", column.name)),
                    role => lines.push(format!("  {:?}: {}", column.name, Self::role(role))),
                }
            }
            if !left_out.is_empty() {
                lines.push(format!("  Left out: {}", left_out.join(", ")));
            }
        }
        lines
    }

    pub fn role(role: &Role) -> String {
        match role {
            Role::Read(field) => field.to_string(),
            Role::Rates(about) if about.is_empty() => "gpr".into(),
            Role::Rates(about) => format!("gpr ({about})"),
            Role::Ignored => "ignored".into(),
            Role::LeftOut => "left out".into(),
            Role::Doubtful(reason) => format!("left out, but {reason}"),
        }
    }
}

fn kind_name(result: &Measurement, device: &str, clinic: &Clinic) -> String {
    let level = if result.subject == Subject::Plan {
        "whole plans"
    } else {
        "beams"
    };
    let is_listed = clinic
        .criteria
        .iter()
        .any(|listed| listed.criterion == result.criterion);
    let unlisted = if is_listed {
        ""
    } else {
        " (not a criterion in the settings)"
    };
    format!(
        "{level} on {device} at {}{unlisted}",
        result.criterion.in_full()
    )
}
