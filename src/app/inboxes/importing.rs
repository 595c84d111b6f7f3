//! Importing the files of one round, in the order and the batches of `measurements import`.

use std::mem;
use std::thread;
use std::time::Duration;

use tracing::info;

use super::edits::SheetRows;
use super::ledger::{Fate, Ledger};
use super::reading::{Candidate, Reader, Reading};
use super::rows;
use crate::app::alerts::{catalogue, raise_unless_open};
use crate::app::base::{App, NODE, Op, Result};
use crate::app::results::{Entered, ImportSheet, NamedSheet, Part};
use crate::domain::digest::Digest;
use crate::formats::results_file;
use crate::formats::sheets::{DateProofs, Row, Sheet};
use crate::store::format::JOBS;
use crate::system::clock;

/// Files that bring no row are entered in the ledger in batches of this size.
const MAX_UNENTERED_FILES: usize = 1000;
/// While plans are queued, each import waits this long, so that they get their turn at the store.
pub const PAUSE_FOR_PLANS: Duration = Duration::from_millis(200);

/// A file that is to be tried again once it has been unchanged for so long.
pub struct Postponed {
    pub file: Digest,
    pub until: Duration,
}

/// It may take minutes, so it asks `should_stop` before each file, and reads the clock itself.
pub fn import(
    app: &App,
    mut reader: Reader,
    ledger: &mut Ledger,
    mut candidates: Vec<Candidate>,
    should_stop: &dyn Fn() -> bool,
) -> Result<Vec<Postponed>> {
    // The order of entry tells a day's first attempt from its repeat, where they have no time.
    candidates.sort_by(|a, b| {
        let (a, b) = (&a.file, &b.file);
        (a.modified, &a.path).cmp(&(b.modified, &b.path))
    });
    let (reports, tables): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|candidate| results_file::is_named_like_a_report(&candidate.file.path));
    let reports = survey_reports(&mut reader, reports, should_stop);

    let mut round = Round {
        app,
        reader: &reader,
        ledger,
        reports: Batch::of_reports(),
        fates: Vec::new(),
        postponed: Vec::new(),
    };
    for candidate in reports.iter().chain(&tables) {
        if should_stop() {
            return Ok(round.postponed);
        }
        round.take(candidate)?;
    }
    round.flush()?;
    Ok(round.postponed)
}

/// Gives the reports oldest first, and tells the reader what they prove of their dates.
fn survey_reports(
    reader: &mut Reader,
    reports: Vec<Candidate>,
    should_stop: &dyn Fn() -> bool,
) -> Vec<Candidate> {
    if reports.len() < 2 {
        return reports;
    }
    let mut proofs = DateProofs::default();
    let mut dated = Vec::new();
    for report in reports.into_iter().take_while(|_| !should_stop()) {
        let mut created = None;
        if let Reading::Done { sheet, .. } = reader.read(&report, &mut None)
            && let Some(pdf) = sheet.and_then(|sheet| sheet.pdf)
        {
            created = pdf.created;
            proofs.add(pdf.date_proofs);
        }
        dated.push((created, report));
    }
    reader.options.date_proofs = proofs;
    dated.sort_by_key(|(created, _)| *created);
    dated.into_iter().map(|(_, report)| report).collect()
}

/// A request, and the rows that are in it.
struct Batch {
    request: ImportSheet,
    rows: Vec<Row>,
}

impl Batch {
    fn of_reports() -> Self {
        Self {
            request: ImportSheet::for_reports(false, NODE.into()),
            rows: Vec::new(),
        }
    }
}

struct Round<'a> {
    app: &'a App,
    reader: &'a Reader<'a>,
    ledger: &'a mut Ledger,
    reports: Batch,
    /// They go into the ledger only after their rows are stored, so that a crash loses none.
    fates: Vec<Fate>,
    postponed: Vec<Postponed>,
}

