//! Instants, and the order of stored facts.
//!
//! Nothing here reads the clock. Only the program's edge does, and passes the time on as an
//! argument.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An instant, with the clinic's offset so that its calendar day is known.
pub type Moment = chrono::DateTime<chrono::FixedOffset>;

/// Such as `2024-03-01 14:05`.
pub fn to_the_minute(moment: Moment) -> String {
    moment.format("%Y-%m-%d %H:%M").to_string()
}

/// A fact's position in the order in which facts were stored.
///
/// Unlike the time of day, it cannot be wrong or run backwards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub u64);

/// When a fact was stored. The place puts facts in order; the time is for people to read.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub place: Place,
    pub at: Moment,
}

impl Place {
    /// After every fact.
    pub const END: Self = Self(u64::MAX);

    /// Reads a key of the store, as `Display` writes it. Any other text gives the very first place.
    pub fn of_key(key: &str) -> Self {
        Self(u64::from_str_radix(key, 16).unwrap_or(0))
    }
}

/// Writes a key for the store. Its fixed width makes keys sort as their places do.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
