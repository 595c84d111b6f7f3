//! What a fetch got, what it could not get, and why it stopped early.

use std::net::SocketAddr;

use crate::app::base::News;
use crate::app::control::ControlError;
use crate::formats::dicom::identifier::Uid;
use crate::learn::train::Cancelled;
use crate::net::query::Ending;

pub struct Fetched {
    pub new: usize,
    pub stored_already: usize,
    pub outside_period: usize,
    pub misses: Vec<Miss>,
    /// Waiting results that name no patient to look for.
    pub results_without_patient: usize,
    /// It was to fetch for the waiting results, and there are none.
    pub no_result_waits: bool,
    /// None if it ran to its end.
    pub halt: Option<Halt>,
    /// Whether the archive has sent us anything.
    pub has_reached_us: bool,
    /// What the archive must know us by.
    pub our_title: String,
    pub listener: SocketAddr,
    /// What followed for the waiting results.
    pub news: Vec<News>,
}

/// Something that the fetch could not get.
pub struct Miss {
    /// Empty if the archive has not said.
    pub patient_id: String,
    pub subject: Subject,
    pub cause: Cause,
}

#[derive(Clone)]
pub enum Subject {
    AllStudies,
    Patient,
    Study(Uid),
    Series(Uid),
    Plan(Uid),
}

#[derive(Clone)]
pub enum Cause {
    /// The id holds a character that would widen the query.
    UnusableId,
    NoPlans,
    /// The archive answered with studies, but under other ids than the one that was asked for.
    OnlyOtherIds,
    AnswerWithoutUid,
    QueryRefused(Ending),
    MoveRefused(Ending),
    /// The archive said that it had sent the plan.
    NeverCame,
    Broken(String),
    Unreadable(String),
}

/// Why a fetch did not run to its end.
pub enum Halt {
    Cancelled,
    Unreachable(String),
    /// The archive takes our connections, and breaks them off.
    NoAnswers(String),
    /// The archive says that it does not know our AE title.
    UnknownDestination,
    NothingComes,
}

/// Whatever ends the work at once.
pub(super) enum Interruption {
    Halt(Halt),
    Control(ControlError),
}

impl Fetched {
    pub(super) fn new(our_title: String, listener: SocketAddr) -> Self {
        Self {
            new: 0,
            stored_already: 0,
            outside_period: 0,
            misses: Vec::new(),
            results_without_patient: 0,
            no_result_waits: false,
            halt: None,
            has_reached_us: false,
            our_title,
            listener,
            news: Vec::new(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.halt.is_none() && self.misses.is_empty()
    }

    pub(super) fn miss(&mut self, patient_id: &str, subject: Subject, cause: Cause) {
        self.misses.push(Miss {
            patient_id: patient_id.into(),
            subject,
            cause,
        });
    }
}

impl From<Halt> for Interruption {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Cancelled> for Interruption {
    fn from(_: Cancelled) -> Self {
        Self::Halt(Halt::Cancelled)
    }
}

impl From<ControlError> for Interruption {
    fn from(error: ControlError) -> Self {
        Self::Control(error)
    }
}
