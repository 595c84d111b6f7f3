//! One result as a sheet states it, before it is matched to a plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::dates::DateOrder;
use super::mapping::Field;
use super::problem_file;
use super::table::{key, words};
use crate::domain::clinic::ClinicCriterion;
use crate::domain::digest::Digest;
use crate::domain::gamma::{Normalisation, Tolerance, device_key};

/// In the place of a rate. Any other text without a number may be a failure.
const NO_FAILURES: [&str; 10] = [
    "",
    "0",
    "pending",
    "todo",
    "tbd",
    "notdone",
    "notmeasured",
    "ok",
    "pass",
    "passed",
];
/// Beside a rate, or in a cell of their own.
const FAILURES: [&str; 4] = ["fail", "failed", "nok", "not"];

/// A result that has not yet been matched to a plan. Texts are empty where the row has none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub psqa_id: String,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub plan_label: String,
    pub beam: String,
    pub date: NaiveDateTime,
    pub device: String,
    pub tolerance: Tolerance,
    /// By default those of the criterion in the settings.
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub gpr: f64,
}

/// All that could be read of a result, whether or not it has a problem. What the options supplied is filled in.
/// A line with several columns of rates gives one row for each.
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
    pub device: String,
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
    pub cells: Arc<[String]>,
    /// Hashes of the cells of the results' lines above and below. They tell one sheet from another.
    pub line_above: Option<Digest>,
    pub line_below: Option<Digest>,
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

impl Row {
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

