//! How a model loses the right to clear plans: daily and monthly checks, drift, events and a person's word.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{NODE, Op, Ops, Result, alerts, audit, lifecycle::revalidation_advice, refused, sign, sign_with_reason};
use crate::{
    assess::{self, Basis, Role, Standing},
    dicom::rtplan,
    model::{Cause, Model, Stage, Suspension},
    monitor::{self, Charts, Followed, Frozen, MONTHLY_PLANS, MONTHLY_POINTS, Monthly, Observed, Selection},
    plan::PlanningSystem,
    settings::known_machines,
    store::{Change, FROZEN, MODELS, ModelRecord, PLANS, Signature, StoreError},
    time::Moment,
};

/// In points of passing rate. Another processor may round single-precision sums differently.
const SAME_PREDICTION: f64 = 1e-3;

/// A model, and all that it has predicted here.
pub(super) struct Watch {
    pub record: ModelRecord,
    pub model: Arc<Model>,
    pub followed: Vec<Followed>,
    pub observed: Vec<Observed>,
}

impl Watch {
    pub fn knows(&self, system: &PlanningSystem) -> bool {
        self.record.scope.planning_systems.contains(system) || self.record.state.added_systems.contains(system)
    }

    pub fn in_scope(&self) -> Vec<&Observed> {
        self.observed.iter().filter(|plan| self.knows(&plan.frozen.planning_system)).collect()
    }

    fn is_since_validation(&self, moment: Moment) -> bool {
        self.record.state.validation.as_ref().is_none_or(|validation| moment > validation.at)
    }

    pub fn since_validation(&self) -> Vec<&Observed> {
        self.in_scope().into_iter().filter(|plan| self.is_since_validation(plan.recorded_at)).collect()
    }

    pub fn predicted_since_validation(&self) -> Vec<&Followed> {
        self.followed
            .iter()
            .filter(|plan| self.is_since_validation(plan.frozen.at) && self.knows(&plan.frozen.planning_system))
            .collect()
    }

    pub fn charts(&self) -> Charts {
        let predicted: Vec<&Frozen> = self.predicted_since_validation().into_iter().map(|plan| &plan.frozen).collect();
        Charts::of(&self.model.card, &predicted, &self.since_validation())
    }

    /// How reference plans that were measured again have changed, if any has.
    pub fn failed_monthly(&self) -> Option<String> {
        let list: Vec<String> = self.monthly()?.deviations.iter().map(ToString::to_string).collect();
        (!list.is_empty())
            .then(|| format!("reference plans changed by more than {MONTHLY_POINTS} points ({})", list.join("; ")))
    }

    pub fn monthly(&self) -> Option<Monthly> {
        Some(Monthly::of(
            &self.model.card,
            self.record.state.validation.as_ref()?,
            &self.followed,
            &self.observed.iter().collect::<Vec<_>>(),
        ))
    }
}

fn by_node(why: impl Into<String>, now: Moment) -> Signature {
    Signature { by: NODE.into(), at: now, why: why.into() }
}

impl Ops {
    pub(super) fn watch(&self, record: ModelRecord) -> Result<Watch> {
        let follow = |frozen: Frozen| {
            let selection = self.store.get(PLANS, frozen.plan)?.map_or(Selection::CERTAIN, |plan| plan.selection);
            Ok(Followed { attempts: self.attempts(frozen.plan)?, selection, frozen })
        };
        let mut followed =
            self.store.all(FROZEN, format!("{}/", record.id))?.into_iter().map(follow).collect::<Result<Vec<_>>>()?;
        followed.sort_by_key(|plan| plan.frozen.at);
        let model = self.model(record.id)?;
        Ok(Watch { observed: monitor::observe(&model.card, &followed), record, model, followed })
    }

