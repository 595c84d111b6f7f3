//! Taking a log for good: finding its plan, and keeping the outcome.

use serde::{Deserialize, Serialize};

use super::checking::ReadLog;
use super::entering::{enter, keep_if_due};
use super::finding::{Match, Search, candidates, search};
use super::items::{CheckedField, Findings};
use super::unmatched;
use crate::app::alerts::{logs as alerts, raise};
use crate::app::base::{App, Blob, Op, Result, failed, sign};
use crate::app::consequences::follow_up;
use crate::app::erased;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::trajectory::{LogError, LogFile};
use crate::qa::clearance::Signature;
use crate::qa::logs::{Outcome, Unchecked};
use crate::qa::logs::{Stated, possible_patient_ids};
use crate::store::format::PlanRecord;
use crate::store::format::erasure::ErasedPatient;
use crate::store::format::logs::{UnmatchedLog, WAITING_LOGS};
use crate::system::spool::SpooledFile;

#[derive(Serialize, Deserialize)]
pub struct ImportLogs {
    pub logs: Vec<SentLog>,
    pub by: String,
}

#[derive(Serialize, Deserialize)]
pub struct SentLog {
    /// What the findings call the file.
    pub shown: String,
    pub file: LogFile,
    pub bytes: Blob,
}

impl Op for ImportLogs {
    type Reply = Findings;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut findings = Findings::default();
        for log in self.logs {
            findings.extend(import_log(app, log, &signature)?);
        }
        Ok(findings)
    }
}

/// All comparing and all writing of files is done before a change is opened, so that plans wait
/// only for one small commit.
pub fn import_log(app: &App, sent: SentLog, signature: &Signature) -> Result<Findings> {
    let _adding = app.store.adding_files();
    let Blob(bytes) = sent.bytes;
    let digest = Digest::of(&bytes);
    let waiting = app.store.get(WAITING_LOGS, digest)?;
    let mut import = Import {
        app,
        shown: sent.shown,
        file: sent.file,
        to_keep: None,
        signature,
        came_at: waiting.map_or(signature.at, |waiting| waiting.received_at),
    };
    match ReadLog::of(&bytes, digest, &import.file, import.came_at.naive_local()) {
        Ok(Some(read)) => {
            import.to_keep = put_aside(app, bytes)?;
            import.take(&read)
        }
        Ok(None) => Ok(import.pass_over(digest)),
        Err(error) => import.refuse(digest, &error),
    }
}

/// Only the comparison shows whether a log is to be kept, and meanwhile its file would take a third
/// of the memory. None if there is no room: the last of the disk is left to plans, and an outcome is
/// stored all the same.
fn put_aside(app: &App, bytes: Vec<u8>) -> Result<Option<SpooledFile>> {
    let low_disk_bytes = u64::from(app.settings().alerts.low_disk_mb) << 20;
    if app.store.free_bytes()? <= low_disk_bytes + bytes.len() as u64 {
        return Ok(None);
    }
    let mut spool = app.store.new_spool(bytes.len() as u64)?;
    spool.start_file("");
    spool.append(&bytes).map_err(failed)?;
    Ok(spool.into_files().pop())
}

struct Import<'a> {
    app: &'a App,
    shown: String,
    file: LogFile,
    to_keep: Option<SpooledFile>,
    signature: &'a Signature,
    /// When the log first came.
    came_at: Moment,
}

