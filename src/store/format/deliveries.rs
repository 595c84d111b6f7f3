//! Reports and QA records on their way to their destinations.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::keys::{Key, wrapped_keys};
use super::plans::Report;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::qa::verdict::Verdict;
use crate::system::settings::{Format, Route};

/// One report or QA record, in one format, for one destination.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub plan: PlanId,
    /// The id of the report's or the record's issue.
    pub report: Uuid,
    #[serde(default)]
    pub kind: DocumentKind,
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
    /// It has its object, but has not yet set out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_only_rendered: bool,
    pub form: Form,
    /// It was superseded or dropped before it went out.
    pub withdrawn: bool,
    /// Its place in the outbox, while it is pending.
    pub outbox_key: OutboxKey,
    /// The destination's address or folder at the last attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces_all_clear: Option<HeldAllClear>,
    /// It replaces an all-clear and is not one itself, or it replaces a signed QA record.
    #[serde(default)]
    pub is_correction: bool,
    /// Counted before rendering and cleared after it, so that a report that kills the process is found out.
    #[serde(default)]
    pub unfinished_renderings: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DocumentKind {
    #[default]
    Report,
    /// A signed QA record, or the notice that one is outdated.
    Record,
}

impl fmt::Display for DocumentKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Report => "report",
            Self::Record => "QA record",
        })
    }
}

/// A low-risk report or a signed QA record that a destination has, or may have.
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
            kind: DocumentKind::Report,
            is_correction: replaces_all_clear.is_some() && report.verdict != Verdict::LowRisk,
            ..Self::of_record(
                plan,
                report.issue.uuid,
                destination,
                form,
                replaces_all_clear,
                now,
            )
        }
    }

    /// Like [`Self::new`], for the QA record or notice with the id `issue`.
    pub fn of_record(
        plan: PlanId,
        issue: Uuid,
        destination: &str,
        form: Form,
        replaces_all_clear: Option<HeldAllClear>,
        now: Moment,
    ) -> Self {
        Self {
            plan,
            report: issue,
            kind: DocumentKind::Record,
            destination: destination.into(),
            format: form.format(),
            state: DeliveryState::Pending,
            detail: String::new(),
            attempts: 0,
            queued_at: now,
            finished_at: None,
            object: None,
            is_only_rendered: false,
            form,
            withdrawn: false,
            outbox_key: OutboxKey::default(),
            route: None,
            is_correction: replaces_all_clear.is_some(),
            replaces_all_clear,
            unfinished_renderings: 0,
        }
    }

    /// An attempt can get through although its answer is lost.
    pub fn may_have_arrived(&self) -> bool {
        self.attempts > 0 || (self.object.is_some() && !self.is_only_rendered)
    }

    /// So that the same bytes go again.
    pub fn take_bytes_of(&mut self, earlier: &Self) {
        self.object = earlier.object;
        self.is_only_rendered = earlier.is_only_rendered;
        self.form = earlier.form;
    }

    /// It was refused, and could be sent again once the cause is mended.
    pub fn has_failed(&self) -> bool {
        self.state == DeliveryState::Failed && !self.withdrawn
    }

    pub fn has_stepped_aside(&self) -> bool {
        self.outbox_key.is_aside_at(&self.destination)
    }

    pub fn key(&self) -> DeliveryKey {
        let Self {
            plan,
            report,
            destination,
            format,
            ..
        } = self;
        DeliveryKey(format!("{plan}/{report}/{destination}/{format}"))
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

/// A delivery's plan, report, destination and format.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeliveryKey(String);

impl DeliveryKey {
    /// None only if the key is damaged.
    pub fn report(&self) -> Option<Uuid> {
        let mut parts = self.0.split('/');
        parts.nth(1)?.parse().ok()
    }
}

/// The parts of a destination's queue, in the order in which they go out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    /// Reports that take back an all-clear.
    Corrections,
    Usual,
    /// Reports that the destination has put off, and that must not hold up the others.
    Aside,
}

impl Lane {
    /// "!" sorts before every hexadecimal digit, and "~" after.
    fn mark(self) -> &'static str {
        match self {
            Self::Corrections => "!",
            Self::Usual => "",
            Self::Aside => "~",
        }
    }
}

/// A place in a destination's queue. It is empty for a delivery that has never been queued.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct OutboxKey(String);

impl OutboxKey {
    pub fn new(destination: &str, lane: Lane, place: Place) -> Self {
        Self(format!("{destination}/{}{place}", lane.mark()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn destination(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(name, _)| name)
    }

    pub fn is_aside_at(&self, destination: &str) -> bool {
        self.0
            .starts_with(&format!("{destination}/{}", Lane::Aside.mark()))
    }
}

wrapped_keys!(DeliveryKey, OutboxKey);

impl fmt::Display for DeliveryKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for OutboxKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
