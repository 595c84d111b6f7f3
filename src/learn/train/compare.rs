//! Holds out one site at a time, gives it some measurements of its own, and tests each way to learn on the rest of it.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::Tick;
use crate::domain::gamma::ActionLimit;
use crate::domain::random;
use crate::domain::stats::{self, Results, Trial};
use crate::learn::model::{Design, HeadStart, Method, Predictor, Row, Samples};

pub const SIZES: [usize; 4] = [0, 20, 50, 200];
pub const FEWEST_TEST_ROWS: usize = 30;
/// One network for each seed; the spread over seeds shows what that costs.
const NETWORKS: usize = 1;

pub struct Comparison<'a> {
    pub sites: &'a [(String, Vec<Row>)],
    pub limits: &'a [ActionLimit],
    pub sizes: &'a [usize],
    pub seeds: u64,
}

/// One method with one number of local measurements, for one target.
#[derive(Debug, Serialize)]
pub struct Line {
    /// None for the mean over all the sites that are large enough.
    pub site: Option<String>,
    #[serde(skip)]
    pub target: usize,
    pub local_measurements: usize,
    pub method: &'static str,
    pub sites: usize,
    pub mae: Option<OverSeeds>,
    pub auc: Option<OverSeeds>,
    /// Of ACLR's own classifier, as in the paper: so few local failures could calibrate no threshold.
    pub sensitivity: Option<OverSeeds>,
    pub specificity: Option<OverSeeds>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct OverSeeds {
    pub mean: f64,
    pub sd: f64,
}

struct Score {
    site: usize,
    seed: u64,
    /// The target, the size, and the method's place in [`METHODS`].
    case: (usize, usize, usize),
    /// MAE, AUC, sensitivity and specificity.
    figures: [Option<f64>; 4],
}

const METHODS: [&str; 4] = ["local", "pooled", "fine_tuned", "msvcgan"];

impl Comparison<'_> {
    pub fn ticks(&self) -> usize {
        self.sites.len() * self.seeds as usize
    }

    pub fn run(&self, tick: Tick) -> Vec<Line> {
        let runs: Vec<(usize, u64)> = (0..self.sites.len())
            .flat_map(|site| (1..=self.seeds).map(move |seed| (site, seed)))
            .collect();
        let scores: Vec<Score> = runs
            .into_par_iter()
            .flat_map_iter(|(site, seed)| (self.hold_out(site, seed), tick()).0)
            .collect();
        let mut lines = BTreeMap::<_, Vec<&Score>>::new();
        for score in &scores {
            [None, Some(score.site)]
                .into_iter()
                .for_each(|site| lines.entry((site, score.case)).or_default().push(score));
        }
        lines
            .into_iter()
            .map(|((site, (target, size, method)), scores)| {
                let [mae, auc, sensitivity, specificity] = std::array::from_fn(|figure| {
                    let of_seed = |seed| {
                        Some(
                            scores
                                .iter()
                                .filter(|score| score.seed == seed)
                                .filter_map(|score| score.figures[figure])
                                .collect::<Vec<_>>(),
                        )
                        .filter(|values| !values.is_empty())
                    };
                    let means: Vec<f64> = (1..=self.seeds)
                        .filter_map(of_seed)
                        .map(|values| stats::mean(&values))
                        .collect();
                    (!means.is_empty()).then(|| OverSeeds {
                        mean: stats::mean(&means),
                        sd: stats::sd(&means),
                    })
                });
                let sites = scores
                    .iter()
                    .map(|score| score.site)
                    .collect::<std::collections::BTreeSet<_>>()
                    .len();
                Line {
                    site: site.map(|site| self.sites[site].0.clone()),
                    target,
                    local_measurements: size,
                    method: METHODS[method],
                    sites,
                    mae,
                    auc,
                    sensitivity,
                    specificity,
                }
            })
            .collect()
    }

