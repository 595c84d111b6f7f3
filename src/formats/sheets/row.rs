//! One result as a sheet states it, before it is matched to a plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{NaiveDate, NaiveDateTime};
use serde::{Deserialize, Serialize};

use super::dates::DateOrder;
use super::mapping::Field;
use super::problem_columns::{SOURCE, WAITING_ID};
use super::table::Cells;
use super::verdicts::{is_failing_verdict, tells_of_a_failure, tells_of_no_failure};
use crate::domain::clinic::ClinicCriterion;
use crate::domain::digest::Digest;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;

/// Enough to recognise a row by its origin. Without a limit, a line with many rates would be
/// repeated in full for each of them.
const MAX_ORIGIN_CHARS: usize = 2000;

/// A result that has not yet been matched to a plan. Texts are empty where the row has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub psqa_id: String,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub plan_label: String,
    pub beam: String,
    pub date: NaiveDateTime,
    pub device: DeviceName,
    pub tolerance: Tolerance,
    /// By default those of the criterion in the settings.
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub gpr: f64,
}

/// All that could be read of a result, whether or not it has a problem. What the options supplied
/// is filled in. A line with several columns of rates gives one row for each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub line: usize,
    pub psqa_id: String,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub plan_label: String,
    pub beam: String,
    pub date: Option<NaiveDateTime>,
    pub attempt: Option<u32>,
    pub device: DeviceName,
    #[serde(rename = "criterion")]
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    /// None if it cannot be read, or is no gamma result.
    pub gpr: Option<f64>,
    pub problem: Option<Problem>,
    /// The text of each field that could not be read.
    pub unread: BTreeMap<Field, String>,
    /// How the sheet writes dates and rates, for reading a mended cell.
    pub date_order: Option<DateOrder>,
    pub rates_are_fractions: bool,
    /// One for each cell, at least.
    pub headings: Arc<[String]>,
    /// As the sheet has them, up to the last that is filled.
    pub cells: Cells,
    /// Hashes of the nearest lines of results above and below. They tell one sheet from another.
    pub line_above: Option<Digest>,
    pub line_below: Option<Digest>,
    /// The hash of the QA report that it was read from. `line` is then a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pdf: Option<Digest>,
    /// Where a report has no plan label: the names of files and folders that may be it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub possible_labels: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// A field is missing, cannot be read, or is stated in two ways.
    Unreadable,
    NotGamma,
    StruckOut,
    /// The fields were read, but they may be wrong, as when the cells have slipped.
    Suspect,
    /// The row is sound, but would take the place of an earlier attempt that has a problem.
    AfterProblem,
    /// The whole sheet is stopped; see [`super::Sheet::stops`].
    SheetStopped,
}

/// The same for rows that would be stored as repeats of one measurement on one day. It is a hash,
/// since one is kept for every row of a sheet.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct RepeatKey(Digest);

impl Row {
    pub const NO_DEVICE: &str = "it names no QA device; give one with --device";

    /// The entry, or the reason why the row is none.
    pub fn entry(&self) -> Result<Entry, String> {
        if let Some(problem) = &self.problem {
            return Err(problem.message.clone());
        }
        Ok(Entry {
            psqa_id: self.psqa_id.clone(),
            sop_instance_uid: self.sop_instance_uid.clone(),
            patient_id: self.patient_id.clone(),
            plan_label: self.plan_label.clone(),
            beam: self.beam.clone(),
            date: self.date.ok_or("it has no date")?,
            device: self.device.clone(),
            tolerance: self.tolerance.ok_or("it states no gamma criterion")?,
            normalisation: self.normalisation,
            dose_threshold: self.dose_threshold,
            gpr: self.gpr.ok_or("it has no passing rate")?,
        })
    }

