//! Reads and writes numbers as DICOM's decimal and integer strings (DS and IS).

use std::iter::repeat_n;

use super::padding::unpadded;

const MAX_DS_LENGTH: usize = 16;
/// More values than any collimator has.
pub const MAX_VALUES: usize = 1024;

/// The most digits before and after the point that [`plain_first`] reads.
const MOST_WHOLE_DIGITS: usize = 3;
const MOST_DECIMALS: usize = 12;
const POWERS_OF_TEN: [f64; MOST_DECIMALS + 1] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12,
];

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
        let (number, length) = plain_first(text).or_else(|| parse_first(text))?;
        numbers.push(number);
        let stride = length + 1;
        let Some(rest) = text.get(stride..) else {
            return Some(());
        };

        // Parked leaves stand side by side, so a list often repeats a value many times. It does so
        // for as long as it reads the same as it did one value earlier.
        let alike = alike_bytes(text, rest);
        if alike < stride {
            text = rest;
        } else {
            let repeats = (alike / stride).min(MAX_VALUES - numbers.len());
            numbers.extend(repeat_n(number, repeats));
            text = &rest[repeats * stride..];
        }
    }
    None
}

/// How many bytes at the start of two texts are the same. It compares eight at a time, and so may
/// miss up to seven at the end.
fn alike_bytes(text: &[u8], other: &[u8]) -> usize {
    let mut count = 0;
    for (&word, &other_word) in text.as_chunks().0.iter().zip(other.as_chunks().0) {
        let differences = u64::from_le_bytes(word) ^ u64::from_le_bytes(other_word);
        if differences != 0 {
            return count + differences.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count
}

/// A short cut for [`parse_first`], since most of a plan's bytes are values such as `-52.9\`. None
/// for any other spelling, and near the end of the list.
///
/// It gives the very same number: fifteen digits and their power of ten are both exact as floats,
/// so only the division rounds.
fn plain_first(text: &[u8]) -> Option<(f64, usize)> {
    let sign_length = usize::from(text.first() == Some(&b'-'));
    let text: &[u8; MAX_DS_LENGTH + 1] = text[sign_length..].first_chunk()?;

    let mut digits = 0;
    let whole = append_digits(&mut digits, &text[..MOST_WHOLE_DIGITS]);
    let (end, decimals) = match text[whole] {
        _ if whole == 0 => return None,
        b'.' => {
            let decimals = append_digits(&mut digits, &text[whole + 1..][..MOST_DECIMALS]);
            (whole + 1 + decimals, decimals)
        }
        _ => (whole, 0),
    };
    let size = digits as f64 / POWERS_OF_TEN[decimals];
    // This sets the sign bit without a branch, which the processor could not foresee.
    let number = f64::from_bits(size.to_bits() | (sign_length as u64) << 63);
    (text[end] == b'\\').then_some((number, sign_length + end))
}

/// Appends to `number` the digits that `text` starts with, and returns how many they are.
#[inline(always)]
fn append_digits(number: &mut i64, text: &[u8]) -> usize {
    for (count, byte) in text.iter().enumerate() {
        if !byte.is_ascii_digit() {
            return count;
        }
        *number = 10 * *number + i64::from(byte - b'0');
    }
    text.len()
}

/// The first value of a list, and how many bytes it takes up.
#[cold]
fn parse_first(text: &[u8]) -> Option<(f64, usize)> {
    // A value without padding takes one pass.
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
            // Only a long list takes the short cut.
            let long = format!(r"{text}\1\2\3\4\5\6\7\8");
            assert_eq!(list(&long), None, "{long}");
        }
    }

    #[test]
    fn the_short_cut_gives_the_bits_that_the_standard_library_does() {
        let mut values = vec!["-0".to_string(), "-0.0".into(), "7.".into(), "007".into()];
        for digits in ["9999999999999999", "1234567890123456", "9007199254740993"] {
            for length in 1..=digits.len() {
                values.push(digits[..length].into());
                for point in 0..length {
                    let value = format!("{}.{}", &digits[..point], &digits[point..length]);
                    values.extend([format!("-{value}"), value]);
                }
            }
        }

        let numbers = list(&values.join(r"\")).unwrap();
        assert_eq!(numbers.len(), values.len());
        for (number, value) in numbers.iter().zip(&values) {
            let expected: f64 = value.parse().unwrap();
            assert_eq!(number.to_bits(), expected.to_bits(), "{value}");
        }
    }

    #[test]
    fn a_value_that_only_begins_like_the_last_is_no_repeat() {
        let text = r"1.5\1.5\1.5\1.5\1.55\1.55\1.5\1.5e1\1.5\1.5\1.5\1.5";
        let expected = [
            1.5, 1.5, 1.5, 1.5, 1.55, 1.55, 1.5, 15.0, 1.5, 1.5, 1.5, 1.5,
        ];
        assert_eq!(list(text).unwrap(), expected);
    }

    #[test]
    fn repeats_count_towards_the_limit() {
        let repeated = |count: usize| list(&vec!["-2.5"; count].join(r"\"));
        assert_eq!(repeated(MAX_VALUES), Some(vec![-2.5; MAX_VALUES]));
        assert_eq!(repeated(MAX_VALUES + 1), None);
        assert_eq!(repeated(10 * MAX_VALUES), None);
    }

    #[test]
    fn long_numbers_are_written_in_sixteen_characters() {
        assert_eq!(format(2.5), "2.5");
        assert_eq!(format(-1.0 / 3.0), "-0.3333333333333");
        assert_eq!(format(2e-9 / 3.0), "6.6666666667e-10");
        assert_eq!(format(-1e300), "-1.000000000e300");
    }
}
