//! Finding plans through the index of terms, so that the time does not grow with the number stored.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::summary::PlanSummary;
use crate::app::base::{App, Op, Result};
use crate::app::facts::Outlook;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::{Days, Moment};
use crate::qa::verdict::Verdict;
use crate::store::format::terms::Condition;
use crate::store::format::{JOBS, PLANS, PlanRecord, TERMS, Term, View};
use crate::store::{Records, search};

pub const PAGE_PLANS: usize = 50;
/// A count that reaches this means "so many or more".
pub const MOST_COUNTED: usize = 500;
/// A plan that came longer ago than this has been dealt with, whatever its record says.
pub const RECENT: TimeDelta = TimeDelta::days(30);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Worklist {
    pub view: View,
    /// The starts of words in a patient's id or name or in a plan's label, or of the plan's id.
    pub search: String,
    pub verdict: Option<Verdict>,
    pub machine: Option<String>,
    /// When the plans were received or imported.
    pub days: Days,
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

impl Op for Worklist {
    type Reply = WorklistPage;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let conditions = self.conditions(outlook.clinic());
        let before = self.before.as_deref();
        let found = search::page::<PlanRecord>(&app.store, &conditions, before, PAGE_PLANS)?;

        let mut plans = Vec::new();
        for record in &found.records {
            let report = record.reports.last();
            plans.push(PlanSummary::of(&app.store, &outlook, record, report)?);
        }
        Ok(WorklistPage {
            plans,
            older: found.older,
            too_broad: found.too_broad,
            queued: app.store.count(JOBS),
        })
    }
}

impl Worklist {
    /// Whether it asks for fewer plans than its view has.
    pub fn is_filtered(&self) -> bool {
        !self.search.is_empty()
            || self.verdict.is_some()
            || self.machine.is_some()
            || self.days != Days::default()
    }

    /// There is always at least one.
    fn conditions(&self, clinic: &Clinic) -> Vec<Condition> {
        let mut conditions = Condition::of_search(&self.search);
        conditions.extend(Condition::of_days(self.days));
        if let Some(verdict) = self.verdict {
            conditions.push(Condition::is(Term::verdict(verdict)));
        }
        if let Some(name) = &self.machine {
            let name = &MachineName::new(name);
            conditions.push(match clinic.machine(name) {
                Some(machine) => Condition::any_of(machine.names().map(Term::machine)),
                None => Condition::is(Term::machine(name)),
            });
        }
        if conditions.is_empty() || self.view != View::All {
            conditions.push(Condition::is(Term::view(self.view)));
        }
        conditions
    }
}

/// What waits for a physicist.
#[derive(Serialize, Deserialize)]
pub struct CountWork;

/// No count is above [`MOST_COUNTED`].
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub to_measure: usize,
    pub to_review: usize,
    /// The [`RECENT`] plans that have failed, and are neither replaced nor signed off.
    pub open_failures: usize,
    /// When the plan came that has been on the list to measure for longest.
    pub waiting_since: Option<Moment>,
    pub has_received_plans: bool,
}

impl Op for CountWork {
    type Reply = Workload;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let records = &app.store;
        let count = |view, most| search::count_plans_with(records, &Term::view(view), most);
        Ok(Workload {
            to_measure: count(View::ToMeasure, MOST_COUNTED),
            to_review: count(View::ToReview, MOST_COUNTED),
            open_failures: count_open_failures(records, now)?,
            waiting_since: oldest_to_measure(records)?.map(|plan| plan.received_at),
            has_received_plans: count(View::Received, 1) > 0,
        })
    }
}

fn count_open_failures(records: &Records, now: Moment) -> Result<usize> {
    let mut count = 0;
    let failures = search::newest_with::<PlanRecord>(records, &Term::open_failure());
    for plan in failures.take(MOST_COUNTED) {
        if now - plan?.received_at > RECENT {
            break;
        }
        count += 1;
    }
    Ok(count)
}

fn oldest_to_measure(records: &Records) -> Result<Option<PlanRecord>> {
    let mut oldest_first = records.entries_under(TERMS, &Term::view(View::ToMeasure));
    match oldest_first.next().transpose()? {
        Some((_, id)) => Ok(records.get(PLANS, id)?),
        None => Ok(None),
    }
}

/// The machines that plans name and the settings lack.
#[derive(Serialize, Deserialize)]
pub struct ListUnknownMachines;

impl Op for ListUnknownMachines {
    type Reply = Vec<MachineName>;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let settings = app.settings();
        let mut names = Vec::new();
        for plan in search::newest_plan_of_each_machine(&app.store)? {
            let name = plan.name_in_plan();
            if !name.is_empty() && settings.clinic.machine(&name).is_none() {
                names.push(name);
            }
        }
        Ok(names)
    }
}
