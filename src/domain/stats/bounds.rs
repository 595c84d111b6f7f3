//! Bounds that hold with a stated chance, however small the sample.

use statrs::distribution::{Beta, ContinuousCDF};

/// The smallest of the values that a new draw will not exceed, with the chance `share`.
///
/// Takes pairs of a value and its weight. Returns the value and the chance actually attained, which
/// is below `share` if there are too few values. None if there are no values at all.
///
/// With m equal weights it is the k-th value, k = min(m, ceil((m + 1) share)), and it attains
/// k / (m + 1).
pub fn conformal_quantile(mut values: Vec<(f64, f64)>, share: f64) -> Option<(f64, f64)> {
    values.sort_unstable_by(|(value, _), (other, _)| value.total_cmp(other));
    let count = values.len() as f64;
    let weight_of_values: f64 = values.iter().map(|(_, weight)| weight).sum();
    // The new draw counts as one more value of the mean weight.
    let total_weight = weight_of_values * (count + 1.0) / count;

    let mut weight_so_far = 0.0;
    let mut found = None;
    for (value, weight) in values {
        weight_so_far += weight;
        let attained = weight_so_far / total_weight;
        found = Some((value, attained));
        if attained >= share - 1e-9 {
            break;
        }
    }
    found
}

/// Clopper and Pearson's lower bound for a proportion, with the chance `alpha` of being too high.
pub fn exact_lower_bound(successes: f64, trials: f64, alpha: f64) -> f64 {
    Beta::new(successes, trials - successes + 1.0).map_or(0.0, |beta| beta.inverse_cdf(alpha))
}

/// Clopper and Pearson's two-sided 95% interval for a proportion.
pub fn exact_interval(successes: f64, trials: f64) -> [f64; 2] {
    [
        exact_lower_bound(successes, trials, 0.025),
        1.0 - exact_lower_bound(trials - successes, trials, 0.025),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
