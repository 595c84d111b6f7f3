//! The QA devices that a heading or a title may name. A column of devices may hold any name, known here or not.

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct KnownDevice {
    pub name: &'static str,
    /// Names of one family may mean the same device.
    family: &'static str,
    /// In lower case, the longer ones first.
    spellings: &'static [&'static str],
}

const DEVICES: [KnownDevice; 9] = [
    KnownDevice {
        name: "ArcCHECK",
        family: "ArcCHECK",
        spellings: &["arccheck", "arc check", "arc-check"],
    },
    KnownDevice {
        name: "SRS MapCHECK",
        family: "MapCHECK",
        spellings: &["srs mapcheck"],
    },
    KnownDevice {
        name: "MapCHECK",
        family: "MapCHECK",
        spellings: &["mapcheck", "map check"],
    },
    KnownDevice {
        name: "Delta4",
        family: "Delta4",
        spellings: &["delta4", "delta 4"],
    },
    KnownDevice {
        name: "Octavius",
        family: "Octavius",
        spellings: &["octavius"],
    },
    KnownDevice {
        name: "MatriXX",
        family: "MatriXX",
        spellings: &["matrixx"],
    },
    KnownDevice {
        name: "Portal Dosimetry",
        family: "EPID",
        spellings: &["portal dosimetry", "portal", "pdip"],
    },
    KnownDevice {
        name: "EPID",
        family: "EPID",
        spellings: &["epid"],
    },
    KnownDevice {
        name: "Film",
        family: "Film",
        spellings: &["gafchromic", "film"],
    },
];

impl KnownDevice {
    /// The device that a text names, if it names just one, and the text in lower case without that name.
    pub fn take_from(text: &str) -> (Option<Self>, String) {
        let lower = text.to_lowercase();
        let mut rest = lower.clone();
        let mut found = Vec::new();
        for device in DEVICES {
            for spelling in device.spellings {
                if let Some(start) = find_word(&rest, spelling) {
                    rest.replace_range(start..start + spelling.len(), " ");
                    found.push(device);
                }
            }
        }
        match found.first() {
            Some(first) if found.iter().all(|other| other.family == first.family) => {
                (Some(*first), rest)
            }
            _ => (None, lower),
        }
    }

    /// Whether a name means this device. None if the name is not known.
    pub fn is_called(self, name: &str) -> Option<bool> {
        Self::take_from(name)
            .0
            .map(|other| other.family == self.family)
    }
}

/// "EPID" is not in "epidural".
fn find_word(text: &str, word: &str) -> Option<usize> {
    text.match_indices(word)
        .map(|(start, _)| start)
        .find(|&start| {
            !text[..start].ends_with(char::is_alphabetic)
                && !text[start + word.len()..].starts_with(char::is_alphabetic)
        })
}
