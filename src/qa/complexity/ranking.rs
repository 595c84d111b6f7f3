//! A plan's rank among comparable plans, with the usual range of each main metric.

use serde::{Deserialize, Serialize};

use super::peers::{Comparable, Peer, Surroundings};
use super::recipe;
use super::summary::MainMetrics;
use crate::domain::plan::Technique;
use crate::domain::stats::{quantile, sorted};
use crate::domain::treatment_site::TreatmentSite;

/// From this rank on, a plan is pointed out: it is in the most complex fifth.
const HIGH_RANK: f64 = 0.8;
/// Fewer values show no spread.
const LEAST_VALUES: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Complexity {
    /// The share of the comparable plans that are simpler.
    pub rank: f64,
    /// The number of comparable plans.
    pub among: usize,
    pub technique: Technique,
    /// None unless they are all of the plan's own treatment site.
    pub treatment_site: Option<TreatmentSite>,
    /// How many of them were cleared, or passed their measurement.
    pub cleared_or_passed: usize,
    pub usual: Vec<UsualRange>,
}

/// One main metric of the plan, beside those of the comparable plans.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UsualRange {
    pub metric: String,
    pub value: f64,
    /// The share of the comparable plans with a lower value.
    pub share_below: f64,
    #[serde(flatten)]
    pub spread: Spread,
    /// None if too few were cleared or passed.
    pub cleared_or_passed: Option<Spread>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub median: f64,
    /// The 5th to the 95th percentile.
    pub range: [f64; 2],
}

impl Complexity {
    /// None if too few plans are comparable.
    pub fn of<'a>(plan: &'a Peer, surroundings: &Surroundings<'a>) -> Option<Self> {
        let comparable = surroundings.comparable_to(plan)?;
        let ingredients = |peer: &Peer| peer.summary.metrics.ingredients();
        let others = comparable.peers.iter().map(|peer| ingredients(peer));

        let mut usual = Vec::new();
        // The MU alone follow the dose per fraction, so they have no usual range.
        for id in MainMetrics::IDS.into_iter().filter(|&id| id != "mu") {
            usual.extend(UsualRange::of(id, plan, &comparable));
        }
        Some(Self {
            rank: recipe::rank(ingredients(plan), others),
            among: comparable.peers.len(),
            technique: plan.summary.technique,
            treatment_site: comparable.site.cloned(),
            cleared_or_passed: comparable.cleared_or_passed.len(),
            usual,
        })
    }

    /// Whether somebody should look at the plan.
    pub fn is_high(&self) -> bool {
        self.rank >= HIGH_RANK
    }
}

impl UsualRange {
    /// None if the plan lacks the metric, or too few of the others have it.
    fn of(id: &str, plan: &Peer, comparable: &Comparable) -> Option<Self> {
        let values_of =
            |peers: &[&Peer]| sorted(peers.iter().filter_map(|peer| peer.summary.metrics.get(id)));
        let value = plan.summary.metrics.get(id)?;
        let values = values_of(&comparable.peers);
        Some(Self {
            metric: id.into(),
            value,
            spread: Spread::of(&values)?,
            share_below: values.partition_point(|&other| other < value) as f64
                / values.len() as f64,
            cleared_or_passed: Spread::of(&values_of(&comparable.cleared_or_passed)),
        })
    }
}

impl Spread {
    fn of(sorted: &[f64]) -> Option<Self> {
        if sorted.len() < LEAST_VALUES {
            return None;
        }
        Some(Self {
            median: quantile(sorted, 0.5),
            range: [quantile(sorted, 0.05), quantile(sorted, 0.95)],
        })
    }
}
