//! Loads the facts that `qa` works on.

use super::{DECISIONS, MEASUREMENTS, MeasurementRecord, PREDICTIONS, Result, Store};
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::{ModelCard, ModelId};
use crate::qa::clearance::{Attempt, Decision, Followed};

impl Store {
    pub fn next_place(&self) -> Result<Place> {
        Ok(Place(self.next_number()?))
    }

    /// The whole clinic's, oldest first.
    pub fn decisions(&self) -> Result<Vec<Decision>> {
        self.all(DECISIONS, "")
    }

    /// A plan's results in the order of entry, voided ones included.
    pub fn results_of(&self, plan: PlanId) -> Result<Vec<MeasurementRecord>> {
        let mut records = self.all(MEASUREMENTS, format!("{plan}/"))?;
        records.sort_by(|a, b| a.order.cmp(&b.order));
        Ok(records)
    }

    /// Every plan that the model has predicted, with its results.
    pub fn followed(&self, model: ModelId, card: &ModelCard) -> Result<Vec<Followed>> {
        let mut plans = Vec::new();
        for entry in self.entries(PREDICTIONS, format!("{model}/")) {
            let (_, frozen) = entry?;
            let attempts: Vec<Attempt> = self
                .results_of(frozen.plan)?
                .iter()
                .map(MeasurementRecord::attempt)
                .collect();
            plans.push(Followed::new(card, frozen, attempts));
        }
        Ok(plans)
    }
}
