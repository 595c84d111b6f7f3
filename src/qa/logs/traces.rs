//! A checked field in enough detail to draw it. It is worked out again from the kept log.

use super::checking::{FieldCheck, planned_course};
use super::errors::{farthest_leaf_mm, of_each_leaf};
use super::exposure::fluence;
use super::following::Route;
use super::log::{Course, Field};
use super::planned::Treatment;
use crate::metrics::fluence::Fluence;

/// A trace has at most this many points, each the worst of its snapshots.
const MOST_POINTS: usize = 200;

pub struct Traces {
    /// The beam's MU so far, and the largest error of any leaf then.
    pub actual_along_beam: Vec<(f64, f64)>,
    /// The same for the expected leaves against the plan. Empty if they were not compared.
    pub expected_along_beam: Vec<(f64, f64)>,
    /// The largest error of each leaf in either comparison: bank B, and then bank A.
    pub by_leaf_mm: Vec<f64>,
    pub delivered: Fluence,
    /// The plan's, or else the expected one.
    pub reference: Fluence,
}

impl Traces {
    /// `check` is that of this field against this treatment.
    pub fn of(field: &Field, treatment: &Treatment, check: &FieldCheck) -> Self {
        let expected = field.expected();
        let actual = field.actual();
        let from_mu = check.stretch.map_or(0.0, |stretch| stretch.from_mu);
        let planned = check.stretch.map(|stretch| {
            planned_course(&Route::of(treatment), treatment, field, &stretch).course
        });

        let mut by_leaf = of_each_leaf(&expected, &actual);
        let mut expected_along_beam = Vec::new();
        if let Some(planned) = &planned {
            expected_along_beam = along_beam(&expected, planned, from_mu);
            for (leaf, against_plan) in by_leaf.iter_mut().zip(of_each_leaf(&expected, planned)) {
                *leaf = leaf.or_worse(against_plan);
            }
        }
        Self {
            actual_along_beam: along_beam(&expected, &actual, from_mu),
            expected_along_beam,
            by_leaf_mm: by_leaf.iter().map(|leaf| leaf.largest).collect(),
            delivered: fluence(field, &actual),
            reference: fluence(field, planned.as_ref().unwrap_or(&expected)),
        }
    }
}

fn along_beam(expected: &Course, other: &Course, from_mu: f64) -> Vec<(f64, f64)> {
    let mut points = Vec::new();
    for ((pose, expected_mm), (_, other_mm)) in expected.snapshots().zip(other.snapshots()) {
        points.push((from_mu + pose.mu, farthest_leaf_mm(expected_mm, other_mm)));
    }
    let runs = points.chunks(points.len().div_ceil(MOST_POINTS));
    runs.filter_map(|run| run.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)))
        .collect()
}
