//! How far a measured rate is from the one that was expected.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{Criterion, Subject};
use crate::domain::plan::PlanId;

/// A reference plan that is measured again must stay within this many points.
pub const MONTHLY_POINTS: f64 = 2.0;
/// Keeps a difference of exactly 2.0 or 3.0 points within its limit.
const ROUNDING: f64 = 1e-9;

/// A measured rate beside the one that was expected: a prediction, or an earlier result.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    pub plan: PlanId,
    pub subject: Subject,
    pub criterion: Criterion,
    pub expected: f64,
    pub measured: f64,
}

impl Deviation {
    /// Whether the rates are more than this many points apart, in either direction.
    pub fn exceeds(&self, points: f64) -> bool {
        (self.measured - self.expected).abs() > points + ROUNDING
    }
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let beam = if self.subject == Subject::Plan {
            String::new()
        } else {
            format!(", {}", self.subject)
        };
        let Self {
            plan,
            criterion,
            measured,
            expected,
            ..
        } = self;
        write!(
            f,
            "plan {}{beam} at {criterion}: measured {measured}%, expected {expected:.2}%",
            plan.short()
        )
    }
}
