//! Compares the ways to learn from other clinics.
//!
//! Each site in turn plays the new clinic. It gets a few of its own measurements to learn from,
//! beside the other sites' rows, and each method is tested on the rest of its rows.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use serde::Serialize;

use super::cross_validation::Outputs;
use super::progress::{Cancelled, Tick};
use super::splits;
use crate::domain::gamma::ActionLimit;
use crate::domain::random;
use crate::domain::stats::{self, Results, Trial};
use crate::learn::model::{Design, HeadStart, Method, Predictor, Row, Samples, from_root};

/// The numbers of local measurements that are tried by default.
pub const SIZES: [usize; 4] = [0, 20, 50, 200];
/// A size is skipped for a site if it leaves fewer rows than this to test on.
pub const FEWEST_TEST_ROWS: usize = 30;
/// One network for each seed; the spread over seeds shows what that costs.
const NETWORKS: usize = 1;

pub struct Comparison<'a> {
    /// Each site's name and rows.
    pub sites: &'a [(String, Vec<Row>)],
    pub limits: &'a [ActionLimit],
    /// The numbers of local measurements to try.
    pub sizes: &'a [usize],
    /// Everything is repeated with the seeds from 1 to this.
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
    /// Of ACLR's classifier, as in the paper: so few local failures could calibrate no threshold.
    pub sensitivity: Option<OverSeeds>,
    pub specificity: Option<OverSeeds>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct OverSeeds {
    pub mean: f64,
    pub sd: f64,
}

/// A way to learn. The lines are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Approach {
    /// From the local measurements alone.
    Local,
    Pooled,
    FineTuned,
    Msvcgan,
}

/// What is tested. The lines are sorted by these fields, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Experiment {
    target: usize,
    local_measurements: usize,
    approach: Approach,
}

/// The outcome of one experiment, at one site and with one seed.
struct Score {
    site: usize,
    seed: u64,
    experiment: Experiment,
    figures: Figures,
}

struct Figures {
    mae: f64,
    auc: Option<f64>,
    sensitivity: Option<f64>,
    specificity: Option<f64>,
}

/// The rows of the site that is held out.
struct Split<'a> {
    /// The sizes that leave enough rows to test on.
    sizes: Vec<usize>,
    /// Each size takes its local measurements from the start of these.
    pool: Vec<&'a Row>,
    /// The same for all sizes.
    test: Vec<&'a Row>,
}

impl Approach {
    fn of(method: Method) -> Self {
        match method {
            Method::Pooled => Self::Pooled,
            Method::FineTuned => Self::FineTuned,
            Method::Msvcgan => Self::Msvcgan,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Pooled => "pooled",
            Self::FineTuned => "fine_tuned",
            Self::Msvcgan => "msvcgan",
        }
    }
}

