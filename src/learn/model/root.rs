//! The scale on which every learner works: the root, sqrt(100 - GPR).
//!
//! Whatever root a learner gives, the passing rate that it stands for is at most 100.

pub fn to_root(gpr: f64) -> f64 {
    (100.0 - gpr).max(0.0).sqrt()
}

/// NaN stays NaN, so that it cannot pass for a good rate.
pub fn from_root(root: f64) -> f64 {
    100.0 - root.clamp(0.0, 10.0).powi(2)
}