impl Round<'_> {
    fn take(&mut self, candidate: &Candidate) -> Result<()> {
        let file = candidate.file.key();
        let mut turn = None;
        let (sheet, fate) = match self.reader.read(candidate, &mut turn) {
            Reading::Done { sheet, fate } => (sheet, fate),
            Reading::NotYet(until) => {
                self.postponed.push(Postponed { file, until });
                return Ok(());
            }
        };
        if fate.is_provisional {
            let until = 2 * candidate.unchanged_for;
            self.postponed.push(Postponed { file, until });
        }
        if let (Some(sheet), Some(content)) = (sheet, fate.content) {
            let name = fate.file.path.file_name().unwrap_or_default();
            self.take_rows(*sheet, file, name.to_string_lossy().into(), content)?;
        }
        self.fates.push(fate);
        if self.reports.request.is_full() || self.fates.len() >= MAX_UNENTERED_FILES {
            self.flush()?;
        }
        Ok(())
    }

    fn take_rows(
        &mut self,
        mut sheet: Sheet,
        file: Digest,
        name: String,
        content: Digest,
    ) -> Result<()> {
        let inbox = self.reader.inbox;
        let is_a_report = sheet.pdf.is_some();
        rows::drop_those_of_erased_patients(self.app, &mut sheet)?;
        if is_a_report {
            rows::drop_those_dealt_with(&self.app.store, inbox, &mut sheet.rows)?;
            if !sheet.rows.is_empty() {
                self.reports.request.add(&sheet, name);
                self.reports.rows.extend(sheet.rows);
            }
            return Ok(());
        }

        let all_rows = SheetRows::of(inbox, file, &sheet.rows);
        rows::drop_those_dealt_with(&self.app.store, inbox, &mut sheet.rows)?;
        let mut outcomes = Vec::new();
        if !sheet.rows.is_empty() {
            self.send_reports()?;
            let table = NamedSheet {
                name: &name,
                hash: content,
                sheet: &sheet,
            };
            let parts = table.parts(false, NODE, |find| find.run(self.app, clock::now()))?;
            for Part { rows, request } in parts {
                let rows = rows.iter().map(|&index| sheet.rows[index].clone());
                let rows = rows.collect();
                outcomes.extend(self.send(Batch { request, rows })?);
            }
        }
        let mut change = self.app.store.change();
        all_rows.compare_and_remember(&mut change, &outcomes, clock::now())?;
        self.app.commit(change)
    }

    fn flush(&mut self) -> Result<()> {
        self.send_reports()?;
        let fates = mem::take(&mut self.fates);
        if fates.is_empty() {
            return Ok(());
        }
        self.ledger
            .enter(self.app, self.reader.inbox, &fates, clock::now())
    }

    fn send_reports(&mut self) -> Result<()> {
        if self.reports.rows.is_empty() {
            return Ok(());
        }
        let reports = mem::replace(&mut self.reports, Batch::of_reports());
        self.send(reports)?;
        Ok(())
    }

    fn send(&self, batch: Batch) -> Result<Vec<Entered>> {
        let (app, inbox) = (self.app, self.reader.inbox);
        if app.store.entries(JOBS).next().is_some() {
            thread::sleep(PAUSE_FOR_PLANS);
        }
        // No erasure begins while this is held.
        let _adding = app.store.adding_files();
        rows::check_none_is_erased(app, &batch.rows)?;
        let now = clock::now();
        let outcomes = batch.request.unattended().run(app, now)?.outcomes;

        let mut change = app.store.change();
        if rows::remember(&mut change, inbox, &batch.rows, &outcomes)? {
            raise_unless_open(&mut change, catalogue::rows_to_mend(&inbox.path, now))?;
        }
        app.commit(change)?;

        let count = |is: fn(&&Entered) -> bool| outcomes.iter().filter(is).count();
        info!(
            "the inbox {} brought {} new results, and {} that wait",
            inbox.path.display(),
            count(|outcome| matches!(outcome, Entered::New(_))),
            count(|outcome| matches!(outcome, Entered::Problem(_)))
        );
        Ok(outcomes)
    }
}
