//! Assessing a plan under the models and settings of the moment, and reporting it.

use std::cell::LazyCell;

use super::decisions::note_lapses;
use super::in_use::models_in_use;
use super::issuing::{self, refresh_and_put_plan};
use crate::app::base::{App, LoadedModels, Result};
use crate::app::complexity::context_of;
use crate::app::facts::{Outlook, assessment_in, basis_of, latest_order, latest_order_in};
use crate::domain::plan::{Declined, NeverCleared, Reading};
use crate::domain::time::{Moment, Stamp};
use crate::formats::dicom::rtplan;
use crate::qa::clearance::Summary;
use crate::qa::complexity::ComplexitySummary;
use crate::qa::verdict::{self, Assessment, Basis, EarlyMetrics, Role, Verdict};
use crate::store::format::indexes::JOURNAL;
use crate::store::format::{
    Arrival, Clearance, DRAWS, Order, PLANS, PREDICTIONS, PlanRecord, Report, SUMMARIES,
};
use crate::store::{Change, Records, StoreError};

pub struct Assessor<'a> {
    pub outlook: Outlook,
    loaded_models: &'a LoadedModels,
    early_metrics: Option<EarlyMetrics>,
    now: Moment,
}

impl<'a> Assessor<'a> {
    /// Whoever is going to report makes it after opening their change, so that no model can be
    /// suspended between this look at the models and the commit.
    pub fn new(app: &'a App, now: Moment) -> Result<Self> {
        Ok(Self {
            outlook: Outlook::of(app)?,
            loaded_models: &app.loaded_models,
            early_metrics: None,
            now,
        })
    }

    /// With metrics that were computed before the change was opened, which is then shorter.
    pub fn knowing(self, metrics: EarlyMetrics) -> Self {
        Self {
            early_metrics: Some(metrics),
            ..self
        }
    }

    /// The verdict that the node would give this plan, without its context. It changes nothing.
    pub fn assess(&self, records: &Records, reading: &Reading) -> Result<Assessment> {
        let record = self.unstored_record(records, reading)?;
        self.assessment_of(records, reading, &record, latest_order(records, &record)?)
    }

    /// All that the node would answer for this plan. It adds nothing to the change.
    pub fn preview(&self, change: &Change, reading: &Reading) -> Result<Assessment> {
        let records = change.committed();
        let mut record = self.unstored_record(records, reading)?;
        let order = latest_order(records, &record)?;
        let mut assessment = self.assessment_of(records, reading, &record, order)?;
        let replaced =
            issuing::plans_replaced_by(change, &record, &reading.identity, !is_rejected(reading))?;
        self.add_context(records, &mut assessment, reading, &mut record, &replaced)?;
        Ok(assessment)
    }

    fn unstored_record(&self, records: &Records, reading: &Reading) -> Result<PlanRecord> {
        let arrival = Arrival {
            object: reading.id.0,
            sender: None,
            received_at: self.now,
        };
        let mut record = PlanRecord::new(reading, &arrival);
        if let Some(stored) = records.get(PLANS, reading.id)? {
            record.measured = stored.measured;
        }
        Ok(record)
    }

    /// Stores the plan's record, its assessment and its report, and queues the report's deliveries.
    /// None if the plan's current report already says the same.
    pub fn assess_and_report(
        &self,
        change: &mut Change,
        reading: &Reading,
        arrival: &Arrival,
    ) -> Result<Option<Report>> {
        let records = change.committed();
        let stored = change.get(PLANS, reading.id)?;
        let has_just_arrived = match &stored {
            Some(stored) => stored.received_at != arrival.received_at || stored.reports.is_empty(),
            None => true,
        };
        let mut record = PlanRecord::new(reading, arrival);
        record.order = records.next_place()?.to_string();
        if let Some(stored) = stored {
            take_over_history(&mut record, stored, has_just_arrived);
        }

        let order = latest_order_in(change, &record)?;
        let mut assessment = self.assessment_of(records, reading, &record, order.clone())?;
        if assessment
            .basis
            .models
            .iter()
            .any(|in_use| in_use.role == Role::Suspended)
        {
            note_lapses(change, &self.outlook, self.now)?;
        }
        freeze_predictions(change, &assessment, &record, reading)?;

        // A rejected plan will not be treated, so it replaces no other plan of its label.
        let may_be_a_replan = has_just_arrived && !is_rejected(reading);
        let replaced =
            issuing::plans_replaced_by(change, &record, &reading.identity, may_be_a_replan)?;
        if let [only] = &replaced[..]
            && says_the_same(records, only, &assessment)
        {
            // Such as the same plan, exported again once it is approved. Its QA record must say so.
            if has_just_arrived && only.object != record.object {
                change.put_plan(&PlanRecord {
                    object: record.object,
                    ..only.clone()
                })?;
            }
            return Ok(None);
        }

        self.add_context(records, &mut assessment, reading, &mut record, &replaced)?;

        let settings = &self.outlook.settings;
        let report =
            issuing::issue_report(change, settings, &assessment, &record, &replaced, self.now)?;
        record.reports.push(report.clone());
        // Once the plan has a result, its chance of being measured must stay what it was then.
        if assessment.basis.measured.is_empty() {
            record.selection = assessment.selection();
        }
        issuing::make_current(change, &record, replaced, may_be_a_replan)?;
        note_draw_and_clearance(change, &assessment, &record)?;
        refresh_and_put_plan(change, &self.outlook, &mut record, order.as_ref())?;
        Ok(Some(report))
    }

