//! What a cell, a heading or a title says of the analysis, as in `3%G/2mm/10%` or `EPID pass rate (2/2 local)`.

use unicode_normalization::UnicodeNormalization;

use super::devices::KnownDevice;
use crate::domain::gamma::{Normalisation, Tolerance};

/// A percentage from here up is a limit for the passing rate, unless it is called a dose threshold.
pub const LOWEST_RATE_LIMIT: f64 = 80.0;
/// Longer texts are prose, of which only the start is searched.
const MAX_CHARS: usize = 1000;
const THRESHOLD_WORDS: [&str; 7] = ["threshold", "thresh", "thr", "th", "t", "ldt", "cutoff"];
const BEAM_WORDS: [&str; 3] = ["beam", "field", "arc"];
/// These may stand in a criterion without changing it.
const FILLERS: [&str; 12] = [
    "gamma",
    "γ",
    "g",
    "dose",
    "low",
    "abs",
    "absolute",
    "with",
    "and",
    "at",
    "normalisation",
    "normalization",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statement {
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub device: Option<KnownDevice>,
    /// Such as `Arc 2`.
    pub beam: Option<String>,
    /// The words and numbers that are none of the above, in lower case.
    pub rest: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
enum Token {
    Percent(f64),
    Millimetres(f64),
    Number(f64),
    Word(String),
    /// `/` or `_`, which join the parts of `3/2`.
    Joint,
}

use Token::{Joint, Millimetres, Number, Percent, Word};

impl Statement {
    /// For a heading or a criterion's cell, where `3/2` is a criterion.
    pub fn of_label(text: &str) -> Self {
        Self::of(text, true)
    }

    /// For any other text, where `3/2` may be a date.
    pub fn of_prose(text: &str) -> Self {
        Self::of(text, false)
    }

    /// A cell that holds a criterion and nothing else.
    pub fn of_criterion(text: &str) -> Result<Self, String> {
        if let Ok(tolerance) = text.parse() {
            return Ok(Self {
                tolerance: Some(tolerance),
                ..Self::default()
            });
        }
        let statement = Self::of_label(text);
        if statement.tolerance.is_some() && statement.is_only_of_analysis() {
            Ok(statement)
        } else {
            Err(format!("{text:?} is not a gamma criterion such as 3%/2mm"))
        }
    }

    /// Whether the text says nothing but a criterion or a part of one.
    pub fn is_only_of_analysis(&self) -> bool {
        self.device.is_none()
            && self.beam.is_none()
            && self
                .rest
                .iter()
                .all(|word| FILLERS.contains(&word.as_str()))
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        self.rest.iter().any(|word| words.contains(&word.as_str()))
    }

    fn of(text: &str, units_are_optional: bool) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        let (device, text) =
            KnownDevice::take_from(&text.chars().take(MAX_CHARS).nfkc().collect::<String>());
        let mut tokens = tokens(&text);
        let mut statement = Self {
            device,
            beam: take_beam(&mut tokens),
            ..Self::default()
        };
        let has_criterion = tokens
            .iter()
            .any(|token| matches!(token, Millimetres(_) | Joint));
        statement.normalisation =
            take_normalisation(&mut tokens, has_criterion && units_are_optional);
        if units_are_optional {
            add_units(&mut tokens);
        }
        let parts_named: Vec<&str> = ["dd", "dta"]
            .into_iter()
            .filter(|part| tokens.iter().any(|token| is_word(token, &[part])))
            .collect();
        tokens.retain(|token| *token != Joint && !is_word(token, &["dd", "dta"]));
        statement.tolerance = take_tolerance(&mut tokens);
        statement.dose_threshold = take_threshold(&mut tokens, statement.tolerance);
        // Together they label a criterion's parts. Alone, each is another kind of analysis.
        if parts_named.len() < 2 || statement.tolerance.is_none() {
            statement
                .rest
                .extend(parts_named.into_iter().map(String::from));
        }
        for token in tokens {
            match token {
                Percent(limit)
                    if (LOWEST_RATE_LIMIT..=100.0).contains(&limit)
                        && statement.tolerance.is_some() => {}
                Percent(number) | Millimetres(number) | Number(number) => {
                    statement.rest.push(number.to_string())
                }
                Word(word) => statement.rest.push(word),
                Joint => {}
            }
        }
        statement
    }
}

fn is_word(token: &Token, words: &[&str]) -> bool {
    matches!(token, Word(word) if words.contains(&word.as_str()))
}

fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if first.is_ascii_digit() {
            length = number_length(rest);
            let number = rest[..length].replace(',', ".").parse().unwrap_or(f64::NAN);
            let after = rest[length..].trim_start();
            let (token, unit) = match after {
                _ if after.starts_with('%') => (Percent(number), "%"),
                _ if after.starts_with("mm") => (Millimetres(number), "mm"),
                _ if after.starts_with("cm") => (Millimetres(10.0 * number), "cm"),
                _ => (Number(number), ""),
            };
            tokens.push(token);
            length = rest.len() - after.len() + unit.len();
        } else if first.is_alphabetic() {
            length = rest
                .find(|c: char| !c.is_alphabetic())
                .unwrap_or(rest.len());
            tokens.push(Word(rest[..length].into()));
        } else if first == '/' || first == '_' {
            tokens.push(Joint);
        }
        rest = &rest[length..];
    }
    tokens
}

