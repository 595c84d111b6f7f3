//! What a model's standing follows from, kept in memory once it has been read. Every model's page
//! and every result needs it, and in a large store each plan lies on a page of its own.
//!
//! Every write passes here first, and what it touches is forgotten.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::error::Result;
use super::format::{DECISIONS, MEASUREMENTS, PREDICTIONS, SUMMARIES};
use crate::domain::plan::PlanId;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Decision, Followed, Summary};

/// More than a large clinic has between two validations. They take about 2 KB each.
const MOST_PLANS: usize = 5000;

#[derive(Default)]
pub(super) struct Remembered(Mutex<Known>);

/// Inside a map, None means that the store has no such record.
#[derive(Default)]
pub(super) struct Known {
    decisions: Option<Arc<[Decision]>>,
    summaries: HashMap<ModelId, Option<Summary>>,
    followed: HashMap<PlanId, Vec<(ModelId, Option<Followed>)>>,
}

/// What the writing of one record outdates.
enum Outdated {
    Decisions,
    Summary(ModelId),
    Plan(PlanId),
}

impl Outdated {
    fn by(full_key: &str) -> Option<Self> {
        let key = full_key.as_bytes();
        if DECISIONS.key_in(key).is_some() {
            return Some(Self::Decisions);
        }
        if let Some(model) = SUMMARIES.key_in(key) {
            return Some(Self::Summary(model));
        }
        if let Some((_, plan)) = PREDICTIONS.key_in(key) {
            return Some(Self::Plan(plan));
        }
        let (plan, _) = MEASUREMENTS.key_in(key)?;
        Some(Self::Plan(plan))
    }
}

/// Each calls `read` only if it does not know the answer. No write can come between the reading and
/// the remembering.
impl Remembered {
    pub fn decisions(
        &self,
        read: impl FnOnce() -> Result<Vec<Decision>>,
    ) -> Result<Arc<[Decision]>> {
        let mut known = self.locked();
        if let Some(decisions) = &known.decisions {
            return Ok(decisions.clone());
        }
        Ok(known.decisions.insert(read()?.into()).clone())
    }

    pub fn summary(
        &self,
        model: ModelId,
        read: impl FnOnce() -> Result<Option<Summary>>,
    ) -> Result<Option<Summary>> {
        let mut known = self.locked();
        if let Some(summary) = known.summaries.get(&model) {
            return Ok(summary.clone());
        }
        let summary = read()?;
        known.summaries.insert(model, summary.clone());
        Ok(summary)
    }

    pub fn followed(
        &self,
        model: ModelId,
        plan: PlanId,
        read: impl FnOnce() -> Result<Option<Followed>>,
    ) -> Result<Option<Followed>> {
        let mut known = self.locked();
        if known.followed.len() > MOST_PLANS {
            known.followed.clear();
        }
        let by_model = known.followed.entry(plan).or_default();
        if let Some((_, followed)) = by_model.iter().find(|(other, _)| *other == model) {
            return Ok(followed.clone());
        }
        let followed = read()?;
        by_model.push((model, followed.clone()));
        Ok(followed)
    }
}

impl Remembered {
    /// Keep what it gives until these full keys are written, so that nobody reads and remembers
    /// their old records in between.
    pub fn forget_before_writing<'k>(
        &self,
        keys: impl Iterator<Item = &'k str>,
    ) -> Option<MutexGuard<'_, Known>> {
        let mut all_outdated = keys.filter_map(Outdated::by).peekable();
        // Reception writes none of these, and so never waits here.
        all_outdated.peek()?;

        let mut known = self.locked();
        for outdated in all_outdated {
            match outdated {
                Outdated::Decisions => known.decisions = None,
                Outdated::Summary(model) => drop(known.summaries.remove(&model)),
                Outdated::Plan(plan) => drop(known.followed.remove(&plan)),
            }
        }
        Some(known)
    }

    fn locked(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::domain::digest::Digest;
    use crate::domain::gamma::MeasurementId;
    use crate::domain::time::Place;
    use crate::store::format::{DecisionKey, PLANS};

    #[test]
    fn a_write_has_only_what_it_touches_read_again() {
        let (model, result) = (ModelId(Digest::of(b"m")), MeasurementId(Digest::of(b"r")));
        let [plan, other_plan] = [b"a", b"b"].map(|name| PlanId(Digest::of(name)));
        let remembered = Remembered::default();
        let read_after_writing = |key: String| {
            drop(remembered.forget_before_writing([key.as_str()].into_iter()));
            let read = Cell::new(String::new());
            let note = |what: &str| read.set(read.take() + what);
            let decisions = || {
                note("decisions;");
                Ok(Vec::new())
            };
            let summary = || {
                note("summary;");
                Ok(None)
            };
            let followed = || {
                note("plan;");
                Ok(None)
            };
            remembered.decisions(decisions).unwrap();
            remembered.summary(model, summary).unwrap();
            remembered.followed(model, plan, followed).unwrap();
            read.take()
        };

        for (key, expected) in [
            (PLANS.full_key(&plan), "decisions;summary;plan;"),
            (PLANS.full_key(&plan), ""),
            (MEASUREMENTS.full_key(&(other_plan, result)), ""),
            (MEASUREMENTS.full_key(&(plan, result)), "plan;"),
            (PREDICTIONS.full_key(&(model, plan)), "plan;"),
            (SUMMARIES.full_key(&model), "summary;"),
            (DECISIONS.full_key(&DecisionKey::at(Place(1))), "decisions;"),
        ] {
            assert_eq!(read_after_writing(key.clone()), expected, "{key}");
        }
    }
}
