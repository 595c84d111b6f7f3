//! Reads what a cell, a heading or a title says of the analysis, as in `3%G/2mm/10%` or
//! `EPID pass rate (2/2 local)`.
//!
//! The text is cut into tokens. Each `take_` function then removes the tokens that it understands.

use unicode_normalization::UnicodeNormalization;

use super::devices::KnownDevice;
use super::numbers::LOWEST_RATE_LIMIT;
use crate::domain::gamma::{Normalisation, Tolerance};

/// Longer texts are prose, of which only the start is searched.
const MAX_CHARS: usize = 1000;
const THRESHOLD_WORDS: [&str; 7] = ["threshold", "thresh", "thr", "th", "t", "ldt", "cutoff"];
const BEAM_WORDS: [&str; 3] = ["beam", "field", "arc"];
/// Short for dose difference and distance to agreement.
const PART_NAMES: [&str; 2] = ["dd", "dta"];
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

/// What a text says of the analysis.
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

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    /// A criterion may be written without its units.
    Label,
    Prose,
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
        Self::of(text, TextKind::Label)
    }

    /// For any other text, where `3/2` may be a date.
    pub fn of_prose(text: &str) -> Self {
        Self::of(text, TextKind::Prose)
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
        self.device.is_none() && self.beam.is_none() && self.has_only_words(&FILLERS)
    }

    /// Whether any word of [`Self::rest`] is among `words`.
    pub fn has_word(&self, words: &[&str]) -> bool {
        self.rest.iter().any(|word| words.contains(&word.as_str()))
    }

    /// Whether every word of [`Self::rest`] is among `words`.
    pub fn has_only_words(&self, words: &[&str]) -> bool {
        self.rest.iter().all(|word| words.contains(&word.as_str()))
    }

    fn of(text: &str, kind: TextKind) -> Self {
        if text.is_empty() {
            return Self::default();
        }
        let text: String = text.chars().take(MAX_CHARS).nfkc().collect();
        let found = KnownDevice::take_from(&text);

        let mut tokens = tokenise(&found.rest);
        let beam = take_beam(&mut tokens);
        let normalisation = take_normalisation(&mut tokens, kind);
        if kind == TextKind::Label {
            add_units(&mut tokens);
        }
        tokens.retain(|token| *token != Joint);
        let part_names = take_part_names(&mut tokens);
        let tolerance = take_tolerance(&mut tokens);
        let dose_threshold = take_named_threshold(&mut tokens)
            .or_else(|| take_unnamed_threshold(&mut tokens, tolerance?));

        // Together, "DD" and "DTA" only label a criterion's parts. Alone, each is another kind of
        // analysis, and must not be lost.
        let are_mere_labels = part_names.len() == 2 && tolerance.is_some();
        let mut rest = if are_mere_labels {
            Vec::new()
        } else {
            part_names
        };
        for token in tokens {
            match token {
                // As in "95% at 3%/2mm". The limit does not change the analysis.
                Percent(limit)
                    if (LOWEST_RATE_LIMIT..=100.0).contains(&limit) && tolerance.is_some() => {}
                Percent(number) | Millimetres(number) | Number(number) => {
                    rest.push(number.to_string())
                }
                Word(word) => rest.push(word),
                Joint => {}
            }
        }

        Self {
            tolerance,
            normalisation,
            dose_threshold,
            device: found.device,
            beam,
            rest,
        }
    }
}

fn is_word(token: &Token, words: &[&str]) -> bool {
    matches!(token, Word(word) if words.contains(&word.as_str()))
}

/// Spaces and all punctuation but `/` and `_` are dropped.
fn tokenise(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        if first.is_ascii_digit() {
            let (token, after) = split_quantity(rest);
            tokens.push(token);
            rest = after;
        } else if first.is_alphabetic() {
            let after = rest.trim_start_matches(char::is_alphabetic);
            tokens.push(Word(rest[..rest.len() - after.len()].into()));
            rest = after;
        } else {
            if first == '/' || first == '_' {
                tokens.push(Joint);
            }
            rest = &rest[first.len_utf8()..];
        }
    }
    tokens
}

/// The number that the text starts with, together with any unit, and the text after it.
fn split_quantity(text: &str) -> (Token, &str) {
    let (digits, after) = text.split_at(number_length(text));
    let number = digits.replace(',', ".").parse().unwrap_or(f64::NAN);
    let after = after.trim_start();
    if let Some(rest) = after.strip_prefix("%") {
        (Percent(number), rest)
    } else if let Some(rest) = after.strip_prefix("mm") {
        (Millimetres(number), rest)
    } else if let Some(rest) = after.strip_prefix("cm") {
        (Millimetres(10.0 * number), rest)
    } else {
        (Number(number), after)
    }
}

