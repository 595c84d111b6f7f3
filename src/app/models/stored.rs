//! Storing, listing and showing models.

use serde::{Deserialize, Serialize};

use super::doubts::{ClearedPlan, doubted_clearances};
use super::view::ModelView;
use crate::app::base::{
    App, Blob, IfNoStore, Op, Refusal, Result, audit, audit_of, find_model, sign,
};
use crate::app::consequences::review_models;
use crate::app::facts::Outlook;
use crate::domain::clinic::Purpose;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::learn::model::{Model, ModelCard, ModelId};
use crate::qa::clearance::{Act, CheckKind, Page};
use crate::store::Records;
use crate::store::format::{AuditEntry, MODELS, ModelRecord};

/// A model always starts as merely trained, wherever it comes from.
#[derive(Serialize, Deserialize)]
pub struct AddModel {
    pub file: Blob,
    pub imported: bool,
    pub by: String,
}

impl Op for AddModel {
    type Reply = ModelId;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::Make
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let Blob(file) = &self.file;
        let card = Model::from_bytes(file)
            .map_err(|error| Refusal::BadModelFile(error.to_string()))?
            .card;
        if self.imported && card.simulated && app.store.installation.purpose == Purpose::Clinic {
            return Err(Refusal::SimulatedModel.into());
        }
        if let Some(feature) = card.outdated_feature() {
            return Err(Refusal::OtherMetricRevision(feature.id.to_string()).into());
        }

        let mut change = app.store.change();
        let id = ModelId(app.store.objects.put(file)?);
        if change.get(MODELS, id)?.is_none() {
            let action = if self.imported {
                "imported model"
            } else {
                "trained"
            };
            let machines = MachineName::join(&card.scope.machine_names());
            let detail = format!(
                "{} for {machines} on {}",
                card.algorithm(),
                card.scope.device
            );
            audit(&mut change, &signature, action, id, detail)?;
            let record = ModelRecord {
                id,
                algorithm: card.algorithm(),
                level: card.level,
                simulated: card.simulated,
                scope: card.scope,
                added_at: now,
                last_daily: None,
            };
            change.put(MODELS, id, &record)?;
        }
        app.commit(change)?;
        review_models(app, now)?;
        Ok(id)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ListModels;

impl Op for ListModels {
    /// Oldest first.
    type Reply = Vec<ModelView>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let mut views = Vec::new();
        for model in &outlook.models {
            views.push(ModelView::of(&model.record, &model.summary, &outlook, now));
        }
        views.sort_by_key(|view| view.record.added_at);
        Ok(views)
    }
}

/// By the start of its id.
#[derive(Serialize, Deserialize)]
pub struct ShowModel(pub String);

#[derive(Serialize, Deserialize)]
pub struct ModelDetails {
    #[serde(flatten)]
    pub model: ModelView,
    pub card: ModelCard,
    /// Oldest first.
    pub checks: Vec<PastCheck>,
    pub audit: Vec<AuditEntry>,
    /// Cleared between a last good check and the suspension that followed it.
    pub to_review: Vec<ClearedPlan>,
}

/// A check of one machine that passed or failed.
#[derive(Serialize, Deserialize)]
pub struct PastCheck {
    pub kind: CheckKind,
    pub machine: MachineName,
    pub at: Moment,
    pub by: String,
    pub why: String,
    pub passed: bool,
    pub page: Option<Page>,
}

impl Op for ShowModel {
    type Reply = ModelDetails;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let record = find_model(&app.store, &self.0)?;
        let outlook = Outlook::of(app)?;
        let summary = outlook.summary_of(&record)?;
        let mut card = app.loaded_models.get(&app.store, record.id)?.card.clone();
        // The record's scope may have gained the set-up traits that an older card lacks.
        card.scope = record.scope.clone();
        Ok(ModelDetails {
            model: ModelView::of(&record, summary, &outlook, now),
            card,
            checks: past_checks(&app.store, record.id)?,
            audit: audit_of(&app.store, [record.id.0])?,
            to_review: doubted_clearances(&app.store, &outlook, summary)?,
        })
    }
}

fn past_checks(records: &Records, model: ModelId) -> Result<Vec<PastCheck>> {
    let mut checks = Vec::new();
    for decision in records.decisions()?.iter() {
        if decision.model == Some(model)
            && let Act::Checked(check) = &decision.act
        {
            checks.push(PastCheck {
                kind: check.kind,
                machine: check.machine.clone(),
                at: decision.signature.at,
                by: decision.signature.by.clone(),
                why: decision.signature.why.clone(),
                passed: check.passed,
                page: check.page,
            });
        }
    }
    Ok(checks)
}
