//! What follows from a model's new facts: its summary, its alerts, and the reports that have not
//! gone out.

use std::collections::BTreeSet;

use super::lists::update_lists;
use super::model_alerts::ModelAlerts;
use super::recalling::replace_undelivered_clearances;
use crate::app::base::{App, News, Result};
use crate::app::facts::{ModelFacts, Outlook, own_summary};
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Carryover, Stage};
use crate::store::format::indexes::{CARRIED_TO_REVIEW, CARRIED_TO_VALIDATION};
use crate::store::format::{MODELS, SUMMARIES};

/// Reviews each model whose cached summary a new fact has removed.
pub fn review_models(app: &App, now: Moment) -> Result<Vec<News>> {
    // A model that cannot be read clears nothing, and the daily check reports it.
    let is_readable = |model| app.loaded_models.is_readable(&app.store, model);
    let mut news = Vec::new();
    let mut reviewed = BTreeSet::new();
    let mut concerns_others = false;
    for record in app.store.all(MODELS)? {
        if app.store.summary_of(record.id)?.is_some() || !is_readable(record.id) {
            continue;
        }
        news.extend(review(app, record.id, ModelFacts::since_last_review, now)?);
        reviewed.insert(record.id);
        if let Some(summary) = app.store.summary_of(record.id)? {
            concerns_others |= summary.has_been_validated();
        }
    }
    if reviewed.is_empty() {
        return Ok(news);
    }

    // The models of one machine share their alarms and misses.
    if concerns_others {
        for model in Outlook::of(app)?.models {
            let id = model.record.id;
            if model.summary.stage() == Stage::Live && !reviewed.contains(&id) && is_readable(id) {
                news.extend(review(app, id, ModelFacts::since_last_review, now)?);
            }
        }
    }

    let replaced = replace_undelivered_clearances(app, now)?;
    if replaced > 0 {
        news.push(News::UndeliveredClearancesReplaced(replaced));
    }
    update_lists(app);
    Ok(news)
}

/// As [`review_models`] does for one, but from all its facts, and so without trusting any cache.
pub fn review_model(app: &App, model: ModelId, now: Moment) -> Result<Vec<News>> {
    review(app, model, ModelFacts::load, now)
}

/// Works the model's summary out from its facts, and makes its alerts agree with that.
fn review(
    app: &App,
    model: ModelId,
    load: fn(&App, ModelId) -> Result<ModelFacts>,
    now: Moment,
) -> Result<Vec<News>> {
    let mut change = app.store.change();
    let mut facts = load(app, model)?;
    let has_every_plan = facts.has_every_plan();
    let (summary, dossiers) = facts.take_summary_and_dossiers();
    if has_every_plan || change.get(SUMMARIES, model)?.as_ref() != Some(&summary) {
        let made = app.store.next_place()?;
        change.put(SUMMARIES, model, &summary)?;
        change.put(
            CARRIED_TO_REVIEW,
            model,
            &Carryover::up_to_now(&dossiers, made),
        )?;
        if has_every_plan {
            match Carryover::up_to_last_validation(&dossiers, made) {
                Some(carryover) => change.put(CARRIED_TO_VALIDATION, model, &carryover)?,
                None => change.remove(CARRIED_TO_VALIDATION, model),
            }
        }
    }

    let mut others = Vec::new();
    for other in app.store.all(MODELS)? {
        if other.id != model {
            others.push(own_summary(app, &other)?);
        }
    }
    let summary = summary.with_other_models(&others);
    let standings = Outlook::without_models(app).standings(&summary, now);

    let mut alerts = ModelAlerts::new(&mut change, model, now);
    for (dossier, standing) in dossiers.iter().zip(&standings) {
        alerts.raise_on_misses(dossier, standing)?;
        alerts.raise_on_holds(&summary, standing)?;
        alerts.raise_on_unfamiliar_plans(dossier, standing)?;
    }
    let news = alerts.end_those_without_cause()?;
    app.commit(change)?;
    Ok(news)
}
