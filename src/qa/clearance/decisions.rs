//! What people, and the node, decided about models and machines.
//!
//! A decision is stored as it came, and never changed.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{Days, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::{Criterion, MeasurementId};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::{ModelId, Scope};

/// Who did something, when and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by: String,
    pub at: Moment,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub place: Place,
    pub signature: Signature,
    /// None for an event, which concerns every model that it fits, those trained later too.
    pub model: Option<ModelId>,
    pub act: Act,
}

/// What was decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// An upgrade or repair.
    Event(Changed),
    Commissioned {
        approval: Approval,
        /// The failures among the history's plans that the predictor had not seen.
        failures: Vec<PastFailure>,
    },
    PutInShadow {
        /// None for all machines.
        machine: Option<MachineName>,
    },
    Activated {
        machine: MachineName,
        /// A model that is put back takes over the machine's latest monthly check, since that
        /// tests the linac and the QA device.
        monthly_check: Option<Stamp>,
    },
    Retired {
        machine: MachineName,
    },
    Checked(Check),
    Suspended {
        /// None for all machines.
        machine: Option<MachineName>,
        stop: Stop,
    },
    /// The node saw that a check was overdue. This is stored, so that setting the clock back does
    /// not undo it.
    Lapsed {
        machine: MachineName,
        due: CheckKind,
        /// The check that had run out.
        after: Place,
    },
    /// An earlier version of psqa had listed the plans cleared in this period for review.
    Doubted {
        from: Place,
        until: Place,
    },
}

/// What an event changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changed {
    /// A machine, by all its names at the time, so that the event still applies after a renaming.
    Machine(Vec<MachineName>),
    QaDevice(DeviceName),
    PlanningSystem(String),
}

/// Why a model was stopped, where results alone do not show it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    ByHand,
    DailyCheck {
        /// When the daily check last passed.
        last_passed: Place,
    },
    /// It was suspended when the data directory was brought to format 3.
    BeforeUpgrade,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Trained,
    /// It predicts, and clears nothing.
    Shadow,
    Live,
    /// Replaced by another model; it can be put back.
    Retired,
}

/// A stored report to sign: its data as JSON, and its HTML.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub evidence: Digest,
    pub report: Digest,
}

/// The outcome of commissioning.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub at: Moment,
    /// The criteria that passed, by which the model clears plans. Empty if it fell short.
    pub deciding: Vec<Criterion>,
    #[serde(flatten)]
    pub page: Page,
    /// The share of each machine's measurements that it would save.
    #[serde(default)]
    pub savings: Vec<(MachineName, f64)>,
}

/// A failing plan from a time when every plan was measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastFailure {
    pub plan: PlanId,
    pub machine: MachineName,
    pub measured_on: NaiveDate,
    pub entered: Place,
    /// If false, it is only under the model's stricter limit.
    pub fails_action_limit: bool,
    pub flagged: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    EndToEnd,
    Monthly,
    Revalidation,
}

/// A check of one machine that passed or failed, with what that rested on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub kind: CheckKind,
    pub machine: MachineName,
    pub passed: bool,
    /// Voiding one of these opens the check again.
    pub rests_on: Vec<MeasurementId>,
    /// The plans that served as evidence. Those of a validation become the reference set.
    pub plans: Vec<PlanId>,
    /// The planning-system versions that it adds to the scope.
    pub added_systems: BTreeSet<PlanningSystem>,
    /// The failing plans that the model had not flagged.
    pub missed: Vec<PlanId>,
    /// How many failing plans it had flagged.
    pub caught: usize,
    /// Whether the mean residual was over its limit.
    pub was_shifted: bool,
    /// None for a check from before format 3.
    pub page: Option<Page>,
}

impl Decision {
    /// Whether it is about this model, or is an event.
    pub fn concerns(&self, model: ModelId) -> bool {
        self.model.is_none_or(|other| other == model)
    }

    pub fn stamp(&self) -> Stamp {
        Stamp {
            place: self.place,
            at: self.signature.at,
        }
    }
}

impl Act {
    /// The one machine that it concerns. None if it concerns all machines, or is an event.
    pub fn machine(&self) -> Option<&MachineName> {
        match self {
            Self::Activated { machine, .. }
            | Self::Retired { machine }
            | Self::Lapsed { machine, .. } => Some(machine),
            Self::Checked(check) => Some(&check.machine),
            Self::Suspended { machine, .. } | Self::PutInShadow { machine } => machine.as_ref(),
            Self::Event(_) | Self::Commissioned { .. } | Self::Doubted { .. } => None,
        }
    }
}

impl Changed {
    /// Whether the event bears on a model with this scope, on the machine with these `names`.
    pub fn concerns(&self, scope: &Scope, names: &[MachineName]) -> bool {
        match self {
            Self::Machine(changed) => changed.iter().any(|name| names.contains(name)),
            Self::QaDevice(device) => scope.has_device(device),
            Self::PlanningSystem(name) => scope
                .planning_systems
                .iter()
                .any(|system| system.name.eq_ignore_ascii_case(name)),
        }
    }
}

impl PastFailure {
    /// Whether it came after the event, if there is one. Both its entry and its date must show
    /// that, since history from before an event may be imported long after it.
    pub fn is_since(&self, event: Option<Stamp>) -> bool {
        let Some(event) = event else { return true };
        // Time zones leave a day in doubt, and the doubt goes against the model: a miss from the
        // day before the event counts, and a caught failure does not.
        let first_day = if self.flagged {
            event.at.date_naive()
        } else {
            event.at.date_naive() - Days::new(1)
        };
        self.entered > event.place && self.measured_on >= first_day
    }
}

impl Approval {
    pub fn saving_on(&self, machine: &MachineName) -> Option<f64> {
        self.savings
            .iter()
            .find(|(name, _)| name == machine)
            .map(|(_, saving)| *saving)
    }
}

impl CheckKind {
    /// A validation starts a year, restarts the drift charts and ends a suspension.
    pub fn is_validation(self) -> bool {
        self != Self::Monthly
    }
}

impl fmt::Display for CheckKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EndToEnd => "end-to-end test",
            Self::Monthly => "monthly check",
            Self::Revalidation => "revalidation",
        })
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine(names) => f.write_str(names.first().map_or("", MachineName::as_str)),
            Self::QaDevice(name) => write!(f, "the QA device {name}"),
            Self::PlanningSystem(name) => write!(f, "the planning system {name}"),
        }
    }
}
