//! Keeps the first attempt first. Attempts of one day without times count in the order in which
//! they are entered, so a repeat must never be entered before the failure that it repeats.

use std::collections::HashMap;

use chrono::{NaiveDate, NaiveTime};

use super::dates::possible_days;
use super::mapping::Field;
use super::row::{ProblemKind, RepeatKey, Row};
use super::table::key;
use crate::domain::gamma::Tolerance;
use crate::domain::names::DeviceName;

/// Reads a cell under "Attempt" or "Repeat", such as "2", "#2", "2nd" or "retest".
pub fn parse_number(text: &str) -> Result<u32, String> {
    match key(text).as_str() {
        "first" | "initial" | "original" | "no" | "n" | "false" => Ok(1),
        "second" | "repeat" | "retest" | "remeasure" | "remeasured" | "yes" | "y" | "x"
        | "true" => Ok(2),
        "third" => Ok(3),
        _ => {
            let ordinal_endings = ['s', 't', 'n', 'd', 'r', 'h', '.'];
            let digits = text
                .strip_suffix(".0")
                .unwrap_or(text)
                .trim_start_matches('#')
                .trim_end_matches(ordinal_endings);
            digits
                .parse()
                .map_err(|_| format!("{text:?} is not the number of an attempt"))
        }
    }
}

/// Sorts the rows into the order in which they are to be entered, and holds back those whose place
/// is in doubt.
pub fn put_in_order(rows: &mut [Row]) {
    if is_newest_first(rows) {
        doubt_order_within_days(rows);
    }
    rows.sort_by_key(|row| row.attempt.unwrap_or(1));
    hold_back_repeats(rows);
}

fn has_time(row: &Row) -> bool {
    row.date.is_some_and(|date| date.time() != NaiveTime::MIN)
}

fn is_newest_first(rows: &[Row]) -> bool {
    let mut days: Vec<NaiveDate> = rows.iter().filter_map(Row::day).collect();
    days.dedup();
    days.len() >= 3 && days.is_sorted_by(|day, next| day > next)
}

/// A sheet with its newest rows first may have grown at the top, so that a day's first attempt is
/// its lowest row. Or it was sorted by date, which leaves the first attempt on top. We cannot tell,
/// so attempts with different rates get a problem, unless their times order them.
fn doubt_order_within_days(rows: &mut [Row]) {
    let mut repeats = HashMap::<RepeatKey, Vec<usize>>::new();
    for (index, row) in rows.iter().enumerate() {
        if row.problem.is_none() {
            repeats.entry(row.repeat_key()).or_default().push(index);
        }
    }

    let message = "the sheet has its newest rows first, so the order of this day's attempts is \
                   unclear; number them under \"attempt\"";
    for indices in repeats.into_values() {
        let first_rate = rows[indices[0]].gpr;
        let rates_differ = indices.iter().any(|&index| rows[index].gpr != first_rate);
        let all_have_times = indices.iter().all(|&index| has_time(&rows[index]));
        if rates_differ && !all_have_times {
            for index in indices {
                rows[index].add_problem(ProblemKind::Unreadable, message);
                rows[index].unread.insert(Field::Attempt, "?".into());
            }
        }
    }
}

/// What a row is an attempt at. A part is None if it could not be read, and so could be anything.
#[derive(PartialEq, Eq, Hash)]
struct AttemptKey {
    plan_and_beam: String,
    day: Option<NaiveDate>,
    device: Option<DeviceName>,
    tolerance: Option<Tolerance>,
}

/// An attempt that cannot be entered until it is mended.
struct Unmended {
    line: usize,
    has_time: bool,
}

/// Gives a problem to each sound row that may repeat an earlier attempt that has one.
fn hold_back_repeats(rows: &mut [Row]) {
    let mut unmended = HashMap::new();
    for row in rows {
        let Some(plan) = row.plan_key() else { continue };
        let plan_and_beam = format!("{plan}\n{}", row.beam.to_lowercase());

        if is_attempt_with_problem(row) {
            for day in days_once_mended(row) {
                let key = AttemptKey {
                    plan_and_beam: plan_and_beam.clone(),
                    day,
                    device: device_of(row),
                    tolerance: row.tolerance,
                };
                unmended.entry(key).or_insert(Unmended {
                    line: row.line,
                    has_time: has_time(row),
                });
            }
        } else if row.problem.is_none()
            && let Some(line) = line_repeated_by(row, &plan_and_beam, &unmended)
        {
            let message =
                format!("it may repeat the attempt on line {line}, which must be mended first");
            row.add_problem(ProblemKind::AfterProblem, message);
        }
    }
}

/// The line of an unmended attempt that the row may repeat. If both have a time, that orders them,
/// and the row need not wait.
fn line_repeated_by(
    row: &Row,
    plan_and_beam: &str,
    unmended: &HashMap<AttemptKey, Unmended>,
) -> Option<usize> {
    if unmended.is_empty() {
        return None;
    }
    let devices = [device_of(row), None];
    for day in [row.day(), None] {
        for device in &devices {
            for tolerance in [row.tolerance, None] {
                let key = AttemptKey {
                    plan_and_beam: plan_and_beam.into(),
                    day,
                    device: device.clone(),
                    tolerance,
                };
                if let Some(earlier) = unmended.get(&key)
                    && !(earlier.has_time && has_time(row))
                {
                    return Some(earlier.line);
                }
            }
        }
    }
    None
}

fn device_of(row: &Row) -> Option<DeviceName> {
    if row.device.key().is_empty() {
        None
    } else {
        Some(row.device.clone())
    }
}

/// Whether the row would be a result once it is mended. An empty rate or "pending" would not.
fn is_attempt_with_problem(row: &Row) -> bool {
    let can_be_mended = matches!(
        row.problem_kind(),
        Some(ProblemKind::Unreadable | ProblemKind::Suspect)
    );
    let has_unread_number = row
        .unread
        .get(&Field::Gpr)
        .is_some_and(|text| text.contains(|c| ('1'..='9').contains(&c)));
    can_be_mended && (row.gpr.is_some() || has_unread_number)
}

/// The days that the row may turn out to be of. None stands for any day.
fn days_once_mended(row: &Row) -> Vec<Option<NaiveDate>> {
    let possible = match row.unread.get(&Field::Date) {
        Some(text) => possible_days(text),
        None => Vec::new(),
    };
    if possible.is_empty() {
        vec![row.day()]
    } else {
        possible.into_iter().map(Some).collect()
    }
}
