//! Hands finished reports to destinations, with one file for each kind.

mod aria;
mod dicom;
mod folder;
mod parcel;

use crate::system::settings::{AeTitle, Destination, Folder, Format, Route};

pub use folder::{make_folder, receipt_names_folder};
pub use parcel::{Outcome, Parcel, Probe};

/// Delivers to one destination, and holds what must last from one report to the next.
pub enum Courier {
    Dicom(Box<dicom::Courier>),
    Folder(Folder, Vec<Format>),
    Aria(Box<aria::Courier>),
}

impl Courier {
    pub fn new(our_title: &AeTitle, destination: &Destination) -> Self {
        let formats = &destination.formats;
        match &destination.route {
            Route::Dicom(peer) => {
                Self::Dicom(Box::new(dicom::Courier::new(our_title, peer, formats)))
            }
            Route::Folder(folder) => Self::Folder(folder.clone(), formats.clone()),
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

    /// Tests the destination without sending a report.
    pub async fn probe(&mut self) -> Probe {
        match self {
            Self::Dicom(courier) => courier.probe().await,
            Self::Folder(folder, formats) => folder::probe(folder, formats).await,
            Self::Aria(courier) => courier.probe().await,
        }
    }

    /// Closes any open connection. Call it when there is nothing more to send.
    pub async fn disconnect(&mut self) {
        if let Self::Dicom(courier) = self {
            courier.release().await;
        }
    }
}
