//! Hands finished reports to destinations, with one file for each kind.

mod aria;
mod dicom;
mod folder;

use uuid::Uuid;

use crate::formats::report::{Document, Issue};
use crate::system::settings::{AeTitle, Destination, Folder, Format, Route};

pub use folder::{make_folder, receipt_names_folder};

/// One report in one format.
#[derive(Debug, Clone)]
pub struct Parcel {
    /// Its delivery's key in the store.
    pub key: String,
    pub format: Format,
    pub bytes: Vec<u8>,
    /// An earlier attempt may have got through.
    pub is_repeat: bool,
    pub document: Document,
    pub issue: Issue,
    /// The reports that this one replaces.
    pub supersedes: Vec<Uuid>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// With the receipt.
    Delivered(String),
    /// The destination takes nothing just now. The report keeps its place, and the same bytes are tried again.
    Retry(String),
    /// The trouble may lie with this report alone. It is tried again after the others.
    StepAside(String),
    /// It needs a person.
    Failed(String),
    WantsComprehensiveSr,
}

/// What a destination said when asked, for each of its formats.
pub type Probe = Result<Vec<(Format, Result<String, String>)>, String>;

pub enum Courier {
    Dicom(Box<dicom::Courier>),
    Folder(Folder, Vec<Format>),
    Aria(Box<aria::Courier>),
}

impl Courier {
    pub fn new(own_title: &AeTitle, destination: &Destination) -> Self {
        match &destination.route {
            Route::Dicom(peer) => Self::Dicom(Box::new(dicom::Courier::new(
                own_title,
                peer,
                &destination.formats,
            ))),
            Route::Folder(folder) => Self::Folder(folder.clone(), destination.formats.clone()),
            Route::Aria(aria) => Self::Aria(Box::new(aria::Courier::new(aria))),
        }
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        match self {
            Self::Dicom(courier) => courier.deliver(parcel).await,
            Self::Folder(folder, _) => folder::deliver(folder, parcel).await,
            Self::Aria(courier) => courier.deliver(parcel).await,
        }
    }

    /// Sends no report.
    pub async fn probe(&mut self) -> Probe {
        match self {
            Self::Dicom(courier) => courier.probe().await,
            Self::Folder(folder, formats) => folder::probe(folder, formats).await,
            Self::Aria(courier) => courier.probe().await,
        }
    }

    /// Lets go of any connection, for there is nothing more to send.
    pub async fn rest(&mut self) {
        if let Self::Dicom(courier) = self {
            courier.release().await;
        }
    }
}
