//! From a plan to its assessment, its report and its deliveries, all in one change.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{Ops, Result};
use crate::{
    assess::{self, Assessment, Basis, Reason, Role, Standing, Verdict},
    dicom::{object::derived_uid, rtplan},
    digest::Digest,
    model::Stage,
    monitor::{Frozen, Selection},
    plan::{Declined, Reading},
    report::Issue,
    settings::Destination,
    store::*,
    time::Moment,
};

pub struct Arrival {
    pub object: Digest,
    /// None for an imported plan.
    pub sender: Option<String>,
    pub received_at: Moment,
}

impl PlanRecord {
    pub(super) fn new(reading: &Reading, arrival: &Arrival) -> Self {
        let identity = reading.identity.clone();
        let beams = || reading.plan.iter().flat_map(|plan| plan.beams());
        Self {
            id: reading.id,
            lineage: identity.lineage(reading.id),
            object: arrival.object,
            sender: arrival.sender.clone(),
            received_at: arrival.received_at,
            patient_id: identity.patient_id,
            patient_name: identity.patient_name,
            plan_label: identity.plan_label,
            plan_name: identity.plan_name,
            plan_date: identity.plan_date,
            sop_instance_uid: identity.sop_instance_uid,
            verification: identity.verification,
            machine: reading.machine_name().map(String::from),
            beams: beams().map(|beam| (beam.number, beam.name.clone())).collect::<BTreeSet<_>>().into_iter().collect(),
            selection: Selection::CERTAIN,
            reports: Vec::new(),
            review: None,
        }
    }
}

impl Ops {
    /// What the node would answer now. It changes nothing.
    pub(super) fn assessment_of(&self, reading: &Reading, now: Moment) -> Result<Assessment> {
        let settings = self.settings();
        let standing = |record: ModelRecord| {
            let role = match record.state.stage {
                _ if record.state.may_clear(now, settings.monthly_grace_days) => {
                    Role::Live { deciding: record.state.deciding().to_vec() }
                }
                Stage::Shadow if record.state.suspension.is_none() => Role::Shadow,
                _ => Role::Suspended,
            };
            Standing { model: record.id, role, added_systems: record.state.added_systems }
        };
        let review = self.store.get(PLANS, reading.id)?.and_then(|record| record.review);
        let basis = Basis {
            purpose: self.store.installation.purpose,
            clinic: settings.clinic.clone(),
            models: self
                .store
                .all(MODELS, "")?
                .into_iter()
                .filter(|record| record.state.is_predicting())
                .map(standing)
                .collect(),
            measured: self
                .attempts(reading.id)?
                .into_iter()
                .map(|attempt| (attempt.measurement.criterion, attempt.measurement.gpr))
                .collect(),
            // By lineage, so that neither sending a plan again nor a small edit draws again.
            draw: Digest::of_parts([
                self.store.installation.sample_key.as_bytes(),
                reading.identity.lineage(reading.id).as_bytes(),
            ])
            .as_fraction(),
            ordered: review.filter(|review| review.orders_measurement).map(|review| review.signature.why),
        };
        let models = self.models_for(&basis, true);
        Ok(assess::assess(reading, basis, &models, now))
    }

    /// None if the current report of this plan already says the same.
    pub(super) fn assess_and_report(
        &self,
        change: &mut Change,
        reading: &Reading,
        arrival: &Arrival,
        now: Moment,
    ) -> Result<Option<Report>> {
        let assessment = self.assessment_of(reading, now)?;
        let mut record = PlanRecord::new(reading, arrival);
        if let Some(known) = change.get(PLANS, reading.id)? {
            record = PlanRecord { selection: known.selection, reports: known.reports, review: known.review, ..record };
        }
        self.freeze(change, &assessment)?;
        let current = change.get(CURRENT, record.lineage)?.map(|id| change.get(PLANS, id)).transpose()?.flatten();
        let previous = current.as_ref().and_then(|plan| Some((plan.id, plan.reports.last()?)));
        if previous
            .is_some_and(|(_, report)| self.assessment_in(report).is_ok_and(|old| old.has_same_result(&assessment)))
        {
            return Ok(None);
        }
        let (mut predecessors, mut went_to) = (Vec::new(), BTreeSet::new());
        if let Some((plan, previous)) = previous {
            let deliveries = self.deliveries_of(plan, previous)?;
            went_to = deliveries.iter().map(|delivery| delivery.destination.clone()).collect();
            predecessors.push(previous.issue.clone());
            // A destination that never got the previous report still holds the one before it.
            if deliveries.iter().any(|delivery| delivery.state != DeliveryState::Delivered) {
                predecessors.extend(previous.predecessors.iter().cloned());
            }
            if previous.verdict == Verdict::LowRisk {
                deliveries.into_iter().try_for_each(|delivery| withdraw(change, delivery, now))?;
            }
        }
        let own_study = || derived_uid(self.store.installation.device, &format!("study {}", record.lineage));
        let study_instance_uid =
            Some(reading.identity.study_instance_uid.clone()).filter(|uid| !uid.is_empty()).unwrap_or_else(own_study);
        let report = Report {
            issue: Issue { uuid: Uuid::new_v4(), at: now, study_instance_uid },
            predecessors,
            verdict: assessment.verdict,
            assessment: self.store.objects.put_json(&assessment)?,
            object: arrival.object,
        };
        let gets_it = |destination: &Destination| {
            went_to.contains(&destination.name) || destination.wants(assessment.machine.as_deref(), report.verdict)
        };
        self.address(change, &assessment, &report, gets_it, now)?;
        if assessment.basis.measured.is_empty() {
            record.selection = Selection::of(&assessment);
        }
        if assessment.verdict == Verdict::LowRisk {
            assessment
                .charted_models()
                .try_for_each(|opinion| change.put(CLEARED, format!("{}/{}", opinion.model, record.id), &now))?;
        }
        record.reports.push(report.clone());
        change.put(CURRENT, record.lineage, &record.id)?;
        change.put(PLANS, record.id, &record)?;
        Ok(Some(report))
    }

