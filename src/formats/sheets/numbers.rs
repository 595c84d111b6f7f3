//! Reads rates and tolerances as people and QA programs write them.

use unicode_normalization::UnicodeNormalization;

/// A percentage from here up is a limit for the passing rate, unless it is called a dose threshold.
pub const LOWEST_RATE_LIMIT: f64 = 80.0;

struct Quantity {
    number: f64,
    has_unit: bool,
}

/// Reads a number that may have `unit` before or after it. None of these numbers reaches 1000, so
/// a comma is always a decimal mark.
fn quantity(text: &str, unit: &str) -> Option<Quantity> {
    let compact: String = text.nfkc().filter(|c| !c.is_whitespace()).collect();
    let plain = compact.to_lowercase().replace(',', ".");
    let without_unit = plain.strip_suffix(unit).or(plain.strip_prefix(unit));

    let number: f64 = without_unit.unwrap_or(&plain).parse().ok()?;
    if !number.is_finite() {
        return None;
    }
    Some(Quantity {
        number,
        has_unit: without_unit.is_some(),
    })
}

/// Rounds away the error of binary arithmetic, so that 0.984 and 98.4 are the same result. Adding
/// zero turns -0 into 0.
pub fn tidy(number: f64) -> f64 {
    (number * 1e9).round() / 1e9 + 0.0
}

/// Whether a column's bare numbers are fractions of 1. They are only if none is larger, and some
/// are neither 0 nor 1, which may stand for "not measured" and "passed".
pub fn are_fractions<'a>(rates: impl IntoIterator<Item = &'a str>) -> bool {
    let mut has_fraction = false;
    for text in rates {
        if let Some(rate) = quantity(text, "%")
            && !rate.has_unit
        {
            if rate.number > 1.0 {
                return false;
            }
            has_fraction |= rate.number > 0.0 && rate.number < 1.0;
        }
    }
    has_fraction
}

/// Whether most of the cells could be a dose difference or a distance to agreement.
pub fn are_tolerances(cells: &[&str]) -> bool {
    let tolerances = cells.iter().filter(|cell| looks_like_a_tolerance(cell));
    2 * tolerances.count() > cells.len()
}

/// Whether the cell is a multiple of 0.5 up to 10, read in percent, millimetres or centimetres.
fn looks_like_a_tolerance(cell: &str) -> bool {
    let is_round = |value: f64| (0.5..=10.0).contains(&value) && (2.0 * value).fract() == 0.0;
    let readings = [
        dose_difference_percent(cell),
        millimetres(cell),
        millimetres(&format!("{cell} cm")).filter(|mm| *mm <= 3.0),
    ];
    readings.into_iter().flatten().any(is_round)
}

/// As [`rate`], but refuses 0. That is what an empty formula shows, and what people write for "not
/// measured".
pub fn rate_in_table(text: &str, as_fraction: bool) -> Result<f64, String> {
    if quantity(text, "%").is_some_and(|rate| rate.number == 0.0) {
        return Err(format!(
            "a passing rate of {text} looks like a placeholder for a missing one"
        ));
    }
    rate(text, as_fraction)
}

/// A passing rate in percent. A bare number up to 1 is read as a fraction if `as_fraction`, and is
/// otherwise refused.
pub fn rate(text: &str, as_fraction: bool) -> Result<f64, String> {
    if text.is_empty() {
        return Err("it has no passing rate".into());
    }
    let Some(Quantity { number, has_unit }) = quantity(text, "%") else {
        return Err(format!("{text:?} is not a passing rate"));
    };
    if !(0.0..=100.0).contains(&tidy(number)) {
        return Err(format!("a passing rate of {text} is not between 0 and 100"));
    }

    if has_unit || number > 1.0 {
        Ok(tidy(number))
    } else if as_fraction {
        Ok(tidy(100.0 * number))
    } else {
        Err(format!(
            "the passing rate {text} could be a fraction or a percentage; write it with a % sign"
        ))
    }
}

/// A bare value under `lowest_percent` cannot be a percentage, so it is read as a fraction.
fn percent_or_fraction(text: &str, lowest_percent: f64) -> Option<f64> {
    let Quantity { number, has_unit } = quantity(text, "%")?;
    if has_unit || number >= lowest_percent {
        Some(tidy(number))
    } else {
        Some(tidy(100.0 * number))
    }
}

