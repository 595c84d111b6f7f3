//! Where a plan stands in the clinic's work, given its report, its results and what physicists
//! have ordered or signed off.

use serde::{Deserialize, Serialize};

use super::results::{self, Attempt, Fault};
use crate::domain::gamma::{ActionLimit, Subject};
use crate::domain::time::Place;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    /// Nothing is asked of it, and it has no result: it is imported, queued, superseded or a
    /// verification plan.
    Idle,
    Cleared,
    /// It was cleared by a model that may have been wrong by then.
    ToReview,
    ToMeasure,
    PartlyMeasured,
    SignedOff,
    Passed,
    Failed,
}

/// What the plan's current report asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    Nothing,
    /// It is low risk.
    NoMeasurement,
    Measurement,
}

/// All that a plan's state depends on.
pub struct PlanFacts<'a> {
    pub demand: Demand,
    /// The numbers of its treatment beams.
    pub beams: Vec<i32>,
    pub attempts: &'a [Attempt],
    /// The highest action limit of its machine.
    pub highest_limit: Option<ActionLimit>,
    /// The latest order to measure it, or a revision or copy of it.
    pub ordered: Option<Place>,
    /// A sign-off of its current report. One of an earlier report has lapsed.
    pub signed_off: Option<Place>,
    /// When doubt was last cast on its clearance.
    pub doubted: Option<Place>,
}

impl PlanFacts<'_> {
    /// The first state that fits, so a failure outranks all else.
    pub fn state(&self) -> PlanState {
        if self.has_failed() {
            PlanState::Failed
        } else if self.is_measured_as_asked() {
            PlanState::Passed
        } else if self.is_signed_off() {
            PlanState::SignedOff
        } else if self.demand == Demand::NoMeasurement && self.doubted.is_some() {
            PlanState::ToReview
        } else if self.demand == Demand::NoMeasurement {
            PlanState::Cleared
        } else if self.has_result_since_the_order() {
            PlanState::PartlyMeasured
        } else if self.demand == Demand::Measurement {
            PlanState::ToMeasure
        } else {
            PlanState::Idle
        }
    }

    /// Whether it belongs on the list to measure. A plan that has failed on one beam may still lack
    /// results for the others.
    pub fn awaits_measurement(&self) -> bool {
        self.demand == Demand::Measurement && !self.is_measured_as_asked() && !self.is_signed_off()
    }

    /// Whether it has a result as a whole, or one for every beam.
    pub fn is_measured(&self) -> bool {
        self.is_covered_by(Attempt::counts)
    }

    /// Whether it has a sign-off that still stands. A later order or doubt undoes one, and so does
    /// a failure that is voided later with nothing in its place.
    pub fn is_signed_off(&self) -> bool {
        let Some(signed) = self.signed_off else {
            return false;
        };
        let is_after_order = self.ordered.is_none_or(|order| signed > order);
        let is_after_doubt = self.doubted.is_none_or(|doubt| signed > doubt);
        let is_after_voids = results::unreplaced_failures(self.attempts)
            .into_iter()
            .filter_map(|attempt| attempt.void.as_ref())
            .all(|void| signed > void.place);
        is_after_order && is_after_doubt && is_after_voids
    }

    fn has_failed(&self) -> bool {
        self.attempts
            .iter()
            .any(|attempt| attempt.counts() && attempt.fails_action_limit())
    }

    /// Whether it was measured in full since any order, and no result calls for another.
    fn is_measured_as_asked(&self) -> bool {
        self.is_covered_by(|attempt| self.counts_since_the_order(attempt))
            && !self.has_result_to_repeat()
    }

    /// A failure that was voided calls for a new measurement. So does a low rate without a limit.
    fn has_result_to_repeat(&self) -> bool {
        results::bad_results(self.attempts, self.highest_limit)
            .iter()
            .any(|result| matches!(result.fault, Fault::VoidedFailure | Fault::Unjudged))
    }

    fn has_result_since_the_order(&self) -> bool {
        self.attempts
            .iter()
            .any(|attempt| self.counts_since_the_order(attempt))
    }

    /// An order asks for a new measurement, so results from before it do not answer it.
    pub fn counts_since_the_order(&self, attempt: &Attempt) -> bool {
        attempt.counts()
            && self
                .ordered
                .is_none_or(|order| attempt.entered.place > order)
    }

    /// Whether the whole plan, or else every beam, has a result that `is_accepted`.
    fn is_covered_by(&self, is_accepted: impl Fn(&Attempt) -> bool) -> bool {
        let has_result = |subject| {
            self.attempts
                .iter()
                .any(|attempt| attempt.measurement.subject == subject && is_accepted(attempt))
        };
        has_result(Subject::Plan) || results::holds_for_every_beam(&self.beams, has_result)
    }
}

impl PlanState {
    /// The name that JSON gives it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Cleared => "cleared",
            Self::ToReview => "to_review",
            Self::ToMeasure => "to_measure",
            Self::PartlyMeasured => "partly_measured",
            Self::SignedOff => "signed_off",
            Self::Passed => "passed",
            Self::Failed => "failed",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Idle => "Not measured",
            Self::Cleared => "Cleared",
            Self::ToReview => "To review",
            Self::ToMeasure => "To measure",
            Self::PartlyMeasured => "Partly measured",
            Self::SignedOff => "Signed off",
            Self::Passed => "Passed",
            Self::Failed => "Failed",
        }
    }
}
