//! The QA devices that a heading or a title may name. A column of devices may hold any name, known
//! here or not.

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

/// Whether a name, as someone wrote it, means a certain device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NameMatch {
    SameDevice,
    OtherDevice,
    /// The name is of no device that is known here.
    Unknown,
}

/// A text, split into the device that it names and the rest.
pub struct DeviceInText {
    /// None if the text names no device, or several.
    pub device: Option<KnownDevice>,
    /// In lower case.
    pub rest: String,
}

impl KnownDevice {
    pub fn take_from(text: &str) -> DeviceInText {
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
            Some(&first) if found.iter().all(|other| other.family == first.family) => {
                DeviceInText {
                    device: Some(first),
                    rest,
                }
            }
            _ => DeviceInText {
                device: None,
                rest: lower,
            },
        }
    }

    pub fn compare_with(self, name: &str) -> NameMatch {
        match Self::take_from(name).device {
            Some(other) if other.family == self.family => NameMatch::SameDevice,
            Some(_) => NameMatch::OtherDevice,
            None => NameMatch::Unknown,
        }
    }
}

/// Where `word` starts as a whole word: "EPID" is not in "epidural".
fn find_word(text: &str, word: &str) -> Option<usize> {
    for (start, _) in text.match_indices(word) {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        if !before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_alphabetic) {
            return Some(start);
        }
    }
    None
}
