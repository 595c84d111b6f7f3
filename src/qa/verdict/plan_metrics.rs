//! A plan's metrics take most of an assessment's time, so they can be computed before it.

use crate::domain::clinic::Clinic;
use crate::domain::plan::{Declined, PlanId, Profile, Reading};
use crate::metrics::{self, GroupMetrics};

/// Metrics with all that they follow from, since the settings may change before they are used.
pub struct EarlyMetrics {
    plan: PlanId,
    /// One for each beam.
    profiles: Vec<Profile>,
    metrics: Result<Vec<GroupMetrics>, Declined>,
}

impl EarlyMetrics {
    pub fn of(reading: &Reading, clinic: &Clinic) -> Self {
        Self {
            plan: reading.id,
            profiles: profiles_of(reading, clinic),
            metrics: metrics_of(reading, clinic, None),
        }
    }
}

/// Takes the `early` ones only if they are of this plan, under the same limits of its machine.
pub(super) fn metrics_of(
    reading: &Reading,
    clinic: &Clinic,
    early: Option<&EarlyMetrics>,
) -> Result<Vec<GroupMetrics>, Declined> {
    let plan = reading.plan.as_ref().map_err(Declined::clone)?;
    match early {
        Some(early)
            if early.plan == reading.id && early.profiles == profiles_of(reading, clinic) =>
        {
            early.metrics.clone()
        }
        _ => metrics::of_plan(plan, |beam| clinic.profile_for(beam)),
    }
}

fn profiles_of(reading: &Reading, clinic: &Clinic) -> Vec<Profile> {
    let beams = reading.plan.iter().flat_map(|plan| plan.beams());
    beams.map(|beam| clinic.profile_for(beam)).collect()
}
