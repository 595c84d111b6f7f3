//! Delivery by C-STORE.

use dicom_dictionary_std::uids;

use super::{Outcome, Parcel, Probe};
use crate::formats::dicom::dimse::Status;
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::object::{Attributes, SENDING_SYNTAXES};
use crate::formats::dicom::{encapsulated_pdf, secondary_capture, sr};
use crate::net::scu::{Association, Receipt, ScuError};
use crate::system::settings::{AeTitle, Format, Peer};

pub struct Courier {
    own_title: AeTitle,
    peer: Peer,
    formats: Vec<Format>,
    /// Kept open while there is more to send.
    association: Option<Association>,
}

/// In our order of preference, each with its name.
fn classes(format: Format) -> &'static [(&'static str, &'static str)] {
    match format {
        Format::Sr => &[
            (sr::CLASSES[0], "Enhanced SR"),
            (sr::CLASSES[1], "Comprehensive SR"),
        ],
        Format::Pdf => &[(encapsulated_pdf::CLASS, "Encapsulated PDF")],
        Format::Image => &[(secondary_capture::CLASS, "Secondary Capture")],
        Format::Json => &[],
    }
}

impl Courier {
    pub fn new(own_title: &AeTitle, peer: &Peer, formats: &[Format]) -> Self {
        Self {
            own_title: own_title.clone(),
            peer: peer.clone(),
            formats: formats.to_vec(),
            association: None,
        }
    }

    /// Offers every format, since one may have been queued before the settings changed.
    async fn open(&self) -> Result<Association, ScuError> {
        let classes = Format::DICOM
            .into_iter()
            .flat_map(classes)
            .map(|class| class.0)
            .chain([uids::VERIFICATION]);
        Association::open(
            &self.own_title,
            &self.peer,
            &classes
                .map(|class| (class, &SENDING_SYNTAXES[..]))
                .collect::<Vec<_>>(),
        )
        .await
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        match self.store(parcel).await {
            Ok(outcome) => outcome,
            Err(ScuError::NothingAccepted) => Outcome::Failed(format!(
                "it does not accept the format {}; see `psqa check`",
                parcel.format
            )),
            Err(ScuError::Network(problem)) => Outcome::Retry(problem),
        }
    }

    /// After an error the association is dropped, so the next attempt negotiates afresh.
    async fn store(&mut self, parcel: &Parcel) -> Result<Outcome, ScuError> {
        let Ok(report) = Envelope::open(&parcel.bytes) else {
            return Ok(Outcome::Failed("the stored report cannot be read".into()));
        };
        let mut association = match self.association.take() {
            Some(open) => open,
            None => self.open().await?,
        };
        let Some(syntax) = association.syntax_for(&report.sop_class_uid) else {
            let falls_back = report.sop_class_uid == sr::CLASSES[0]
                && association.syntax_for(sr::CLASSES[1]).is_some();
            self.association = Some(association);
            return if falls_back {
                Ok(Outcome::WantsComprehensiveSr)
            } else {
                Err(ScuError::NothingAccepted)
            };
        };
        let converted = (syntax != report.transfer_syntax)
            .then(|| Attributes::from_own(&report)?.to_data_set(syntax));
        let body = match &converted {
            None => report.body,
            Some(Ok(body)) => body,
            Some(Err(error)) => return Ok(Outcome::Failed(error.to_string())),
        };
        // The peer's comment is not kept: it may name the patient, and this text reaches the log.
        let status = match association
            .store(&report.sop_class_uid, &report.sop_instance_uid, body)
            .await
        {
            Ok(receipt) => receipt.status,
            // It took the association, so it may be this report that it aborts or hangs on.
            Err(ScuError::Network(problem)) => return Ok(Outcome::StepAside(problem)),
            Err(error) => return Err(error),
        };
        self.association = Some(association);
        Ok(match status {
            _ if status.is_stored() => {
                Outcome::Delivered(format!("{status} for {}", report.sop_instance_uid))
            }
            _ if status.is_out_of_resources() => {
                Outcome::StepAside(format!("it is out of resources ({status})"))
            }
            _ => Outcome::Failed(format!("it refused the report with {status}")),
        })
    }

    pub async fn probe(&mut self) -> Probe {
        let mut association = self.open().await.map_err(|error| error.to_string())?;
        match association.echo().await {
            // A peer that stores but does not echo is still of use.
            Ok(Receipt {
                status: Status::SUCCESS,
                ..
            })
            | Err(ScuError::NothingAccepted) => {}
            Ok(Receipt { status, .. }) => {
                return Err(format!("it answered the echo with {status}"));
            }
            Err(error) => return Err(error.to_string()),
        }
        let accepted = |format: Format| {
            classes(format)
                .iter()
                .find(|class| association.syntax_for(class.0).is_some())
                .map(|class| format!("accepted as {}", class.1))
        };
        let answer = |format: Format| match accepted(format) {
            Some(how) if self.formats.contains(&format) => Ok(how),
            Some(how) => Ok(format!("would be {how}, but is not in its formats")),
            None if self.formats.contains(&format) => Err("not accepted".into()),
            None => Ok("not accepted, and not in its formats".into()),
        };
        let formats = Format::DICOM
            .into_iter()
            .map(|format| (format, answer(format)))
            .collect();
        association.release().await;
        Ok(formats)
    }

    pub async fn release(&mut self) {
        if let Some(association) = self.association.take() {
            association.release().await;
        }
    }
}
