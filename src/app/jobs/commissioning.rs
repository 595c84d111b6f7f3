//! Commissioning a model: judging it on plans that it never saw, and recording that.

use super::progress::{Progress, compute};
use crate::app::base::{Blob, OpError, Refusal};
use crate::app::control::{Client, ControlError};
use crate::app::models::{FetchBackground, FetchEvidence, RecordCommissioning};
use crate::app::plans::FetchObject;
use crate::learn::model::{Model, ModelCard};
use crate::learn::train::Cancelled;
use crate::qa::commissioning::{Commissioning, ticks};

#[derive(Debug, thiserror::Error)]
pub enum CommissioningError {
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// The model has passed only if its evidence says so.
pub struct Commissioned {
    pub evidence: Commissioning,
    pub card: ModelCard,
}

/// `model` is the start of its id.
pub fn commission(
    client: Client,
    model: &str,
    by: &str,
    progress: &dyn Progress,
) -> Result<Commissioned, CommissioningError> {
    let background = client.call(FetchBackground(model.into()))?;
    let Blob(file) = client.call(FetchObject(background.model.0))?;
    let model = Model::from_bytes(&file).map_err(|error| {
        ControlError::from(OpError::from(Refusal::BadModelFile(error.to_string())))
    })?;
    let history = compute(progress, || client.call(FetchEvidence(background.model)))?;

    progress.start(ticks(&model.card));
    let evidence = compute(progress, || {
        Commissioning::of(&model, &history, &background, &|| progress.step())
    });
    progress.finish();
    let evidence = evidence?;
    progress.go_on()?;

    client.call(RecordCommissioning {
        commissioning: evidence.clone(),
        by: by.into(),
    })?;
    Ok(Commissioned {
        evidence,
        card: model.card,
    })
}
