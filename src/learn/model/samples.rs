//! The table that a model learns from.

use crate::domain::gamma::ActionLimit;

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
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

#[derive(Debug, Clone)]
pub struct Samples<'a> {
    pub rows: Vec<&'a Row>,
    /// For each target, the rate below which a row counts as a failure.
    pub limits: &'a [ActionLimit],
}

impl<'a> Samples<'a> {
    pub fn new(rows: impl IntoIterator<Item = &'a Row>, limits: &'a [ActionLimit]) -> Self {
        Self {
            rows: rows.into_iter().collect(),
            limits,
        }
    }

    pub fn width(&self) -> usize {
        self.rows.first().map_or(0, |row| row.features.len())
    }

    pub fn column(&self, feature: usize) -> Vec<f64> {
        self.rows.iter().map(|row| row.features[feature]).collect()
    }

    pub fn features(&self) -> Vec<&'a [f64]> {
        self.rows
            .iter()
            .map(|row| row.features.as_slice())
            .collect()
    }

    /// The rows that have a rate for this target.
    pub fn measured(&self, target: usize) -> impl Iterator<Item = (&'a Row, f64)> {
        self.rows
            .iter()
            .filter_map(move |&row| Some((row, row.rates[target]?)))
    }

    pub fn has_failed(&self, row: &Row) -> bool {
        row.rates
            .iter()
            .zip(self.limits)
            .any(|(rate, limit)| rate.is_some_and(|gpr| limit.is_failed_by(gpr)))
    }
}
