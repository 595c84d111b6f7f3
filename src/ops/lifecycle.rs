//! How a model earns the right to clear plans, and regains it. Every refusal says what to do next.

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, audit, models::SIMULATED_ELSEWHERE, refused, routine::Watch, sign};
use crate::{
    clinic::Purpose,
    commission::Commissioning,
    model::{Approval, Cause, ModelCard, Stage, Validation},
    monitor::{self, END_TO_END_POINTS, LARGEST_SHIFT, Observed, REFERENCE_PLANS},
    report::commissioning::{self, Signed},
    store::{MODELS, ModelRecord, Signature},
    time::Moment,
};

/// The plans that a model predicted before they were measured, for commissioning it.
#[derive(Serialize, Deserialize)]
pub struct FetchObserved(pub String);

impl Op for FetchObserved {
    type Reply = (ModelRecord, Vec<Observed>);

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let watch = ops.watch(ops.model_record(&self.0)?)?;
        ops.check_settings_fit(&watch.model.card, true)?;
        Ok((watch.record, watch.observed))
    }
}

/// Records evidence that was gathered outside the node, since the refits take a while.
#[derive(Serialize, Deserialize)]
pub struct RecordCommissioning {
    pub commissioning: Commissioning,
    pub by: String,
}

impl Op for RecordCommissioning {
    type Reply = Approval;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let Self { commissioning, .. } = self;
        let model = ops.model(commissioning.model)?;
        let evidence = ops.store.objects.put_json(&commissioning)?;
        let html = commissioning::html(&Signed {
            commissioning: &commissioning,
            card: &model.card,
            by: &signature.by,
            at: now,
        })
        .map_err(refused)?;
        let approval = Approval {
            by: signature.by.clone(),
            at: now,
            deciding: commissioning.deciding(),
            evidence,
            report: ops.store.objects.put(html.as_bytes())?,
        };
        let mut change = ops.store.change();
        let mut record = ops.model_record(&commissioning.model.to_string())?;
        let deciding: Vec<String> = approval.deciding.iter().map(|criterion| criterion.name()).collect();
        let outcome =
            if deciding.is_empty() { "fell short".into() } else { format!("passed for {}", deciding.join(", ")) };
        audit(&mut change, &signature, "commissioned", record.id, outcome)?;
        record.state.commissioning = Some(approval.clone());
        change.put(MODELS, record.id, &record)?;
        if deciding.is_empty() && record.state.stage == Stage::Live {
            let why = "it fell short when it was commissioned again".into();
            ops.suspend(&mut change, record, Cause::Drift, None, &Signature { why, ..signature })?;
        }
        ops.commit(change)?;
        ops.replace_undelivered_clearances(now)?;
        Ok(approval)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Activate {
    pub id: String,
    pub shadow: bool,
    pub by: String,
    /// May excuse deviations in the end-to-end test, never missing plans.
    pub why: String,
}

impl Op for Activate {
    /// What happened, in words.
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let watch = ops.watch(ops.model_record(&self.id)?)?;
        let (mut record, id) = (watch.record.clone(), watch.record.id.short());
        if record.simulated && ops.store.installation.purpose == Purpose::Clinic {
            return Err(refused(SIMULATED_ELSEWHERE));
        }
        ops.check_settings_fit(&watch.model.card, self.shadow)?;
        let mut said = Vec::new();
        if self.shadow {
            record.state.stage = Stage::Shadow;
            audit(&mut change, &signature, "put in shadow", record.id, "")?;
            said.push(format!("Model {id} runs in shadow: it predicts each new plan in its scope, and clears none."));
        } else {
            let replaced: Vec<ModelRecord> =
                ops.store.all(MODELS, "")?.into_iter().filter(|other| is_replaced_by(other, &record)).collect();
            let (validation, how) =
                validation_to_go_live(&watch, &replaced, &signature, ops.settings().monthly_grace_days)?;
            if watch.record.state.validation.is_some() {
                ops.reproduce_reference_set(&watch.record, now)?.map_err(|why| {
                    refused(format!("model {id} fails its daily check: {why}. {}", revalidation_advice(&record)))
                })?;
            }
            (record.state.stage, record.state.validation) = (Stage::Live, Some(validation));
            audit(&mut change, &signature, "activated", record.id, &how)?;
            said.push(format!(
                "Model {id} is live for {} on {}: {how}.",
                record.scope.machine_names().join(", "),
                record.scope.device
            ));
            for mut old in replaced {
                old.state.stage = Stage::Retired;
                audit(&mut change, &signature, "retired", old.id, format!("replaced by {id}"))?;
                change.put(MODELS, old.id, &old)?;
                said.push(format!("Model {0} is retired; `psqa models activate {0}` puts it back.", old.id.short()));
            }
        }
        change.put(MODELS, record.id, &record)?;
        ops.commit(change)?;
        ops.replace_undelivered_clearances(now)?;
        Ok(said)
    }
}

