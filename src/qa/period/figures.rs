//! Counting plans by what became of them, and failures by who saw them coming.

use serde::{Deserialize, Serialize};

use super::failures::Catch;
use crate::qa::clearance::plan_state::PlanState;

/// What became of a received plan. Each has exactly one course.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Course {
    /// In full or in part.
    Measured,
    /// It is low risk, and nobody measured it: a measurement was saved.
    Saved,
    /// A physicist waived the measurement that its report asked for.
    Waived,
    ToMeasure,
    /// A revision or a replan came before any measurement. That saves none, whatever its verdict.
    Replaced,
}

impl Course {
    pub fn of(state: PlanState, has_result: bool, is_replaced: bool, is_low_risk: bool) -> Self {
        if has_result {
            Self::Measured
        } else if is_replaced {
            Self::Replaced
        } else if is_low_risk {
            Self::Saved
        } else if state == PlanState::SignedOff {
            Self::Waived
        } else {
            Self::ToMeasure
        }
    }
}

pub struct ReceivedPlan {
    pub is_imported: bool,
    pub course: Course,
    pub has_dose_check: bool,
    pub has_failed_dose_check: bool,
    pub has_deviating_log: bool,
    pub has_signed_record: bool,
}

/// Of the clinic, a machine, or one of its treatment sites.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub plans: usize,
    pub measured: usize,
    pub saved: usize,
    pub waived: usize,
    pub to_measure: usize,
    pub replaced: usize,
    pub imported: usize,
    pub saved_without_dose_check: usize,
    pub failed_dose_checks: usize,
    pub deviating_logs: usize,
    pub signed_records: usize,
    /// Plans that failed the action limit. Those that no live model predicted are neither caught
    /// nor missed.
    pub failures: usize,
    pub caught: usize,
    pub missed: usize,
}

impl Figures {
    pub fn add_plan(&mut self, plan: &ReceivedPlan) {
        self.plans += 1;
        match plan.course {
            Course::Measured => self.measured += 1,
            Course::Saved => self.saved += 1,
            Course::Waived => self.waived += 1,
            Course::ToMeasure => self.to_measure += 1,
            Course::Replaced => self.replaced += 1,
        }
        self.imported += usize::from(plan.is_imported);
        let lacks_dose_check = plan.course == Course::Saved && !plan.has_dose_check;
        self.saved_without_dose_check += usize::from(lacks_dose_check);
        self.failed_dose_checks += usize::from(plan.has_failed_dose_check);
        self.deviating_logs += usize::from(plan.has_deviating_log);
        self.signed_records += usize::from(plan.has_signed_record);
    }

    pub fn add_failure(&mut self, catch: Catch) {
        self.failures += 1;
        match catch {
            Catch::Caught => self.caught += 1,
            Catch::Missed => self.missed += 1,
            Catch::CaughtInShadow | Catch::MissedInShadow | Catch::NotPredicted => {}
        }
    }

    pub fn unpredicted_failures(&self) -> usize {
        self.failures - self.caught - self.missed
    }

    /// Of the plans that needed QA, which leaves out the replaced ones. None if there are none.
    pub fn share_saved(&self) -> Option<f64> {
        let needed = self.plans - self.replaced;
        (needed > 0).then(|| self.saved as f64 / needed as f64)
    }
}
