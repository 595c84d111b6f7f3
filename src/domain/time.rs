//! Time is an argument everywhere but at the program's edge.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An instant, with the clinic's offset so that its calendar day is known.
pub type Moment = chrono::DateTime<chrono::FixedOffset>;

pub fn to_the_minute(moment: Moment) -> String {
    moment.format("%Y-%m-%d %H:%M").to_string()
}

/// A fact's place in the store's sequence. Unlike the time of day, it cannot be wrong or run backwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub u64);

/// When a fact was stored: by the sequence, which orders facts, and by the clock, which people read.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub place: Place,
    pub at: Moment,
}

impl Place {
    /// After every fact.
    pub const END: Self = Self(u64::MAX);

    /// The place that a key of the store spells; the very first, if it spells none.
    pub fn of_key(key: &str) -> Self {
        Self(u64::from_str_radix(key, 16).unwrap_or(0))
    }
}

/// As a key that sorts in order.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
