//! A result that is filed under a verification plan belongs to the plan that it verifies.

use crate::app::base::Result;
use crate::app::facts::stored_plan;
use crate::domain::gamma::{Measurement, Subject};
use crate::domain::plan::Plan;
use crate::formats::dicom::rtplan;
use crate::qa::clearance::related::has_beam_of;
use crate::qa::entry::verified::{Beams, subject_in_clinical_plan};
use crate::store::format::{PLANS, PlanRecord, Term};
use crate::store::{Records, search};

/// A measurement, or the problem with which it has to wait.
type Matched = Result<Measurement, String>;

/// A stored plan with its beams, if those can be read.
struct ReadPlan {
    record: PlanRecord,
    plan: Option<Plan>,
}

impl ReadPlan {
    fn beams(&self) -> Beams<'_> {
        Beams {
            numbers_and_names: &self.record.beams,
            plan: self.plan.as_ref(),
        }
    }

    fn has_beam_of(&self, other: &Self) -> bool {
        match (&self.plan, &other.plan) {
            (Some(plan), Some(other)) => has_beam_of(plan, other, Subject::Plan),
            _ => false,
        }
    }
}

/// The measurement as it is, unless it is of a verification plan.
pub fn on_the_clinical_plan(records: &Records, measurement: Measurement) -> Result<Matched> {
    let record = match records.get(PLANS, measurement.plan)? {
        Some(record) if record.verification => record,
        _ => return Ok(Ok(measurement)),
    };
    let reading = rtplan::read(&records.objects.get(record.object).unwrap_or_default());
    let verification = ReadPlan {
        record,
        plan: reading.plan.ok(),
    };
    let candidates = verified_by(records, &verification, &reading.identity.verified_plans)?;

    let Some(clinical) = candidates.last() else {
        return Ok(Err(format!(
            "it matches only the verification plan {}, whose clinical plan is not stored; send or \
             import that plan",
            verification.record.id.short()
        )));
    };
    if candidates
        .iter()
        .any(|other| other.record.lineage != clinical.record.lineage)
    {
        let ids: Vec<String> = candidates
            .iter()
            .map(|plan| plan.record.id.short())
            .collect();
        return Ok(Err(format!(
            "it matches only a verification plan, which could be that of several plans; put the \
             right one's id under psqa_id: {}",
            ids.join(", ")
        )));
    }

    match subject_in_clinical_plan(clinical.beams(), verification.beams(), measurement.subject) {
        Some(subject) => Ok(Ok(Measurement {
            plan: clinical.record.id,
            subject,
            ..measurement
        })),
        // It stays with the verification plan. A failure there still follows the beams.
        None => Ok(Ok(measurement)),
    }
}

/// The clinical plans that the verification plan names by `uids` or, if it names none, that have
/// its beams. Oldest first.
fn verified_by(
    records: &Records,
    verification: &ReadPlan,
    uids: &[String],
) -> Result<Vec<ReadPlan>> {
    let uids: Vec<&String> = uids.iter().filter(|uid| !uid.is_empty()).collect();
    let mut stored = Vec::new();
    for uid in &uids {
        let mut plans = search::plans_with(records, &Term::uid(uid))?;
        plans.retain(|plan| plan.sop_instance_uid == **uid);
        stored.extend(plans);
    }
    if uids.is_empty()
        && let Some(patient) = verification.record.patient_key()
    {
        stored = search::plans_with(records, &Term::patient(patient))?;
    }

    let mut with_its_beams = Vec::new();
    let mut only_named = Vec::new();
    for record in stored.into_iter().filter(|record| !record.verification) {
        let plan = stored_plan(records, &record).ok().flatten();
        let clinical = ReadPlan { record, plan };
        if clinical.has_beam_of(verification) {
            with_its_beams.push(clinical);
        } else if !uids.is_empty() && clinical.record.patient_id == verification.record.patient_id {
            // UIDs do get reused, so a UID alone is believed only within one patient.
            only_named.push(clinical);
        }
    }
    if with_its_beams.is_empty() {
        return Ok(only_named);
    }

    // Of several revisions, the one with exactly these apertures was measured.
    let is_exact = |clinical: &ReadPlan| clinical.record.likeness == verification.record.likeness;
    if with_its_beams.iter().any(is_exact) {
        with_its_beams.retain(is_exact);
    }
    Ok(with_its_beams)
}
