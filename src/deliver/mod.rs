//! Hands finished reports to destinations, with one file for each kind.

mod dicom;

use crate::{
    plan::Identity,
    report::Issue,
    settings::{AeTitle, Destination, Format, Route},
};

/// One report in one format.
#[derive(Debug, Clone)]
pub struct Parcel {
    /// Its delivery's key in the store.
    pub key: String,
    pub format: Format,
    pub bytes: Vec<u8>,
    pub identity: Identity,
    pub issue: Issue,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// With the receipt.
    Delivered(String),
    /// It may pass by itself, so the same bytes are tried again.
    Retry(String),
    /// It needs a person.
    Failed(String),
    WantsComprehensiveSr,
}

/// What a destination said when asked, for each of its formats.
pub type Probe = Result<Vec<(Format, Result<String, String>)>, String>;

pub enum Courier {
    Dicom(dicom::Courier),
}

impl Courier {
    pub fn new(own_title: &AeTitle, destination: &Destination) -> Self {
        match &destination.route {
            Route::Dicom(peer) => Self::Dicom(dicom::Courier::new(own_title, peer, &destination.formats)),
        }
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        match self {
            Self::Dicom(courier) => courier.deliver(parcel).await,
        }
    }

    /// Sends no report.
    pub async fn probe(&mut self) -> Probe {
        match self {
            Self::Dicom(courier) => courier.probe().await,
        }
    }

    /// Lets go of any connection, for there is nothing more to send.
    pub async fn rest(&mut self) {
        match self {
            Self::Dicom(courier) => courier.release().await,
        }
    }
}
