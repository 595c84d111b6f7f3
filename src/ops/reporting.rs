//! From a plan to its assessment, its report and its deliveries, all in one change.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::{Ops, Result, alerts, consequences::Kin, outbox::Succession, worklist::put_plan};
use crate::{
    assess::{self, Assessment, Basis, Reason, Role, Standing, Verdict},
    clinic::Purpose,
    dicom::{object::derived_uid, rtplan},
    digest::Digest,
    gamma::Criterion,
    model::Stage,
    monitor::{Frozen, Selection},
    plan::{Declined, PlanId, Reading},
    report::Issue,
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
            likeness: reading.likeness(),
            order: String::new(),
            measured: false,
            superseded: false,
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
    pub(super) fn rates(&self, plans: impl IntoIterator<Item = PlanId>) -> Result<Vec<(Criterion, f64)>> {
        let attempts = plans.into_iter().map(|plan| self.attempts(plan)).collect::<Result<Vec<_>>>()?;
        Ok(attempts.iter().flatten().map(|attempt| (attempt.measurement.criterion, attempt.measurement.gpr)).collect())
    }

    /// What the node would answer now. It changes nothing.
    pub(super) fn assessment_of(&self, reading: &Reading, now: Moment) -> Result<Assessment> {
        let lineage = reading.identity.lineage(reading.id);
        let kin = self.kin(&self.store.change(), reading.id, lineage, reading.likeness())?;
        self.assessment_with(reading, kin, now)
    }

    fn assessment_with(&self, reading: &Reading, kin: Kin, now: Moment) -> Result<Assessment> {
        let settings = self.settings();
        let standing = |record: ModelRecord| {
            let role = match record.state.stage {
                _ if record.state.may_clear(now, settings.monthly_grace_days) => {
                    Role::Live { deciding: record.state.deciding().to_vec() }
                }
                Stage::Shadow => Role::Shadow,
                _ => Role::Suspended,
            };
            Standing { model: record.id, role, added_systems: record.state.added_systems }
        };
        let machine = settings.clinic.machine_name(reading.machine_name().unwrap_or_default());
        let concerns = |record: &ModelRecord| {
            record.state.is_predicting()
                && (record.scope.machine(machine).is_some() || self.store.installation.purpose == Purpose::Demo)
        };
        let basis = Basis {
            purpose: self.store.installation.purpose,
            clinic: settings.clinic.clone(),
            models: self.store.all(MODELS, "")?.into_iter().filter(concerns).map(standing).collect(),
            measured: self.rates([reading.id])?,
            related_measured: self.rates(kin.measured)?,
            // By lineage, so that neither sending a plan again nor a small edit draws again.
            draw: Digest::of_parts([
                self.store.installation.sample_key.as_bytes(),
                reading.identity.lineage(reading.id).as_bytes(),
            ])
            .as_fraction(),
            ordered: kin.order.map(|order| order.why),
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
        let mut record = PlanRecord { order: self.store.next_key()?, ..PlanRecord::new(reading, arrival) };
        if let Some(PlanRecord { selection, reports, review, measured, order, received_at, .. }) =
            change.get(PLANS, reading.id)?
        {
            let order = if received_at == arrival.received_at { order } else { record.order };
            record = PlanRecord { selection, reports, review, measured, order, ..record };
        }
        let kin = self.kin(change, record.id, record.lineage, record.likeness)?;
        let assessment = self.assessment_with(reading, kin, now)?;
        self.freeze(change, &assessment)?;
        let current = change.get(CURRENT, record.lineage)?.map(|id| change.get(PLANS, id)).transpose()?.flatten();
        let previous = current.as_ref().and_then(|plan| Some((plan.id, plan.reports.last()?)));
        if previous
            .is_some_and(|(_, report)| self.assessment_in(report).is_ok_and(|old| old.has_same_result(&assessment)))
        {
            return Ok(None);
        }
        let mut succession = Succession::default();
        if let Some((plan, previous)) = previous {
            self.supersede(change, plan, previous, &mut succession, now)?;
        }
        let own_study = || derived_uid(self.store.installation.device, &format!("study {}", record.lineage));
        let study_instance_uid =
            Some(reading.identity.study_instance_uid.clone()).filter(|uid| !uid.is_empty()).unwrap_or_else(own_study);
        let report = Report {
            issue: Issue { uuid: Uuid::new_v4(), at: now, study_instance_uid },
            predecessors: succession.predecessors.clone(),
            verdict: assessment.verdict,
            assessment: self.store.objects.put_json(&assessment)?,
            object: arrival.object,
        };
        self.queue_new_report(change, &assessment, &report, &succession, now)?;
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
        if let Some(earlier) = current.filter(|earlier| earlier.id != record.id) {
            put_plan(change, &PlanRecord { superseded: true, ..earlier })?;
        }
        put_plan(change, &record)?;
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
    pub(super) fn correct_report(&self, plan: PlanId, now: Moment) -> Result<Option<Report>> {
        let mut change = self.store.change();
        let Some(record) = change.get(PLANS, plan)? else { return Ok(None) };
        let Some(report) = record.reports.last() else { return Ok(None) };
        // A damaged assessment is made anew.
        let old = self.assessment_in(report).ok();
        let may_blame_a_result = old.as_ref().is_none_or(|old| old.reasons.iter().any(Reason::is_a_result));
        if self.is_superseded(&record)? || (report.verdict != Verdict::LowRisk && !may_blame_a_result) {
            return Ok(None);
        }
        let new = self.report_again(&mut change, &record, now)?;
        // Whatever the device or level, so that a misspelt name cannot hide a miss.
        if let Some(new) = new.as_ref().filter(|_| report.verdict == Verdict::LowRisk)
            && self.assessment_in(new)?.reasons.iter().any(|reason| reason.code == "measurement_failed")
        {
            for opinion in old.iter().flat_map(Assessment::charted_models) {
                alerts::missed_failure(&mut change, opinion.model, plan, now)?;
            }
        }
        self.commit(change)?;
        Ok(new)
    }

    pub(super) fn assessment_in(&self, report: &Report) -> Result<Assessment> {
        Ok(self.store.objects.get_json(report.assessment)?)
    }
}