    /// Whether the row may be a failure. It is judged by the criteria that have its tolerance or,
    /// if there are none, by all of them.
    pub fn might_fail<'a>(&self, criteria: impl IntoIterator<Item = &'a ClinicCriterion>) -> bool {
        let Some(gpr) = self.lowest_possible_rate() else {
            return false;
        };

        let mut criteria: Vec<&ClinicCriterion> = criteria.into_iter().collect();
        let has_its_tolerance =
            |listed: &&ClinicCriterion| Some(listed.criterion.tolerance) == self.tolerance;
        if criteria.iter().any(has_its_tolerance) {
            criteria.retain(has_its_tolerance);
        }
        criteria
            .iter()
            .any(|listed| listed.action_limit.is_failed_by(gpr))
    }

    /// The rate or, for a cell such as "FAIL", "<90" or "74 (repeat tomorrow)", the worst that it
    /// could mean. None if the row is no result.
    fn lowest_possible_rate(&self) -> Option<f64> {
        if matches!(
            self.problem_kind(),
            Some(ProblemKind::StruckOut | ProblemKind::NotGamma)
        ) {
            return None;
        }
        let Some(text) = self.unread.get(&Field::Gpr) else {
            return self.gpr;
        };

        let lowest_written = lowest_percentage_in(text);
        let has_failing_verdict = self.cells.iter().any(is_failing_verdict);
        if lowest_written.is_none() && has_failing_verdict {
            return Some(0.0);
        }
        if tells_of_no_failure(text) {
            return None;
        }
        match lowest_written {
            Some(rate) if !tells_of_a_failure(text) => Some(rate),
            _ => Some(0.0),
        }
    }

    /// None if the row's problem puts its rate in doubt.
    pub fn trusted_rate(&self) -> Option<f64> {
        match self.problem_kind() {
            Some(ProblemKind::NotGamma | ProblemKind::StruckOut | ProblemKind::Suspect) => None,
            _ => self.gpr,
        }
    }

    /// Each filled cell, after its heading.
    pub fn cells_under_headings(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.headings.iter().zip(self.cells.iter());
        pairs
            .filter(|(_, cell)| !cell.is_empty())
            .map(|(heading, cell)| (heading.as_str(), cell))
    }

    fn cell_under(&self, name: &str) -> Option<&str> {
        let (_, cell) = self
            .cells_under_headings()
            .find(|(heading, _)| *heading == name)?;
        Some(cell)
    }

    /// A hash that is the same for rows that say the same, in whatever line, file or spelling.
    pub fn content_id(&self) -> Digest {
        let mut parts = Vec::from(self.comparable_fields().map(Option::unwrap_or_default));
        for (field, text) in &self.unread {
            parts.push(format!("{field}={text}"));
        }

        // A row that has been struck out since is another row: it must not pass for the sound one.
        let is_struck_out = self.problem_kind() == Some(ProblemKind::StruckOut);
        parts.push(is_struck_out.to_string());

        // Some sheets leave out the patient when it is the same as above. Such rows can be told
        // apart only by where they stand.
        if self.psqa_id.is_empty() && self.sop_instance_uid.is_empty() && self.patient_id.is_empty()
        {
            parts.push(self.origin());
            if let Some(line_above) = self.line_above {
                parts.push(line_above.to_string());
            }
        }
        Digest::of_parts(parts)
    }

    /// The fields as texts that do not depend on spelling, with None where one could not be read.
    /// They are hashed into stored ids, so their order and form must not change.
    fn comparable_fields(&self) -> [Option<String>; 10] {
        let rest_of_criterion = if self.normalisation.is_some() || self.dose_threshold.is_some() {
            Some(format!(
                "{:?} {:?}",
                self.normalisation, self.dose_threshold
            ))
        } else {
            None
        };
        [
            lower_case_if_filled(&self.psqa_id),
            lower_case_if_filled(&self.sop_instance_uid),
            lower_case_if_filled(self.patient_id.trim_start_matches('0')),
            lower_case_if_filled(&self.plan_label),
            lower_case_if_filled(&self.beam),
            self.date.map(|date| date.to_string()),
            lower_case_if_filled(&self.device.key()),
            self.tolerance.map(|tolerance| tolerance.to_string()),
            rest_of_criterion,
            self.gpr.map(|gpr| gpr.to_string()),
        ]
    }

    /// Where it stands in its file.
    pub fn place(&self) -> String {
        let unit = if self.pdf.is_some() { "page" } else { "line" };
        format!("{unit} {}", self.line)
    }

    /// The line of the first sheet that the row came from, as text. A list of problems hands it on.
    pub fn origin(&self) -> String {
        if let Some(handed_on) = self.cell_under(SOURCE) {
            return handed_on.into();
        }

        let mut text = self.place();
        for (heading, cell) in self.cells_under_headings() {
            if text.len() > MAX_ORIGIN_CHARS {
                break;
            }
            let labelled_cell = [" | ", heading, ": ", cell]
                .into_iter()
                .flat_map(str::chars);
            text.extend(labelled_cell.take(MAX_ORIGIN_CHARS));
        }
        text.replace(['\r', '\n'], " ")
    }

    /// How many of the fields that could be read in `earlier` are now different.
    pub fn changes_from(&self, earlier: &Self) -> usize {
        self.comparable_fields()
            .into_iter()
            .zip(earlier.comparable_fields())
            .filter(|(now, before)| before.is_some() && now != before)
            .count()
    }

    /// Whether both rows could come from the same column of rates, on a line that has several. They
    /// may differ in beam or device, since a typo there may have been mended, but then the rate
    /// must be as before.
    pub fn is_same_column_as(&self, earlier: &Self) -> bool {
        let agrees = |now: String, before: String| before.is_empty() || now == before;
        let keeps_beam = agrees(self.beam.to_lowercase(), earlier.beam.to_lowercase());
        let keeps_device = agrees(self.device.key(), earlier.device.key());
        let keeps_tolerance = earlier.tolerance.is_none() || earlier.tolerance == self.tolerance;
        keeps_tolerance && ((keeps_beam && keeps_device) || self.gpr == earlier.gpr)
    }

    /// Whether this row is `earlier` with one cell mended in the sheet itself. A changed rate makes
    /// it another result.
    pub fn mends_in_place(&self, earlier: &Self) -> bool {
        // The line number alone proves nothing: where each measurement is exported by itself, every
        // row is on the same line. Such a row has no neighbour.
        let has_same_neighbour = (self.line_above.is_some()
            && self.line_above == earlier.line_above)
            || (self.line_below.is_some() && self.line_below == earlier.line_below);
        // If a cell could not be read, that is the one to mend, and no other may change.
        let allowed_changes = if earlier.unread.is_empty() { 1 } else { 0 };

        self.line == earlier.line
            && self.headings == earlier.headings
            && has_same_neighbour
            && self.keeps_the_rate_of(earlier)
            && self.changes_from(earlier) <= allowed_changes
    }

    /// "9O.5" may become 90.5, and "pending" anything, but neither "84.1 FAIL" nor "FAIL" may
    /// become 97: that would be a repeat.
    fn keeps_the_rate_of(&self, earlier: &Self) -> bool {
        let Some(unread) = earlier.unread.get(&Field::Gpr) else {
            return earlier.gpr == self.gpr;
        };
        let earlier_digits = nonzero_digits(unread);
        if earlier_digits.is_empty() {
            return !is_failing_verdict(unread);
        }
        self.gpr
            .is_some_and(|gpr| nonzero_digits(&gpr.to_string()) == earlier_digits)
    }

    /// The id of the waiting result that this row of a list of problems stands for.
    pub fn waiting_id(&self) -> Option<Digest> {
        self.cell_under(WAITING_ID)?.parse().ok()
    }

    /// Does nothing if the row has a problem already: the first that is found stays.
    pub(super) fn add_problem(&mut self, kind: ProblemKind, message: impl Into<String>) {
        if self.problem.is_none() {
            let message = message.into();
            self.problem = Some(Problem { kind, message });
        }
    }

    /// Marks the field as unread. A list of problems shows `text` in its place.
    pub(super) fn refuse(&mut self, field: Field, text: &str, message: impl Into<String>) {
        self.unread.insert(field, text.into());
        self.add_problem(ProblemKind::Unreadable, message);
    }

    pub(super) fn refuse_tolerance(&mut self, dose: &str, distance: &str) {
        let message = format!("{dose:?} and {distance:?} are not a dose difference and a distance");
        self.refuse(Field::Criterion, &format!("{dose}/{distance}"), message);
    }

    /// Refuses the rate unless the kind of analysis is gamma.
    pub(super) fn check_is_gamma(&mut self, analysis: &str, rate: &str) -> bool {
        let lower = analysis.to_lowercase();
        let is_gamma = lower.contains("gamma") || lower.contains("γ");
        if !is_gamma {
            self.unread.insert(Field::Analysis, analysis.into());
            self.unread.insert(Field::Gpr, rate.into());
            let message = format!("{analysis:?} is not a gamma analysis");
            self.add_problem(ProblemKind::NotGamma, message);
        }
        is_gamma
    }

    pub fn problem_kind(&self) -> Option<ProblemKind> {
        self.problem.as_ref().map(|problem| problem.kind)
    }

    pub fn day(&self) -> Option<NaiveDate> {
        self.date.map(|date| date.date())
    }

    /// The same for rows that name their plan alike. None if the row names no plan.
    pub fn plan_key(&self) -> Option<String> {
        let patient = self.patient_id.trim_start_matches('0');
        let names = [
            &self.psqa_id,
            &self.sop_instance_uid,
            patient,
            &self.plan_label,
        ];
        if names.iter().all(|name| name.is_empty()) {
            return None;
        }
        Some(names.join("\n").to_lowercase())
    }

    pub(super) fn repeat_key(&self) -> RepeatKey {
        let criterion = (self.tolerance, self.normalisation, self.dose_threshold);
        RepeatKey(Digest::of_parts([
            self.plan_key().unwrap_or_default(),
            self.beam.to_lowercase(),
            self.device.key(),
            format!("{:?}", (criterion, self.day(), self.attempt)),
        ]))
    }
}

