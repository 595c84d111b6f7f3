//! Computes every metric of the catalogue: for each beam, and from those for the plan.

use super::catalogue::{Combine, Compute};
use super::derived::Derived;
use super::values::{BeamMetrics, GroupMetrics, MetricValues};
use crate::domain::plan::{Beam, BeamFault, Declined, FractionGroup, Plan, Profile};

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

pub(super) fn of_group(
    group: &FractionGroup,
    profile_for: impl Fn(&Beam) -> Profile,
) -> Result<GroupMetrics, Declined> {
    let mut beams = Vec::with_capacity(group.beams.len());
    for beam in &group.beams {
        beams.push(of_beam(
            beam,
            group.dose_per_fraction_gy,
            profile_for(beam),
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

pub(super) fn of_beam(
    beam: &Beam,
    dose_per_fraction_gy: Option<f64>,
    profile: Profile,
) -> Result<BeamMetrics, Declined> {
    let Some(derived) = Derived::of(beam, dose_per_fraction_gy, &profile) else {
        return Err(BeamFault::NeverOpen.in_beam(beam.number));
    };
    let values = MetricValues::from_fn(|_, metric| match metric.compute {
        Compute::PerBeam(compute, _) => compute(&derived),
        Compute::PerPlan(_) | Compute::CopyOfBeam { .. } => None,
    });
    Ok(BeamMetrics {
        beam_number: beam.number,
        beam_name: beam.name.clone(),
        profile,
        values,
    })
}
