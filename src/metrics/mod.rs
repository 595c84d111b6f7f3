//! Complexity metrics of beams and plans. A metric whose condition fails is absent, never 0.

mod apertures;
pub mod catalogue;
mod chords;
mod edge_band;
pub mod features;
mod motion;
pub mod reference;
mod speeds;
pub mod timeline;
mod union_area;
mod values;

use serde::{Deserialize, Serialize};

use crate::domain::plan::{Beam, BeamFault, Declined, FractionGroup, Plan, Profile};
use apertures::Apertures;
use catalogue::{Combine, Compute};
use motion::Motion;
use speeds::Speeds;
pub use values::MetricValues;

/// The metrics of one fraction group, which is what "plan" means for a metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GroupMetrics {
    pub fraction_group: i32,
    pub plan: MetricValues,
    pub beams: Vec<BeamMetrics>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BeamMetrics {
    pub beam_number: i32,
    pub beam_name: String,
    pub profile: Profile,
    pub values: MetricValues,
}

/// What is derived once for a beam, and shared by its metrics.
pub struct Derived<'a> {
    beam: &'a Beam,
    dose_per_fraction_gy: Option<f64>,
    apertures: Apertures,
    motion: Motion,
    /// Only for a dynamic beam with at least three timed intervals.
    speeds: Option<Speeds>,
}

pub fn of_plan(
    plan: &Plan,
    profile_for: impl Fn(&Beam) -> Profile,
) -> Result<Vec<GroupMetrics>, Declined> {
    plan.groups
        .iter()
        .map(|group| of_group(group, &profile_for))
        .collect()
}

fn of_group(
    group: &FractionGroup,
    profile_for: impl Fn(&Beam) -> Profile,
) -> Result<GroupMetrics, Declined> {
    let beams = group
        .beams
        .iter()
        .map(|beam| of_beam(beam, group.dose_per_fraction_gy, profile_for(beam)));
    let beams = beams.collect::<Result<Vec<_>, _>>()?;
    let plan = MetricValues::from_fn(|index, metric| match metric.compute {
        Compute::PerPlan(compute) => compute(group, &beams),
        Compute::PerBeam(_, combine) => {
            let values = beams
                .iter()
                .zip(&group.beams)
                .filter_map(|(metrics, beam)| Some((metrics.values.at(index)?, beam.mu)));
            match combine {
                Combine::Sum => values.map(|(value, _)| value).reduce(|a, b| a + b),
                Combine::Maximum => values.map(|(value, _)| value).reduce(f64::max),
                Combine::MuWeighted => {
                    let weighted = values.map(|(value, mu)| (value * mu, mu));
                    weighted
                        .reduce(|a, b| (a.0 + b.0, a.1 + b.1))
                        .map(|(sum, mu)| sum / mu)
                }
            }
        }
    });
    Ok(GroupMetrics {
        fraction_group: group.number,
        plan,
        beams,
    })
}

fn of_beam(
    beam: &Beam,
    dose_per_fraction_gy: Option<f64>,
    profile: Profile,
) -> Result<BeamMetrics, Declined> {
    let apertures = Apertures::of(beam).ok_or(BeamFault::NeverOpen.in_beam(beam.number))?;
    let motion = Motion::of(beam, &apertures, &profile);
    let derived = Derived {
        beam,
        dose_per_fraction_gy,
        speeds: Speeds::of(&motion),
        apertures,
        motion,
    };
    let values = MetricValues::from_fn(|_, metric| match metric.compute {
        Compute::PerBeam(compute, _) => compute(&derived),
        Compute::PerPlan(_) => None,
    });
    Ok(BeamMetrics {
        beam_number: beam.number,
        beam_name: beam.name.clone(),
        profile,
        values,
    })
}

#[cfg(test)]
mod worked_examples;
