//! How a model's prediction moves with each metric.
//!
//! Plain partial dependence varies one metric and holds the others still. But many metrics are near
//! twins, and a learner may give one a rising effect and the other a falling one that cancels it.
//! Varied alone, the two would contradict each other. So here the other metrics move along, each in
//! rank and as far as it is correlated. For independent metrics this is plain partial dependence.

use rayon::iter::{IndexedParallelIterator, IntoParallelRefIterator, ParallelIterator};

use crate::domain::stats;
use crate::learn::model::{Feature, Predictor, Samples};
use crate::metrics::catalogue;

/// The curves are means over about this many plans.
const BACKGROUND_ROWS: usize = 50;
/// Metrics whose rank correlation is at least this, either way, are twins: they say the same.
const TWIN_CORRELATION: f64 = 0.9;

/// One metric's values among the plans.
struct Column {
    sorted: Vec<f64>,
    /// For each row, from 0 to 1.
    ranks: Vec<f64>,
}

fn columns(samples: &Samples) -> Vec<Column> {
    let highest_rank = (samples.rows.len().max(2) - 1) as f64;
    let column = |index: usize| {
        let values = samples.column(index);
        let ranks = stats::ranks(&values)
            .into_iter()
            .map(|rank| rank / highest_rank)
            .collect();
        Column {
            sorted: stats::sorted(values),
            ranks,
        }
    };
    (0..samples.width()).map(column).collect()
}

/// Each feature's quantiles among these rows, and the predictor's dependence on it.
pub fn describe_features(ids: &[&str], samples: &Samples, predictor: &Predictor) -> Vec<Feature> {
    let columns = columns(samples);
    let predict = |rows: &[&[f64]]| predictor.rates(rows);
    let describe = |(index, id): (usize, &&str)| Feature {
        id: id.to_string(),
        revision: catalogue::find(id).map_or(0, |metric| metric.revision),
        quantiles: std::array::from_fn(|step| {
            stats::quantile(&columns[index].sorted, step as f64 / 20.0)
        }),
        partial_dependence: curves(&columns, index, samples.limits.len(), &predict),
    };
    ids.par_iter().enumerate().map(describe).collect()
}

/// For each feature, the indices of its twins.
pub fn twins(samples: &Samples) -> Vec<Vec<usize>> {
    let columns = columns(samples);
    let are_twins = |a: usize, b: usize| {
        a != b && stats::correlation(&columns[a].ranks, &columns[b].ranks).abs() >= TWIN_CORRELATION
    };
    (0..columns.len())
        .map(|a| (0..columns.len()).filter(|&b| are_twins(a, b)).collect())
        .collect()
}

/// Gives each row's rate for each target.
type Predict<'a> = &'a dyn Fn(&[&[f64]]) -> Vec<Vec<f64>>;

/// For each target, the mean prediction at each decile of the varied column.
fn curves(columns: &[Column], varied: usize, targets: usize, predict: Predict) -> Vec<[f64; 9]> {
    let leader = &columns[varied];
    let correlations: Vec<f64> = columns
        .iter()
        .map(|column| stats::correlation(&column.ranks, &leader.ranks))
        .collect();
    let row_count = leader.ranks.len();

    let mut curves = vec![[0.0; 9]; targets];
    for decile in 0..9 {
        let wanted_rank = (decile + 1) as f64 / 10.0;
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for row in (0..row_count).step_by(row_count.div_ceil(BACKGROUND_ROWS)) {
            let shift = wanted_rank - leader.ranks[row];
            rows.push(shifted_row(columns, &correlations, row, shift));
        }

        let rates = predict(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>());
        for (target, curve) in curves.iter_mut().enumerate() {
            curve[decile] =
                rates.iter().map(|rates| rates[target]).sum::<f64>() / rates.len() as f64;
        }
    }
    curves
}

/// A row's features, each moved in rank by `shift` times its correlation with the varied one.
fn shifted_row(columns: &[Column], correlations: &[f64], row: usize, shift: f64) -> Vec<f64> {
    let mut features = Vec::with_capacity(columns.len());
    for (column, correlation) in columns.iter().zip(correlations) {
        let rank = (column.ranks[row] + correlation * shift).clamp(0.0, 1.0);
        features.push(stats::quantile(&column.sorted, rank));
    }
    features
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::model::Row;

    /// The second metric is twice the first. The third is symmetric about the middle, and so
    /// uncorrelated.
    fn rows() -> Vec<Row> {
        let row = |x: usize| Row {
            features: vec![x as f64, 2.0 * x as f64, (x as f64 - 20.0).abs()],
            rates: vec![],
            weight: 1.0,
            plan: x,
            group: x,
        };
        (0..=40).map(row).collect()
    }

    #[test]
    fn twins_with_opposite_weights_both_show_their_joint_effect() {
        let rows = rows();
        let samples = Samples::new(&rows, &[]);
        // Alone, the first would raise the rate. Together they give 100 - x.
        let predict = |rows: &[&[f64]]| {
            rows.iter()
                .map(|row| vec![100.0 + 3.0 * row[0] - 2.0 * row[1]])
                .collect()
        };
        let [first, second, third] =
            [0, 1, 2].map(|varied| curves(&columns(&samples), varied, 1, &predict)[0]);
        for decile in 0..9 {
            let expected = 100.0 - 4.0 * (decile + 1) as f64;
            assert!((first[decile] - expected).abs() < 1e-9);
            assert!((second[decile] - expected).abs() < 1e-9);
            assert!((third[decile] - 80.0).abs() < 1e-9);
        }
        assert_eq!(twins(&samples), [vec![1], vec![0], vec![]]);
    }
}
