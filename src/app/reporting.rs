//! From a plan to its assessment, its report and its deliveries, all in one change.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::outbox::Succession;
use super::standing::Outlook;
use super::{Ops, Result};
use crate::domain::clinic::{MachineName, Purpose};
use crate::domain::digest::Digest;
use crate::domain::plan::{Declined, NeverCleared, Reading};
use crate::domain::time::{Moment, Stamp};
use crate::formats::dicom::object::derived_uid;
use crate::formats::dicom::rtplan;
use crate::formats::report::Issue;
use crate::qa::clearance::{Cause, Selection, Stage};
use crate::qa::verdict::{self, Assessment, Basis, ModelInUse, Role, Verdict};
use crate::store::terms::put_plan;
use crate::store::{
    CLEARANCES, CURRENT, Change, Clearance, DRAWS, LABELS, Order, PLANS, PREDICTIONS, PlanRecord,
    Report, SUMMARIES, StoreError,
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
            awaits_measurement: false,
            superseded: false,
            replaced_by: None,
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
            beams: beams()
                .map(|beam| (beam.number, beam.name.clone()))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            selection: Selection::CERTAIN,
            reports: Vec::new(),
            review: None,
        }
    }
}

impl Ops {
    /// What the node would answer now. It changes nothing.
    pub(super) fn assessment_of(&self, reading: &Reading, now: Moment) -> Result<Assessment> {
        let arrival = Arrival {
            object: reading.id.0,
            sender: None,
            received_at: now,
        };
        let measured = self
            .store
            .get(PLANS, reading.id)?
            .is_some_and(|stored| stored.measured);
        let record = PlanRecord {
            measured,
            ..PlanRecord::new(reading, &arrival)
        };
        self.assessment_under(
            &self.outlook()?,
            reading,
            &record,
            self.order_of(None, &record)?,
            now,
        )
    }

    fn assessment_under(
        &self,
        outlook: &Outlook,
        reading: &Reading,
        record: &PlanRecord,
        order: Option<Order>,
        now: Moment,
    ) -> Result<Assessment> {
        let basis = Basis {
            models: models_in_use(outlook, &record.name_in_plan(), now),
            ..self.basis_of(outlook, record, reading.plan.as_ref().ok(), order)?
        };
        let models = self.models_for(&basis);
        self.keep_loaded(&models, outlook);
        Ok(verdict::assess(reading, basis, &models, now))
    }

    /// None if the current report of this plan already says the same.
    pub(super) fn assess_and_report(
        &self,
        change: &mut Change,
        reading: &Reading,
        arrival: &Arrival,
        now: Moment,
    ) -> Result<Option<Report>> {
        let outlook = self.outlook()?;
        let mut record = PlanRecord {
            order: self.store.next_key()?,
            ..PlanRecord::new(reading, arrival)
        };
        let mut has_just_arrived = true;
        if let Some(stored) = change.get(PLANS, reading.id)? {
            has_just_arrived =
                stored.received_at != arrival.received_at || stored.reports.is_empty();
            let PlanRecord {
                selection,
                reports,
                review,
                measured,
                order,
                ..
            } = stored;
            let order = if has_just_arrived {
                record.order
            } else {
                order
            };
            record = PlanRecord {
                selection,
                reports,
                review,
                measured,
                order,
                ..record
            };
        }
        let order = self.order_of(Some(change), &record)?;
        let assessment = self.assessment_under(&outlook, reading, &record, order.clone(), now)?;
        if assessment
            .basis
            .models
            .iter()
            .any(|in_use| in_use.role == Role::Suspended)
        {
            self.note_lapses(change, &outlook, now)?;
        }
        self.freeze(change, &assessment, &record, reading)?;

        let mut earlier: Vec<PlanRecord> = self
            .current_revision(change, &record)?
            .into_iter()
            .collect();
        if has_just_arrived {
            let replanned = self.plan_replaced_by(change, reading, &record)?;
            earlier.extend(
                replanned.filter(|plan| earlier.iter().all(|revision| revision.id != plan.id)),
            );
        }
        if let [only] = &earlier[..]
            && self.says_the_same(only, &assessment)
        {
            return Ok(None);
        }
        let report = self.issue_report(change, &assessment, &record, &earlier, now)?;
        record.reports.push(report.clone());
        if assessment.basis.measured.is_empty() {
            record.selection = assessment.selection();
        }
        self.make_current(
            change,
            &record,
            earlier,
            has_just_arrived && !is_rejected(reading),
        )?;
        self.note_clearance_and_draw(change, &assessment, &record)?;
        self.put_with_its_state(change, &outlook, record, order.as_ref())?;
        Ok(Some(report))
    }

