//! Computes every metric of the catalogue: for each beam, and from those for the plan.

use super::catalogue::{Combine, Compute, Metric};
use super::derived::Derived;
use super::values::{BeamMetrics, GroupMetrics, MetricValues};
use crate::domain::plan::{Beam, BeamFault, Declined, FractionGroup, Plan, Profile, ProfileName};

/// The metrics of each fraction group. A plan with a beam that never opens is declined.
pub fn of_plan(
    plan: &Plan,
    profile_for: impl Fn(&Beam) -> Profile,
) -> Result<Vec<GroupMetrics>, Declined> {
    plan.groups
        .iter()
        .map(|group| of_group(group, &profile_for))
        .collect()
}

/// Computes only the beams' metrics with these ids, which is quicker. They must not be estimates of
/// times or speeds, since the machine's limits are guessed.
pub fn some_of_plan(plan: &Plan, ids: &[&str]) -> Result<Vec<GroupMetrics>, Declined> {
    let guessed_profile = |beam: &Beam| ProfileName::matching(beam).limits();
    let is_wanted = |metric: &Metric| ids.contains(&metric.id);
    plan.groups
        .iter()
        .map(|group| some_of_group(group, guessed_profile, is_wanted))
        .collect()
}

pub(super) fn of_group(
    group: &FractionGroup,
    profile_for: impl Fn(&Beam) -> Profile,
) -> Result<GroupMetrics, Declined> {
    some_of_group(group, profile_for, |_| true)
}

fn some_of_group(
    group: &FractionGroup,
    profile_for: impl Fn(&Beam) -> Profile,
    is_wanted: impl Fn(&Metric) -> bool,
) -> Result<GroupMetrics, Declined> {
    let mut beams = Vec::with_capacity(group.beams.len());
    for beam in &group.beams {
        beams.push(some_of_beam(
            beam,
            group.dose_per_fraction_gy,
            profile_for(beam),
            &is_wanted,
        )?);
    }

    let plan = MetricValues::from_fn(|position, metric| match metric.compute {
        Compute::PerBeam(_, combine) => combine_beams(group, &beams, position, combine),
        Compute::PerPlan(compute) => compute(group),
        Compute::CopyOfBeam { index, id } => beams.get(index)?.values.get(id),
    });
    Ok(GroupMetrics {
        fraction_group: group.number,
        plan,
        beams,
    })
}

/// The plan's value of the metric at `position` in the catalogue, from the beams that have one.
fn combine_beams(
    group: &FractionGroup,
    beams: &[BeamMetrics],
    position: usize,
    combine: Combine,
) -> Option<f64> {
    let values = beams.iter().filter_map(|beam| beam.values.at(position));
    match combine {
        Combine::Sum => values.reduce(|sum, value| sum + value),
        Combine::Maximum => values.reduce(f64::max),
        Combine::MuWeighted => mu_weighted_mean(group, beams, position),
    }
}

fn mu_weighted_mean(group: &FractionGroup, beams: &[BeamMetrics], position: usize) -> Option<f64> {
    let mut weighted_sum = 0.0;
    let mut total_mu = 0.0;
    for (beam, metrics) in group.beams.iter().zip(beams) {
        if let Some(value) = metrics.values.at(position) {
            weighted_sum += value * beam.mu;
            total_mu += beam.mu;
        }
    }
    (total_mu != 0.0).then_some(weighted_sum / total_mu)
}

#[cfg(test)]
pub(super) fn of_beam(
    beam: &Beam,
    dose_per_fraction_gy: Option<f64>,
    profile: Profile,
) -> Result<BeamMetrics, Declined> {
    some_of_beam(beam, dose_per_fraction_gy, profile, |_| true)
}

fn some_of_beam(
    beam: &Beam,
    dose_per_fraction_gy: Option<f64>,
    profile: Profile,
    is_wanted: impl Fn(&Metric) -> bool,
) -> Result<BeamMetrics, Declined> {
    let Some(derived) = Derived::of(beam, dose_per_fraction_gy, &profile) else {
        return Err(BeamFault::NeverOpen.in_beam(beam.number));
    };
    let values = MetricValues::from_fn(|_, metric| match metric.compute {
        Compute::PerBeam(compute, _) if is_wanted(metric) => compute(&derived),
        Compute::PerBeam(..) | Compute::PerPlan(_) | Compute::CopyOfBeam { .. } => None,
    });
    Ok(BeamMetrics {
        beam_number: beam.number,
        beam_name: beam.name.clone(),
        profile,
        values,
    })
}
