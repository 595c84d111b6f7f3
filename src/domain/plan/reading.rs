//! What came of reading a received object, and the keys by which copies of a plan are recognised.

use std::collections::BTreeSet;

use super::beam::Beam;
use super::declined::Declined;
use super::identity::{Identity, PlanId};
use super::treatment::Plan;
use crate::domain::digest::Digest;
use crate::domain::names::{MachineName, TreatmentSite};

/// A received object. It has an id and an identity even if its plan was declined.
#[derive(Debug, Clone)]
pub struct Reading {
    pub id: PlanId,
    pub identity: Identity,
    pub plan: Result<Plan, Declined>,
}

impl Reading {
    /// A key that one patient's copies of a plan share, whatever their UIDs, names and MU.
    ///
    /// None if the plan was declined, or its patient id cannot be read.
    pub fn likeness(&self) -> Option<Digest> {
        if !self.identity.has_readable_patient_id() {
            return None;
        }
        let beam_hashes = self.beam_hashes()?;
        let parts = [&self.identity.patient_id].into_iter().chain(&beam_hashes);
        Some(Digest::of_parts(parts))
    }

    /// A key that all copies of a plan share, even under another patient. None if it was declined.
    pub fn apertures(&self) -> Option<Digest> {
        self.beam_hashes().map(Digest::of_parts)
    }

    /// The machine of the first treatment beam, as the plan spells it. A declined plan has no
    /// beams, so there the identity's machine stands in.
    pub fn machine_name(&self) -> Option<&MachineName> {
        let first_beam = self.plan.as_ref().ok().and_then(|plan| plan.beams().next());
        let name = match first_beam {
            Some(beam) => &beam.machine_name,
            None => &self.identity.treatment_machine,
        };
        if name.is_empty() { None } else { Some(name) }
    }

    /// The treatment site that the plan itself names. None if it was declined.
    pub fn stated_site(&self) -> Option<&TreatmentSite> {
        self.plan.as_ref().ok()?.setup.treatment_site.as_ref()
    }

    /// A set, so that the order of the beams does not count.
    fn beam_hashes(&self) -> Option<BTreeSet<String>> {
        let plan = self.plan.as_ref().ok()?;
        Some(
            plan.beams()
                .map(|beam| hash_of_leaves(beam).to_string())
                .collect(),
        )
    }
}

/// Hashes the leaf positions in hundredths of a millimetre, which survive an export's rounding.
fn hash_of_leaves(beam: &Beam) -> Digest {
    let mut positions = Vec::new();
    for point in &beam.control_points {
        for leaves_mm in &point.leaves_mm {
            let hundredths = leaves_mm.iter().map(|mm| (100.0 * mm).round() as i32);
            positions.extend(hundredths.map(i32::to_le_bytes));
        }
    }
    Digest::of(positions.as_flattened())
}
