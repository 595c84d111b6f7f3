//! What is kept of a plan's complexity, so that later plans can be ranked without reading it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::recipe::{Ingredients, RECIPE};
use crate::domain::digest::Digest;
use crate::domain::plan::{Beam, FractionGroup, ProfileName, Reading, Technique};
use crate::metrics::{self, GroupMetrics, MetricValues};

/// The plans of one technique on one kind of MLC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cohort(pub Digest);

/// The few metrics that people are shown first. Each is named by its id in the catalogue.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct MainMetrics {
    pub mu: Option<f64>,
    pub mu_per_gy: Option<f64>,
    pub gap_median_mm: Option<f64>,
    pub sas_10mm: Option<f64>,
    pub edge_metric_per_mm: Option<f64>,
    pub mcs: Option<f64>,
}

impl MainMetrics {
    /// In the order in which they are shown.
    pub const IDS: [&str; 6] = [
        "mu",
        "mu_per_gy",
        "gap_median_mm",
        "sas_10mm",
        "edge_metric_per_mm",
        "mcs",
    ];

    /// All are absent unless the plan has exactly one fraction group.
    pub fn of_only_group(groups: &[GroupMetrics]) -> Self {
        match groups {
            [group] => Self::of(&group.plan),
            _ => Self::default(),
        }
    }

    pub fn of(values: &MetricValues) -> Self {
        Self {
            mu: values.get("mu"),
            mu_per_gy: values.get("mu_per_gy"),
            gap_median_mm: values.get("gap_median_mm"),
            sas_10mm: values.get("sas_10mm"),
            edge_metric_per_mm: values.get("edge_metric_per_mm"),
            mcs: values.get("mcs"),
        }
    }

    pub fn get(&self, id: &str) -> Option<f64> {
        match id {
            "mu" => self.mu,
            "mu_per_gy" => self.mu_per_gy,
            "gap_median_mm" => self.gap_median_mm,
            "sas_10mm" => self.sas_10mm,
            "edge_metric_per_mm" => self.edge_metric_per_mm,
            "mcs" => self.mcs,
            _ => None,
        }
    }

    pub(super) fn ingredients(&self) -> Ingredients {
        RECIPE.map(|(id, _)| self.get(id))
    }

    /// A key that exact copies of a plan share, even under a phantom's name and without their
    /// prescription. Six digits survive another order of the beams.
    pub fn copy_key(&self) -> Digest {
        let numbers = [self.mu, self.edge_metric_per_mm, self.mcs];
        Digest::of_parts(numbers.map(|number| format!("{:.5e}", number.unwrap_or(0.0))))
    }
}

/// It follows from the plan alone, so no change of the settings outdates it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ComplexitySummary {
    pub cohort: Cohort,
    /// The one that delivers the most MU.
    pub technique: Technique,
    /// The type of linac that the plan suggests. It counts if the settings lack the machine.
    pub guessed_profile: ProfileName,
    pub simulated: bool,
    pub metrics: MainMetrics,
}

impl ComplexitySummary {
    /// For a plan that is not being assessed. None if it cannot be ranked.
    pub fn of(reading: &Reading) -> Option<Self> {
        let plan = reading.plan.as_ref().ok()?;
        let metrics = metrics::some_of_plan(plan, &MainMetrics::IDS).ok()?;
        Self::with_metrics(reading, &metrics)
    }

    /// None for a verification plan, whose beams may be changed for the phantom, and for a plan
    /// with several fraction groups, which has no one value of a metric.
    pub fn with_metrics(reading: &Reading, metrics: &[GroupMetrics]) -> Option<Self> {
        let plan = reading.plan.as_ref().ok()?;
        let ([group], [metrics]) = (plan.groups.as_slice(), metrics) else {
            return None;
        };
        if reading.identity.verification {
            return None;
        }

        let (technique, beam) = main_technique(group)?;
        let leaf_geometry = beam.kind().leaf_geometry;
        Some(Self {
            cohort: Cohort(Digest::of_parts([technique.to_string(), leaf_geometry])),
            technique,
            guessed_profile: ProfileName::matching(beam),
            simulated: plan.is_simulated(),
            metrics: MainMetrics::of(&metrics.plan),
        })
    }
}

/// The technique that delivers the most MU, and its first beam.
fn main_technique(group: &FractionGroup) -> Option<(Technique, &Beam)> {
    let mut beams_of: BTreeMap<Technique, Vec<&Beam>> = BTreeMap::new();
    for beam in &group.beams {
        beams_of.entry(beam.technique()).or_default().push(beam);
    }
    let mu = |beams: &[&Beam]| beams.iter().map(|beam| beam.mu).sum::<f64>();
    let (technique, beams) = beams_of
        .into_iter()
        .max_by(|(_, beams), (_, others)| mu(beams).total_cmp(&mu(others)))?;
    Some((technique, beams[0]))
}