/// A percentage, with or without its sign. A bare 0.5 is 0.5%.
pub fn percentage(text: &str) -> Option<f64> {
    percent_or_fraction(text, 0.0)
}

/// A criterion's dose difference. A bare 0.5 is 0.5%, but 0.03 is 3%.
pub fn dose_difference_percent(text: &str) -> Option<f64> {
    percent_or_fraction(text, 0.2)
}

/// A threshold, a limit or a rate. A bare 0.5 is 50%.
fn share_percent(text: &str) -> Option<f64> {
    percent_or_fraction(text, 1.0)
}

/// A dose threshold in percent.
pub fn dose_threshold(text: &str) -> Result<f64, String> {
    match share_percent(text) {
        Some(percent) if (0.0..100.0).contains(&percent) => Ok(percent),
        _ => Err(format!("{text:?} is not a dose threshold")),
    }
}

/// A dose threshold that a person types. A bare 0.1 is asked about, since no other cell shows
/// whether fractions are meant.
pub fn typed_dose_threshold(text: &str) -> Result<f64, String> {
    if let Some(Quantity { number, has_unit }) = quantity(text, "%")
        && !has_unit
        && number > 0.0
        && number < 1.0
    {
        return Err(format!(
            "the dose threshold {text} could mean {}% or {number}%; write it with a % sign",
            tidy(100.0 * number)
        ));
    }
    dose_threshold(text)
}

/// Adds a % sign where the bare number could be taken for a fraction.
pub fn unmistakable_percent(value: f64) -> String {
    if value <= 1.0 {
        format!("{value}%")
    } else {
        value.to_string()
    }
}

/// A distance that is written in centimetres, in millimetres, or bare for millimetres.
pub fn millimetres(text: &str) -> Option<f64> {
    if let Some(mm) = quantity(text, "mm") {
        return Some(mm.number);
    }
    let cm = quantity(text, "cm")?;
    Some(tidy(10.0 * cm.number))
}

/// For a cell whose heading does not say what it holds.
pub fn looks_like_a_rate(cell: &str) -> bool {
    share_percent(cell).is_some_and(|rate| (50.0..=100.0).contains(&rate))
}

/// Whether the cell is a percentage that is high enough to be a limit for the passing rate.
pub fn is_rate_limit(cell: &str) -> bool {
    share_percent(cell).is_some_and(|percent| percent >= LOWEST_RATE_LIMIT)
}

#[cfg(test)]
mod tests {
    use super::{
        are_fractions, dose_difference_percent, millimetres, rate, share_percent,
        typed_dose_threshold,
    };

    #[test]
    fn a_typed_threshold_takes_a_sign_and_a_comma_but_no_bare_fraction() {
        let read = ["10%", "10,5", " 10 % ", "0", "0.1%"].map(typed_dose_threshold);
        assert_eq!(read.map(Result::unwrap), [10.0, 10.5, 10.0, 0.0, 0.1]);
        let doubt = typed_dose_threshold("0,1").unwrap_err();
        assert!(doubt.contains("could mean 10% or 0.1%"), "{doubt}");
        for text in ["100", "-5", "ten", "NaN"] {
            assert!(typed_dose_threshold(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_rate_is_read_in_each_spelling() {
        for text in ["98.4", "98,4", "98.4%", "98,40 %", "+9.84E1"] {
            assert_eq!(rate(text, false), Ok(98.4), "{text}");
        }
        assert_eq!(
            rate("0.984", are_fractions(["0.984", "1", "Error"])),
            Ok(98.4)
        );
    }

    #[test]
    fn a_doubtful_rate_is_refused() {
        for text in ["0.984", "1", "0", "984", "-5", "NaN", "Error", ">95", ""] {
            assert!(rate(text, are_fractions([text, "97"])).is_err(), "{text}");
        }
    }

    #[test]
    fn tolerances_may_be_fractions_or_centimetres() {
        assert_eq!(
            [
                dose_difference_percent("0.03"),
                dose_difference_percent("0.5"),
                share_percent("0.1"),
                share_percent("0.5%")
            ]
            .map(Option::unwrap),
            [3.0, 0.5, 10.0, 0.5]
        );
        assert_eq!(
            [
                millimetres("2.0 mm"),
                millimetres("0,3 cm"),
                millimetres("2%")
            ],
            [Some(2.0), Some(3.0), None]
        );
    }
}
