//! ROC and precision-recall curves.
//!
//! A failing plan is the positive class, and a low score flags it.

use serde::{Deserialize, Serialize};

/// What flagging every score at or below `threshold` would give.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    pub threshold: f64,
    pub sensitivity: f64,
    pub specificity: f64,
    pub precision: f64,
}

/// One point for each distinct score, from the lowest up.
pub struct Curves(pub Vec<CurvePoint>);

/// A plan's score, and whether it failed when it was measured.
#[derive(Clone, Copy)]
pub(super) struct Case {
    pub score: f64,
    pub failed: bool,
    pub weight: f64,
}

impl Curves {
    /// None unless there are both failures and passes.
    pub(super) fn of(mut cases: Vec<Case>) -> Option<Self> {
        cases.sort_unstable_by(|case, other| case.score.total_cmp(&other.score));
        let failures = weight_of_failures(&cases);
        let passes = weight_of_passes(&cases);
        let has_both_classes = failures > 0.0 && passes > 0.0;
        if !has_both_classes {
            return None;
        }

        let mut points = Vec::new();
        let mut caught = 0.0;
        let mut false_alarms = 0.0;
        for tied in cases.chunk_by(|case, next| case.score == next.score) {
            caught += weight_of_failures(tied);
            false_alarms += weight_of_passes(tied);
            points.push(CurvePoint {
                threshold: tied[0].score,
                sensitivity: caught / failures,
                specificity: 1.0 - false_alarms / passes,
                precision: caught / (caught + false_alarms),
            });
        }
        Some(Self(points))
    }

    /// The area under the ROC curve, by the trapezoid rule.
    pub fn auc(&self) -> f64 {
        self.sum_of_steps(|from, to| {
            (from.specificity - to.specificity) * (from.sensitivity + to.sensitivity) / 2.0
        })
    }

    pub fn average_precision(&self) -> f64 {
        self.sum_of_steps(|from, to| (to.sensitivity - from.sensitivity) * to.precision)
    }

    /// Adds up `step` from each point to the next, starting where nothing is flagged.
    fn sum_of_steps(&self, step: impl Fn(&CurvePoint, &CurvePoint) -> f64) -> f64 {
        let nothing_flagged = CurvePoint {
            threshold: f64::MIN,
            sensitivity: 0.0,
            specificity: 1.0,
            precision: 1.0,
        };
        let previous_points = std::iter::once(&nothing_flagged).chain(&self.0);
        previous_points
            .zip(&self.0)
            .map(|(from, to)| step(from, to))
            .sum()
    }
}

fn weight_of_failures(cases: &[Case]) -> f64 {
    let failures = cases.iter().filter(|case| case.failed);
    failures.map(|case| case.weight).sum()
}

fn weight_of_passes(cases: &[Case]) -> f64 {
    let passes = cases.iter().filter(|case| !case.failed);
    passes.map(|case| case.weight).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(score: f64, weight: f64) -> Case {
        Case {
            score,
            failed: true,
            weight,
        }
    }

    fn pass(score: f64, weight: f64) -> Case {
        Case {
            score,
            failed: false,
            weight,
        }
    }

    #[test]
    fn matches_the_example_in_scikit_learns_manual() {
        let curves = Curves::of(vec![
            pass(-0.1, 1.0),
            pass(-0.4, 1.0),
            failure(-0.35, 1.0),
            failure(-0.8, 1.0),
        ])
        .unwrap();
        assert_eq!(curves.auc(), 0.75);
        assert!((curves.average_precision() - 5.0 / 6.0).abs() < 1e-12);
    }

    #[test]
    fn a_constant_score_is_no_better_than_chance() {
        let curves = Curves::of(vec![failure(1.0, 1.0), pass(1.0, 3.0)]).unwrap();
        assert_eq!((curves.auc(), curves.average_precision()), (0.5, 0.25));
    }
}
