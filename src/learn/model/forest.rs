//! A random forest of regression trees, one forest for each target.
//!
//! Our own, because sample weights must enter the splits and a model file must be small and checkable.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::floats::Floats;
use super::scaler::Scaler;
use super::{Samples, to_root};
use crate::domain::random::{self, Random};
use crate::domain::stats;

/// Splits are sought between this many quantiles of each feature.
const BINS: usize = 256;
const LEAF: f32 = -1.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForestDesign {
    /// The columns left after clustering.
    pub features: Vec<usize>,
    pub trees: usize,
    pub fewest_in_leaf: usize,
    pub deepest: usize,
    /// The share of the features that each split may choose from.
    pub feature_share: f64,
    /// The SRS paper's weights, 100.1 - GPR.
    pub favours_low_rates: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forest {
    scaler: Scaler,
    trees: Vec<Vec<Tree>>,
}

/// Nodes in preorder, three numbers each: feature (or [`LEAF`]), threshold or value, and the right child's index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Tree(Floats);

impl Tree {
    fn nodes(&self) -> &[[f32; 3]] {
        self.0.0.as_chunks().0
    }

    fn predict(&self, features: &[f32]) -> f32 {
        let (nodes, mut index) = (self.nodes(), 0);
        loop {
            let [feature, value, right] = nodes[index];
            if feature == LEAF {
                return value;
            }
            index = if features[feature as usize] <= value {
                index + 1
            } else {
                right as usize
            };
        }
    }

    /// Children come after their parent, so every walk ends in a leaf.
    fn has_shape(&self, features: usize) -> bool {
        let nodes = self.nodes();
        let sound = |(index, &[feature, _, right]): (usize, &[f32; 3])| {
            feature == LEAF
                || ((feature as usize) < features
                    && (index + 2..nodes.len()).contains(&(right as usize)))
        };
        !nodes.is_empty() && nodes.iter().enumerate().all(sound)
    }
}

impl Forest {
    pub fn fit(samples: &Samples, design: &ForestDesign, seed: u64) -> Self {
        let scaler = Scaler::robust(samples);
        let scaled: Vec<Vec<f64>> = samples
            .rows
            .iter()
            .map(|row| scaler.apply(&row.features).collect())
            .collect();
        let columns: Vec<Column> = design
            .features
            .iter()
            .map(|&feature| Column::new(feature, &scaled))
            .collect();
        let forest = |target: usize| {
            let case = |(row, sample): (usize, &&super::Row)| {
                let gpr = sample.rates[target]?;
                let emphasis = if design.favours_low_rates {
                    100.1 - gpr
                } else {
                    1.0
                };
                Some(Case {
                    row,
                    root: to_root(gpr),
                    weight: sample.weight * emphasis,
                })
            };
            let cases: Vec<Case> = samples.rows.iter().enumerate().filter_map(case).collect();
            let tree = |index| {
                Grower::new(
                    &columns,
                    design,
                    random::stream(seed, "tree", target * design.trees + index),
                )
                .tree(&cases)
            };
            (0..design.trees).into_par_iter().map(tree).collect()
        };
        Self {
            trees: (0..samples.limits.len()).map(forest).collect(),
            scaler,
        }
    }

    /// Tree by tree, so that each stays in the cache for all rows.
    pub fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let scaled: Vec<Vec<f32>> = rows
            .iter()
            .map(|row| self.scaler.apply(row).map(|value| value as f32).collect())
            .collect();
        let mut roots = vec![vec![0.0; self.trees.len()]; rows.len()];
        for (target, trees) in self.trees.iter().enumerate() {
            for tree in trees {
                roots.iter_mut().zip(&scaled).for_each(|(roots, row)| {
                    roots[target] += f64::from(tree.predict(row)) / trees.len() as f64
                });
            }
        }
        roots
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        (self.scaler.width(), self.trees.len()) == (features, targets)
            && self
                .trees
                .iter()
                .all(|trees| !trees.is_empty() && trees.iter().all(|tree| tree.has_shape(features)))
    }
}

/// One feature, as each row's bin.
struct Column {
    feature: usize,
    bins: Vec<u8>,
    /// The lowest and highest value in each bin.
    spans: Vec<[f64; 2]>,
}

impl Column {
    fn new(feature: usize, rows: &[Vec<f64>]) -> Self {
        let mut distinct = stats::sorted(rows.iter().map(|row| row[feature]));
        distinct.dedup();
        let bin_of = |rank: usize| rank * BINS.min(distinct.len()) / distinct.len();
        let mut spans = vec![[f64::MAX, f64::MIN]; BINS];
        for (rank, &value) in distinct.iter().enumerate() {
            spans[bin_of(rank)] = [spans[bin_of(rank)][0].min(value), value];
        }
        let bins = rows
            .iter()
            .map(|row| bin_of(distinct.partition_point(|&value| value < row[feature])) as u8)
            .collect();
        Self {
            feature,
            bins,
            spans,
        }
    }
}

#[derive(Clone, Copy)]
struct Case {
    row: usize,
    root: f64,
    weight: f64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    weight: f64,
    sum: f64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            weight: self.weight + other.weight,
            sum: self.sum + other.sum,
        };
    }

    fn of(case: &Case) -> Self {
        Self {
            count: 1,
            weight: case.weight,
            sum: case.weight * case.root,
        }
    }
}

struct Split {
    column: usize,
    /// The last bin that goes left, and the first that goes right.
    bins: [usize; 2],
    gain: f64,
}

struct Grower<'a> {
    columns: &'a [Column],
    design: &'a ForestDesign,
    random: Random,
    order: Vec<usize>,
    histogram: [Tally; BINS],
    nodes: Vec<[f32; 3]>,
}

