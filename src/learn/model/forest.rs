//! A random forest of regression trees, one forest for each target.
//!
//! We use no library for it, because sample weights must enter the splits, and a model file must be
//! small and checkable.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use serde::{Deserialize, Serialize};

use super::design::ForestDesign;
use super::floats::Floats;
use super::root::to_root;
use super::samples::Samples;
use super::scaler::Scaler;
use crate::domain::random::{self, Random};
use crate::domain::stats;

/// Splits are sought between this many quantiles of each feature.
const BINS: usize = 256;
/// Stands in place of a feature's index in a node that is a leaf.
const LEAF: f32 = -1.0;
/// A split must gain more than this, which is as good as nothing.
const SMALLEST_GAIN: f64 = 1e-9;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forest {
    scaler: Scaler,
    /// For each target.
    trees: Vec<Vec<Tree>>,
}

/// Nodes in preorder, so that a left child directly follows its parent. Each is three numbers:
/// - a split is its feature's index, its threshold, and its right child's index;
/// - a leaf is [`LEAF`], its predicted root, and 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Tree(Floats);

impl Tree {
    fn nodes(&self) -> &[[f32; 3]] {
        self.0.0.as_chunks().0
    }

    fn predict(&self, features: &[f32]) -> f32 {
        let nodes = self.nodes();
        let mut index = 0;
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

    /// Whether every split uses a known feature, and has both children after it in the list.
    /// Then every walk ends in a leaf.
    fn has_shape(&self, features: usize) -> bool {
        let nodes = self.nodes();
        for (index, &[feature, _, right]) in nodes.iter().enumerate() {
            if feature == LEAF {
                continue;
            }
            let has_known_feature = (feature as usize) < features;
            let has_children = (index + 2..nodes.len()).contains(&(right as usize));
            if !has_known_feature || !has_children {
                return false;
            }
        }
        !nodes.is_empty()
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

        let mut trees = Vec::new();
        for target in 0..samples.limits.len() {
            let cases = cases(samples, target, design);
            let grow_tree = |index| {
                let random = random::stream(seed, "tree", target * design.trees + index);
                Grower::new(&columns, design, random).tree(&cases)
            };
            trees.push((0..design.trees).into_par_iter().map(grow_tree).collect());
        }
        Self { scaler, trees }
    }

    /// For each row, a root for each target.
    pub fn roots(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let scaled: Vec<Vec<f32>> = rows
            .iter()
            .map(|row| self.scaler.apply(row).map(|value| value as f32).collect())
            .collect();

        // Tree by tree, so that each stays in the cache for all rows.
        let mut roots = vec![vec![0.0; self.trees.len()]; rows.len()];
        for (target, trees) in self.trees.iter().enumerate() {
            for tree in trees {
                for (row_roots, features) in roots.iter_mut().zip(&scaled) {
                    row_roots[target] += f64::from(tree.predict(features)) / trees.len() as f64;
                }
            }
        }
        roots
    }

    pub fn has_shape(&self, features: usize, targets: usize) -> bool {
        self.scaler.width() == features
            && self.trees.len() == targets
            && self
                .trees
                .iter()
                .all(|trees| !trees.is_empty() && trees.iter().all(|tree| tree.has_shape(features)))
    }
}

/// One feature's values, sorted into at most [`BINS`] bins.
struct Column {
    feature: usize,
    /// For each row, its bin.
    bins: Vec<u8>,
    /// For each bin, the values in it.
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Span {
    lowest: f64,
    highest: f64,
}

impl Column {
    fn new(feature: usize, rows: &[Vec<f64>]) -> Self {
        let mut distinct = stats::sorted(rows.iter().map(|row| row[feature]));
        distinct.dedup();
        let bin_of = |rank: usize| rank * BINS.min(distinct.len()) / distinct.len();

        let empty = Span {
            lowest: f64::MAX,
            highest: f64::MIN,
        };
        let mut spans = vec![empty; BINS];
        for (rank, &value) in distinct.iter().enumerate() {
            let span = &mut spans[bin_of(rank)];
            span.lowest = span.lowest.min(value);
            span.highest = value;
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

/// A row as the trees of one target see it.
#[derive(Clone, Copy)]
struct Case {
    row: usize,
    root: f64,
    weight: f64,
}

/// The rows that have a rate for this target.
fn cases(samples: &Samples, target: usize, design: &ForestDesign) -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, row) in samples.rows.iter().enumerate() {
        let Some(gpr) = row.rates[target] else {
            continue;
        };
        let emphasis = if design.favours_low_rates {
            100.1 - gpr
        } else {
            1.0
        };
        cases.push(Case {
            row: index,
            root: to_root(gpr),
            weight: row.weight * emphasis,
        });
    }
    cases
}

/// Sums over some cases.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: usize,
    weight: f64,
    /// Of each root times its weight.
    sum: f64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.weight += other.weight;
        self.sum += other.sum;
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
    last_left_bin: usize,
    first_right_bin: usize,
    /// By how much it lowers the weighted sum of squared errors.
    gain: f64,
}

/// Grows one tree.
struct Grower<'a> {
    columns: &'a [Column],
    design: &'a ForestDesign,
    random: Random,
    /// The columns' indices, shuffled anew for each split.
    order: Vec<usize>,
    /// For each bin of the column being tried. It is left empty after each use.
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
        let mut drawn = self.bootstrap(cases);
        self.grow(&mut drawn, 0);
        Tree(Floats(self.nodes.into_flattened()))
    }

