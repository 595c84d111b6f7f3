//! All that is stored about one model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::app::base::{App, Result};
use crate::domain::plan::PlanId;
use crate::domain::time::{Place, Stamp};
use crate::learn::model::{Model, ModelId};
use crate::qa::clearance::{Carryover, Decision, Dossier, Followed, Hold, Summary};
use crate::store::format::indexes::{CARRIED_TO_REVIEW, CARRIED_TO_VALIDATION};
use crate::store::format::{CLEARANCES, Clearance, ModelRecord, Table};
use crate::store::{Records, lookups};

pub struct ModelFacts {
    pub id: ModelId,
    pub model: Arc<Model>,
    /// The whole clinic's.
    pub decisions: Arc<[Decision]>,
    /// It stands in for the plans that `followed` lacks.
    carryover: Option<Carryover>,
    followed: Vec<Followed>,
}

/// Each way to load them is refused if the model's file cannot be read.
impl ModelFacts {
    /// With every plan that the model has predicted.
    pub fn load(app: &App, id: ModelId) -> Result<Self> {
        let model = app.loaded_models.get(&app.store, id)?;
        let followed = app.store.followed(id, &model.card)?;
        Ok(Self {
            id,
            model,
            decisions: app.store.decisions()?,
            carryover: None,
            followed,
        })
    }

    /// Enough for each machine's charts, its progress and its next check. The plans `also` are
    /// among them, however old they are.
    pub fn since_last_validation(app: &App, id: ModelId, also: &[PlanId]) -> Result<Self> {
        match Self::after(CARRIED_TO_VALIDATION, app, id, also)? {
            Some(facts) => Ok(facts),
            None => Self::load(app, id),
        }
    }

    /// Enough for the model's summary and its alerts.
    pub fn since_last_review(app: &App, id: ModelId) -> Result<Self> {
        match Self::after(CARRIED_TO_REVIEW, app, id, &[])? {
            Some(facts) => Ok(facts),
            None => Self::since_last_validation(app, id, &[]),
        }
    }

    /// None if the table has no carry-over of the model that still holds.
    fn after(
        carryovers: Table<ModelId, Carryover>,
        app: &App,
        id: ModelId,
        also: &[PlanId],
    ) -> Result<Option<Self>> {
        let records = &app.store;
        let model = app.loaded_models.get(records, id)?;
        let Some(carryover) = records.get(carryovers, id)? else {
            return Ok(None);
        };
        let mut plans: BTreeSet<PlanId> =
            lookups::journal(records, id, carryover.made..Place::END)?;
        plans.extend(carryover.kept.iter().chain(also));

        let mut followed = Vec::new();
        for plan in plans {
            followed.extend(records.followed_plan(id, &model.card, plan)?);
        }
        let decisions = records.decisions()?;
        if !carryover.holds(id, &decisions, &followed) {
            return Ok(None);
        }
        Ok(Some(Self {
            id,
            model,
            decisions,
            carryover: Some(carryover),
            followed,
        }))
    }

    pub fn has_every_plan(&self) -> bool {
        self.carryover.is_none()
    }

    /// One for each machine. They take the plans over, so call this or the next, and only once.
    pub fn take_dossiers(&mut self) -> Vec<Dossier<'_>> {
        let followed = std::mem::take(&mut self.followed);
        self.dossiers_of(followed)
    }

    pub fn take_summary_and_dossiers(&mut self) -> (Summary, Vec<Dossier<'_>>) {
        let followed = std::mem::take(&mut self.followed);
        let dossiers = self.dossiers_of(followed);
        let summary = Summary::of(self.id, &self.model.card, &self.decisions, &dossiers);
        (summary, dossiers)
    }

    fn dossiers_of(&self, followed: Vec<Followed>) -> Vec<Dossier<'_>> {
        let card = &self.model.card;
        match &self.carryover {
            Some(carryover) => carryover.dossiers(self.id, card, &self.decisions, followed),
            None => Dossier::all(self.id, card, &self.decisions, followed),
        }
    }
}

/// The model's clearances that a hold which `is_meant` casts doubt on, by plan.
pub fn clearances_in_doubt(
    records: &Records,
    summary: &Summary,
    is_meant: fn(&Hold) -> bool,
) -> Result<BTreeMap<PlanId, Clearance>> {
    let mut doubted = BTreeMap::new();
    for machine in &summary.machines {
        for hold in machine.holds.iter().filter(|hold| is_meant(hold)) {
            for plan in lookups::journal(records, summary.model, hold.places_in_doubt())? {
                if let Some(clearance) = records.get(CLEARANCES, (summary.model, plan))?
                    && clearance.machine == machine.name
                    && hold.casts_doubt_on(clearance.stamp.place)
                {
                    doubted.insert(plan, clearance);
                }
            }
        }
    }
    Ok(doubted)
}

/// The summary of the model's own facts, without what the other models' facts mean for it.
pub fn own_summary(app: &App, record: &ModelRecord) -> Result<Summary> {
    if let Some(cached) = app.store.summary_of(record.id)? {
        return Ok(cached);
    }
    if app.loaded_models.is_readable(&app.store, record.id) {
        let (summary, _) =
            ModelFacts::since_last_review(app, record.id)?.take_summary_and_dossiers();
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
