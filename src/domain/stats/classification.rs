//! ROC and precision-recall curves. A failing plan is the positive class, and a low score flags it.

use serde::{Deserialize, Serialize};

/// What flagging every score at or below `threshold` would give.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub threshold: f64,
    pub sensitivity: f64,
    pub specificity: f64,
    pub precision: f64,
}

pub struct Curves(pub Vec<CurvePoint>);

impl Curves {
    /// Takes each case's score, whether it failed, and its weight. None unless both classes occur.
    pub fn of(cases: impl IntoIterator<Item = (f64, bool, f64)>) -> Option<Self> {
        let mut cases: Vec<(f64, bool, f64)> = cases.into_iter().collect();
        cases.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let weight = |cases: &[(f64, bool, f64)], failed: bool| {
            cases
                .iter()
                .filter(|case| case.1 == failed)
                .map(|case| case.2)
                .sum::<f64>()
        };
        let (failures, passes) = (weight(&cases, true), weight(&cases, false));
        let (mut caught, mut false_alarms) = (0.0, 0.0);
        let points = cases.chunk_by(|a, b| a.0 == b.0).map(|tied| {
            caught += weight(tied, true);
            false_alarms += weight(tied, false);
            CurvePoint {
                threshold: tied[0].0,
                sensitivity: caught / failures,
                specificity: 1.0 - false_alarms / passes,
                precision: caught / (caught + false_alarms),
            }
        });
        (failures > 0.0 && passes > 0.0).then(|| Self(points.collect()))
    }

    fn sum_of_steps(&self, step: impl Fn(&CurvePoint, &CurvePoint) -> f64) -> f64 {
        let start = CurvePoint {
            threshold: f64::MIN,
            sensitivity: 0.0,
            specificity: 1.0,
            precision: 1.0,
        };
        std::iter::once(&start)
            .chain(&self.0)
            .zip(&self.0)
            .map(|(from, to)| step(from, to))
            .sum()
    }

    pub fn auc(&self) -> f64 {
        self.sum_of_steps(|from, to| {
            (from.specificity - to.specificity) * (from.sensitivity + to.sensitivity) / 2.0
        })
    }

    pub fn average_precision(&self) -> f64 {
        self.sum_of_steps(|from, to| (to.sensitivity - from.sensitivity) * to.precision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_example_in_scikit_learns_manual() {
        let curves = Curves::of([
            (-0.1, false, 1.0),
            (-0.4, false, 1.0),
            (-0.35, true, 1.0),
            (-0.8, true, 1.0),
        ])
        .unwrap();
        assert_eq!(curves.auc(), 0.75);
        assert!((curves.average_precision() - 5.0 / 6.0).abs() < 1e-12);
    }

    #[test]
    fn a_constant_score_is_no_better_than_chance() {
        let curves = Curves::of([(1.0, true, 1.0), (1.0, false, 3.0)]).unwrap();
        assert_eq!((curves.auc(), curves.average_precision()), (0.5, 0.25));
    }
}
