//! How one plan's complexity is set against that of others.
//!
//! The recipe is from the literature, and is fitted to no measurements. It takes one widely used
//! metric for each way in which a plan can be complex, and gives them equal weight.

use crate::domain::stats::ranks;

/// Which end of a metric's scale is the complex one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ComplexWhen {
    High,
    Low,
}

/// The metrics that make the rank.
pub const RECIPE: [(&str, ComplexWhen); 4] = [
    // Output for a given dose (Du 2014).
    ("mu_per_gy", ComplexWhen::High),
    // Narrow gaps (Crowe 2015).
    ("sas_10mm", ComplexWhen::High),
    // Ragged openings (Younge 2012).
    ("edge_metric_per_mm", ComplexWhen::High),
    // Openings that vary in area and shape (McNiven 2010, Masi 2013).
    ("mcs", ComplexWhen::Low),
];

/// A plan's value of each metric of the [`RECIPE`], in that order.
pub type Ingredients = [Option<f64>; RECIPE.len()];

/// Each plan's score, from 0 to 1: its place among the plans in each metric, averaged over the
/// metrics that it has. Places are used since the metrics have different units and long tails.
pub fn scores(plans: &[Ingredients]) -> Vec<f64> {
    let mut sums = vec![0.0; plans.len()];
    for (column, (_, complex_when)) in RECIPE.into_iter().enumerate() {
        let mut having_it = Vec::with_capacity(plans.len());
        let mut values = Vec::with_capacity(plans.len());
        for (index, plan) in plans.iter().enumerate() {
            if let Some(value) = plan[column] {
                // Equal values must tie, whatever their sums' last digits came to.
                let value = f64::from(value as f32);
                having_it.push(index);
                values.push(match complex_when {
                    ComplexWhen::High => value,
                    ComplexWhen::Low => -value,
                });
            }
        }
        for (index, rank) in having_it.into_iter().zip(ranks(&values)) {
            sums[index] += (rank + 0.5) / values.len() as f64;
        }
    }

    let mean = |(sum, plan): (f64, &Ingredients)| sum / plan.iter().flatten().count().max(1) as f64;
    sums.into_iter().zip(plans).map(mean).collect()
}

/// The share of the `others` that are simpler than the plan. One that ties with it is not simpler.
pub fn rank(plan: Ingredients, others: impl IntoIterator<Item = Ingredients>) -> f64 {
    /// Equal places that are added in another order differ by less than this.
    const ROUNDING: f64 = 1e-12;

    let mut plans = vec![plan];
    plans.extend(others);
    let scores = scores(&plans);
    let simpler = scores.iter().filter(|&&score| score < scores[0] - ROUNDING);
    simpler.count() as f64 / (plans.len() - 1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIMPLE: Ingredients = [Some(200.0), Some(0.1), Some(0.05), Some(0.5)];
    const MIDDLING: Ingredients = [Some(300.0), Some(0.2), Some(0.10), Some(0.3)];
    const COMPLEX: Ingredients = [Some(400.0), Some(0.3), Some(0.20), Some(0.1)];

    #[test]
    fn a_score_is_the_mean_place_and_a_low_mcs_is_complex() {
        // The last is highest in MU, lowest in narrow gaps and edges, and second lowest in MCS.
        let mixed = [Some(500.0), Some(0.0), Some(0.01), Some(0.2)];
        let scores = scores(&[SIMPLE, MIDDLING, COMPLEX, mixed]);
        assert_eq!(scores[3], (3.5 + 0.5 + 0.5 + 2.5) / 4.0 / 4.0);
        assert_eq!(scores[2], (2.5 + 3.5 + 3.5 + 3.5) / 4.0 / 4.0);
    }

    #[test]
    fn a_plan_that_ties_is_not_simpler() {
        let others = [SIMPLE, MIDDLING, MIDDLING, COMPLEX];
        let ranks = [SIMPLE, MIDDLING, COMPLEX].map(|plan| rank(plan, others));
        assert_eq!(ranks, [0.0, 0.25, 0.75]);
    }

    #[test]
    fn a_plan_without_a_prescription_is_ranked_by_its_other_metrics() {
        let without_dose = [None, Some(0.4), Some(0.3), Some(0.05)];
        assert_eq!(rank(without_dose, [SIMPLE, MIDDLING, COMPLEX]), 1.0);
    }
}
