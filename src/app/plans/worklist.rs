//! Finding plans through the index of terms, so that the time does not grow with the number stored.

use serde::{Deserialize, Serialize};

use super::summary::PlanSummary;
use crate::app::base::{App, Op, Result};
use crate::app::facts::Outlook;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::qa::verdict::Verdict;
use crate::store::Records;
use crate::store::format::{JOBS, PLANS, PlanRecord, Term, TermPattern, View};
use crate::store::search::{self, Hits, MOST_HITS};

pub const PAGE_PLANS: usize = 50;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Worklist {
    pub view: View,
    /// The starts of words in a patient's id or name, or in a plan's label.
    pub search: String,
    pub verdict: Option<Verdict>,
    pub machine: Option<String>,
    /// [`WorklistPage::older`] of the page before.
    pub before: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorklistPage {
    /// Newest first.
    pub plans: Vec<PlanSummary>,
    /// Where the next page starts, if there may be one.
    pub older: Option<String>,
    /// The search's words start so many others that some plans were not looked at.
    pub too_broad: bool,
    pub queued: usize,
}

/// A plan meets it if one of its terms matches any of the patterns.
type Condition = Vec<TermPattern>;

impl Op for Worklist {
    type Reply = WorklistPage;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let conditions = self.conditions(outlook.clinic());
        // The rarest condition gives the candidates, and the others are checked on those.
        let hits = self.hits_of_rarest(&app.store, &conditions)?;
        let mut page = WorklistPage {
            plans: Vec::new(),
            older: hits.complete_from,
            too_broad: hits.too_broad,
            queued: app.store.count(JOBS),
        };
        for (index, hit) in hits.plans.iter().enumerate() {
            if let Some(record) = app.store.get(PLANS, hit.plan)?
                && meets_all(&record, &conditions)
            {
                page.plans.push(PlanSummary::of(
                    &app.store,
                    &outlook,
                    &record,
                    record.reports.last(),
                )?);
            }
            let has_more = index + 1 < hits.plans.len();
            if page.plans.len() == PAGE_PLANS && has_more {
                page.older = Some(hit.order.clone());
                break;
            }
        }
        Ok(page)
    }
}

impl Worklist {
    /// There is always at least one.
    fn conditions(&self, clinic: &Clinic) -> Vec<Condition> {
        let mut conditions = Vec::new();
        for word in Term::words(&self.search) {
            conditions.push(vec![TermPattern::StartingWith(word)]);
        }
        if let Some(verdict) = self.verdict {
            conditions.push(vec![TermPattern::Whole(Term::verdict(verdict))]);
        }
        if let Some(name) = &self.machine {
            let name = &MachineName::new(name);
            let terms = match clinic.machine(name) {
                Some(machine) => machine.names().map(Term::machine).collect(),
                None => vec![Term::machine(name)],
            };
            conditions.push(terms.into_iter().map(TermPattern::Whole).collect());
        }
        if conditions.is_empty() || self.view != View::All {
            conditions.push(vec![TermPattern::Whole(Term::view(self.view))]);
        }
        conditions
    }

    fn hits_of_rarest(&self, records: &Records, conditions: &[Condition]) -> Result<Hits> {
        // With one condition every hit is shown, and one more tells that there is a next page.
        let most = if conditions.len() == 1 {
            PAGE_PLANS + 1
        } else {
            MOST_HITS
        };
        let mut all_hits = Vec::new();
        for condition in conditions {
            all_hits.push(search::newest_hits(
                records,
                condition,
                self.before.as_deref(),
                most,
            )?);
        }
        let commonness =
            |hits: &Hits| (hits.too_broad, hits.complete_from.clone(), hits.plans.len());
        Ok(all_hits
            .into_iter()
            .min_by_key(commonness)
            .unwrap_or_default())
    }
}

fn meets_all(record: &PlanRecord, conditions: &[Condition]) -> bool {
    let terms = record.terms();
    let is_matched = |pattern: &TermPattern| terms.iter().any(|term| pattern.matches(term));
    conditions
        .iter()
        .all(|condition| condition.iter().any(is_matched))
}
