//! What is on its way out: reports to destinations, and alerts to the alert command.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Alert;
use crate::{
    digest::Digest,
    plan::PlanId,
    settings::{Format, Route},
    store::Table,
    time::Moment,
};

/// By [`Delivery::key`].
pub const DELIVERIES: Table<Delivery> = Table::new("deliveries");
/// By destination and arrival: the keys of pending deliveries.
pub const OUTBOX: Table<String> = Table::new("outbox");
/// The keys of the deliveries that were refused, by themselves.
pub const FAILED: Table<String> = Table::new("failed");
/// By arrival: the alerts for which the command has yet to run.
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
    /// A low-risk report that was superseded before it went out.
    pub withdrawn: bool,
    /// Its place in the outbox, while it is pending.
    pub outbox_key: String,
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

    pub fn fits(self, route: &Route) -> bool {
        let first_choice = if self == Self::ComprehensiveSr { Self::EnhancedSr } else { self };
        route.formats().iter().any(|&format| Self::of(format, route) == first_choice)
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
    pub fn key(&self) -> String {
        format!("{}/{}/{}/{}", self.plan, self.report, self.destination, self.format)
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
