//! The table that a model learns from.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::ActionLimit;

/// One measured plan or beam.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub features: Vec<f64>,
    /// One for each target; clinics do not measure every criterion for every plan.
    pub rates: Vec<Option<f64>>,
    /// The inverse of the plan's chance of having been measured.
    pub weight: f64,
    /// Shared by the beams of a plan.
    pub plan: usize,
    /// Shared by a patient's plans, which stay on one side of any split.
    pub group: usize,
}

/// Some rows of a table, borrowed, so that splitting them is cheap.
#[derive(Debug, Clone)]
pub struct Samples<'a> {
    pub rows: Vec<&'a Row>,
    /// For each target, the rate below which a row counts as a failure.
    pub limits: &'a [ActionLimit],
}

/// One round of cross-validation: a learner is fitted on some rows, and predicts the others.
pub struct Fold<'a> {
    pub training: Samples<'a>,
    pub held_out: Samples<'a>,
}

impl<'a> Samples<'a> {
    pub fn new(rows: impl IntoIterator<Item = &'a Row>, limits: &'a [ActionLimit]) -> Self {
        Self {
            rows: rows.into_iter().collect(),
            limits,
        }
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.rows.first().map_or(0, |row| row.features.len())
    }

    /// Each row's value of one feature.
    pub fn column(&self, feature: usize) -> Vec<f64> {
        self.rows.iter().map(|row| row.features[feature]).collect()
    }

    /// Each row's features.
    pub fn features(&self) -> Vec<&'a [f64]> {
        self.rows
            .iter()
            .map(|row| row.features.as_slice())
            .collect()
    }

    /// The rows that have a rate for this target, each with that rate.
    pub fn measured(&self, target: usize) -> impl Iterator<Item = (&'a Row, f64)> {
        self.rows
            .iter()
            .filter_map(move |&row| Some((row, row.rates[target]?)))
    }

    /// The measured rates for this target.
    pub fn rates(&self, target: usize) -> impl Iterator<Item = f64> {
        self.measured(target).map(|(_, gpr)| gpr)
    }

    /// Whether any of the row's rates is below its target's limit.
    pub fn has_failed(&self, row: &Row) -> bool {
        row.rates
            .iter()
            .zip(self.limits)
            .any(|(rate, limit)| rate.is_some_and(|gpr| limit.is_failed_by(gpr)))
    }
}
