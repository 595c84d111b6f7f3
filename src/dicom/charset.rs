//! Specific Character Set (PS3.3 C.12.1.1.2, PS3.5 section 6.1). encoding_rs decodes; this only says with what.

use encoding_rs::{self as enc, Encoding};

const ESCAPE: u8 = 0x1B;

/// Each registration's number, the escape sequence that puts it in the upper half (G1), and its decoder.
static UPPER_HALVES: [(&str, &[u8], &Encoding); 14] = [
    ("100", b"-A", &enc::WINDOWS_1252_INIT),
    ("101", b"-B", &enc::ISO_8859_2_INIT),
    ("109", b"-C", &enc::ISO_8859_3_INIT),
    ("110", b"-D", &enc::ISO_8859_4_INIT),
    ("144", b"-L", &enc::ISO_8859_5_INIT),
    ("127", b"-G", &enc::ISO_8859_6_INIT),
    ("126", b"-F", &enc::ISO_8859_7_INIT),
    ("138", b"-H", &enc::ISO_8859_8_INIT),
    ("148", b"-M", &enc::WINDOWS_1254_INIT),
    ("203", b"-b", &enc::ISO_8859_15_INIT),
    ("166", b"-T", &enc::WINDOWS_874_INIT),
    ("13", b")I", &enc::SHIFT_JIS_INIT),
    ("149", b"$)C", &enc::EUC_KR_INIT),
    ("58", b"$)A", &enc::GBK_INIT),
];

/// What the lower half (G0) holds.
#[derive(Clone, Copy)]
enum LowerHalf {
    Ascii,
    JisX0208,
    JisX0212,
}

static LOWER_HALVES: [(&[u8], LowerHalf); 4] =
    [(b"(B", LowerHalf::Ascii), (b"(J", LowerHalf::Ascii), (b"$B", LowerHalf::JisX0208), (b"$(D", LowerHalf::JisX0212)];

#[derive(Debug, Clone, Copy)]
pub struct Charset(&'static Encoding);

impl Charset {
    /// The first term names the set in which each value starts. With none, ASCII is read as its superset UTF-8.
    pub fn declared(specific_character_set: &str) -> Self {
        let first = specific_character_set.split('\\').next().unwrap_or_default().trim();
        let number = first.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        Self(match first {
            "GB18030" | "GBK" => enc::GB18030,
            _ => UPPER_HALVES.iter().find(|set| set.0 == number).map_or(enc::UTF_8, |set| set.2),
        })
    }

    /// What cannot be decoded becomes U+FFFD.
    pub fn decode(self, bytes: &[u8]) -> String {
        let (mut lower, mut upper) = (LowerHalf::Ascii, self.0);
        let mut text = String::new();
        for (index, mut run) in bytes.split(|&byte| byte == ESCAPE).enumerate() {
            if index > 0 {
                if let Some((escape, set)) = LOWER_HALVES.iter().find(|set| run.starts_with(set.0)) {
                    (lower, run) = (*set, &run[escape.len()..]);
                } else if let Some((_, escape, set)) = UPPER_HALVES.iter().find(|set| run.starts_with(set.1)) {
                    (upper, run) = (set, &run[escape.len()..]);
                } else {
                    text.push(char::REPLACEMENT_CHARACTER);
                }
            }
            match lower {
                LowerHalf::Ascii => text += &upper.decode_without_bom_handling(run).0,
                LowerHalf::JisX0208 => text += &decode_jis(run, &[]),
                LowerHalf::JisX0212 => text += &decode_jis(run, &[0x8F]),
            }
        }
        text
    }
}

/// EUC-JP is the same pairs with their top bits set, after a prefix for the supplementary set.
fn decode_jis(pairs: &[u8], prefix: &[u8]) -> String {
    let as_euc = |pair: &[u8]| prefix.iter().copied().chain(pair.iter().map(|byte| byte | 0x80)).collect::<Vec<u8>>();
    let words = pairs.split(|&byte| byte == b' ').map(|word| word.chunks(2).flat_map(as_euc).collect::<Vec<u8>>());
    enc::EUC_JP.decode_without_bom_handling(&words.collect::<Vec<_>>().join(&b' ')).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The Asian names are the examples of PS3.5 annexes H to K.
    #[test]
    fn names_are_read_in_each_kind_of_character_set() {
        let cases: [(&str, &[u8], &str); 10] = [
            ("ISO_IR 100", b"M\xFCller", "Müller"),
            ("ISO_IR 148", b"\xC7a\xF0r\xFD", "Çağrı"),
            ("ISO_IR 192", "Иванов".as_bytes(), "Иванов"),
            ("", "Müller".as_bytes(), "Müller"),
            ("GB18030", b"Wang^XiaoDong=\xCD\xF5^\xD0\xA1\xB6\xAB=", "Wang^XiaoDong=王^小东="),
            (r"\ISO 2022 IR 87", b"Yamada^Tarou=\x1B$B;3ED\x1B(B^\x1B$BB@O:\x1B(B", "Yamada^Tarou=山田^太郎"),
            (r"ISO 2022 IR 13\ISO 2022 IR 87", b"\xD4\xCF\xC0\xDE=\x1B$B;3ED\x1B(J", "ﾔﾏﾀﾞ=山田"),
            (r"\ISO 2022 IR 149", b"Hong=\x1B$)C\xC8\xAB^\x1B$)C\xB1\xE6\xB5\xBF", "Hong=홍^길동"),
            (r"\ISO 2022 IR 58", b"Zhang=\x1B$)A\xD5\xC5^\x1B$)A\xD0\xA1\xB6\xAB=", "Zhang=张^小东="),
            (r"ISO 2022 IR 100\ISO 2022 IR 126", b"\xE9\x1B-F\xE1\x1B-A^\xE9", "éα^é"),
        ];
        for (declared, bytes, expected) in cases {
            assert_eq!(Charset::declared(declared).decode(bytes), expected, "{declared}");
        }
    }
}
