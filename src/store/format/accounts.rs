//! The console's accounts, and the log of who did what.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::keys::{Key, wrapped_keys};
use super::terms::Term;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;

/// A soft hyphen, and spaces and marks without width. They come with text that is pasted.
const INVISIBLE: [char; 8] = [
    '\u{ad}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}',
];

/// Each may do all that those before it may.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Physicist,
    Admin,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Physicist, Self::Admin];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Physicist => "physicist",
            Self::Admin => "admin",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub password_hash: String,
    pub token_hash: Option<Digest>,
    pub added_at: Moment,
}

/// An account's name, whatever its letter case, its spacing and its Unicode spelling.
///
/// Earlier releases only put the name in lower case, so their accounts may lie under other keys.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UserKey(String);

impl UserKey {
    pub fn of(name: &str) -> Self {
        let visible = name.replace(INVISIBLE, "");
        let composed: String = visible.nfkc().collect();
        let words: Vec<&str> = composed.split_whitespace().collect();
        Self(words.join(" ").to_lowercase().nfkc().collect())
    }
}

wrapped_keys!(UserKey);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub at: Moment,
    pub by: String,
    pub action: String,
    /// The id of a model, plan, measurement or alert, or a machine's name.
    pub subject: String,
    pub detail: String,
}

impl AuditEntry {
    /// The action whose detail is read again, to tell whether the model passed.
    pub const COMMISSIONED: &str = "commissioned";

    /// Otherwise an erasure leaves its detail alone, even for a patient called Short.
    pub fn may_hold_free_text(&self) -> bool {
        self.action != Self::COMMISSIONED
    }

    /// The plan, model or other record that it is about.
    pub fn subject_id(&self) -> Option<Digest> {
        self.subject.parse().ok()
    }

    /// All by which it can be found.
    pub fn terms(&self) -> BTreeSet<Term> {
        let mut terms = BTreeSet::from([Term::person(&self.by), Term::action(&self.action)]);
        terms.extend(Term::day_and_month(self.at.date_naive()));
        terms.extend(self.subject_id().map(Term::subject));
        terms
    }
}