impl Import<'_> {
    fn take(&self, read: &ReadLog) -> Result<Findings> {
        let records = &self.app.store;
        let plans = candidates(records, &read.log.stated)?;
        match search(records, read, &plans, &self.app.settings().logs)? {
            Search::Found(found) => self.enter(read, found),
            Search::Impostor(found) => {
                let mut findings = self.enter(read, found)?;
                let waiting = self.leave_waiting(read, &plans, Unchecked::OtherUid)?;
                findings.news.extend(waiting.news);
                Ok(findings)
            }
            Search::NotFound(why) => self.leave_waiting(read, &plans, why),
        }
    }

    fn enter(&self, read: &ReadLog, mut found: Match) -> Result<Findings> {
        if let Some(file) = &self.to_keep {
            keep_if_due(&self.app.store, &mut found, file)?;
        }

        let mut change = self.app.store.change();
        let mut findings = if found.fields.is_empty() {
            self.pass_over(read.digest)
        } else {
            enter(&mut change, &self.shown, read, found, self.signature)?
        };
        unmatched::stop_waiting(&mut change, read.digest)?;
        unmatched::unlist(&mut change, read.digest)?;
        self.app.commit(change)?;

        if findings.has_failure() {
            findings
                .news
                .extend(follow_up(self.app, self.signature.at)?);
        }
        Ok(findings)
    }

    /// Without a plan, a log can still show that the machine did not do what it meant to.
    fn leave_waiting(
        &self,
        read: &ReadLog,
        tried: &[PlanRecord],
        why: Unchecked,
    ) -> Result<Findings> {
        let records = &self.app.store;
        let fields = read.compare(Err(why), &self.app.settings().logs);
        let mut waiting =
            unmatched::to_wait(records, read, &self.file, &fields, tried, self.came_at)?;
        let erased = self.erased_patient(&read.log.stated)?;
        // It may be of a plan that will be sent anew, and must not count for nothing then.
        let speaks_against_a_plan = waiting.as_ref().is_some_and(|log| !log.is_uneventful);
        waiting.take_if(|_| erased.is_some());
        if waiting.is_some() && records.get(WAITING_LOGS, read.digest)?.is_none() {
            if let Some(file) = &self.to_keep {
                records.objects.put(&file.read().map_err(failed)?)?;
            } else {
                waiting = None;
            }
        }

        let mut findings = Findings::default();
        let mut change = records.change();
        for field in &fields {
            let check = &field.part.check;
            if check.outcome() == Outcome::Deviates {
                let what = alerts::deviations_in_words(&check.deviations);
                let beam = unmatched::beam_key(read);
                let alert =
                    alerts::deviated_without_plan(beam, read.time, &what, self.signature.at);
                findings.news.extend(raise(&mut change, alert)?);
            }
            findings.fields.push(field.item(&self.shown));
        }
        if let Some(waiting) = &waiting {
            unmatched::start_waiting(&mut change, waiting)?;
        }
        if let Some(patient) = erased {
            let keys = patient.patient_key.filter(|_| speaks_against_a_plan);
            erased::leave_order(&mut change, keys, self.signature.at)?;
        } else if let Some(gravest) = findings.fields.iter().max_by_key(|field| field.result) {
            let is_grave = gravest.result == Outcome::Deviates;
            unmatched::list(&mut change, &self.for_the_list(gravest, is_grave))?;
        }
        self.app.commit(change)?;
        Ok(findings)
    }

    /// Nothing that names such a patient is kept.
    fn erased_patient(&self, stated: &Stated) -> Result<Option<ErasedPatient>> {
        let records = &self.app.store;
        for id in possible_patient_ids(stated) {
            if let Some(patient) = erased::with_id(records, id)? {
                return Ok(Some(patient));
            }
        }
        let uid = stated
            .plan_uid
            .as_deref()
            .filter(|_| stated.patient_id.is_none());
        erased::with_uid(records, uid.unwrap_or_default())
    }

    fn pass_over(&self, digest: Digest) -> Findings {
        let why = Unchecked::Imaging;
        Findings::of(CheckedField::passed_over(&self.shown, digest, &why))
    }

    fn refuse(&self, digest: Digest, error: &LogError) -> Result<Findings> {
        let field = CheckedField::unreadable(&self.shown, digest, error);
        let is_grave = *error != LogError::Empty;
        let mut change = self.app.store.change();
        unmatched::stop_waiting(&mut change, digest)?;
        if erased::named_in(&self.app.store, &self.file.name)?.is_none() {
            unmatched::list(&mut change, &self.for_the_list(&field, is_grave))?;
        }
        self.app.commit(change)?;
        Ok(Findings::of(field))
    }

    fn for_the_list(&self, field: &CheckedField, is_grave: bool) -> UnmatchedLog {
        UnmatchedLog {
            log: field.log,
            received_at: self.came_at,
            file: self.file.name.clone(),
            outcome: field.result,
            reasons: field.reasons.clone(),
            is_grave,
        }
    }
}
