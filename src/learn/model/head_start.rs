//! What other clinics' measurements give a model before it sees any local rate.

use serde::{Deserialize, Serialize};

use super::aclr::Aclr;
use super::msvcgan::{Encoder, Msvcgan};
use super::predictor::Learner;
use super::{Predictor, Row, Samples};
use crate::domain::gamma::ActionLimit;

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

/// Kept in the model's file, so that commissioning can repeat the whole recipe.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OtherSites {
    pub method: Method,
    /// None is empty.
    pub sites: Vec<Vec<Row>>,
}

pub struct HeadStart(Start);

enum Start {
    Rows(Vec<Row>),
    Trained(Aclr),
    /// The local encoder, and the others' rows as latent vectors.
    Translated(Encoder, Vec<Row>),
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

fn as_latent(encoder: &Encoder, samples: &Samples) -> Vec<Row> {
    samples
        .rows
        .iter()
        .zip(encoder.encode(&samples.features()))
        .map(|(&row, features)| Row {
            features,
            ..row.clone()
        })
        .collect()
}

/// Each row also says which site it is from, so that the differences between sites do not pass for noise.
fn for_the_average_site(
    sites: &[&[Row]],
    limits: &[ActionLimit],
    networks: usize,
    seed: u64,
) -> Aclr {
    let marked = |(site, rows): (usize, &&[Row])| {
        let marks = (0..sites.len()).map(move |other| f64::from(other == site));
        rows.iter()
            .map(|row| Row {
                features: row.features.iter().copied().chain(marks.clone()).collect(),
                ..row.clone()
            })
            .collect::<Vec<_>>()
    };
    let rows: Vec<Row> = sites.iter().enumerate().flat_map(marked).collect();
    let samples = Samples::new(&rows, limits);
    Aclr::fit(&samples, networks, seed).of_first_inputs(samples.width() - sites.len())
}

impl HeadStart {
    /// Of `local`, only the metrics are looked at.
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
                Start::Trained(for_the_average_site(others, local.limits, networks, seed))
            }
            Method::Msvcgan => {
                let mut sites: Vec<Samples> = others
                    .iter()
                    .map(|&rows| Samples::new(rows, local.limits))
                    .collect();
                sites.extend((!local.rows.is_empty()).then(|| local.clone()));
                let gan = Msvcgan::fit(&sites, seed);
                let rows = (0..others.len())
                    .flat_map(|site| as_latent(&gan.encoder(site..site + 1), &sites[site]))
                    .collect();
                // A site without a single plan has no generator, so it borrows all the others'.
                Start::Translated(
                    gan.encoder(
                        if local.rows.is_empty() {
                            0
                        } else {
                            others.len()
                        }..sites.len(),
                    ),
                    rows,
                )
            }
        })
    }

    pub fn fit(&self, local: &Samples, networks: usize, seed: u64) -> Predictor {
        let pooled = |others: &[Row], own: Vec<&Row>| {
            Aclr::fit(
                &Samples::new(others.iter().chain(own), local.limits),
                networks,
                seed,
            )
        };
        Predictor::of(match &self.0 {
            Start::Rows(others) => Learner::Aclr(pooled(others, local.rows.clone())),
            Start::Trained(aclr) => Learner::Aclr(aclr.fine_tuned(local, networks, seed)),
            Start::Translated(encoder, others) => Learner::Translated(
                encoder.clone(),
                pooled(others, as_latent(encoder, local).iter().collect()),
            ),
        })
    }
}
