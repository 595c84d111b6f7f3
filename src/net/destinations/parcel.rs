//! What is handed to a destination, and what comes back.

use uuid::Uuid;

use crate::formats::report::{Document, Issue};
use crate::store::format::DeliveryKey;
use crate::store::format::deliveries::DocumentKind;
use crate::system::settings::Format;

/// One report or QA record in one format.
#[derive(Debug, Clone)]
pub struct Parcel {
    pub key: DeliveryKey,
    pub kind: DocumentKind,
    /// It says that a QA record is outdated.
    pub is_notice: bool,
    pub format: Format,
    pub bytes: Vec<u8>,
    /// An earlier attempt may have got through.
    pub is_repeat: bool,
    /// For a QA record, its cover.
    pub document: Document,
    pub issue: Issue,
    /// The reports that this one replaces.
    pub supersedes: Vec<Uuid>,
}

impl Parcel {
    /// What ends its file's name, so that a QA record is not taken for the report.
    pub fn name_ending(&self) -> &'static str {
        match self.kind {
            DocumentKind::Report => "",
            DocumentKind::Record if self.is_notice => "_QA-record-OUTDATED",
            DocumentKind::Record => "_QA-record",
        }
    }
}

/// How one attempt at a delivery ended. Where it failed, the text says why.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The text is the receipt.
    Delivered(String),
    /// The destination takes nothing just now. The report keeps its place in the queue, and the
    /// same bytes are tried again.
    Retry(String),
    /// The trouble may lie with this report alone. It is tried again after the others.
    StepAside(String),
    /// It needs a person.
    Failed(String),
    /// The peer does not take Enhanced SR, but would take the report as Comprehensive SR.
    WantsComprehensiveSr,
}

/// The result of testing a destination. An error if it cannot be reached at all. Otherwise, for
/// each format, how it would be taken or why it would not.
pub type Probe = Result<Vec<(Format, Result<String, String>)>, String>;
