//! What keeps a model from clearing plans on a machine, and the way back from each.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::charts::Drift;
use super::decisions::{Changed, CheckKind};
use super::deviation::{Deviation, MONTHLY_POINTS};
use super::tally::Tally;
use super::terms::Breach;
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::ModelId;

/// One reason why a model may not clear plans on a machine, and for how long it applied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub cause: Cause,
    /// When it began. A hold that follows from the clock or the settings has no fact to date it,
    /// and lies at [`Place::END`].
    #[serde(default = "undated", skip_serializing_if = "is_undated")]
    pub since: Stamp,
    /// Who recorded it, and their words. The words could name a patient, so they stay out of
    /// alerts and reports.
    pub recorded: Option<(String, String)>,
    /// The plans that were cleared after this, and before the hold ended, are to be reviewed.
    pub last_good_check: Option<Stamp>,
    /// The place of the fact that lifted it. None while it is open.
    pub ended: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A physicist suspended the model.
    ByHand,
    /// It was suspended when the data directory was brought to format 3.
    BeforeUpgrade,
    /// An upgrade or repair was recorded.
    Event(Changed),
    /// The daily check failed, with this finding.
    DailyCheck(String),
    ReferencePlanChanged(Deviation),
    Drift(Drift),
    CheckFailed(CheckKind),
    /// The results of that model's plans have raised an alarm.
    OtherModel(ModelId),
    /// A result that the end-to-end test rested on is void.
    TestReopened,
    /// The machine's own record rules out a sensitivity of 90%.
    PoorRecord(Tally),
    NotCommissioned,
    MonthlyOverdue,
    YearlyOverdue,
    /// The clock is far behind the time of this check, so it cannot tell when the next is due.
    ClockBehind(CheckKind),
    Settings(Breach),
    ModelUnreadable,
}

/// What lifts a hold. The variants stand in the order in which to do them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WayBack {
    RestoreModel,
    MendSettings,
    /// Set the clock; or do the check again, if it was the check's time that was wrong.
    SetClock,
    Commission,
    /// Mend the machine and record that, or train a model that knows it.
    MendOrRetrain,
    EndToEndTest,
    Revalidate,
    MonthlyCheck,
}

fn undated() -> Stamp {
    Stamp {
        place: Place::END,
        at: Moment::default(),
    }
}

fn is_undated(stamp: &Stamp) -> bool {
    stamp.place == Place::END
}

impl Cause {
    pub fn way_back(&self) -> WayBack {
        match self {
            Self::ByHand
            | Self::BeforeUpgrade
            | Self::Event(_)
            | Self::DailyCheck(_)
            | Self::ReferencePlanChanged(_)
            | Self::Drift(_)
            | Self::CheckFailed(_)
            | Self::OtherModel(_)
            | Self::YearlyOverdue => WayBack::Revalidate,
            Self::TestReopened => WayBack::EndToEndTest,
            Self::PoorRecord(_) => WayBack::MendOrRetrain,
            Self::NotCommissioned => WayBack::Commission,
            Self::MonthlyOverdue => WayBack::MonthlyCheck,
            Self::ClockBehind(_) => WayBack::SetClock,
            Self::Settings(_) => WayBack::MendSettings,
            Self::ModelUnreadable => WayBack::RestoreModel,
        }
    }

    /// Whether measurements showed it. The fault may then lie with the machine, so it bears on
    /// other models too.
    pub fn is_measured(&self) -> bool {
        matches!(
            self,
            Self::ReferencePlanChanged(_)
                | Self::Drift(_)
                | Self::CheckFailed(_)
                | Self::BeforeUpgrade
        )
    }

    /// The wording for a patient's chart, where another plan's results have no place.
    pub fn for_a_report(&self) -> String {
        match self {
            Self::ReferencePlanChanged(_) => "a reference plan has changed".into(),
            Self::DailyCheck(_) => "its daily check failed".into(),
            other => other.to_string(),
        }
    }

    pub fn is_overdue_check(&self) -> bool {
        matches!(self, Self::MonthlyOverdue | Self::YearlyOverdue)
    }
}

impl Hold {
    pub fn new(cause: Cause, since: Stamp) -> Self {
        Self {
            cause,
            since,
            recorded: None,
            last_good_check: None,
            ended: None,
        }
    }

    /// Whether a stored fact gave rise to it, and not the clock or the settings.
    pub fn is_dated(&self) -> bool {
        !is_undated(&self.since)
    }

    /// The cause, with who recorded it and what they wrote. This could name a patient.
    pub fn in_full(&self) -> String {
        match &self.recorded {
            Some((by, why)) => format!("{} ({by}: {why})", self.cause),
            None => self.cause.to_string(),
        }
    }

    /// Whether a plan that was cleared at this place is to be reviewed because of it.
    pub fn casts_doubt_on(&self, cleared: Place) -> bool {
        self.places_in_doubt().contains(&cleared)
    }

    /// From its last good check until it ended. There are none if it had no such check.
    pub fn places_in_doubt(&self) -> Range<Place> {
        let start = self.last_good_check.map_or(Place::END, |check| check.place);
        start..self.ended.unwrap_or(Place::END)
    }
}

/// A clause that names no patient.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ByHand => f.write_str("a physicist suspended it"),
            Self::BeforeUpgrade => f.write_str("it was suspended before psqa was upgraded"),
            Self::Event(changed) => write!(f, "an upgrade or repair of {changed} was recorded"),
            Self::DailyCheck(finding) => write!(f, "its daily check failed: {finding}"),
            Self::ReferencePlanChanged(deviation) => {
                write!(
                    f,
                    "a reference plan changed by more than {MONTHLY_POINTS} points ({deviation})"
                )
            }
            Self::Drift(drift) => write!(f, "{drift}"),
            Self::CheckFailed(kind) => write!(f, "its {kind} failed"),
            Self::OtherModel(model) => {
                write!(
                    f,
                    "results that test model {} on this machine have raised an alarm",
                    model.short()
                )
            }
            Self::TestReopened => {
                f.write_str("a result that its end-to-end test rested on is void")
            }
            Self::PoorRecord(tally) => write!(
                f,
                "it caught only {} of this machine's {} failing plans, \
                 too few for a sensitivity of 90%",
                tally.caught,
                tally.failures()
            ),
            Self::NotCommissioned => f.write_str("it has not passed commissioning"),
            Self::MonthlyOverdue => f.write_str("its monthly check is overdue"),
            Self::YearlyOverdue => f.write_str("it was validated over a year ago"),
            Self::ClockBehind(kind) => {
                write!(f, "the clock is days behind the time of its last {kind}")
            }
            Self::Settings(breach) => write!(f, "{breach}"),
            Self::ModelUnreadable => f.write_str("its file is missing or damaged"),
        }
    }
}
