//! Checksums of the records, by which a lost or changed one is noticed.

use std::ops::BitXorAssign;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::format::{FETCHED, JOBS};
use super::objections::{PARTS, part_of};
use crate::domain::digest::Digest;

/// The key of the record that holds the checksums.
pub(super) const LEDGER: &str = "ledger";

/// These are written without a change, so that reception can go on during a check.
static UNCHECKED: LazyLock<[String; 2]> = LazyLock::new(|| [JOBS.prefix(""), FETCHED.prefix("")]);

/// Each is the exclusive or of its records' fingerprints, so adding a record twice takes it out.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checksums {
    #[serde(rename = "checksum")]
    pub all: u64,
    /// One for each part of the [objections](super::objections). Where they are missing, the first
    /// check of all records supplies them.
    #[serde(default)]
    pub parts: [u32; PARTS],
}

impl Checksums {
    pub fn of_record(key: &[u8], record: &[u8]) -> Self {
        let mut checksums = Self::default();
        let is_unchecked = UNCHECKED.iter().any(|it| key.starts_with(it.as_bytes()));
        if key == LEDGER.as_bytes() || is_unchecked {
            return checksums;
        }
        let [a, b, c, d, e, f, g, h, ..] = *Digest::of_parts([key, record]).as_bytes();
        checksums.all = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
        if let Some(part) = part_of(key) {
            checksums.parts[part] = u32::from_le_bytes([a, b, c, d]);
        }
        checksums
    }
}

impl BitXorAssign for Checksums {
    fn bitxor_assign(&mut self, other: Self) {
        self.all ^= other.all;
        for (ours, others) in self.parts.iter_mut().zip(other.parts) {
            *ours ^= others;
        }
    }
}

/// A check of all records that goes through them in the order of their keys, a step at a time.
#[derive(Default)]
pub(super) struct Check {
    /// The last key that it has read.
    pub reached: Vec<u8>,
    /// Of the records up to there, as they are now.
    pub so_far: Checksums,
}

impl Check {
    /// For a write between two steps. A record further on will be read as it is by then.
    pub fn follow(&mut self, key: &[u8], difference: Checksums) {
        if key <= self.reached.as_slice() {
            self.so_far ^= difference;
        }
    }
}
