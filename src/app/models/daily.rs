//! The daily check: the stored records are whole, and the reference plans get the same predictions
//! as before.

use serde::{Deserialize, Serialize};
use tracing::info;

use super::checking::Checked;
use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, LoadedModels, News, Op, Result, by_node};
use crate::app::consequences::{catch_up, review_model, review_models};
use crate::app::erased;
use crate::app::facts::{Outlook, StoredModel};
use crate::app::reporting::decide;
use crate::app::results::MatchWaiting;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Stamp};
use crate::formats::dicom::rtplan;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Act, Signature, Stage, Standing, Stop};
use crate::qa::routine::{
    DailyFault, has_same_predictions, is_checked_daily, keeps_it_from_predicting,
};
use crate::qa::verdict::{self, Basis, ModelInUse, Models, Role};
use crate::store::format::{MODELS, ModelRecord, PLANS, PREDICTIONS};
use crate::store::{Change, Records};

#[derive(Serialize, Deserialize)]
pub struct DailyCheck;

impl Op for DailyCheck {
    /// It has passed if it found nothing to tell, apart from the machines that passed.
    type Reply = Checked;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let mut findings = check_records(app, now)?;
        // A summary is only a cache, so once a day it is worked out from the facts again.
        for model in Outlook::of(app)?.models {
            let id = model.record.id;
            if model.summary.is_predicting() && app.loaded_models.is_readable(&app.store, id) {
                findings.extend(review_model(app, id, now)?);
            }
        }
        // An import of plans may have been cut short before it matched them.
        MatchWaiting.run(app, now)?;

        let mut checked = check_models(app, now)?;
        checked.passed &= findings.is_empty();
        checked.news.extend(findings);
        Ok(checked)
    }
}

/// sled drops damaged records when it opens, so this is for a start. Reading them all takes time,
/// and only a live model calls for it.
pub fn check_records_if_a_model_is_live(app: &App, now: Moment) -> Result<()> {
    if has_a_live_model(app)? {
        check_records(app, now)?;
        info!("checked every record");
    }
    Ok(())
}

fn has_a_live_model(app: &App) -> Result<bool> {
    let models = Outlook::of(app)?.models;
    Ok(models
        .iter()
        .any(|model| model.summary.stage() == Stage::Live))
}

/// A lost record could be a suspension or a failed result, so damage suspends every live machine.
pub fn check_records(app: &App, now: Moment) -> Result<Vec<News>> {
    let news = match app.store.damage_to_records()? {
        Some(damage) => suspend_for_damage(app, damage, now)?,
        None => Vec::new(),
    };
    app.store.note_records_checked();
    Ok(news)
}

fn suspend_for_damage(app: &App, damage: String, now: Moment) -> Result<Vec<News>> {
    let mut change = app.store.change();
    raise(&mut change, catalogue::store_damaged(&damage, now))?;
    let outlook = Outlook::of(app)?;
    for model in &outlook.models {
        for standing in outlook.standings(&model.summary, now) {
            if is_checked_daily(&standing) {
                let signature = by_node(&damage, now);
                suspend(
                    &mut change,
                    &app.loaded_models,
                    &model.record,
                    standing.machine,
                    &signature,
                )?;
            }
        }
    }
    app.commit(change)?;

    let mut news = vec![News::RecordsDamaged(damage)];
    news.extend(review_models(app, now)?);
    Ok(news)
}

/// For a start. Until the first plan came, each page and each result would read their files again.
pub fn load_models_in_use(app: &App) -> Result<()> {
    let mut models = Models::new();
    for StoredModel { record, summary } in Outlook::of(app)?.models {
        // One that cannot be read is the daily check's to report.
        if summary.is_predicting()
            && let Ok(model) = app.loaded_models.get(&app.store, record.id)
        {
            models.insert(record.id, model);
        }
    }
    app.loaded_models.keep(&models, |_| true);
    Ok(())
}

/// The part of the daily check that the node does before it clears its first plan.
pub fn check_models(app: &App, now: Moment) -> Result<Checked> {
    let mut passes = Vec::new();
    let mut findings = catch_up(app, now)?;

    let mut change = app.store.change();
    let outlook = Outlook::of(app)?;
    for model in &outlook.models {
        for standing in outlook
            .standings(&model.summary, now)
            .into_iter()
            .filter(is_checked_daily)
        {
            match check_machine(
                &mut change,
                &app.loaded_models,
                &outlook,
                &model.record,
                standing,
                now,
            )? {
                pass @ News::DailyCheckPassed { .. } => passes.push(pass),
                finding => findings.push(finding),
            }
        }
    }
    app.commit(change)?;
    findings.extend(review_models(app, now)?);

    Ok(Checked {
        passed: findings.is_empty(),
        news: [passes, findings].concat(),
        pages: Vec::new(),
    })
}

