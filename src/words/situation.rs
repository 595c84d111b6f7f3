//! A plan's situation: its name, and what it means.

use super::plans::IN_DOUBT;
use crate::app::plans::Situation;

/// Short enough for a badge.
pub fn name(situation: Situation) -> &'static str {
    match situation {
        Situation::Queued => "Being assessed",
        Situation::Imported => "History",
        Situation::Verification => "Verification plan",
        Situation::Superseded => "Superseded",
        Situation::FailedAndSuperseded => "Failed, superseded",
        Situation::Cleared => "Cleared",
        Situation::ToReview => "To review",
        Situation::ToMeasure => "To measure",
        Situation::PartlyMeasured => "Partly measured",
        Situation::SignedOff => "Signed off",
        Situation::Passed => "Passed",
        Situation::PassedUnderTolerance => "Passed, under tolerance",
        Situation::Failed => "Failed",
        Situation::FailedAndSignedOff => "Failed, signed off",
    }
}

/// A sentence to stand under the name.
pub fn meaning(situation: Situation) -> &'static str {
    match situation {
        Situation::Queued => "It has arrived, and its report will follow in a moment.",
        Situation::Imported => "It was imported to learn from. It has no report and no result.",
        Situation::Verification => "It is a copy for a phantom, so nothing is asked of it.",
        Situation::Superseded => "A later revision or a replan has taken its place.",
        Situation::FailedAndSuperseded => {
            "A result is under its action limit. A later revision or a replan has taken its place."
        }
        Situation::Cleared => "Its report says low risk, so no measurement is asked for.",
        Situation::ToReview => IN_DOUBT,
        Situation::ToMeasure => "It needs a measurement.",
        Situation::PartlyMeasured => "It has results, but not yet all that are needed.",
        Situation::SignedOff => "A physicist has taken it off the list without a full measurement.",
        Situation::Passed => "It is measured, and no result is under its action limit.",
        Situation::PassedUnderTolerance => {
            "No result is under its action limit, but one is under its tolerance limit."
        }
        Situation::Failed => "A result is under its action limit.",
        Situation::FailedAndSignedOff => {
            "A result is under its action limit, and a physicist has signed the plan off."
        }
    }
}
