//! The one thing to say of a plan: in a list's row, and at the top of its page.

use super::summary::{PlanSummary, Status};
use crate::qa::clearance::plan_state::PlanState;

/// The plan's [`PlanState`], together with how it came and whether it is still current.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Situation {
    Queued,
    /// It was imported, and has no result.
    Imported,
    /// A copy of a plan on a phantom, of which nothing is asked.
    Verification,
    Superseded,
    FailedAndSuperseded,
    Cleared,
    ToReview,
    ToMeasure,
    PartlyMeasured,
    SignedOff,
    Passed,
    /// It has passed, but a result is under its tolerance limit.
    PassedUnderTolerance,
    Failed,
    FailedAndSignedOff,
}

impl Situation {
    pub fn of(plan: &PlanSummary) -> Self {
        match plan.state {
            // A failure is never hidden.
            PlanState::Failed if plan.superseded => Self::FailedAndSuperseded,
            PlanState::Failed if plan.signed_off => Self::FailedAndSignedOff,
            PlanState::Failed => Self::Failed,
            _ if plan.superseded => Self::Superseded,
            _ if plan.status == Status::Queued => Self::Queued,
            PlanState::Idle if plan.status == Status::Imported => Self::Imported,
            PlanState::Idle => Self::Verification,
            PlanState::Cleared => Self::Cleared,
            PlanState::ToReview => Self::ToReview,
            PlanState::ToMeasure => Self::ToMeasure,
            PlanState::PartlyMeasured => Self::PartlyMeasured,
            PlanState::SignedOff => Self::SignedOff,
            PlanState::Passed if plan.outside_tolerance => Self::PassedUnderTolerance,
            PlanState::Passed => Self::Passed,
        }
    }
}
