//! Why a request about trajectory logs was refused.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum LogRefusal {}
