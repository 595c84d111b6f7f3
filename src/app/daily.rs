//! The daily check: the stored records are whole, and the reference plans get the same predictions as before.

use serde::{Deserialize, Serialize};

use super::checking::Checked;
use super::standing::by_node;
use super::waiting::MatchWaiting;
use super::{Op, Ops, Result, alerts};
use crate::domain::clinic::MachineName;
use crate::domain::time::{Moment, Stamp};
use crate::formats::dicom::rtplan;
use crate::qa::clearance::terms::Breach;
use crate::qa::clearance::{Act, Cause, Frozen, Stage, Standing, Stop, WayBack};
use crate::qa::verdict::{self, Assessment, Basis, ModelInUse, Role};
use crate::store::{Change, MODELS, ModelRecord, PLANS, PREDICTIONS, StoreError};

/// In points of passing rate. Another processor may round single-precision sums differently.
const SAME_PREDICTION: f64 = 1e-3;

#[derive(Serialize, Deserialize)]
pub struct DailyCheck;

impl Op for DailyCheck {
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let mut findings = ops.check_records(now)?;
        // A summary is only a cache, so once a day it is worked out from the facts again.
        for (record, summary) in ops.outlook()?.models {
            if summary.is_predicting() && ops.model(record.id).is_ok() {
                findings.extend(ops.review_model(record.id, now)?);
            }
        }
        // An import of plans may have been cut short before it matched them.
        MatchWaiting.run(ops, now)?;
        let mut checked = ops.check_before_clearing(now)?;
        checked.passed &= findings.is_empty();
        checked.said.extend(findings);
        Ok(checked)
    }
}

impl Ops {
    /// A lost record could be a suspension or a failed result.
    fn check_records(&self, now: Moment) -> Result<Vec<String>> {
        let Some(damage) = self.store.damage_to_records()? else {
            return Ok(Vec::new());
        };
        let text = StoreError::Damaged(damage.clone()).to_string();
        let mut change = self.store.change();
        alerts::raise(
            &mut change,
            "store_damaged",
            now.date_naive(),
            format!("The daily check failed: {text}."),
            now,
        )?;
        let outlook = self.outlook()?;
        for (record, summary) in &outlook.models {
            for standing in outlook
                .standings(summary, now)
                .into_iter()
                .filter(is_checked_daily)
            {
                self.fail_daily_check(&mut change, record, standing.machine, &damage, now)?;
            }
        }
        self.commit(change)?;
        Ok([vec![text], self.review_models(now)?].concat())
    }

    /// It is on opening that sled drops damaged records. Reading them all takes time, so only a live model calls for it.
    pub fn check_records_if_clearing(&self, now: Moment) -> Result<()> {
        if self
            .outlook()?
            .models
            .iter()
            .any(|(_, summary)| summary.stage() == Stage::Live)
        {
            self.check_records(now)?;
        }
        Ok(())
    }

    /// The part of the daily check that a start-up needs.
    pub fn check_before_clearing(&self, now: Moment) -> Result<Checked> {
        let (mut findings, mut said) = (self.catch_up(now)?, Vec::new());
        let mut change = self.store.change();
        let outlook = self.outlook()?;
        for (record, summary) in &outlook.models {
            for standing in outlook
                .standings(summary, now)
                .into_iter()
                .filter(is_checked_daily)
            {
                let (id, machine) = (record.id.short(), &standing.machine);
                if let Some(hold) = standing
                    .holds
                    .iter()
                    .find(|hold| keeps_it_from_predicting(&hold.cause))
                {
                    findings.push(format!(
                        "Model {id} on {machine} cannot be checked: {}.",
                        hold.cause
                    ));
                    continue;
                }
                if let Err(why) = self.reproduce_reference_set(record, &standing, now)? {
                    findings.push(format!(
                        "Model {id} on {machine} fails the daily check: {why}."
                    ));
                    self.fail_daily_check(&mut change, record, standing.machine, &why, now)?;
                    continue;
                }
                let count = standing
                    .validation
                    .as_ref()
                    .map_or(0, |validation| validation.reference_set.len());
                said.push(format!(
                    "Model {id} on {machine}: all {count} reference plans get the same predictions as before."
                ));
                let last_daily = Some(Stamp {
                    place: self.store.next_place()?,
                    at: now,
                });
                change.put(
                    MODELS,
                    record.id,
                    &ModelRecord {
                        last_daily,
                        ..record.clone()
                    },
                )?;
            }
        }
        self.commit(change)?;
        findings.extend(self.review_models(now)?);
        Ok(Checked {
            passed: findings.is_empty(),
            said: [said, findings].concat(),
            pages: Vec::new(),
        })
    }