/// Live models that overlap only in part both stay, and then both must clear a plan.
fn is_replaced_by(old: &ModelRecord, new: &ModelRecord) -> bool {
    old.id != new.id
        && old.state.stage == Stage::Live
        && new.scope.has_device(&old.scope.device)
        && old.scope.machines.iter().all(|machine| new.scope.machine(&machine.name).is_some())
        && !old.scope.beam_kinds.is_disjoint(&new.scope.beam_kinds)
        && old
            .scope
            .planning_systems
            .iter()
            .any(|old| new.scope.planning_systems.iter().any(|new| new.name == old.name))
}

pub(super) fn revalidation_advice(record: &ModelRecord) -> String {
    let id = record.id.short();
    let shadow = if record.state.is_predicting() {
        String::new()
    } else {
        format!("Run `psqa models activate {id} --shadow --by NAME`. ")
    };
    format!("{shadow}Send and measure {REFERENCE_PLANS} new plans, then run `psqa models revalidate {id} --by NAME`")
}

fn validation_to_go_live(
    watch: &Watch,
    replaced: &[ModelRecord],
    signature: &Signature,
    grace_days: u16,
) -> Result<(Validation, String)> {
    let (record, id, now) = (&watch.record, watch.record.id.short(), signature.at);
    let monthly_advice = format!("Run it with --shadow, do the check, and run `psqa qa monthly --model {id}`");
    match &record.state.suspension {
        Some(suspension) if suspension.cause == Cause::MonthlyOverdue => {
            return Err(refused(format!("model {id} is suspended: {}. {monthly_advice}", suspension.why)));
        }
        Some(suspension) => {
            return Err(refused(format!(
                "model {id} is suspended: {}. {}",
                suspension.why,
                revalidation_advice(record)
            )));
        }
        None if record.state.deciding().is_empty() => {
            return Err(refused(format!(
                "model {id} has not passed commissioning. Run `psqa models commission {id} --by NAME`; --shadow needs none"
            )));
        }
        None => {}
    }
    let Some(mut validation) = record.state.validation.clone() else { return end_to_end(watch, signature) };
    // The monthly check tests linac and device, so that of the model being replaced counts.
    let checks = replaced
        .iter()
        .filter(|old| old.state.suspension.is_none())
        .filter_map(|old| Some(old.state.validation.as_ref()?.last_monthly));
    validation.last_monthly = checks.fold(validation.last_monthly, Moment::max);
    match (validation.overdue(now, grace_days), watch.failed_monthly().or(watch.charts().drift().map(String::from))) {
        (Some(Cause::MonthlyOverdue), _) => {
            Err(refused(format!("the monthly check of model {id} is overdue. {monthly_advice}")))
        }
        (Some(_), _) => {
            Err(refused(format!("model {id} was validated over a year ago. {}", revalidation_advice(record))))
        }
        (None, Some(finding)) => {
            Err(refused(format!("model {id} has drifted: {finding}. {}", revalidation_advice(record))))
        }
        (None, None) => {
            Ok((Validation { last_daily: now, ..validation }, "its earlier end-to-end test still holds".into()))
        }
    }
}

fn fresh_validation(plans: &[&Observed], now: Moment) -> Validation {
    Validation {
        at: now,
        reference_set: plans.iter().map(|plan| plan.frozen.plan).collect(),
        last_daily: now,
        last_monthly: now,
    }
}

fn end_to_end(watch: &Watch, signature: &Signature) -> Result<(Validation, String)> {
    let (card, id) = (&watch.model.card, watch.record.id.short());
    let deciding = watch.record.state.deciding();
    let mut observed = watch.in_scope();
    observed.retain(|plan| plan.pairs.iter().any(|pair| deciding.contains(&card.targets[pair.target].goal.criterion)));
    let plans = monitor::latest(&observed).map_err(|count| {
        refused(format!(
            "going live takes {REFERENCE_PLANS} plans that were predicted before they were measured, and model {id} has {count}. \
             Run `psqa models activate {id} --shadow --by NAME`, send new plans to the node, then enter their {} results on {}",
            card.level, card.scope.device
        ))
    })?;
    let deviations = monitor::end_to_end_deviations(card, deciding, plans);
    if !deviations.is_empty() && signature.why.is_empty() {
        let list: String = deviations.iter().map(|deviation| format!("\n  {deviation}")).collect();
        return Err(refused(format!(
            "the end-to-end test has predictions more than {END_TO_END_POINTS} points off:{list}\nReview them. To go live all the same, give your reason with --why"
        )));
    }
    let outcome = match deviations.len() {
        0 => format!("all within {END_TO_END_POINTS} points"),
        count => format!("{count} deviations over {END_TO_END_POINTS} points excused"),
    };
    Ok((fresh_validation(plans, signature.at), format!("end-to-end test of {REFERENCE_PLANS} plans, {outcome}")))
}

