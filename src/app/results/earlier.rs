//! Finds the waiting results that a sheet does not have as they were. It may have them mended.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, Op, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::sheets::Row;
use crate::store::Records;
use crate::store::format::WAITING;

/// It has the content ids of all the sheet's rows, sorted.
#[derive(Serialize, Deserialize)]
pub struct FindEarlierRows(Vec<Digest>);

/// Enough of a waiting result to tell which rows could be its mended form.
#[derive(Serialize, Deserialize)]
pub struct EarlierRow {
    id: Digest,
    line: usize,
    /// A hash of [`Row::origin`].
    origin: Digest,
}

impl FindEarlierRows {
    pub fn missing_from<'a>(sheet: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut ids: Vec<Digest> = sheet.into_iter().map(Row::content_id).collect();
        ids.sort_unstable();
        Self(ids)
    }

    pub(super) fn among(&self, records: &Records) -> Result<Vec<EarlierRow>> {
        let mut earlier = Vec::new();
        for id in records.keys(WAITING) {
            let id = id?;
            if self.0.binary_search(&id).is_err()
                && let Some(waiting) = records.get(WAITING, id)?
                && waiting.voided_from.is_none()
            {
                earlier.push(EarlierRow {
                    id,
                    line: waiting.row.line,
                    origin: origin_of(&waiting.row),
                });
            }
        }
        Ok(earlier)
    }
}

impl Op for FindEarlierRows {
    type Reply = Vec<EarlierRow>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        self.among(&app.store)
    }
}

/// The ids of those that one of the `rows` could mend.
pub(super) fn mendable_by<'a>(
    rows: impl Iterator<Item = &'a Row> + Clone,
    earlier: &[EarlierRow],
) -> Vec<Digest> {
    if earlier.is_empty() {
        return Vec::new();
    }
    let listed: HashSet<Digest> = rows.clone().filter_map(Row::waiting_id).collect();
    let origins: HashSet<Digest> = rows.clone().map(origin_of).collect();
    let lines: HashSet<usize> = rows.map(|row| row.line).collect();
    let mendable = earlier.iter().filter(|row| {
        listed.contains(&row.id) || lines.contains(&row.line) || origins.contains(&row.origin)
    });
    mendable.map(|row| row.id).collect()
}

fn origin_of(row: &Row) -> Digest {
    Digest::of(row.origin().as_bytes())
}
