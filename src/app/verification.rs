//! A result that is filed under a verification plan belongs to the plan that it verifies.

use super::{Ops, Result};
use crate::domain::gamma::{Measurement, Subject};
use crate::domain::plan::Plan;
use crate::formats::dicom::rtplan;
use crate::qa::clearance::related::{has_beam_of, is_same_beam};
use crate::store::terms::{patient_term, uid_term};
use crate::store::{PLANS, PlanRecord};

/// A measurement, or why it cannot be stored.
type Matched = std::result::Result<Measurement, String>;

impl Ops {
    /// The measurement as it is, unless it is of a verification plan.
    pub(super) fn on_the_clinical_plan(&self, measurement: Measurement) -> Result<Matched> {
        let Some(record) = self
            .store
            .get(PLANS, measurement.plan)?
            .filter(|record| record.verification)
        else {
            return Ok(Ok(measurement));
        };
        let reading = rtplan::read(&self.store.objects.get(record.object).unwrap_or_default());
        let verification = reading.plan.ok();
        let candidates = self.verified_by(
            &record,
            &reading.identity.verified_plans,
            verification.as_ref(),
        )?;
        let Some((clinical, plan)) = candidates.last() else {
            return Ok(Err(format!(
                "it matches only the verification plan {}, whose clinical plan is not stored; send or import that plan",
                record.id.short()
            )));
        };
        if candidates
            .iter()
            .any(|(other, _)| other.lineage != clinical.lineage)
        {
            let ids: Vec<String> = candidates.iter().map(|(plan, _)| plan.id.short()).collect();
            return Ok(Err(format!(
                "it matches only a verification plan, which could be that of several plans; put the right one's id under psqa_id: {}",
                ids.join(", ")
            )));
        }
        Ok(Ok(
            match subject_in(
                clinical,
                plan.as_ref(),
                &record,
                verification.as_ref(),
                measurement.subject,
            ) {
                Some(subject) => Measurement {
                    plan: clinical.id,
                    subject,
                    ..measurement
                },
                // It stays with the verification plan, from where a failure still follows the beams.
                None => measurement,
            },
        ))
    }

    /// The clinical plans that it names or, if it names none, that have its beams. Oldest first.
    fn verified_by(
        &self,
        record: &PlanRecord,
        uids: &[String],
        verification: Option<&Plan>,
    ) -> Result<Vec<(PlanRecord, Option<Plan>)>> {
        let uids: Vec<&String> = uids.iter().filter(|uid| !uid.is_empty()).collect();
        let mut stored = Vec::new();
        for uid in &uids {
            stored.extend(
                self.plans_with(&uid_term(uid))?
                    .into_iter()
                    .filter(|plan| plan.sop_instance_uid == **uid),
            );
        }
        if let Some(patient) = record.patient_key().filter(|_| uids.is_empty()) {
            stored = self.plans_with(&patient_term(patient))?;
        }
        let (mut with_its_beams, mut only_named) = (Vec::new(), Vec::new());
        for clinical in stored.into_iter().filter(|plan| !plan.verification) {
            let plan = self.stored_plan(&clinical).ok().flatten();
            let shares_beams = plan
                .as_ref()
                .zip(verification)
                .is_some_and(|(a, b)| has_beam_of(a, b, Subject::Plan));
            if shares_beams {
                with_its_beams.push((clinical, plan));
            } else if !uids.is_empty() && clinical.patient_id == record.patient_id {
                // UIDs do get reused, so a phantom's plan must have the beams too.
                only_named.push((clinical, plan));
            }
        }
        // Of several revisions, the one with exactly these apertures was measured.
        if with_its_beams
            .iter()
            .any(|(plan, _)| plan.likeness == record.likeness)
        {
            with_its_beams.retain(|(plan, _)| plan.likeness == record.likeness);
        }
        Ok(if with_its_beams.is_empty() {
            only_named
        } else {
            with_its_beams
        })
    }
}

/// What a result of the verification plan is of in the clinical plan. None if that is several beams, but not all.
fn subject_in(
    clinical: &PlanRecord,
    plan: Option<&Plan>,
    record: &PlanRecord,
    verification: Option<&Plan>,
    subject: Subject,
) -> Option<Subject> {
    if subject == Subject::Plan && record.beams.is_empty() {
        return Some(Subject::Plan);
    }
    let mut numbers = Vec::new();
    for (number, name) in record
        .beams
        .iter()
        .filter(|(number, _)| subject.covers(Subject::Beam(*number)))
    {
        let measured =
            verification.and_then(|plan| plan.beams().find(|beam| beam.number == *number));
        let alike: Vec<i32> = match plan.zip(measured) {
            Some((plan, measured)) => plan
                .beams()
                .filter(|beam| is_same_beam(beam, measured))
                .map(|beam| beam.number)
                .collect(),
            None => Vec::new(),
        };
        // Its apertures tell a beam best. Where they leave a choice, the name and then the number do.
        let choices = clinical
            .beams
            .iter()
            .filter(|(other, _)| alike.is_empty() || alike.contains(other));
        let chosen = match alike[..] {
            [only] => Some(only),
            _ => choices
                .clone()
                .find(|(_, other)| other == name)
                .or(choices.clone().find(|(other, _)| other == number))
                .map(|beam| beam.0),
        };
        numbers.push(chosen?);
    }
    let has_all = clinical
        .beams
        .iter()
        .all(|(number, _)| numbers.contains(number));
    match numbers[..] {
        _ if subject == Subject::Plan && has_all => Some(Subject::Plan),
        [only] => Some(Subject::Beam(only)),
        _ => None,
    }
}
