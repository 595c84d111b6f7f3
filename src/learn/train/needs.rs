//! How far a history is from a model that could be commissioned, by the rates alone.

use serde::{Deserialize, Serialize};

use super::limits::{self, ENOUGH_FAILURES, MeasuredGoal};
use super::training::FEWEST_PLANS;

/// Each count is for the criterion that is nearest to it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// There are enough failures to commission on, by an action limit or by a stricter one.
    pub has_enough: bool,
    /// Before `train` runs at all.
    pub more_plans_to_train: usize,
    /// At least so many, for a stricter limit. None if more plans as such would not bring one.
    pub more_plans_to_commission: Option<usize>,
    /// Or else so many more under the action limit.
    pub more_failures_to_commission: usize,
}

impl Needs {
    pub fn of(goals: &[MeasuredGoal]) -> Self {
        if goals.iter().any(MeasuredGoal::has_enough_failures) || !limits::choose(goals).is_empty()
        {
            return Self {
                has_enough: true,
                more_plans_to_train: 0,
                more_plans_to_commission: Some(0),
                more_failures_to_commission: 0,
            };
        }

        let plans = goals.iter().map(|goal| goal.sorted_rates.len()).max();
        let failures = goals.iter().map(MeasuredGoal::failures).max();
        let short = goals
            .iter()
            .map(MeasuredGoal::plans_short_of_a_stricter_limit);
        Self {
            has_enough: false,
            more_plans_to_train: FEWEST_PLANS.saturating_sub(plans.unwrap_or(0)),
            more_plans_to_commission: short.min().filter(|&plans| plans > 0),
            more_failures_to_commission: ENOUGH_FAILURES - failures.unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::{ActionLimit, Criterion, Normalisation};
    use crate::learn::model::Goal;

    /// So many plans at 80%, from 91% up in steps of 0.1, and at 100%. The action limit is 90%.
    fn needs(failing: usize, passing: usize, perfect: usize) -> Needs {
        let mut sorted_rates = vec![80.0; failing];
        sorted_rates.extend((0..passing).map(|tenths| (910 + tenths) as f64 / 10.0));
        sorted_rates.extend(vec![100.0; perfect]);
        let goal = Goal {
            criterion: Criterion {
                tolerance: "3%/2mm".parse().unwrap(),
                normalisation: Normalisation::Global,
                dose_threshold: 10.0,
            },
            action_limit: ActionLimit(90.0),
            limit: ActionLimit(90.0),
        };
        Needs::of(&[MeasuredGoal { goal, sorted_rates }])
    }

    #[test]
    fn a_history_needs_35_failures_or_75_plans_of_which_25_are_not_perfect() {
        for ((failing, passing, perfect), to_train, plans, failures) in [
            ((0, 0, 0), 30, Some(75), 35),
            ((2, 10, 0), 18, Some(63), 33),
            ((2, 72, 0), 0, Some(1), 33),
            ((2, 73, 0), 0, Some(0), 0),
            ((35, 0, 0), 0, Some(0), 0),
            ((0, 20, 400), 0, Some(5), 35),
            // Over a third fail as it is, so no limit is made stricter.
            ((30, 50, 0), 0, None, 5),
        ] {
            let expected = Needs {
                has_enough: failures == 0,
                more_plans_to_train: to_train,
                more_plans_to_commission: plans,
                more_failures_to_commission: failures,
            };
            assert_eq!(needs(failing, passing, perfect), expected);
        }
    }
}
