//! Finds the columns that are left out, but might change what a row means.
//!
//! No list of synonyms is ever complete, so a column is judged by its heading, by its cells, and by
//! whether it alone tells the rows of one plan apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::columns::Columns;
use super::mapping::Field;
use super::row::Row;
use super::statement::Statement;
use super::table::{Heading, is_blank, is_one_of, key, words};
use super::vocabulary::{
    ANALYSES, BEAMS, CRITERIA, DEVICE_INITIALS, DEVICES, LATER_ATTEMPTS, LIMITS, NORMALISATIONS,
    NOT_ANALYSES, NOT_BEAMS, OUTCOMES, RATES, THRESHOLDS, TOLERANCES, VALIDITY, VERDICTS, has_any,
    is_remark, speaks_of_a_repeat,
};
use super::{numbers, problem_columns};

/// The doubtful columns, each with its reason. `values` has each column's cells that are not blank.
pub fn find(
    header: &[Heading],
    columns: &Columns,
    values: &[Vec<&str>],
    rows: &[Row],
) -> BTreeMap<usize, String> {
    let mut doubts = BTreeMap::new();
    let mut unknown = HashSet::new();
    for (column, heading) in header.iter().enumerate() {
        let is_known_harmless = is_remark(heading)
            || problem_columns::is_added(heading)
            || columns.layout.is_harmless(heading);
        if !columns.is_unclaimed(column) || values[column].is_empty() || is_known_harmless {
            continue;
        }

        let left_out = LeftOut {
            column,
            name: heading.full(),
            cells: &values[column],
            header,
            columns,
        };
        match left_out.judge(rows) {
            Finding::Harmless => {}
            Finding::Doubtful(reason) => {
                doubts.insert(column, reason);
            }
            Finding::Unknown => {
                unknown.insert(column);
            }
        }
    }
    doubts.extend(telling_rows_apart(&unknown, rows));
    doubts
}

enum Finding {
    Harmless,
    Doubtful(String),
    /// Doubtful only if it tells rows apart that are otherwise alike.
    Unknown,
}

/// A column that is left out, and the table around it.
struct LeftOut<'a> {
    column: usize,
    /// Its full heading.
    name: String,
    /// Those that are not blank. There is at least one.
    cells: &'a [&'a str],
    header: &'a [Heading],
    columns: &'a Columns,
}

