//! A model's state in a word and a tone, and which checks it has on a machine.

use maud::Markup;
use serde::Serialize;

use crate::app::models::ModelView;
use crate::qa::clearance::{CheckKind, Stage, Standing, WayBack};
use crate::web::parts::{Tone, badge};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Retired,
    Trained,
    NotPassed,
    Commissioned,
    InShadow,
    Live,
    /// It is live, but the settings keep it from clearing plans.
    Held,
    Suspended,
}

impl State {
    pub fn on_machine(model: &ModelView, standing: &Standing) -> Self {
        match standing.stage {
            Stage::Retired => Self::Retired,
            Stage::Trained if model.commissioning.is_none() => Self::Trained,
            Stage::Trained if model.deciding_criteria.is_empty() => Self::NotPassed,
            _ if standing.is_suspended() => Self::Suspended,
            Stage::Trained => Self::Commissioned,
            Stage::Shadow => Self::InShadow,
            Stage::Live if standing.may_clear() => Self::Live,
            Stage::Live => Self::Held,
        }
    }

    /// Over all machines: the one that matters most.
    pub fn of(model: &ModelView) -> Self {
        let machines = model.machines.iter();
        let states = machines.map(|machine| Self::on_machine(model, &machine.standing));
        states.max().unwrap_or(Self::Trained)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Retired => "Retired",
            Self::Trained => "Trained",
            Self::NotPassed => "Did not pass commissioning",
            Self::Commissioned => "Commissioned",
            Self::InShadow => "In shadow",
            Self::Live => "Live",
            Self::Held => "Clears no plan",
            Self::Suspended => "Suspended",
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Retired | Self::Trained | Self::Commissioned | Self::InShadow => Tone::Neutral,
            Self::Live => Tone::Good,
            Self::NotPassed => Tone::Attention,
            Self::Held | Self::Suspended => Tone::Alarm,
        }
    }

    pub fn badge(self) -> Markup {
        badge(self.tone(), self.in_words())
    }
}

/// What a form on the model's page relies on. A daily check or a new result leaves it as it is,
/// unless that changes the model's standing.
pub fn as_seen(model: &ModelView) -> impl Serialize {
    (&model.commissioning, &model.machines)
}

/// Whether this kind of check makes sense in the model's standing on a machine.
pub fn has_check(kind: CheckKind, standing: &Standing) -> bool {
    let is_validated = standing.validation.is_some();
    match kind {
        CheckKind::EndToEnd => {
            standing.stage != Stage::Live
                || !is_validated
                || standing.ways_back().contains(&WayBack::EndToEndTest)
        }
        CheckKind::Monthly => is_validated,
        CheckKind::Revalidation => is_validated || standing.is_suspended(),
    }
}

/// The title of the check's page.
pub fn check_title(kind: CheckKind) -> &'static str {
    match kind {
        CheckKind::EndToEnd => "Going live",
        CheckKind::Monthly => "Monthly check",
        CheckKind::Revalidation => "Revalidation",
    }
}
