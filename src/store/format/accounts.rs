//! The console's accounts, and the log of who did what.

use serde::{Deserialize, Serialize};

use super::keys::{Key, wrapped_keys};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;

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

/// An account's name, whatever its letter case.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UserKey(String);

impl UserKey {
    pub fn of(name: &str) -> Self {
        Self(name.trim().to_lowercase())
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
