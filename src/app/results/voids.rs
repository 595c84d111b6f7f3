//! Striking a result out, and taking that back. A void ends what the result caused, and nothing
//! else.

use serde::{Deserialize, Serialize};

use super::entering::note_changed_results;
use super::waiting_list;
use crate::app::base::{
    App, News, Noun, Op, Refusal, Result, audit, by_prefix, only_one, plan_record, sign_with_reason,
};
use crate::app::consequences::{catch_up, follow_up};
use crate::app::facts::{self, Outlook};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::Subject;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::domain::voids::VoidKind;
use crate::formats::sheets::Row;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Stage, Void, results};
use crate::store::format::{
    MEASUREMENTS, MeasurementRecord, PlanRecord, SETTLED, Settled, WAITING, WaitingResult,
};
use crate::store::{Change, Records, lookups};

/// The result stays on record, and no longer counts.
#[derive(Default, Serialize, Deserialize)]
pub struct VoidMeasurement {
    pub id: String,
    pub kind: VoidKind,
    pub by: String,
    pub why: String,
}

impl Op for VoidMeasurement {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let mut result = find_result(&app.store, &self.id)?;
        if result.voided.is_some() {
            return Err(Refusal::VoidAlready.into());
        }
        let plan = plan_record(&app.store, result.measurement.plan)?;
        let detail = format!("{}, {}", for_the_audit_log(&result), self.kind);
        audit(
            &mut change,
            &signature,
            "voided measurement",
            plan.id,
            detail,
        )?;
        result.voided = Some(Void {
            signature,
            kind: self.kind,
            place: app.store.next_place()?,
            beams: plan.beam_numbers().collect(),
        });

        let mut news = Vec::new();
        if self.kind == VoidKind::WrongPlan {
            news.push(News::SentToWaiting(result.id));
            news.extend(send_to_waiting(
                &mut change,
                &app.settings().clinic,
                &result,
                &plan,
                now,
            )?);
        }
        news.extend(commit_and_follow_up(app, change, &result, now)?);
        news.extend(what_the_void_still_asks(app, &result)?);
        Ok(news)
    }
}

/// Takes a void back.
#[derive(Serialize, Deserialize)]
pub struct RestoreMeasurement {
    pub id: String,
    pub by: String,
    pub why: String,
}

impl Op for RestoreMeasurement {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let mut result = find_result(&app.store, &self.id)?;
        if result.voided.take().is_none() {
            return Err(Refusal::NotVoid.into());
        }
        take_back_from_waiting(&mut change, &result)?;
        result.restored = Some(app.store.next_place()?);
        let detail = for_the_audit_log(&result);
        audit(
            &mut change,
            &signature,
            "restored measurement",
            result.measurement.plan,
            detail,
        )?;
        commit_and_follow_up(app, change, &result, now)
    }
}

fn for_the_audit_log(result: &MeasurementRecord) -> String {
    let measurement = &result.measurement;
    format!(
        "{} ({}% at {})",
        result.id.short(),
        measurement.gpr,
        measurement.criterion
    )
}

/// Its plan's whole id and a slash may come first.
fn find_result(records: &Records, start: &str) -> Result<MeasurementRecord> {
    if start.contains('/') {
        return by_prefix(records, MEASUREMENTS, Noun::Measurement, start);
    }
    let found = lookups::results_starting_with(records, &start.to_lowercase())?;
    only_one(found, Noun::Measurement, start)
}

