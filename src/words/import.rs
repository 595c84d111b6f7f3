//! What an import of measurements did, or would do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::errors::struck_out;
use super::news::news;
use crate::app::News;
use crate::app::results::{Added, Entered};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Measurement, Subject};
use crate::formats::sheets::{Role, Sheet};

const NOTE_LINES_SHOWN: usize = 30;

pub struct ImportSummary {
    /// What to tell the person who imports.
    pub lines: Vec<String>,
    /// How many results were stored, or would be.
    pub new: usize,
    /// By the row's index in the sheet.
    pub problems: BTreeMap<usize, String>,
}

/// The rows of a sheet, sorted by what became of them.
#[derive(Default)]
pub struct ImportTally {
    /// By a name in which the spellings of a device count as one.
    new_by_kind: BTreeMap<String, Kind>,
    already_stored: usize,
    /// By the row's index: a line for each that is stored already, but does not count.
    void_lines: BTreeMap<usize, String>,
    problems: BTreeMap<usize, String>,
}

/// New results of one level, device and criterion.
struct Kind {
    name: String,
    rates: Vec<f64>,
}

impl ImportSummary {
    pub fn of(sheet: &Sheet, tally: ImportTally, followed: &[News], dry_run: bool) -> Self {
        let what = format!("{} rows in the {} layout", sheet.rows.len(), sheet.layout);
        Self::of_tally(&what, tally, Self::reading(sheet), followed, dry_run)
    }

    /// For the rows of many QA reports. `paths` has each row's file.
    pub fn of_reports(
        report_count: usize,
        paths: &[PathBuf],
        added: Added,
        clinic: &Clinic,
        dry_run: bool,
    ) -> Self {
        let reports = if report_count == 1 {
            "report"
        } else {
            "reports"
        };
        let what = format!("{} rows in {report_count} QA {reports}", paths.len());
        let file_of = |index: usize| paths[index].display().to_string();
        let mut tally = ImportTally::default();
        tally.add(added.outcomes.into_iter().enumerate(), file_of, clinic);
        Self::of_tally(&what, tally, Vec::new(), &added.news, dry_run)
    }

    fn of_tally(
        what: &str,
        tally: ImportTally,
        reading: Vec<String>,
        followed: &[News],
        dry_run: bool,
    ) -> Self {
        let kinds = tally.new_by_kind.values();
        let new = kinds.clone().map(|kind| kind.rates.len()).sum();

        let verb = if dry_run {
            "would be imported"
        } else {
            "imported"
        };
        let mut lines = vec![format!(
            "{what}: {new} {verb}, {} already stored, {} with problems.",
            tally.already_stored + tally.void_lines.len(),
            tally.problems.len()
        )];
        lines.extend(kinds.map(Kind::count_and_range));

        if !tally.problems.is_empty() {
            let verb = if dry_run { "would be kept" } else { "are kept" };
            lines.push(format!(
                "The rows with problems {verb} as waiting results. One that lacks only its plan \
                 is matched when that comes."
            ));
        }
        lines.extend(reading);
        lines.extend(tally.void_lines.into_values());
        lines.extend(news(followed));
        Self {
            lines,
            new,
            problems: tally.problems,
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
            lines.push(format!(
                "Lines passed over as titles, notes or totals: {}.",
                first_line_numbers(&sheet.note_lines)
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

    /// What one column was read as.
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

impl ImportTally {
    /// Each outcome has its row's index, and `place_of` says where that row stands.
    pub fn add(
        &mut self,
        outcomes: impl Iterator<Item = (usize, Entered)>,
        place_of: impl Fn(usize) -> String,
        clinic: &Clinic,
    ) {
        for (index, outcome) in outcomes {
            match outcome {
                Entered::New(record) => self.add_new(&record.measurement, clinic),
                Entered::AlreadyStored => self.already_stored += 1,
                Entered::Void(void) => {
                    let advice = struck_out(&void);
                    let line = format!("{} stays void: {advice}", place_of(index));
                    self.void_lines.insert(index, line);
                }
                Entered::Problem(problem) => {
                    self.problems.insert(index, problem);
                }
            }
        }
    }

    /// A kind shows its device as the first of its results spells it.
    fn add_new(&mut self, result: &Measurement, clinic: &Clinic) {
        let key = kind_name(result, &result.device.key(), clinic);
        let kind = self.new_by_kind.entry(key).or_insert_with(|| Kind {
            name: kind_name(result, result.device.as_str(), clinic),
            rates: Vec::new(),
        });
        kind.rates.push(result.gpr);
    }
}

impl Kind {
    fn count_and_range(&self) -> String {
        let Self { name, rates } = self;
        let lowest = rates.iter().copied().fold(f64::MAX, f64::min);
        let highest = rates.iter().copied().fold(f64::MIN, f64::max);
        format!("  {} of {name}: {lowest} to {highest}%", rates.len())
    }
}

/// As a list, which ends with a count of the rest if it is long.
fn first_line_numbers(lines: &[usize]) -> String {
    let shown = lines.iter().take(NOTE_LINES_SHOWN);
    let mut numbers: Vec<String> = shown.map(usize::to_string).collect();
    if lines.len() > NOTE_LINES_SHOWN {
        numbers.push(format!("and {} more", lines.len() - NOTE_LINES_SHOWN));
    }
    numbers.join(", ")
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
