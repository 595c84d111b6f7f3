//! Rates and tolerances as people and QA programs write them.

use unicode_normalization::UnicodeNormalization;

/// The number, and whether it carried `unit`. None of these reaches 1000, so a comma is always a decimal mark.
fn with_unit(text: &str, unit: &str) -> Option<(f64, bool)> {
    let plain = text
        .nfkc()
        .filter(|c| !c.is_whitespace())
        .collect::<String>()
        .to_lowercase()
        .replace(',', ".");
    let bare = plain.strip_suffix(unit).or(plain.strip_prefix(unit));
    Some((
        bare.unwrap_or(&plain)
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())?,
        bare.is_some(),
    ))
}

/// Removes the dust of binary arithmetic, so that 0.984 and 98.4 are the same result.
pub fn tidy(number: f64) -> f64 {
    (number * 1e9).round() / 1e9 + 0.0
}

/// Whether a column's bare numbers are fractions of 1. They are only if none is larger, and some are neither 0 nor 1,
/// which may stand for "not measured" and "passed".
pub fn are_fractions<'a>(rates: impl IntoIterator<Item = &'a str>) -> bool {
    let mut has_fraction = false;
    for text in rates {
        match with_unit(text, "%") {
            Some((number, false)) if number > 1.0 => return false,
            Some((number, false)) => has_fraction |= number > 0.0 && number < 1.0,
            _ => {}
        }
    }
    has_fraction
}

/// Whether most of the cells are round numbers of the size of a dose difference or a distance to agreement.
pub fn are_tolerances(cells: &[&str]) -> bool {
    let is_round = |value: f64| (0.5..=10.0).contains(&value) && (2.0 * value).fract() == 0.0;
    let is_tolerance = |cell: &&&str| {
        let readings = [
            percentage(cell, 0.2),
            millimetres(cell),
            millimetres(&format!("{cell} cm")).filter(|mm| *mm <= 3.0),
        ];
        readings.into_iter().flatten().any(is_round)
    };
    2 * cells.iter().filter(is_tolerance).count() > cells.len()
}

/// As [`rate`], but 0 is what an empty formula shows, and what people write for "not measured".
pub fn rate_in_table(text: &str, as_fraction: bool) -> Result<f64, String> {
    if with_unit(text, "%").is_some_and(|(number, _)| number == 0.0) {
        return Err(format!(
            "a passing rate of {text} looks like a placeholder for a missing one"
        ));
    }
    rate(text, as_fraction)
}

/// A passing rate in percent.
pub fn rate(text: &str, as_fraction: bool) -> Result<f64, String> {
    match with_unit(text, "%") {
        _ if text.is_empty() => Err("it has no passing rate".into()),
        None => Err(format!("{text:?} is not a passing rate")),
        Some((number, _)) if !(0.0..=100.0).contains(&tidy(number)) => {
            Err(format!("a passing rate of {text} is not between 0 and 100"))
        }
        Some((number, false)) if as_fraction && number <= 1.0 => Ok(tidy(100.0 * number)),
        Some((number, false)) if number <= 1.0 => Err(format!(
            "the passing rate {text} could be a fraction or a percentage; write it with a % sign"
        )),
        Some((number, _)) => Ok(tidy(number)),
    }
}

/// A dose tolerance or threshold. A bare value under `least` cannot be a percentage, so it is a fraction.
pub fn percentage(text: &str, least: f64) -> Option<f64> {
    with_unit(text, "%").map(|(number, percent)| {
        tidy(if percent || number >= least {
            number
        } else {
            100.0 * number
        })
    })
}

pub fn dose_threshold(text: &str) -> Result<f64, String> {
    let percent = percentage(text, 1.0).filter(|percent| (0.0..100.0).contains(percent));
    percent.ok_or_else(|| format!("{text:?} is not a dose threshold"))
}

pub fn millimetres(text: &str) -> Option<f64> {
    with_unit(text, "mm")
        .map(|(mm, _)| mm)
        .or_else(|| Some(tidy(10.0 * with_unit(text, "cm")?.0)))
}

/// For a cell whose heading does not say what it holds.
pub fn looks_like_a_rate(cell: &str) -> bool {
    percentage(cell, 1.0).is_some_and(|rate| (50.0..=100.0).contains(&rate))
}

#[cfg(test)]
mod tests {
    use super::{are_fractions, millimetres, percentage, rate};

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
                percentage("0.03", 0.2),
                percentage("0.5", 0.2),
                percentage("0.1", 1.0),
                percentage("0.5%", 1.0)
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
