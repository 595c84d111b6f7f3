//! Sets a target's threshold and lower bound, from predictions for rows that the learner never saw.
//!
//! Every model overestimates low rates. So the threshold is not the limit itself: it comes from the
//! rates that were predicted for the failing plans.

use std::collections::BTreeMap;

use crate::domain::gamma::Threshold;
use crate::domain::stats;
use crate::learn::model::{Calibration, Samples, from_root, to_root};

/// It takes 9 failures to promise 90% sensitivity.
pub const FEWEST_FAILURES: usize = 9;
const LOWER_BOUND_COVERAGE: f64 = 0.95;
/// The root of a rate of 0. As a margin, it puts every lower bound at 0.
const WIDEST_MARGIN: f64 = 10.0;

/// A plan's rows taken together, for one target.
struct PlanOutcome {
    /// One low beam flags the whole plan, even if another beam is the one that fails.
    lowest_prediction: f64,
    has_failed: bool,
    weight: f64,
}

/// `roots` holds, for each row of `samples`, the predicted root for each target.
pub fn calibrate(
    samples: &Samples,
    roots: &[Vec<f64>],
    target: usize,
    sensitivity: f64,
) -> Calibration {
    let failing: Vec<(f64, f64)> = plan_outcomes(samples, roots, target)
        .into_values()
        .filter(|plan| plan.has_failed)
        .map(|plan| (plan.lowest_prediction, plan.weight))
        .collect();

    let mut calibration = Calibration {
        threshold: None,
        failing_plans: failing.len(),
        attained_sensitivity: None,
        lower_margin: lower_margin(samples, roots, target),
    };
    if failing.len() >= FEWEST_FAILURES
        && let Some((gpr, attained)) = stats::conformal_quantile(failing, sensitivity)
    {
        calibration.threshold = Some(Threshold(gpr));
        calibration.attained_sensitivity = Some(attained);
    }
    calibration
}

fn plan_outcomes(
    samples: &Samples,
    roots: &[Vec<f64>],
    target: usize,
) -> BTreeMap<usize, PlanOutcome> {
    let mut plans = BTreeMap::new();
    for (row, row_roots) in samples.rows.iter().zip(roots) {
        let plan = plans.entry(row.plan).or_insert(PlanOutcome {
            lowest_prediction: f64::MAX,
            has_failed: false,
            weight: row.weight,
        });
        plan.lowest_prediction = plan.lowest_prediction.min(from_root(row_roots[target]));
        if let Some(gpr) = row.rates[target] {
            plan.has_failed |= samples.limits[target].is_failed_by(gpr);
        }
    }
    plans
}

/// What must be added to a predicted root for it to reach 95% of the measured ones.
fn lower_margin(samples: &Samples, roots: &[Vec<f64>], target: usize) -> f64 {
    let mut residuals = Vec::new();
    for (row, row_roots) in samples.rows.iter().zip(roots) {
        if let Some(gpr) = row.rates[target] {
            residuals.push((to_root(gpr) - row_roots[target], row.weight));
        }
    }
    match stats::conformal_quantile(residuals, LOWER_BOUND_COVERAGE) {
        Some((margin, _)) => margin,
        None => WIDEST_MARGIN,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::ActionLimit;
    use crate::learn::model::Row;

    /// Plan p has two beams. The first fails, and the second has the lower prediction,
    /// 100 - (p + 1)² / 16.
    fn calibration(plans: usize, sensitivity: f64) -> Calibration {
        let row = |index: usize| Row {
            features: vec![],
            rates: vec![Some(if index.is_multiple_of(2) { 84.0 } else { 99.0 })],
            weight: 1.0,
            plan: index / 2,
            group: 0,
        };
        let rows: Vec<Row> = (0..2 * plans).map(row).collect();
        let roots: Vec<Vec<f64>> = (0..2 * plans)
            .map(|index| vec![(index % 2 * (index / 2 + 1)) as f64 / 4.0])
            .collect();
        calibrate(
            &Samples::new(&rows, &[ActionLimit(90.0)]),
            &roots,
            0,
            sensitivity,
        )
    }

    #[test]
    fn the_threshold_is_the_kth_failing_plans_lowest_beam() {
        let calibration = calibration(19, 0.9);
        assert_eq!(calibration.threshold, Some(Threshold(99.75)));
        assert_eq!(calibration.attained_sensitivity, Some(0.9));
        assert_eq!(calibration.lower_bound(0.0), 84.0);
    }

    #[test]
    fn eight_failures_give_no_threshold() {
        assert_eq!(calibration(8, 0.9).threshold, None);
        assert_eq!(calibration(9, 0.95).attained_sensitivity, Some(0.9));
    }
}
