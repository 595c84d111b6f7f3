//! What has become of each file of an inbox. It is stored, and kept in memory for the quiet rounds.

use std::collections::HashMap;

use super::share::{Listed, key_of};
use crate::app::alerts::{catalogue, logs, raise_unless_open};
use crate::app::base::{App, Result};
use crate::app::erased;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::erasure::ERASED;
use crate::store::format::UnusableFile;
use crate::store::format::{INBOX_FILES, INBOX_SHEETS, SeenFile, UNUSABLE_FILES};
use crate::system::settings::{Inbox, InboxKind};

/// What became of a file.
pub struct Fate {
    pub file: Listed,
    /// None if it could not be read.
    pub content: Option<Digest>,
    /// Why it is not imported, or not all of it.
    pub problem: Option<String>,
    /// See [`SeenFile::lacked_options`].
    pub lacked_options: Option<Digest>,
    /// See [`SeenFile::is_provisional`].
    pub is_provisional: bool,
}

impl Fate {
    /// Before the file is opened.
    pub fn of(file: &Listed) -> Self {
        Self {
            file: file.clone(),
            content: None,
            problem: file.problem.clone(),
            lacked_options: None,
            is_provisional: false,
        }
    }
}

pub struct Ledger {
    inbox: Digest,
    /// By [`Listed::key`].
    files: HashMap<Digest, SeenFile>,
}

impl Ledger {
    pub fn load(records: &Records, inbox: &Inbox) -> Result<Self> {
        let inbox = key_of(&inbox.path);
        let mut files = HashMap::new();
        for entry in records.entries_under(INBOX_FILES, &inbox) {
            let ((_, key), seen) = entry?;
            files.insert(key, seen);
        }
        Ok(Self { inbox, files })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn get(&self, key: Digest) -> Option<&SeenFile> {
        self.files.get(&key)
    }

    /// Raises one alert for all the files that are unusable.
    pub fn enter(&mut self, app: &App, inbox: &Inbox, fates: &[Fate], now: Moment) -> Result<()> {
        let mut change = app.store.change();
        let mut entered = Vec::new();
        let mut causes = Vec::new();
        for fate in fates {
            let file = fate.file.key();
            let key = (self.inbox, file);
            let seen = SeenFile {
                version: fate.file.version,
                lacked_options: fate.lacked_options,
                is_provisional: fate.is_provisional,
            };
            let before = self.files.get(&file);
            if before != Some(&seen) {
                change.put(INBOX_FILES, key, &seen)?;
                entered.push((file, seen));
            }

            let was_unusable = change.get(UNUSABLE_FILES, key)?;
            let Some(problem) = &fate.problem else {
                if was_unusable.is_some() {
                    change.remove(UNUSABLE_FILES, key);
                }
                continue;
            };
            if was_unusable.is_none() {
                // By its content, so that renaming it raises no second alert.
                causes.push(fate.content.unwrap_or(file).to_string());
            } else if before.is_some_and(|before| before.version != seen.version) {
                // People go on writing results into it, so they are reminded once a day.
                causes.push(format!("{file} {}", now.date_naive()));
            }
            let mut unusable = fate.file.as_unusable(inbox, problem.clone());
            keep_out_erased_patients(&app.store, &mut unusable, was_unusable.as_ref())?;
            if was_unusable.as_ref() != Some(&unusable) {
                change.put(UNUSABLE_FILES, key, &unusable)?;
            }
        }

        if !causes.is_empty() {
            let files = Digest::of_parts(causes);
            let alert = match inbox.kind {
                InboxKind::Results => catalogue::unusable_files(&inbox.path, files, now),
                InboxKind::Logs => logs::unreadable_logs(&inbox.path, files, now),
            };
            raise_unless_open(&mut change, alert)?;
        }
        app.commit(change)?;
        self.files.extend(entered);
        Ok(())
    }

    /// Forgets the files that are gone. Their rows are remembered, should they come back.
    pub fn keep_only(&mut self, app: &App, is_there: impl Fn(&Digest) -> bool) -> Result<()> {
        if self.files.keys().all(&is_there) {
            return Ok(());
        }
        let mut change = app.store.change();
        for &gone in self.files.keys().filter(|key| !is_there(key)) {
            change.remove(INBOX_FILES, (self.inbox, gone));
            change.remove(INBOX_SHEETS, (self.inbox, gone));
            change.remove(UNUSABLE_FILES, (self.inbox, gone));
        }
        app.commit(change)?;
        self.files.retain(|key, _| is_there(key));
        Ok(())
    }
}

/// Only their id is known again, so what an erasure has blanked once stays as it was left.
fn keep_out_erased_patients(
    records: &Records,
    file: &mut UnusableFile,
    before: Option<&UnusableFile>,
) -> Result<()> {
    for (text, before) in [
        (&mut file.path, before.map(|file| &file.path)),
        (&mut file.problem, before.map(|file| &file.problem)),
    ] {
        if let Some(blanked) = before.filter(|before| before.contains(ERASED)) {
            text.clone_from(blanked);
        } else if erased::named_in(records, text)?.is_some() {
            *text = ERASED.into();
        }
    }
    Ok(())
}
