//! What other clinics' measurements give a model before it sees any local rate.

use serde::{Deserialize, Serialize};

use super::aclr::Aclr;
use super::design::Method;
use super::msvcgan::{Encoder, Msvcgan};
use super::predictor::{Learner, Predictor};
use super::samples::{Row, Samples};
use crate::domain::gamma::ActionLimit;

/// The other clinics' rows. They are kept in the model's file, so that commissioning can repeat
/// the whole training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OtherSites {
    pub method: Method,
    /// Each site has at least one row.
    pub sites: Vec<Vec<Row>>,
}

/// The part of training that needs no local rate, and so is done once for all folds.
pub struct HeadStart(Start);

enum Start {
    /// The other sites' rows, to be pooled with the local ones.
    Rows(Vec<Row>),
    /// ACLR trained on the other sites, to be fine-tuned.
    Trained(Aclr),
    Translated {
        local_encoder: Encoder,
        /// The other sites' rows, with latent vectors as their features.
        other_rows: Vec<Row>,
    },
}

impl OtherSites {
    pub(super) fn has_shape(&self, features: usize, targets: usize) -> bool {
        let fits = |row: &Row| (row.features.len(), row.rates.len()) == (features, targets);
        !self.sites.is_empty()
            && self
                .sites
                .iter()
                .all(|site| !site.is_empty() && site.iter().all(fits))
    }
}

impl HeadStart {
    /// Looks at the local rows' features, but never at their rates.
    pub fn learn(
        method: Method,
        others: &[&[Row]],
        local: &Samples,
        networks: usize,
        seed: u64,
    ) -> Self {
        Self(match method {
            Method::Pooled => Start::Rows(others.concat()),
            Method::FineTuned => {
                Start::Trained(fit_average_site(others, local.limits, networks, seed))
            }
            Method::Msvcgan => translate_sites(others, local, seed),
        })
    }

    /// Completes the training with the local rows.
    pub fn fit(&self, local: &Samples, networks: usize, seed: u64) -> Predictor {
        let learner = match &self.0 {
            Start::Rows(other_rows) => {
                let rows = other_rows.iter().chain(local.rows.iter().copied());
                let pooled = Samples::new(rows, local.limits);
                Learner::Aclr(Aclr::fit(&pooled, networks, seed))
            }
            Start::Trained(aclr) => Learner::Aclr(aclr.fine_tuned(local, networks, seed)),
            Start::Translated {
                local_encoder,
                other_rows,
            } => {
                let local_rows = as_latent(local_encoder, local);
                let pooled = Samples::new(other_rows.iter().chain(&local_rows), local.limits);
                Learner::Translated(local_encoder.clone(), Aclr::fit(&pooled, networks, seed))
            }
        };
        Predictor::of(learner)
    }
}

/// Trains ACLR on all sites, with an extra input for each site that is 1 for that site's rows.
/// Without these inputs, the differences between sites would pass for noise. They are then fixed
/// at their means, which leaves a model of the average site.
fn fit_average_site(sites: &[&[Row]], limits: &[ActionLimit], networks: usize, seed: u64) -> Aclr {
    let mut marked_rows = Vec::new();
    for (site, &rows) in sites.iter().enumerate() {
        for row in rows {
            let marks = (0..sites.len()).map(|other| f64::from(other == site));
            let mut marked = row.clone();
            marked.features.extend(marks);
            marked_rows.push(marked);
        }
    }

    let samples = Samples::new(&marked_rows, limits);
    Aclr::fit(&samples, networks, seed).of_first_inputs(samples.width() - sites.len())
}

/// Trains MSVCGAN on all sites, the local one last, and encodes the other sites' rows.
fn translate_sites(others: &[&[Row]], local: &Samples, seed: u64) -> Start {
    let mut sites: Vec<Samples> = others
        .iter()
        .map(|&rows| Samples::new(rows, local.limits))
        .collect();
    if !local.rows.is_empty() {
        sites.push(local.clone());
    }
    let gan = Msvcgan::fit(&sites, seed);

    let mut other_rows = Vec::new();
    for (site, samples) in sites[..others.len()].iter().enumerate() {
        other_rows.extend(as_latent(&gan.encoder(site..site + 1), samples));
    }

    let local_encoder = if local.rows.is_empty() {
        // A site without a single plan has no generator, so it takes the mean of all the others'.
        gan.encoder(0..sites.len())
    } else {
        gan.encoder(others.len()..sites.len())
    };
    Start::Translated {
        local_encoder,
        other_rows,
    }
}

/// The rows, with their latent vectors in place of their features.
fn as_latent(encoder: &Encoder, samples: &Samples) -> Vec<Row> {
    let latent_vectors = encoder.encode(&samples.features());
    samples
        .rows
        .iter()
        .zip(latent_vectors)
        .map(|(&row, features)| Row {
            features,
            ..row.clone()
        })
        .collect()
}
