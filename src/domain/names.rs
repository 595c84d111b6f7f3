//! Names that have many spellings. Each keeps the spelling that it was given, and is equal to the
//! others. Where the spelling itself matters, compare or sort `as_str()`.

use std::cmp::Ordering;
use std::convert::Infallible;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// Declares a name that is shown and stored as it was typed, and is compared by the characters that
/// `$reduce` makes of it.
macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $reduce:ident) => {
        $(#[$doc])*
        #[derive(Clone, Default, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(name: &str) -> Self {
                Self(name.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }

            pub fn is_empty(&self) -> bool {
                self.0.is_empty()
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self::new(name)
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self(name)
            }
        }

        impl FromStr for $name {
            type Err = Infallible;

            fn from_str(name: &str) -> Result<Self, Infallible> {
                Ok(Self::new(name))
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> Ordering {
                if self.0 == other.0 {
                    return Ordering::Equal;
                }
                $reduce(&self.0).cmp($reduce(&other.0))
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                for character in $reduce(&self.0) {
                    character.hash(state);
                }
                // Marks the end, so that two names in a row differ from other splits of them.
                state.write_u32(u32::MAX);
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.0, f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}

name! {
    /// A treatment machine's name, in a plan or in the settings. Letter case does not count.
    ///
    /// Aliases are not resolved. An alias in the settings may well be another linac, so clearance
    /// has to be earned under each name separately.
    MachineName, in_lower_case
}

name! {
    /// A QA device's name.
    ///
    /// "ArcCHECK", "Arc-Check" and "arc check®" are one device. "ArcCHECK+" is another.
    DeviceName, essentials
}

name! {
    /// The part of the body that a plan treats. "Head & neck" and "HEAD-NECK" are one site.
    TreatmentSite, essentials
}

impl MachineName {
    /// The names with commas between them.
    pub fn join(names: &[Self]) -> String {
        let names: Vec<&str> = names.iter().map(Self::as_str).collect();
        names.join(", ")
    }
}

impl DeviceName {
    /// What all its spellings have in common, as text.
    pub fn key(&self) -> String {
        essentials(&self.0).collect()
    }
}

/// Whether two names of a product differ only in letter case, accents, spaces and punctuation.
pub fn is_same_product(a: &str, b: &str) -> bool {
    essentials(a).eq(essentials(b))
}

fn in_lower_case(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|character| character.to_ascii_lowercase())
}

/// The letters, digits and plus signs of a name, in lower case and without accents.
fn essentials(name: &str) -> impl Iterator<Item = char> {
    let is_kept = |character: &char| character.is_alphanumeric() || *character == '+';
    // Decomposing (NFKD) splits off the accents, which the second filter drops. The first filter
    // drops symbols beforehand, or ™ would be decomposed into the letters TM.
    name.chars()
        .filter(is_kept)
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(is_kept)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_name_is_the_same_in_any_spelling() {
        let spellings = [
            "ArcCHECK",
            "Arc-Check.",
            "arc check™",
            "ＡｒｃＣＨＥＣＫ",
            "Arcchéck",
            "Arcche\u{301}ck",
        ]
        .map(DeviceName::new);
        for name in &spellings {
            assert_eq!(name.key(), "arccheck");
        }
        assert_eq!(HashSet::from(spellings).len(), 1);
        assert_ne!(DeviceName::new("Delta4+"), DeviceName::new("Delta4"));

        assert_eq!(MachineName::new("Linac A"), MachineName::new("LINAC a"));
        assert_ne!(MachineName::new("Linac A"), MachineName::new("LinacA"));
    }

    #[test]
    fn a_name_is_stored_and_shown_as_it_was_typed() {
        let json = r#"["Linac A","Arc-Check"]"#;
        let names: (MachineName, DeviceName) = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&names).unwrap(), json);
        assert_eq!(
            format!("{} {:?}", names.0, names.1),
            r#"Linac A "Arc-Check""#
        );
    }
}
