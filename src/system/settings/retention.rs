//! `[retention]`: for how long patients are kept.

use serde::Deserialize;

const MOST_YEARS: u8 = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenRetention {
    /// Not a whole number's type, since that would round 1.5 without a word.
    years: Option<f64>,
}

pub fn check(written: Option<WrittenRetention>) -> Result<Option<u8>, String> {
    let Some(years) = written.and_then(|written| written.years) else {
        return Ok(None);
    };
    match (1..=MOST_YEARS).find(|&whole| f64::from(whole) == years) {
        Some(years) => Ok(Some(years)),
        None => Err(format!(
            "years in [retention] must be a whole number from 1 to {MOST_YEARS}; leave it out to \
             keep everything"
        )),
    }
}
