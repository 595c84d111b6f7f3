//! What a plan's evidence amounts to. A signature does not change that: a physicist may sign off a
//! plan that has failed, and the record then says both.

use serde::{Deserialize, Serialize};

use super::dose_check::DoseCheck;
use crate::domain::gamma::Subject;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::{Demand, PlanFacts, PlanState};

/// The gravest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// A result is under the action limit. A repeat that passes does not undo that.
    MeasurementFailed,
    DoseCheckFailed,
    LogDeviates,
    /// A failing result of the patient has no plan yet, and may be this one's.
    FailureWaiting,
    /// It has results, but they leave a beam out, came before an order, or must be repeated.
    MeasurementIncomplete,
    NotMeasured,
    /// The ACLR paper asks for an independent dose calculation of every plan that is not measured.
    LowRiskWithoutDoseCheck,
    LowRisk,
    /// It is measured in full and above the action limit, with a result under a tolerance limit.
    UnderTolerance,
    WithinLimits,
}

/// All that a finding depends on.
pub struct Evidence<'a> {
    pub plan: PlanFacts<'a>,
    pub has_result_under_tolerance: bool,
    /// The latest.
    pub dose_check: Option<&'a DoseCheck>,
    pub has_deviating_log: bool,
    pub has_waiting_failure: bool,
}

impl Finding {
    /// Whether nothing is wrong, and nothing is missing.
    pub fn is_in_order(self) -> bool {
        matches!(
            self,
            Self::WithinLimits | Self::UnderTolerance | Self::LowRisk
        )
    }
}

impl Evidence<'_> {
    /// The first that fits.
    pub fn finding(&self) -> Finding {
        let state = self.plan.state();
        let is_measured = state == PlanState::Passed && self.is_judged_in_full();
        let is_cleared = self.plan.demand == Demand::NoMeasurement;

        if state == PlanState::Failed {
            Finding::MeasurementFailed
        } else if self.dose_check.is_some_and(DoseCheck::has_failed) {
            Finding::DoseCheckFailed
        } else if self.has_deviating_log {
            Finding::LogDeviates
        } else if self.has_waiting_failure {
            Finding::FailureWaiting
        } else if is_measured && self.has_result_under_tolerance {
            Finding::UnderTolerance
        } else if is_measured {
            Finding::WithinLimits
        } else if is_cleared && self.dose_check.is_some() {
            Finding::LowRisk
        } else if is_cleared {
            Finding::LowRiskWithoutDoseCheck
        } else if self.plan.attempts.is_empty() {
            Finding::NotMeasured
        } else {
            Finding::MeasurementIncomplete
        }
    }

    /// The beams that no result speaks for, be it their own or the whole plan's.
    pub fn unmeasured_beams(&self) -> Vec<i32> {
        let mut beams = self.plan.beams.clone();
        beams.retain(|&number| !self.is_judged(Subject::Beam(number)));
        beams
    }

    /// A plan whose beams are unknown takes a result for the whole.
    fn is_judged_in_full(&self) -> bool {
        let has_every_beam = !self.plan.beams.is_empty() && self.unmeasured_beams().is_empty();
        self.is_judged(Subject::Plan) || has_every_beam
    }

    /// A rate without an action limit cannot pass, however high it is.
    fn is_judged(&self, subject: Subject) -> bool {
        let speaks_for_it = |attempt: &Attempt| {
            self.plan.counts_since_the_order(attempt)
                && attempt.limits.action.is_some()
                && attempt.measurement.subject.covers(subject)
        };
        self.plan.attempts.iter().any(speaks_for_it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::digest::Digest;
    use crate::domain::gamma::{ActionLimit, Criterion, Measurement};
    use crate::domain::plan::PlanId;
    use crate::domain::time::{Moment, Place, Stamp};
    use crate::qa::clearance::{Limits, Signature};
    use crate::qa::record::DoseOutcome;

    fn result(subject: Subject, gpr: f64, action_limit: Option<f64>) -> Attempt {
        let measurement = Measurement {
            plan: PlanId(Digest::of(b"plan")),
            subject,
            device: "ArcCHECK".into(),
            criterion: Criterion::defaults()[1].0,
            date: Default::default(),
            gpr,
        };
        Attempt {
            id: measurement.id(),
            measurement,
            entered: Stamp {
                place: Place(5),
                at: Moment::default(),
            },
            limits: Limits {
                action: action_limit.map(ActionLimit),
                model: None,
            },
            void: None,
            restored: None,
            is_unexcused: false,
        }
    }

    fn dose_check(outcome: DoseOutcome) -> DoseCheck {
        DoseCheck {
            outcome,
            program: String::new(),
            difference_percent: None,
            signature: Signature {
                by: "Physicist".into(),
                at: Moment::default(),
                why: String::new(),
            },
            place: Place(6),
        }
    }

    /// Of a plan with two beams that is signed off.
    fn evidence(demand: Demand, attempts: &[Attempt]) -> Evidence<'_> {
        Evidence {
            plan: PlanFacts {
                demand,
                beams: vec![1, 2],
                attempts,
                highest_limit: Some(ActionLimit(90.0)),
                ordered: None,
                signed_off: Some(Place(9)),
                doubted: None,
            },
            has_result_under_tolerance: false,
            dose_check: None,
            has_deviating_log: false,
            has_waiting_failure: false,
        }
    }

    #[test]
    fn only_judged_results_for_every_beam_are_within_the_limits() {
        let whole = |gpr| result(Subject::Plan, gpr, Some(90.0));
        let beam = |number| result(Subject::Beam(number), 99.0, Some(90.0));
        let without_limit = result(Subject::Beam(2), 100.0, None);
        let cases = [
            (vec![], Finding::NotMeasured),
            (vec![whole(90.0)], Finding::WithinLimits),
            (vec![beam(1), beam(2)], Finding::WithinLimits),
            (vec![beam(1)], Finding::MeasurementIncomplete),
            (vec![beam(1), without_limit], Finding::MeasurementIncomplete),
            (vec![whole(89.99)], Finding::MeasurementFailed),
            (vec![whole(80.0), whole(99.0)], Finding::MeasurementFailed),
        ];
        for (attempts, finding) in cases {
            let found = evidence(Demand::Measurement, &attempts).finding();
            assert_eq!(found, finding, "{attempts:?}");
        }
    }

    #[test]
    fn a_good_measurement_hides_no_other_trouble() {
        let attempts = [result(Subject::Plan, 99.0, Some(90.0))];
        let failed = dose_check(DoseOutcome::Failed);
        let mut found = evidence(Demand::Measurement, &attempts);
        found.plan.ordered = Some(Place(7));
        assert_eq!(found.finding(), Finding::MeasurementIncomplete);
        found.has_waiting_failure = true;
        assert_eq!(found.finding(), Finding::FailureWaiting);
        found.has_deviating_log = true;
        assert_eq!(found.finding(), Finding::LogDeviates);
        found.dose_check = Some(&failed);
        assert_eq!(found.finding(), Finding::DoseCheckFailed);
    }

    #[test]
    fn a_cleared_plan_is_in_order_only_with_its_dose_calculation() {
        let passed = dose_check(DoseOutcome::Passed);
        let mut found = evidence(Demand::NoMeasurement, &[]);
        assert!(!found.finding().is_in_order());
        found.dose_check = Some(&passed);
        assert_eq!(found.finding(), Finding::LowRisk);
    }
}
