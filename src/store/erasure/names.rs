//! Finding patients' ids and names in free text, however they are typed.
//!
//! Only whole words count, so erasing Smith leaves Smithson, and erasing 1234 leaves 12345.

use std::collections::HashSet;
use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::formats::sheets::loose_patient_id;
use crate::store::format::{PlanRecord, Term, search_words};
use crate::store::records::Records;
use crate::store::search;

/// What stands in the place of a name.
pub const ERASED: &str = "[erased]";
/// A shorter number in a text is far more often a count or a rate than a patient.
const FEWEST_DIGITS: usize = 4;
/// DICOM's limit for an id, and for a name in one script.
const MOST_CHARS: usize = 64;
/// Of letters, digits or a script without spaces. No id, and no part of a name, has more.
const MOST_RUNS: usize = 16;

pub struct Names<'a> {
    /// For the ids of the patients who stay.
    records: &'a Records,
    ids: HashSet<String>,
    words: HashSet<String>,
    /// The starts of `words`, so that most of a text needs one look-up for each word.
    starts: HashSet<String>,
}

impl<'a> Names<'a> {
    pub fn of<'b>(
        records: &'a Records,
        ids: impl IntoIterator<Item = &'b String>,
        names: impl IntoIterator<Item = &'b String>,
    ) -> Self {
        let ids: HashSet<String> = ids.into_iter().cloned().collect();
        let mut words: HashSet<String> = ids.iter().map(|id| comparable(id)).collect();
        for name in names {
            words.extend(search_words::of_name(name).iter().map(|it| comparable(it)));
        }
        words.retain(|word| is_telling(word));
        let mut starts = HashSet::new();
        for word in &words {
            starts.extend(word.char_indices().map(|(end, _)| word[..end].to_string()));
        }
        Self {
            records,
            ids,
            words,
            starts,
        }
    }

    pub fn are_in(&self, text: &str) -> bool {
        !self.places_in(text).is_empty()
    }

    /// Gives whether it has changed the text.
    pub fn blank(&self, text: &mut String) -> bool {
        let places = self.places_in(text);
        for place in places.iter().rev() {
            text.replace_range(place.clone(), ERASED);
        }
        !places.is_empty()
    }

    /// In order, and apart from each other.
    fn places_in(&self, text: &str) -> Vec<Range<usize>> {
        let runs = runs(text);
        let mut places: Vec<Range<usize>> = Vec::new();
        for (index, first) in runs.iter().enumerate() {
            let is_blanked =
                text[..first.start].ends_with('[') && text[first.start - 1..].starts_with(ERASED);
            if is_blanked || places.last().is_some_and(|last| first.start < last.end) {
                continue;
            }
            let mut longest = None;
            for last in &runs[index..] {
                let word = comparable(&text[first.start..last.end]);
                if self.has(&word) {
                    longest = Some(first.start..last.end);
                }
                // An id's leading zeros count again once it turns out to be no mere number.
                let as_typed = search_words::plain(&text[first.start..last.end]);
                if !self.starts.contains(&as_typed) {
                    break;
                }
            }
            places.extend(longest.filter(|place| !self.is_of_another_patient(text, place)));
        }
        places
    }

    /// Also as a plural or a genitive.
    fn has(&self, word: &str) -> bool {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 3);
        self.words.contains(word) || stem.is_some_and(|stem| self.words.contains(stem))
    }

    /// Whether the place is, or is a part of, the id of a patient who stays.
    fn is_of_another_patient(&self, text: &str, place: &Range<usize>) -> bool {
        let is_in_id = |character: char| character.is_alphanumeric() || character == '-';
        let start = text[..place.start].trim_end_matches(is_in_id).len();
        let end = text.len() - text[place.end..].trim_start_matches(is_in_id).len();
        let id = &text[start..end];
        let Some(key) = PlanRecord::key_of_patient(id).filter(|_| !self.ids.contains(id)) else {
            return false;
        };
        let mut plans = search::newest_with::<PlanRecord>(self.records, &Term::patient(key));
        plans.any(|plan| plan.is_ok_and(|plan| plan.patient_id == id))
    }
}

fn comparable(word: &str) -> String {
    loose_patient_id(&search_words::plain(word))
}

fn is_telling(word: &str) -> bool {
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        return word.len() >= FEWEST_DIGITS;
    }
    // An initial is not, but one character of a script such as Chinese is.
    word.len() > 1
}

/// Each part of the text that could be an id by itself.
pub fn spans(text: &str) -> Vec<&str> {
    let runs = runs(text);
    let mut spans = Vec::new();
    for (index, first) in runs.iter().enumerate() {
        for last in runs[index..].iter().take(MOST_RUNS) {
            let span = &text[first.start..last.end];
            if span.chars().count() <= MOST_CHARS && is_telling(span) {
                spans.push(span);
            }
        }
    }
    spans
}

/// "PT0042_JohnSmith" has PT, 0042, John and Smith.
fn runs(text: &str) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut before = None;
    for (start, character) in text.char_indices() {
        let end = start + character.len_utf8();
        let is_accent = is_combining_mark(character);
        match (before, runs.last_mut()) {
            (Some(before), Some(run)) if is_accent || goes_on(before, character) => run.end = end,
            _ if character.is_alphanumeric() => runs.push(start..end),
            _ => {}
        }
        if !is_accent {
            before = Some(character).filter(|character| character.is_alphanumeric());
        }
    }
    runs
}

/// In a script without capitals, each character is a run, since some have no spaces either.
fn goes_on(before: char, next: char) -> bool {
    if before.is_numeric() {
        return next.is_numeric();
    }
    if before.is_uppercase() {
        return next.is_uppercase() || next.is_lowercase();
    }
    before.is_lowercase() && next.is_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::clinic::Purpose;
    use crate::store::Store;

    #[test]
    fn ids_and_names_are_blanked_as_whole_words_in_any_spelling() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_unmigrated(folder.path(), Purpose::Clinic).unwrap();
        let ids = ["0012345", "AB-77", "007-X", "42"].map(String::from);
        let names = ["Müller^Anna^B", "O'Brien", "McDonald", "山田^太郎"].map(String::from);
        let names = Names::of(&store, &ids, &names);
        for (text, expected) in [
            ("Asked Anna MÜLLER.", "Asked _ _."),
            ("mueller, Muller, Mu\u{308}ller", "_, _, _"),
            ("Müllers Plan B", "_ Plan B"),
            ("AnnaMüller_PT12345.pdf", "___PT_.pdf"),
            ("0012345, 012345, 123456, 112345", "_, _, 123456, 112345"),
            ("ab-77, AB-778, AB 77, 007-x", "_, AB-778, AB 77, _"),
            ("O'Brien's and McDonald's", "O'_'s and _'s"),
            ("山田太郎さん", "__さん"),
            ("42 new, Annabel, Hanna", "42 new, Annabel, Hanna"),
        ] {
            let mut text = text.to_string();
            names.blank(&mut text);
            assert!(!names.are_in(&text), "{text}");
            assert_eq!(text.replace(ERASED, "_"), expected);
        }
    }
}