    /// Gives the alert's text. The caller commits, then replaces undelivered clearances.
    pub(super) fn suspend(
        &self,
        change: &mut Change,
        mut record: ModelRecord,
        cause: Cause,
        machine: Option<&str>,
        signature: &Signature,
    ) -> Result<String> {
        let validation = record.state.validation.as_ref();
        let own_last_good = validation
            .map(|validation| if cause == Cause::DailyCheck { validation.last_daily } else { validation.last_monthly });
        let last_good_check =
            record.state.suspension.iter().filter_map(|earlier| earlier.last_good_check).chain(own_last_good).min();
        record.state.doubted.extend(last_good_check.map(|since| (since, signature.at)));
        let mut machines = record.state.suspension.take().map(|earlier| earlier.machines).unwrap_or_default();
        machines.extend(machine.map(String::from));
        record.state.suspension = Some(Suspension {
            machines,
            cause,
            at: signature.at,
            by: signature.by.clone(),
            why: signature.why.clone(),
            last_good_check,
        });
        // What a person typed could name a patient, so it stays in the audit log.
        let why = match cause {
            Cause::ByHand => "a physicist suspended it",
            Cause::Event => "an upgrade or repair was recorded",
            _ => &signature.why,
        };
        let next = if cause == Cause::MonthlyOverdue {
            "Do the check, then run `psqa qa monthly`".into()
        } else {
            revalidation_advice(&record)
        };
        let text = format!("Model {} is suspended: {why}. {next}.", record.id.short());
        if record.state.is_predicting() {
            alerts::raise(
                change,
                "model_suspended",
                format!("{} {cause:?} {}", record.id, signature.at),
                text.clone(),
                signature.at,
            )?;
        }
        audit(change, signature, "suspended", record.id, "")?;
        change.put(MODELS, record.id, &record)?;
        Ok(text)
    }

    /// Runs `check` on each model under the lock, and suspends those for which it gives a cause.
    fn check_each(
        &self,
        now: Moment,
        mut check: impl FnMut(&mut Change, &ModelRecord) -> Result<Option<(Cause, Signature)>>,
    ) -> Result<Vec<String>> {
        let mut said = Vec::new();
        for id in self.store.all(MODELS, "")?.into_iter().map(|record| record.id) {
            let mut change = self.store.change();
            let record = self.model_record(&id.to_string())?;
            if let Some((cause, signature)) = check(&mut change, &record)? {
                said.push(self.suspend(&mut change, record, cause, None, &signature)?);
            }
            self.commit(change)?;
        }
        if !said.is_empty() {
            let replaced = self.replace_undelivered_clearances(now)?;
            said.extend(
                (replaced > 0).then(|| format!("{replaced} low-risk reports that had not gone out are replaced.")),
            );
        }
        Ok(said)
    }

    /// Alerts for missed failures and unfamiliar plans, and suspension for drift or a changed reference plan.
    pub(super) fn watch_models(&self, now: Moment) -> Result<Vec<String>> {
        let mut said = Vec::new();
        let suspended = self.check_each(now, |change, record| {
            // An unreadable model clears nothing, and the daily check reports it.
            if !record.state.is_predicting() || self.model(record.id).is_err() {
                return Ok(None);
            }
            let (watch, id) = (self.watch(record.clone())?, record.id.short());
            for plan in watch.observed.iter().filter(|plan| plan.is_missed(&watch.model.card)).map(|plan| plan.frozen.plan) {
                said.extend(alerts::missed_failure(change, record.id, plan, now)?);
            }
            let charts = watch.charts();
            if let Some(point) = charts.unfamiliar_plans.alarm() {
                let text = format!("More plans are unfamiliar to model {id} than before. They are all measured; consider training on the newer plans.");
                said.extend(alerts::raise(change, "unfamiliar_plans", format!("{id} {}", point.plan), text, now)?);
            }
            let at_stake = record.state.stage == Stage::Live && record.state.suspension.as_ref().is_none_or(|suspension| suspension.cause == Cause::MonthlyOverdue);
            let finding = watch.failed_monthly().map(|why| (Cause::MonthlyCheck, why)).or(charts.drift().map(|finding| (Cause::Drift, finding.to_lowercase())));
            Ok(finding.filter(|_| at_stake).map(|(cause, why)| (cause, by_node(why, now))))
        })?;
        Ok([said, suspended].concat())
    }

    pub(super) fn suspend_overdue(&self, now: Moment) -> Result<Vec<String>> {
        self.check_each(now, |_, record| {
            let state = &record.state;
            let overdue = state
                .validation
                .as_ref()
                .and_then(|validation| validation.overdue(now, self.settings().monthly_grace_days));
            // A graver suspension is never traded for one that is easier to lift.
            let is_news = |cause: &Cause| {
                state.stage == Stage::Live
                    && state
                        .suspension
                        .as_ref()
                        .is_none_or(|old| old.cause == Cause::MonthlyOverdue && *cause == Cause::Yearly)
            };
            let why = |cause| {
                if cause == Cause::Yearly { "it was validated over a year ago" } else { "its monthly check is overdue" }
            };
            Ok(overdue.filter(is_news).map(|cause| (cause, by_node(why(cause), now))))
        })
    }

