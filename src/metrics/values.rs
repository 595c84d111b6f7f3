//! One value for each metric of the catalogue, stored and looked up by id.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::catalogue::{self, Metric};

/// Each value is finite or absent; [`Metric::needs`] says why one may be absent.
#[derive(Debug, Clone, PartialEq)]
pub struct MetricValues(Box<[Option<f64>]>);

impl MetricValues {
    pub(super) fn from_fn(value_of: impl Fn(usize, &Metric) -> Option<f64>) -> Self {
        // Adding 0 turns the -0 of an empty sum into 0.
        let finite = |(index, metric): (usize, &&Metric)| {
            value_of(index, metric)
                .filter(|value| value.is_finite())
                .map(|value| value + 0.0)
        };
        Self(catalogue::all().iter().enumerate().map(finite).collect())
    }

    pub(super) fn at(&self, index: usize) -> Option<f64> {
        self.0[index]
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
        Ok(Self::from_fn(|_, metric| *by_id.get(metric.id)?))
    }
}
