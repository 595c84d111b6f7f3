//! What a check found, whether it passes, and the fact that is stored of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::limits::END_TO_END_POINTS;
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::voids::VoidedResult;
use crate::qa::clearance::decisions::{Check, CheckKind, Page};
use crate::qa::clearance::deviation::Deviation;
use crate::qa::clearance::holds::Cause;
use crate::qa::clearance::observation::{Failure, Observed};
use crate::qa::clearance::tally::Tally;

/// All that a check found on one machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub kind: CheckKind,
    pub machine: MachineName,
    /// Empty if it passes.
    pub shortfalls: Vec<Shortfall>,
    /// The new plans that are its evidence.
    pub plans: Vec<PlanId>,
    /// Their predictions, under the deciding criteria, beside their results.
    pub predictions: Vec<Deviation>,
    /// Their mean residual in standard deviations; positive when they measure worse than predicted.
    /// Only a validation with enough plans has one.
    pub shift: Option<f64>,
    /// The reference plans' new results beside those of the time before.
    pub repeats: Vec<Deviation>,
    /// How many reference plans were measured again in full.
    pub remeasured: usize,
    /// The failures of the action limit, among all plans of the check's period.
    pub tally: Tally,
    /// Those of the failures that were not flagged.
    pub misses: Vec<(PlanId, Failure)>,
    /// The period's plans that passed, but under a tolerance limit.
    pub outside_tolerance: usize,
    /// The results that were voided in the period.
    pub voids: Vec<VoidedResult>,
    /// The planning-system versions among the new plans that were not yet in scope.
    pub new_systems: Vec<(PlanningSystem, Admission)>,
    /// The results that served as evidence. One may be listed twice.
    pub(super) rests_on: Vec<MeasurementId>,
}

/// Why a check does not pass.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    TooFewPlans {
        has: usize,
        needs: usize,
        /// Left out, since their results are dated before the prediction.
        dated_too_early: usize,
        /// Left out, since a beam or the deciding criterion lacks a result.
        incomplete: usize,
        /// Left out, since another plan has the same apertures.
        copies: usize,
    },
    /// Fewer than three of the new plans are recent.
    NothingRecent,
    TooFewReferencePlans,
    /// Unflagged plans whose failures were voided, and that have had no result since.
    VoidedMisses(Vec<PlanId>),
    /// Waiting results that may be failures of unflagged plans.
    WaitingFailures(Vec<Digest>),
    MissNeedsReason,
    DeviationsNeedReason,
    TooManyMisses,
    /// The mean residual of the new plans is over its limit.
    Shifted,
    /// A hold that this check cannot lift.
    Held(Cause),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// Nothing is decided, and nothing is recorded.
    Incomplete,
    Failed,
}

/// Whether a new version of the planning system joins the scope.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    Joins,
    Shifted,
    TooFewPlans(usize),
}

impl Findings {
    pub(super) fn empty(kind: CheckKind, machine: MachineName) -> Self {
        Self {
            kind,
            machine,
            shortfalls: Vec::new(),
            plans: Vec::new(),
            predictions: Vec::new(),
            shift: None,
            repeats: Vec::new(),
            remeasured: 0,
            tally: Tally::default(),
            misses: Vec::new(),
            outside_tolerance: 0,
            voids: Vec::new(),
            new_systems: Vec::new(),
            rests_on: Vec::new(),
        }
    }

    /// Notes the plan's results as evidence, so that voiding one opens the check again.
    pub(super) fn rest_on_results_of(&mut self, plan: &Observed) {
        self.rests_on
            .extend(plan.pairs.iter().map(|pair| pair.result));
    }

    pub(super) fn has_miss_of(&self, plan: PlanId) -> bool {
        self.misses.iter().any(|(missed, _)| *missed == plan)
    }

    /// The predictions that are more than 3 points off.
    pub fn deviations(&self) -> impl Iterator<Item = &Deviation> {
        self.predictions
            .iter()
            .filter(|prediction| prediction.exceeds(END_TO_END_POINTS))
    }

    pub fn outcome(&self) -> Outcome {
        if self.shortfalls.is_empty() {
            Outcome::Passed
        } else if self.shortfalls.iter().any(Shortfall::fails_check) {
            Outcome::Failed
        } else {
            Outcome::Incomplete
        }
    }

    /// The fact to store; None if the check is incomplete.
    pub fn to_check(&self, page: Option<Page>) -> Option<Check> {
        let outcome = self.outcome();
        if outcome == Outcome::Incomplete {
            return None;
        }

        let distinct_results: BTreeSet<MeasurementId> = self.rests_on.iter().copied().collect();
        let joining = self
            .new_systems
            .iter()
            .filter(|(_, admission)| *admission == Admission::Joins);
        Some(Check {
            kind: self.kind,
            machine: self.machine.clone(),
            passed: outcome == Outcome::Passed,
            rests_on: distinct_results.into_iter().collect(),
            plans: self.plans.clone(),
            added_systems: joining.map(|(system, _)| system.clone()).collect(),
            missed: self.misses.iter().map(|(plan, _)| *plan).collect(),
            caught: self.tally.caught,
            was_shifted: self.shortfalls.contains(&Shortfall::Shifted),
            page,
        })
    }
}

impl Shortfall {
    /// Whether measurements speak against the model. Other shortfalls leave the check incomplete.
    fn fails_check(&self) -> bool {
        match self {
            Self::TooManyMisses | Self::Shifted => true,
            Self::Held(cause) => matches!(
                cause,
                Cause::ReferencePlanChanged(_) | Cause::Drift(_) | Cause::PoorRecord(_)
            ),
            Self::TooFewPlans { .. }
            | Self::NothingRecent
            | Self::TooFewReferencePlans
            | Self::VoidedMisses(_)
            | Self::WaitingFailures(_)
            | Self::MissNeedsReason
            | Self::DeviationsNeedReason => false,
        }
    }
}
