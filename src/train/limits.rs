//! A stricter limit for a clinic whose plans seldom fail.
//!
//! A threshold is set on failing plans, and commissioning counts those that it catches. With a handful, neither can be
//! done. A model that catches the plans under a stricter limit catches those under the action limit all the more.

use std::collections::BTreeMap;

use super::{History, Order};
use crate::{
    gamma::{ActionLimit, Criterion},
    stats,
};

/// About two thirds of the history testify at commissioning, and its refits need nine failures in less than half.
pub const WANTED_FAILURES: usize = 40;
/// With this many at the action limit, that limit stays.
const ENOUGH_FAILURES: usize = 35;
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

/// If no criterion has enough failing plans, gives one of them the mildest limit that does.
pub fn tighten(history: &History, order: &mut Order) -> Option<Tightening> {
    let mut candidates = Vec::new();
    for (index, goal) in order.goals.iter().enumerate() {
        let mut lowest_of_plan = BTreeMap::<usize, f64>::new();
        for row in history.rows(&order.device, order.level, &[*goal], &[]) {
            let lowest = lowest_of_plan.entry(row.plan).or_insert(100.0);
            *lowest = lowest.min(row.rates[0].unwrap_or(100.0));
        }
        let rates = stats::sorted(lowest_of_plan.into_values());
        if count_failures(&rates, goal.limit) >= ENOUGH_FAILURES {
            return None;
        }
        if let Some(limit) = mildest_limit(&rates) {
            let tightening = Tightening {
                criterion: goal.criterion,
                action_limit: goal.action_limit,
                failures_at_action_limit: count_failures(&rates, goal.action_limit),
                limit,
                failures: count_failures(&rates, limit),
            };
            candidates.push((index, tightening));
        }
    }
    // The criterion that plans fail most is the one to guard. Among equals, the one that needs the least tightening.
    let (index, tightening) =
        candidates.into_iter().filter(|(_, own)| own.limit > own.action_limit).max_by(|(_, a), (_, b)| {
            let by_failures = a.failures_at_action_limit.cmp(&b.failures_at_action_limit);
            by_failures.then(b.share_of_the_way_to_100().total_cmp(&a.share_of_the_way_to_100()))
        })?;
    order.goals[index].limit = tightening.limit;
    Some(tightening)
}

fn count_failures(sorted_rates: &[f64], limit: ActionLimit) -> usize {
    sorted_rates.partition_point(|&rate| limit.is_failed_by(rate))
}

/// In tenths of a point, as rates are reported.
fn mildest_limit(sorted_rates: &[f64]) -> Option<ActionLimit> {
    let wanted = WANTED_FAILURES.min((LARGEST_FAILING_SHARE * sorted_rates.len() as f64) as usize);
    let best_failure = sorted_rates.get(wanted.checked_sub(1)?)?;
    let limit = ActionLimit(f64::min(((10.0 * best_failure + 1e-6).floor() + 1.0) / 10.0, 100.0));
    (count_failures(sorted_rates, limit) >= FEWEST_USEFUL_FAILURES).then_some(limit)
}

impl Tightening {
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
        (0..rising).map(|tenths| (900 + tenths) as f64 / 10.0).chain(vec![100.0; perfect]).collect()
    }

    #[test]
    fn the_limit_lies_just_above_the_fortieth_plan() {
        assert_eq!(mildest_limit(&rates(100, 400)), Some(ActionLimit(94.0)));
    }

    #[test]
    fn a_short_history_gets_a_third_of_its_plans_or_no_limit() {
        assert_eq!(mildest_limit(&rates(90, 0)), Some(ActionLimit(93.0)));
        assert_eq!(mildest_limit(&rates(60, 0)), None);
    }

    #[test]
    fn no_limit_makes_a_perfect_plan_fail() {
        assert_eq!(mildest_limit(&rates(30, 400)), Some(ActionLimit(100.0)));
        assert_eq!(mildest_limit(&rates(10, 400)), None);
    }
}
