//! Means, quantiles, ranks and correlation. The mean or a quantile of no values is NaN.

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The population standard deviation: it divides by the count, not by one less.
pub fn sd(values: &[f64]) -> f64 {
    let mean = mean(values);
    let sum_of_squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (sum_of_squares / values.len() as f64).sqrt()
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
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + (above - below) * position.fract()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

/// Ranks from 0; ties share their mean rank.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut in_order: Vec<(usize, f64)> = values.iter().copied().enumerate().collect();
    in_order.sort_unstable_by(|(_, value), (_, other)| value.total_cmp(other));

    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for ties in in_order.chunk_by(|(_, value), (_, next)| value == next) {
        for &(index, _) in ties {
            ranks[index] = below as f64 + (ties.len() - 1) as f64 / 2.0;
        }
        below += ties.len();
    }
    ranks
}

/// Pearson's correlation coefficient; 0 if either side is constant.
pub fn correlation(xs: &[f64], ys: &[f64]) -> f64 {
    let mean_x = mean(xs);
    let mean_y = mean(ys);
    let products = xs.iter().zip(ys).map(|(x, y)| (x - mean_x) * (y - mean_y));
    let covariance = products.sum::<f64>() / xs.len() as f64;

    let spread = sd(xs) * sd(ys);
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
    fn ties_share_a_rank() {
        assert_eq!(ranks(&[5.0, 1.0, 5.0, 9.0]), [1.5, 0.0, 1.5, 3.0]);
    }
}