    fn fail_daily_check(
        &self,
        change: &mut Change,
        record: &ModelRecord,
        machine: MachineName,
        why: &str,
        now: Moment,
    ) -> Result<()> {
        let stop = Stop::DailyCheck {
            last_passed: record
                .last_daily
                .map(|stamp| stamp.place)
                .unwrap_or_default(),
        };
        if self.model(record.id).is_err() {
            // Without its file the model has no review, which would raise the alert.
            let text = format!(
                "Model {} clears no plan: its file is missing or damaged.",
                record.id.short()
            );
            alerts::raise(
                change,
                "model_suspended",
                format!("{} {}", record.id, now.date_naive()),
                text,
                now,
            )?;
        }
        self.decide(
            change,
            Some(record.id),
            &by_node(why, now),
            Act::Suspended {
                machine: Some(machine),
                stop,
            },
        )
    }

    /// Assesses the reference set again from the files on disk. The inner error says what differs.
    pub(super) fn reproduce_reference_set(
        &self,
        record: &ModelRecord,
        standing: &Standing,
        now: Moment,
    ) -> Result<Result<(), String>> {
        let Ok(model) = self.read_model(record.id) else {
            return Ok(Err("its file is missing or damaged".into()));
        };
        let in_use = ModelInUse {
            model: record.id,
            role: Role::Shadow,
            holds: Vec::new(),
            added_systems: standing.added_systems.clone(),
            // Only the numbers are in question here, not the scope.
            setup_traits: None,
        };
        let basis = Basis::new(
            self.store.installation.purpose,
            self.settings().clinic.clone(),
            vec![in_use],
        );
        let models = [(record.id, model)].into();
        for &plan in standing
            .validation
            .iter()
            .flat_map(|validation| &validation.reference_set)
        {
            let file = self
                .store
                .get(PLANS, plan)?
                .and_then(|plan| self.store.objects.get(plan.object).ok());
            let again = verdict::assess(
                &rtplan::read(&file.unwrap_or_default()),
                basis.clone(),
                &models,
                now,
            );
            let frozen = self
                .store
                .get(PREDICTIONS, format!("{}/{plan}", record.id))?;
            if !frozen.is_some_and(|frozen| has_same_predictions(&frozen, &again)) {
                let reason = again.reasons.first().filter(|_| again.models.is_empty());
                let cause = reason
                    .map(|reason| format!(" ({})", reason.code.replace('_', " ")))
                    .unwrap_or_default();
                return Ok(Err(format!(
                    "reference plan {} no longer gets the same prediction{cause}",
                    plan.short()
                )));
            }
        }
        Ok(Ok(()))
    }
}

/// A machine that has to be revalidated anyway is left alone.
fn is_checked_daily(standing: &Standing) -> bool {
    standing.stage == Stage::Live
        && !standing
            .holds
            .iter()
            .any(|hold| hold.cause.way_back() == WayBack::Revalidate)
}

/// Mending the settings is then all that it takes, so this must not fail the check for good.
fn keeps_it_from_predicting(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Settings(Breach::MachineChanged | Breach::OtherQaDevice)
    )
}

fn has_same_predictions(frozen: &Frozen, again: &Assessment) -> bool {
    let is_close = |a: f64, b: f64| (a - b).abs() <= SAME_PREDICTION;
    frozen.rates.len() == again.predictions.len()
        && again
            .models
            .iter()
            .all(|opinion| opinion.unfamiliar == frozen.unfamiliar)
        && frozen
            .rates
            .iter()
            .zip(&again.predictions)
            .all(|(&(subject, gpr, lower), new)| {
                subject == new.subject && is_close(gpr, new.gpr) && is_close(lower, new.lower)
            })
}
