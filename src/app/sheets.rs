//! Importing a sheet. Every row ends as stored or waiting, unless a person has mended or discarded it before.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::entering::{Added, Entered, Entering, Source};
use super::{IfNoStore, Op, Ops, Result, audit, sign, waiting_list};
use crate::domain::digest::Digest;
use crate::domain::time::{Moment, Stamp};
use crate::formats::sheets::{Mapping, Matcher, Row, Sheet};
use crate::store::{MAPPINGS, SETTLED, Settled, WAITING, WaitingResult};

/// What users have said of the columns of earlier sheets.
#[derive(Serialize, Deserialize)]
pub struct FetchMappings;

impl Op for FetchMappings {
    type Reply = Vec<Mapping>;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok(ops.store.all(MAPPINGS, "")?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ImportSheet {
    rows: Vec<Row>,
    mappings: Vec<Mapping>,
    file_name: String,
    file: Digest,
    dry_run: bool,
    by: String,
}

impl ImportSheet {
    /// The sheet must have no [`Sheet::stops`].
    pub fn new(sheet: &Sheet, file_name: String, file: Digest, dry_run: bool, by: String) -> Self {
        let mappings = sheet
            .headers
            .iter()
            .map(|header| header.mapping.clone())
            .filter(|mapping| !mapping.is_empty());
        Self {
            rows: sheet.rows.clone(),
            mappings: mappings.collect(),
            file_name,
            file,
            dry_run,
            by,
        }
    }
}

impl Op for ImportSheet {
    /// A row with a problem is waiting.
    type Reply = Added;

    fn if_no_store(&self) -> IfNoStore {
        if self.dry_run {
            IfNoStore::AsIfEmpty
        } else {
            IfNoStore::Make
        }
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let settings = ops.settings();
        let mut import = Import {
            entering: Entering::start(ops, sign(&self.by, "", now)?, Source::File(self.file))?,
            matcher: ops.matcher([""], &settings.clinic, now)?,
            earlier: EarlierRows::missing_from(&self.rows, ops.store.all(WAITING, "")?),
            file_name: &self.file_name,
            newly_waiting: 0,
            mended_in_the_sheet: 0,
        };
        let mut outcomes = Vec::new();
        for row in self.rows {
            outcomes.push(import.take(row)?);
        }
        let Import {
            mut entering,
            newly_waiting,
            mended_in_the_sheet,
            ..
        } = import;
        if mended_in_the_sheet > 0 {
            entering.remarks.push(format!(
                "{mended_in_the_sheet} waiting results were mended in the sheet itself."
            ));
        }
        for mapping in &self.mappings {
            entering.change.put(MAPPINGS, mapping.header_key, mapping)?;
        }
        if newly_waiting > 0 {
            let detail = format!("{newly_waiting} new, {}", Source::File(self.file));
            audit(
                &mut entering.change,
                &entering.signature,
                "kept waiting results",
                "",
                detail,
            )?;
        }
        Ok(Added {
            outcomes,
            consequences: entering.finish(self.dry_run)?,
        })
    }
}

struct Import<'a> {
    entering: Entering<'a>,
    matcher: Matcher<'a>,
    earlier: EarlierRows,
    file_name: &'a str,
    newly_waiting: usize,
    mended_in_the_sheet: usize,
}

impl Import<'_> {
    fn take(&mut self, row: Row) -> Result<Entered> {
        let id = row.content_id();
        // This very row has waited before. What became of it then stands.
        match self.entering.change.get(SETTLED, id)? {
            Some(Settled::Stored { .. } | Settled::Mended) => return Ok(Entered::AlreadyStored),
            Some(Settled::Discarded(signature)) => {
                return Ok(Entered::Void(format!(
                    "{} discarded it on {}; `psqa measurements add` enters it anew",
                    signature.by,
                    signature.at.date_naive()
                )));
            }
            None => {}
        }
        let waited = self.find_waiting(id, &row)?;
        let outcome = match row.entry() {
            Ok(entry) => self
                .entering
                .enter(&self.matcher, &entry, waited.as_ref())?,
            Err(problem) => Entered::Problem(problem),
        };
        if let Entered::Problem(problem) = &outcome {
            self.keep_waiting(id, row, problem.clone(), waited)?;
        }
        Ok(outcome)
    }

