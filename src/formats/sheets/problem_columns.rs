//! The columns that a list of problems has besides a row's fields. `problem_file` writes them, and
//! they are recognised when the list is imported.

use super::table::Heading;

/// Why the row was not stored.
pub const PROBLEM: &str = "psqa_problem";
/// The order of day and month in the first sheet, for a date that could not be read.
pub const DATE_ORDER: &str = "psqa_date_order";
/// Holds [`FRACTIONS`] if the first sheet's rates were fractions of 1.
pub const RATES: &str = "psqa_rates";
pub const FRACTIONS: &str = "fractions";
/// The row as the first sheet had it.
pub const SOURCE: &str = "psqa_source";
/// The waiting result that the row stands for.
pub const WAITING_ID: &str = "psqa_waiting_id";

pub fn is_problem_list(header: &[Heading]) -> bool {
    header.iter().any(|heading| heading.text == SOURCE)
}

/// Whether the column is one that only a list of problems has.
pub fn is_added(heading: &Heading) -> bool {
    [PROBLEM, DATE_ORDER, RATES, SOURCE, WAITING_ID].contains(&heading.text.as_str())
}
