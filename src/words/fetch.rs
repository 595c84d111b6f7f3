//! What a fetch from an archive got, what it could not get, and what to do about that.

use serde::Serialize;

use super::news::news;
use crate::app::jobs::fetch::{Cause, Fetched, Halt, Miss, Subject};
use crate::net::sender::ScuError;
use crate::system::settings::{AeTitle, Archive};

/// A fetch's outcome, for people and as JSON.
#[derive(Serialize)]
pub struct Summary {
    archive: String,
    new: usize,
    stored_already: usize,
    outside_dates: usize,
    pub not_fetched: Vec<NotFetched>,
    stopped_early: bool,
    pub remarks: Vec<String>,
    pub next_step: Option<String>,
}

#[derive(Serialize)]
pub struct NotFetched {
    pub patient_id: String,
    pub kind: &'static str,
    /// Empty for a patient, and for the list of all studies.
    pub uid: String,
    pub problem: String,
}

impl Summary {
    pub fn of(fetched: &Fetched, archive: &Archive) -> Self {
        let mut remarks = news(&fetched.news);
        if fetched.no_result_waits {
            remarks.push(
                "No result is waiting. Import some first (`psqa measurements import`).".into(),
            );
        }
        if fetched.results_without_patient > 0 {
            remarks.push(format!(
                "Waiting results that name no patient were not looked for: {}.",
                fetched.results_without_patient
            ));
        }
        Self {
            archive: archive.name.clone(),
            new: fetched.new,
            stored_already: fetched.stored_already,
            outside_dates: fetched.outside_period,
            not_fetched: fetched.misses.iter().map(NotFetched::of).collect(),
            stopped_early: fetched.halt.is_some(),
            remarks,
            next_step: next_step(fetched, archive),
        }
    }

    pub fn counts(&self) -> String {
        let mut line = format!(
            "Plans from {}: {} new, {} stored already",
            self.archive, self.new, self.stored_already
        );
        if self.outside_dates > 0 {
            line += &format!(", {} outside the dates", self.outside_dates);
        }
        line + "."
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![self.counts()];
        lines.extend(self.remarks.clone());
        lines.extend(self.not_fetched.iter().map(NotFetched::line));
        lines.extend(self.next_step.clone());
        lines
    }
}

const ALL_STUDIES: &str = "all_studies";

impl NotFetched {
    fn of(miss: &Miss) -> Self {
        let (kind, uid) = match &miss.subject {
            Subject::AllStudies => (ALL_STUDIES, ""),
            Subject::Patient => ("patient", ""),
            Subject::Study(uid) => ("study", uid.as_str()),
            Subject::Series(uid) => ("series", uid.as_str()),
            Subject::Plan(uid) => ("plan", uid.as_str()),
        };
        Self {
            patient_id: miss.patient_id.clone(),
            kind,
            uid: uid.into(),
            problem: cause(&miss.cause),
        }
    }

    pub fn line(&self) -> String {
        let patient = format!("patient {:?}", self.patient_id);
        let subject = if self.kind == ALL_STUDIES {
            "the whole list of studies".into()
        } else if self.uid.is_empty() {
            patient
        } else {
            format!("{} {} of {patient}", self.kind, self.uid)
        };
        format!("Not fetched: {subject}: {}.", self.problem)
    }
}

fn cause(cause: &Cause) -> String {
    match cause {
        Cause::UnusableId => "an id that is empty, over 64 characters long, or holds * ? or \\ \
                              cannot be looked up exactly"
            .into(),
        Cause::NoPlans => "the archive has no plan under this id".into(),
        Cause::OnlyOtherIds => "the archive answered only with other ids; check the case of the \
                                letters, and the character set in which it answers"
            .into(),
        Cause::AnswerWithoutUid => "an answer is damaged, or has no usable UID".into(),
        Cause::QueryRefused(ending) => format!("the archive ended the query with {ending}"),
        Cause::MoveRefused(ending) => format!("the archive could not send it, {ending}"),
        Cause::NeverCame => "the archive says that it sent it, but it did not come".into(),
        Cause::Broken(how) => how.clone(),
        Cause::Unreadable(why) => why.clone(),
    }
}

/// None if there is nothing to mend.
fn next_step(fetched: &Fetched, archive: &Archive) -> Option<String> {
    let Some(halt) = &fetched.halt else {
        return step_after_misses(fetched, archive);
    };
    let name = &archive.name;
    let why = match halt {
        Halt::Cancelled => "it was cancelled.".into(),
        Halt::Unreachable(problem) => format!(
            "{name} ({}@{}) is out of reach: {problem}.",
            archive.peer.ae_title, archive.peer.address
        ),
        Halt::NoAnswers(problem) => format!(
            "{name} breaks off our requests: {problem}. {}",
            permission_advice(&fetched.our_title)
        ),
        Halt::UnknownDestination => format!(
            "{name} does not know us as a move destination. Add {} to its DICOM nodes.",
            our_node(fetched)
        ),
        Halt::NothingComes => format!("no plan reaches us. {}", route_advice(fetched, archive)),
    };
    Some(format!(
        "The fetch stopped: {why} Run it again to get the rest."
    ))
}

fn step_after_misses(fetched: &Fetched, archive: &Archive) -> Option<String> {
    let any = |test: fn(&Miss) -> bool| fetched.misses.iter().any(test);
    if !fetched.has_reached_us
        && any(|miss| matches!(miss.cause, Cause::MoveRefused(_) | Cause::NeverCame))
    {
        return Some(format!(
            "No plan reached us. {}",
            route_advice(fetched, archive)
        ));
    }
    if any(|miss| matches!(miss.subject, Subject::AllStudies)) {
        return Some(
            "If the archive limits its answers, fetch for the waiting results (`--waiting`) or for \
             named patients (`--patient`).".into(),
        );
    }
    None
}

fn route_advice(fetched: &Fetched, archive: &Archive) -> String {
    format!(
        "Check that {} knows us as a move destination: add {} to its DICOM nodes, and open that \
         port in the firewall. If it calls us under another title than {} or from another \
         address, set sends_as or sends_from in the archive's settings.",
        archive.name,
        our_node(fetched),
        archive.caller.ae_title
    )
}

fn our_node(fetched: &Fetched) -> String {
    let listener = fetched.listener;
    let host = if listener.ip().is_unspecified() {
        "this computer's address".into()
    } else {
        format!("the address {}", listener.ip())
    };
    format!(
        "the AE title {} with {host} and port {}",
        fetched.our_title,
        listener.port()
    )
}

fn permission_advice(our_title: &str) -> String {
    format!("Check that it lets the AE title {our_title} query and retrieve.")
}

/// A line for `psqa check`.
pub fn probe(archive: &Archive, our_title: &AeTitle, probe: &Result<(), ScuError>) -> String {
    let name = &archive.name;
    match probe {
        Ok(()) => format!(
            "archive {name}: answers queries; whether it can reach us shows at the first fetch"
        ),
        Err(problem) => format!(
            "archive {name}: FAILED: {problem}. {}",
            permission_advice(our_title.as_str())
        ),
    }
}
