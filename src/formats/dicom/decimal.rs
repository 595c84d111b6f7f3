//! Decimal and integer strings (DS, IS), both ways, and binary numbers (US, FL, FD).

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::{DataDictionary, Tag};
use dicom_dictionary_std::StandardDataDictionary;

use super::dataset::{Encoding, Item, unpadded};
use crate::domain::plan::Declined;

const MAX_DS_LENGTH: usize = 16;
/// More values than any collimator has.
const MAX_VALUES: usize = 1024;

impl Item<'_> {
    /// Replaces `numbers` with the attribute's values; none if it is absent or empty.
    pub fn numbers_into(&self, tag: Tag, numbers: &mut Vec<f64>) -> Result<(), Declined> {
        numbers.clear();
        parse_list(self.bytes(tag), numbers).ok_or_else(|| not_a_number(tag))
    }

    pub fn number(&self, tag: Tag) -> Result<Option<f64>, Declined> {
        match self.bytes(tag) {
            [] => Ok(None),
            text => parse(text).map(Some).ok_or_else(|| not_a_number(tag)),
        }
    }

    pub fn integer(&self, tag: Tag) -> Result<Option<i32>, Declined> {
        let whole = |number: f64| (f64::from(number as i32) == number).then_some(number as i32);
        self.number(tag)?
            .map(|number| whole(number).ok_or_else(|| not_a_number(tag)))
            .transpose()
    }

    pub fn required_integer(&self, tag: Tag) -> Result<i32, Declined> {
        self.integer(tag)?
            .ok_or_else(|| Declined::Damaged(format!("{} is missing", attribute_name(tag))))
    }

    /// An attribute of the VR US; None if it is absent or empty.
    pub fn unsigned_short(&self, tag: Tag) -> Result<Option<u16>, Declined> {
        match self.little_endian_words(tag)?.as_slice() {
            [] => Ok(None),
            [word] => Ok(Some(u16::from_le_bytes(*word))),
            _ => Err(not_a_number(tag)),
        }
    }

    /// An attribute of the VR FL; None if it is absent or empty.
    pub fn float(&self, tag: Tag) -> Result<Option<f64>, Declined> {
        match self.little_endian_words(tag)?.as_slice() {
            [] => Ok(None),
            [word] if f32::from_le_bytes(*word).is_finite() => {
                Ok(Some(f32::from_le_bytes(*word).into()))
            }
            _ => Err(not_a_number(tag)),
        }
    }

    /// The values of an attribute of the VR FD; none if it is absent or empty.
    pub fn doubles(&self, tag: Tag) -> Result<Vec<f64>, Declined> {
        let numbers: Vec<f64> = self
            .little_endian_words(tag)?
            .into_iter()
            .map(f64::from_le_bytes)
            .collect();
        if numbers.iter().all(|number| number.is_finite()) {
            Ok(numbers)
        } else {
            Err(not_a_number(tag))
        }
    }

    fn little_endian_words<const BYTES: usize>(
        &self,
        tag: Tag,
    ) -> Result<Vec<[u8; BYTES]>, Declined> {
        let Some(element) = self.get(tag) else {
            return Ok(Vec::new());
        };
        let (words, rest) = element.value.as_chunks::<BYTES>();
        if !rest.is_empty() || words.len() > MAX_VALUES {
            return Err(not_a_number(tag));
        }
        let mut words = words.to_vec();
        if element.encoding == Encoding::ExplicitBig {
            words.iter_mut().for_each(|word| word.reverse());
        }
        Ok(words)
    }
}

fn attribute_name(tag: Tag) -> String {
    format!(
        "{} {tag}",
        StandardDataDictionary
            .by_tag(tag)
            .map_or("attribute", |entry| entry.alias())
    )
}

fn not_a_number(tag: Tag) -> Declined {
    Declined::Damaged(format!(
        "{} does not hold valid numbers",
        attribute_name(tag)
    ))
}

fn parse(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text)
        .ok()
        .filter(|number: &f64| number.is_finite())
}

fn parse_list(mut text: &[u8], numbers: &mut Vec<f64>) -> Option<()> {
    if text.is_empty() {
        return Some(());
    }
    while numbers.len() < MAX_VALUES {
        // Most of a plan is this loop, so the usual unpadded value is read in one pass.
        let (number, length) = match fast_float2::parse_partial::<f64, _>(text) {
            Ok((number, length))
                if number.is_finite() && matches!(text.get(length), None | Some(b'\\')) =>
            {
                (number, length)
            }
            _ => {
                let length = text
                    .iter()
                    .position(|&byte| byte == b'\\')
                    .unwrap_or(text.len());
                (parse(unpadded(&text[..length]))?, length)
            }
        };
        numbers.push(number);
        match text.get(length + 1..) {
            Some(rest) => text = rest,
            None => return Some(()),
        }
    }
    None
}

/// As many digits as fit in a DS; Eclipse refuses longer ones.
pub fn format(number: f64) -> String {
    let shortest = number.to_string();
    if shortest.len() <= MAX_DS_LENGTH {
        return shortest;
    }
    let plain = (1e-3..1e12).contains(&number.abs());
    let with_decimals = |decimals: usize| {
        if plain {
            format!("{number:.decimals$}")
        } else {
            format!("{number:.decimals$e}")
        }
    };
    (0..MAX_DS_LENGTH)
        .rev()
        .map(with_decimals)
        .find(|text| text.len() <= MAX_DS_LENGTH)
        .unwrap_or(shortest)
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