fn check_machine(
    change: &mut Change,
    loaded_models: &LoadedModels,
    outlook: &Outlook,
    record: &ModelRecord,
    standing: Standing,
    now: Moment,
) -> Result<News> {
    let records = change.committed();
    let model = record.id;
    let machine = standing.machine.clone();
    if let Some(hold) = standing
        .holds
        .iter()
        .find(|hold| keeps_it_from_predicting(&hold.cause))
    {
        return Ok(News::DailyCheckImpossible {
            model,
            machine,
            cause: hold.cause.clone(),
        });
    }
    let fault = reproduce_reference_set(records, loaded_models, outlook, model, &standing, now)?;
    if let Some(fault) = fault {
        let signature = by_node(&fault.to_string(), now);
        suspend(change, loaded_models, record, machine.clone(), &signature)?;
        return Ok(News::DailyCheckFailed {
            model,
            machine,
            fault,
        });
    }
    let last_daily = Some(Stamp {
        place: records.next_place()?,
        at: now,
    });
    change.put(
        MODELS,
        model,
        &ModelRecord {
            last_daily,
            ..record.clone()
        },
    )?;
    Ok(News::DailyCheckPassed {
        model,
        machine,
        reference_plans: reference_plans(records, &standing)?.len(),
    })
}

fn suspend(
    change: &mut Change,
    loaded_models: &LoadedModels,
    record: &ModelRecord,
    machine: MachineName,
    signature: &Signature,
) -> Result<()> {
    // A suspension's alert is raised by the model's review, and without its file it gets none.
    if !loaded_models.is_readable(change.committed(), record.id) {
        raise(
            change,
            catalogue::model_file_damaged(record.id, signature.at),
        )?;
    }
    let last_passed = record
        .last_daily
        .map(|stamp| stamp.place)
        .unwrap_or_default();
    let act = Act::Suspended {
        machine: Some(machine),
        stop: Stop::DailyCheck { last_passed },
    };
    decide(change, Some(record.id), signature, act)
}

/// Without those that were erased. One that is merely missing fails the check.
fn reference_plans(records: &Records, standing: &Standing) -> Result<Vec<PlanId>> {
    let mut plans = Vec::new();
    for &plan in standing.validation.iter().flat_map(|it| &it.reference_set) {
        if !erased::is_plan(records, plan)? {
            plans.push(plan);
        }
    }
    Ok(plans)
}

/// Assesses the reference plans again from the files on disk, and gives the first difference.
pub(super) fn reproduce_reference_set(
    records: &Records,
    loaded_models: &LoadedModels,
    outlook: &Outlook,
    id: ModelId,
    standing: &Standing,
    now: Moment,
) -> Result<Option<DailyFault>> {
    let Ok(model) = loaded_models.reload(records, id) else {
        return Ok(Some(DailyFault::ModelFileDamaged));
    };
    let models = Models::from([(id, model)]);
    let in_use = ModelInUse {
        model: id,
        role: Role::Shadow,
        holds: Vec::new(),
        added_systems: standing.added_systems.clone(),
        // Only the numbers are in question here, not the scope.
        setup_traits: None,
    };
    let basis = Basis::new(outlook.purpose, outlook.clinic().clone(), vec![in_use]);

    for plan in reference_plans(records, standing)? {
        // A plan that is missing or damaged reads as an empty file, and so gets no prediction.
        let file = match records.get(PLANS, plan)? {
            Some(record) => records.objects.get(record.object).unwrap_or_default(),
            None => Vec::new(),
        };
        let again = verdict::assess(&rtplan::read(&file), basis.clone(), &models, now);
        let frozen = records.get(PREDICTIONS, (id, plan))?;
        if frozen.is_some_and(|frozen| has_same_predictions(&frozen, &again)) {
            continue;
        }
        let mut reason = None;
        if again.models.is_empty() {
            reason = again.reasons.first().map(|reason| reason.code);
        }
        return Ok(Some(DailyFault::OtherPrediction { plan, reason }));
    }
    Ok(None)
}