/// It waits under the id that it had as a result.
fn send_to_waiting(
    change: &mut Change,
    clinic: &Clinic,
    result: &MeasurementRecord,
    plan: &PlanRecord,
    now: Moment,
) -> Result<Option<News>> {
    let records = change.committed();
    let measurement = &result.measurement;
    let row = Row {
        patient_id: plan.patient_id.clone(),
        beam: match measurement.subject {
            Subject::Plan => String::new(),
            Subject::Beam(number) => format!("#{number}"),
        },
        date: Some(measurement.date),
        device: measurement.device.clone(),
        tolerance: Some(measurement.criterion.tolerance),
        normalisation: Some(measurement.criterion.normalisation),
        dose_threshold: Some(measurement.criterion.dose_threshold),
        gpr: Some(measurement.gpr),
        pdf: result.pdf,
        ..Row::default()
    };
    let matcher = facts::matcher_for_rows(records, [&row], clinic, now)?;
    let waiting = WaitingResult {
        id: result.id.0,
        awaits: waiting_list::awaited_by(records, &row, &matcher)?,
        row,
        problem: format!(
            "it was entered for plan {}, and voided there as another plan's",
            plan.id.short()
        ),
        entered: result.attempt().entered,
        entered_by: result.recorded_by.clone(),
        source: "a void".into(),
        voided_from: Some(plan.id),
    };
    waiting_list::put(change, &waiting, &matcher, now)
}

/// Refused if the result now counts under another plan.
fn take_back_from_waiting(change: &mut Change, voided: &MeasurementRecord) -> Result<()> {
    if let Some(waiting) = change.get(WAITING, voided.id.0)? {
        waiting_list::remove(change, &waiting)?;
    } else if let Some(Settled::Stored { plan, result }) = change.get(SETTLED, voided.id.0)?
        && let Some(moved) = change.get(MEASUREMENTS, (plan, result))?
        && moved.voided.is_none()
    {
        return Err(Refusal::AssignedElsewhere { plan, result }.into());
    }
    Ok(())
}

fn commit_and_follow_up(
    app: &App,
    mut change: Change,
    result: &MeasurementRecord,
    now: Moment,
) -> Result<Vec<News>> {
    let suspended_before = suspended_machines(&Outlook::of(app)?, now);
    change.put_result(result)?;
    note_changed_results(&mut change, result.measurement.plan)?;
    app.commit(change)?;

    let mut news = follow_up(app, now)?;
    // A check that is open again may be overdue.
    news.extend(catch_up(app, now)?);

    let outlook = Outlook::of(app)?;
    let suspended_now = suspended_machines(&outlook, now);
    for before in suspended_before {
        if !suspended_now.contains(&before) {
            let (model, machine) = before;
            news.push(News::SuspensionEnded { model, machine });
        }
    }
    let plan = plan_record(&app.store, result.measurement.plan)?;
    news.extend(reopened_checks(&outlook, &plan.name_in_plan(), now));
    Ok(news)
}

fn suspended_machines(outlook: &Outlook, now: Moment) -> Vec<(ModelId, MachineName)> {
    let mut machines = Vec::new();
    for model in &outlook.models {
        for standing in outlook.standings(&model.summary, now) {
            if standing.stage == Stage::Live && standing.is_suspended() {
                machines.push((model.record.id, standing.machine));
            }
        }
    }
    machines
}

fn reopened_checks(outlook: &Outlook, machine: &MachineName, now: Moment) -> Vec<News> {
    let mut news = Vec::new();
    for model in &outlook.models {
        if model.summary.is_predicting()
            && let Some(kind) = outlook.standing(&model.summary, machine, now).reopened
        {
            news.push(News::CheckReopened {
                model: model.record.id,
                machine: machine.clone(),
                kind,
            });
        }
    }
    news
}

fn what_the_void_still_asks(app: &App, voided: &MeasurementRecord) -> Result<Option<News>> {
    let plan = plan_record(&app.store, voided.measurement.plan)?;
    let attempts = Outlook::of(app)?.attempts(&app.store, &plan)?;
    if attempts
        .iter()
        .any(|attempt| attempt.id == voided.id && attempt.is_unexcused)
    {
        return Ok(Some(News::SetUpErrorNeedsRepeat));
    }
    if results::unreplaced_failures(&attempts)
        .iter()
        .any(|attempt| attempt.id == voided.id)
    {
        return Ok(Some(News::NeedsAnotherResult(plan.id)));
    }
    Ok(None)
}
