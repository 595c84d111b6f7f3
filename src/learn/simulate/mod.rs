//! A made-up clinic, for the demo and for tests.
//!
//! Passing rates come from a gamma analysis of planned against delivered fluence, never from the metrics.
//! Results on it show that the machinery works; they say nothing of clinical accuracy.

mod arcs;
mod fluence;
mod gamma_analysis;

use chrono::{Days, NaiveDate};
use rand::RngExt;

use crate::domain::gamma::{Criterion, Subject};
use crate::domain::plan::{
    FractionGroup, Identity, Plan, PlanSetup, PlanningSystem, ProfileName, SIMULATOR,
};
use crate::domain::random;
pub use arcs::Design;
use fluence::Fluence;

/// A linac, its planning system and its QA device.
#[derive(Debug, Clone)]
pub struct Site {
    pub seed: u64,
    pub machine: String,
    pub profile: ProfileName,
    pub device: String,
    pub planning_version: u32,
    pub control_points: usize,
    pub errors: Errors,
}

/// How delivery and measurement depart from the plan.
#[derive(Debug, Clone, Copy)]
pub struct Errors {
    /// Added to every open gap.
    pub leaf_gap_mm: f64,
    /// A moving leaf trails its planned position by this time.
    pub leaf_lag_s: f64,
    /// The share of fluence lost along an exposed leaf side.
    pub tongue_and_groove: f64,
    /// Standard deviations of what no metric foretells: a plan's output and gap, and each detector's reading.
    pub output_sd: f64,
    pub leaf_gap_sd_mm: f64,
    pub noise_sd: f64,
    /// Penumbra and detector size together, as a standard deviation.
    pub blur_mm: f64,
}

pub struct SimulatedPlan {
    pub identity: Identity,
    pub plan: Plan,
    pub date: NaiveDate,
}

#[derive(Debug, Clone, Copy)]
pub struct SimulatedRate {
    pub subject: Subject,
    pub criterion: Criterion,
    pub gpr: f64,
}

impl Site {
    const PLANS_PER_DAY: usize = 2;
    /// The share of the noise that changes between attempts; repeats then agree within 2 points, as in the ACLR paper.
    const REPEATABILITY: f64 = 0.05;

    pub fn new(seed: u64) -> Self {
        let errors = Errors {
            leaf_gap_mm: -0.35,
            leaf_lag_s: 0.04,
            tongue_and_groove: 0.24,
            output_sd: 0.003,
            leaf_gap_sd_mm: 0.04,
            noise_sd: 0.016,
            blur_mm: 3.0,
        };
        Self {
            seed,
            machine: "TrueBeam1".into(),
            profile: ProfileName::TrueBeam,
            device: "SimArray".into(),
            planning_version: 16,
            control_points: 178,
            errors,
        }
    }

    /// The day on which plan `index` of a history of `count` plans was made, the last on `last_day`.
    pub fn history_date(index: usize, count: usize, last_day: NaiveDate) -> NaiveDate {
        last_day - Days::new(((count - 1 - index) / Self::PLANS_PER_DAY) as u64)
    }

    /// The site's `index`-th plan, for a patient of its own.
    pub fn plan(&self, index: usize, date: NaiveDate) -> SimulatedPlan {
        self.designed_plan(
            index,
            date,
            Design::draw(&mut random::stream(self.seed, "design", index)),
        )
    }

