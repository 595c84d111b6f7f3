//! Which check comes next on a machine, and what a person has to do there.

use std::collections::BTreeSet;

use chrono::{NaiveDate, TimeDelta};
use serde::{Deserialize, Serialize};

use crate::domain::plan::PlanningSystem;
use crate::domain::time::Moment;
use crate::qa::clearance::checks::{Findings, Outcome, Shortfall};
use crate::qa::clearance::{Act, Cause, CheckKind, Dossier, Stage, Standing, WayBack};

const YEARLY_NOTICE_DAYS: i64 = 30;
const DAILY_OVERDUE_HOURS: i64 = 48;
/// Machines are often checked on different days. One that passed this recently is done for the
/// month.
const JUST_CHECKED: TimeDelta = TimeDelta::days(20);

/// Something that a person has to do on a machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Due {
    /// It clears no plan. The standing's holds say why, and give the way back.
    Held,
    /// A result that this check rested on is void.
    Reopened(CheckKind),
    MonthlyCheck {
        since: NaiveDate,
    },
    MonthlyCheckWouldFail,
    WaitingFailure,
    Revalidation {
        by: NaiveDate,
    },
    NewPlanningSystem(PlanningSystem),
}

pub fn is_predicting(standing: &Standing) -> bool {
    matches!(standing.stage, Stage::Shadow | Stage::Live)
}

pub fn is_daily_check_overdue(last_passed: Moment, now: Moment) -> bool {
    (now - last_passed).num_hours() > DAILY_OVERDUE_HOURS
}

fn needs_revalidation(standing: &Standing) -> bool {
    standing.ways_back().contains(&WayBack::Revalidate)
}

pub fn next_check(standing: &Standing) -> CheckKind {
    if needs_revalidation(standing) {
        CheckKind::Revalidation
    } else if standing.validation.is_some() {
        CheckKind::Monthly
    } else {
        CheckKind::EndToEnd
    }
}

/// `next_check` is what the machine's next check would find now.
pub fn due_on_machine(
    dossier: &Dossier,
    standing: &Standing,
    next_check: &Findings,
    now: Moment,
) -> Vec<Due> {
    let is_live = standing.stage == Stage::Live;
    if standing.is_suspended() || (is_live && !standing.may_clear()) {
        return vec![Due::Held];
    }
    let Some(validation) = standing.validation.as_ref().filter(|_| is_live) else {
        return Vec::new();
    };

    let mut due = Vec::new();
    if let Some(kind) = standing.reopened {
        due.push(Due::Reopened(kind));
    } else if now >= validation.monthly_due() {
        due.push(Due::MonthlyCheck {
            since: validation.monthly_due().date_naive(),
        });
    }
    let shortfalls = &next_check.shortfalls;
    if next_check.outcome() == Outcome::Failed && shortfalls.contains(&Shortfall::TooManyMisses) {
        due.push(Due::MonthlyCheckWouldFail);
    }
    if shortfalls
        .iter()
        .any(|shortfall| matches!(shortfall, Shortfall::WaitingFailures(_)))
    {
        due.push(Due::WaitingFailure);
    }
    if (validation.yearly_due() - now).num_days() < YEARLY_NOTICE_DAYS {
        due.push(Due::Revalidation {
            by: validation.yearly_due().date_naive(),
        });
    }

    let mut systems = BTreeSet::new();
    for plan in &dossier.plans {
        if plan.frozen.stamp.place > validation.stamp.place {
            systems.insert(plan.frozen.planning_system.clone());
        }
    }
    for system in systems.difference(&dossier.known_systems()) {
        due.push(Due::NewPlanningSystem(system.clone()));
    }
    due
}

/// A decision for each check of a live machine that is overdue, and not yet on record as such.
pub fn new_lapses(standing: &Standing) -> Vec<Act> {
    let mut lapses = Vec::new();
    let Some(validation) = &standing.validation else {
        return lapses;
    };
    if standing.stage != Stage::Live {
        return lapses;
    }
    for hold in standing.holds.iter().filter(|hold| !hold.is_dated()) {
        let (due, after) = match hold.cause {
            Cause::MonthlyOverdue => (CheckKind::Monthly, validation.last_check.place),
            Cause::YearlyOverdue => (CheckKind::Revalidation, validation.stamp.place),
            _ => continue,
        };
        lapses.push(Act::Lapsed {
            machine: standing.machine.clone(),
            due,
            after,
        });
    }
    lapses
}

/// When the machine passed its monthly check, if that was just now and all that a new check lacks
/// is plans.
pub fn just_passed_monthly_check(
    standing: &Standing,
    findings: &Findings,
    now: Moment,
) -> Option<Moment> {
    let validation = standing.validation.as_ref()?;
    let lacks_plans = |shortfall: &Shortfall| {
        matches!(
            shortfall,
            Shortfall::TooFewPlans { .. } | Shortfall::TooFewReferencePlans
        )
    };
    let only_lacks_plans =
        !findings.shortfalls.is_empty() && findings.shortfalls.iter().all(lacks_plans);
    let was_monthly = validation.last_check != validation.stamp;
    let is_in_order = standing.may_clear() && standing.reopened.is_none();
    let is_recent = now - validation.last_check.at <= JUST_CHECKED;
    if only_lacks_plans && was_monthly && is_in_order && is_recent {
        return Some(validation.last_check.at);
    }
    None
}

/// How much a machine needs revalidating, least first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    None,
    /// It needs one before the model can be put back.
    ToBePutBack,
    /// It is live and in order; a revalidation starts its new year.
    Live,
    Suspended,
}

/// A revalidation that names no machine is only for those with the greatest need, so that a machine
/// that is running well does not pass in the place of one that is suspended.
pub fn need_of_revalidation(standing: &Standing) -> Need {
    match (standing.stage, needs_revalidation(standing)) {
        (Stage::Live, true) => Need::Suspended,
        (Stage::Live, false) => Need::Live,
        (_, true) => Need::ToBePutBack,
        (_, false) => Need::None,
    }
}