    /// The sizes that the site can afford, the rows to take them from, and the test rows, which all sizes share.
    fn split(&self, site: usize, seed: u64) -> (Vec<usize>, Vec<&Row>, Vec<&Row>) {
        let mut groups = BTreeMap::<usize, Vec<&Row>>::new();
        self.sites[site]
            .1
            .iter()
            .for_each(|row| groups.entry(row.group).or_default().push(row));
        let mut groups: Vec<Vec<&Row>> = groups.into_values().collect();
        groups.shuffle(&mut random::stream(seed, "held-out site", site));
        let mut pool = groups.concat();
        // A patient's rows stay on one side.
        let end = |size: usize| {
            (size..pool.len())
                .find(|&at| at == 0 || pool[at].group != pool[at - 1].group)
                .unwrap_or(pool.len())
        };
        let sizes: Vec<usize> = self
            .sizes
            .iter()
            .copied()
            .filter(|&size| pool.len() - end(size) >= FEWEST_TEST_ROWS)
            .collect();
        let test = pool.split_off(sizes.iter().max().map_or(0, |&size| end(size)));
        (sizes, pool, test)
    }

    fn hold_out(&self, site: usize, seed: u64) -> Vec<Score> {
        let (sizes, pool, test) = self.split(site, seed);
        if sizes.is_empty() {
            return Vec::new();
        }
        let (pool, test) = (
            Samples::new(pool, self.limits),
            Samples::new(test, self.limits),
        );
        let others: Vec<&[Row]> = self
            .sites
            .iter()
            .enumerate()
            .filter(|(other, _)| *other != site)
            .map(|(_, other)| other.1.as_slice())
            .collect();
        let starts =
            Method::ALL.map(|method| HeadStart::learn(method, &others, &pool, NETWORKS, seed));
        let mut scores = Vec::new();
        for size in sizes {
            let local = Samples::new(pool.rows[..size].iter().copied(), self.limits);
            let alone = (size > 0).then(|| {
                (
                    0,
                    Predictor::fit(&[Design::Aclr { networks: NETWORKS }], &local, seed),
                )
            });
            for (method, predictor) in alone
                .into_iter()
                .chain((1..).zip(starts.iter().map(|start| start.fit(&local, NETWORKS, seed))))
            {
                scores.extend(figures(&predictor, &test).map(|(target, figures)| Score {
                    site,
                    seed,
                    case: (target, size, method),
                    figures,
                }));
            }
        }
        scores
    }
}

fn figures(
    predictor: &Predictor,
    test: &Samples,
) -> impl Iterator<Item = (usize, [Option<f64>; 4])> {
    let (rates, risks) = (
        predictor.rates(&test.features()),
        predictor.classifier_risks(&test.features()),
    );
    (0..test.limits.len()).filter_map(move |target| {
        let trial = |(index, row): (usize, &&Row)| {
            let (predicted, risk) = (
                rates[index][target],
                risks.as_ref().map(|risks| risks[index][target]),
            );
            Some(Trial {
                plan: row.plan,
                measured: row.rates[target]?,
                predicted,
                lower: 0.0,
                median: predicted,
                risk,
                flagged: true,
                weight: row.weight,
            })
        };
        let results = Results::of(
            &test
                .rows
                .iter()
                .enumerate()
                .filter_map(trial)
                .collect::<Vec<_>>(),
            test.limits[target].0,
        )?;
        let classifier = results.classifier_triage?;
        Some((
            target,
            [
                Some(results.errors.mae),
                results.triage.auc,
                classifier.sensitivity,
                classifier.specificity,
            ],
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_leaves_under_thirty_test_rows_is_skipped_and_no_patient_is_split() {
        let site = |rows| {
            (
                String::new(),
                (0..rows)
                    .map(|plan| Row {
                        features: vec![],
                        rates: vec![],
                        weight: 1.0,
                        plan,
                        group: plan / 3,
                    })
                    .collect(),
            )
        };
        let sites = [29, 78, 81, 231].map(site);
        let comparison = Comparison {
            sites: &sites,
            limits: &[],
            sizes: &SIZES,
            seeds: 1,
        };
        let splits = [0, 1, 2, 3].map(|site| comparison.split(site, 1));
        assert_eq!(
            splits
                .each_ref()
                .map(|(sizes, _, test)| (sizes.len(), test.len())),
            [(0, 29), (2, 57), (3, 30), (4, 30)]
        );
        assert!(splits.iter().all(|(_, pool, test)| {
            pool.iter()
                .all(|own| test.iter().all(|row| row.group != own.group))
        }));
    }
}