    pub fn designed_plan(&self, index: usize, date: NaiveDate, design: Design) -> SimulatedPlan {
        let mut random = random::stream(self.seed, "plan", index);
        let beams = arcs::two_arcs(self, &design, &mut random);
        let plan = Plan {
            planning_system: PlanningSystem {
                name: SIMULATOR.into(),
                major_version: Some(self.planning_version),
            },
            groups: vec![FractionGroup {
                number: 1,
                dose_per_fraction_gy: Some(design.dose_per_fraction_gy),
                beams,
            }],
            omitted: Vec::new(),
            setup: PlanSetup::default(),
        };
        let mut uid = || {
            format!(
                "2.25.{}",
                uuid::Builder::from_random_bytes(random.random())
                    .as_uuid()
                    .as_u128()
            )
        };
        let identity = Identity {
            patient_id: format!("SIM{}-{:05}", self.seed, index + 1),
            patient_name: format!("SIMULATED^{:05}", index + 1),
            patient_sex: "O".into(),
            study_instance_uid: uid(),
            study_date: date.format("%Y%m%d").to_string(),
            study_time: "080000".into(),
            study_id: "1".into(),
            series_instance_uid: uid(),
            sop_class_uid: dicom_dictionary_std::uids::RT_PLAN_STORAGE.into(),
            sop_instance_uid: uid(),
            plan_label: design.label.into(),
            plan_date: Some(date),
            ..Identity::default()
        };
        SimulatedPlan {
            identity,
            plan,
            date,
        }
    }

    /// Measures each beam, and their sum, under each criterion. Each `attempt` differs a little from the others.
    pub fn measure(
        &self,
        simulated: &SimulatedPlan,
        criteria: &[Criterion],
        attempt: usize,
    ) -> Vec<SimulatedRate> {
        let (plan, uid) = (&simulated.plan, &simulated.identity.sop_instance_uid);
        let [mut lasting, mut passing] =
            [0, attempt + 1].map(|index| random::stream(self.seed, uid, index));
        let mut noise = |sd: f64| {
            random::normal(&mut lasting, sd)
                + random::normal(&mut passing, Self::REPEATABILITY * sd)
        };
        let errors = Errors {
            leaf_gap_mm: self.errors.leaf_gap_mm + noise(self.errors.leaf_gap_sd_mm),
            ..self.errors
        };
        let output = 1.0 + noise(errors.output_sd);
        let blank = Fluence::covering(plan);
        let mut sums = [blank.clone(), blank.clone()];
        let mut rates = Vec::new();
        let mut analyse = |subject, [planned, delivered]: &[Fluence; 2]| {
            let readings = gamma_analysis::readings(delivered, || output + noise(errors.noise_sd));
            let rate = |&criterion| SimulatedRate {
                subject,
                criterion,
                gpr: gamma_analysis::passing_rate(planned, &readings, &criterion),
            };
            rates.extend(criteria.iter().map(rate));
        };
        for beam in plan.beams() {
            let maps = [None, Some(&errors)].map(|faults| {
                blank
                    .exposed(beam, &self.profile.limits(), faults)
                    .blurred(errors.blur_mm)
            });
            analyse(Subject::Beam(beam.number), &maps);
            sums.iter_mut()
                .zip(&maps)
                .for_each(|(sum, map)| sum.add(map));
        }
        analyse(Subject::Plan, &sums);
        rates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn composite_rates(site: &Site, design: Design) -> Vec<f64> {
        let plan = site.designed_plan(0, NaiveDate::default(), design);
        let rates = site.measure(&plan, &Criterion::defaults().map(|c| c.0), 0);
        rates
            .iter()
            .filter(|rate| rate.subject == Subject::Plan)
            .map(|rate| rate.gpr)
            .collect()
    }

    #[test]
    fn a_faultless_delivery_passes_everywhere() {
        let errors = Errors {
            leaf_gap_mm: 0.0,
            leaf_lag_s: 0.0,
            tongue_and_groove: 0.0,
            output_sd: 0.0,
            leaf_gap_sd_mm: 0.0,
            noise_sd: 0.0,
            blur_mm: 2.0,
        };
        assert_eq!(
            composite_rates(
                &Site {
                    errors,
                    ..Site::new(1)
                },
                Design::COMPLEX
            ),
            [100.0; 3]
        );
    }

    #[test]
    fn narrow_gaps_suffer_most_and_stricter_criteria_pass_less() {
        let [simple, complex] =
            [Design::SIMPLE, Design::COMPLEX].map(|design| composite_rates(&Site::new(1), design));
        assert!(
            simple[1] > 95.0 && complex[1] < 90.0,
            "{simple:?} {complex:?}"
        );
        assert!(
            complex[0] > complex[1] && complex[1] > complex[2],
            "{complex:?}"
        );
    }
}
