//! Turns the held copies into history, or queues them as exports, all in one change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::copies::{Count, Judgement, Reply};
use super::list::has_lapsed;
use super::lock::FetchLock;
use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, Result};
use crate::app::plans::add_to_history;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::formats::dicom::rtplan;
use crate::store::Change;
use crate::store::format::{
    ASKED, Arrival, Asked, Content, FETCHED, FetchedCopy, JOBS, Job, NAMES_ORIGINATOR, PASSED_OVER,
    PlanRecord,
};

/// What has become of a plan that a fetch wants.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    Stored,
    StoredAlready,
    OutsidePeriod,
    Unreadable(String),
}

/// By [`Asked::key`].
pub type Replies = BTreeMap<Digest, Reply>;

/// One UID's entry on the list, and its copies in the order of their arrival.
#[derive(Default)]
struct Case {
    asked: Option<Asked>,
    copies: Vec<(Place, FetchedCopy)>,
}

struct Settling<'a> {
    change: Change<'a>,
    now: Moment,
    history: Vec<PlanRecord>,
    in_doubt: Vec<(Place, PlanId)>,
    fates: BTreeMap<Digest, Fate>,
}

/// Settles what no running fetch will: late copies, and the last batch of a fetch that died. It
/// also takes lapsed entries off the list.
pub fn settle_leftovers(app: &App, now: Moment) -> Result<()> {
    if app.store.count(ASKED) + app.store.count(FETCHED) == 0 {
        return Ok(());
    }
    // The change is opened first, so that a fetch that starts now cannot list a batch meanwhile.
    let change = app.store.change();
    let has_died = !FetchLock::is_held(&app.settings().data_dir)?;
    settle(app, change, has_died.then_some(&Replies::new()), now)?;
    Ok(())
}

/// Without `replies`, the open entries are left for their fetch. Gives the fate of each plan that
/// has come.
pub fn settle(
    app: &App,
    change: Change,
    replies: Option<&Replies>,
    now: Moment,
) -> Result<BTreeMap<Digest, Fate>> {
    let mut cases: BTreeMap<Digest, Case> = BTreeMap::new();
    for entry in app.store.entries(ASKED) {
        let (key, asked) = entry?;
        cases.entry(key).or_default().asked = Some(asked);
    }
    let mut settling = Settling {
        change,
        now,
        history: Vec::new(),
        in_doubt: Vec::new(),
        fates: BTreeMap::new(),
    };
    for entry in app.store.entries(FETCHED) {
        let (place, copy) = entry?;
        if copy.names_us_as_originator {
            settling
                .change
                .put(NAMES_ORIGINATOR, &copy.archive, &copy.received_at)?;
        }
        cases
            .entry(copy.asked)
            .or_default()
            .copies
            .push((place, copy));
    }

    for (key, case) in cases {
        let is_open = case.asked.as_ref().is_some_and(|asked| asked.is_open);
        let reply = match replies {
            _ if !is_open => Reply::NotSent,
            Some(replies) => replies.get(&key).copied().unwrap_or(Reply::Unknown),
            None => continue,
        };
        settling.settle_case(key, case, reply)?;
    }
    settling.commit(app)
}

impl Settling<'_> {
    fn settle_case(&mut self, key: Digest, case: Case, reply: Reply) -> Result<()> {
        let count = self.count(&case, reply)?;
        if let Some(asked) = case.asked {
            self.update_list(key, asked, count.still_owed())?;
        }

        for (place, copy) in case.copies {
            self.change.remove(FETCHED, place);
            let (Some(sender), Some(object)) = (&copy.possible_exporter, copy.object) else {
                self.keep_as_history(copy)?;
                continue;
            };
            match count.judgement() {
                // Two copies of one revision give one report, as when a plan is sent twice.
                Judgement::Export => {
                    let job = Job {
                        object,
                        sender: sender.clone(),
                        received_at: copy.received_at,
                        attempts: 0,
                    };
                    self.change.push(JOBS, &job)?;
                }
                Judgement::History => self.keep_as_history(copy)?,
                Judgement::InDoubt => {
                    self.change.remove(NAMES_ORIGINATOR, &copy.archive);
                    self.in_doubt.push((place, copy.plan));
                    self.keep_in_doubt(copy, object)?;
                }
            }
        }
        Ok(())
    }

    fn count(&self, case: &Case, reply: Reply) -> Result<Count> {
        let uncertain: Vec<&FetchedCopy> = case
            .copies
            .iter()
            .map(|(_, copy)| copy)
            .filter(|copy| copy.possible_exporter.is_some())
            .collect();
        let names_originator = match uncertain.first() {
            Some(copy) => self.change.get(NAMES_ORIGINATOR, &copy.archive)?.is_some(),
            None => false,
        };
        Ok(Count {
            reply,
            owed: case.asked.as_ref().map_or(0, |asked| asked.owed),
            certain: case.copies.len() - uncertain.len(),
            uncertain: uncertain.len(),
            differ: uncertain.iter().any(|copy| copy.plan != uncertain[0].plan),
            names_originator,
        })
    }

    fn update_list(&mut self, key: Digest, asked: Asked, owed: usize) -> Result<()> {
        if owed == 0 || has_lapsed(&asked, self.now) {
            self.change.remove(ASKED, key);
        } else if asked.is_open || asked.owed != owed {
            self.change.put(
                ASKED,
                key,
                &Asked {
                    is_open: false,
                    owed,
                    ..asked
                },
            )?;
        }
        Ok(())
    }

    /// The alert names the plan, so it is stored to be looked up, whatever its date or state.
    fn keep_in_doubt(&mut self, copy: FetchedCopy, object: Digest) -> Result<()> {
        if let Content::OutsidePeriod(_) | Content::Unreadable(_) = copy.content
            && let Ok(file) = self.change.committed().objects.get(object)
        {
            let arrival = Arrival {
                object,
                sender: None,
                received_at: copy.received_at,
            };
            self.history
                .push(PlanRecord::for_history(&rtplan::read(&file), &arrival));
        }
        self.keep_as_history(copy)
    }

    fn keep_as_history(&mut self, copy: FetchedCopy) -> Result<()> {
        let fate = match copy.content {
            Content::New(record) => {
                self.history.push(*record);
                Fate::Stored
            }
            Content::StoredAlready => Fate::StoredAlready,
            Content::OutsidePeriod(date) => {
                self.change.put(PASSED_OVER, copy.asked, &date)?;
                Fate::OutsidePeriod
            }
            Content::Unreadable(why) => Fate::Unreadable(why),
        };
        self.fates.insert(copy.asked, fate);
        Ok(())
    }

    fn commit(mut self, app: &App) -> Result<BTreeMap<Digest, Fate>> {
        add_to_history(&mut self.change, self.history)?;
        if let Some(&(first, _)) = self.in_doubt.first() {
            let mut plans: Vec<PlanId> = self.in_doubt.iter().map(|&(_, plan)| plan).collect();
            plans.dedup();
            raise(
                &mut self.change,
                catalogue::export_in_doubt(&plans, first, self.now),
            )?;
        }
        app.commit(self.change)?;
        Ok(self.fates)
    }
}