/// Of the number that the text starts with. A point or a comma between digits is a decimal mark.
fn number_length(text: &str) -> usize {
    let digits = |text: &str| {
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len())
    };
    let whole = digits(text);
    match text[whole..].strip_prefix(['.', ',']).map(digits) {
        Some(decimals) if decimals > 0 => whole + 1 + decimals,
        _ => whole,
    }
}

fn take_beam(tokens: &mut Vec<Token>) -> Option<String> {
    for index in 0..tokens.len() {
        // In `Field 3/2` the number belongs to the criterion.
        if let [Word(word), Number(number), after @ ..] = &tokens[index..]
            && BEAM_WORDS.contains(&word.as_str())
            && !matches!(after, [Joint, Number(_), ..])
        {
            let beam = format!("{}{} {number}", word[..1].to_uppercase(), &word[1..]);
            tokens.drain(index..index + 2);
            return Some(beam);
        }
    }
    None
}

/// If the text has both words, they stay in it.
fn take_normalisation(tokens: &mut Vec<Token>, letters_count: bool) -> Option<Normalisation> {
    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let follows_unit = index > 0 && matches!(tokens[index - 1], Percent(_) | Millimetres(_));
        // A G before the criterion may stand for gamma.
        let follows_number =
            follows_unit || (letters_count && index > 0 && matches!(tokens[index - 1], Number(_)));
        if is_word(token, &["local", "loc", "lokal", "locale"])
            || (is_word(token, &["l"]) && (follows_unit || letters_count))
        {
            found.push((index, Normalisation::Local));
        } else if is_word(token, &["global", "glob", "globale"])
            || (is_word(token, &["g"]) && follows_number)
        {
            found.push((index, Normalisation::Global));
        }
    }
    let (_, normalisation) = *found.first()?;
    if found.iter().any(|(_, other)| *other != normalisation) {
        return None;
    }
    for (index, _) in found.into_iter().rev() {
        tokens.remove(index);
    }
    Some(normalisation)
}

/// By convention, `3/2/10` is the dose difference, the distance and the threshold.
fn add_units(tokens: &mut [Token]) {
    if tokens.iter().any(|token| matches!(token, Millimetres(_))) {
        for index in 0..tokens.len() {
            if let [Number(dose), Joint, Millimetres(_), ..] = tokens[index..] {
                tokens[index] = Percent(dose);
            } else if let [Millimetres(_), Joint, Number(threshold), ..] = tokens[index..] {
                tokens[index + 2] = Percent(threshold);
            }
        }
        return;
    }
    for index in 0..tokens.len() {
        if let [Number(dose) | Percent(dose), Joint, Number(distance), ..] = tokens[index..] {
            (tokens[index], tokens[index + 2]) = (Percent(dose), Millimetres(distance));
            return add_units(tokens);
        }
    }
}

