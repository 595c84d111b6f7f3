//! Where a plan stands in the clinic's work, as a function of its report, its results and what physicists said.

use serde::{Deserialize, Serialize};

use super::results::{self, Attempt, BadResult, Fault};
use crate::domain::gamma::{ActionLimit, Subject};
use crate::domain::time::Place;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    /// Nothing is asked of it, and it has no result: it is imported, queued, superseded or a verification plan.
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
    pub fn state(&self) -> PlanState {
        let counting = || self.attempts.iter().filter(|attempt| attempt.counts());
        if counting().any(Attempt::fails_action_limit) {
            PlanState::Failed
        } else if self.is_measured_as_asked() {
            PlanState::Passed
        } else if self.is_signed_off() {
            PlanState::SignedOff
        } else if self.demand == Demand::NoMeasurement {
            if self.doubted.is_some() {
                PlanState::ToReview
            } else {
                PlanState::Cleared
            }
        } else if counting().any(|attempt| self.is_since_the_order(attempt)) {
            PlanState::PartlyMeasured
        } else if self.demand == Demand::Measurement {
            PlanState::ToMeasure
        } else {
            PlanState::Idle
        }
    }

    /// Whether it belongs on the list to measure. A plan that has failed on one beam may still lack the others.
    pub fn awaits_measurement(&self) -> bool {
        self.demand == Demand::Measurement && !self.is_measured_as_asked() && !self.is_signed_off()
    }

    /// As a whole, or in every beam.
    pub fn is_measured(&self) -> bool {
        self.is_covered_by(|attempt| attempt.counts())
    }

    /// An order asks for a new measurement. So do a failure that was voided, and a low rate that no limit judges.
    fn is_measured_as_asked(&self) -> bool {
        let is_open =
            |result: &BadResult| matches!(result.fault, Fault::VoidedFailure | Fault::Unjudged);
        self.is_covered_by(|attempt| attempt.counts() && self.is_since_the_order(attempt))
            && !results::bad_results(self.attempts, self.highest_limit)
                .iter()
                .any(is_open)
    }

    /// A sign-off answers only what had been asked by then.
    pub fn is_signed_off(&self) -> bool {
        let voids = results::unreplaced_failures(self.attempts)
            .into_iter()
            .filter_map(|attempt| attempt.void.as_ref());
        let mut questions = self
            .ordered
            .into_iter()
            .chain(self.doubted)
            .chain(voids.map(|void| void.place));
        self.signed_off
            .is_some_and(|signed| questions.all(|asked| signed > asked))
    }

    fn is_since_the_order(&self, attempt: &Attempt) -> bool {
        self.ordered
            .is_none_or(|order| attempt.entered.place > order)
    }

    fn is_covered_by(&self, counts: impl Fn(&Attempt) -> bool) -> bool {
        let has_result = |subject| {
            self.attempts
                .iter()
                .any(|attempt| attempt.measurement.subject == subject && counts(attempt))
        };
        has_result(Subject::Plan)
            || (!self.beams.is_empty()
                && self
                    .beams
                    .iter()
                    .all(|&number| has_result(Subject::Beam(number))))
    }
}

impl PlanState {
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