    /// Assesses the reference set again from the files on disk. The inner error says what differs.
    pub(super) fn reproduce_reference_set(&self, record: &ModelRecord, now: Moment) -> Result<Result<(), String>> {
        let Ok(model) = self.read_model(record.id) else { return Ok(Err("its file is missing or damaged".into())) };
        let basis = Basis {
            purpose: self.store.installation.purpose,
            clinic: self.settings().clinic.clone(),
            models: vec![Standing {
                model: record.id,
                role: Role::Shadow,
                added_systems: record.state.added_systems.clone(),
            }],
            measured: Vec::new(),
            related_measured: Vec::new(),
            draw: 0.0,
            ordered: None,
        };
        let models = [(record.id, model)].into();
        for &plan in record.state.validation.iter().flat_map(|validation| &validation.reference_set) {
            let file = self
                .store
                .get(PLANS, plan)?
                .and_then(|plan| self.store.objects.get(plan.object).ok())
                .unwrap_or_default();
            let assessment = assess::assess(&rtplan::read(&file), basis.clone(), &models, now);
            let again = assessment.models.first().and_then(|opinion| Frozen::of(&assessment, opinion));
            let same = self.store.get(FROZEN, format!("{}/{plan}", record.id))?.zip(again).is_some_and(|(old, new)| {
                let close = |(old, new): (&(_, f64, f64), &(_, f64, f64))| {
                    old.0 == new.0
                        && (old.1 - new.1).abs() <= SAME_PREDICTION
                        && (old.2 - new.2).abs() <= SAME_PREDICTION
                };
                (old.flagged, old.rates.len()) == (new.flagged, new.rates.len())
                    && old.rates.iter().zip(&new.rates).all(close)
            });
            if !same {
                let cause = assessment
                    .reasons
                    .first()
                    .filter(|_| assessment.models.is_empty())
                    .map(|reason| format!(" ({})", reason.code.replace('_', " ")));
                return Ok(Err(format!(
                    "reference plan {} no longer gets the same prediction{}",
                    plan.short(),
                    cause.unwrap_or_default()
                )));
            }
        }
        Ok(Ok(()))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Checked {
    pub passed: bool,
    pub said: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct DailyCheck;

impl Op for DailyCheck {
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let watched = [ops.check_records(now)?, ops.watch_models(now)?].concat();
        let Checked { passed, said } = ops.check_before_clearing(now)?;
        Ok(Checked { passed: passed && watched.is_empty(), said: [said, watched].concat() })
    }
}

impl Ops {
    /// A lost record could be a suspension or a failed result.
    fn check_records(&self, now: Moment) -> Result<Vec<String>> {
        let Some(damage) = self.store.damage_to_records()? else { return Ok(Vec::new()) };
        let text = StoreError::Damaged(damage.clone()).to_string();
        let mut change = self.store.change();
        alerts::raise(&mut change, "store_damaged", now.date_naive(), format!("The daily check failed: {text}."), now)?;
        self.commit(change)?;
        let suspended = self.check_each(now, |_, record| {
            let may_clear = record.state.may_clear(now, self.settings().monthly_grace_days);
            Ok(may_clear.then(|| (Cause::DailyCheck, by_node(&damage, now))))
        })?;
        Ok([vec![text], suspended].concat())
    }

    /// It is on opening that sled drops damaged records. Reading them all takes time, so only a live model calls for it.
    pub fn check_records_if_clearing(&self, now: Moment) -> Result<()> {
        if self.store.all(MODELS, "")?.iter().any(|record| record.state.stage == Stage::Live) {
            self.check_records(now)?;
        }
        Ok(())
    }

    /// The part of the daily check that a start-up needs: the charts move only with results, which are followed up.
    pub fn check_before_clearing(&self, now: Moment) -> Result<Checked> {
        let mut suspended = [self.suspend_overdue(now)?, self.follow_up(now)?].concat();
        let mut said = Vec::new();
        suspended.extend(self.check_each(now, |change, record| {
            let mut record = record.clone();
            if record.state.stage != Stage::Live
                || record.state.suspension.as_ref().is_some_and(|suspension| suspension.cause != Cause::MonthlyOverdue)
            {
                return Ok(None);
            } else if let Err(why) = self.reproduce_reference_set(&record, now)? {
                return Ok(Some((Cause::DailyCheck, by_node(why, now))));
            }
            for validation in record.state.validation.iter_mut() {
                validation.last_daily = now;
                said.push(format!(
                    "Model {}: all {} reference plans get the same predictions as before.",
                    record.id.short(),
                    validation.reference_set.len()
                ));
            }
            change.put(MODELS, record.id, &record)?;
            Ok(None)
        })?);
        Ok(Checked { passed: suspended.is_empty(), said: [said, suspended].concat() })
    }
}

/// Judges what has been measured since the last check.
#[derive(Serialize, Deserialize)]
pub struct MonthlyCheck {
    /// All live models, if none is named.
    pub model: Option<String>,
    pub by: String,
}

impl Op for MonthlyCheck {
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let named = self.model.map(|prefix| ops.model_record(&prefix).map(|record| record.id)).transpose()?;
        let (mut passed, mut said) = (true, ops.watch_models(now)?);
        let suspended = ops.check_each(now, |change, record| {
            if named.map_or(record.state.stage != Stage::Live, |id| id != record.id) {
                return Ok(None);
            }
            let (mut record, id) = (record.clone(), record.id.short());
            let watch = ops.watch(record.clone())?;
            let monthly = watch.monthly();
            let graver = record.state.suspension.as_ref().is_some_and(|suspension| suspension.cause != Cause::MonthlyOverdue);
            let (Some(monthly), Some(validation), false) = (monthly, record.state.validation.as_mut(), graver) else {
                passed = false;
                said.push(if graver { format!("Model {id} needs more than a monthly check. {}.", revalidation_advice(&record)) } else { format!("Model {id} has never been live, so it has no reference plans.") });
                return Ok(None);
            };
            if let Some(why) = watch.failed_monthly() {
                return Ok(Some((Cause::MonthlyCheck, Signature { why, ..signature.clone() })));
            }
            let counts = format!("{} reference plans measured again and {} new plans measured", monthly.remeasured, monthly.new_plans);
            if !monthly.is_complete() {
                passed = false;
                let plans: Vec<String> = validation.reference_set.iter().map(|plan| plan.short()).collect();
                said.push(format!("Model {id}: the check is not complete. It takes {MONTHLY_PLANS} of each, and has {counts}. The reference plans are {}.", plans.join(" ")));
                return Ok(None);
            }
            validation.last_monthly = now;
            let lifted = if record.state.suspension.take().is_some() { " Its suspension is lifted." } else { "" };
            said.push(format!("Model {id} passes: {counts}.{lifted}"));
            audit(change, &signature, "monthly check", record.id, format!("passed, {counts}.{lifted}"))?;
            change.put(MODELS, record.id, &record)?;
            Ok(None)
        })?;
        Ok(Checked { passed: passed && suspended.is_empty(), said: [said, suspended].concat() })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Suspend {
    pub id: String,
    pub by: String,
    pub why: String,
}

impl Op for Suspend {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let id = ops.model_record(&self.id)?.id;
        ops.check_each(now, |_, record| Ok((record.id == id).then(|| (Cause::ByHand, signature.clone()))))
    }
}

/// An upgrade or repair of linac, QA device or planning system. It suspends retired models too, or a rollback would escape it.
#[derive(Serialize, Deserialize)]
pub struct RecordEvent {
    pub machine: String,
    pub by: String,
    pub why: String,
}

impl Op for RecordEvent {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let machine = known_machines(&[self.machine], &ops.settings().clinic).map_err(refused)?.concat();
        // One change, so that a crash cannot record the event and leave a model live.
        let mut change = ops.store.change();
        audit(&mut change, &signature, "event", &machine, "")?;
        let mut said = vec![format!("The event is recorded for {machine}.")];
        for record in ops.store.all(MODELS, "")?.into_iter().filter(|record| record.scope.machine(&machine).is_some()) {
            said.push(ops.suspend(&mut change, record, Cause::Event, Some(&machine), &signature)?);
        }
        ops.commit(change)?;
        let replaced = ops.replace_undelivered_clearances(now)?;
        said.extend((replaced > 0).then(|| format!("{replaced} low-risk reports that had not gone out are replaced.")));
        Ok(said)
    }
}