    fn current_revision(&self, change: &Change, record: &PlanRecord) -> Result<Option<PlanRecord>> {
        Ok(change
            .get(CURRENT, record.lineage)?
            .map(|id| change.get(PLANS, id))
            .transpose()?
            .flatten())
    }

    /// The earlier plan with this patient and label, of which this one is a replan. A rejected plan replaces none.
    fn plan_replaced_by(
        &self,
        change: &Change,
        reading: &Reading,
        record: &PlanRecord,
    ) -> Result<Option<PlanRecord>> {
        let Some(key) = record.label_key().filter(|_| !is_rejected(reading)) else {
            return Ok(None);
        };
        let Some(earlier) = change
            .get(LABELS, key)?
            .map(|id| change.get(PLANS, id))
            .transpose()?
            .flatten()
        else {
            return Ok(None);
        };
        // It may have been given another label since.
        if earlier.superseded || earlier.label_key() != Some(key) {
            return Ok(None);
        }
        // Two hospitals can give one id to two patients.
        let assessed = earlier
            .reports
            .last()
            .and_then(|report| self.assessment_in(report).ok());
        let issuers = [
            assessed
                .as_ref()
                .map_or("", |old| &old.identity.issuer_of_patient_id),
            &reading.identity.issuer_of_patient_id,
        ];
        let is_another_patient = issuers[0] != issuers[1] && !issuers.contains(&"");
        Ok((!is_another_patient).then_some(earlier))
    }

    fn says_the_same(&self, earlier: &PlanRecord, assessment: &Assessment) -> bool {
        let old = earlier
            .reports
            .last()
            .and_then(|report| self.assessment_in(report).ok());
        !earlier.superseded && old.is_some_and(|old| old.has_same_result(assessment))
    }

