//! Notices a row of a watched sheet that was changed after it was imported, as when its patient,
//! date or device is corrected. The new form is stored, and the old result would go on counting.

use std::collections::HashSet;

use super::rows;
use super::share::key_of;
use crate::app::alerts::{catalogue, raise};
use crate::app::base::Result;
use crate::app::results::Entered;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::sheets::Row;
use crate::qa::entry::repeats::is_same_day_and_kind;
use crate::store::format::{
    INBOX_ROWS, INBOX_SHEETS, MEASUREMENTS, MeasurementRecord, SETTLED, Settled,
};
use crate::store::{Change, Records};
use crate::system::settings::Inbox;

/// All rows of a sheet as it is now.
pub struct SheetRows {
    inbox: Digest,
    file: Digest,
    rows: Vec<Digest>,
}

impl SheetRows {
    pub fn of(inbox: &Inbox, file: Digest, sheet: &[Row]) -> Self {
        Self {
            inbox: key_of(&inbox.path),
            file,
            rows: sheet.iter().map(|row| rows::key(inbox, row).1).collect(),
        }
    }

    /// Raises an alert if rows have gone while others came, and remembers the sheet as it is now.
    /// Rows that merely go are no edit: sheets are cleared out from time to time.
    pub fn compare_and_remember(
        &self,
        change: &mut Change,
        outcomes: &[Entered],
        now: Moment,
    ) -> Result<()> {
        let key = (self.inbox, self.file);
        let before = change.get(INBOX_SHEETS, key)?.unwrap_or_default();
        if before == self.rows {
            return Ok(());
        }
        change.put(INBOX_SHEETS, key, &self.rows)?;
        let is_news = |outcome: &Entered| matches!(outcome, Entered::New(_) | Entered::Problem(_));
        if !outcomes.iter().any(is_news) {
            return Ok(());
        }

        let still_there: HashSet<&Digest> = self.rows.iter().collect();
        let mut left_behind = Vec::new();
        for &row in before.iter().filter(|row| !still_there.contains(row)) {
            if let Some(result) = result_of(change.committed(), (self.inbox, row))?
                && result.voided.is_none()
                && !has_new_rate(&result, outcomes)
            {
                left_behind.push(result.id);
            }
        }
        if !left_behind.is_empty() {
            raise(change, catalogue::rows_changed(&left_behind, now))?;
        }
        Ok(())
    }
}

fn result_of(records: &Records, row: (Digest, Digest)) -> Result<Option<MeasurementRecord>> {
    let Some(seen) = records.get(INBOX_ROWS, row)? else {
        return Ok(None);
    };
    let key = match (seen.result, records.get(SETTLED, seen.id)?) {
        (Some(key), _) => key,
        (None, Some(Settled::Stored { plan, result })) => (plan, result),
        (None, _) => return Ok(None),
    };
    Ok(records.get(MEASUREMENTS, key)?)
}

/// If only its rate was changed, the alert on repeats has named it already.
fn has_new_rate(old: &MeasurementRecord, outcomes: &[Entered]) -> bool {
    outcomes.iter().any(|outcome| match outcome {
        Entered::New(new) => {
            new.measurement.plan == old.measurement.plan
                && is_same_day_and_kind(&new.measurement, &old.measurement)
        }
        _ => false,
    })
}
