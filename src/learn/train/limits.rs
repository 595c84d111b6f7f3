//! A stricter limit for a clinic whose plans seldom fail.
//!
//! A threshold is set on failing plans, and commissioning counts those that it catches. With a handful, neither can be
//! done. A model that catches the plans under a stricter limit catches those under the action limit all the more.

use std::collections::BTreeMap;

use super::{History, Order};
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::stats;
use crate::learn::model::Goal;

/// With this many at the action limit, that limit stays. About two thirds of the history testify at commissioning, and
/// its refits need nine failures in less than half.
const ENOUGH_FAILURES: usize = 35;
/// This and the sensitivity below trade passing commissioning against the saving; `benches/years` shows both.
const FAILURES_OF_TWO_CRITERIA: usize = 38;
/// A criterion that is guarded alone has no other to catch what it misses, and needs a wider margin.
const FAILURES_OF_A_LONE_CRITERION: usize = 50;
/// Two stricter limits are two margins already. Catching 95% under each as well would leave little to save.
const SENSITIVITY_UNDER_TWO_STRICTER_LIMITS: f64 = 0.93;
/// A limit that gives fewer than this is not worth taking.
const FEWEST_USEFUL_FAILURES: usize = 25;
/// A model that has to catch more of the plans than this would save next to nothing.
const LARGEST_FAILING_SHARE: f64 = 1.0 / 3.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tightening {
    pub criterion: Criterion,
    pub action_limit: ActionLimit,
    pub failures_at_action_limit: usize,
    pub limit: ActionLimit,
    pub failures: usize,
}

/// If no criterion has enough failing plans, gives one or two of them the mildest limit that does.
/// A sensitivity that the user named stays.
pub fn tighten(
    history: &History,
    order: &mut Order,
    named_sensitivity: Option<f64>,
) -> Vec<Tightening> {
    let rates: Vec<Vec<f64>> = order
        .goals
        .iter()
        .map(|goal| lowest_rates(history, order, goal))
        .collect();
    let goals_with_rates = || order.goals.iter().zip(&rates);
    if goals_with_rates().any(|(goal, rates)| count_failures(rates, goal.limit) >= ENOUGH_FAILURES)
    {
        return Vec::new();
    }
    let best_first = |failures: usize| {
        let mut found: Vec<_> = goals_with_rates()
            .filter_map(|(goal, rates)| Tightening::to(failures, goal, rates))
            .collect();
        // The criteria that plans fail most are the ones to guard. Among equals, those that need the least tightening.
        found.sort_by(|a, b| {
            let by_failures = b.failures_at_action_limit.cmp(&a.failures_at_action_limit);
            by_failures.then(
                a.share_of_the_way_to_100()
                    .total_cmp(&b.share_of_the_way_to_100()),
            )
        });
        found
    };
    let chosen = match best_first(FAILURES_OF_TWO_CRITERIA)[..] {
        [first, second, ..] => {
            order.recipe.sensitivity =
                named_sensitivity.unwrap_or(SENSITIVITY_UNDER_TWO_STRICTER_LIMITS);
            vec![first, second]
        }
        _ => best_first(FAILURES_OF_A_LONE_CRITERION),
    };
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

/// Each plan's worst rate, sorted.
fn lowest_rates(history: &History, order: &Order, goal: &Goal) -> Vec<f64> {
    let mut lowest_of_plan = BTreeMap::<usize, f64>::new();
    for row in history.rows(&order.device, order.level, &[*goal], &[]) {
        let lowest = lowest_of_plan.entry(row.plan).or_insert(100.0);
        *lowest = lowest.min(row.rates[0].unwrap_or(100.0));
    }
    stats::sorted(lowest_of_plan.into_values())
}

fn count_failures(sorted_rates: &[f64], limit: ActionLimit) -> usize {
    sorted_rates.partition_point(|&rate| limit.is_failed_by(rate))
}

/// In tenths of a point, as rates are reported.
fn mildest_limit(failures: usize, sorted_rates: &[f64]) -> Option<ActionLimit> {
    let wanted = failures.min((LARGEST_FAILING_SHARE * sorted_rates.len() as f64) as usize);
    let best_failure = sorted_rates.get(wanted.checked_sub(1)?)?;
    let limit = ActionLimit(f64::min(
        ((10.0 * best_failure + 1e-6).floor() + 1.0) / 10.0,
        100.0,
    ));
    (count_failures(sorted_rates, limit) >= FEWEST_USEFUL_FAILURES).then_some(limit)
}

impl Tightening {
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

    pub fn note(&self) -> String {
        format!(
            "Only {} plans are under the action limit of {}% at {}, too few to commission on. The model therefore counts \
             failures by a stricter limit, {}%, which {} plans are under. Your action limit stays as it is; --limit chooses another.",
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
