//! Alerts.

use serde::{Deserialize, Serialize};

use super::Signature;
use crate::{digest::Digest, store::Table, time::Moment};

/// By the alert's id, which follows from its cause, so that no cause is raised twice.
pub const ALERTS: Table<Alert> = Table::new("alerts");

/// Holds no patient data, since it leaves through a command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alert {
    pub id: Digest,
    pub at: Moment,
    pub kind: String,
    pub text: String,
    pub acknowledged: Option<Signature>,
}