    /// Draws as many cases as there are, with replacement. A case that is drawn several times
    /// appears once, with that many times its weight.
    fn bootstrap(&mut self, cases: &[Case]) -> Vec<Case> {
        let mut times_drawn = vec![0.0; cases.len()];
        for _ in 0..cases.len() {
            times_drawn[self.random.random_range(0..cases.len())] += 1.0;
        }

        let mut drawn = Vec::new();
        for (case, times) in cases.iter().zip(times_drawn) {
            if times > 0.0 {
                drawn.push(Case {
                    weight: case.weight * times,
                    ..*case
                });
            }
        }
        drawn
    }

    /// Adds a leaf for these cases, and turns it into a split with two subtrees if that gains.
    fn grow(&mut self, cases: &mut [Case], depth: usize) {
        let mut total = Tally::default();
        for case in cases.iter() {
            total.add(Tally::of(case));
        }
        let mean_root = total.sum / total.weight.max(f64::MIN_POSITIVE);
        let node = self.nodes.len();
        self.nodes.push([LEAF, mean_root as f32, 0.0]);

        if depth == self.design.deepest || cases.len() < 2 * self.design.fewest_in_leaf {
            return;
        }
        let Some(split) = self.best_split(cases, total) else {
            return;
        };

        // Move the cases that go left to the front.
        let column = &self.columns[split.column];
        let mut left_count = 0;
        for index in 0..cases.len() {
            if usize::from(column.bins[cases[index].row]) <= split.last_left_bin {
                cases.swap(left_count, index);
                left_count += 1;
            }
        }
        let highest_left = column.spans[split.last_left_bin].highest;
        let lowest_right = column.spans[split.first_right_bin].lowest;
        let threshold = (highest_left + lowest_right) / 2.0;

        self.grow(&mut cases[..left_count], depth + 1);
        let right_child = self.nodes.len();
        self.nodes[node] = [column.feature as f32, threshold as f32, right_child as f32];
        self.grow(&mut cases[left_count..], depth + 1);
    }

    /// Tries a random share of the columns, each at every boundary between two filled bins.
    fn best_split(&mut self, cases: &[Case], total: Tally) -> Option<Split> {
        let tried =
            ((self.columns.len() as f64 * self.design.feature_share).ceil() as usize).max(1);
        let unsplit = total.sum * total.sum / total.weight;
        let (tried_columns, _) = self.order.partial_shuffle(&mut self.random, tried);

        let mut best: Option<Split> = None;
        for &mut column in tried_columns {
            // Deep nodes fill few bins. One bit for each bin marks those, so that the empty ones
            // need not be visited.
            let mut filled = [0u64; BINS / 64];
            for case in cases {
                let bin = usize::from(self.columns[column].bins[case.row]);
                self.histogram[bin].add(Tally::of(case));
                filled[bin / 64] |= 1 << (bin % 64);
            }

            let mut left = Tally::default();
            let mut previous = 0;
            for (word, mut bits) in filled.into_iter().enumerate() {
                while bits != 0 {
                    // Take the lowest bit that is set.
                    let bin = 64 * word + bits.trailing_zeros() as usize;
                    bits &= bits - 1;

                    if left.count.min(total.count - left.count) >= self.design.fewest_in_leaf {
                        let gain = left.sum.powi(2) / left.weight
                            + (total.sum - left.sum).powi(2) / (total.weight - left.weight)
                            - unsplit;
                        if gain > best.as_ref().map_or(SMALLEST_GAIN, |best| best.gain) {
                            best = Some(Split {
                                column,
                                last_left_bin: previous,
                                first_right_bin: bin,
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
            let tree = Tree(Floats([root, [LEAF, 1.0, 0.0], [LEAF, 2.0, 0.0]].concat()));
            assert!(!tree.has_shape(1), "{root:?}");
        }
    }
}
