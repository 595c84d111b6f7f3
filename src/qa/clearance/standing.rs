//! Whether a model may clear plans on one machine, now. This is the one gate to a low-risk verdict.

use std::collections::BTreeSet;

use chrono::{Days, TimeDelta};
use serde::{Deserialize, Serialize};

use super::decisions::{CheckKind, Stage};
use super::holds::{Cause, Hold, WayBack};
use super::succession::OtherModels;
use super::summary::{MachineSummary, Summary, Validation};
use crate::domain::clinic::{Clinic, MachineName, Purpose};
use crate::domain::plan::PlanningSystem;
use crate::domain::time::{Moment, Place, Stamp};

const MONTH: Days = Days::new(31);
const YEAR: Days = Days::new(365);
/// A clock that is further behind a check would put off the next one by too much.
const TOLERATED_CLOCK_ERROR: TimeDelta = TimeDelta::days(3);

/// The settings and the time.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub clinic: &'a Clinic,
    pub purpose: Purpose,
    pub monthly_grace_days: u16,
    pub now: Moment,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub machine: MachineName,
    pub stage: Stage,
    /// All that keeps it from clearing plans, or would if it were live. Oldest first.
    pub holds: Vec<Hold>,
    pub validation: Option<Validation>,
    pub added_systems: BTreeSet<PlanningSystem>,
    pub reopened: Option<CheckKind>,
    #[serde(skip)]
    pub other_models: OtherModels,
}

impl Summary {
    pub fn standing(&self, machine: &MachineName, circumstances: Circumstances) -> Standing {
        match self.machine(machine) {
            Some(known) => self.standing_of(known, circumstances),
            None => self.standing_of(
                &MachineSummary::untried(machine.clone(), self.stage_elsewhere),
                circumstances,
            ),
        }
    }

    pub fn standings(&self, circumstances: Circumstances) -> Vec<Standing> {
        self.machines
            .iter()
            .map(|machine| self.standing_of(machine, circumstances))
            .collect()
    }

    fn standing_of(&self, machine: &MachineSummary, circumstances: Circumstances) -> Standing {
        let mut causes = Vec::new();
        if self.deciding().is_empty() {
            causes.push(Cause::NotCommissioned);
        }
        if let Some(validation) = &machine.validation {
            causes.extend(validation.time_out(circumstances));
        }
        let breaches = self.terms.breaches(
            machine.name.as_str(),
            circumstances.clinic,
            circumstances.purpose,
        );
        causes.extend(breaches.into_iter().map(Cause::Settings));

        let mut holds: Vec<Hold> = machine.open_holds().cloned().collect();
        for cause in causes {
            if holds.iter().all(|hold| hold.cause != cause) {
                holds.push(Hold::new(
                    cause,
                    Stamp {
                        place: Place::END,
                        at: circumstances.now,
                    },
                ));
            }
        }
        Standing {
            machine: machine.name.clone(),
            stage: machine.stage,
            holds,
            validation: machine.validation.clone(),
            added_systems: machine.added_systems.clone(),
            reopened: machine.reopened,
            other_models: machine.other_models.clone(),
        }
    }
}

impl Validation {
    pub fn monthly_due(&self) -> Moment {
        self.last_check.at + MONTH
    }

    pub fn yearly_due(&self) -> Moment {
        self.stamp.at + YEAR
    }

    /// What the clock holds against it.
    pub fn time_out(&self, circumstances: Circumstances) -> Vec<Cause> {
        let now = circumstances.now;
        let mut causes = Vec::new();
        if now > self.yearly_due() {
            causes.push(Cause::YearlyOverdue);
        } else if now > self.monthly_due() + Days::new(circumstances.monthly_grace_days.into()) {
            causes.push(Cause::MonthlyOverdue);
        }
        if now < self.stamp.at - TOLERATED_CLOCK_ERROR {
            causes.push(Cause::ClockBehind(CheckKind::Revalidation));
        } else if now < self.last_check.at - TOLERATED_CLOCK_ERROR {
            causes.push(Cause::ClockBehind(CheckKind::Monthly));
        }
        causes
    }
}

impl Standing {
    pub fn may_clear(&self) -> bool {
        self.stage == Stage::Live && self.validation.is_some() && self.holds.is_empty()
    }

    /// Whether a fact holds it back. Wrong settings are no suspension: mending them is all that it takes.
    pub fn is_suspended(&self) -> bool {
        let suspends = |hold: &Hold| match hold.cause.way_back() {
            WayBack::MendSettings => false,
            // A model that is not live needs no checks, but its suspension outlasts any change of stage.
            way_back => {
                self.stage == Stage::Live
                    || (way_back == WayBack::Revalidate && !hold.cause.is_overdue_check())
            }
        };
        self.holds.iter().any(suspends)
    }

    /// What has to be done, in the order in which to do it.
    pub fn ways_back(&self) -> Vec<WayBack> {
        let mut ways: BTreeSet<WayBack> = self
            .holds
            .iter()
            .map(|hold| hold.cause.way_back())
            .collect();
        // A validation does all that a lesser check does.
        if ways.contains(&WayBack::EndToEndTest) {
            ways.remove(&WayBack::Revalidate);
        }
        if ways.contains(&WayBack::EndToEndTest) || ways.contains(&WayBack::Revalidate) {
            ways.remove(&WayBack::MonthlyCheck);
        }
        ways.into_iter().collect()
    }

    pub fn word(&self) -> &'static str {
        match self.stage {
            _ if self.is_suspended() => "suspended",
            Stage::Trained => "trained",
            Stage::Shadow => "shadow",
            Stage::Live => "live",
            Stage::Retired => "retired",
        }
    }
}
