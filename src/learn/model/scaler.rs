//! Puts features on a common scale, fitted on training rows only.

use serde::{Deserialize, Serialize};

use super::samples::Samples;
use crate::domain::stats;

/// Scaled values are cut off this many standard deviations from the mean, so that one outlier
/// cannot swing a network or a regression line.
const CLIP_SDS: f64 = 4.0;

/// A scale for each feature.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scaler(Vec<Scale>);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    centre: f64,
    spread: f64,
}

impl Scale {
    /// A feature that is constant, apart from rounding, is only centred and not stretched.
    fn new(centre: f64, spread: f64) -> Self {
        let varies = spread > 1e-9 * centre.abs();
        Self {
            centre,
            spread: if varies { spread } else { 1.0 },
        }
    }

    /// By mean and standard deviation.
    pub fn standard(values: &[f64]) -> Self {
        if values.is_empty() {
            Self::new(0.0, 1.0)
        } else {
            Self::new(stats::mean(values), stats::sd(values))
        }
    }

    pub fn apply(self, value: f64) -> f64 {
        (value - self.centre) / self.spread
    }

    pub fn undo(self, value: f64) -> f64 {
        value * self.spread + self.centre
    }
}

impl Scaler {
    /// By mean and standard deviation.
    pub fn standard(samples: &Samples) -> Self {
        Self(
            (0..samples.width())
                .map(|feature| Scale::standard(&samples.column(feature)))
                .collect(),
        )
    }

    /// By median and interquartile range.
    pub fn robust(samples: &Samples) -> Self {
        let scale = |feature| {
            let sorted = stats::sorted(samples.column(feature));
            let [low, middle, high] =
                [0.25, 0.5, 0.75].map(|share| stats::quantile(&sorted, share));
            Scale::new(middle, high - low)
        };
        Self((0..samples.width()).map(scale).collect())
    }

    /// Keeps only the first `width` features.
    pub fn truncate(&mut self, width: usize) {
        self.0.truncate(width);
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    pub fn apply<'a>(&'a self, features: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        self.0
            .iter()
            .zip(features)
            .map(|(scale, &value)| scale.apply(value))
    }

    /// Scaled, and cut off at [`CLIP_SDS`].
    pub fn clipped<'a>(&'a self, features: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        self.apply(features)
            .map(|value| value.clamp(-CLIP_SDS, CLIP_SDS))
    }
}