impl<'a> Grower<'a> {
    fn new(columns: &'a [Column], design: &'a ForestDesign, random: Random) -> Self {
        Self {
            columns,
            design,
            random,
            order: (0..columns.len()).collect(),
            histogram: [Tally::default(); BINS],
            nodes: Vec::new(),
        }
    }

    fn tree(mut self, cases: &[Case]) -> Tree {
        let mut draws = vec![0.0; cases.len()];
        (0..cases.len()).for_each(|_| draws[self.random.random_range(0..cases.len())] += 1.0);
        let drawn = cases.iter().zip(draws).filter(|(_, times)| *times > 0.0);
        self.grow(
            &mut drawn
                .map(|(case, times)| Case {
                    weight: case.weight * times,
                    ..*case
                })
                .collect::<Vec<_>>(),
            0,
        );
        Tree(Floats(self.nodes.into_flattened()))
    }

    fn grow(&mut self, cases: &mut [Case], depth: usize) {
        let mut total = Tally::default();
        cases.iter().for_each(|case| total.add(Tally::of(case)));
        let index = self.nodes.len();
        self.nodes.push([
            LEAF,
            (total.sum / total.weight.max(f64::MIN_POSITIVE)) as f32,
            0.0,
        ]);
        if depth == self.design.deepest || cases.len() < 2 * self.design.fewest_in_leaf {
            return;
        }
        let Some(split) = self.best_split(cases, total) else {
            return;
        };
        let column = &self.columns[split.column];
        let mut left = 0;
        for case in 0..cases.len() {
            if usize::from(column.bins[cases[case].row]) <= split.bins[0] {
                cases.swap(left, case);
                left += 1;
            }
        }
        self.grow(&mut cases[..left], depth + 1);
        let threshold = (column.spans[split.bins[0]][1] + column.spans[split.bins[1]][0]) / 2.0;
        self.nodes[index] = [
            column.feature as f32,
            threshold as f32,
            self.nodes.len() as f32,
        ];
        self.grow(&mut cases[left..], depth + 1);
    }

    fn best_split(&mut self, cases: &[Case], total: Tally) -> Option<Split> {
        let tried =
            ((self.columns.len() as f64 * self.design.feature_share).ceil() as usize).max(1);
        let unsplit = total.sum * total.sum / total.weight;
        let mut best: Option<Split> = None;
        for &mut column in self.order.partial_shuffle(&mut self.random, tried).0 {
            // Deep nodes fill few bins, so only those are visited.
            let mut filled = [0u64; BINS / 64];
            for case in cases {
                let bin = usize::from(self.columns[column].bins[case.row]);
                self.histogram[bin].add(Tally::of(case));
                filled[bin / 64] |= 1 << (bin % 64);
            }
            let (mut left, mut previous) = (Tally::default(), 0);
            for (word, mut bits) in filled.into_iter().enumerate() {
                while bits != 0 {
                    let bin = 64 * word + bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    if left.count.min(total.count - left.count) >= self.design.fewest_in_leaf {
                        let gain = left.sum.powi(2) / left.weight
                            + (total.sum - left.sum).powi(2) / (total.weight - left.weight)
                            - unsplit;
                        if gain > best.as_ref().map_or(1e-9, |best| best.gain) {
                            best = Some(Split {
                                column,
                                bins: [previous, bin],
                                gain,
                            });
                        }
                    }
                    left.add(std::mem::take(&mut self.histogram[bin]));
                    previous = bin;
                }
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::ActionLimit;
    use crate::learn::model::Row;

    fn fit(rate_at: impl Fn(usize) -> f64, deepest: usize, favours_low_rates: bool) -> Forest {
        let row = |x: usize| Row {
            features: vec![7.0, x as f64],
            rates: vec![Some(rate_at(x))],
            weight: 1.0,
            plan: x,
            group: x,
        };
        let rows: Vec<Row> = (0..600).map(row).collect();
        let design = ForestDesign {
            features: vec![0, 1],
            trees: 30,
            fewest_in_leaf: 3,
            deepest,
            feature_share: 1.0,
            favours_low_rates,
        };
        Forest::fit(&Samples::new(&rows, &[ActionLimit(90.0)]), &design, 1)
    }

    #[test]
    fn a_step_is_learnt_exactly() {
        let roots = fit(|x| if x < 200 { 99.0 } else { 84.0 }, 20, false)
            .roots(&[&[7.0, 185.0], &[7.0, 215.0]]);
        assert!(
            (roots[0][0] - 1.0).abs() < 1e-6 && (roots[1][0] - 4.0).abs() < 1e-6,
            "{roots:?}"
        );
    }

    #[test]
    fn the_papers_weights_pull_towards_low_rates() {
        let root = |weighted| {
            fit(|x| if x % 2 == 0 { 99.0 } else { 84.0 }, 0, weighted).roots(&[&[7.0, 0.0]])[0][0]
        };
        assert!((root(false) - 2.5).abs() < 0.05);
        assert!((root(true) - (1.1 * 1.0 + 16.1 * 4.0) / 17.2).abs() < 0.05);
    }

    #[test]
    fn a_tree_that_loops_or_points_outside_is_refused() {
        for root in [[0.0, 0.5, 0.0], [0.0, 0.5, 3.0], [1.0, 0.5, 2.0]] {
            assert!(
                !Tree(Floats([root, [LEAF, 1.0, 0.0], [LEAF, 2.0, 0.0]].concat())).has_shape(1),
                "{root:?}"
            );
        }
    }
}
