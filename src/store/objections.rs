//! The records that can speak against an all-clear, such as results, orders and decisions.
//!
//! sled drops damaged records when it opens, and it takes seconds to check a large store. So these
//! tables are cut into parts, each with a checksum of its own. An all-clear waits only for the
//! parts that have been read, since it cannot rest on any other.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::format::logs::{AWAITED_BY_LOGS, DEVIATED_KIN, WAITING_LOGS};
use super::format::{
    AWAITED, CONSEQUENCES_DUE, DECISIONS, MEASURED_KIN, MEASUREMENTS, MODELS, ORDERS, SUMMARIES,
    WAITING,
};

/// Ten small tables, and two large ones in eleven parts each. serde takes arrays of up to 32.
pub(super) const PARTS: usize = 10 + 2 * PARTS_OF_A_LARGE_TABLE;
const PARTS_OF_A_LARGE_TABLE: usize = 11;

type Keys = Range<Vec<u8>>;

/// Each part's keys, in their order. If they change, the stored checksums no longer fit until all
/// records have been checked.
static KEYS: LazyLock<Vec<Keys>> = LazyLock::new(|| {
    let small_tables = [
        AWAITED.prefix(""),
        AWAITED_BY_LOGS.prefix(""),
        CONSEQUENCES_DUE.prefix(""),
        DECISIONS.prefix(""),
        DEVIATED_KIN.prefix(""),
        MODELS.prefix(""),
        ORDERS.prefix(""),
        SUMMARIES.prefix(""),
        WAITING.prefix(""),
        WAITING_LOGS.prefix(""),
    ];
    let mut parts = Vec::new();
    for table in small_tables {
        parts.extend(cut(&table, 1));
    }
    for table in [MEASURED_KIN.prefix(""), MEASUREMENTS.prefix("")] {
        parts.extend(cut(&table, PARTS_OF_A_LARGE_TABLE));
    }
    parts.sort_by(|a, b| a.start.cmp(&b.start));
    parts
});

/// Ranges that hold all keys with this start. Ids in hexadecimal fall evenly into them.
fn cut(start: &str, count: usize) -> Vec<Keys> {
    let mut borders = vec![Vec::from(start)];
    for number in 1..count {
        borders.push(format!("{start}{:02x}", 256 * number / count).into());
    }
    // No text in UTF-8 has this byte.
    borders.push([start.as_bytes(), b"\xff"].concat());
    let pairs = borders.windows(2);
    pairs.map(|pair| pair[0].clone()..pair[1].clone()).collect()
}

/// None for a record of another table.
pub(super) fn part_of(key: &[u8]) -> Option<usize> {
    let part = KEYS.partition_point(|keys| keys.end.as_slice() <= key);
    (KEYS.get(part)?.start.as_slice() <= key).then_some(part)
}

pub(super) fn keys_of(part: usize) -> Keys {
    KEYS[part].clone()
}

/// What has been done with each part since the store was opened.
#[derive(Default)]
pub(super) struct Objections {
    is_read: [AtomicBool; PARTS],
    is_checked: [AtomicBool; PARTS],
}

impl Objections {
    /// For a look at the records whose keys have this start, whether or not it finds any.
    pub fn note_reading(&self, start: &str) {
        let start = start.as_bytes();
        let first = KEYS.partition_point(|keys| keys.end.as_slice() <= start);
        for (keys, is_read) in KEYS.iter().zip(&self.is_read).skip(first) {
            if keys.start.as_slice() > start && !keys.start.starts_with(start) {
                break;
            }
            is_read.store(true, Ordering::SeqCst);
        }
    }

    pub fn read_and_unchecked(&self) -> Vec<usize> {
        let is_due = |&part: &usize| {
            self.is_read[part].load(Ordering::SeqCst)
                && !self.is_checked[part].load(Ordering::SeqCst)
        };
        (0..PARTS).filter(is_due).collect()
    }

    pub fn note_checked(&self, part: usize) {
        self.is_checked[part].store(true, Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts_read_by(start: &str) -> Vec<usize> {
        let objections = Objections::default();
        objections.note_reading(start);
        objections.read_and_unchecked()
    }

    #[test]
    fn a_look_reads_the_part_of_every_key_that_it_could_find() {
        assert_eq!(KEYS.len(), PARTS);
        let mut ids = Vec::from_iter((0..256).map(|number| format!("{number:02x}7/a")));
        ids.extend(["", "é"].map(String::from));
        for table in [MEASUREMENTS.prefix(""), ORDERS.prefix("")] {
            for key in ids.iter().map(|id| format!("{table}{id}")) {
                let part = part_of(key.as_bytes()).unwrap();
                assert_eq!(parts_read_by(&key).first(), Some(&part));
                for (length, _) in key.char_indices() {
                    assert!(parts_read_by(&key[..length]).contains(&part), "{key}");
                }
            }
        }
    }

    #[test]
    fn a_look_reads_no_other_part() {
        // The first borders are 256 / 11 = 0x17, and 0x2e.
        let counts = [
            "measurements/",
            "measurements/1",
            "measurements/17",
            "plans/",
        ]
        .map(|start| parts_read_by(start).len());
        assert_eq!(counts, [11, 2, 1, 0]);
        assert_eq!(part_of(b"plans/15"), None);
    }
}
