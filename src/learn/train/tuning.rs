//! Chooses each learner's settings by cross-validation within the training rows.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::Tick;
use crate::domain::{random, stats};
use crate::learn::model::{Design, ForestDesign, Kind, Predictor, Recipe, Samples, from_root};

/// The SRS paper's cut of the dendrogram, which joins features whose rank correlation is about 0.9 or more.
const CLUSTER_DISTANCE: f64 = 0.1;
const SEARCH_TREES: usize = 40;
const FINAL_TREES: usize = 200;

pub type Folds<'a> = [(Samples<'a>, Samples<'a>)];

pub fn ticks(recipe: &Recipe) -> usize {
    if matches!(recipe.kind, Kind::Auto | Kind::Forest) {
        recipe.rounds
    } else {
        0
    }
}

/// The tuned learners that the recipe may choose from.
pub fn candidates(samples: &Samples, folds: &Folds, recipe: &Recipe, tick: Tick) -> Vec<Design> {
    let ridge = || {
        best(
            (-4..=8)
                .map(|power| Design::Ridge {
                    penalty: 10f64.powf(f64::from(power) / 2.0),
                })
                .collect(),
            folds,
            recipe,
            &|| (),
        )
    };
    let forest = || match best(forest_search(samples, recipe), folds, recipe, tick) {
        Design::Forest(design) => Design::Forest(ForestDesign {
            trees: FINAL_TREES,
            ..design
        }),
        other => other,
    };
    match recipe.kind {
        Kind::Auto => vec![Design::ACLR, forest(), ridge()],
        Kind::Aclr => vec![Design::ACLR],
        Kind::Forest => vec![forest()],
        Kind::Ridge => vec![ridge()],
        Kind::Median => vec![Design::Median],
    }
}

fn best(designs: Vec<Design>, folds: &Folds, recipe: &Recipe, tick: Tick) -> Design {
    let loss = |design: Design| {
        let roots = folds.iter().flat_map(|(training, held_out)| {
            Predictor::fit(std::slice::from_ref(&design), training, recipe.seed)
                .roots(&held_out.features())
        });
        let loss = stats::mean(&row_losses(folds, &roots.collect::<Vec<_>>()));
        tick();
        (loss, design)
    };
    let losses: Vec<(f64, Design)> = designs.into_par_iter().map(loss).collect();
    losses
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(Design::Median, |(_, design)| design)
}

/// Each held-out row's absolute errors, in units of each target's spread so that all targets count alike.
pub fn row_losses(folds: &Folds, roots: &[Vec<f64>]) -> Vec<f64> {
    let rows = || folds.iter().flat_map(|(_, held_out)| &held_out.rows);
    let spread = |target: usize| {
        stats::sd(
            &rows()
                .filter_map(|row| row.rates[target])
                .collect::<Vec<_>>(),
        )
        .max(1e-6)
    };
    let spreads: Vec<f64> = (0..roots.first().map_or(0, Vec::len)).map(spread).collect();
    let loss = |(row, roots): (&&crate::learn::model::Row, &Vec<f64>)| {
        let errors =
            row.rates
                .iter()
                .zip(roots)
                .zip(&spreads)
                .filter_map(|((rate, &root), spread)| {
                    Some(((*rate)? - from_root(root)).abs() / spread)
                });
        row.weight * errors.sum::<f64>()
    };
    rows().zip(roots).map(loss).collect()
}

/// The first round is Breiman's usual regression forest, so that even a short search has a sound candidate.
fn forest_search(samples: &Samples, recipe: &Recipe) -> Vec<Design> {
    let usual = ForestDesign {
        features: cluster_representatives(samples),
        trees: SEARCH_TREES,
        fewest_in_leaf: 3,
        deepest: 30,
        feature_share: 1.0 / 3.0,
        favours_low_rates: recipe.forest_weights.unwrap_or(false),
    };
    let drawn = |round| {
        let mut random = random::stream(recipe.seed, "search", round);
        ForestDesign {
            fewest_in_leaf: *[1, 2, 3, 5, 8, 12, 20].choose(&mut random).unwrap_or(&1),
            deepest: *[5, 8, 12, 30].choose(&mut random).unwrap_or(&30),
            feature_share: random.random_range(0.15..0.9),
            favours_low_rates: recipe.forest_weights.unwrap_or(random.random_bool(0.25)),
            ..usual.clone()
        }
    };
    std::iter::once(usual.clone())
        .chain((1..recipe.rounds).map(drawn))
        .map(Design::Forest)
        .collect()
}

/// Ward clustering on 1 - |Spearman|. Our choice: each cluster keeps the feature most like its others.
fn cluster_representatives(samples: &Samples) -> Vec<usize> {
    let count = samples.width();
    let ranks: Vec<Vec<f64>> = (0..count)
        .map(|feature| stats::ranks(&samples.column(feature)))
        .collect();
    let distance =
        |a: usize, b: usize| (1.0 - stats::correlation(&ranks[a], &ranks[b]).abs()).max(0.0);
    let mut condensed: Vec<f64> = (0..count)
        .flat_map(|a| (a + 1..count).map(move |b| distance(a, b)))
        .collect();
    let mut clusters: BTreeMap<usize, Vec<usize>> =
        (0..count).map(|feature| (feature, vec![feature])).collect();
    let dendrogram = kodama::linkage(&mut condensed, count, kodama::Method::Ward);
    for (label, step) in (count..)
        .zip(dendrogram.steps())
        .take_while(|(_, step)| step.dissimilarity <= CLUSTER_DISTANCE)
    {
        let mut members: Vec<usize> = [step.cluster1, step.cluster2]
            .iter()
            .filter_map(|label| clusters.remove(label))
            .flatten()
            .collect();
        members.sort_unstable();
        clusters.insert(label, members);
    }
    let representative = |members: &Vec<usize>| {
        let remoteness = |a: usize| {
            members
                .iter()
                .filter(|&&b| b != a)
                .map(|&b| distance(a.min(b), a.max(b)))
                .sum::<f64>()
        };
        members
            .iter()
            .copied()
            .min_by(|&a, &b| remoteness(a).total_cmp(&remoteness(b)))
    };
    let mut kept: Vec<usize> = clusters.values().filter_map(representative).collect();
    kept.sort_unstable();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::model::Row;

    #[test]
    fn features_that_rank_plans_alike_are_kept_once() {
        let row = |plan: usize| {
            let x = plan as f64;
            Row {
                features: vec![x, (x * 37.0) % 11.0, -x.powi(3), 5.0],
                rates: vec![],
                weight: 1.0,
                plan,
                group: plan,
            }
        };
        let rows: Vec<Row> = (0..60).map(row).collect();
        assert_eq!(
            cluster_representatives(&Samples::new(&rows, &[])),
            [0, 1, 3]
        );
    }
}
