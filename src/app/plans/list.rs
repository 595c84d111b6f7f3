//! Listing all plans, the queued ones included.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::summary::{PlanSummary, record_to_be};
use crate::app::base::{App, IfNoStore, Op, Result};
use crate::app::facts::Outlook;
use crate::domain::plan::PlanId;
use crate::domain::time::{Days, Moment};
use crate::qa::verdict::Verdict;
use crate::store::format::terms::Condition;
use crate::store::format::{JOBS, PLANS, PlanRecord, Term, View};
use crate::store::search::newest_with;

#[derive(Default, Serialize, Deserialize)]
pub struct ListPlans {
    /// Part of a patient's id or name, or of a plan's label; or what the worklist finds it by.
    pub search: Option<String>,
    pub verdict: Option<Verdict>,
    /// When the plans were received or imported.
    #[serde(default)]
    pub days: Days,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

impl Op for ListPlans {
    /// Oldest first.
    type Reply = Vec<PlanSummary>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let search = self.search.unwrap_or_default();
        let mut newest = Newest {
            words: Condition::of_search(&search),
            search: search.to_lowercase(),
            days: self.days,
            verdict: self.verdict,
            limit: self.limit.unwrap_or(usize::MAX),
            plans: BTreeMap::new(),
        };
        // Within a change, so that a plan that is just being assessed shows exactly once.
        let turn = app.store.change();
        let jobs = app.store.all(JOBS)?;
        if self.limit.is_some() {
            for record in newest_with(&app.store, &Term::view(View::All)) {
                let record = record?;
                if newest.has_enough_newer_than(&record) {
                    break;
                }
                newest.consider(record, None);
            }
        } else {
            for entry in app.store.entries(PLANS) {
                newest.consider(entry?.1, None);
            }
        }
        drop(turn);
        for (place_in_queue, job) in jobs.iter().enumerate() {
            newest.consider(record_to_be(&app.store, job), Some(place_in_queue));
        }

        let outlook = Outlook::of(app)?;
        let mut summaries = Vec::new();
        for record in newest.plans.into_values() {
            summaries.push(PlanSummary::of(
                &app.store,
                &outlook,
                &record,
                record.reports.last(),
            )?);
        }
        Ok(summaries)
    }
}

/// Keeps only the newest of the wanted plans, so that memory does not grow with the store.
struct Newest {
    /// In lower case.
    search: String,
    words: Vec<Condition>,
    days: Days,
    verdict: Option<Verdict>,
    limit: usize,
    plans: BTreeMap<Arrived, PlanRecord>,
}

/// Plans of one import sort by their own date.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Arrived {
    at: Moment,
    plan_date: Option<NaiveDate>,
    place_in_queue: Option<usize>,
    id: PlanId,
}

impl Newest {
    fn has_enough_newer_than(&self, record: &PlanRecord) -> bool {
        let oldest = self.plans.keys().next();
        self.plans.len() == self.limit && oldest.is_none_or(|oldest| oldest.at > record.received_at)
    }

    fn consider(&mut self, record: PlanRecord, place_in_queue: Option<usize>) {
        if self.wants(&record) {
            let arrived = Arrived {
                at: record.received_at,
                plan_date: record.plan_date,
                place_in_queue,
                id: record.id,
            };
            self.plans.insert(arrived, record);
        }
        if self.plans.len() > self.limit {
            self.plans.pop_first();
        }
    }

    fn wants(&self, record: &PlanRecord) -> bool {
        self.days.contains(record.received_at.date_naive())
            && (self.verdict.is_none() || self.verdict == record.verdict())
            && (self.is_part_of_a_text(record) || self.has_all_words(record))
    }

    fn is_part_of_a_text(&self, record: &PlanRecord) -> bool {
        let texts = [&record.patient_id, &record.patient_name, &record.plan_label];
        texts
            .iter()
            .any(|text| text.to_lowercase().contains(&self.search))
    }

    fn has_all_words(&self, record: &PlanRecord) -> bool {
        let terms = record.terms();
        !self.words.is_empty() && self.words.iter().all(|word| word.is_met_by(&terms))
    }
}