impl Ops {
    pub(super) fn check_settings_fit(&self, card: &ModelCard, for_shadow: bool) -> Result<()> {
        let settings = self.settings();
        if let Some(feature) = card.outdated_feature() {
            return Err(refused(format!(
                "the metric {} has been revised since this model was trained. Train again",
                feature.id
            )));
        }
        for frozen in &card.scope.machines {
            let name = &frozen.name;
            let limit_differs = |goal: &crate::model::Goal| {
                settings.clinic.action_limit(name, &goal.criterion) != Some(goal.action_limit)
            };
            if !settings
                .clinic
                .machine(name)
                .is_some_and(|machine| machine.name.eq_ignore_ascii_case(name) && machine.profile == frozen.profile)
            {
                return Err(refused(format!(
                    "the settings have no machine {name:?} with the limits on this model's card. Add or restore it, or train again"
                )));
            } else if let Some(goal) = card.goals().into_iter().find(limit_differs).filter(|_| !for_shadow) {
                return Err(refused(format!(
                    "the settings for {} on {name} are not those on this model's card. Restore them, or train again",
                    goal.criterion
                )));
            }
        }
        Ok(())
    }
}

/// Lifts a suspension, starts a new year, or adds a planning-system version.
#[derive(Serialize, Deserialize)]
pub struct Revalidate {
    pub id: String,
    pub by: String,
}

impl Op for Revalidate {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = ops.store.change();
        let watch = ops.watch(ops.model_record(&self.id)?)?;
        let (mut record, id, card) = (watch.record.clone(), watch.record.id.short(), &watch.model.card);
        ops.check_settings_fit(card, true)?;
        let since = record.state.suspension.as_ref().map(|suspension| suspension.at).or(record
            .state
            .validation
            .as_ref()
            .map(|validation| validation.at));
        let new: Vec<&Observed> =
            watch.observed.iter().filter(|plan| since.is_none_or(|since| plan.is_after(since))).collect();
        let plans = monitor::latest(&new).map_err(|count| {
            refused(format!("model {id} has {count} newly measured plans. {}", revalidation_advice(&record)))
        })?;
        let steady = |plans: &[&Observed]| match monitor::shift(card, plans) {
            shift if shift.abs() <= LARGEST_SHIFT => Ok(shift),
            shift => Err(refused(format!(
                "the latest {REFERENCE_PLANS} plans measure {} than model {id} predicts, by {:.2} standard deviations where {LARGEST_SHIFT} is allowed. \
                 Find and mend the cause and measure more plans, or train a new model on plans measured since the change",
                if shift > 0.0 { "worse" } else { "better" },
                shift.abs()
            ))),
        };
        for machine in record.state.suspension.iter().flat_map(|suspension| &suspension.machines) {
            let own: Vec<&Observed> =
                new.iter().copied().filter(|plan| plan.frozen.machine.eq_ignore_ascii_case(machine)).collect();
            steady(monitor::latest(&own).map_err(|count| refused(format!("the event was on {machine}, so revalidating takes {REFERENCE_PLANS} newly measured plans of that machine, and it has {count}")))?)?;
        }
        let mut said = vec![format!(
            "The latest {REFERENCE_PLANS} plans show no shift in the residuals ({:+.2} standard deviations).",
            steady(plans)?
        )];
        for (system, plans) in monitor::by_planning_system(&new).into_iter().filter(|(system, _)| !watch.knows(system))
        {
            said.push(match monitor::latest(&plans) {
                Ok(plans) if steady(plans).is_ok() => {
                    record.state.added_systems.insert(system.clone());
                    format!("{system} is now in scope.")
                }
                Ok(_) => format!("{system} stays in shadow: its residuals are shifted."),
                Err(count) => {
                    format!("{system} stays in shadow: it has {count} of the {REFERENCE_PLANS} measured plans needed.")
                }
            });
        }
        record.state.suspension = None;
        // A model that never passed the end-to-end test still has to.
        record.state.validation = record.state.validation.map(|_| fresh_validation(plans, now));
        audit(&mut change, &signature, "revalidated", record.id, said.join(" "))?;
        change.put(MODELS, record.id, &record)?;
        ops.commit(change)?;
        said.push(match record.state.stage {
            _ if record.state.may_clear(now, ops.settings().monthly_grace_days) => format!("Model {id} is live."),
            Stage::Live => {
                format!("Model {id} clears no plan until it passes `psqa models commission {id} --by NAME`.")
            }
            _ => format!("Model {id} is not live; `psqa models activate {id} --by NAME` makes it so."),
        });
        Ok(said)
    }
}
