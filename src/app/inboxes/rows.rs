//! Which rows an inbox has brought before.
//!
//! Importing stores no result twice. But an old row of a growing sheet could now match a newer plan
//! as well, or be read with another `device`, and would then pass for a new one.

use std::collections::HashSet;

use chrono::NaiveDate;

use super::share::key_of;
use crate::app::base::{App, Result, failed};
use crate::app::erased;
use crate::app::results::Entered;
use crate::domain::digest::Digest;
use crate::formats::sheets::{ProblemKind, Row, Sheet};
use crate::store::format::{INBOX_ROWS, SETTLED, SeenRow};
use crate::store::{Change, Records};
use crate::system::clock;
use crate::system::settings::Inbox;

/// Leaves the rows that are new or still wait. An old row stays beside a new one of its plan and
/// day, since that shows the new one to be a repeat, and not a correction.
pub fn drop_those_dealt_with(records: &Records, inbox: &Inbox, rows: &mut Vec<Row>) -> Result<()> {
    let mut states = Vec::new();
    let mut open_days = HashSet::new();
    for row in rows.iter() {
        let seen = records.get(INBOX_ROWS, key(inbox, row))?;
        let is_open = match seen {
            None => true,
            Some(seen) => seen.has_waited && records.get(SETTLED, seen.id)?.is_none(),
        };
        if is_open {
            open_days.insert(plan_and_day(row));
        }
        let is_read_as_before = seen.is_some_and(|seen| seen.id == row.content_id());
        states.push((is_open, is_read_as_before));
    }

    let mut states = states.into_iter();
    rows.retain(|row| {
        let (is_open, is_read_as_before) = states.next().unwrap_or((true, false));
        is_open || (is_read_as_before && open_days.contains(&plan_and_day(row)))
    });
    Ok(())
}

/// A report that has such a row names the patient, so it is not kept with its other rows either.
pub fn drop_those_of_erased_patients(app: &App, sheet: &mut Sheet) -> Result<()> {
    if !erased::has_any(&app.store) {
        return Ok(());
    }
    if erased::drop_rows(app, &mut sheet.rows, clock::now())? > 0 {
        sheet.pdf = None;
        for row in &mut sheet.rows {
            row.pdf = None;
        }
    }
    Ok(())
}

/// For rows whose patient was erased after they were read. The next round reads their files again.
pub fn check_none_is_erased(app: &App, rows: &[Row]) -> Result<()> {
    if erased::has_any(&app.store) && erased::drop_rows(app, &mut rows.to_vec(), clock::now())? > 0
    {
        return Err(failed(
            "a patient was erased while a file of theirs was being read",
        ));
    }
    Ok(())
}

fn plan_and_day(row: &Row) -> (Option<String>, Option<NaiveDate>) {
    (row.plan_key(), row.day())
}

/// Gives whether a row that is new to the inbox waits to be mended.
pub fn remember(
    change: &mut Change,
    inbox: &Inbox,
    rows: &[Row],
    outcomes: &[Entered],
) -> Result<bool> {
    let mut needs_mending = false;
    for (row, outcome) in rows.iter().zip(outcomes) {
        let key = key(inbox, row);
        let before = change.get(INBOX_ROWS, key)?;
        let result = match outcome {
            Entered::New(record) => Some(record.key()),
            _ => before.and_then(|before| before.result),
        };
        let seen = SeenRow {
            result,
            id: row.content_id(),
            has_waited: matches!(outcome, Entered::Problem(_)),
        };
        if before != Some(seen) {
            change.put(INBOX_ROWS, key, &seen)?;
        }
        needs_mending |= before.is_none() && seen.has_waited && is_misread(row);
    }
    Ok(needs_mending)
}

/// Whether the row cannot be taken as it stands. One that is struck out counts too, since it may
/// have been stored before that.
pub fn is_misread(row: &Row) -> bool {
    row.problem_kind() != Some(ProblemKind::NotGamma) && row.entry().is_err()
}

/// It leaves out what the inbox's options may have supplied, so that it stays when those change.
pub fn key(inbox: &Inbox, row: &Row) -> (Digest, Digest) {
    let options = &inbox.options;
    let mut stated = row.clone();
    if options.device.as_ref() == Some(&row.device) {
        stated.device = Default::default();
    }
    stated.tolerance = unless_supplied(row.tolerance, options.tolerance);
    stated.normalisation = unless_supplied(row.normalisation, options.normalisation);
    stated.dose_threshold = unless_supplied(row.dose_threshold, options.dose_threshold);

    // A report is kept with its result, even if a sheet has brought that before.
    let parts = [stated.content_id()].into_iter().chain(row.pdf);
    let hash = Digest::of_parts(parts.map(|part| *part.as_bytes()));
    (key_of(&inbox.path), hash)
}

fn unless_supplied<T: PartialEq>(value: Option<T>, option: Option<T>) -> Option<T> {
    if value == option { None } else { value }
}
