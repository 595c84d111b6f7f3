//! One learner, or the mean of several. All fit sqrt(100 - GPR), which keeps predictions at or under 100.

use serde::{Deserialize, Serialize};

use super::aclr::Aclr;
use super::forest::{Forest, ForestDesign};
use super::msvcgan::{self, Encoder};
use super::ridge::Ridge;
use super::{Method, Samples};
use crate::domain::stats;

/// A learner and its tuned settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    Aclr {
        networks: usize,
    },
    /// ACLR with a [`super::HeadStart`]; fitted without one, it is plain ACLR.
    Shared {
        method: Method,
        sites: usize,
        rows: usize,
    },
    Forest(ForestDesign),
    Ridge {
        penalty: f64,
    },
    Median,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Learner {
    Aclr(Aclr),
    /// ACLR on MSVCGAN's latent vector.
    Translated(Encoder, Aclr),
    Forest(Forest),
    Ridge(Ridge),
    Median(Vec<f64>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Predictor(Vec<Learner>);

pub fn to_root(gpr: f64) -> f64 {
    (100.0 - gpr).max(0.0).sqrt()
}

/// NaN stays NaN, so that it cannot pass for a good rate.
pub fn from_root(root: f64) -> f64 {
    100.0 - root.clamp(0.0, 10.0).powi(2)
}

impl Design {
    pub const NETWORKS: usize = 5;
    pub const NETWORKS_FOR_FOLDS: usize = 2;
    pub const ACLR: Self = Self::Aclr {
        networks: Self::NETWORKS,
    };

    /// Two networks for each fold halve the training time. Their mean scatters a little more, which errs on the safe side.
    pub fn for_folds(&self) -> Self {
        if let Self::Aclr { .. } = self {
            Self::Aclr {
                networks: Self::NETWORKS_FOR_FOLDS,
            }
        } else {
            self.clone()
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Aclr { .. } => "ACLR",
            Self::Shared { method, .. } => method.name(),
            Self::Forest(_) => "random forest",
            Self::Ridge { .. } => "ridge regression",
            Self::Median => "median",
        }
    }
}

impl Learner {
    fn fit(design: &Design, samples: &Samples, seed: u64) -> Self {
        match design {
            Design::Aclr { networks } => Self::Aclr(Aclr::fit(samples, *networks, seed)),
            Design::Shared { .. } => Self::fit(&Design::ACLR, samples, seed),
            Design::Forest(design) => Self::Forest(Forest::fit(samples, design, seed)),
            Design::Ridge { penalty } => Self::Ridge(Ridge::fit(samples, *penalty)),
            Design::Median => {
                let median =
                    |target| to_root(stats::median(samples.measured(target).map(|(_, gpr)| gpr)));
                Self::Median((0..samples.limits.len()).map(median).collect())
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
    pub fn mean(mut each: Vec<Vec<Vec<f64>>>) -> Vec<Vec<f64>> {
        let count = each.len() as f64;
        let mut sums = each.pop().unwrap_or_default();
        for roots in each {
            sums.iter_mut()
                .flatten()
                .zip(roots.into_iter().flatten())
                .for_each(|(sum, root)| *sum += root);
        }
        sums.iter_mut().flatten().for_each(|sum| *sum /= count);
        sums
    }

    /// For each row, a passing rate for each target.
    pub fn rates(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        self.roots(rows)
            .into_iter()
            .map(|roots| roots.into_iter().map(from_root).collect())
            .collect()
    }

    /// The outputs of ACLR's own classifier, if ACLR takes part.
    pub fn classifier_risks(&self, rows: &[&[f64]]) -> Option<Vec<Vec<f64>>> {
        self.0.iter().find_map(|learner| match learner {
            Learner::Aclr(aclr) => Some(aclr.risks(rows)),
            Learner::Translated(encoder, aclr) => Some(aclr.risks(&slices(&encoder.encode(rows)))),
            _ => None,
        })
    }

    pub(super) fn has_shape(&self, features: usize, targets: usize) -> bool {
        !self.0.is_empty()
            && self
                .0
                .iter()
                .all(|learner| learner.has_shape(features, targets))
    }
}
