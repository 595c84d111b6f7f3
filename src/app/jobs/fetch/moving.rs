//! Has the archive send the plans that were found, a batch at a time: list them in the store, move
//! them, and settle them.

use std::time::{Duration, Instant};

use super::connection::{Connection, MOST_TRIES, Unanswered};
use super::outcome::{Cause, Fetched, Halt, Interruption, Subject};
use crate::app::control::{Client, ControlError};
use crate::app::fetching::{AskFor, Fate, ListAbsent, Listed, Reply, SettleBatch};
use crate::formats::dicom::dimse::Status;
use crate::formats::dicom::identifier::{Series, Uid};
use crate::net::query::Moved;
use crate::store::format::Period;

/// A batch is short, since an export of one of its plans may be held until it ends.
const BATCH_PLANS: usize = 32;
const BATCH_TIME: Duration = Duration::from_secs(5);
/// Some archives answer first and send afterwards.
const ARRIVAL_TIME: Duration = Duration::from_secs(10);
const ARRIVAL_POLL: Duration = Duration::from_millis(20);
/// If so many plans fail before any has come, the archive most likely cannot reach us.
const MOST_FAILURES_AT_FIRST: usize = 10;
/// Fewer if it says that it has sent them, since they are going somewhere else.
const MOST_VANISHED_AT_FIRST: usize = 2;

/// A plan that the archive has.
pub struct Candidate {
    patient_id: String,
    series: Series,
    uid: Uid,
    failed_tries: usize,
}

/// A plan of the batch, and how its request went.
struct Attempt {
    plan: Candidate,
    reply: Reply,
    /// What to say if the plan does not come. None if no request for it has ended.
    cause: Option<Cause>,
}

pub struct Mover<'a> {
    pub connection: Connection<'a>,
    pub period: Period,
    pub fetched: Fetched,
    client: Client<'a>,
    batch: Vec<Candidate>,
    failed_plans: usize,
    vanished_plans: usize,
}

impl Candidate {
    pub fn new(patient_id: &str, series: &Series, uid: Uid) -> Self {
        Self {
            patient_id: patient_id.into(),
            series: series.clone(),
            uid,
            failed_tries: 0,
        }
    }

    /// A plan that has failed is asked for alone, since some archives take no list of UIDs.
    fn shares_a_request_with(&self, other: &Self) -> bool {
        self.series == other.series && self.failed_tries == 0 && other.failed_tries == 0
    }
}

impl Attempt {
    fn uid(&self) -> String {
        self.plan.uid.to_string()
    }
}

fn note(group: &mut [Attempt], reply: Reply, cause: Option<Cause>) {
    for attempt in group {
        attempt.reply = reply;
        attempt.cause = cause.clone();
    }
}

impl<'a> Mover<'a> {
    pub fn new(
        client: Client<'a>,
        connection: Connection<'a>,
        period: Period,
        fetched: Fetched,
    ) -> Self {
        Self {
            connection,
            period,
            fetched,
            client,
            batch: Vec::new(),
            failed_plans: 0,
            vanished_plans: 0,
        }
    }

    pub fn add(&mut self, plan: Candidate) -> Result<(), Interruption> {
        // The store's list has one entry for each UID.
        if self.batch.iter().any(|earlier| earlier.uid == plan.uid) {
            self.move_the_rest()?;
        }
        self.batch.push(plan);
        // Plans go one by one until the first has come, so that a wrong set-up does little harm.
        if self.batch.len() == BATCH_PLANS || !self.fetched.has_reached_us {
            self.move_the_rest()?;
        }
        Ok(())
    }

    pub fn move_the_rest(&mut self) -> Result<(), Interruption> {
        while !self.batch.is_empty() {
            self.move_batch()?;
        }
        let nothing_works = !self.fetched.has_reached_us && self.fetched.stored_already == 0;
        if (nothing_works && self.failed_plans >= MOST_FAILURES_AT_FIRST)
            || (!self.fetched.has_reached_us && self.vanished_plans >= MOST_VANISHED_AT_FIRST)
        {
            return Err(Halt::NothingComes.into());
        }
        Ok(())
    }

    pub fn finish(self) -> Fetched {
        self.connection.close();
        self.fetched
    }

    /// Leaves in the batch what is to be tried again.
    fn move_batch(&mut self) -> Result<(), Interruption> {
        let mut attempts = self.list_batch()?;
        if attempts.is_empty() {
            return Ok(());
        }
        // It is settled even after a halt, since only we know what was asked for and what not.
        let ending = self.request_all(&mut attempts);
        let ending = ending.and_then(|()| self.await_arrivals(&attempts));
        let replies = attempts
            .iter()
            .map(|attempt| (attempt.uid(), attempt.reply));
        let fates = self.client.call(SettleBatch {
            archive: self.archive_name(),
            replies: replies.collect(),
        })?;

        for (attempt, fate) in attempts.into_iter().zip(fates) {
            match fate {
                Some(fate) => {
                    self.fetched.has_reached_us = true;
                    self.count(attempt.plan, fate);
                }
                None => self.try_again_or_give_up(attempt),
            }
        }
        ending
    }

