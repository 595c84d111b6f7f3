//! How a plan's situation looks, in a list and on the plan's page.

use maud::Markup;

use super::layout::{Tone, badge};
use crate::app::plans::Situation;
use crate::words;

pub fn tone_of(situation: Situation) -> Tone {
    match situation {
        Situation::Queued
        | Situation::Imported
        | Situation::Verification
        | Situation::Superseded
        | Situation::Cleared
        | Situation::SignedOff => Tone::Neutral,
        Situation::Passed => Tone::Good,
        Situation::ToMeasure | Situation::PartlyMeasured | Situation::PassedUnderTolerance => {
            Tone::Attention
        }
        Situation::ToReview
        | Situation::Failed
        | Situation::FailedAndSignedOff
        | Situation::FailedAndSuperseded => Tone::Alarm,
    }
}

pub fn situation_badge(situation: Situation) -> Markup {
    badge(tone_of(situation), words::situation::name(situation))
}
