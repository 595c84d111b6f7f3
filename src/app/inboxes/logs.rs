//! Importing the trajectory logs of one round.
//!
//! A log of a version before 4 waits a while for its text file. If that comes later still, it has
//! the log read again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use tracing::info;

use super::importing::{PAUSE_FOR_PLANS, Postponed};
use super::ledger::{Fate, Ledger};
use super::reading::{Candidate, PATIENCE_POLLS};
use super::share::{self, Listed, Pulse};
use crate::app::base::{App, Blob, Result, by_node};
use crate::app::logs::{SentLog, import_log};
use crate::domain::digest::Digest;
use crate::formats::trajectory::{self, LogFile};
use crate::store::format::JOBS;
use crate::system::settings::Inbox;
use crate::system::{clock, large_inputs};

/// Files are entered in the ledger in batches. After a crash a batch is read again, and counts once.
const MAX_UNENTERED_FILES: usize = 50;

/// A new release may read logs that this one cannot.
pub fn fingerprint() -> Digest {
    Digest::of(env!("CARGO_PKG_VERSION").as_bytes())
}

pub struct Round<'a> {
    pub app: &'a App,
    pub inbox: &'a Inbox,
    pub pulse: &'a Pulse,
}

enum Taken {
    /// It is worth another try once it has been unchanged so long.
    NotYet(Duration),
    Done(Fate),
}

impl Round<'_> {
    /// One log is in memory at a time.
    pub fn import(
        &self,
        ledger: &mut Ledger,
        mut candidates: Vec<Candidate>,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<Vec<Postponed>> {
        // Text files come first, while the ledger tells which logs were taken without them. Logs
        // come oldest first, so that the first fraction's is the one that is kept.
        candidates.sort_by_cached_key(|Candidate { file, .. }| {
            let is_log = trajectory::is_named_like_a_log(&file.path);
            (is_log, trajectory::time_in(&file.path), file.modified)
        });

        let mut fates = Vec::new();
        let mut postponed = Vec::new();
        let mut logs = 0;
        for candidate in candidates.iter().take_while(|_| !should_stop()) {
            let file = candidate.file.key();
            let taken = if candidate.file.problem.is_some() {
                Taken::Done(Fate::of(&candidate.file))
            } else if trajectory::is_named_like_a_log(&candidate.file.path) {
                self.take_log(candidate)?
            } else {
                self.take_notes(&candidate.file, ledger)?
            };
            match taken {
                Taken::NotYet(until) => postponed.push(Postponed { file, until }),
                Taken::Done(fate) => {
                    if fate.is_provisional {
                        let until = 2 * candidate.unchanged_for;
                        postponed.push(Postponed { file, until });
                    }
                    logs += usize::from(fate.content.is_some());
                    fates.push(fate);
                }
            }
            if fates.len() >= MAX_UNENTERED_FILES {
                ledger.enter(self.app, self.inbox, &fates, clock::now())?;
                fates.clear();
            }
        }
        if !fates.is_empty() {
            ledger.enter(self.app, self.inbox, &fates, clock::now())?;
        }
        if logs > 0 {
            info!(
                "the inbox {} brought {logs} logs",
                self.inbox.path.display()
            );
        }
        Ok(postponed)
    }

    fn take_notes(&self, notes: &Listed, ledger: &Ledger) -> Result<Taken> {
        for path in trajectory::logs_beside(&notes.path) {
            if let Some(seen) = ledger.get(share::key_of(&path))
                && let Some(file) = share::look_up(path, self.inbox.kind, self.pulse)
                && file.version == seen.version
                && file.problem.is_none()
            {
                let unchanged_for = Duration::MAX;
                self.take_log(&Candidate {
                    file,
                    unchanged_for,
                })?;
            }
        }
        Ok(Taken::Done(Fate::of(notes)))
    }

    fn take_log(&self, candidate: &Candidate) -> Result<Taken> {
        let file = &candidate.file;
        let patience = PATIENCE_POLLS * self.inbox.poll;
        let is_patient = candidate.unchanged_for < patience;
        let mut fate = Fate::of(file);

        let bytes = match share::read(file, self.pulse) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Ok(Taken::NotYet(Duration::ZERO)),
            Err(_) if is_patient => return Ok(Taken::NotYet(Duration::ZERO)),
            Err(error) => {
                fate.problem = Some(share::cannot_open(&error));
                fate.is_provisional = true;
                return Ok(Taken::Done(fate));
            }
        };
        let notes = self.notes_beside(file);
        let lacks_notes = notes.is_none() && trajectory::needs_notes(&bytes);
        if is_patient && (lacks_notes || trajectory::looks_cut_off(&bytes)) {
            return Ok(Taken::NotYet(patience));
        }

        if self.app.store.entries(JOBS).next().is_some() {
            thread::sleep(PAUSE_FOR_PLANS);
        }
        let _turn = large_inputs::take_turn_for(bytes.len());
        // A machine leaves empty files in the ordinary course of things, so they raise no alert.
        let is_empty = bytes.is_empty();
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let sent = SentLog {
            shown: String::new(),
            file: LogFile {
                name: name.into(),
                notes,
            },
            bytes: Blob(bytes),
        };
        // Otherwise one file could end every round, and keep all the others out.
        let import = || import_log(self.app, sent, &by_node("", clock::now()));
        let Ok(findings) = catch_unwind(AssertUnwindSafe(import)) else {
            fate.problem = Some("the program failed on it; please report it".into());
            fate.lacked_options = Some(fingerprint());
            return Ok(Taken::Done(fate));
        };

        if let Some(field) = findings?.fields.first() {
            fate.content = Some(field.log);
            if !field.is_readable && !is_empty {
                fate.problem = Some(field.reasons.join(" "));
                fate.lacked_options = Some(fingerprint());
            }
        }
        Ok(Taken::Done(fate))
    }

    fn notes_beside(&self, log: &Listed) -> Option<String> {
        let mut paths = trajectory::notes_beside(&log.path).into_iter();
        paths.find_map(|path| {
            let file = share::look_up(path, self.inbox.kind, self.pulse)?;
            let bytes = share::read(&file, self.pulse).ok()??;
            trajectory::notes_in(&bytes)
        })
    }
}
