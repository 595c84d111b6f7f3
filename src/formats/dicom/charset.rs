//! Reads and writes text in a Specific Character Set (PS3.3 C.12.1.1.2, PS3.5 section 6.1).
//!
//! encoding_rs does the converting, and this file chooses the encoding. Under ISO 2022, one value
//! can mix several sets: an escape sequence says which set the bytes after it belong to.

use encoding_rs as enc;
use encoding_rs::Encoding;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub const UTF_8_TERM: &str = "ISO_IR 192";
pub const ESCAPE: u8 = 0x1B;
/// Each value, and each part of a person's name, starts again in the first set (PS3.5 6.1.2.5.3).
const DELIMITERS: &[u8] = b"^=\\\r\n\t\x0C";

/// One of the sets between which ISO 2022 switches.
#[derive(Debug, PartialEq)]
struct Set {
    /// As in the term "ISO 2022 IR 100".
    number: &'static str,
    /// What follows the escape character to switch to it.
    escape: &'static [u8],
    layout: Layout,
    encoding: &'static Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Layout {
    /// Bytes below 0x80 (the lower half, G0), one for each letter.
    Ascii,
    /// The lower half, with two bytes for each letter.
    LowerPairs,
    /// Bytes from 0x80 (the upper half, G1), one for each letter. The lower half stays ASCII.
    Upper,
    /// The upper half, with two bytes for each letter.
    UpperPairs,
}

const fn set(
    number: &'static str,
    escape: &'static [u8],
    layout: Layout,
    encoding: &'static Encoding,
) -> Set {
    Set {
        number,
        escape,
        layout,
        encoding,
    }
}

static SETS: [Set; 18] = [
    set("6", b"(B", Layout::Ascii, &enc::UTF_8_INIT),
    set("14", b"(J", Layout::Ascii, &enc::UTF_8_INIT),
    set("87", b"$B", Layout::LowerPairs, &enc::EUC_JP_INIT),
    set("159", b"$(D", Layout::LowerPairs, &enc::EUC_JP_INIT),
    set("100", b"-A", Layout::Upper, &enc::WINDOWS_1252_INIT),
    set("101", b"-B", Layout::Upper, &enc::ISO_8859_2_INIT),
    set("109", b"-C", Layout::Upper, &enc::ISO_8859_3_INIT),
    set("110", b"-D", Layout::Upper, &enc::ISO_8859_4_INIT),
    set("144", b"-L", Layout::Upper, &enc::ISO_8859_5_INIT),
    set("127", b"-G", Layout::Upper, &enc::ISO_8859_6_INIT),
    set("126", b"-F", Layout::Upper, &enc::ISO_8859_7_INIT),
    set("138", b"-H", Layout::Upper, &enc::ISO_8859_8_INIT),
    set("148", b"-M", Layout::Upper, &enc::WINDOWS_1254_INIT),
    set("203", b"-b", Layout::Upper, &enc::ISO_8859_15_INIT),
    set("166", b"-T", Layout::Upper, &enc::WINDOWS_874_INIT),
    set("13", b")I", Layout::Upper, &enc::SHIFT_JIS_INIT),
    set("149", b"$)C", Layout::UpperPairs, &enc::EUC_KR_INIT),
    set("58", b"$)A", Layout::UpperPairs, &enc::GBK_INIT),
];

impl Set {
    /// Goes by the number that ends the term, so "ISO_IR 100" and "ISO 2022 IR 100" are the same.
    fn named(term: &str) -> Option<&'static Self> {
        let number = term
            .trim()
            .rsplit(|letter: char| !letter.is_ascii_digit())
            .next()?;
        SETS.iter().find(|set| set.number == number)
    }

    fn is_upper(&self) -> bool {
        matches!(self.layout, Layout::Upper | Layout::UpperPairs)
    }

    /// Decodes Japanese by way of EUC-JP. That has the same pairs with their top bits set, and a
    /// prefix before each pair of the supplementary set.
    fn decode_lower_pairs(&self, bytes: &[u8]) -> String {
        let mut words = Vec::new();
        for word in bytes.split(|&byte| byte == b' ') {
            let mut euc = Vec::new();
            for pair in word.chunks(2) {
                if self.number == "159" {
                    euc.push(0x8F);
                }
                euc.extend(pair.iter().map(|byte| byte | 0x80));
            }
            words.push(decode_with(self.encoding, &euc));
        }
        words.join(" ")
    }

    /// None if the set lacks the letter. The bytes are checked because encoding_rs has the Windows
    /// supersets, whose added letters DICOM does not allow.
    fn encode(&self, letter: char) -> Option<Vec<u8>> {
        let letter = letter.to_string();
        let (bytes, _, _) = self.encoding.encode(&letter);
        match (self.layout, &bytes[..]) {
            (Layout::Upper, [0xA0..=0xFF]) | (Layout::UpperPairs, [0xA1..=0xFF, 0xA1..=0xFF]) => {
                Some(bytes.to_vec())
            }
            (Layout::LowerPairs, &[first @ 0xA1..=0xFF, second]) if self.number == "87" => {
                Some(vec![first & 0x7F, second & 0x7F])
            }
            _ => None,
        }
    }
}