    /// By its own criterion's limit or, if that is unknown, by any.
    pub fn might_fail<'a>(&self, criteria: impl IntoIterator<Item = &'a ClinicCriterion>) -> bool {
        let Some(gpr) = self.lowest_possible_rate() else {
            return false;
        };
        let mut criteria: Vec<&ClinicCriterion> = criteria.into_iter().collect();
        let is_its_own =
            |listed: &&ClinicCriterion| Some(listed.criterion.tolerance) == self.tolerance;
        if criteria.iter().any(is_its_own) {
            criteria.retain(is_its_own);
        }
        criteria
            .iter()
            .any(|listed| listed.action_limit.is_failed_by(gpr))
    }

    /// Also from a cell such as "FAIL", "<90" or "74 (repeat tomorrow)". None if the row is no result.
    fn lowest_possible_rate(&self) -> Option<f64> {
        let kind = self.problem.as_ref().map(|problem| problem.kind);
        if matches!(kind, Some(ProblemKind::StruckOut | ProblemKind::NotGamma)) {
            return None;
        }
        let Some(text) = self.unread.get(&Field::Gpr) else {
            return self.gpr;
        };
        let numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        let numbers = numbers.filter_map(|number| number.replace(',', ".").parse::<f64>().ok());
        let lowest = numbers
            .map(|number| {
                if number <= 1.0 {
                    100.0 * number
                } else {
                    number
                }
            })
            .reduce(f64::min);
        let says_it_failed = text.contains('<')
            || words(text)
                .iter()
                .any(|word| FAILURES.contains(&word.as_str()));
        let has_failing_verdict = self
            .cells
            .iter()
            .any(|cell| FAILURES.contains(&key(cell).as_str()));
        match lowest {
            None if has_failing_verdict => Some(0.0),
            _ if NO_FAILURES.contains(&key(text).as_str()) => None,
            Some(rate) if !says_it_failed => Some(rate),
            _ => Some(0.0),
        }
    }

    /// Each filled cell, after its heading.
    pub fn cells_under_headings(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.headings.iter().zip(self.cells.iter());
        pairs
            .filter(|(_, cell)| !cell.is_empty())
            .map(|(heading, cell)| (heading.as_str(), cell.as_str()))
    }

    /// The same for a row that says the same, in whatever line, file or spelling.
    pub fn content_id(&self) -> Digest {
        let kind = self.problem.as_ref().map(|problem| problem.kind);
        // A row that has been struck out since is another row: it must not pass for the sound one.
        let is_struck_out = kind == Some(ProblemKind::StruckOut);
        let unread: Vec<String> = self
            .unread
            .iter()
            .map(|(field, text)| format!("{field}={text}"))
            .collect();
        let mut parts: Vec<String> = self
            .fields()
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect();
        parts.extend(unread);
        parts.push(is_struck_out.to_string());
        // Rows that leave out their patient, as the same as above, can be told apart only by where they stand.
        if [&self.psqa_id, &self.sop_instance_uid, &self.patient_id]
            .iter()
            .all(|name| name.is_empty())
        {
            parts.push(self.origin());
            parts.extend(self.line_above.map(|line| line.to_string()));
        }
        Digest::of_parts(parts)
    }

    /// None where a field could not be read.
    fn fields(&self) -> [Option<String>; 10] {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_lowercase());
        [
            text(&self.psqa_id),
            text(&self.sop_instance_uid),
            text(self.patient_id.trim_start_matches('0')),
            text(&self.plan_label),
            text(&self.beam),
            self.date.map(|date| date.to_string()),
            text(&device_key(&self.device)),
            self.tolerance.map(|tolerance| tolerance.to_string()),
            (self.normalisation.is_some() || self.dose_threshold.is_some())
                .then(|| format!("{:?} {:?}", self.normalisation, self.dose_threshold)),
            self.gpr.map(|gpr| gpr.to_string()),
        ]
    }

    /// The line of the first sheet that it came from, as text. A list of problems hands it on.
    pub fn origin(&self) -> String {
        problem_file::source(self)
    }

    /// How many of the fields that `earlier` could read are now different.
    pub fn changes_from(&self, earlier: &Self) -> usize {
        self.fields()
            .into_iter()
            .zip(earlier.fields())
            .filter(|(now, then)| then.is_some() && now != then)
            .count()
    }

    /// Whether both could be the same one of a line's rates. A mistyped beam or device may have been mended, but then
    /// the rate is as before.
    pub fn is_same_column_as(&self, earlier: &Self) -> bool {
        let agrees = |now: String, then: String| then.is_empty() || now == then;
        let is_of_the_same_thing = agrees(self.beam.to_lowercase(), earlier.beam.to_lowercase())
            && agrees(device_key(&self.device), device_key(&earlier.device));
        let has_the_criterion = earlier.tolerance.is_none() || earlier.tolerance == self.tolerance;
        has_the_criterion && (is_of_the_same_thing || self.gpr == earlier.gpr)
    }

    /// Whether it is `earlier` with one cell mended in the sheet itself. A changed rate makes it another result.
    pub fn mends_in_place(&self, earlier: &Self) -> bool {
        // Where each measurement is exported by itself, every row is on the same line, and has no neighbour.
        let has_same_neighbour = (self.line_above.is_some()
            && self.line_above == earlier.line_above)
            || (self.line_below.is_some() && self.line_below == earlier.line_below);
        let may_differ = usize::from(earlier.unread.is_empty());
        (self.line, &self.headings) == (earlier.line, &earlier.headings)
            && has_same_neighbour
            && self.keeps_the_rate_of(earlier)
            && self.changes_from(earlier) <= may_differ
    }

    /// "9O.5" may become 90.5, and "pending" anything, but "84.1 FAIL" not 97.
    fn keeps_the_rate_of(&self, earlier: &Self) -> bool {
        let Some(unread) = earlier.unread.get(&Field::Gpr) else {
            return earlier.gpr == self.gpr;
        };
        let digits = |text: &str| {
            text.chars()
                .filter(|c| ('1'..='9').contains(c))
                .collect::<String>()
        };
        digits(unread).is_empty()
            || self
                .gpr
                .is_some_and(|gpr| digits(&gpr.to_string()) == digits(unread))
    }

    /// The id of the waiting result that this row of a list of problems stands for.
    pub fn listed_as(&self) -> Option<Digest> {
        problem_file::waiting_id(self)
    }

    /// The first problem that is found stays.
    pub(super) fn object(&mut self, kind: ProblemKind, message: impl Into<String>) {
        self.problem.get_or_insert_with(|| Problem {
            kind,
            message: message.into(),
        });
    }

    /// The same for rows that name their plan alike. None if the row names no plan.
    pub(super) fn plan_key(&self) -> Option<String> {
        let patient = self.patient_id.trim_start_matches('0');
        let names = [
            &self.psqa_id,
            &self.sop_instance_uid,
            patient,
            &self.plan_label,
        ];
        names
            .iter()
            .any(|name| !name.is_empty())
            .then(|| names.join("\n").to_lowercase())
    }

    /// The same for a plan's rows that are repeats of each other.
    pub(super) fn analysis_key(&self) -> String {
        let (beam, device) = (self.beam.to_lowercase(), device_key(&self.device));
        format!(
            "{beam}\n{device}\n{:?}",
            (self.tolerance, self.normalisation, self.dose_threshold)
        )
    }
}

/// The rows must be in the sheet's order.
pub(super) fn note_neighbours(rows: &mut [Row]) {
    let mut lines: Vec<&mut [Row]> = rows.chunk_by_mut(|a, b| a.line == b.line).collect();
    let hashes: Vec<Digest> = lines
        .iter()
        .map(|line| Digest::of_parts(line[0].cells.iter()))
        .collect();
    for (index, line) in lines.iter_mut().enumerate() {
        for row in line.iter_mut() {
            row.line_above = index.checked_sub(1).map(|above| hashes[above]);
            row.line_below = hashes.get(index + 1).copied();
        }
    }
}
