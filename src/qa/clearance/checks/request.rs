//! What a check needs to know besides the machine's dossier and standing.

use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::clearance::decisions::CheckKind;

pub struct Request {
    pub kind: CheckKind,
    pub now: Moment,
    /// Whether the physicist gave a reason. It excuses a single miss and deviations, but never a
    /// lack of plans.
    pub has_reason: bool,
    /// The failing results that still wait for their plan, each with a plan that it might be of.
    pub waiting_failures: Vec<(Digest, PlanId)>,
}

impl Request {
    /// The plans that the waiting failures might be of.
    pub fn plans_in_doubt(&self) -> Vec<PlanId> {
        self.waiting_failures
            .iter()
            .map(|&(_, plan)| plan)
            .collect()
    }
}