    /// Gives the plans that are missing here, which are now on the store's list.
    fn list_batch(&mut self) -> Result<Vec<Attempt>, ControlError> {
        let batch = std::mem::take(&mut self.batch);
        let listed = |plan: &Candidate| Listed {
            patient_id: plan.patient_id.clone(),
            uid: plan.uid.to_string(),
        };
        let fates = self.client.call(AskFor {
            archive: self.archive_name(),
            period: self.period,
            plans: batch.iter().map(listed).collect(),
        })?;

        let mut attempts = Vec::new();
        for (plan, fate) in batch.into_iter().zip(fates) {
            match fate {
                Some(fate) => self.count(plan, fate),
                None => attempts.push(Attempt {
                    plan,
                    reply: Reply::NotSent,
                    cause: None,
                }),
            }
        }
        Ok(attempts)
    }

    fn request_all(&mut self, attempts: &mut [Attempt]) -> Result<(), Interruption> {
        let started = Instant::now();
        for group in attempts.chunk_by_mut(|a, b| a.plan.shares_a_request_with(&b.plan)) {
            self.request(group)?;
            if started.elapsed() > BATCH_TIME {
                break;
            }
        }
        Ok(())
    }

    /// One C-MOVE, for plans of one series.
    fn request(&mut self, group: &mut [Attempt]) -> Result<(), Interruption> {
        let series = &group[0].plan.series;
        let uids: Vec<Uid> = group
            .iter()
            .map(|attempt| attempt.plan.uid.clone())
            .collect();
        let response = self
            .connection
            .request(async |session| session.move_to_us(series, &uids).await)?;

        match response {
            Ok(moved) => self.note_response(group, moved)?,
            Err(Unanswered::Broken(how)) => note(group, Reply::Unknown, Some(Cause::Broken(how))),
            Err(Unanswered::Cancelled) => {
                note(group, Reply::Unknown, None);
                return Err(Halt::Cancelled.into());
            }
        }
        Ok(())
    }

    fn note_response(&self, group: &mut [Attempt], moved: Moved) -> Result<(), Interruption> {
        if moved.ending.status == Status::MOVE_DESTINATION_UNKNOWN {
            return Err(Halt::UnknownDestination.into());
        }
        // An archive that answers first and sends afterwards has counted nothing yet.
        let count = moved.count.unwrap_or(0);
        if count >= group.len() || (count == 0 && moved.ending.is_success()) {
            note(group, Reply::Sent, Some(Cause::NeverCame));
            return Ok(());
        }

        note(group, Reply::Failed, Some(Cause::MoveRefused(moved.ending)));
        // If just as many have come as it has sent, those are the ones.
        let absent = self.absent(group.iter().map(Attempt::uid).collect())?;
        if group.len() - absent.len() == count {
            for attempt in group
                .iter_mut()
                .filter(|attempt| !absent.contains(&attempt.uid()))
            {
                attempt.reply = Reply::Sent;
            }
        }
        Ok(())
    }

    fn absent(&self, uids: Vec<String>) -> Result<Vec<String>, ControlError> {
        self.client.call(ListAbsent {
            archive: self.archive_name(),
            uids,
        })
    }

    /// Waits for the plans that the archive says it has sent, as long as they keep coming.
    fn await_arrivals(&self, attempts: &[Attempt]) -> Result<(), Interruption> {
        let sent = attempts
            .iter()
            .filter(|attempt| attempt.reply == Reply::Sent);
        let mut uids: Vec<String> = sent.map(Attempt::uid).collect();
        let patience = ARRIVAL_TIME.min(self.connection.archive.timeout);
        let mut last_arrival = Instant::now();
        loop {
            let awaited = uids.len();
            uids = self.absent(uids)?;
            if uids.len() < awaited {
                last_arrival = Instant::now();
            }
            if uids.is_empty() || last_arrival.elapsed() > patience {
                return Ok(());
            }
            self.connection.wait(ARRIVAL_POLL)?;
        }
    }

    fn count(&mut self, plan: Candidate, fate: Fate) {
        match fate {
            Fate::Stored => self.fetched.new += 1,
            Fate::StoredAlready => self.fetched.stored_already += 1,
            Fate::OutsidePeriod => self.fetched.outside_period += 1,
            Fate::Unreadable(why) => self.give_up(plan, Cause::Unreadable(why)),
        }
    }

    fn try_again_or_give_up(&mut self, attempt: Attempt) {
        let Attempt {
            mut plan,
            reply,
            cause,
        } = attempt;
        let Some(cause) = cause else {
            self.batch.push(plan);
            return;
        };
        plan.failed_tries += 1;
        // Until a plan has come, what the archive says it has sent may be going to the wrong place.
        let has_vanished =
            reply == Reply::Sent && (plan.failed_tries > 1 || !self.fetched.has_reached_us);
        if has_vanished || plan.failed_tries == MOST_TRIES {
            self.vanished_plans += usize::from(has_vanished);
            self.give_up(plan, cause);
        } else {
            self.batch.push(plan);
        }
    }

    fn give_up(&mut self, plan: Candidate, cause: Cause) {
        self.failed_plans += 1;
        self.fetched
            .miss(&plan.patient_id, Subject::Plan(plan.uid), cause);
    }

    fn archive_name(&self) -> String {
        self.connection.archive.name.clone()
    }
}
