//! Importing a sheet, or QA reports. Every row ends as stored or waiting, unless a person has
//! mended or discarded it before.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::earlier::{FindEarlierRows, mendable_by};
use super::entering::{Added, Entered, Entering, Source};
use super::unattended::alert_on_remarks;
use super::waiting_list;
use crate::app::base::{App, Blob, IfNoStore, News, Op, Result, StruckOut, audit, sign};
use crate::app::facts;
use crate::domain::digest::Digest;
use crate::domain::time::{Moment, Stamp};
use crate::formats::sheets::{Mapping, Matcher, Row, Sheet, label_in_file_name};
use crate::store::Records;
use crate::store::format::{MAPPINGS, SETTLED, Settled, WAITING, WaitingResult};

/// Each request reads all waiting results once, so it takes many reports. It also holds their files
/// in memory, and keeps the node from storing anything else.
const MAX_BATCH_REPORTS: usize = 500;
const MAX_BATCH_BYTES: usize = 32 << 20;

/// What users have said of the columns of earlier sheets.
#[derive(Serialize, Deserialize)]
pub struct FetchMappings;

impl Op for FetchMappings {
    type Reply = Vec<Mapping>;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        Ok(app.store.all(MAPPINGS)?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ImportSheet {
    files: Vec<ImportedFile>,
    part_of: Option<PartOfSheet>,
    mappings: Vec<Mapping>,
    source: Source,
    dry_run: bool,
    #[serde(skip)]
    is_unattended: bool,
    by: String,
}

#[derive(Serialize, Deserialize)]
struct ImportedFile {
    name: String,
    rows: Vec<Row>,
    /// None for a table, and in a dry run.
    pdf: Option<Blob>,
}

/// What a request must know if it has only a part of a sheet.
#[derive(Serialize, Deserialize)]
pub(super) struct PartOfSheet {
    pub is_first: bool,
    /// The waiting results that its rows could mend, and that no other part has as they are.
    pub mendable: Vec<Digest>,
}

impl ImportSheet {
    /// With no row yet.
    pub(super) fn for_table(
        file: Digest,
        part_of: Option<PartOfSheet>,
        dry_run: bool,
        by: String,
    ) -> Self {
        Self {
            source: Source::File(file),
            part_of,
            ..Self::for_reports(dry_run, by)
        }
    }

    /// With no file yet. Many reports should share one request.
    pub fn for_reports(dry_run: bool, by: String) -> Self {
        Self {
            files: Vec::new(),
            part_of: None,
            mappings: Vec::new(),
            source: Source::Reports,
            dry_run,
            is_unattended: false,
            by,
        }
    }

    pub fn add(&mut self, sheet: &Sheet, name: String) {
        self.add_rows(sheet, sheet.rows.iter(), name);
    }

    pub(super) fn add_rows<'a>(
        &mut self,
        sheet: &Sheet,
        rows: impl Iterator<Item = &'a Row>,
        name: String,
    ) {
        let mappings = sheet.headers.iter().map(|header| header.mapping.clone());
        self.mappings
            .extend(mappings.filter(|mapping| !mapping.is_empty()));

        let mut rows: Vec<Row> = rows.cloned().collect();
        for row in &mut rows {
            row.possible_labels.extend(label_in_file_name(row, &name));
        }
        let pdf = sheet.pdf.as_ref().filter(|_| !self.dry_run);
        let pdf = pdf.map(|pdf| Blob(pdf.bytes.clone()));
        self.files.push(ImportedFile { name, rows, pdf });
    }

    /// A table counts only in its first part.
    pub fn file_count(&self) -> usize {
        match &self.part_of {
            Some(part) if !part.is_first => 0,
            _ => self.files.len(),
        }
    }

    /// Whether it should be sent before another report is added.
    pub fn is_full(&self) -> bool {
        let pdf_bytes: usize = self.pdfs().map(<[u8]>::len).sum();
        self.files.len() >= MAX_BATCH_REPORTS || pdf_bytes >= MAX_BATCH_BYTES
    }

    /// Nobody will read the reply, so what calls for a person becomes an alert.
    pub(in crate::app) fn unattended(self) -> Self {
        Self {
            is_unattended: true,
            ..self
        }
    }

    fn pdfs(&self) -> impl Iterator<Item = &[u8]> {
        self.files
            .iter()
            .filter_map(|file| Some(file.pdf.as_ref()?.0.as_slice()))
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

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let settings = app.settings();
        let source = self.source;
        let signature = sign(&self.by, "", now)?;
        let _adding = app.store.adding_files();
        // Before the change is opened, so that no plan has to wait while these reach the disk.
        for pdf in self.pdfs() {
            app.store.objects.put(pdf)?;
        }

        let all_rows = || self.files.iter().flat_map(|file| &file.rows);
        let entering = Entering::start(app, signature, source)?;
        let mendable = match self.part_of {
            Some(part) => part.mendable,
            None => {
                let earlier = FindEarlierRows::missing_from(all_rows()).among(&app.store)?;
                mendable_by(all_rows(), &earlier)
            }
        };
        let mut import = Import {
            entering,
            matcher: facts::matcher_for_rows(&app.store, all_rows(), &settings.clinic, now)?,
            earlier: EarlierRows::load(&app.store, &mendable)?,
            newly_waiting: 0,
            mended_in_the_sheet: 0,
        };
        let mut outcomes = Vec::new();
        for file in self.files {
            for row in file.rows {
                outcomes.push(import.take(row, &file.name)?);
            }
        }

        let mut entering = import.entering;
        if import.mended_in_the_sheet > 0 {
            entering
                .news
                .push(News::WaitingMendedInSheet(import.mended_in_the_sheet));
        }
        for mapping in &self.mappings {
            entering.change.put(MAPPINGS, mapping.header_key, mapping)?;
        }
        if import.newly_waiting > 0 {
            let detail = format!("{} new, {source}", import.newly_waiting);
            audit(
                &mut entering.change,
                &entering.signature,
                "kept waiting results",
                "",
                detail,
            )?;
        }
        if self.is_unattended {
            let remarks = [entering.preview()?, entering.news.clone()].concat();
            alert_on_remarks(&mut entering.change, &remarks, now)?;
        }
        let news = if self.dry_run {
            entering.preview()?
        } else {
            entering.commit()?
        };
        Ok(Added { outcomes, news })
    }
}

struct Import<'a> {
    entering: Entering<'a>,
    matcher: Matcher<'a>,
    earlier: EarlierRows,
    newly_waiting: usize,
    mended_in_the_sheet: usize,
}

