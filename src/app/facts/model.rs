//! All that is stored about one model.

use std::sync::Arc;

use crate::app::base::{App, Result};
use crate::domain::time::{Place, Stamp};
use crate::learn::model::{Model, ModelId};
use crate::qa::clearance::{Decision, Dossier, Followed, Summary};
use crate::store::format::{ModelRecord, SUMMARIES};

pub struct ModelFacts {
    pub id: ModelId,
    pub model: Arc<Model>,
    /// The whole clinic's.
    pub decisions: Vec<Decision>,
    followed: Vec<Followed>,
}

impl ModelFacts {
    /// Refused if the model's file cannot be read.
    pub fn load(app: &App, id: ModelId) -> Result<Self> {
        let model = app.loaded_models.get(&app.store, id)?;
        let followed = app.store.followed(id, &model.card)?;
        Ok(Self {
            id,
            model,
            decisions: app.store.decisions()?,
            followed,
        })
    }

    /// One for each machine. They take the plans over, so call this or the next, and only once.
    pub fn take_dossiers(&mut self) -> Vec<Dossier<'_>> {
        let followed = std::mem::take(&mut self.followed);
        Dossier::all(self.id, &self.model.card, &self.decisions, followed)
    }

    pub fn take_summary_and_dossiers(&mut self) -> (Summary, Vec<Dossier<'_>>) {
        let card = &self.model.card;
        let followed = std::mem::take(&mut self.followed);
        let dossiers = Dossier::all(self.id, card, &self.decisions, followed);
        (
            Summary::of(self.id, card, &self.decisions, &dossiers),
            dossiers,
        )
    }
}

/// The summary of the model's own facts, without what the other models' facts mean for it.
pub fn own_summary(app: &App, record: &ModelRecord) -> Result<Summary> {
    if let Some(cached) = app.store.get(SUMMARIES, record.id)? {
        return Ok(cached);
    }
    if app.loaded_models.is_readable(&app.store, record.id) {
        let (summary, _) = ModelFacts::load(app, record.id)?.take_summary_and_dossiers();
        return Ok(summary);
    }
    let since = Stamp {
        place: Place::END,
        at: record.added_at,
    };
    Ok(Summary::without_card(
        record.id,
        &record.scope,
        &app.store.decisions()?,
        since,
    ))
}
