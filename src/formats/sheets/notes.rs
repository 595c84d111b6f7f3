//! Lines that hold no result: titles, notes and totals. They may still say how the rows were measured.

use super::columns::Columns;
use super::devices::KnownDevice;
use super::mapping::Field;
use super::numbers;
use super::statement::Statement;
use super::table::{Line, is_blank, key, words};
use crate::domain::gamma::{Normalisation, Tolerance};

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

/// As in "measured with EPID".
const FILLERS: [&str; 5] = ["only", "measured", "with", "on", "using"];
/// No clinic's limit fails a rate from here up.
const SURE_PASS: f64 = 97.0;

/// The place of what a row's own remark says.
pub const ITS_REMARK: &str = "its remark";

/// A value, and where it stands, as in "line 3".
#[derive(Debug, Clone)]
pub struct Said<T> {
    pub value: T,
    pub place: String,
}

/// What some text outside the columns that are read says of the analysis.
#[derive(Debug, Clone, Default)]
pub struct Note {
    pub tolerance: Option<Said<Tolerance>>,
    pub normalisation: Option<Said<Normalisation>>,
    pub dose_threshold: Option<Said<f64>>,
    pub device: Option<Said<KnownDevice>>,
    /// Only from a text that is nothing but a beam's name.
    pub beam: Option<Said<String>>,
    /// Where local gamma is spoken of, even if global is too.
    pub local_gamma: Option<String>,
}

fn said<T>(value: Option<T>, place: &str) -> Option<Said<T>> {
    value.map(|value| Said {
        value,
        place: place.into(),
    })
}

impl Note {
    pub fn of(text: &str, place: &str) -> Self {
        let statement = Statement::of_prose(text);
        // "Local QA records" is not about gamma.
        let is_of_gamma = statement.tolerance.is_some()
            || statement.is_only_of_analysis()
            || statement.has_word(&[
                "gamma",
                "γ",
                "normalisation",
                "normalization",
                "normalised",
                "normalized",
                "global",
            ]);
        let normalisation = statement.normalisation.filter(|_| is_of_gamma);
        let says_local = normalisation == Some(Normalisation::Local)
            || (is_of_gamma && statement.has_word(&["local"]));
        let names_threshold = words(text)
            .iter()
            .any(|word| word == "threshold" || word == "th");
        Self {
            tolerance: said(statement.tolerance, place),
            normalisation: said(normalisation, place),
            dose_threshold: said(
                statement
                    .dose_threshold
                    .filter(|_| is_of_gamma || names_threshold),
                place,
            ),
            device: said(statement.device, place),
            beam: said(
                statement
                    .beam
                    .filter(|_| statement.rest.iter().all(|word| word == "only")),
                place,
            ),
            local_gamma: says_local.then(|| place.into()),
        }
    }

    /// A remark is free text, and often tells of other measurements. It counts only if it is nothing but a criterion,
    /// a device or a beam, or if it speaks of local gamma.
    pub fn of_remark(text: &str) -> Self {
        let note = Self::of(text, ITS_REMARK);
        let statement = Statement::of_prose(text);
        // Arcs are often called by their direction.
        if ["cw", "ccw"].contains(&key(text).as_str()) {
            Self {
                beam: said(Some(text.into()), ITS_REMARK),
                ..note
            }
        } else if statement.is_only_of_analysis()
            || statement
                .rest
                .iter()
                .all(|word| FILLERS.contains(&word.as_str()))
        {
            note
        } else {
            Self {
                local_gamma: note.local_gamma,
                ..Self::default()
            }
        }
    }

    /// Takes what a later note says in place of what this one said.
    pub fn update(&mut self, later: Self) {
        self.tolerance = later.tolerance.or(self.tolerance.take());
        self.normalisation = later.normalisation.or(self.normalisation.take());
        self.dose_threshold = later.dose_threshold.or(self.dose_threshold.take());
        self.device = later.device.or(self.device.take());
        self.beam = later.beam.or(self.beam.take());
        self.local_gamma = later.local_gamma.or(self.local_gamma.take());
    }
}

/// Whether a cell that is not read tells of a failure that the row's own rate does not show.
pub fn hides_a_failure(cell: &str, gpr: f64) -> bool {
    if ["fail", "failed"].contains(&key(cell).as_str()) {
        return gpr >= SURE_PASS;
    }
    let statement = Statement::of_prose(cell);
    let is_lower_rate = |word: &String| {
        word.parse::<f64>()
            .is_ok_and(|rate| rate >= 50.0 && rate < gpr)
    };
    statement.has_word(&["failed", "first", "initially"])
        && statement.rest.iter().any(is_lower_rate)
}

/// Whether a line under the header is a note or a total. In doubt it is a row, which then gets a problem.
pub fn is_note(line: &Line, columns: &Columns) -> bool {
    let filled = |field| {
        columns
            .of(field)
            .iter()
            .map(|&column| line.cell(column))
            .find(|cell| !is_blank(cell))
    };
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    if columns.all_read().all(|column| is_blank(line.cell(column))) {
        return true;
    }
    if let [only] = line.filled().collect::<Vec<_>>()[..] {
        let has_other_separator =
            only.matches([',', ';', '\t', '|']).count() >= 3 && has_digit(only);
        let is_rate = filled(Field::Gpr)
            .is_some_and(|cell| has_digit(cell) && Statement::of_criterion(cell).is_err());
        return !has_other_separator && !is_rate;
    }
    let names_plan = [Field::PatientId, Field::SopInstanceUid, Field::PsqaId]
        .into_iter()
        .filter_map(filled)
        .any(has_digit);
    if names_plan || filled(Field::Date).is_some_and(has_digit) {
        return false;
    }
    let first_words = words(line.filled().next().unwrap_or_default());
    let is_total = first_words
        .first()
        .is_some_and(|word| TOTALS.contains(&word.as_str()));
    let has_number = line
        .filled()
        .any(|cell| numbers::percentage(cell, 0.0).is_some());
    is_total || (filled(Field::Gpr).is_none() && !has_number)
}
