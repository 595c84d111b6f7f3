//! A stricter limit for a clinic whose plans seldom fail.
//!
//! A threshold is set on failing plans, and commissioning counts how many of them it catches. With
//! only a handful, neither can be done. A stricter limit gives more failures, and a model that
//! catches the plans under it catches those under the action limit all the more.

use std::collections::BTreeMap;

use super::history::History;
use super::request::TrainingRequest;
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::stats;
use crate::learn::model::Goal;

/// With this many failures at the action limit, that limit stays. It takes so many because only
/// about two thirds of the history count as evidence at commissioning, whose refits need nine
/// failures in less than half of the history.
pub const ENOUGH_FAILURES: usize = 35;
/// The failures to aim at when two criteria get stricter limits. This and the sensitivity below
/// trade the chance of passing commissioning against the saving; `benches/years` shows both.
const FAILURES_OF_TWO_CRITERIA: usize = 38;
/// The failures to aim at when only one criterion gets a stricter limit. It has no other to catch
/// what it misses, and so needs a wider margin.
const FAILURES_OF_A_LONE_CRITERION: usize = 50;
/// Two stricter limits already give two safety margins. Catching 95% under each as well would
/// leave few measurements to save.
const SENSITIVITY_UNDER_TWO_STRICTER_LIMITS: f64 = 0.93;
/// A limit that gives fewer failures than this is not worth taking.
const FEWEST_USEFUL_FAILURES: usize = 25;
/// A model that has to catch more of the plans than this would save next to nothing.
const LARGEST_FAILING_SHARE: f64 = 1.0 / 3.0;

/// A stricter limit for one criterion, and how many plans fail before and after.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tightening {
    pub criterion: Criterion,
    pub action_limit: ActionLimit,
    pub failures_at_action_limit: usize,
    pub limit: ActionLimit,
    pub failures: usize,
}

/// If no criterion has enough failing plans, gives one or two of them the mildest limit that yields
/// enough. With two, the sensitivity is lowered as well, unless the user named one.
pub fn tighten(
    history: &History,
    order: &mut TrainingRequest,
    named_sensitivity: Option<f64>,
) -> Vec<Tightening> {
    let measured: Vec<MeasuredGoal> = order
        .goals
        .iter()
        .map(|&goal| MeasuredGoal {
            goal,
            sorted_rates: lowest_rates(history, order, &goal),
        })
        .collect();
    let chosen = choose(&measured);
    if chosen.len() > 1 {
        order.recipe.sensitivity =
            named_sensitivity.unwrap_or(SENSITIVITY_UNDER_TWO_STRICTER_LIMITS);
    }
    for goal in &mut order.goals {
        if let Some(tightening) = chosen
            .iter()
            .find(|tightening| tightening.criterion == goal.criterion)
        {
            goal.limit = tightening.limit;
        }
    }
    chosen
}

/// The stricter limits that training takes. None if none is needed, or none would be of use.
pub fn choose(measured: &[MeasuredGoal]) -> Vec<Tightening> {
    if measured.iter().any(MeasuredGoal::has_enough_failures) {
        return Vec::new();
    }
    match best_first(measured, FAILURES_OF_TWO_CRITERIA)[..] {
        [first, second, ..] => vec![first, second],
        _ => best_first(measured, FAILURES_OF_A_LONE_CRITERION),
    }
}

pub struct MeasuredGoal {
    pub goal: Goal,
    /// Each plan's worst rate.
    pub sorted_rates: Vec<f64>,
}

impl MeasuredGoal {
    pub fn failures(&self) -> usize {
        count_failures(&self.sorted_rates, self.goal.limit)
    }

    pub fn has_enough_failures(&self) -> bool {
        self.failures() >= ENOUGH_FAILURES
    }

    /// The fewest further plans with which it could get a stricter limit. Only a rate under 100%
    /// can be made a failure.
    pub fn plans_short_of_a_stricter_limit(&self) -> usize {
        let fewest_plans = (FEWEST_USEFUL_FAILURES as f64 / LARGEST_FAILING_SHARE).ceil() as usize;
        let imperfect = count_failures(&self.sorted_rates, ActionLimit(100.0));
        let lacking = fewest_plans.saturating_sub(self.sorted_rates.len());
        lacking.max(FEWEST_USEFUL_FAILURES.saturating_sub(imperfect))
    }
}

