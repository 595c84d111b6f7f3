//! Model files. A model stays in memory for as long as it is in use.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::error;

use super::error::{Refusal, Result};
use crate::learn::model::{Model, ModelId};
use crate::qa::verdict::{Basis, Models};
use crate::store::Records;

#[derive(Default)]
pub struct LoadedModels(Mutex<Models>);

impl LoadedModels {
    fn lock(&self) -> MutexGuard<'_, Models> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From its file, even if it is in memory. It then stays there, as if it were in use.
    pub fn reload(&self, records: &Records, id: ModelId) -> Result<Arc<Model>> {
        let model = Self::read_file(records, id)?;
        self.lock().insert(id, model.clone());
        Ok(model)
    }

    /// The file's hash is checked.
    fn read_file(records: &Records, id: ModelId) -> Result<Arc<Model>> {
        match Model::from_bytes(&records.objects.get(id.0)?) {
            Ok(model) => Ok(Arc::new(model)),
            Err(error) => Err(Refusal::UnreadableModel {
                model: id,
                problem: error.to_string(),
            }
            .into()),
        }
    }

    pub fn get(&self, records: &Records, id: ModelId) -> Result<Arc<Model>> {
        let loaded = self.lock().get(&id).cloned();
        match loaded {
            Some(model) => Ok(model),
            None => Self::read_file(records, id),
        }
    }

    pub fn is_readable(&self, records: &Records, id: ModelId) -> bool {
        self.get(records, id).is_ok()
    }

    /// Those of the basis's models that can be read. The verdict gives a reason for each other one.
    pub fn for_basis(&self, records: &Records, basis: &Basis) -> Models {
        let mut models = Models::new();
        for in_use in &basis.models {
            match self.get(records, in_use.model) {
                Ok(model) => {
                    models.insert(in_use.model, model);
                }
                Err(problem) => error!("cannot load a model: {problem}"),
            }
        }
        models
    }

    /// Keeps `models` in memory, and lets go of all that are no longer in use.
    pub fn keep(&self, models: &Models, is_in_use: impl Fn(ModelId) -> bool) {
        let mut loaded = self.lock();
        loaded.extend(models.clone());
        loaded.retain(|&id, _| is_in_use(id));
    }
}