impl LeftOut<'_> {
    fn judge(&self, rows: &[Row]) -> Finding {
        if self.repeats_heading_of_patients() {
            let reason = "it starts a second table, whose results must be moved under the first";
            return Finding::Doubtful(reason.into());
        }
        if self.holds_rates() {
            return self.judge_further_rates();
        }
        if let Some(what) = self.guess_by_heading().or_else(|| self.guess_by_cells()) {
            return Finding::Doubtful(format!("it looks like {what}"));
        }
        if self.is_side_note(rows) || self.is_outcome() || self.is_running_number(rows) {
            return Finding::Harmless;
        }
        Finding::Unknown
    }

    fn heading_has(&self, patterns: &[&str]) -> bool {
        has_any(&self.name, patterns)
    }

    fn all_cells(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.cells.iter().all(|cell| fits(cell))
    }

    /// Whether no column is read as the field.
    fn table_lacks(&self, field: Field) -> bool {
        !self.columns.has(field)
    }

    fn repeats_heading_of_patients(&self) -> bool {
        let mut patient_columns = self.columns.of(Field::PatientId).iter();
        patient_columns.any(|&column| key(&self.header[column].full()) == key(&self.name))
    }

    /// Whether most cells look like passing rates, under a heading that allows for that. A column
    /// without a heading must come right after a column of rates.
    fn holds_rates(&self) -> bool {
        let may_be_rates = if self.name.is_empty() {
            self.column > 0 && self.columns.field_of(self.column - 1) == Some(Field::Gpr)
        } else {
            self.heading_has(RATES) || Statement::of_label(&self.name).tolerance.is_some()
        };
        let is_another_figure = [OUTCOMES, LIMITS, CRITERIA, THRESHOLDS]
            .iter()
            .any(|patterns| self.heading_has(patterns));
        if !may_be_rates || is_another_figure {
            return false;
        }

        let rates = self
            .cells
            .iter()
            .filter(|cell| numbers::looks_like_a_rate(cell));
        2 * rates.count() > self.cells.len()
    }

    /// A user who names a column of rates has chosen among them, so the others may be left out.
    /// But a repeat must not be stored without its first attempt.
    fn judge_further_rates(&self) -> Finding {
        if !self.columns.is_named_by_user(Field::Gpr) {
            return Finding::Doubtful("it looks like more passing rates".into());
        }

        let heads_a_repeat = |&column: &usize| has_any(&self.header[column].full(), LATER_ATTEMPTS);
        let only_repeats_are_read = self.columns.of(Field::Gpr).iter().all(heads_a_repeat);
        if only_repeats_are_read && !speaks_of_a_repeat(&self.name) {
            let reason =
                "it looks like the first attempt, of which only the repeat would be stored";
            return Finding::Doubtful(reason.into());
        }
        Finding::Harmless
    }

    /// What the heading suggests that the column is, if that matters.
    fn guess_by_heading(&self) -> Option<&'static str> {
        if self.is_rate_limit() {
            None
        } else if self.describes_a_repeat() {
            Some("the date or the device of a repeat, which needs a row of its own")
        } else if self.is_tick_for_a_device() && self.table_lacks(Field::Device) {
            Some("a tick for a QA device")
        } else if self.heads_beams() && self.table_lacks(Field::Beam) {
            Some("a beam")
        } else if self.heading_has(DEVICES) && self.table_lacks(Field::Device) {
            Some("a QA device")
        } else if self.heading_has(THRESHOLDS) {
            Some("a dose threshold")
        } else if self.heading_has(CRITERIA) || self.is_part_of_a_missing_criterion() {
            Some("a gamma criterion, or a part of one")
        } else if self.heads_normalisations() {
            Some("a normalisation")
        } else if self.heads_other_analyses() {
            Some("a kind of analysis")
        } else if self.heading_has(VALIDITY) {
            Some("a mark for results that do not count")
        } else {
            None
        }
    }

    fn is_rate_limit(&self) -> bool {
        let is_limit =
            |cell: &str| numbers::is_rate_limit(cell.trim_start_matches(['>', '≥', '=']));
        self.all_cells(is_limit) && (self.heading_has(&["pass*"]) || self.heading_has(LIMITS))
    }

    /// As "Repeat date" does, beside a column of repeated rates.
    fn describes_a_repeat(&self) -> bool {
        speaks_of_a_repeat(&self.name)
            && self.columns.of(Field::Gpr).len() > 1
            && (self.heading_has(&["date"]) || self.heading_has(DEVICES))
    }

    fn is_tick_for_a_device(&self) -> bool {
        let names_a_device = is_one_of(&self.name, DEVICE_INITIALS)
            || Statement::of_label(&self.name).device.is_some();
        let is_tick = |cell: &str| is_one_of(cell, &["x", "y", "yes", "1", "true", ""]);
        names_a_device && self.all_cells(is_tick)
    }

    fn heads_beams(&self) -> bool {
        self.heading_has(BEAMS) && !self.heading_has(NOT_BEAMS)
    }

    fn is_part_of_a_missing_criterion(&self) -> bool {
        let is_a_dose = self.heading_has(&["gy", "cgy", "fraction", "fx", "point"]);
        self.table_lacks(Field::Criterion)
            && self.table_lacks(Field::Distance)
            && self.heading_has(TOLERANCES)
            && !is_a_dose
            && numbers::are_tolerances(self.cells)
    }

    fn heads_normalisations(&self) -> bool {
        self.heading_has(NORMALISATIONS)
            && !self.heading_has(&["dose", "point"])
            && !self.is_outcome()
    }

    /// Whether the column names each row's analysis, and some are not plain gamma.
    fn heads_other_analyses(&self) -> bool {
        self.heading_has(ANALYSES)
            && !self.heading_has(NOT_ANALYSES)
            && !self.all_cells(is_plain_gamma)
    }

    /// What the cells suggest that the column is, if that matters.
    fn guess_by_cells(&self) -> Option<&'static str> {
        let is_device_initials = |cell: &str| is_one_of(cell, DEVICE_INITIALS);
        if self.all_cells(is_g_or_l) && self.table_lacks(Field::Normalisation) {
            Some("a normalisation")
        } else if self.all_cells(is_device_initials) && self.table_lacks(Field::Device) {
            Some("a QA device")
        } else if self.all_cells(is_bare_criterion) && self.table_lacks(Field::Criterion) {
            Some("a gamma criterion")
        } else {
            self.cells.iter().find_map(|cell| self.guess_by_words(cell))
        }
    }

    /// What the words in a single cell suggest that the column is.
    fn guess_by_words(&self, cell: &str) -> Option<&'static str> {
        if !cell.contains(char::is_alphabetic) {
            return None;
        }
        let other_analyses = [
            "dta",
            "gc",
            "dd",
            "rel",
            "relative",
            "dosedifference",
            "chi",
        ];
        let statement = Statement::of_prose(cell);
        let is_short = statement.rest.len() <= 1;

        if statement.tolerance.is_some() && statement.is_only_of_analysis() {
            Some("a gamma criterion")
        } else if statement.normalisation.is_some()
            && (statement.is_only_of_analysis() || statement.has_word(&["gamma"]))
        {
            Some("a normalisation")
        } else if is_short && statement.device.is_some() && self.table_lacks(Field::Device) {
            Some("a QA device")
        } else if is_short && statement.beam.is_some() && self.table_lacks(Field::Beam) {
            Some("a beam")
        } else if is_one_of(cell, &other_analyses) {
            Some("a kind of analysis")
        } else if is_short && has_any(cell, VALIDITY) && key(cell) != "valid" {
            Some("a mark for results that do not count")
        } else {
            None
        }
    }

    /// A few cells without a heading are notes beside the table, unless they are numbers that
    /// adjoin it.
    fn is_side_note(&self, rows: &[Row]) -> bool {
        let is_sparse = 2 * self.cells.len() <= rows.len();
        let adjoins_table = self.column > 0 && !self.header[self.column - 1].text.is_empty();
        let has_words = self
            .cells
            .iter()
            .any(|cell| cell.contains(char::is_alphabetic));
        self.name.is_empty() && is_sparse && (has_words || !adjoins_table)
    }

    /// Whether the column holds something that the measurement gave, such as a mean or a verdict.
    fn is_outcome(&self) -> bool {
        self.heading_has(OUTCOMES)
            || self.heading_has(VERDICTS)
            || self.all_cells(|cell| is_one_of(cell, VERDICTS))
    }

    /// Whether every line has a number that only rises, through several plans. A beam's number
    /// would start again.
    fn is_running_number(&self, rows: &[Row]) -> bool {
        let headings = [
            "", "no", "nr", "n", "row", "index", "id", "sn", "qano", "qaid",
        ];
        if !is_one_of(&self.name, &headings) {
            return false;
        }
        let line_count = rows.chunk_by(|row, next| row.line == next.line).count();
        self.cells.len() >= line_count && are_rising_numbers(self.cells) && has_several_plans(rows)
    }
}