fn decode_with(encoding: &'static Encoding, bytes: &[u8]) -> String {
    encoding.decode_without_bom_handling(bytes).0.into_owned()
}

/// How the text of a data set is read.
#[derive(Debug, Clone, Copy)]
pub struct Charset {
    /// The set in which each value starts. None for plain ASCII.
    first: Option<&'static Encoding>,
    /// The first declared set that has an upper half. It reads bytes beyond ASCII that come without
    /// their escape sequence.
    extension: Option<&'static Encoding>,
}

/// None for plain ASCII. A term that we do not know is read as UTF-8.
fn starting_encoding(first_term: &str) -> Option<&'static Encoding> {
    match first_term {
        "" => None,
        "GB18030" | "GBK" => Some(enc::GB18030),
        _ => match Set::named(first_term) {
            Some(set) if set.is_upper() => Some(set.encoding),
            Some(_) => None,
            None => Some(enc::UTF_8),
        },
    }
}

/// Many exports declare nothing and still go beyond ASCII. Latin-1 text is hardly ever valid UTF-8,
/// so the two can be told apart.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        enc::UTF_8
    } else {
        enc::WINDOWS_1252
    }
}

impl Charset {
    pub fn declared(specific_character_set: &str) -> Self {
        let terms: Vec<&str> = specific_character_set.split('\\').map(str::trim).collect();
        let extension = terms
            .iter()
            .filter_map(|term| Set::named(term))
            .find(|set| set.is_upper());
        Self {
            first: starting_encoding(terms[0]),
            extension: extension.map(|set| set.encoding),
        }
    }

    /// What cannot be decoded becomes U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> String {
        // The sets that are in force for the two halves. Escape sequences change them.
        let declared = self.first.or(self.extension);
        let mut upper = declared.unwrap_or_else(|| guess_encoding(bytes));
        let mut lower_pairs: Option<&Set> = None;

        // Every run but the first starts with the rest of an escape sequence.
        let mut runs = bytes.split(|&byte| byte == ESCAPE);
        let mut text = decode_with(upper, runs.next().unwrap_or_default());
        for mut run in runs {
            match SETS.iter().find(|set| run.starts_with(set.escape)) {
                Some(set) => {
                    run = &run[set.escape.len()..];
                    match set.layout {
                        Layout::Ascii => lower_pairs = None,
                        Layout::LowerPairs => lower_pairs = Some(set),
                        Layout::Upper | Layout::UpperPairs => upper = set.encoding,
                    }
                }
                None => text.push(char::REPLACEMENT_CHARACTER),
            }

            if let Some(set) = lower_pairs {
                text += &set.decode_lower_pairs(run);
                continue;
            }

            let delimiter = run.iter().position(|byte| DELIMITERS.contains(byte));
            let (before, after) = run.split_at(delimiter.unwrap_or(run.len()));
            text += &decode_with(upper, before);
            if !after.is_empty() {
                // A delimiter returns to the first set. If that is ASCII, which has no upper half,
                // the last upper half stays in force.
                upper = self.first.unwrap_or(upper);
                text += &decode_with(upper, after);
            }
        }
        text
    }
}

/// Writes text in a declared character set. A letter that the set lacks loses its accent, or
/// becomes `?`.
pub fn encode(specific_character_set: &str, text: &str) -> Vec<u8> {
    let terms: Vec<&str> = specific_character_set.split('\\').map(str::trim).collect();
    match terms[0] {
        UTF_8_TERM => return text.into(),
        "GB18030" => return enc::GB18030.encode(text).0.into_owned(),
        _ => {}
    }

    let mut writer = Writer {
        first: Set::named(terms[0]).filter(|set| set.is_upper()),
        declared: terms.iter().filter_map(|term| Set::named(term)).collect(),
        switched_to: None,
        bytes: Vec::new(),
    };
    if terms[0] == "GBK" {
        // GBK holds all of GB 2312.
        writer.first = Set::named("58");
        writer.declared.extend(writer.first);
    }

    for letter in text.chars() {
        if writer.try_write(letter) {
            continue;
        }
        for plain in letter.nfkd().filter(|&part| !is_combining_mark(part)) {
            if !writer.try_write(plain) {
                writer.try_write('?');
            }
        }
    }
    writer.switch_back();
    writer.bytes
}

/// Encodes letter by letter, with an escape sequence wherever the set changes.
struct Writer {
    /// The upper half in which each value starts, if there is one.
    first: Option<&'static Set>,
    declared: Vec<&'static Set>,
    /// The set that is in force, if it is not the first.
    switched_to: Option<&'static Set>,
    bytes: Vec<u8>,
}

