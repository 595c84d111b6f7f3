//! Striking a result out, and taking that back. A void ends what the result caused, and washes out nothing else.

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, audit, only_one, refused, sign_with_reason, waiting_list};
use crate::domain::clinic::MachineName;
use crate::domain::gamma::Measurement;
use crate::domain::time::Moment;
use crate::domain::voids::VoidKind;
use crate::formats::sheets::Row;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Attempt, Stage, Void, results};
use crate::store::{
    Change, MEASUREMENTS, MeasurementRecord, SETTLED, Settled, WAITING, WaitingResult,
};

/// The entry stays on record, and no longer counts.
#[derive(Default, Serialize, Deserialize)]
pub struct VoidMeasurement {
    pub id: String,
    pub kind: VoidKind,
    pub by: String,
    pub why: String,
}

impl Op for VoidMeasurement {
    /// What followed.
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let mut record = ops.measurement(&self.id)?;
        if record.voided.is_some() {
            return Err(refused("this measurement is void already"));
        }
        let detail = format!("{}, {}", describe(&record), self.kind);
        audit(
            &mut change,
            &signature,
            "voided measurement",
            record.measurement.plan,
            detail,
        )?;
        let beams = ops
            .plan(&record.measurement.plan.to_string())?
            .beams
            .iter()
            .map(|(number, _)| *number)
            .collect();
        record.voided = Some(Void {
            signature,
            kind: self.kind,
            place: ops.store.next_place()?,
            beams,
        });
        let mut said = Vec::new();
        if self.kind == VoidKind::WrongPlan {
            said = ops.send_to_waiting(&mut change, &record, now)?;
        }
        said.extend(ops.store_and_follow_up(change, &record, now)?);
        said.extend(ops.what_a_void_still_asks(&record)?);
        Ok(said)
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
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let mut record = ops.measurement(&self.id)?;
        if record.voided.take().is_none() {
            return Err(refused("this measurement is not void"));
        }
        ops.take_back_from_waiting(&mut change, &record)?;
        record.restored = Some(ops.store.next_place()?);
        audit(
            &mut change,
            &signature,
            "restored measurement",
            record.measurement.plan,
            describe(&record),
        )?;
        ops.store_and_follow_up(change, &record, now)
    }
}

fn describe(record: &MeasurementRecord) -> String {
    format!(
        "{} ({}% at {})",
        record.id.short(),
        record.measurement.gpr,
        record.measurement.criterion
    )
}

impl Ops {
    fn measurement(&self, id: &str) -> Result<MeasurementRecord> {
        let (prefix, mut found) = (id.to_lowercase(), Vec::new());
        for entry in self.store.entries(MEASUREMENTS, "") {
            let (_, record) = entry?;
            if record.id.to_string().starts_with(&prefix) {
                found.push(record);
            }
        }
        only_one(found, "measurement", id)
    }

    /// It waits under the id that it had as a result.
    fn send_to_waiting(
        &self,
        change: &mut Change,
        record: &MeasurementRecord,
        now: Moment,
    ) -> Result<Vec<String>> {
        let Measurement {
            plan,
            subject,
            device,
            criterion,
            date,
            gpr,
        } = record.measurement.clone();
        let plan = self.plan(&plan.to_string())?;
        let row = Row {
            patient_id: plan.patient_id,
            beam: Option::<i32>::from(subject)
                .map(|number| format!("#{number}"))
                .unwrap_or_default(),
            date: Some(date),
            device,
            tolerance: Some(criterion.tolerance),
            normalisation: Some(criterion.normalisation),
            dose_threshold: Some(criterion.dose_threshold),
            gpr: Some(gpr),
            ..Row::default()
        };
        let settings = self.settings();
        let matcher = self.matcher([""], &settings.clinic, now)?;
        let waiting = WaitingResult {
            id: record.id.0,
            awaits: self.awaited_by(&row, &matcher)?,
            row,
            problem: format!(
                "it was entered for plan {}, and voided there as another plan's",
                plan.id.short()
            ),
            entered: record.attempt().entered,
            entered_by: record.recorded_by.clone(),
            source: "a void".into(),
            voided_from: Some(plan.id),
        };
        let advice = format!(
            "It is waiting for its plan: `psqa measurements assign {} PLAN`.",
            record.id.short()
        );
        Ok([advice]
            .into_iter()
            .chain(waiting_list::put(change, &waiting, &matcher, now)?)
            .collect())
    }

