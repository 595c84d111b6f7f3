//! Chooses each learner's settings by cross-validation within the training rows.

use std::collections::BTreeMap;

use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::cross_validation::row_losses;
use super::progress::{Cancelled, Tick};
use crate::domain::{random, stats};
use crate::learn::model::{Design, Fold, ForestDesign, Kind, Predictor, Recipe, Samples};

/// Where the radiosurgery (SRS) paper cuts the dendrogram. It joins features whose rank correlation
/// is about 0.9 or more.
const CLUSTER_DISTANCE: f64 = 0.1;
const SEARCH_TREES: usize = 40;
const FINAL_TREES: usize = 200;

/// One for each round of the forest's search. Ridge regression is too quick to count.
pub fn ticks(recipe: &Recipe) -> usize {
    if matches!(recipe.kind, Kind::Auto | Kind::Forest) {
        recipe.rounds
    } else {
        0
    }
}

/// The tuned learners that the recipe may choose from.
pub fn tuned_designs(
    samples: &Samples,
    folds: &[Fold],
    recipe: &Recipe,
    tick: Tick,
) -> Result<Vec<Design>, Cancelled> {
    Ok(match recipe.kind {
        Kind::Auto => vec![
            Design::ACLR,
            tuned_forest(samples, folds, recipe, tick)?,
            tuned_ridge(folds, recipe.seed)?,
        ],
        Kind::Aclr => vec![Design::ACLR],
        Kind::Forest => vec![tuned_forest(samples, folds, recipe, tick)?],
        Kind::Ridge => vec![tuned_ridge(folds, recipe.seed)?],
        Kind::Median => vec![Design::Median],
    })
}

/// Tries penalties from 0.01 to 10,000, two for each power of ten.
fn tuned_ridge(folds: &[Fold], seed: u64) -> Result<Design, Cancelled> {
    let designs = (-4..=8).map(|power| Design::Ridge {
        penalty: 10f64.powf(f64::from(power) / 2.0),
    });
    best(designs.collect(), folds, seed, &|| Ok(()))
}

/// Searches with small forests, and gives the winner its full number of trees.
fn tuned_forest(
    samples: &Samples,
    folds: &[Fold],
    recipe: &Recipe,
    tick: Tick,
) -> Result<Design, Cancelled> {
    let mut design = best(forests_to_try(samples, recipe), folds, recipe.seed, tick)?;
    if let Design::Forest(forest) = &mut design {
        forest.trees = FINAL_TREES;
    }
    Ok(design)
}

/// The design with the lowest loss in cross-validation; among equals, the first.
fn best(designs: Vec<Design>, folds: &[Fold], seed: u64, tick: Tick) -> Result<Design, Cancelled> {
    let with_loss = |design: Design| {
        let loss = mean_loss(&design, folds, seed);
        tick()?;
        Ok((loss, design))
    };
    let losses: Result<Vec<(f64, Design)>, Cancelled> =
        designs.into_par_iter().map(with_loss).collect();
    let lowest = losses?.into_iter().min_by(|(a, _), (b, _)| a.total_cmp(b));
    Ok(lowest.map_or(Design::Median, |(_, design)| design))
}

fn mean_loss(design: &Design, folds: &[Fold], seed: u64) -> f64 {
    let mut roots = Vec::new();
    for fold in folds {
        let predictor = Predictor::fit(std::slice::from_ref(design), &fold.training, seed);
        roots.extend(predictor.roots(&fold.held_out.features()));
    }
    stats::mean(&row_losses(folds, &roots))
}

/// One forest for each round. The first is Breiman's usual regression forest, so that even a short
/// search has a sound candidate. The others are drawn at random.
fn forests_to_try(samples: &Samples, recipe: &Recipe) -> Vec<Design> {
    let usual = ForestDesign {
        features: cluster_representatives(samples),
        trees: SEARCH_TREES,
        fewest_in_leaf: 3,
        deepest: 30,
        feature_share: 1.0 / 3.0,
        favours_low_rates: recipe.forest_weights.unwrap_or(false),
    };

    let mut designs = vec![Design::Forest(usual.clone())];
    for round in 1..recipe.rounds {
        let mut random = random::stream(recipe.seed, "search", round);
        designs.push(Design::Forest(ForestDesign {
            fewest_in_leaf: *[1, 2, 3, 5, 8, 12, 20].choose(&mut random).unwrap_or(&1),
            deepest: *[5, 8, 12, 30].choose(&mut random).unwrap_or(&30),
            feature_share: random.random_range(0.15..0.9),
            favours_low_rates: recipe.forest_weights.unwrap_or(random.random_bool(0.25)),
            ..usual.clone()
        }));
    }
    designs
}

/// The index of one feature from each cluster of features that rank the plans alike.
fn cluster_representatives(samples: &Samples) -> Vec<usize> {
    let ranks: Vec<Vec<f64>> = (0..samples.width())
        .map(|feature| stats::ranks(&samples.column(feature)))
        .collect();
    let mut kept: Vec<usize> = clusters(&ranks)
        .iter()
        .filter_map(|members| representative(members, &ranks))
        .collect();
    kept.sort_unstable();
    kept
}

/// Between two features: 1 - |Spearman's rank correlation|.
fn distance(ranks: &[Vec<f64>], a: usize, b: usize) -> f64 {
    let correlation = stats::correlation(&ranks[a.min(b)], &ranks[a.max(b)]);
    (1.0 - correlation.abs()).max(0.0)
}

/// Ward's clustering of the features, from each feature's ranks.
fn clusters(ranks: &[Vec<f64>]) -> Vec<Vec<usize>> {
    let count = ranks.len();
    let mut pair_distances = Vec::new();
    for a in 0..count {
        for b in a + 1..count {
            pair_distances.push(distance(ranks, a, b));
        }
    }
    let dendrogram = kodama::linkage(&mut pair_distances, count, kodama::Method::Ward);

    // Each feature starts as a cluster, labelled by its index. Each step joins two clusters, and
    // kodama gives the result the next free label.
    let mut clusters: BTreeMap<usize, Vec<usize>> =
        (0..count).map(|feature| (feature, vec![feature])).collect();
    let close_steps = dendrogram
        .steps()
        .iter()
        .take_while(|step| step.dissimilarity <= CLUSTER_DISTANCE);
    for (index, step) in close_steps.enumerate() {
        let mut members = clusters.remove(&step.cluster1).unwrap_or_default();
        members.extend(clusters.remove(&step.cluster2).unwrap_or_default());
        members.sort_unstable();
        clusters.insert(count + index, members);
    }
    clusters.into_values().collect()
}

/// Our choice: a cluster keeps the feature that is most like its other members.
fn representative(members: &[usize], ranks: &[Vec<f64>]) -> Option<usize> {
    let remoteness = |feature: usize| -> f64 {
        let others = members.iter().filter(|&&other| other != feature);
        others.map(|&other| distance(ranks, feature, other)).sum()
    };
    members
        .iter()
        .copied()
        .min_by(|&a, &b| remoteness(a).total_cmp(&remoteness(b)))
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
