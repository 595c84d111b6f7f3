//! Why a request about QA records was refused.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum QaRecordRefusal {}
