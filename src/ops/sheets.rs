//! Importing a sheet. Every row ends as stored, already stored, or waiting.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::{
    IfNoStore, Op, Ops, Result, audit,
    entering::{Added, Entered, Entering, Source},
    sign, waiting_list,
};
use crate::{
    digest::Digest,
    import::{Mapping, Matcher, Row, Sheet},
    store::{MAPPINGS, SETTLED, Settled, WAITING, WaitingResult},
    time::{Moment, Stamp},
};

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
        let mappings = sheet.headers.iter().map(|header| header.mapping.clone()).filter(|mapping| !mapping.is_empty());
        Self { rows: sheet.rows.clone(), mappings: mappings.collect(), file_name, file, dry_run, by }
    }
}

impl Op for ImportSheet {
    /// A row with a problem is waiting.
    type Reply = Added;

    fn if_no_store(&self) -> IfNoStore {
        if self.dry_run { IfNoStore::AsIfEmpty } else { IfNoStore::Make }
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let settings = ops.settings();
        let mut import = Import {
            entering: Entering::start(ops, sign(&self.by, "", now)?, Source::File(self.file))?,
            matcher: ops.matcher([""], &settings.clinic, now)?,
            earlier: EarlierRows::missing_from(&self.rows, ops.store.all(WAITING, "")?),
            file_name: &self.file_name,
            newly_waiting: 0,
        };
        let mut outcomes = Vec::new();
        for row in self.rows {
            outcomes.push(import.take(row)?);
        }
        let Import { mut entering, newly_waiting, .. } = import;
        for mapping in &self.mappings {
            entering.change.put(MAPPINGS, mapping.header_key, mapping)?;
        }
        if newly_waiting > 0 {
            let detail = format!("{newly_waiting} new, {}", Source::File(self.file));
            audit(&mut entering.change, &entering.signature, "kept waiting results", "", detail)?;
        }
        Ok(Added { outcomes, consequences: entering.finish(self.dry_run)? })
    }
}

struct Import<'a> {
    entering: Entering<'a>,
    matcher: Matcher<'a>,
    earlier: EarlierRows,
    file_name: &'a str,
    newly_waiting: usize,
}

impl Import<'_> {
    fn take(&mut self, row: Row) -> Result<Entered> {
        let id = row.content_id();
        // Where a person has settled this very row, their word stands.
        match self.entering.change.get(SETTLED, id)? {
            Some(Settled::Stored { .. } | Settled::Mended) => return Ok(Entered::AlreadyStored),
            Some(Settled::Discarded(signature)) => {
                return Ok(Entered::Void(format!("{} discarded it on {}", signature.by, signature.at.date_naive())));
            }
            None => {}
        }
        let waited = self.entering.change.get(WAITING, id)?.or_else(|| self.earlier.take_mended_by(&row));
        let outcome = match row.entry() {
            Ok(entry) => self.entering.enter(&self.matcher, &entry, waited.as_ref())?,
            Err(problem) => Entered::Problem(problem),
        };
        if let Entered::Problem(problem) = &outcome {
            self.keep_waiting(id, row, problem.clone(), waited)?;
        }
        Ok(outcome)
    }

    fn keep_waiting(&mut self, id: Digest, row: Row, problem: String, waited: Option<WaitingResult>) -> Result<()> {
        let Entering { ops, change, signature, remarks, .. } = &mut self.entering;
        let awaits = ops.awaited_by(&row, &self.matcher)?;
        let waiting = match waited {
            // The first sheet's line stays, since a list of problems refers to it.
            Some(same) if same.id == id => {
                let row = Row { problem: row.problem, ..same.row };
                WaitingResult { row, problem, awaits, ..same }
            }
            Some(earlier) => {
                waiting_list::settle(change, &earlier, Settled::Mended)?;
                WaitingResult { id, row, problem, awaits, ..earlier }
            }
            None => {
                self.newly_waiting += 1;
                let entered = Stamp { place: ops.store.next_place()?, at: signature.at };
                let (entered_by, source) = (signature.by.clone(), self.file_name.into());
                WaitingResult { id, row, problem, entered, entered_by, source, voided_from: None, awaits }
            }
        };
        remarks.extend(waiting_list::put(change, &waiting, &self.matcher, signature.at)?);
        Ok(())
    }
}

/// The waiting rows that this sheet does not have as they were. It may have them mended.
struct EarlierRows {
    rows: Vec<Option<WaitingResult>>,
    by_origin: HashMap<String, Vec<usize>>,
    by_line: HashMap<usize, Vec<usize>>,
}

impl EarlierRows {
    fn missing_from(sheet: &[Row], mut waiting: Vec<WaitingResult>) -> Self {
        let unchanged: BTreeSet<Digest> = sheet.iter().map(Row::content_id).collect();
        waiting.retain(|result| !unchanged.contains(&result.id) && result.voided_from.is_none());
        waiting.sort_by_key(|result| result.entered.place);
        let (mut by_origin, mut by_line) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (index, result) in waiting.iter().enumerate() {
            by_origin.entry(result.row.origin()).or_default().push(index);
            by_line.entry(result.row.line).or_default().push(index);
        }
        Self { rows: waiting.into_iter().map(Some).collect(), by_origin, by_line }
    }

    /// A list of problems names the line that each row came from. In the sheet itself, a mended row keeps its line.
    fn take_mended_by(&mut self, row: &Row) -> Option<WaitingResult> {
        let still_there = |&index: &usize| Some((index, &self.rows[index].as_ref()?.row));
        let of_its_origin = self.by_origin.get(&row.origin()).into_iter().flatten().filter_map(still_there);
        // A line with several rates gave several rows, of which only one is this.
        let from_list = of_its_origin
            .filter(|(_, earlier)| row.is_same_column_as(earlier))
            .min_by_key(|(_, earlier)| row.changes_from(earlier));
        let mut of_its_line = self.by_line.get(&row.line).into_iter().flatten().filter_map(still_there);
        let is_mended = |(_, earlier): &(usize, &Row)| row.mends_in_place(earlier) && row.is_same_column_as(earlier);
        let (index, _) = from_list.or_else(|| of_its_line.find(is_mended))?;
        self.rows[index].take()
    }
}