impl Writer {
    /// False if no declared set has the letter.
    fn try_write(&mut self, letter: char) -> bool {
        if letter.is_ascii() {
            self.switch_back();
            self.bytes.push(letter as u8);
            return true;
        }
        for &set in &self.declared {
            if let Some(bytes) = set.encode(letter) {
                self.switch_to(set);
                self.bytes.extend(bytes);
                return true;
            }
        }
        false
    }

    fn switch_to(&mut self, set: &'static Set) {
        if self.switched_to == Some(set) {
            return;
        }
        self.switch_back();
        if self.first != Some(set) {
            self.write_escape(set.escape);
            self.switched_to = Some(set);
        }
    }

    /// Returns to the sets in which the value started.
    fn switch_back(&mut self) {
        let Some(current) = self.switched_to.take() else {
            return;
        };
        if current.is_upper() {
            if let Some(first) = self.first {
                self.write_escape(first.escape);
            }
        } else if self.first.is_some_and(|first| first.number == "13") {
            // Half-width katakana go with the Japanese variant of ASCII.
            self.write_escape(b"(J");
        } else {
            self.write_escape(b"(B");
        }
    }

    fn write_escape(&mut self, escape: &[u8]) {
        self.bytes.push(ESCAPE);
        self.bytes.extend(escape);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The Asian names are the examples of PS3.5 annexes H to K.
    #[test]
    fn names_are_read_in_each_kind_of_character_set() {
        let cases: [(&str, &[u8], &str); 15] = [
            ("", b"M\xFCller", "Müller"),
            (
                r"ISO 2022 IR 100\ISO 2022 IR 144",
                b"\x1B-L\xC2\xD5\xE1\xE2^J\xF6rg",
                "Тест^Jörg",
            ),
            (
                r"ISO 2022 IR 100\ISO 2022 IR 126",
                b"\x1B-F\xE1=\xE9",
                "α=é",
            ),
            (
                r"\ISO 2022 IR 149",
                b"\x1B$)C\xC8\xAB^\xB1\xE6\xB5\xBF",
                "홍^길동",
            ),
            ("ISO_IR 192", b"M\xFCller", "M\u{FFFD}ller"),
            ("ISO_IR 100", b"M\xFCller", "Müller"),
            ("ISO_IR 148", b"\xC7a\xF0r\xFD", "Çağrı"),
            ("ISO_IR 192", "Иванов".as_bytes(), "Иванов"),
            ("", "Müller".as_bytes(), "Müller"),
            (
                "GB18030",
                b"Wang^XiaoDong=\xCD\xF5^\xD0\xA1\xB6\xAB=",
                "Wang^XiaoDong=王^小东=",
            ),
            (
                r"\ISO 2022 IR 87",
                b"Yamada^Tarou=\x1B$B;3ED\x1B(B^\x1B$BB@O:\x1B(B",
                "Yamada^Tarou=山田^太郎",
            ),
            (
                r"ISO 2022 IR 13\ISO 2022 IR 87",
                b"\xD4\xCF\xC0\xDE=\x1B$B;3ED\x1B(J",
                "ﾔﾏﾀﾞ=山田",
            ),
            (
                r"\ISO 2022 IR 149",
                b"Hong=\x1B$)C\xC8\xAB^\x1B$)C\xB1\xE6\xB5\xBF",
                "Hong=홍^길동",
            ),
            (
                r"\ISO 2022 IR 58",
                b"Zhang=\x1B$)A\xD5\xC5^\x1B$)A\xD0\xA1\xB6\xAB=",
                "Zhang=张^小东=",
            ),
            (
                r"ISO 2022 IR 100\ISO 2022 IR 126",
                b"\xE9\x1B-F\xE1\x1B-A^\xE9",
                "éα^é",
            ),
        ];
        for (declared, bytes, expected) in cases {
            assert_eq!(
                Charset::declared(declared).decode(bytes),
                expected,
                "{declared}"
            );
        }
    }

    #[test]
    fn our_own_text_is_written_in_the_declared_set() {
        let cases: [(&str, &str, &[u8]); 8] = [
            ("ISO_IR 100", "Schädel…", b"Sch\xE4del..."),
            ("ISO_IR 144", "Тест é王", b"\xC2\xD5\xE1\xE2 e?"),
            ("", "Schädel mm²", b"Schadel mm2"),
            ("GBK", "王a", b"\xCD\xF5a"),
            (r"\ISO 2022 IR 87", "山田 1", b"\x1B$B;3ED\x1B(B 1"),
            (
                r"ISO 2022 IR 13\ISO 2022 IR 87",
                "ﾔ山",
                b"\xD4\x1B$B;3\x1B(J",
            ),
            (
                r"\ISO 2022 IR 149",
                "홍 홍",
                b"\x1B$)C\xC8\xAB \x1B$)C\xC8\xAB",
            ),
            (
                r"ISO 2022 IR 100\ISO 2022 IR 126",
                "éαé",
                b"\xE9\x1B-F\xE1\x1B-A\xE9",
            ),
        ];
        for (declared, text, expected) in cases {
            assert_eq!(encode(declared, text), expected, "{declared}");
        }
    }
}
