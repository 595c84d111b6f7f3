//! Alerts, which stay until someone acknowledges them by name.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::Signature;

/// Holds no patient data, since it leaves through a command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alert {
    pub id: Digest,
    pub at: Moment,
    /// An [`AlertKind`], or a kind that only an earlier release raised.
    pub kind: String,
    pub text: String,
    pub acknowledged: Option<Signature>,
    /// Set if the alert follows from this model's facts. It then ends by itself when its cause is voided.
    #[serde(default)]
    pub model: Option<ModelId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AlertKind {
    AlertCommandFailed,
    CorrectionUndelivered,
    DeliveryDeviated,
    DeliveryFailed,
    DeliveryStuck,
    DiskFilling,
    DiskFull,
    DiskWasFull,
    ExportInDoubt,
    InboxFileUnusable,
    InboxGone,
    InboxRemark,
    LogNotChecked,
    MachineInShadow,
    MissedFailure,
    ModelSuspended,
    PlanSetAside,
    RecordOutdated,
    ReplacedPlanDelivered,
    ReportInDoubt,
    RestartNeeded,
    RetentionPaused,
    SettingsRefused,
    SettingsStopClearing,
    StoreDamaged,
    StoreFailed,
    Test,
    UnfamiliarPlans,
    WaitingFailure,
}

impl AlertKind {
    /// As it is stored, and as the alert command gets it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AlertCommandFailed => "alert_command_failed",
            Self::CorrectionUndelivered => "correction_undelivered",
            Self::DeliveryDeviated => "delivery_deviated",
            Self::DeliveryFailed => "delivery_failed",
            Self::DeliveryStuck => "delivery_stuck",
            Self::DiskFilling => "disk_filling",
            Self::DiskFull => "disk_full",
            Self::DiskWasFull => "disk_was_full",
            Self::ExportInDoubt => "export_in_doubt",
            Self::InboxFileUnusable => "inbox_file_unusable",
            Self::InboxGone => "inbox_gone",
            Self::InboxRemark => "inbox_remark",
            Self::LogNotChecked => "log_not_checked",
            Self::MachineInShadow => "machine_in_shadow",
            Self::MissedFailure => "missed_failure",
            Self::ModelSuspended => "model_suspended",
            Self::PlanSetAside => "plan_set_aside",
            Self::RecordOutdated => "record_outdated",
            Self::ReplacedPlanDelivered => "replaced_plan_delivered",
            Self::ReportInDoubt => "report_in_doubt",
            Self::RestartNeeded => "restart_needed",
            Self::RetentionPaused => "retention_paused",
            Self::SettingsRefused => "settings_refused",
            Self::SettingsStopClearing => "settings_stop_clearing",
            Self::StoreDamaged => "store_damaged",
            Self::StoreFailed => "store_failed",
            Self::Test => "test",
            Self::UnfamiliarPlans => "unfamiliar_plans",
            Self::WaitingFailure => "waiting_failure",
        }
    }
}

impl Alert {
    pub fn id_of(kind: AlertKind, cause: impl Display) -> Digest {
        Digest::of_parts([kind.as_str(), &cause.to_string()])
    }

    /// It names the result, so that a plan's real failure raises an alert of its own after a typing error.
    pub fn id_of_miss(model: ModelId, plan: PlanId, result: MeasurementId) -> Digest {
        Self::id_of(AlertKind::MissedFailure, format!("{model} {plan} {result}"))
    }
}
