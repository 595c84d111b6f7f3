//! A plan that failed its measurement: whether that was foreseen, and what was done about it.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Measurement};
use crate::domain::plan::PlanId;
use crate::domain::treatment_site::TreatmentSite;
use crate::qa::clearance::results::{self, Fault};
use crate::qa::clearance::{Attempt, Signature};
use crate::qa::verdict::{Assessment, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedPlan {
    /// Its first failing result in the period.
    pub measurement: Measurement,
    pub action_limit: Option<ActionLimit>,
    pub treatment_site: Option<TreatmentSite>,
    pub catch: Catch,
    pub follow_up: Vec<FollowUp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Catch {
    Caught,
    /// No live model flagged it. It was cleared, or only a rule or the random sample had it measured.
    Missed,
    CaughtInShadow,
    MissedInShadow,
    NotPredicted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUp {
    Repeated {
        on: NaiveDate,
        gpr: f64,
        fails: bool,
    },
    ReplacedBy(PlanId),
    SignedOff(Signature),
    /// The alert on the missed failure.
    Acknowledged(Signature),
}

impl Catch {
    /// From the assessments of all of a failed plan's reports, oldest first. One that knew of the
    /// failure foresaw nothing.
    pub fn of(assessments: &[Assessment]) -> Self {
        let before = Vec::from_iter(assessments.iter().filter(|one| !knows_a_failure(one)));
        if before.iter().any(|one| one.verdict == Verdict::LowRisk) {
            return Self::Missed;
        }
        // As for a model's own record, its first prediction is the one that counts.
        let first_flag = |shadow| before.iter().find_map(|one| is_flagged(one, shadow));
        match (first_flag(false), first_flag(true)) {
            (Some(true), _) => Self::Caught,
            (Some(false), _) => Self::Missed,
            (None, Some(true)) => Self::CaughtInShadow,
            (None, Some(false)) => Self::MissedInShadow,
            (None, None) => Self::NotPredicted,
        }
    }
}

fn knows_a_failure(assessment: &Assessment) -> bool {
    let mut bad_results = assessment.basis.bad_results.iter();
    bad_results.any(|result| result.fault == Fault::Failed)
}

/// By the models in shadow, or by the others. None if no such model predicted the plan.
fn is_flagged(assessment: &Assessment, shadow: bool) -> Option<bool> {
    let opinions = assessment.models.iter();
    let of_role = opinions.filter(|opinion| opinion.shadow == shadow);
    of_role.map(|opinion| opinion.flagged).max()
}

impl FollowUp {
    /// The later results with the failure's device, subject and criterion.
    pub fn repeats_of(failure: &Attempt, attempts: &[Attempt]) -> Vec<Self> {
        let in_order = results::in_order_made(attempts).into_iter();
        let later = in_order
            .skip_while(|attempt| attempt.id != failure.id)
            .skip(1);
        later
            .filter(|attempt| attempt.repeats(failure))
            .map(|repeat| Self::Repeated {
                on: repeat.measurement.date.date(),
                gpr: repeat.measurement.gpr,
                fails: repeat.fails_action_limit(),
            })
            .collect()
    }
}
