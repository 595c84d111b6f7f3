//! Listing all plans, the queued ones included.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::summary::{PlanSummary, record_to_be};
use crate::app::base::{App, IfNoStore, Op, Result};
use crate::app::facts::Outlook;
use crate::domain::time::{Days, Moment};
use crate::qa::verdict::Verdict;
use crate::store::format::terms::Condition;
use crate::store::format::{JOBS, PLANS, PlanRecord};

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
            seen: 0,
            plans: BTreeMap::new(),
        };
        // Within a change, so that a plan that is just being assessed shows exactly once.
        let turn = app.store.change();
        let jobs = app.store.all(JOBS)?;
        for entry in app.store.entries(PLANS) {
            newest.consider(entry?.1);
        }
        drop(turn);
        for job in &jobs {
            newest.consider(record_to_be(&app.store, job));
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
    seen: usize,
    /// By arrival. Plans of one import sort by their own date, and then as they were seen.
    plans: BTreeMap<(Moment, Option<NaiveDate>, usize), PlanRecord>,
}

impl Newest {
    fn consider(&mut self, record: PlanRecord) {
        self.seen += 1;
        if self.wants(&record) {
            self.plans
                .insert((record.received_at, record.plan_date, self.seen), record);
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
