//! Storing, listing and loading models.

use std::sync::{Arc, PoisonError};

use serde::{Deserialize, Serialize};
use tracing::error;

use super::{Blob, IfNoStore, Op, Ops, Result, audit, refused, sign};
use crate::{
    assess::{Basis, Models},
    clinic::Purpose,
    digest::Digest,
    model::{Model, ModelCard, ModelId, ModelState},
    store::{AuditEntry, MODELS, ModelRecord},
    time::Moment,
};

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
        let loaded = self.loaded_models.lock().unwrap_or_else(PoisonError::into_inner).get(&id).cloned();
        loaded.map_or_else(|| self.read_model(id), Ok)
    }

    /// Those that can be read. With `keep`, they stay in memory for as long as they are in use.
    pub(super) fn models_for(&self, basis: &Basis, keep: bool) -> Models {
        let load = |id: ModelId| {
            Some((id, self.model(id).inspect_err(|problem| error!("cannot load a model: {problem}")).ok()?))
        };
        let models: Models = basis.models.iter().filter_map(|standing| load(standing.model)).collect();
        if keep {
            let mut loaded = self.loaded_models.lock().unwrap_or_else(PoisonError::into_inner);
            loaded.extend(models.clone());
            loaded
                .retain(|id, _| matches!(self.store.get(MODELS, id), Ok(Some(record)) if record.state.is_predicting()));
        }
        models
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
        let Model { card, .. } =
            Model::from_bytes(&self.file.0).map_err(|error| refused(format!("cannot use the model file: {error}")))?;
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
            let detail =
                format!("{} for {} on {}", card.algorithm(), card.scope.machine_names().join(", "), card.scope.device);
            audit(&mut change, &signature, if self.imported { "imported model" } else { "trained" }, id, detail)?;
            let record = ModelRecord {
                id,
                algorithm: card.algorithm(),
                level: card.level,
                simulated: card.simulated,
                scope: card.scope,
                added_at: now,
                state: ModelState::trained(),
            };
            change.put(MODELS, id, &record)?;
        }
        ops.commit(change)?;
        Ok(id)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ListModels;

impl Op for ListModels {
    type Reply = Vec<ModelRecord>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let mut records = ops.store.all(MODELS, "")?;
        records.sort_by_key(|record| record.added_at);
        Ok(records)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ShowModel(pub String);

#[derive(Serialize, Deserialize)]
pub struct ModelDetails {
    pub record: ModelRecord,
    pub card: ModelCard,
    pub audit: Vec<AuditEntry>,
    /// Cleared between a last good check and the suspension that followed it.
    pub to_review: Vec<super::status::ClearedPlan>,
}

impl Op for ShowModel {
    type Reply = ModelDetails;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let record = ops.model_record(&self.0)?;
        let (audit, to_review) = (ops.audit_of([record.id.0])?, ops.cleared_plans(record.id, &record.state.doubted)?);
        Ok(ModelDetails { card: ops.model(record.id)?.card.clone(), record, audit, to_review })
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
