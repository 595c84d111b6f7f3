//! Lines that hold no result: titles, notes and totals. They may still say how the rows were
//! measured, as may a row's remark.

use super::columns::Columns;
use super::devices::KnownDevice;
use super::mapping::Field;
use super::numbers;
use super::statement::Statement;
use super::table::{Line, has_digit, is_blank, is_one_of, words};
use super::verdicts::is_failing_verdict;
use crate::domain::gamma::{Normalisation, Tolerance};

/// The first word of a line that sums up the rows.
const TOTALS: [&str; 14] = [
    "mean",
    "average",
    "avg",
    "median",
    "min",
    "minimum",
    "max",
    "maximum",
    "sd",
    "std",
    "stdev",
    "count",
    "total",
    "mittelwert",
];
/// These show that a text is about a gamma analysis.
const GAMMA_WORDS: [&str; 7] = [
    "gamma",
    "γ",
    "normalisation",
    "normalization",
    "normalised",
    "normalized",
    "global",
];
/// These add nothing to a remark, as in "measured with EPID".
const FILLERS: [&str; 5] = ["only", "measured", "with", "on", "using"];
/// No clinic's limit fails a rate from here up.
const SURE_PASS_PERCENT: f64 = 97.0;

/// The [`Mention::place`] of what a row's remark says.
pub const ITS_REMARK: &str = "its remark";

/// A value that a note gives.
#[derive(Debug, Clone)]
pub struct Mention<T> {
    pub value: T,
    /// Where it stands, as in "line 3".
    pub place: String,
}

fn mention<T>(value: Option<T>, place: &str) -> Option<Mention<T>> {
    value.map(|value| Mention {
        value,
        place: place.into(),
    })
}

/// What a title, a note or a remark says about how the rows were measured.
#[derive(Debug, Clone, Default)]
pub struct Note {
    pub tolerance: Option<Mention<Tolerance>>,
    pub normalisation: Option<Mention<Normalisation>>,
    pub dose_threshold: Option<Mention<f64>>,
    pub device: Option<Mention<KnownDevice>>,
    /// Only from a text that is nothing but a beam's name.
    pub beam: Option<Mention<String>>,
    /// The place that speaks of local gamma, even if it speaks of global too.
    pub local_gamma: Option<String>,
}

impl Note {
    pub fn of(text: &str, place: &str) -> Self {
        let statement = Statement::of_prose(text);
        // "Local QA records" is not about gamma.
        let is_of_gamma = statement.tolerance.is_some()
            || statement.is_only_of_analysis()
            || statement.has_word(&GAMMA_WORDS);
        let names_threshold = words(text)
            .iter()
            .any(|word| word == "threshold" || word == "th");

        let mut note = Self {
            tolerance: mention(statement.tolerance, place),
            device: mention(statement.device, place),
            ..Self::default()
        };
        if is_of_gamma {
            note.normalisation = mention(statement.normalisation, place);
            if statement.normalisation == Some(Normalisation::Local)
                || statement.has_word(&["local"])
            {
                note.local_gamma = Some(place.into());
            }
        }
        if is_of_gamma || names_threshold {
            note.dose_threshold = mention(statement.dose_threshold, place);
        }
        if statement.has_only_words(&["only"]) {
            note.beam = mention(statement.beam, place);
        }
        note
    }

    pub fn of_line(line: &Line) -> Self {
        Self::of(&line.text(), &format!("line {}", line.number))
    }

    /// A remark is free text, and often tells of other measurements. It counts only if it is
    /// nothing but a criterion, a device or a beam, or if it speaks of local gamma.
    pub fn of_remark(text: &str) -> Self {
        let note = Self::of(text, ITS_REMARK);
        let statement = Statement::of_prose(text);
        // Arcs are often called by their direction.
        if is_one_of(text, &["cw", "ccw"]) {
            Self {
                beam: mention(Some(text.into()), ITS_REMARK),
                ..note
            }
        } else if statement.is_only_of_analysis() || statement.has_only_words(&FILLERS) {
            note
        } else {
            Self {
                local_gamma: note.local_gamma,
                ..Self::default()
            }
        }
    }

    /// Takes all that a later note says, and keeps the rest.
    pub fn update(&mut self, later: Self) {
        self.tolerance = later.tolerance.or(self.tolerance.take());
        self.normalisation = later.normalisation.or(self.normalisation.take());
        self.dose_threshold = later.dose_threshold.or(self.dose_threshold.take());
        self.device = later.device.or(self.device.take());
        self.beam = later.beam.or(self.beam.take());
        self.local_gamma = later.local_gamma.or(self.local_gamma.take());
    }
}

/// Whether a cell that is not read tells of a failure that the row's rate does not show: "FAIL"
/// beside a sure pass, or a lower rate as in "first try 84.1".
pub fn hides_a_failure(cell: &str, gpr: f64) -> bool {
    if is_failing_verdict(cell) {
        return gpr >= SURE_PASS_PERCENT;
    }
    // Most cells have no number, and taking each apart would be half the work of reading a sheet.
    if !cell.contains(char::is_numeric) {
        return false;
    }

    let statement = Statement::of_prose(cell);
    let is_lower_rate = |word: &String| {
        word.parse::<f64>()
            .is_ok_and(|rate| rate >= 50.0 && rate < gpr)
    };
    statement.has_word(&["failed", "first", "initially"])
        && statement.rest.iter().any(is_lower_rate)
}

/// Whether a line under the header is a note or a total. In doubt it is a row, which then gets a
/// problem.
pub fn is_note(line: &Line, columns: &Columns) -> bool {
    if columns.all_read().all(|column| is_blank(line.cell(column))) {
        return true;
    }

    let rate = cell_of(line, columns, Field::Gpr);
    if let [only_cell] = line.filled().collect::<Vec<_>>()[..] {
        let is_rate =
            rate.is_some_and(|cell| has_digit(cell) && Statement::of_criterion(cell).is_err());
        return !is_rate && !is_row_with_other_separator(only_cell);
    }

    for field in [
        Field::PatientId,
        Field::SopInstanceUid,
        Field::PsqaId,
        Field::Date,
    ] {
        if cell_of(line, columns, field).is_some_and(has_digit) {
            return false;
        }
    }

    let has_number = line
        .filled()
        .any(|cell| numbers::percentage(cell).is_some());
    is_total(line) || (rate.is_none() && !has_number)
}

/// The first of the field's cells that is not blank.
fn cell_of<'a>(line: &'a Line, columns: &Columns, field: Field) -> Option<&'a str> {
    columns
        .of(field)
        .iter()
        .map(|&column| line.cell(column))
        .find(|cell| !is_blank(cell))
}

/// A row that was written with another separator than the file's ends up in a single cell.
fn is_row_with_other_separator(cell: &str) -> bool {
    cell.matches([',', ';', '\t', '|']).count() >= 3 && has_digit(cell)
}

fn is_total(line: &Line) -> bool {
    let first_cell = line.filled().next().unwrap_or_default();
    words(first_cell)
        .first()
        .is_some_and(|word| TOTALS.contains(&word.as_str()))
}