    /// Stores the assessment, and queues its report in the place of the earlier plans' reports.
    fn issue_report(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        record: &PlanRecord,
        earlier: &[PlanRecord],
        now: Moment,
    ) -> Result<Report> {
        let mut succession = Succession::default();
        // A report's face names its first predecessor, which should be one that is still current.
        let (current, replaced): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|plan| !plan.superseded);
        for plan in current.into_iter().chain(replaced) {
            if let Some(previous) = plan.reports.last() {
                self.supersede(change, plan.id, previous, &mut succession, now)?;
            }
        }
        let study_instance_uid = match assessment.identity.study_instance_uid.as_str() {
            "" => derived_uid(
                self.store.installation.device,
                &format!("study {}", record.lineage),
            ),
            stated => stated.into(),
        };
        let report = Report {
            issue: Issue {
                uuid: Uuid::new_v4(),
                at: now,
                study_instance_uid,
            },
            predecessors: succession.predecessors.clone(),
            verdict: assessment.verdict,
            assessment: self.store.objects.put_json(assessment)?,
            object: record.object,
        };
        self.queue_new_report(change, assessment, &report, &succession, now)?;
        Ok(report)
    }

    fn make_current(
        &self,
        change: &mut Change,
        record: &PlanRecord,
        earlier: Vec<PlanRecord>,
        takes_the_label: bool,
    ) -> Result<()> {
        change.put(CURRENT, record.lineage, &record.id)?;
        if let Some(key) = record.label_key()
            && (takes_the_label || change.get(LABELS, key)?.is_none())
        {
            change.put(LABELS, key, &record.id)?;
        }
        for plan in earlier.into_iter().filter(|plan| plan.id != record.id) {
            put_plan(
                change,
                &PlanRecord {
                    superseded: true,
                    replaced_by: Some(record.id),
                    awaits_measurement: false,
                    ..plan
                },
            )?;
        }
        Ok(())
    }

    fn note_clearance_and_draw(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        record: &PlanRecord,
    ) -> Result<()> {
        for kin in record.kin_and_replans() {
            change.put(DRAWS, kin, &assessment.basis.draw)?;
        }
        if assessment.verdict == Verdict::LowRisk {
            let stamp = Stamp {
                place: self.store.next_place()?,
                at: assessment.assessed_at,
            };
            for opinion in assessment.charted_models() {
                let clearance = Clearance {
                    machine: record.name_in_plan(),
                    stamp,
                };
                change.put(
                    CLEARANCES,
                    format!("{}/{}", opinion.model, record.id),
                    &clearance,
                )?;
            }
        }
        Ok(())
    }

    /// Keeps each model's first prediction. A plan that only the demo would predict is no evidence.
    fn freeze(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        record: &PlanRecord,
        reading: &Reading,
    ) -> Result<()> {
        for opinion in assessment
            .models
            .iter()
            .filter(|opinion| opinion.in_scope || opinion.other_version)
        {
            let key = format!("{}/{}", opinion.model, assessment.id);
            if change.get(PREDICTIONS, &key)?.is_some() {
                continue;
            }
            if let Some(frozen) = assessment.frozen(
                opinion,
                record.name_in_plan(),
                reading.apertures(),
                self.store.next_place()?,
            ) {
                change.put(PREDICTIONS, key, &frozen)?;
                // A prediction without a result changes no standing, but a new name needs its line in the summary.
                let summary = change.get(SUMMARIES, opinion.model)?;
                if summary.is_some_and(|summary| summary.machine(&frozen.name_in_plan).is_none()) {
                    change.remove(SUMMARIES, opinion.model);
                }
            }
        }
        Ok(())
    }

    /// Assesses a reported plan again from its stored bytes. The caller has checked that it is current.
    pub(super) fn report_again(
        &self,
        change: &mut Change,
        record: &PlanRecord,
        now: Moment,
    ) -> Result<Option<Report>> {
        let reading = match (self.store.objects.get(record.object), record.reports.last()) {
            (Ok(file), _) => Reading {
                id: record.id,
                ..rtplan::read(&file)
            },
            (Err(StoreError::Damaged(how)), Some(report)) => Reading {
                id: record.id,
                identity: self.assessment_in(report)?.identity,
                plan: Err(Declined::Damaged(how)),
            },
            (Err(error), _) => return Err(error.into()),
        };
        let arrival = Arrival {
            object: record.object,
            sender: record.sender.clone(),
            received_at: record.received_at,
        };
        self.assess_and_report(change, &reading, &arrival, now)
    }

    /// An imported plan is superseded too, once another revision of it is reported.
    pub(super) fn is_superseded(&self, record: &PlanRecord) -> Result<bool> {
        Ok(record.superseded
            || self
                .store
                .get(CURRENT, record.lineage)?
                .is_some_and(|current| current != record.id))
    }

    pub(super) fn assessment_in(&self, report: &Report) -> Result<Assessment> {
        Ok(self.store.objects.get_json(report.assessment)?)
    }
}

fn is_rejected(reading: &Reading) -> bool {
    reading
        .plan
        .as_ref()
        .is_ok_and(|plan| plan.setup.never_cleared.contains(&NeverCleared::Rejected))
}

/// The models that are live or in shadow for plans that name this machine, each with its standing there.
fn models_in_use(outlook: &Outlook, name: &MachineName, now: Moment) -> Vec<ModelInUse> {
    let machine = outlook.settings.clinic.machine_name(name.as_str());
    let mut models = Vec::new();
    for (record, summary) in &outlook.models {
        let name = match (record.scope.machine(machine), summary.machines.first()) {
            (Some(_), _) => name,
            // The demo shows a prediction for a plan of any machine, and never clears it.
            (None, Some(first)) if outlook.purpose == Purpose::Demo => &first.name,
            (None, _) => continue,
        };
        let standing = summary.standing(name, outlook.circumstances(now));
        let role = match standing.stage {
            Stage::Trained | Stage::Retired => continue,
            Stage::Shadow => Role::Shadow,
            // The verdict holds the settings to the model's terms by itself, so that it can be computed again.
            Stage::Live if standing.validation.is_some() && !standing.is_suspended() => {
                Role::Live {
                    deciding: summary.deciding().to_vec(),
                }
            }
            Stage::Live => Role::Suspended,
        };
        let causes = standing
            .holds
            .iter()
            .map(|hold| &hold.cause)
            .filter(|cause| !matches!(cause, Cause::Settings(_)));
        let mut holds: Vec<String> = causes
            .filter(|_| role == Role::Suspended)
            .map(Cause::for_a_report)
            .collect();
        holds.dedup();
        models.push(ModelInUse {
            model: record.id,
            role,
            holds,
            added_systems: standing.added_systems,
            setup_traits: record.scope.setup_traits.clone(),
        });
    }
    models
}
