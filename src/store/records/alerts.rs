//! Alerts.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::Signature;
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::store::Table;

pub const MISSED_FAILURE: &str = "missed_failure";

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
    /// Set if the alert follows from this model's facts. It then ends by itself when its cause is voided.
    #[serde(default)]
    pub model: Option<ModelId>,
}

impl Alert {
    pub fn id_of(kind: &str, cause: impl Display) -> Digest {
        Digest::of_parts([kind, &cause.to_string()])
    }

    /// It names the result, so that a plan's real failure raises an alert of its own after a typing error.
    pub fn id_of_miss(model: ModelId, plan: PlanId, result: MeasurementId) -> Digest {
        Self::id_of(MISSED_FAILURE, format!("{model} {plan} {result}"))
    }
}
