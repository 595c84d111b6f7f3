//! Why a request about accounts was refused.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum AccountRefusal {
    #[error("{0:?} is the last admin. Make somebody else an admin first")]
    LastAdmin(String),
    #[error("there is an admin already, who can add accounts")]
    HasAdmin,
}