    fn take_back_from_waiting(
        &self,
        change: &mut Change,
        record: &MeasurementRecord,
    ) -> Result<()> {
        if let Some(waiting) = change.get(WAITING, record.id)? {
            waiting_list::remove(change, &waiting)?;
        } else if let Some(Settled::Stored { plan, result }) = change.get(SETTLED, record.id)?
            && change
                .get(MEASUREMENTS, format!("{plan}/{result}"))?
                .is_some_and(|moved| moved.voided.is_none())
        {
            return Err(refused(format!(
                "it has been assigned to plan {} as {}; void that one first",
                plan.short(),
                result.short()
            )));
        }
        Ok(())
    }

    fn store_and_follow_up(
        &self,
        mut change: Change,
        record: &MeasurementRecord,
        now: Moment,
    ) -> Result<Vec<String>> {
        let suspended_before = self.suspended_machines(now)?;
        change.put(MEASUREMENTS, record.key(), record)?;
        self.note_changed_results(&mut change, record.measurement.plan)?;
        self.commit(change)?;
        let mut said = self.follow_up(now)?;
        // A check that is open again may be overdue.
        said.extend(self.catch_up(now)?);
        let suspended_now = self.suspended_machines(now)?;
        for (model, machine) in suspended_before
            .iter()
            .filter(|before| !suspended_now.contains(before))
        {
            said.push(format!(
                "The suspension of model {} on {machine} has ended with its cause: it is live again.",
                model.short()
            ));
        }
        said.extend(self.reopened_checks(record, now)?);
        Ok(said)
    }

    fn suspended_machines(&self, now: Moment) -> Result<Vec<(ModelId, MachineName)>> {
        let (outlook, mut machines) = (self.outlook()?, Vec::new());
        for (record, summary) in &outlook.models {
            for standing in outlook.standings(summary, now) {
                if standing.stage == Stage::Live && standing.is_suspended() {
                    machines.push((record.id, standing.machine));
                }
            }
        }
        Ok(machines)
    }

    fn reopened_checks(&self, result: &MeasurementRecord, now: Moment) -> Result<Vec<String>> {
        let machine = self
            .plan(&result.measurement.plan.to_string())?
            .name_in_plan();
        let (outlook, mut lines) = (self.outlook()?, Vec::new());
        for (record, summary) in outlook
            .models
            .iter()
            .filter(|(_, summary)| summary.is_predicting())
        {
            if let Some(kind) = summary
                .standing(&machine, outlook.circumstances(now))
                .reopened
            {
                lines.push(format!(
                    "The last {kind} of model {} on {machine} rested on a void result, so it is open again. Enter the right result, and run it again.",
                    record.id.short()
                ));
            }
        }
        Ok(lines)
    }

    fn what_a_void_still_asks(&self, record: &MeasurementRecord) -> Result<Option<String>> {
        let plan = self.plan(&record.measurement.plan.to_string())?;
        let attempts = self.attempts(&self.outlook()?, &plan)?;
        let is_this = |attempt: &&Attempt| attempt.id == record.id;
        Ok(
            if attempts
                .iter()
                .find(is_this)
                .is_some_and(|attempt| attempt.is_unexcused)
            {
                Some(
                "A set-up error takes a passing repeat. Until that is entered, a failing result goes on counting."
                    .into(),
            )
            } else if results::unreplaced_failures(&attempts).iter().any(is_this) {
                Some(format!(
                    "Plan {} is not cleared until it has another result in the place of this one.",
                    plan.id.short()
                ))
            } else {
                None
            },
        )
    }
}
