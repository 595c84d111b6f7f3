//! The words under which a name, an id or a label is found, however it is typed.
//!
//! Letter case, accents and apostrophes never count. Stored text is listed under every word that
//! somebody may type for it, so that a search need only look up the starts of its own words.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Of one text, so that an endless name cannot swell the index or slow a search.
const MOST_WORDS: usize = 12;
const APOSTROPHES: [char; 6] = ['\'', '’', '‘', 'ʼ', '`', '´'];
/// What DICOM puts between the parts of a name, and between its scripts.
const NAME_SEPARATORS: [char; 2] = ['^', '='];

/// The spellings of one typed word, of which any may match.
pub type Spellings = BTreeSet<String>;

pub fn typed(search: &str) -> Vec<Spellings> {
    let search: String = search.replace(APOSTROPHES, "").nfc().collect();
    let mut words = Vec::new();
    for word in split(&search) {
        let mut spellings = Spellings::from(spellings_of(word));
        spellings.retain(|spelling| !spelling.is_empty());
        if !spellings.is_empty() {
            words.push(spellings);
        }
    }
    words
}

/// "d'Arc boost" gives d, arc, darc and boost.
pub fn of_label(label: &str) -> BTreeSet<String> {
    let mut words: BTreeSet<String> = typed(label).into_iter().flatten().collect();
    words.extend(
        typed(&label.replace(APOSTROPHES, " "))
            .into_iter()
            .flatten(),
    );
    words
}

/// Each part of a name is also found run together, as "van der Berg" is by "vanderberg".
pub fn of_name(name: &str) -> BTreeSet<String> {
    let mut words = of_label(name);
    for part in name.split(NAME_SEPARATORS).take(MOST_WORDS) {
        words.extend(run_together(part));
    }
    words
}

/// An id is also found by each number in it, with or without its leading zeros.
pub fn of_id(id: &str) -> BTreeSet<String> {
    let mut words = of_label(id);
    words.extend(run_together(id));
    let id = plain(id);
    words.extend(split(id.trim_start_matches('0')).map(String::from));

    let numbers = id.split(|character: char| !character.is_ascii_digit());
    for number in numbers.filter(|number| !number.is_empty()).take(MOST_WORDS) {
        words.insert(number.into());
        words.insert(number.trim_start_matches('0').into());
    }
    words.retain(|word| !word.is_empty());
    words
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |character: char| character.is_alphanumeric() || is_combining_mark(character);
    text.split(move |character| !is_in_word(character))
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS)
}

fn run_together(text: &str) -> Spellings {
    let letters: String = split(text).collect();
    typed(&letters).pop().unwrap_or_default()
}

/// Müller is typed as Muller, and also as Mueller.
fn spellings_of(word: &str) -> [String; 2] {
    let mut spelled_out = String::new();
    for character in word.to_lowercase().chars() {
        match character {
            'ä' => spelled_out += "ae",
            'ö' | 'ø' => spelled_out += "oe",
            'ü' => spelled_out += "ue",
            'å' => spelled_out += "aa",
            other => spelled_out.push(other),
        }
    }
    // Decomposing can bring in signs, as in "1/2" for ½.
    [word, &spelled_out].map(|text| plain(text).replace(|sign: char| !sign.is_alphanumeric(), ""))
}

/// In lower case and without accents.
pub(in crate::store) fn plain(text: &str) -> String {
    let mut plain = String::new();
    for character in text.nfkd().flat_map(char::to_lowercase) {
        match character {
            // Unicode does not decompose these.
            'ß' => plain += "ss",
            'æ' => plain += "ae",
            'œ' => plain += "oe",
            'þ' => plain += "th",
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' | 'ð' => plain.push('d'),
            'ħ' => plain.push('h'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            accent if is_combining_mark(accent) => {}
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(search: &str, words: &BTreeSet<String>) -> bool {
        let is_start = |spelling: &String| words.iter().any(|word| word.starts_with(spelling));
        typed(search)
            .iter()
            .all(|spellings| spellings.iter().any(is_start))
    }

    #[test]
    fn a_name_is_found_as_people_type_it() {
        for (name, searches) in [
            ("Müller^Jörg", "Muller|MUELLER|mül|Mu\u{308}ller|joerg mull"),
            ("MUELLER^JOERG", "Müller|Müller, Jörg"),
            ("GARCÍA LÓPEZ^ANA", "garcia|lopez|García-López|garcialopez"),
            ("O'Brien^Seán", "OBrien|O’Brien|o brien|brien|sean"),
            ("O BRIEN^SEAN", "O'Brien|obrien"),
            ("Łukasiewicz^Søren", "lukas|soren|soeren"),
            ("Weiß^İlker", "WEISS|ilker"),
            ("ΟΔΥΣΣΕΥΣ", "οδυσσεύς|ΟΔΥΣ"),
            ("Yamada^Tarou=山田^太郎", "yamada|山田|太郎"),
        ] {
            for search in searches.split('|') {
                assert!(finds(search, &of_name(name)), "{search} misses {name}");
            }
        }
        assert!(!finds("Miller", &of_name("Müller^Jörg")));
        assert!(!finds("Muller Anna", &of_name("Müller^Jörg")));
    }

    #[test]
    fn an_id_is_found_by_its_number() {
        for id in ["RT-000778", "RT000778"] {
            for search in ["778", "000778", "rt-000778", "RT000778", "RT 778"] {
                assert!(finds(search, &of_id(id)), "{search} misses {id}");
            }
            assert!(!finds("78", &of_id(id)));
        }
        assert!(finds("42a", &of_id("0042A")));
    }
}
