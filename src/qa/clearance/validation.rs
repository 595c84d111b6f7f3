//! A machine's latest end-to-end test or revalidation, and when its next checks fall due.

use chrono::{Days, TimeDelta};
use serde::{Deserialize, Serialize};

use super::circumstances::Circumstances;
use super::decisions::CheckKind;
use super::holds::Cause;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Stamp};

const MONTH: Days = Days::new(31);
const YEAR: Days = Days::new(365);
/// A clock that is further behind a check would put off the next one by too much.
const TOLERATED_CLOCK_ERROR: TimeDelta = TimeDelta::days(3);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// When it passed. The year and the drift charts start here.
    #[serde(flatten)]
    pub stamp: Stamp,
    /// The plans that were its evidence. Each monthly check measures some of them again.
    pub reference_set: Vec<PlanId>,
    /// The latest good check of any kind. The month starts here.
    pub last_check: Stamp,
}

impl Validation {
    pub fn monthly_due(&self) -> Moment {
        self.last_check.at + MONTH
    }

    pub fn yearly_due(&self) -> Moment {
        self.stamp.at + YEAR
    }

    /// The causes for a hold that follow from the time: an overdue check, and a wrong clock.
    pub fn lapses(&self, circumstances: Circumstances) -> Vec<Cause> {
        let mut causes = Vec::new();
        causes.extend(self.overdue_check(circumstances));
        causes.extend(self.clock_behind(circumstances.now));
        causes
    }

    fn overdue_check(&self, circumstances: Circumstances) -> Option<Cause> {
        let grace = Days::new(circumstances.monthly_grace_days.into());
        if circumstances.now > self.yearly_due() {
            Some(Cause::YearlyOverdue)
        } else if circumstances.now > self.monthly_due() + grace {
            Some(Cause::MonthlyOverdue)
        } else {
            None
        }
    }

    fn clock_behind(&self, now: Moment) -> Option<Cause> {
        if now < self.stamp.at - TOLERATED_CLOCK_ERROR {
            Some(Cause::ClockBehind(CheckKind::Revalidation))
        } else if now < self.last_check.at - TOLERATED_CLOCK_ERROR {
            Some(Cause::ClockBehind(CheckKind::Monthly))
        } else {
            None
        }
    }
}
