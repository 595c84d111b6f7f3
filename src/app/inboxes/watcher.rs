//! One inbox's rounds: which files are new, and when each has been left alone for long enough.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::importing::{self, Postponed};
use super::ledger::Ledger;
use super::logs;
use super::outages::{begin_outage, end_outage};
use super::reading::{Candidate, Reader};
use super::share::{self, Listed, Pulse};
use crate::app::base::{App, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::format::OutageCause;
use crate::system::heap::Thrift;
use crate::system::settings::{Inbox, InboxKind};

/// A share that is back within fewer rounds raises no alert.
const FAILED_ROUNDS_FOR_AN_OUTAGE: usize = 3;
/// The pause after a round is at least this many times as long as its listing took, so that a large
/// share is left alone for most of the time.
const REST_PER_LISTING: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(300);

/// What one inbox's rounds hand on to each other.
#[derive(Default)]
pub struct Watcher {
    /// None before the first round.
    ledger: Option<Ledger>,
    /// By [`Listed::key`].
    settling: HashMap<Digest, Settling>,
    failed_rounds: usize,
}

/// A file that has yet to be dealt with.
struct Settling {
    version: Digest,
    since: Instant,
    /// How long it has to stay unchanged.
    due_after: Duration,
}

impl Watcher {
    /// Imports what is ready, and says how long to pause. A round in which nothing has changed
    /// opens no file and no change.
    pub fn do_round(
        &mut self,
        app: &App,
        inbox: &Inbox,
        pulse: &Pulse,
        should_stop: &dyn Fn() -> bool,
        now: Moment,
    ) -> Result<Duration> {
        let reader = Reader::new(&app.store, inbox, pulse, now)?;
        let fingerprint = match inbox.kind {
            InboxKind::Results => reader.fingerprint,
            InboxKind::Logs => logs::fingerprint(),
        };
        let ledger = match &mut self.ledger {
            Some(ledger) => ledger,
            none => none.insert(Ledger::load(&app.store, inbox)?),
        };

        let started = Instant::now();
        let mut present = HashSet::new();
        let mut candidates = Vec::new();
        let mut listing = share::list(inbox, pulse, |file| {
            let key = file.key();
            present.insert(key);
            if is_dealt_with(ledger, key, &file, fingerprint) {
                self.settling.remove(&key);
            } else {
                candidates.extend(if_settled(&mut self.settling, file, inbox.poll));
            }
        });
        let rest = LONGEST_REST.min(REST_PER_LISTING * started.elapsed());
        let pause = inbox.poll.max(rest);

        if listing.is_ok() && present.is_empty() && !ledger.is_empty() {
            listing = Err(OutageCause::Emptied);
        }
        if let Err(cause) = listing {
            // A copy may go on when the share is back, so the time in between proves nothing.
            self.settling.clear();
            self.failed_rounds += 1;
            if self.failed_rounds >= FAILED_ROUNDS_FOR_AN_OUTAGE {
                begin_outage(app, &inbox.path, cause, now)?;
            }
            return Ok(pause);
        }
        self.failed_rounds = 0;
        end_outage(app, &inbox.path)?;

        let _thrift = (!candidates.is_empty()).then(Thrift::begin);
        let postponed = match inbox.kind {
            InboxKind::Results => importing::import(app, reader, ledger, candidates, should_stop)?,
            InboxKind::Logs => {
                logs::Round { app, inbox, pulse }.import(ledger, candidates, should_stop)?
            }
        };
        for Postponed { file, until } in postponed {
            if let Some(settling) = self.settling.get_mut(&file) {
                settling.due_after = until;
            }
        }
        self.settling.retain(|key, _| present.contains(key));
        self.settling.shrink_to_fit();
        ledger.keep_only(app, |key| present.contains(key))?;
        Ok(pause)
    }
}

fn is_dealt_with(ledger: &Ledger, key: Digest, file: &Listed, options: Digest) -> bool {
    ledger.get(key).is_some_and(|seen| {
        seen.version == file.version
            && !seen.is_provisional
            && seen.lacked_options.is_none_or(|tried| tried == options)
    })
}

/// Notes the file, and gives it back if it has been as it is for long enough.
fn if_settled(
    all_settling: &mut HashMap<Digest, Settling>,
    file: Listed,
    poll: Duration,
) -> Option<Candidate> {
    let just_seen = || Settling {
        version: file.version,
        since: Instant::now(),
        due_after: poll,
    };
    let settling = all_settling.entry(file.key()).or_insert_with(just_seen);
    if settling.version != file.version {
        *settling = just_seen();
    }
    let unchanged_for = settling.since.elapsed();
    if unchanged_for < settling.due_after {
        return None;
    }
    Some(Candidate {
        file,
        unchanged_for,
    })
}