/// The lowest number anywhere in the text. One up to 1 is taken for a fraction.
fn lowest_percentage_in(text: &str) -> Option<f64> {
    let in_percent = |number: f64| {
        if number <= 1.0 {
            100.0 * number
        } else {
            number
        }
    };
    text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',')
        .filter_map(|digits| digits.replace(',', ".").parse().ok())
        .map(in_percent)
        .reduce(f64::min)
}

fn lower_case_if_filled(text: &str) -> Option<String> {
    if text.is_empty() {
        None
    } else {
        Some(text.to_lowercase())
    }
}

fn nonzero_digits(text: &str) -> String {
    text.chars().filter(|c| ('1'..='9').contains(c)).collect()
}

/// Fills in [`Row::line_above`] and [`Row::line_below`]. The rows must be in the sheet's order.
pub(super) fn note_neighbours(rows: &mut [Row]) {
    let rows_by_line: Vec<&mut [Row]> = rows
        .chunk_by_mut(|row, next| row.line == next.line)
        .collect();
    let hashes: Vec<Digest> = rows_by_line
        .iter()
        .map(|rows| Digest::of_parts(rows[0].cells.iter()))
        .collect();

    for (index, rows) in rows_by_line.into_iter().enumerate() {
        for row in rows {
            row.line_above = index.checked_sub(1).map(|above| hashes[above]);
            row.line_below = hashes.get(index + 1).copied();
        }
    }
}
