//! The identity of one issued report.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::domain::time::Moment;

/// What tells one report of an assessment from every other. All of its UIDs follow from `uuid`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub uuid: Uuid,
    pub at: Moment,
    /// The plan's study, or one of ours if it names none.
    pub study_instance_uid: String,
}
