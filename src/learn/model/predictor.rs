//! Predicts passing rates from features, with one learner or the mean of several.

use serde::{Deserialize, Serialize};

use super::aclr::Aclr;
use super::design::Design;
use super::forest::Forest;
use super::msvcgan::{self, Encoder};
use super::ridge::Ridge;
use super::root::{from_root, to_root};
use super::samples::Samples;
use crate::domain::stats;

/// A [`Design`] that has been fitted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Learner {
    Aclr(Aclr),
    /// ACLR on MSVCGAN's latent vector.
    Translated(Encoder, Aclr),
    Forest(Forest),
    Ridge(Ridge),
    /// The root of each target's median rate.
    Median(Vec<f64>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predictor(Vec<Learner>);

impl Learner {
    fn fit(design: &Design, samples: &Samples, seed: u64) -> Self {
        match design {
            Design::Aclr { networks } => Self::Aclr(Aclr::fit(samples, *networks, seed)),
            Design::Shared { .. } => Self::fit(&Design::ACLR, samples, seed),
            Design::Forest(design) => Self::Forest(Forest::fit(samples, design, seed)),
            Design::Ridge { penalty } => Self::Ridge(Ridge::fit(samples, *penalty)),
            Design::Median => {
                let median_root = |target| to_root(stats::median(samples.rates(target)));
                Self::Median((0..samples.limits.len()).map(median_root).collect())
            }
        }
    }

    fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        match self {
            Self::Aclr(aclr) => aclr.roots(rows),
            Self::Translated(encoder, aclr) => aclr.roots(&slices(&encoder.encode(rows))),
            Self::Forest(forest) => forest.roots(rows),
            Self::Ridge(ridge) => rows.iter().map(|row| ridge.roots(row)).collect(),
            Self::Median(roots) => vec![roots.clone(); rows.len()],
        }
    }

    fn classifier_risks(&self, rows: &[&[f64]]) -> Option<Vec<Vec<f64>>> {
        match self {
            Self::Aclr(aclr) => Some(aclr.risks(rows)),
            Self::Translated(encoder, aclr) => Some(aclr.risks(&slices(&encoder.encode(rows)))),
            Self::Forest(_) | Self::Ridge(_) | Self::Median(_) => None,
        }
    }

    fn has_shape(&self, features: usize, targets: usize) -> bool {
        match self {
            Self::Aclr(aclr) => aclr.has_shape(features, targets),
            Self::Translated(encoder, aclr) => {
                encoder.has_shape(features) && aclr.has_shape(msvcgan::LATENT, targets)
            }
            Self::Forest(forest) => forest.has_shape(features, targets),
            Self::Ridge(ridge) => ridge.has_shape(features, targets),
            Self::Median(roots) => roots.len() == targets,
        }
    }
}

fn slices(rows: &[Vec<f64>]) -> Vec<&[f64]> {
    rows.iter().map(Vec::as_slice).collect()
}

impl Predictor {
    pub(super) fn of(learner: Learner) -> Self {
        Self(vec![learner])
    }

    pub fn fit(designs: &[Design], samples: &Samples, seed: u64) -> Self {
        Self(
            designs
                .iter()
                .map(|design| Learner::fit(design, samples, seed))
                .collect(),
        )
    }

    /// For each row, a root for each target.
    pub fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        Self::mean(self.0.iter().map(|learner| learner.roots(rows)).collect())
    }

    /// The mean of several learners' roots.
    pub fn mean(mut roots_by_learner: Vec<Vec<Vec<f64>>>) -> Vec<Vec<f64>> {
        let count = roots_by_learner.len() as f64;
        let mut sums = roots_by_learner.pop().unwrap_or_default();
        for roots in roots_by_learner {
            for (sum, root) in sums.iter_mut().flatten().zip(roots.into_iter().flatten()) {
                *sum += root;
            }
        }
        for sum in sums.iter_mut().flatten() {
            *sum /= count;
        }
        sums
    }

    /// For each row, a passing rate for each target.
    pub fn rates(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        self.roots(rows)
            .into_iter()
            .map(|roots| roots.into_iter().map(from_root).collect())
            .collect()
    }

    /// The outputs of ACLR's classifier, if ACLR takes part.
    pub fn classifier_risks(&self, rows: &[&[f64]]) -> Option<Vec<Vec<f64>>> {
        self.0
            .iter()
            .find_map(|learner| learner.classifier_risks(rows))
    }

    pub(super) fn has_shape(&self, features: usize, targets: usize) -> bool {
        !self.0.is_empty()
            && self
                .0
                .iter()
                .all(|learner| learner.has_shape(features, targets))
    }
}