    /// Keeps each model's first prediction. A plan that only the demo would predict is no evidence.
    fn freeze(&self, change: &mut Change, assessment: &Assessment) -> Result<()> {
        for opinion in assessment.models.iter().filter(|opinion| opinion.in_scope || opinion.other_version) {
            let key = format!("{}/{}", opinion.model, assessment.id);
            if let (None, Some(frozen)) = (change.get(FROZEN, &key)?, Frozen::of(assessment, opinion)) {
                change.put(FROZEN, key, &frozen)?;
            }
        }
        Ok(())
    }

    /// Queues the report for each destination that gets it, and gives their number.
    pub(super) fn address(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        report: &Report,
        gets_it: impl Fn(&Destination) -> bool,
        now: Moment,
    ) -> Result<usize> {
        if !assessment.identity.has_readable_patient_id() {
            return Ok(0);
        }
        let settings = self.settings();
        let destinations: Vec<&Destination> =
            settings.destinations.iter().filter(|destination| gets_it(destination)).collect();
        for (destination, &format) in destinations
            .iter()
            .flat_map(|destination| destination.formats.iter().map(move |format| (destination, format)))
        {
            let mut delivery = Delivery {
                plan: assessment.id,
                report: report.issue.uuid,
                destination: destination.name.clone(),
                format,
                state: DeliveryState::Pending,
                detail: String::new(),
                attempts: 0,
                queued_at: now,
                finished_at: None,
                object: None,
                form: Form::of(format, &destination.route),
                withdrawn: false,
                outbox_key: format!("{}/{}", destination.name, self.store.next_key()?),
            };
            match change.get(DELIVERIES, delivery.key())? {
                Some(earlier) if earlier.state == DeliveryState::Pending => continue,
                Some(earlier) if earlier.form.fits(&destination.route) => {
                    delivery =
                        Delivery { object: earlier.object, form: earlier.form, attempts: earlier.attempts, ..delivery };
                }
                _ => {}
            }
            change.put(OUTBOX, &delivery.outbox_key, &delivery.key())?;
            change.put(DELIVERIES, delivery.key(), &delivery)?;
        }
        Ok(destinations.len())
    }

    /// Assesses a reported plan again from its stored bytes. The caller has checked that it is current.
    pub(super) fn report_again(&self, change: &mut Change, record: &PlanRecord, now: Moment) -> Result<Option<Report>> {
        let reading = match (self.store.objects.get(record.object), record.reports.last()) {
            (Ok(file), _) => Reading { id: record.id, ..rtplan::read(&file) },
            (Err(StoreError::Damaged(how)), Some(report)) => Reading {
                id: record.id,
                identity: self.assessment_in(report)?.identity,
                plan: Err(Declined::Damaged(how)),
            },
            (Err(error), _) => return Err(error.into()),
        };
        self.assess_and_report(
            change,
            &reading,
            &Arrival { object: record.object, sender: record.sender.clone(), received_at: record.received_at },
            now,
        )
    }

    pub(super) fn is_superseded(&self, record: &PlanRecord) -> Result<bool> {
        Ok(self.store.get(CURRENT, record.lineage)?.is_some_and(|current| current != record.id))
    }

    /// Replaces the plan's current report if it says "low risk" and that no longer holds, or blames a result since voided.
    pub(super) fn correct_report(&self, plan: crate::plan::PlanId, now: Moment) -> Result<Option<Report>> {
        let mut change = self.store.change();
        let Some(record) = change.get(PLANS, plan)? else { return Ok(None) };
        let Some(report) = record.reports.last() else { return Ok(None) };
        let blames_a_result = |reasons: &[Reason]| reasons.iter().any(|reason| reason.code == "measurement_failed");
        if self.is_superseded(&record)?
            || (report.verdict != Verdict::LowRisk && !blames_a_result(&self.assessment_in(report)?.reasons))
        {
            return Ok(None);
        }
        let report = self.report_again(&mut change, &record, now)?;
        self.commit(change)?;
        Ok(report)
    }

    pub(super) fn assessment_in(&self, report: &Report) -> Result<Assessment> {
        Ok(self.store.objects.get_json(report.assessment)?)
    }

    pub(super) fn deliveries_of(&self, plan: crate::plan::PlanId, report: &Report) -> Result<Vec<Delivery>> {
        Ok(self.store.all(DELIVERIES, format!("{plan}/{}/", report.issue.uuid))?)
    }
}

/// An all-clear that no longer holds must not go out, even if its correction would follow.
fn withdraw(change: &mut Change, delivery: Delivery, now: Moment) -> Result<()> {
    if delivery.state == DeliveryState::Delivered {
        return Ok(());
    }
    change.remove(OUTBOX, &delivery.outbox_key);
    let detail = "withdrawn: it was superseded before it went out".into();
    Ok(change.put(
        DELIVERIES,
        delivery.key(),
        &Delivery { state: DeliveryState::Failed, withdrawn: true, detail, finished_at: Some(now), ..delivery.clone() },
    )?)
}