impl Import<'_> {
    fn take(&mut self, row: Row, file_name: &str) -> Result<Entered> {
        let id = row.content_id();
        // If this very row has waited before, what became of it then stands.
        match self.entering.change.get(SETTLED, id)? {
            Some(Settled::Stored { .. } | Settled::Mended) => return Ok(Entered::AlreadyStored),
            Some(Settled::Discarded(signature)) => {
                return Ok(Entered::Void(StruckOut::Discarded {
                    by: signature.by,
                    on: signature.at.date_naive(),
                }));
            }
            None => {}
        }
        let waited = self.find_waiting(id, &row)?;
        let outcome = match self.matcher.entry(&row) {
            Ok(entry) => {
                self.entering
                    .enter_with_pdf(&self.matcher, &entry, waited.as_ref(), row.pdf)?
            }
            Err(problem) => Entered::Problem(problem),
        };
        if let Entered::Problem(problem) = &outcome {
            self.keep_waiting(id, row, problem.clone(), waited, file_name)?;
        }
        Ok(outcome)
    }

    /// The waiting result that this row is, or is the mended form of.
    fn find_waiting(&mut self, id: Digest, row: &Row) -> Result<Option<WaitingResult>> {
        if let Some(same) = self.entering.change.get(WAITING, id)? {
            return Ok(Some(same));
        }
        let line = row.line;
        if let Some(listed) = self.earlier.take_listed_as(row) {
            if let (Some(was), Some(is)) = (listed.row.gpr, row.gpr)
                && was != is
            {
                self.entering.news.push(News::WaitingRateChanged {
                    waiting: listed.id,
                    was,
                    line,
                    is,
                });
                self.audit_mending(format!(
                    "{} had {was}%, and line {line} gives it {is}%",
                    listed.id.short()
                ))?;
            }
            return Ok(Some(listed));
        }
        if let Some(mended) = self.earlier.take_mended_in_the_sheet(row) {
            self.mended_in_the_sheet += 1;
            self.audit_mending(format!("{}, by line {line}", mended.id.short()))?;
            return Ok(Some(mended));
        }
        Ok(None)
    }

    fn audit_mending(&mut self, detail: String) -> Result<()> {
        let Entering {
            change, signature, ..
        } = &mut self.entering;
        audit(change, signature, "mended waiting result", "", detail)
    }

    fn keep_waiting(
        &mut self,
        id: Digest,
        mut row: Row,
        problem: String,
        waited: Option<WaitingResult>,
        file_name: &str,
    ) -> Result<()> {
        // A row that was mended in a list of problems keeps its report.
        row.pdf = row
            .pdf
            .or(waited.as_ref().and_then(|waited| waited.row.pdf));
        let Entering {
            change,
            signature,
            news,
            ..
        } = &mut self.entering;
        let records = change.committed();
        let awaits = waiting_list::awaited_by(records, &row, &self.matcher)?;
        let waiting = match waited {
            // The first sheet's line number stays, since a list of problems refers to it.
            Some(same) if same.id == id => {
                let row = Row {
                    problem: row.problem,
                    pdf: row.pdf,
                    possible_labels: row.possible_labels,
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
                WaitingResult {
                    id,
                    row,
                    problem,
                    entered: Stamp {
                        place: records.next_place()?,
                        at: signature.at,
                    },
                    entered_by: signature.by.clone(),
                    source: file_name.into(),
                    voided_from: None,
                    awaits,
                }
            }
        };
        news.extend(waiting_list::put(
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
    /// In the order of entry. None once a row of the sheet has taken it.
    rows: Vec<Option<WaitingResult>>,
    by_id: HashMap<Digest, usize>,
    by_origin: HashMap<String, Vec<usize>>,
    by_line: HashMap<usize, Vec<usize>>,
}

impl EarlierRows {
    fn load(records: &Records, ids: &[Digest]) -> Result<Self> {
        let mut waiting = Vec::new();
        for id in ids {
            waiting.extend(records.get(WAITING, id)?);
        }
        waiting.retain(|result| result.voided_from.is_none());
        waiting.sort_by_key(|result| result.entered.place);

        let mut earlier = Self {
            rows: Vec::new(),
            by_id: HashMap::new(),
            by_origin: HashMap::new(),
            by_line: HashMap::new(),
        };
        for (index, result) in waiting.into_iter().enumerate() {
            earlier.by_id.insert(result.id, index);
            earlier
                .by_origin
                .entry(result.row.origin())
                .or_default()
                .push(index);
            earlier
                .by_line
                .entry(result.row.line)
                .or_default()
                .push(index);
            earlier.rows.push(Some(result));
        }
        Ok(earlier)
    }

    /// A list of problems has each row's id. Failing that, the row may come from the very same
    /// cells, as when a sheet is imported again with other options.
    fn take_listed_as(&mut self, row: &Row) -> Option<WaitingResult> {
        if let Some(id) = row.waiting_id()
            && let Some(&index) = self.by_id.get(&id)
        {
            return self.rows[index].take();
        }
        // A line with several rates gave several rows, of which only one is this.
        let (index, _) = self
            .untaken(self.by_origin.get(&row.origin())?)
            .filter(|(_, earlier)| {
                row.is_same_column_as(earlier) && row.line_above == earlier.line_above
            })
            .min_by_key(|(_, earlier)| row.changes_from(earlier))?;
        self.rows[index].take()
    }

    fn take_mended_in_the_sheet(&mut self, row: &Row) -> Option<WaitingResult> {
        let (index, _) = self
            .untaken(self.by_line.get(&row.line)?)
            .find(|(_, earlier)| row.mends_in_place(earlier) && row.is_same_column_as(earlier))?;
        self.rows[index].take()
    }

    fn untaken(&self, indices: &[usize]) -> impl Iterator<Item = (usize, &Row)> {
        indices.iter().filter_map(|&index| {
            let waiting = self.rows[index].as_ref()?;
            Some((index, &waiting.row))
        })
    }
}
