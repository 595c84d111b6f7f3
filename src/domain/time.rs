//! Instants, and the order of stored facts.
//!
//! Nothing here reads the clock. Only the program's edge does, and passes the time on as an
//! argument.

use std::fmt;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

/// An instant, with the clinic's offset so that its calendar day is known.
pub type Moment = chrono::DateTime<chrono::FixedOffset>;

/// Such as `2024-03-01 14:05`.
pub fn to_the_minute(moment: Moment) -> String {
    moment.format("%Y-%m-%d %H:%M").to_string()
}

/// A day as a person types it. `01/02/2026` is refused, since either number could be the month.
pub fn parse_day(text: &str) -> Result<NaiveDate, String> {
    const SPELLINGS: [&str; 5] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"];
    SPELLINGS
        .iter()
        .filter_map(|spelling| NaiveDate::parse_from_str(text.trim(), spelling).ok())
        .find(|day| (1900..=2200).contains(&day.year()))
        .ok_or_else(|| format!("{text:?} is not a date; write it as in 2026-01-31"))
}

/// A range of calendar days, with both ends included. An end that is None is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Days {
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
}

impl Days {
    pub fn new(from: Option<NaiveDate>, to: Option<NaiveDate>) -> Result<Self, String> {
        match (from, to) {
            (Some(from), Some(to)) if to < from => {
                Err(format!("the last day, {to}, is before the first, {from}"))
            }
            _ => Ok(Self { from, to }),
        }
    }

    pub fn contains(self, day: NaiveDate) -> bool {
        self.from.is_none_or(|from| from <= day) && self.to.is_none_or(|to| day <= to)
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_read_unless_it_is_ambiguous_and_a_range_includes_its_ends() {
        let day = NaiveDate::from_ymd_opt(2026, 2, 1).unwrap();
        for text in ["2026-02-01", " 2026/2/1", "20260201", "1.2.2026"] {
            assert_eq!(parse_day(text), Ok(day), "{text}");
        }
        for text in ["01/02/2026", "26-02-01", "1.2.26", "2026-02-30", ""] {
            assert!(parse_day(text).is_err(), "{text}");
        }

        let one_day = Days::new(Some(day), Some(day)).unwrap();
        assert!(one_day.contains(day));
        assert!(!one_day.contains(day.succ_opt().unwrap()));
        assert!(!one_day.contains(day.pred_opt().unwrap()));
        assert!(Days::new(day.succ_opt(), Some(day)).is_err());
    }
}