/// The only distance, with the percentage before it, or else the one after it.
fn take_tolerance(tokens: &mut Vec<Token>) -> Option<Tolerance> {
    let mut distances = (0..tokens.len()).filter(|&index| matches!(tokens[index], Millimetres(_)));
    let (Some(at), None) = (distances.next(), distances.next()) else {
        return None;
    };
    for start in [at.saturating_sub(1), at] {
        if let [Percent(dose), Millimetres(distance), ..]
        | [Millimetres(distance), Percent(dose), ..] = tokens[start..]
            && let Some(tolerance) = Tolerance::new(dose, distance)
        {
            tokens.drain(start..start + 2);
            return Some(tolerance);
        }
    }
    None
}

/// The number beside a word for the threshold, or else a criterion's only other percentage.
fn take_threshold(tokens: &mut Vec<Token>, tolerance: Option<Tolerance>) -> Option<f64> {
    if let Some(at) = tokens
        .iter()
        .position(|token| is_word(token, &THRESHOLD_WORDS))
    {
        for beside in [at + 1, at.saturating_sub(1)] {
            if let Some(&(Percent(percent) | Number(percent))) = tokens.get(beside)
                && (percent == 0.0 || (1.0..LOWEST_RATE_LIMIT).contains(&percent))
            {
                tokens.drain(at.min(beside)..=at.max(beside));
                return Some(percent);
            }
        }
    }
    let plausible = tolerance?.dose_percent()..LOWEST_RATE_LIMIT;
    let mut percentages = tokens
        .iter()
        .enumerate()
        .filter_map(|(index, token)| match token {
            Percent(percent) if *percent == 0.0 || plausible.contains(percent) => {
                Some((index, *percent))
            }
            _ => None,
        });
    let (Some((index, percent)), None) = (percentages.next(), percentages.next()) else {
        return None;
    };
    tokens.remove(index);
    Some(percent)
}

#[cfg(test)]
mod tests {
    use super::Statement;
    use crate::domain::gamma::Normalisation::{Global, Local};

    #[test]
    fn a_criterion_is_read_in_each_spelling() {
        for (text, normalisation, threshold) in [
            ("3%/2mm/10%", None, Some(10.0)),
            ("3/2/10", None, Some(10.0)),
            ("3%/2mm global", Some(Global), None),
            ("3%G/2mm", Some(Global), None),
            ("3% (L) / 2 mm", Some(Local), None),
            ("L3/2", Some(Local), None),
            ("Local gamma 2mm, 3%, TH 5", Some(Local), Some(5.0)),
            ("3%/2mm local, 20% threshold", Some(Local), Some(20.0)),
            ("TH10%, 3,0 % / 0,2 cm", None, Some(10.0)),
            ("DD 3% DTA 2mm", None, None),
            ("95% at 3%/2mm", None, None),
        ] {
            let read = Statement::of_criterion(text).unwrap();
            assert_eq!(read.tolerance.unwrap().to_string(), "3%/2mm", "{text}");
            assert_eq!(
                (read.normalisation, read.dose_threshold),
                (normalisation, threshold),
                "{text}"
            );
        }
    }

    #[test]
    fn a_criterion_with_anything_left_over_is_refused() {
        for text in [
            "3%",
            "3%/2mm or 2%/2mm",
            "3%/2mm global/local",
            "3%/2mm relative",
            "DTA 3%/2mm",
            "10%, 2mm/3%",
            "3/2/2024",
        ] {
            assert!(Statement::of_criterion(text).is_err(), "{text}");
        }
    }
}
