//! Why a request about the settings was refused.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum SettingsRefusal {}
