//! The kinds of learner and their settings: what is chosen before a learner is fitted.

use serde::{Deserialize, Serialize};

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
pub struct ForestDesign {
    /// The indices of the features that it may split on: one from each cluster of similar ones.
    pub features: Vec<usize>,
    pub trees: usize,
    pub fewest_in_leaf: usize,
    /// The most splits on the way to any leaf.
    pub deepest: usize,
    /// The share of the features that each split may choose from.
    pub feature_share: f64,
    /// Whether rows are weighted by 100.1 - GPR, as in the radiosurgery (SRS) paper.
    pub favours_low_rates: bool,
}

// How a model learns from other sites. The variants' doc comments are help text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// ACLR on all sites' rows together
    Pooled,
    /// ACLR on the other sites' rows, trained further on the local ones
    #[value(alias = "fine_tuned", alias = "finetuned")]
    FineTuned,
    /// ACLR on the latent vectors of the ACLR paper's multi-site VAE CycleGAN
    Msvcgan,
}

impl Design {
    pub const NETWORKS: usize = 5;
    pub const NETWORKS_FOR_FOLDS: usize = 2;
    pub const ACLR: Self = Self::Aclr {
        networks: Self::NETWORKS,
    };

    /// The design as cross-validation fits it. ACLR gets two networks for each fold, which halves
    /// the training time. Their mean scatters a little more, which errs on the safe side.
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

impl Method {
    pub const ALL: [Self; 3] = [Self::Pooled, Self::FineTuned, Self::Msvcgan];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pooled => "pooled ACLR",
            Self::FineTuned => "fine-tuned ACLR",
            Self::Msvcgan => "MSVCGAN-ACLR",
        }
    }
}
