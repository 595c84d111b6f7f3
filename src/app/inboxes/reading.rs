//! From a file that has stopped changing to its rows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::ledger::Fate;
use super::rows::is_misread;
use super::share::{self, Listed, Pulse};
use crate::app::base::Result;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::sheets::{Options, Sheet, Source};
use crate::formats::{cut_off, results_file};
use crate::store::Records;
use crate::store::format::MAPPINGS;
use crate::system::large_inputs::{self, Turn};
use crate::system::settings::Inbox;

/// A file that looks cut off or cannot be opened gets this many times the inbox's `poll`, in case
/// its copy has only paused.
pub const PATIENCE_POLLS: u32 = 12;

/// A new or changed file.
pub struct Candidate {
    pub file: Listed,
    pub unchanged_for: Duration,
}

pub enum Reading {
    /// It may still be being written. It is worth another try once it has been unchanged so long.
    NotYet(Duration),
    Done {
        /// None if nothing of it may be imported.
        sheet: Option<Box<Sheet>>,
        fate: Fate,
    },
}

/// How an inbox's files are read in one round.
pub struct Reader<'a> {
    pub inbox: &'a Inbox,
    pub options: Options,
    pulse: &'a Pulse,
    /// A hash of all that decides how a file is read.
    pub fingerprint: Digest,
}

impl<'a> Reader<'a> {
    pub fn new(records: &Records, inbox: &'a Inbox, pulse: &'a Pulse, now: Moment) -> Result<Self> {
        let mut options = Options {
            remembered: records.all(MAPPINGS)?,
            ..inbox.options.clone()
        };
        // A new release may know more layouts.
        let release = env!("CARGO_PKG_VERSION");
        let all = format!(
            "{release} {options:?} {:?} {:?}",
            inbox.encoding, inbox.sheet
        );
        options.today = Some(now.date_naive());
        Ok(Self {
            inbox,
            options,
            pulse,
            fingerprint: Digest::of(all.as_bytes()),
        })
    }

    /// Once the share has given the file, it takes the `turn` for large inputs. The caller keeps
    /// that as long as the rows.
    pub fn read(&self, candidate: &Candidate, turn: &mut Option<Turn>) -> Reading {
        let file = &candidate.file;
        let patience = PATIENCE_POLLS * self.inbox.poll;
        let may_have_paused = candidate.unchanged_for < patience;
        let mut fate = Fate::of(file);
        if fate.problem.is_some() {
            return Reading::Done { sheet: None, fate };
        }

        let bytes = match share::read(file, self.pulse) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Reading::NotYet(Duration::ZERO),
            Err(_) if may_have_paused => return Reading::NotYet(Duration::ZERO),
            Err(error) => {
                // A program may hold a file for hours, and then let go without changing it.
                fate.problem = Some(share::cannot_open(&error));
                fate.is_provisional = true;
                return Reading::Done { sheet: None, fate };
            }
        };
        let looks_cut_off = cut_off::looks_cut_off(&bytes);
        if looks_cut_off && may_have_paused {
            return Reading::NotYet(patience);
        }

        fate.content = Some(Digest::of(&bytes));
        *turn = Some(large_inputs::take_turn());
        match self.sheet(&bytes) {
            Ok(mut sheet) => {
                if looks_cut_off && sheet.pdf.is_none() {
                    fate.problem = take_out_half_a_rate(&mut sheet);
                }
                if sheet.rows.iter().any(is_misread) {
                    fate.lacked_options = Some(self.fingerprint);
                }
                let sheet = Some(Box::new(sheet));
                Reading::Done { sheet, fate }
            }
            Err(problem) => {
                fate.problem = Some(problem);
                fate.lacked_options = Some(self.fingerprint);
                Reading::Done { sheet: None, fate }
            }
        }
    }

    fn sheet(&self, bytes: &[u8]) -> Result<Sheet, String> {
        let source = Source {
            bytes,
            encoding: self.inbox.encoding,
            sheet: self.inbox.sheet.as_deref(),
        };
        // Otherwise one file could end every round, and keep all the others out.
        let read = AssertUnwindSafe(|| results_file::read(&source, &self.options));
        let sheet =
            catch_unwind(read).map_err(|_| "the program failed on it; please report it")??;
        if sheet.stops.is_empty() {
            Ok(sheet)
        } else {
            Err(sheet.stops.join("; "))
        }
    }
}

/// Gives the problem, if there was such a row. Stored, it would be a failure that never happened.
fn take_out_half_a_rate(sheet: &mut Sheet) -> Option<String> {
    let index = cut_off::row_with_half_a_rate(&sheet.rows)?;
    let line = sheet.rows.remove(index).line;
    Some(format!(
        "it seems to stop within the rate on line {line}, so that is left out; if it is whole, end \
         the line"
    ))
}
