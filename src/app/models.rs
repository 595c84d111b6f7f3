//! Storing, listing and loading models.

use std::sync::{Arc, PoisonError};

use serde::{Deserialize, Serialize};
use tracing::error;

use super::standing::Outlook;
use super::status::{ClearedPlan, ModelView};
use super::{Blob, IfNoStore, Op, Ops, Result, audit, refused, sign};
use crate::domain::clinic::{MachineName, Purpose};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::learn::model::{Model, ModelCard, ModelId};
use crate::qa::clearance::{Act, CheckKind, Page, Summary};
use crate::qa::verdict::{Basis, Models};
use crate::store::{AuditEntry, MODELS, ModelRecord, Signature};

pub(super) const SIMULATED_ELSEWHERE: &str = "this model was trained on simulated plans, so it works only in a data directory that `psqa demo` or `psqa simulate` made; use the psqa.toml that they write";

impl Ops {
    pub(super) fn model_record(&self, prefix: &str) -> Result<ModelRecord> {
        self.by_prefix(MODELS, "model", prefix)
    }

    /// From its file, whose hash is checked.
    pub(super) fn read_model(&self, id: ModelId) -> Result<Arc<Model>> {
        Ok(Arc::new(
            Model::from_bytes(&self.store.objects.get(id.0)?)
                .map_err(|error| refused(format!("model {}: {error}", id.short())))?,
        ))
    }

    pub(super) fn model(&self, id: ModelId) -> Result<Arc<Model>> {
        let loaded = self
            .loaded_models
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
            .cloned();
        loaded.map_or_else(|| self.read_model(id), Ok)
    }

    /// Those that can be read.
    pub(super) fn models_for(&self, basis: &Basis) -> Models {
        let mut models = Models::new();
        for in_use in &basis.models {
            match self.model(in_use.model) {
                Ok(model) => _ = models.insert(in_use.model, model),
                Err(problem) => error!("cannot load a model: {problem}"),
            }
        }
        models
    }

    /// A model stays in memory for as long as it is in use.
    pub(super) fn keep_loaded(&self, models: &Models, outlook: &Outlook) {
        let mut loaded = self
            .loaded_models
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        loaded.extend(models.clone());
        loaded.retain(|&id, _| outlook.summary(id).is_some_and(Summary::is_predicting));
    }
}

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

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let Model { card, .. } = Model::from_bytes(&self.file.0)
            .map_err(|error| refused(format!("cannot use the model file: {error}")))?;
        if self.imported && card.simulated && ops.store.installation.purpose == Purpose::Clinic {
            return Err(refused(SIMULATED_ELSEWHERE));
        } else if let Some(feature) = card.outdated_feature() {
            return Err(refused(format!(
                "the model uses another revision of the metric {}; train it again with this version",
                feature.id
            )));
        }
        let id = ModelId(ops.store.objects.put(&self.file.0)?);
        let mut change = ops.store.change();
        if change.get(MODELS, id)?.is_none() {
            let detail = format!(
                "{} for {} on {}",
                card.algorithm(),
                card.scope.machine_names().join(", "),
                card.scope.device
            );
            audit(
                &mut change,
                &signature,
                if self.imported {
                    "imported model"
                } else {
                    "trained"
                },
                id,
                detail,
            )?;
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
        ops.commit(change)?;
        ops.review_models(now)?;
        Ok(id)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ListModels;

impl Op for ListModels {
    type Reply = Vec<ModelView>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let outlook = ops.outlook()?;
        let mut models: Vec<ModelView> = outlook
            .models
            .iter()
            .map(|(record, summary)| ModelView::of(record, summary, &outlook, now))
            .collect();
        models.sort_by_key(|model| model.record.added_at);
        Ok(models)
    }
}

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

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let (record, outlook) = (ops.model_record(&self.0)?, ops.outlook()?);
        let summary = outlook
            .summary(record.id)
            .ok_or_else(|| refused("the model has just been removed"))?;
        let mut checks = Vec::new();
        for decision in ops
            .store
            .decisions()?
            .into_iter()
            .filter(|decision| decision.model == Some(record.id))
        {
            if let Act::Checked(check) = decision.act {
                let Signature { by, at, why } = decision.signature;
                checks.push(PastCheck {
                    kind: check.kind,
                    machine: check.machine,
                    at,
                    by,
                    why,
                    passed: check.passed,
                    page: check.page,
                });
            }
        }
        let mut card = ops.model(record.id)?.card.clone();
        card.scope = record.scope.clone();
        Ok(ModelDetails {
            model: ModelView::of(&record, summary, &outlook, now),
            card,
            checks,
            audit: ops.audit_of([record.id.0])?,
            to_review: ops.plans_in_doubt(&outlook, summary)?,
        })
    }
}

/// A stored model, report or plan, byte for byte.
#[derive(Serialize, Deserialize)]
pub struct FetchObject(pub Digest);

impl Op for FetchObject {
    type Reply = Blob;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok(Blob(ops.store.objects.get(self.0)?))
    }
}
