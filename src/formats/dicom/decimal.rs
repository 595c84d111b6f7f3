//! Reads and writes numbers as DICOM's decimal and integer strings (DS and IS).

use super::padding::unpadded;

const MAX_DS_LENGTH: usize = 16;
/// More values than any collimator has.
pub const MAX_VALUES: usize = 1024;

/// None unless `text` is one finite number.
pub fn parse(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text)
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// Appends the values of a list such as `1.5\-2`. None if one is invalid, or there are too many.
pub fn parse_list(mut text: &[u8], numbers: &mut Vec<f64>) -> Option<()> {
    if text.is_empty() {
        return Some(());
    }
    while numbers.len() < MAX_VALUES {
        let (number, length) = parse_first(text)?;
        numbers.push(number);
        match text.get(length + 1..) {
            Some(after_separator) => text = after_separator,
            None => return Some(()),
        }
    }
    None
}

/// The first value of a list, and how many bytes it takes up.
#[inline]
fn parse_first(text: &[u8]) -> Option<(f64, usize)> {
    // Most of the time to read a plan is spent here, so a value without padding takes one pass.
    if let Ok((number, length)) = fast_float2::parse_partial::<f64, _>(text)
        && number.is_finite()
        && matches!(text.get(length), None | Some(b'\\'))
    {
        return Some((number, length));
    }

    let separator = text.iter().position(|&byte| byte == b'\\');
    let length = separator.unwrap_or(text.len());
    let number = parse(unpadded(&text[..length]))?;
    Some((number, length))
}

/// As many digits as fit in a DS; Eclipse refuses longer ones.
pub fn format(number: f64) -> String {
    let exact = number.to_string();
    if exact.len() <= MAX_DS_LENGTH {
        return exact;
    }

    let needs_exponent = !(1e-3..1e12).contains(&number.abs());
    for decimals in (0..MAX_DS_LENGTH).rev() {
        let rounded = if needs_exponent {
            format!("{number:.decimals$e}")
        } else {
            format!("{number:.decimals$}")
        };
        if rounded.len() <= MAX_DS_LENGTH {
            return rounded;
        }
    }
    exact
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(text: &str) -> Option<Vec<f64>> {
        let mut numbers = Vec::new();
        parse_list(text.as_bytes(), &mut numbers).map(|()| numbers)
    }

    #[test]
    fn every_legal_spelling_is_read() {
        let text = r"-52.9\ 1.5E+01 \-0\+3\.5\7.\2.06931639790000001e-14";
        assert_eq!(
            list(text).unwrap(),
            [-52.9, 15.0, 0.0, 3.0, 0.5, 7.0, 2.0693163979e-14]
        );
    }

    #[test]
    fn what_is_not_a_finite_number_is_refused() {
        for text in [
            "NaN", r"1\inf", "1e999", r"1\\2", r"1\", "1,5", "1 2", "-", ".", "1.2.3",
        ] {
            assert_eq!(list(text), None, "{text}");
        }
    }

    #[test]
    fn long_numbers_are_written_in_sixteen_characters() {
        assert_eq!(format(2.5), "2.5");
        assert_eq!(format(-1.0 / 3.0), "-0.3333333333333");
        assert_eq!(format(2e-9 / 3.0), "6.6666666667e-10");
        assert_eq!(format(-1e300), "-1.000000000e300");
    }
}
