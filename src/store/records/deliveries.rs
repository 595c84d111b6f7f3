//! What is on its way out: reports to destinations, and alerts to the alert command.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Alert, Report};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::verdict::Verdict;
use crate::store::Table;
use crate::system::settings::{Format, Route};

/// By [`Delivery::key`].
pub const DELIVERIES: Table<Delivery> = Table::new("deliveries");
/// By destination and place in its queue: the keys of pending deliveries.
pub const OUTBOX: Table<String> = Table::new("outbox");
/// The keys of the deliveries that were refused, by themselves.
pub const FAILED: Table<String> = Table::new("failed");
/// By the name of a destination that has left the settings: the one to which its queue was moved.
pub const MOVED_DESTINATIONS: Table<String> = Table::new("moved_destinations");
/// By path: when a destination's folder was first used. From then on it is never made again.
pub const USED_FOLDERS: Table<Moment> = Table::new("used_folders");
/// By arrival: the alerts for which the command has yet to succeed.
pub const UNANNOUNCED: Table<Alert> = Table::new("unannounced");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub plan: PlanId,
    pub report: Uuid,
    pub destination: String,
    pub format: Format,
    pub state: DeliveryState,
    /// The receipt, or the last error.
    pub detail: String,
    pub attempts: u32,
    pub queued_at: Moment,
    pub finished_at: Option<Moment>,
    /// Set before the first attempt, so that every retry sends the same bytes.
    pub object: Option<Digest>,
    pub form: Form,
    /// It was superseded or dropped before it went out.
    pub withdrawn: bool,
    /// Its place in the outbox, while it is pending.
    pub outbox_key: String,
    /// The destination's address or folder at the last attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces_all_clear: Option<HeldAllClear>,
    /// It replaces an all-clear, and is not one itself.
    #[serde(default)]
    pub is_correction: bool,
    /// Counted before rendering and cleared after it, so that a report that kills the process is found out.
    #[serde(default)]
    pub unfinished_renderings: u32,
}

/// A low-risk report that a destination has, or may have.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeldAllClear {
    /// Where it was sent, if that is on record.
    pub route: Option<String>,
}

/// A format as its route carries it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    EnhancedSr,
    /// For a peer that takes only this.
    ComprehensiveSr,
    EncapsulatedPdf,
    SecondaryCapture,
    Pdf,
    Json,
}

impl Form {
    pub fn of(format: Format, route: &Route) -> Self {
        match (format, route) {
            (Format::Sr, _) => Self::EnhancedSr,
            (Format::Pdf, Route::Dicom(_)) => Self::EncapsulatedPdf,
            (Format::Pdf, _) => Self::Pdf,
            (Format::Image, _) => Self::SecondaryCapture,
            (Format::Json, _) => Self::Json,
        }
    }

    pub fn format(self) -> Format {
        match self {
            Self::EnhancedSr | Self::ComprehensiveSr => Format::Sr,
            Self::EncapsulatedPdf | Self::Pdf => Format::Pdf,
            Self::SecondaryCapture => Format::Image,
            Self::Json => Format::Json,
        }
    }

    pub fn fits(self, route: &Route) -> bool {
        let first_choice = if self == Self::ComprehensiveSr {
            Self::EnhancedSr
        } else {
            self
        };
        route
            .formats()
            .iter()
            .any(|&format| Self::of(format, route) == first_choice)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Pending,
    Delivered,
    Failed,
}

impl Delivery {
    /// It has no place in the outbox yet.
    pub fn new(
        plan: PlanId,
        report: &Report,
        destination: &str,
        form: Form,
        replaces_all_clear: Option<HeldAllClear>,
        now: Moment,
    ) -> Self {
        Self {
            plan,
            report: report.issue.uuid,
            destination: destination.into(),
            format: form.format(),
            state: DeliveryState::Pending,
            detail: String::new(),
            attempts: 0,
            queued_at: now,
            finished_at: None,
            object: None,
            form,
            withdrawn: false,
            outbox_key: String::new(),
            route: None,
            is_correction: replaces_all_clear.is_some() && report.verdict != Verdict::LowRisk,
            replaces_all_clear,
            unfinished_renderings: 0,
        }
    }

    /// An attempt can get through although its answer is lost.
    pub fn may_have_arrived(&self) -> bool {
        self.attempts > 0 || self.object.is_some()
    }

    pub fn key(&self) -> String {
        format!(
            "{}/{}/{}/{}",
            self.plan, self.report, self.destination, self.format
        )
    }
}

impl DeliveryState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Delivered => "delivered",
            Self::Failed => "failed",
        }
    }
}
