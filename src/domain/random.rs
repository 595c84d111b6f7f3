//! Seeded randomness.
//!
//! Parallel work takes one stream for each piece, so that results do not depend on scheduling.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::domain::digest::Digest;

pub type Random = rand_chacha::ChaCha8Rng;

/// The `index`-th stream of a seed, for one purpose.
pub fn stream(seed: u64, purpose: &str, index: usize) -> Random {
    let parts: [&[u8]; 3] = [
        &seed.to_le_bytes(),
        purpose.as_bytes(),
        &(index as u64).to_le_bytes(),
    ];
    Random::from_seed(*Digest::of_parts(parts).as_bytes())
}

/// A draw from the normal distribution with mean 0 and this standard deviation.
pub fn normal(random: &mut Random, sd: f64) -> f64 {
    sd * random.sample::<f64, _>(StandardNormal)
}
