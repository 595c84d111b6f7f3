//! Reads what a QA record says of the treatment: its prescription, beams and approval status.
//! Nothing is judged by these, so whatever cannot be read is left out.

use dicom_dictionary_std::tags;

use super::dataset::Item;
use super::file::{Envelope, MAX_OBJECT_BYTES};
use crate::domain::plan::{Beam, Plan};
use crate::qa::record::{ApprovalStatus, BeamLine, Particulars, Prescription};

/// `plan` is what was read from the same file. None if it was declined.
pub fn read(file: &[u8], plan: Option<&Plan>) -> Particulars {
    let Ok(envelope) = Envelope::open(file) else {
        return Particulars::default();
    };
    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, _) = body.top_level();

    let mut particulars = Particulars {
        approval_status: approval_status(&top),
        ..Particulars::default()
    };
    if let Some(plan) = plan {
        for group in &plan.groups {
            particulars.prescriptions.push(Prescription {
                dose_per_fraction_gy: group.dose_per_fraction_gy,
                fractions: fractions(&top, group.number),
            });
        }
        particulars.beams = plan.beams().map(beam_line).collect();
    }
    particulars
}

fn approval_status(top: &Item) -> Option<ApprovalStatus> {
    match top.code(tags::APPROVAL_STATUS).as_str() {
        "APPROVED" => Some(ApprovalStatus::Approved),
        "UNAPPROVED" => Some(ApprovalStatus::Unapproved),
        "REJECTED" => Some(ApprovalStatus::Rejected),
        _ => None,
    }
}

fn fractions(top: &Item, group_number: i32) -> Option<u32> {
    let integer = |item: &Item, tag| item.integer(tag).ok().flatten();
    let mut groups = top.items(tags::FRACTION_GROUP_SEQUENCE).flatten();
    let group =
        groups.find(|group| integer(group, tags::FRACTION_GROUP_NUMBER) == Some(group_number))?;
    let planned = integer(&group, tags::NUMBER_OF_FRACTIONS_PLANNED)?;
    u32::try_from(planned).ok().filter(|&count| count > 0)
}

fn beam_line(beam: &Beam) -> BeamLine {
    let kind = beam.kind();
    BeamLine {
        number: beam.number,
        name: beam.name.clone(),
        technique: kind.technique.to_string(),
        energy: kind.energy,
        mu: beam.mu,
    }
}