    /// The same for a reported plan, from its stored bytes. The caller has checked that it is
    /// current.
    pub fn report_again(&self, change: &mut Change, record: &PlanRecord) -> Result<Option<Report>> {
        let records = change.committed();
        let reading = match (records.objects.get(record.object), record.reports.last()) {
            (Ok(file), _) => Reading {
                id: record.id,
                ..rtplan::read(&file)
            },
            // The new report says that the file is damaged, under the names of the last one.
            (Err(StoreError::Damaged(how)), Some(report)) => Reading {
                id: record.id,
                identity: assessment_in(records, report)?.identity,
                plan: Err(Declined::Damaged(how)),
            },
            (Err(error), _) => return Err(error.into()),
        };
        self.assess_and_report(change, &reading, &record.arrival())
    }

    fn assessment_of(
        &self,
        records: &Records,
        reading: &Reading,
        record: &PlanRecord,
        order: Option<Order>,
    ) -> Result<Assessment> {
        let outlook = &self.outlook;
        let basis = Basis {
            models: models_in_use(outlook, &record.name_in_plan(), self.now),
            ..basis_of(records, outlook, record, reading.plan.as_ref().ok(), order)?
        };
        let models = self.loaded_models.for_basis(records, &basis);
        self.loaded_models.keep(&models, |id| {
            outlook.summary(id).is_some_and(Summary::is_predicting)
        });
        let early = self.early_metrics.as_ref();
        Ok(verdict::assess_with(
            reading, early, basis, &models, self.now,
        ))
    }

    /// Notes the plan's complexity in its record, and its rank and the like in its assessment.
    fn add_context(
        &self,
        records: &Records,
        assessment: &mut Assessment,
        reading: &Reading,
        record: &mut PlanRecord,
        replaced: &[PlanRecord],
    ) -> Result<()> {
        let metrics = &assessment.metrics;
        record.complexity = ComplexitySummary::with_metrics(reading, metrics);
        assessment.context =
            context_of(records, &self.outlook, reading, metrics, record, replaced)?;
        Ok(())
    }
}

/// For a queued plan that results or logs are waiting for. A stored one stays as it is.
pub fn store_unassessed(change: &mut Change, reading: &Reading, arrival: &Arrival) -> Result<()> {
    if change.get(PLANS, reading.id)?.is_none() {
        let mut record = PlanRecord::new(reading, arrival);
        record.order = change.committed().next_place()?.to_string();
        change.put_plan(&record)?;
    }
    Ok(())
}

/// A plan that is sent again keeps all that has happened to it, and moves to the top of the list.
fn take_over_history(record: &mut PlanRecord, stored: PlanRecord, has_just_arrived: bool) {
    record.selection = stored.selection;
    record.reports = stored.reports;
    record.review = stored.review;
    record.measured = stored.measured;
    if !has_just_arrived {
        record.order = stored.order;
    }
}

fn is_rejected(reading: &Reading) -> bool {
    match &reading.plan {
        Ok(plan) => plan.setup.never_cleared.contains(&NeverCleared::Rejected),
        Err(_) => false,
    }
}

fn says_the_same(records: &Records, earlier: &PlanRecord, assessment: &Assessment) -> bool {
    let Some(report) = earlier.reports.last() else {
        return false;
    };
    !earlier.superseded
        && assessment_in(records, report).is_ok_and(|old| old.has_same_result(assessment))
}

/// Keeps each model's first prediction of the plan: only that one is evidence of how well it
/// predicts.
fn freeze_predictions(
    change: &mut Change,
    assessment: &Assessment,
    record: &PlanRecord,
    reading: &Reading,
) -> Result<()> {
    let apertures = LazyCell::new(|| reading.apertures());
    for opinion in &assessment.models {
        // The demo alone predicts other plans, and those are no evidence.
        let is_evidence = opinion.in_scope || opinion.other_version;
        let key = (opinion.model, assessment.id);
        if !is_evidence || change.get(PREDICTIONS, key)?.is_some() {
            continue;
        }
        let place = change.committed().next_place()?;
        let Some(frozen) = assessment.frozen(opinion, record.name_in_plan(), *apertures, place)
        else {
            continue;
        };
        change.put(PREDICTIONS, key, &frozen)?;
        change.put(JOURNAL, (opinion.model, place), &assessment.id)?;

        // A prediction without a result changes no standing, so the cached summary may stay,
        // unless it lacks this machine.
        if let Some(summary) = change.get(SUMMARIES, opinion.model)?
            && summary.machine(&frozen.name_in_plan).is_none()
        {
            change.remove(SUMMARIES, opinion.model);
        }
    }
    Ok(())
}

fn note_draw_and_clearance(
    change: &mut Change,
    assessment: &Assessment,
    record: &PlanRecord,
) -> Result<()> {
    for kin in record.kin_and_replans() {
        change.put(DRAWS, kin, &assessment.basis.draw)?;
    }
    if assessment.verdict == Verdict::LowRisk {
        let stamp = Stamp {
            place: change.committed().next_place()?,
            at: assessment.assessed_at,
        };
        let clearance = Clearance {
            machine: record.name_in_plan(),
            stamp,
        };
        for opinion in assessment.charted_models() {
            change.put_clearance(opinion.model, record.id, &clearance)?;
        }
    }
    Ok(())
}
