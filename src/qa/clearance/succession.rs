//! What one model's facts mean for the other models of a machine.
//!
//! Results test the machine as much as the model. Changing models, or going back to an earlier one, must shed none.

use super::charts::Drift;
use super::decisions::{CheckKind, Stage};
use super::holds::{Cause, Hold};
use super::observation::Failure;
use super::summary::{MachineSummary, Summary};
use crate::domain::plan::PlanId;
use crate::domain::time::Stamp;
use crate::learn::model::ModelId;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct OtherModels {
    /// When measurements last stopped one of them, or doomed its next check.
    /// Only what came after that is evidence for going live.
    pub doubted_since: Option<Stamp>,
    /// The failures of plans that they left unflagged.
    pub misses: Vec<(PlanId, Failure)>,
}

impl Summary {
    /// `all` are the summaries of every model, as [`Summary::of`] gives them.
    pub fn with_other_models(mut self, all: &[Summary]) -> Self {
        for machine in &mut self.machines {
            for other in all.iter().filter(|other| other.model != self.model) {
                if let Some(on_this_machine) = other.machine(&machine.name) {
                    machine.heed(other.model, on_this_machine);
                }
            }
            machine.holds.sort_by_key(|hold| hold.since.place);
        }
        self
    }

    /// Only then can a change in it hold another model back.
    pub fn has_been_validated(&self) -> bool {
        self.machines
            .iter()
            .any(|machine| !machine.validations.is_empty())
    }
}

impl MachineSummary {
    fn heed(&mut self, model: ModelId, other: &Self) {
        self.other_models.misses.extend(&other.misses);
        let stops = other
            .open_holds()
            .filter(|hold| hold.cause.is_measured())
            .map(|hold| hold.since);
        let doubts = stops
            .chain(other.failing_since)
            .chain(self.other_models.doubted_since);
        self.other_models.doubted_since = doubts.max_by_key(|since| since.place);

        let was_tested = |hold: &&Hold| {
            self.validations
                .first()
                .is_some_and(|test| test.place < hold.since.place)
        };
        let late_alarms = other
            .open_holds()
            .filter(|hold| other.is_about_the_machine(hold))
            .filter(was_tested);
        let is_new = |since: &Stamp| self.holds.iter().all(|own| own.since.place != since.place);
        for since in late_alarms
            .map(|hold| hold.since)
            .filter(is_new)
            .collect::<Vec<_>>()
        {
            let ended = self
                .validations
                .iter()
                .map(|stamp| stamp.place)
                .find(|&place| place > since.place);
            let last_good_check = self
                .checks
                .iter()
                .rfind(|check| check.place <= since.place)
                .copied();
            self.holds.push(Hold {
                ended,
                last_good_check,
                ..Hold::new(Cause::OtherModel(model), since)
            });
        }
    }

    /// A retired model stops nothing itself, though the results of its plans still come in.
    fn is_about_the_machine(&self, hold: &Hold) -> bool {
        // After a repair, its reference plans may well measure differently.
        let is_after_an_event = self.holds.iter().any(|event| {
            matches!(event.cause, Cause::Event(_))
                && event.since.place < hold.since.place
                && event.ended.is_none_or(|end| end > hold.since.place)
        });
        match hold.cause {
            _ if is_after_an_event => false,
            // That compares two measurements, and no prediction.
            Cause::ReferencePlanChanged(_) => true,
            // A live model holds its own plans back. In shadow it goes on predicting, and a drift may be its own.
            Cause::Drift(Drift::WorseThanPredicted | Drift::MissedFailures)
            | Cause::CheckFailed(CheckKind::Monthly) => self.stage == Stage::Retired,
            _ => false,
        }
    }
}
