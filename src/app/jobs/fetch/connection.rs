//! The line to the archive: one request at a time, opened again when it breaks, and left as soon as
//! the fetch is cancelled.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

use super::outcome::Halt;
use crate::app::jobs::progress::Progress;
use crate::net::query::Session;
use crate::net::sender::ScuError;
use crate::system::settings::{AeTitle, Archive};

/// How often one query or one plan is tried.
pub const MOST_TRIES: usize = 3;
/// Before each attempt to connect again. Together they outlast a short restart.
const PAUSES_MS: [u64; 6] = [100, 500, 1000, 2000, 4000, 8000];
const MOST_BREAKS_IN_A_ROW: usize = 10;
const CANCEL_POLL: Duration = Duration::from_millis(50);
/// A cancelled fetch lets a request end if it does so soon, since that leaves nothing in doubt.
const TIME_TO_END: Duration = Duration::from_secs(2);

pub struct Connection<'a> {
    pub archive: &'a Archive,
    our_title: &'a AeTitle,
    progress: &'a dyn Progress,
    session: Option<Session>,
    runtime: Runtime,
    has_answered: bool,
    breaks_in_a_row: usize,
    last_break: String,
}

/// Why a request has no final response.
pub enum Unanswered {
    Broken(String),
    Cancelled,
}

impl<'a> Connection<'a> {
    pub fn new(
        our_title: &'a AeTitle,
        archive: &'a Archive,
        progress: &'a dyn Progress,
    ) -> std::io::Result<Self> {
        Ok(Self {
            archive,
            our_title,
            progress,
            session: None,
            runtime: Builder::new_current_thread().enable_all().build()?,
            has_answered: false,
            breaks_in_a_row: 0,
            last_break: String::new(),
        })
    }

    /// An error means that the request was never made.
    pub fn request<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, ScuError>,
    ) -> Result<Result<T, Unanswered>, Halt> {
        self.wait(self.archive.pause)?;
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.connect()?,
        };
        Ok(
            match self.unless_cancelled(work(&mut session), TIME_TO_END) {
                Some(Ok(response)) => {
                    self.session = Some(session);
                    self.has_answered = true;
                    self.breaks_in_a_row = 0;
                    Ok(response)
                }
                Some(Err(error)) => {
                    self.breaks_in_a_row += 1;
                    self.last_break = error.to_string();
                    Err(Unanswered::Broken(error.to_string()))
                }
                None => Err(Unanswered::Cancelled),
            },
        )
    }

    /// Gives up on an archive that breaks off everything.
    pub fn check_still_of_use(&self) -> Result<(), Halt> {
        let most_breaks = if self.has_answered {
            MOST_BREAKS_IN_A_ROW
        } else {
            MOST_TRIES
        };
        if self.breaks_in_a_row >= most_breaks {
            return Err(Halt::NoAnswers(self.last_break.clone()));
        }
        Ok(())
    }

    pub fn wait(&self, time: Duration) -> Result<(), Halt> {
        self.progress.go_on().map_err(|_| Halt::Cancelled)?;
        if time.is_zero() {
            return Ok(());
        }
        self.unless_cancelled(async { sleep(time).await }, Duration::ZERO)
            .ok_or(Halt::Cancelled)
    }

    pub fn close(mut self) {
        if let Some(session) = self.session.take() {
            self.runtime.block_on(session.release());
        }
    }

    /// The first connection is tried only once, since its failure is most likely a wrong setting.
    fn connect(&self) -> Result<Session, Halt> {
        self.check_still_of_use()?;
        let pauses_ms: &[u64] = if self.breaks_in_a_row == 0 {
            &[0]
        } else {
            &PAUSES_MS
        };
        let mut problem = String::new();
        for &pause_ms in pauses_ms {
            self.wait(Duration::from_millis(pause_ms))?;
            let opening = Session::open(self.our_title, self.archive);
            match self
                .unless_cancelled(opening, Duration::ZERO)
                .ok_or(Halt::Cancelled)?
            {
                Ok(session) => return Ok(session),
                Err(error) => problem = error.to_string(),
            }
        }
        Err(Halt::Unreachable(problem))
    }

    /// None if the fetch is cancelled, and `work` has not ended within `grace` of that.
    fn unless_cancelled<T>(&self, work: impl Future<Output = T>, grace: Duration) -> Option<T> {
        let cancelled = async {
            while self.progress.go_on().is_ok() {
                sleep(CANCEL_POLL).await;
            }
            sleep(grace).await;
        };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                done = work => Some(done),
                () = cancelled => None,
            }
        })
    }
}
