//! Checksums of the records, by which a lost or changed one is noticed.

use std::ops::BitXorAssign;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::format::logs::DEVIATED_KIN;
use super::format::{
    AWAITED, CONSEQUENCES_DUE, DECISIONS, FETCHED, JOBS, MEASURED_KIN, MEASUREMENTS, MODELS,
    ORDERS, SUMMARIES, WAITING,
};
use crate::domain::digest::Digest;

/// The key of the record that holds the checksums.
pub(super) const LEDGER: &str = "ledger";

/// The starts of the keys of all records that can speak against an all-clear. They are a small part
/// of the store, so a node can check them before it assesses its first plan.
pub(super) static OBJECTIONS: LazyLock<[String; 10]> = LazyLock::new(|| {
    [
        AWAITED.prefix(""),
        CONSEQUENCES_DUE.prefix(""),
        DECISIONS.prefix(""),
        DEVIATED_KIN.prefix(""),
        MEASURED_KIN.prefix(""),
        MEASUREMENTS.prefix(""),
        MODELS.prefix(""),
        ORDERS.prefix(""),
        SUMMARIES.prefix(""),
        WAITING.prefix(""),
    ]
});

/// These are written without a change, so that reception can go on during a check.
static UNCHECKED: LazyLock<[String; 2]> = LazyLock::new(|| [JOBS.prefix(""), FETCHED.prefix("")]);

/// Each is the exclusive or of its records' fingerprints, so adding a record twice takes it out.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Checksums {
    #[serde(rename = "checksum")]
    pub all: u64,
    /// Of the [`OBJECTIONS`]. Where it is missing, the first check of all records supplies it.
    #[serde(default)]
    pub objections: u64,
}

impl Checksums {
    pub fn of_record(key: &[u8], record: &[u8]) -> Self {
        let is_under = |starts: &[String]| starts.iter().any(|it| key.starts_with(it.as_bytes()));
        if key == LEDGER.as_bytes() || is_under(&*UNCHECKED) {
            return Self::default();
        }
        let [a, b, c, d, e, f, g, h, ..] = *Digest::of_parts([key, record]).as_bytes();
        let fingerprint = u64::from_le_bytes([a, b, c, d, e, f, g, h]);
        Self {
            all: fingerprint,
            objections: if is_under(&*OBJECTIONS) {
                fingerprint
            } else {
                0
            },
        }
    }
}

impl BitXorAssign for Checksums {
    fn bitxor_assign(&mut self, other: Self) {
        self.all ^= other.all;
        self.objections ^= other.objections;
    }
}

/// A check of all records that goes through them in the order of their keys, a part at a time.
#[derive(Default)]
pub(super) struct Check {
    /// The last key that it has read.
    pub reached: Vec<u8>,
    /// Of the records up to there, as they are now.
    pub so_far: Checksums,
}

impl Check {
    /// For a write between two parts. A record further on will be read as it is by then.
    pub fn follow(&mut self, key: &[u8], difference: Checksums) {
        if key <= self.reached.as_slice() {
            self.so_far ^= difference;
        }
    }
}