    /// The waiting result that this row is, or is the mended form of.
    fn find_waiting(&mut self, id: Digest, row: &Row) -> Result<Option<WaitingResult>> {
        if let Some(same) = self.entering.change.get(WAITING, id)? {
            return Ok(Some(same));
        } else if let Some(listed) = self.earlier.take_listed_as(row) {
            if let Some((was, is)) = listed.row.gpr.zip(row.gpr).filter(|(was, is)| was != is) {
                let detail = format!(
                    "{} had {was}%, and line {} gives it {is}%",
                    listed.id.short(),
                    row.line
                );
                self.entering
                    .remarks
                    .push(format!("The waiting result {detail}."));
                audit(
                    &mut self.entering.change,
                    &self.entering.signature,
                    "mended waiting result",
                    "",
                    detail,
                )?;
            }
            return Ok(Some(listed));
        }
        let Some(mended) = self.earlier.take_mended_in_the_sheet(row) else {
            return Ok(None);
        };
        self.mended_in_the_sheet += 1;
        let detail = format!("{}, by line {}", mended.id.short(), row.line);
        audit(
            &mut self.entering.change,
            &self.entering.signature,
            "mended waiting result",
            "",
            detail,
        )?;
        Ok(Some(mended))
    }

    fn keep_waiting(
        &mut self,
        id: Digest,
        row: Row,
        problem: String,
        waited: Option<WaitingResult>,
    ) -> Result<()> {
        let Entering {
            ops,
            change,
            signature,
            remarks,
            ..
        } = &mut self.entering;
        let awaits = ops.awaited_by(&row, &self.matcher)?;
        let waiting = match waited {
            // The first sheet's line stays, since a list of problems refers to it.
            Some(same) if same.id == id => {
                let row = Row {
                    problem: row.problem,
                    ..same.row
                };
                WaitingResult {
                    row,
                    problem,
                    awaits,
                    ..same
                }
            }
            Some(earlier) => {
                if earlier.row.cells == row.cells {
                    // Only an option has changed, and the user may change it back.
                    waiting_list::remove(change, &earlier)?;
                } else {
                    waiting_list::settle(change, &earlier, Settled::Mended)?;
                }
                WaitingResult {
                    id,
                    row,
                    problem,
                    awaits,
                    ..earlier
                }
            }
            None => {
                self.newly_waiting += 1;
                let entered = Stamp {
                    place: ops.store.next_place()?,
                    at: signature.at,
                };
                let (entered_by, source) = (signature.by.clone(), self.file_name.into());
                WaitingResult {
                    id,
                    row,
                    problem,
                    entered,
                    entered_by,
                    source,
                    voided_from: None,
                    awaits,
                }
            }
        };
        remarks.extend(waiting_list::put(
            change,
            &waiting,
            &self.matcher,
            signature.at,
        )?);
        Ok(())
    }
}

/// The waiting rows that this sheet does not have as they were. It may have them mended.
struct EarlierRows {
    rows: Vec<Option<WaitingResult>>,
    by_id: HashMap<Digest, usize>,
    by_origin: HashMap<String, Vec<usize>>,
    by_line: HashMap<usize, Vec<usize>>,
}

impl EarlierRows {
    fn missing_from(sheet: &[Row], mut waiting: Vec<WaitingResult>) -> Self {
        let unchanged: BTreeSet<Digest> = sheet.iter().map(Row::content_id).collect();
        waiting.retain(|result| !unchanged.contains(&result.id) && result.voided_from.is_none());
        waiting.sort_by_key(|result| result.entered.place);
        let (mut by_origin, mut by_line) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, result) in waiting.iter().enumerate() {
            by_origin
                .entry(result.row.origin())
                .or_default()
                .push(index);
            by_line.entry(result.row.line).or_default().push(index);
        }
        let by_id = waiting
            .iter()
            .enumerate()
            .map(|(index, result)| (result.id, index))
            .collect();
        Self {
            rows: waiting.into_iter().map(Some).collect(),
            by_id,
            by_origin,
            by_line,
        }
    }

    /// A list of problems has each row's id. Failing that, the row may come from the very same cells, as when a sheet is
    /// imported again with other options.
    fn take_listed_as(&mut self, row: &Row) -> Option<WaitingResult> {
        if let Some(&index) = row.listed_as().and_then(|id| self.by_id.get(&id)) {
            return self.rows[index].take();
        }
        // A line with several rates gave several rows, of which only one is this.
        let (index, _) = self
            .still_there(self.by_origin.get(&row.origin()))
            .filter(|(_, earlier)| {
                row.is_same_column_as(earlier) && row.line_above == earlier.line_above
            })
            .min_by_key(|(_, earlier)| row.changes_from(earlier))?;
        self.rows[index].take()
    }

    fn take_mended_in_the_sheet(&mut self, row: &Row) -> Option<WaitingResult> {
        let (index, _) = self
            .still_there(self.by_line.get(&row.line))
            .find(|(_, earlier)| row.mends_in_place(earlier) && row.is_same_column_as(earlier))?;
        self.rows[index].take()
    }

    fn still_there(&self, indices: Option<&Vec<usize>>) -> impl Iterator<Item = (usize, &Row)> {
        indices
            .into_iter()
            .flatten()
            .filter_map(|&index| Some((index, &self.rows[index].as_ref()?.row)))
    }
}