/// Each goal that can be tightened towards so many failures. The criteria that plans fail most come
/// first, since they are the ones to guard. Among equals, those that need the least tightening do.
fn best_first(goals: &[MeasuredGoal], failures: usize) -> Vec<Tightening> {
    let mut tightenings: Vec<Tightening> = goals
        .iter()
        .filter_map(|measured| Tightening::to(failures, &measured.goal, &measured.sorted_rates))
        .collect();
    tightenings.sort_by(|a, b| {
        let most_failures = b.failures_at_action_limit.cmp(&a.failures_at_action_limit);
        let least_tightening = a
            .share_of_the_way_to_100()
            .total_cmp(&b.share_of_the_way_to_100());
        most_failures.then(least_tightening)
    });
    tightenings
}

/// Each plan's worst rate, sorted.
fn lowest_rates(history: &History, order: &TrainingRequest, goal: &Goal) -> Vec<f64> {
    let mut lowest_of_plan = BTreeMap::<usize, f64>::new();
    for row in history.rows(&order.device, order.level, &[*goal], &[]) {
        let lowest = lowest_of_plan.entry(row.plan).or_insert(100.0);
        *lowest = lowest.min(row.rates[0].unwrap_or(100.0));
    }
    stats::sorted(lowest_of_plan.into_values())
}

pub fn count_failures(sorted_rates: &[f64], limit: ActionLimit) -> usize {
    sorted_rates.partition_point(|&rate| limit.is_failed_by(rate))
}

/// The lowest limit that so many plans fail, or a third of the plans if that is fewer. It is in
/// tenths of a point, as rates are reported.
fn mildest_limit(failures: usize, sorted_rates: &[f64]) -> Option<ActionLimit> {
    let wanted = failures.min((LARGEST_FAILING_SHARE * sorted_rates.len() as f64) as usize);
    let best_failure = sorted_rates.get(wanted.checked_sub(1)?)?;
    let next_tenth = ((10.0 * best_failure + 1e-6).floor() + 1.0) / 10.0;
    let limit = ActionLimit(next_tenth.min(100.0));
    if count_failures(sorted_rates, limit) < FEWEST_USEFUL_FAILURES {
        return None;
    }
    Some(limit)
}

impl Tightening {
    /// None unless there is a useful limit that is stricter than the action limit.
    fn to(failures: usize, goal: &Goal, sorted_rates: &[f64]) -> Option<Self> {
        let limit =
            mildest_limit(failures, sorted_rates).filter(|&limit| limit > goal.action_limit)?;
        Some(Self {
            criterion: goal.criterion,
            action_limit: goal.action_limit,
            failures_at_action_limit: count_failures(sorted_rates, goal.action_limit),
            limit,
            failures: count_failures(sorted_rates, limit),
        })
    }

    fn share_of_the_way_to_100(&self) -> f64 {
        (self.limit.0 - self.action_limit.0) / (100.0 - self.action_limit.0)
    }

    /// Tells the user what was done, and why.
    pub fn note(&self) -> String {
        format!(
            "Only {} plans are under the action limit of {}% at {}, too few to commission on. The \
             model therefore counts failures by a stricter limit, {}%, which {} plans are under. \
             Your action limit stays as it is.",
            self.failures_at_action_limit,
            self.action_limit.0,
            self.criterion.name(),
            self.limit.0,
            self.failures
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 90.0, 90.1 and so on, and then plans at 100.
    fn rates(rising: usize, perfect: usize) -> Vec<f64> {
        (0..rising)
            .map(|tenths| (900 + tenths) as f64 / 10.0)
            .chain(vec![100.0; perfect])
            .collect()
    }

    #[test]
    fn the_limit_lies_just_above_the_fortieth_plan() {
        assert_eq!(mildest_limit(40, &rates(100, 400)), Some(ActionLimit(94.0)));
    }

    #[test]
    fn a_short_history_gets_a_third_of_its_plans_or_no_limit() {
        assert_eq!(mildest_limit(40, &rates(90, 0)), Some(ActionLimit(93.0)));
        assert_eq!(mildest_limit(40, &rates(60, 0)), None);
    }

    #[test]
    fn no_limit_makes_a_perfect_plan_fail() {
        assert_eq!(mildest_limit(40, &rates(30, 400)), Some(ActionLimit(100.0)));
        assert_eq!(mildest_limit(40, &rates(10, 400)), None);
    }
}
