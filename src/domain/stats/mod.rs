//! Small statistics on finite numbers. An empty input gives NaN.

mod classification;
mod results;

use statrs::distribution::{Beta, ContinuousCDF};

pub use classification::{CurvePoint, Curves};
pub use results::*;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Divides by the count.
pub fn sd(values: &[f64]) -> f64 {
    let mean = mean(values);
    (values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / values.len() as f64)
        .sqrt()
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// Interpolates linearly, as numpy does by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else {
        return f64::NAN;
    };
    let position = share * last as f64;
    let (below, above) = (
        sorted[position.floor() as usize],
        sorted[position.ceil() as usize],
    );
    below + (above - below) * position.fract()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

/// The smallest value that a new draw is at or below with the chance `share`, and the chance attained.
///
/// Takes values with weights. With equal weights it is the k-th of m, k = min(m, ceil((m + 1) share)), attaining k / (m + 1).
pub fn conformal_quantile(mut values: Vec<(f64, f64)>, share: f64) -> Option<(f64, f64)> {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let count = values.len() as f64;
    // The new draw counts as one more value of the mean weight.
    let total = values.iter().map(|value| value.1).sum::<f64>() * (count + 1.0) / count;
    let (mut reached, mut found) = (0.0, None);
    for (value, weight) in values {
        reached += weight;
        found = Some((value, reached / total));
        if reached / total >= share - 1e-9 {
            break;
        }
    }
    found
}

/// Clopper and Pearson's lower bound for a proportion, with the chance `alpha` of being too high.
pub fn exact_lower_bound(successes: f64, trials: f64, alpha: f64) -> f64 {
    Beta::new(successes, trials - successes + 1.0).map_or(0.0, |beta| beta.inverse_cdf(alpha))
}

/// The two-sided 95% interval.
pub fn exact_interval(successes: f64, trials: f64) -> [f64; 2] {
    [
        exact_lower_bound(successes, trials, 0.025),
        1.0 - exact_lower_bound(trials - successes, trials, 0.025),
    ]
}

/// Ranks from 0; ties share their mean rank.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let order = sorted(values.iter().map(|value| value + 0.0));
    let rank = |&value: &f64| {
        (order.partition_point(|&other| other < value)
            + order.partition_point(|&other| other <= value)
            - 1) as f64
            / 2.0
    };
    values.iter().map(rank).collect()
}

/// Pearson's; 0 if either side is constant.
pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let (mean_a, mean_b, spread) = (mean(a), mean(b), sd(a) * sd(b));
    let covariance = a
        .iter()
        .zip(b)
        .map(|(a, b)| (a - mean_a) * (b - mean_b))
        .sum::<f64>()
        / a.len() as f64;
    if spread > 0.0 {
        covariance / spread
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_interpolate() {
        assert_eq!(quantile(&[1.0, 2.0, 4.0, 8.0], 0.5), 3.0);
        assert_eq!(quantile(&[1.0, 2.0, 4.0, 8.0], 1.0), 8.0);
    }

    #[test]
    fn ninety_percent_takes_nine_values_and_ninety_five_takes_nineteen() {
        let attained = |count: u32, share| {
            let (value, chance) =
                conformal_quantile((1..=count).map(|k| (f64::from(k), 1.0)).collect(), share)
                    .unwrap();
            (value, (chance * 1000.0).round())
        };
        assert_eq!(attained(9, 0.95), (9.0, 900.0));
        assert_eq!(attained(19, 0.95), (19.0, 950.0));
        assert_eq!(attained(19, 0.9), (18.0, 900.0));
        assert_eq!(attained(39, 0.95), (38.0, 950.0));
    }

    #[test]
    fn a_heavy_value_counts_for_those_it_stands_for() {
        let values = vec![(1.0, 1.0), (2.0, 1.0), (3.0, 1.0), (4.0, 10.0)];
        assert_eq!(conformal_quantile(values, 0.5).unwrap().0, 4.0);
    }

    #[test]
    fn exact_bounds_match_the_closed_form_and_scipy() {
        assert!((exact_lower_bound(10.0, 10.0, 0.05) - 0.05f64.powf(0.1)).abs() < 1e-4);
        let [low, high] = exact_interval(9.0, 10.0);
        assert!((low - 0.55498).abs() < 1e-4 && (high - 0.99747).abs() < 1e-4);
        assert_eq!(
            (exact_interval(0.0, 5.0)[0], exact_interval(5.0, 5.0)[1]),
            (0.0, 1.0)
        );
    }

    #[test]
    fn ties_share_a_rank() {
        assert_eq!(ranks(&[5.0, 1.0, 5.0, 9.0]), [1.5, 0.0, 1.5, 3.0]);
    }
}
