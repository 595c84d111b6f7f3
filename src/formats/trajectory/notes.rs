//! What names a log's patient, plan and beam: the file's name, and the notes that lie beside it as a
//! text file or, from version 4, within its header.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use chrono::{NaiveDateTime, TimeDelta};
use encoding_rs::{UTF_8, WINDOWS_1252};

pub const MAX_NOTES_BYTES: usize = 64 << 10;
pub const TIME_FORMAT: &str = "%Y%m%d%H%M%S";
/// How much later than its log's the time in a text file's name may be, likeliest first.
const DELAYS_S: [i64; 3] = [0, 1, 2];

#[derive(Debug, Default, PartialEq)]
pub struct Notes {
    pub patient_id: Option<String>,
    pub plan_label: Option<String>,
    pub plan_uid: Option<String>,
    pub beam_number: Option<i32>,
    pub beam_name: Option<String>,
    pub original_mu: Option<f64>,
    pub energy_mv: Option<f64>,
}

impl Notes {
    /// Each line is a name, a colon and a value.
    pub fn beside(text: &str) -> Self {
        let value = |name: &str| {
            let mut lines = text.lines().filter_map(|line| line.split_once(':'));
            let (_, value) = lines.find(|(key, _)| trimmed(key).eq_ignore_ascii_case(name))?;
            stated(value)
        };
        Self {
            patient_id: value("Patient ID"),
            plan_label: value("Plan Name"),
            plan_uid: value("Plan UID"),
            beam_number: value("Beam Number").and_then(|text| text.parse().ok()),
            beam_name: value("Beam Name"),
            original_mu: value("Original MU").and_then(leading_number),
            energy_mv: value("Energy").and_then(leading_number),
        }
    }

    /// Each line is a name, a tab and a value. They are taken in order, as pylinac takes them.
    pub fn within(header: &[u8]) -> Self {
        let text = String::from_utf8_lossy(header);
        let value = |line: usize| {
            let line = text.lines().nth(line)?;
            let (_, value) = line.split_once('\t').or(line.split_once(':'))?;
            stated(value)
        };
        Self {
            patient_id: value(0),
            plan_label: value(1),
            plan_uid: value(2),
            beam_number: None,
            original_mu: value(3).and_then(leading_number),
            energy_mv: value(5).and_then(leading_number),
            beam_name: value(6),
        }
    }
}

/// A text file's content. None if it is empty, or too large to be a log's.
pub fn notes_in(bytes: &[u8]) -> Option<String> {
    if bytes.is_empty() || bytes.len() > MAX_NOTES_BYTES {
        return None;
    }
    // It heeds a byte order mark. Without one, what is not UTF-8 is from Windows.
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed {
        return Some(WINDOWS_1252.decode(bytes).0.into());
    }
    Some(text.into())
}

/// Also of a byte order mark.
fn trimmed(text: &str) -> &str {
    text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\0' | '\u{feff}'))
}

fn stated(value: &str) -> Option<String> {
    let value = trimmed(value);
    (!value.is_empty()).then(|| decoded_name(value.as_bytes()))
}

/// Such as the 6 of `6xFFF`. A console may be set to write a decimal comma.
fn leading_number(text: String) -> Option<f64> {
    let text = text.replace(',', ".");
    let mut parts = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let number: f64 = parts.next()?.parse().ok()?;
    (number > 0.0 && number < 1e6).then_some(number)
}

/// The machine writes a name in UTF-7, so that `Arc_1` becomes `Arc+AF8-1`. A plus sign that starts
/// no such run stands for itself.
pub fn decoded_name(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mut pieces = text.split('+');
    let mut name = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let run = piece.split_once('-');
        match run.and_then(|(run, rest)| Some((decoded_run(run)?, rest))) {
            Some((letters, rest)) => name.extend([&letters, rest]),
            None => name.extend(["+", piece]),
        }
    }
    name
}

/// What stands between a plus and a minus: UTF-16 in Base64, or nothing for the plus itself.
fn decoded_run(run: &str) -> Option<String> {
    if run.is_empty() {
        return Some("+".into());
    }
    let bytes = BASE64_STANDARD_NO_PAD.decode(run).ok()?;
    let (units, []) = bytes.as_chunks() else {
        return None;
    };
    let units = units.iter().map(|&unit| u16::from_be_bytes(unit));
    char::decode_utf16(units).collect::<Result<_, _>>().ok()
}

/// A file's name without its ending and its time, and that time.
pub fn name_and_time(file_name: &str) -> (&str, Option<NaiveDateTime>) {
    let stem = file_name
        .rsplit_once('.')
        .map_or(file_name, |(stem, _)| stem);
    if let Some((name, stamp)) = stem.rsplit_once('_')
        && stamp.len() == 14
        && let Ok(time) = NaiveDateTime::parse_from_str(stamp, TIME_FORMAT)
    {
        return (name, Some(time));
    }
    (stem, None)
}

/// When the log was written, if its name says so.
pub fn time_in(path: &Path) -> Option<NaiveDateTime> {
    name_and_time(&path.file_name()?.to_string_lossy()).1
}

pub fn is_named_like_a_log(path: &Path) -> bool {
    ends_in(path, "bin")
}

pub fn is_named_like_notes(path: &Path) -> bool {
    ends_in(path, "txt")
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// Where a log's text file may be, likeliest first.
pub fn notes_beside(log: &Path) -> Vec<PathBuf> {
    siblings(log, DELAYS_S, ["txt", "TXT"])
}

/// Where a text file's log may be.
pub fn logs_beside(notes: &Path) -> Vec<PathBuf> {
    siblings(notes, DELAYS_S.map(|seconds| -seconds), ["bin", "BIN"])
}

fn siblings(path: &Path, shifts_s: [i64; 3], endings: [&str; 2]) -> Vec<PathBuf> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let (name, Some(time)) = name_and_time(&file_name) else {
        return endings.map(|ending| path.with_extension(ending)).into();
    };
    let mut paths = Vec::new();
    for shift_s in shifts_s {
        let stamp = (time + TimeDelta::seconds(shift_s)).format(TIME_FORMAT);
        paths.extend(endings.map(|ending| path.with_file_name(format!("{name}_{stamp}.{ending}"))));
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_utf_7_is_decoded_and_a_plain_plus_is_kept() {
        for (written, name) in [
            ("KVCBCT+AF8-Setup", "KVCBCT_Setup"),
            ("H+APY-ger 1", "Höger 1"),
            ("A+-B", "A+B"),
            ("AP+PA", "AP+PA"),
            ("G+30-60", "G+30-60"),
        ] {
            assert_eq!(decoded_name(written.as_bytes()), name);
        }
    }

    #[test]
    fn a_text_file_may_be_of_the_next_day() {
        let beside = notes_beside(Path::new("a/1_P_B_20240131235959.bin"));
        assert!(beside.contains(&"a/1_P_B_20240201000000.txt".into()));
        assert_eq!(notes_beside(Path::new("x.y.bin"))[0], Path::new("x.y.txt"));
    }

    #[test]
    fn notes_take_a_byte_order_mark_and_a_decimal_comma() {
        let notes =
            Notes::beside("\u{feff}Patient ID:\t7\r\nOriginal MU :\t95,5\r\nEnergy :\t10xFFF");
        assert_eq!(notes.patient_id.as_deref(), Some("7"));
        assert_eq!(
            (notes.original_mu, notes.energy_mv),
            (Some(95.5), Some(10.0))
        );
    }
}
