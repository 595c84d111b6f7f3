//! Delivers reports to a DICOM peer, by C-STORE.

use std::borrow::Cow;

use dicom_dictionary_std::uids;

use super::parcel::{Outcome, Parcel, Probe};
use crate::formats::dicom::dimse::Status;
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::object::{Attributes, EncodeError, SENDING_SYNTAXES};
use crate::formats::dicom::{encapsulated_pdf, secondary_capture, sr};
use crate::net::sender::{Association, ScuError};
use crate::system::settings::{AeTitle, Format, Peer};

pub struct Courier {
    our_title: AeTitle,
    peer: Peer,
    formats: Vec<Format>,
    /// Kept open while there is more to send.
    association: Option<Association>,
}

struct SopClass {
    uid: &'static str,
    name: &'static str,
}

const ENHANCED_SR: SopClass = SopClass {
    uid: sr::CLASSES[0],
    name: "Enhanced SR",
};
const COMPREHENSIVE_SR: SopClass = SopClass {
    uid: sr::CLASSES[1],
    name: "Comprehensive SR",
};
const ENCAPSULATED_PDF: SopClass = SopClass {
    uid: encapsulated_pdf::CLASS,
    name: "Encapsulated PDF",
};
const SECONDARY_CAPTURE: SopClass = SopClass {
    uid: secondary_capture::CLASS,
    name: "Secondary Capture",
};

/// The classes that can carry a format, in our order of preference.
fn classes(format: Format) -> &'static [SopClass] {
    match format {
        Format::Sr => &[ENHANCED_SR, COMPREHENSIVE_SR],
        Format::Pdf => &[ENCAPSULATED_PDF],
        Format::Image => &[SECONDARY_CAPTURE],
        Format::Json => &[],
    }
}

impl Courier {
    pub fn new(our_title: &AeTitle, peer: &Peer, formats: &[Format]) -> Self {
        Self {
            our_title: our_title.clone(),
            peer: peer.clone(),
            formats: formats.to_vec(),
            association: None,
        }
    }

    /// Offers every format, since one may have been queued before the settings changed.
    async fn open(&self) -> Result<Association, ScuError> {
        let syntaxes = SENDING_SYNTAXES.as_slice();
        let mut offers = Vec::new();
        for format in Format::DICOM {
            for class in classes(format) {
                offers.push((class.uid, syntaxes));
            }
        }
        offers.push((uids::VERIFICATION, syntaxes));
        Association::open(&self.our_title, &self.peer, &offers).await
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

    /// The association is put back only while it is known to be sound. After an error it is
    /// dropped, so the next attempt negotiates afresh.
    async fn store(&mut self, parcel: &Parcel) -> Result<Outcome, ScuError> {
        let Ok(report) = Envelope::open(&parcel.bytes) else {
            return Ok(Outcome::Failed("the stored report cannot be read".into()));
        };
        let mut association = match self.association.take() {
            Some(open) => open,
            None => self.open().await?,
        };

        let Some(syntax) = association.syntax_for(&report.sop_class_uid) else {
            let falls_back = report.sop_class_uid == ENHANCED_SR.uid
                && association.syntax_for(COMPREHENSIVE_SR.uid).is_some();
            self.association = Some(association);
            return if falls_back {
                Ok(Outcome::WantsComprehensiveSr)
            } else {
                Err(ScuError::NothingAccepted)
            };
        };
        let body = match body_in(syntax, &report) {
            Ok(body) => body,
            Err(error) => return Ok(Outcome::Failed(error.to_string())),
        };

        let response = association
            .store(&report.sop_class_uid, &report.sop_instance_uid, &body)
            .await;
        match response {
            Ok(receipt) => {
                self.association = Some(association);
                // The peer's comment is not kept: it may name the patient, and an outcome's text
                // reaches the log.
                Ok(outcome_of(receipt.status, &report.sop_instance_uid))
            }
            // The peer took the association, so it may be this report that it aborts or hangs on.
            Err(ScuError::Network(problem)) => Ok(Outcome::StepAside(problem)),
            Err(error) => Err(error),
        }
    }

    pub async fn probe(&mut self) -> Probe {
        let mut association = self.open().await.map_err(|error| error.to_string())?;
        match association.echo().await {
            Ok(receipt) if receipt.status == Status::SUCCESS => {}
            Ok(receipt) => return Err(format!("it answered the echo with {}", receipt.status)),
            // A peer that stores but does not echo is still of use.
            Err(ScuError::NothingAccepted) => {}
            Err(error) => return Err(error.to_string()),
        }

        let mut answers = Vec::new();
        for format in Format::DICOM {
            answers.push((format, self.acceptance(&association, format)));
        }
        association.release().await;
        Ok(answers)
    }

    /// Whether the peer takes a format, in words. An error only if the settings ask for the format.
    fn acceptance(&self, association: &Association, format: Format) -> Result<String, String> {
        let is_wanted = self.formats.contains(&format);
        let accepted = classes(format)
            .iter()
            .find(|class| association.syntax_for(class.uid).is_some());
        match accepted {
            Some(class) if is_wanted => Ok(format!("accepted as {}", class.name)),
            Some(class) => Ok(format!(
                "would be accepted as {}, but is not in its formats",
                class.name
            )),
            None if is_wanted => Err("not accepted".into()),
            None => Ok("not accepted, and not in its formats".into()),
        }
    }

    pub async fn release(&mut self) {
        if let Some(association) = self.association.take() {
            association.release().await;
        }
    }
}

/// The report's data set, converted if it is stored in another transfer syntax.
fn body_in<'a>(syntax: &str, report: &Envelope<'a>) -> Result<Cow<'a, [u8]>, EncodeError> {
    if syntax == report.transfer_syntax {
        return Ok(Cow::Borrowed(report.body));
    }
    let converted = Attributes::from_own(report)?.to_data_set(syntax)?;
    Ok(Cow::Owned(converted))
}

fn outcome_of(status: Status, sop_instance_uid: &str) -> Outcome {
    if status.is_stored() {
        Outcome::Delivered(format!("{status} for {sop_instance_uid}"))
    } else if status.is_out_of_resources() {
        Outcome::StepAside(format!("it is out of resources ({status})"))
    } else {
        Outcome::Failed(format!("it refused the report with {status}"))
    }
}
