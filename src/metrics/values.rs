//! Computed metrics: one value for each metric of the catalogue, stored and looked up by id.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::catalogue::{self, Metric};
use crate::domain::plan::Profile;

/// The metrics of one fraction group. For the metrics, each fraction group is a plan of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupMetrics {
    pub fraction_group: i32,
    pub plan: MetricValues,
    pub beams: Vec<BeamMetrics>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BeamMetrics {
    pub beam_number: i32,
    pub beam_name: String,
    /// The speed limits from which the times were estimated.
    pub profile: Profile,
    pub values: MetricValues,
}

/// Each value is finite or absent; [`Metric::needs`] says why one may be absent.
#[derive(Debug, Clone, PartialEq)]
pub struct MetricValues(Box<[Option<f64>]>);

impl MetricValues {
    /// Calls `value_of` with each metric and its position in the catalogue.
    pub(super) fn from_fn(value_of: impl Fn(usize, &Metric) -> Option<f64>) -> Self {
        let metrics = catalogue::all().iter().enumerate();
        let values = metrics.map(|(position, metric)| match value_of(position, metric) {
            // Adding 0 turns the -0 of an empty sum into 0.
            Some(value) if value.is_finite() => Some(value + 0.0),
            _ => None,
        });
        Self(values.collect())
    }

    pub(super) fn at(&self, position: usize) -> Option<f64> {
        self.0[position]
    }

    pub fn get(&self, id: &str) -> Option<f64> {
        self.at(catalogue::position(id)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static Metric, Option<f64>)> {
        catalogue::all().iter().copied().zip(self.0.iter().copied())
    }
}

impl Serialize for MetricValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(metric, value)| (metric.id, value)))
    }
}

impl<'de> Deserialize<'de> for MetricValues {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_id = HashMap::<String, Option<f64>>::deserialize(deserializer)?;
        Ok(Self::from_fn(|_, metric| {
            by_id.get(metric.id).copied().flatten()
        }))
    }
}
