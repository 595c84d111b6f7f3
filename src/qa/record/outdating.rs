//! Whether anything has happened to a plan since a person looked at it. The same rule outdates a
//! signed record, and refuses a sign-off from a stale page.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::time::Place;
use crate::qa::clearance::Signature;

/// How much of a plan's history a person had before them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// The number of its reports.
    pub report: usize,
    /// Every fact up to this place.
    pub place: Place,
}

/// The place of a plan's latest fact of each kind. A log that is as planned is not among them:
/// every fraction brings one, and it changes nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct LatestFacts {
    pub is_replaced: bool,
    pub reports: usize,
    pub result: Option<Place>,
    pub void: Option<Place>,
    pub dose_check: Option<Place>,
    pub deviating_log: Option<Place>,
    pub order: Option<Place>,
    pub doubt: Option<Place>,
    pub sign_off: Option<Place>,
}

/// What has happened since.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outdating {
    Replan,
    DeviatingLog,
    Result,
    Void,
    DoseCheck,
    Order,
    Doubt,
    SignOff,
    Report,
}

/// A sign-off that no longer stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outdated {
    pub sign_off: Signature,
    pub cause: Outdating,
}

impl LatestFacts {
    /// For a person who looks now.
    pub fn all_seen(&self) -> Seen {
        let places = self.by_cause().into_iter().filter_map(|(_, place)| place);
        Seen {
            report: self.reports,
            place: places.max().unwrap_or_default(),
        }
    }

    /// None if nothing has happened since. A new report is named last, since it usually follows
    /// from one of the others.
    pub fn since(&self, seen: Seen) -> Option<Outdating> {
        if self.is_replaced {
            return Some(Outdating::Replan);
        }
        for (cause, place) in self.by_cause() {
            if place.is_some_and(|place| place > seen.place) {
                return Some(cause);
            }
        }
        (self.reports != seen.report).then_some(Outdating::Report)
    }

    fn by_cause(&self) -> [(Outdating, Option<Place>); 7] {
        [
            (Outdating::DeviatingLog, self.deviating_log),
            (Outdating::Result, self.result),
            (Outdating::Void, self.void),
            (Outdating::DoseCheck, self.dose_check),
            (Outdating::Order, self.order),
            (Outdating::Doubt, self.doubt),
            (Outdating::SignOff, self.sign_off),
        ]
    }
}

/// A clause.
impl fmt::Display for Outdating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replan => "a new revision or a replan has replaced the plan",
            Self::DeviatingLog => "a trajectory log has deviated from the plan",
            Self::Result => "a new result has come in",
            Self::Void => "a result has been voided",
            Self::DoseCheck => "an independent dose calculation has been recorded",
            Self::Order => "a measurement has been ordered",
            Self::Doubt => "the model that cleared the plan has been suspended",
            Self::SignOff => "a later sign-off has been given",
            Self::Report => "the plan has had a new report",
        })
    }
}
