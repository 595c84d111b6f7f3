//! How far a delivery may depart, from the plan and from what the machine meant to do.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{Criterion, Normalisation, Tolerance};

/// The dose monitor is read to about a tenth of an MU, so no smaller difference is judged.
const SMALLEST_MU: f64 = 0.2;

/// The `[logs]` of the settings. Each holds for both comparisons.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerances {
    pub leaf_mm: f64,
    pub jaw_mm: f64,
    pub gantry_deg: f64,
    pub collimator_deg: f64,
    pub mu_percent: f64,
    pub gamma_criterion: Tolerance,
    /// The lowest passing rate of the fluence.
    pub gamma_percent: f64,
}

impl Default for Tolerances {
    fn default() -> Self {
        let [.., (strictest, _)] = Criterion::defaults();
        Self {
            leaf_mm: 1.0,
            jaw_mm: 2.0,
            gantry_deg: 1.0,
            collimator_deg: 1.0,
            mu_percent: 1.0,
            gamma_criterion: strictest.tolerance,
            gamma_percent: 95.0,
        }
    }
}

impl Tolerances {
    /// For a beam of `beam_mu`.
    pub(super) fn mu(&self, beam_mu: f64) -> f64 {
        SMALLEST_MU.max(beam_mu * self.mu_percent / 100.0)
    }

    pub(super) fn criterion(&self) -> Criterion {
        Criterion {
            tolerance: self.gamma_criterion,
            normalisation: Normalisation::Global,
            dose_threshold: Criterion::USUAL_DOSE_THRESHOLD,
        }
    }
}