impl Comparison<'_> {
    /// How many ticks [`Self::run`] gives.
    pub fn ticks(&self) -> usize {
        self.sites.len() * self.seeds as usize
    }

    /// The lines for all sites together, and then those for each site.
    pub fn run(&self, tick: Tick) -> Result<Vec<Line>, Cancelled> {
        let mut runs = Vec::new();
        for site in 0..self.sites.len() {
            for seed in 1..=self.seeds {
                runs.push((site, seed));
            }
        }
        let run = |(site, seed)| {
            let scores = self.hold_out(site, seed);
            tick()?;
            Ok(scores)
        };
        let scores_by_run: Vec<Vec<Score>> = runs
            .into_par_iter()
            .map(run)
            .collect::<Result<_, Cancelled>>()?;

        // Each score counts in the line for all sites, and in that for its site.
        let mut scores_by_line = BTreeMap::<_, Vec<&Score>>::new();
        for score in scores_by_run.iter().flatten() {
            for site in [None, Some(score.site)] {
                scores_by_line
                    .entry((site, score.experiment))
                    .or_default()
                    .push(score);
            }
        }
        let lines = scores_by_line
            .into_iter()
            .map(|((site, experiment), scores)| self.line(site, experiment, &scores));
        Ok(lines.collect())
    }

    fn line(&self, site: Option<usize>, experiment: Experiment, scores: &[&Score]) -> Line {
        let sites: BTreeSet<usize> = scores.iter().map(|score| score.site).collect();
        Line {
            site: site.map(|site| self.sites[site].0.clone()),
            target: experiment.target,
            local_measurements: experiment.local_measurements,
            method: experiment.approach.name(),
            sites: sites.len(),
            mae: self.over_seeds(scores, |figures| Some(figures.mae)),
            auc: self.over_seeds(scores, |figures| figures.auc),
            sensitivity: self.over_seeds(scores, |figures| figures.sensitivity),
            specificity: self.over_seeds(scores, |figures| figures.specificity),
        }
    }

    /// Averages one figure over the sites for each seed, and gives the mean and spread of those
    /// averages. None if no score has the figure.
    fn over_seeds(
        &self,
        scores: &[&Score],
        figure: fn(&Figures) -> Option<f64>,
    ) -> Option<OverSeeds> {
        let mut means = Vec::new();
        for seed in 1..=self.seeds {
            let values: Vec<f64> = scores
                .iter()
                .filter(|score| score.seed == seed)
                .filter_map(|score| figure(&score.figures))
                .collect();
            if !values.is_empty() {
                means.push(stats::mean(&values));
            }
        }

        if means.is_empty() {
            return None;
        }
        Some(OverSeeds {
            mean: stats::mean(&means),
            sd: stats::sd(&means),
        })
    }

    fn split(&self, site: usize, seed: u64) -> Split<'_> {
        let (_, site_rows) = &self.sites[site];
        let mut patients = splits::by_patient(site_rows);
        patients.shuffle(&mut random::stream(seed, "held-out site", site));
        let mut rows = patients.concat();

        let sizes: Vec<usize> = self
            .sizes
            .iter()
            .copied()
            .filter(|&size| rows.len() - next_patient_start(&rows, size) >= FEWEST_TEST_ROWS)
            .collect();
        let test_start = match sizes.iter().max() {
            Some(&largest) => next_patient_start(&rows, largest),
            None => 0,
        };
        let test = rows.split_off(test_start);
        Split {
            sizes,
            pool: rows,
            test,
        }
    }

    /// Runs every experiment with this site as the new clinic.
    fn hold_out(&self, site: usize, seed: u64) -> Vec<Score> {
        let split = self.split(site, seed);
        if split.sizes.is_empty() {
            return Vec::new();
        }
        let pool = Samples::new(split.pool, self.limits);
        let test = Samples::new(split.test, self.limits);

        let mut others: Vec<&[Row]> = self.sites.iter().map(|(_, rows)| rows.as_slice()).collect();
        others.remove(site);
        let head_starts = Method::ALL.map(|method| {
            let head_start = HeadStart::learn(method, &others, &pool, NETWORKS, seed);
            (Approach::of(method), head_start)
        });

        let mut scores = Vec::new();
        for size in split.sizes {
            let local = Samples::new(pool.rows[..size].iter().copied(), self.limits);
            let mut predictors = Vec::new();
            if size > 0 {
                let design = Design::Aclr { networks: NETWORKS };
                predictors.push((Approach::Local, Predictor::fit(&[design], &local, seed)));
            }
            for (approach, head_start) in &head_starts {
                predictors.push((*approach, head_start.fit(&local, NETWORKS, seed)));
            }

            for (approach, predictor) in predictors {
                for (target, figures) in figures_by_target(&predictor, &test) {
                    let experiment = Experiment {
                        target,
                        local_measurements: size,
                        approach,
                    };
                    scores.push(Score {
                        site,
                        seed,
                        experiment,
                        figures,
                    });
                }
            }
        }
        scores
    }
}

/// The first index, from `from` on, at which a patient's rows begin; or else the end. Splitting
/// there keeps each patient on one side.
fn next_patient_start(rows: &[&Row], from: usize) -> usize {
    (from..rows.len())
        .find(|&index| index == 0 || rows[index].group != rows[index - 1].group)
        .unwrap_or(rows.len())
}

/// A target that has no results on the test rows is left out.
fn figures_by_target(predictor: &Predictor, test: &Samples) -> BTreeMap<usize, Figures> {
    let outputs = Outputs::of(predictor, test);
    let mut figures = BTreeMap::new();
    for (target, limit) in test.limits.iter().enumerate() {
        if let Some(results) = Results::of(&trials(test, &outputs, target), limit.0)
            && let Some(classifier) = results.classifier_triage
        {
            let of_target = Figures {
                mae: results.errors.mae,
                auc: results.triage.auc,
                sensitivity: classifier.sensitivity,
                specificity: classifier.specificity,
            };
            figures.insert(target, of_target);
        }
    }
    figures
}

/// Nothing is calibrated here, so `lower`, `median` and `flagged` get stand-ins, which none of the
/// [`Figures`] depends on.
fn trials(test: &Samples, outputs: &Outputs, target: usize) -> Vec<Trial> {
    let mut trials = Vec::new();
    for (index, row) in test.rows.iter().enumerate() {
        let Some(measured) = row.rates[target] else {
            continue;
        };
        let predicted = from_root(outputs.roots[index][target]);
        trials.push(Trial {
            plan: row.plan,
            measured,
            predicted,
            lower: 0.0,
            median: predicted,
            risk: outputs.risks.as_ref().map(|risks| risks[index][target]),
            flagged: true,
            weight: row.weight,
        });
    }
    trials
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_leaves_under_thirty_test_rows_is_skipped_and_no_patient_is_split() {
        let row = |plan| Row {
            features: vec![],
            rates: vec![],
            weight: 1.0,
            plan,
            group: plan / 3,
        };
        let site = |rows| (String::new(), (0..rows).map(row).collect());
        let sites = [29, 78, 81, 231].map(site);
        let comparison = Comparison {
            sites: &sites,
            limits: &[],
            sizes: &SIZES,
            seeds: 1,
        };
        let splits = [0, 1, 2, 3].map(|site| comparison.split(site, 1));

        let counts = splits
            .each_ref()
            .map(|split| (split.sizes.len(), split.test.len()));
        assert_eq!(counts, [(0, 29), (2, 57), (3, 30), (4, 30)]);
        for split in &splits {
            for local in &split.pool {
                assert!(split.test.iter().all(|row| row.group != local.group));
            }
        }
    }
}
