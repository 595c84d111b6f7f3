//! Models, what they have cleared, and the settings that they are held to.

use serde::{Deserialize, Serialize};

use super::keys::{Key, wrapped_keys};
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::{Level, ModelId, Scope};

/// Enough of the card to list models and route plans without reading their files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelRecord {
    pub id: ModelId,
    pub algorithm: String,
    pub level: Level,
    pub simulated: bool,
    pub scope: Scope,
    pub added_at: Moment,
    /// When it last passed the daily check.
    #[serde(default)]
    pub last_daily: Option<Stamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Clearance {
    pub machine: MachineName,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// The settings as they were last in force, to tell what a changed file changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TakenSettings {
    pub text: String,
    pub clinic: Clinic,
}

/// Sorts as the decisions were made.
pub struct DecisionKey(String);

impl DecisionKey {
    pub fn at(place: Place) -> Self {
        Self(place.to_string())
    }

    /// A migration makes several decisions for one place, which keep their order by `index`.
    pub(in crate::store) fn migrated(place: Place, model: ModelId, index: usize) -> Self {
        Self(format!("{place}/{model}/{index:05}"))
    }
}

wrapped_keys!(DecisionKey);
