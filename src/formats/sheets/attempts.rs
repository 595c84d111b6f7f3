//! Keeps the first attempt first. Attempts of one day without times count in the order in which they are entered, so a
//! repeat must never be entered before the failure that it repeats.

use std::collections::HashMap;

use chrono::{NaiveDate, NaiveTime};

use super::dates::possible_days;
use super::mapping::Field;
use super::row::{ProblemKind, Row};
use super::table::key;
use crate::domain::gamma::device_key;

/// A cell under "Attempt" or "Repeat".
pub fn number(text: &str) -> Result<u32, String> {
    let key = key(text);
    match key.as_str() {
        "first" | "initial" | "original" | "no" | "n" | "false" => Ok(1),
        "second" | "repeat" | "retest" | "remeasure" | "remeasured" | "yes" | "y" | "x"
        | "true" => Ok(2),
        "third" => Ok(3),
        _ => {
            let digits = text
                .strip_suffix(".0")
                .unwrap_or(text)
                .trim_start_matches('#');
            let number = digits
                .trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', '.'])
                .parse();
            number.map_err(|_| format!("{text:?} is not the number of an attempt"))
        }
    }
}

/// Sorts the rows into the order in which they are to be entered, and holds back those whose place is in doubt.
pub fn put_in_order(rows: &mut [Row]) {
    if is_newest_first(rows) {
        doubt_order_within_days(rows);
    }
    rows.sort_by_key(|row| row.attempt.unwrap_or(1));
    hold_back_repeats(rows);
}

fn day(row: &Row) -> Option<NaiveDate> {
    row.date.map(|date| date.date())
}

fn has_time(row: &Row) -> bool {
    row.date.is_some_and(|date| date.time() != NaiveTime::MIN)
}

fn is_newest_first(rows: &[Row]) -> bool {
    let mut days: Vec<NaiveDate> = rows.iter().filter_map(day).collect();
    days.dedup();
    days.len() >= 3 && days.is_sorted_by(|a, b| a > b)
}

/// Such a sheet may have grown at the top, or have been sorted, which leaves each day's rows as they were.
fn doubt_order_within_days(rows: &mut [Row]) {
    let mut repeats = HashMap::<_, Vec<usize>>::new();
    for (index, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.problem.is_none())
    {
        repeats
            .entry((row.plan_key(), row.analysis_key(), day(row), row.attempt))
            .or_default()
            .push(index);
    }
    for indices in repeats.into_values() {
        let rates_differ = indices
            .iter()
            .any(|&index| rows[index].gpr != rows[indices[0]].gpr);
        if rates_differ && !indices.iter().all(|&index| has_time(&rows[index])) {
            for index in indices {
                let message = "the sheet has its newest rows first, so the order of this day's attempts is unclear; \
                               number them under \"attempt\"";
                rows[index].object(ProblemKind::Unreadable, message);
                rows[index].unread.insert(Field::Attempt, "?".into());
            }
        }
    }
}

/// Whether the row would be a result once it is mended. An empty rate or "pending" would not.
fn is_attempt_with_problem(row: &Row) -> bool {
    let unread_rate = row
        .unread
        .get(&Field::Gpr)
        .is_some_and(|text| text.contains(|c| ('1'..='9').contains(&c)));
    let can_be_mended = |kind| matches!(kind, ProblemKind::Unreadable | ProblemKind::Suspect);
    row.problem
        .as_ref()
        .is_some_and(|problem| can_be_mended(problem.kind))
        && (row.gpr.is_some() || unread_rate)
}

/// The days that the row may turn out to be of. None stands for any day.
fn days_or_any(row: &Row) -> Vec<Option<NaiveDate>> {
    let possible = row
        .unread
        .get(&Field::Date)
        .map(|text| possible_days(text))
        .unwrap_or_default();
    if possible.is_empty() {
        vec![day(row)]
    } else {
        possible.into_iter().map(Some).collect()
    }
}

fn hold_back_repeats(rows: &mut [Row]) {
    struct Earlier {
        line: usize,
        has_time: bool,
    }
    // A part of the key is None where the earlier row could not be read, and so could be anything.
    let mut problems = HashMap::new();
    for row in rows {
        let Some(plan) = row.plan_key() else { continue };
        let subject = format!("{plan}\n{}", row.beam.to_lowercase());
        let device = Some(device_key(&row.device)).filter(|device| !device.is_empty());
        if is_attempt_with_problem(row) {
            for day in days_or_any(row) {
                let earlier = Earlier {
                    line: row.line,
                    has_time: has_time(row),
                };
                problems
                    .entry((subject.clone(), day, device.clone(), row.tolerance))
                    .or_insert(earlier);
            }
            continue;
        } else if row.problem.is_some() || problems.is_empty() {
            continue;
        }
        for day in [day(row), None] {
            for device in [device.clone(), None] {
                for tolerance in [row.tolerance, None] {
                    if let Some(earlier) =
                        problems.get(&(subject.clone(), day, device.clone(), tolerance))
                        && !(earlier.has_time && has_time(row))
                    {
                        let message = format!(
                            "it may repeat the attempt on line {}, which must be mended first",
                            earlier.line
                        );
                        row.object(ProblemKind::AfterProblem, message);
                    }
                }
            }
        }
    }
}
