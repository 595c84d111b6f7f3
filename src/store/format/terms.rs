//! The terms by which plans are found: the words of their names, and facets such as their machine.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::keys::{Key, wrapped_keys};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::qa::verdict::Verdict;

const MAX_WORD_CHARS: usize = 40;
const MOST_WORDS: usize = 8;

/// The lists of the worklist.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// Received plans that are not low risk, and are not measured, signed off or superseded.
    ToMeasure,
    #[default]
    Received,
    Imported,
    All,
}

/// As in `word:smith` or `machine:truebeam1`. It is in lower case, and holds no slash.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(String);

wrapped_keys!(Term);

impl Term {
    pub fn words(text: &str) -> impl Iterator<Item = Self> {
        let words = text.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| !word.is_empty())
            .take(MOST_WORDS)
            .map(Self::word)
    }

    fn word(word: &str) -> Self {
        let word: String = word.to_lowercase().chars().take(MAX_WORD_CHARS).collect();
        Self(format!("word:{word}"))
    }

    fn facet(name: &str, value: &str) -> Self {
        Self(format!("{name}:{}", value.to_lowercase().replace('/', " ")))
    }

    pub fn view(view: View) -> Self {
        let name = match view {
            View::ToMeasure => "tomeasure",
            View::Received => "received",
            View::Imported => "imported",
            View::All => "all",
        };
        Self::facet("view", name)
    }

    pub fn verdict(verdict: Verdict) -> Self {
        Self::facet("verdict", verdict.as_str())
    }

    pub fn machine(name_in_plan: &MachineName) -> Self {
        Self::facet("machine", name_in_plan.as_str())
    }

    pub fn lineage(lineage: Digest) -> Self {
        Self::facet("lineage", &lineage.short())
    }

    pub fn likeness(likeness: Digest) -> Self {
        Self::facet("likeness", &likeness.to_string())
    }

    pub fn patient(patient_key: Digest) -> Self {
        Self::facet("patient", &patient_key.short())
    }

    pub fn label(label_key: Digest) -> Self {
        Self::facet("label", &label_key.short())
    }

    pub fn uid(sop_instance_uid: &str) -> Self {
        Self::facet("uid", &Digest::of(sop_instance_uid.as_bytes()).short())
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a search asks of a plan's terms.
pub enum TermPattern {
    Whole(Term),
    /// A person may type only the start of a word.
    StartingWith(Term),
}

impl TermPattern {
    pub fn matches(&self, term: &Term) -> bool {
        match self {
            Self::Whole(whole) => term == whole,
            Self::StartingWith(start) => term.0.starts_with(&start.0),
        }
    }

    /// What the keys of the matching terms start with.
    pub(in crate::store) fn start_of_key(&self) -> String {
        match self {
            Self::Whole(whole) => format!("{whole}/"),
            Self::StartingWith(start) => start.to_string(),
        }
    }
}