/// The length of the number that the text starts with. A point or a comma between digits is a
/// decimal mark.
fn number_length(text: &str) -> usize {
    let count_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = count_digits(text);
    match text[whole..].strip_prefix(['.', ',']).map(count_digits) {
        Some(decimals) if decimals > 0 => whole + 1 + decimals,
        _ => whole,
    }
}

/// A word for a beam and the number after it, such as `Arc 2`.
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

/// If the text says both local and global, it gives neither, and the words stay in it.
fn take_normalisation(tokens: &mut Vec<Token>, kind: TextKind) -> Option<Normalisation> {
    let has_criterion = tokens
        .iter()
        .any(|token| matches!(token, Millimetres(_) | Joint));
    let is_criterion_label = has_criterion && kind == TextKind::Label;

    let mut found = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let previous = tokens[..index].last();
        let follows_unit = matches!(previous, Some(Percent(_) | Millimetres(_)));
        let follows_number = matches!(previous, Some(Number(_)));
        // A single letter counts only as part of a criterion. A G must also follow a number, since
        // before the criterion it may stand for gamma.
        let l_means_local = follows_unit || is_criterion_label;
        let g_means_global = follows_unit || (is_criterion_label && follows_number);

        if is_word(token, &["local", "loc", "lokal", "locale"])
            || (l_means_local && is_word(token, &["l"]))
        {
            found.push((index, Normalisation::Local));
        } else if is_word(token, &["global", "glob", "globale"])
            || (g_means_global && is_word(token, &["g"]))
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

/// Gives units to bare numbers. By convention, `3/2/10` is the dose difference, the distance and
/// the threshold.
fn add_units(tokens: &mut [Token]) {
    if !tokens.iter().any(|token| matches!(token, Millimetres(_))) {
        for index in 0..tokens.len() {
            if let [Number(dose) | Percent(dose), Joint, Number(distance), ..] = tokens[index..] {
                tokens[index] = Percent(dose);
                tokens[index + 2] = Millimetres(distance);
                break;
            }
        }
    }

    // The numbers on either side of a distance are percentages.
    for index in 0..tokens.len() {
        if let [Number(dose), Joint, Millimetres(_), ..] = tokens[index..] {
            tokens[index] = Percent(dose);
        } else if let [Millimetres(_), Joint, Number(threshold), ..] = tokens[index..] {
            tokens[index + 2] = Percent(threshold);
        }
    }
}

/// Those of [`PART_NAMES`] that the text has, each once.
fn take_part_names(tokens: &mut Vec<Token>) -> Vec<String> {
    let mut names = Vec::new();
    for name in PART_NAMES {
        if tokens.iter().any(|token| is_word(token, &[name])) {
            names.push(name.to_string());
        }
    }
    tokens.retain(|token| !is_word(token, &PART_NAMES));
    names
}

/// The only distance, with the percentage before it, or else the one after it.
fn take_tolerance(tokens: &mut Vec<Token>) -> Option<Tolerance> {
    let distance_index = index_of_only(tokens, |token| matches!(token, Millimetres(_)))?;
    for start in [distance_index.saturating_sub(1), distance_index] {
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

/// The number after a word for the threshold, or else the one before it.
fn take_named_threshold(tokens: &mut Vec<Token>) -> Option<f64> {
    let word_index = tokens
        .iter()
        .position(|token| is_word(token, &THRESHOLD_WORDS))?;
    for beside in [word_index + 1, word_index.saturating_sub(1)] {
        if let Some(&(Percent(percent) | Number(percent))) = tokens.get(beside)
            && (percent == 0.0 || (1.0..LOWEST_RATE_LIMIT).contains(&percent))
        {
            tokens.drain(word_index.min(beside)..=word_index.max(beside));
            return Some(percent);
        }
    }
    None
}

/// A criterion's only other percentage that could be a threshold, as in `3%/2mm/10%`.
fn take_unnamed_threshold(tokens: &mut Vec<Token>, tolerance: Tolerance) -> Option<f64> {
    let plausible = tolerance.dose_percent()..LOWEST_RATE_LIMIT;
    let could_be_threshold = |token: &Token| match token {
        Percent(percent) => *percent == 0.0 || plausible.contains(percent),
        _ => false,
    };
    let index = index_of_only(tokens, could_be_threshold)?;
    match tokens.remove(index) {
        Percent(percent) => Some(percent),
        _ => None,
    }
}

/// None if no token fits, or several do.
fn index_of_only(tokens: &[Token], fits: impl Fn(&Token) -> bool) -> Option<usize> {
    let first = tokens.iter().position(&fits)?;
    if tokens[first + 1..].iter().any(fits) {
        return None;
    }
    Some(first)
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