fn is_plain_gamma(cell: &str) -> bool {
    let plain_words = ["gamma", "γ", "absolute", "abs"];
    words(cell)
        .iter()
        .all(|word| plain_words.contains(&word.as_str()))
}

/// Short for global or local.
fn is_g_or_l(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("g") || cell.eq_ignore_ascii_case("l")
}

/// Such as `3/2`.
fn is_bare_criterion(cell: &str) -> bool {
    cell.contains('/') && numbers::are_tolerances(&cell.split('/').collect::<Vec<_>>())
}

fn are_rising_numbers(cells: &[&str]) -> bool {
    let numbers: Option<Vec<u64>> = cells.iter().map(|cell| cell.parse().ok()).collect();
    numbers.is_some_and(|numbers| numbers.is_sorted_by(|number, next| number < next))
}

fn has_several_plans(rows: &[Row]) -> bool {
    rows.windows(2)
        .any(|pair| pair[0].plan_key() != pair[1].plan_key())
}

/// Finds rows that would be stored as repeats of one measurement on one day, and gives the
/// `unknown` columns in which they differ.
fn telling_rows_apart(unknown: &HashSet<usize>, rows: &[Row]) -> BTreeMap<usize, String> {
    let mut doubts = BTreeMap::new();
    if unknown.is_empty() {
        return doubts;
    }

    let mut latest_rows = HashMap::new();
    for row in rows {
        if row.gpr.is_none() || row.plan_key().is_none() {
            continue;
        }
        let Some(earlier) = latest_rows.insert(row.repeat_key(), row) else {
            continue;
        };
        for column in 0..row.cells.len().max(earlier.cells.len()) {
            if unknown.contains(&column)
                && comparable_cell(earlier, column) != comparable_cell(row, column)
            {
                doubts.entry(column).or_insert_with(|| {
                    format!(
                        "lines {} and {} are of one plan and day, and differ in it",
                        earlier.line, row.line
                    )
                });
            }
        }
    }
    doubts
}

/// In lower case, and None if it is blank.
fn comparable_cell(row: &Row, column: usize) -> Option<String> {
    let cell = row.cells.get(column).filter(|cell| !is_blank(cell))?;
    Some(cell.to_lowercase())
}
