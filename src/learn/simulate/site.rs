//! A simulated site, which makes plans and measures them. The same seed gives the same results.

use chrono::{Days, NaiveDate};
use rand::RngExt;

use super::arcs::{self, Linac};
use super::design::Design;
use super::errors::Errors;
use super::exposure::{blank_for, exposed};
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::{
    FractionGroup, Identity, Plan, PlanSetup, PlanningSystem, ProfileName, SIMULATOR,
};
use crate::domain::random::{self, Random};
use crate::metrics::fluence::{Fluence, gamma};

/// A linac, its planning system and its QA device.
#[derive(Debug, Clone)]
pub struct Site {
    pub seed: u64,
    pub machine: MachineName,
    pub profile: ProfileName,
    pub device: DeviceName,
    pub planning_version: u32,
    /// In each arc.
    pub control_points: usize,
    pub errors: Errors,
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

    /// The day on which plan `index` was made, in a history of `count` plans up to `last_day`.
    pub fn history_date(index: usize, count: usize, last_day: NaiveDate) -> NaiveDate {
        last_day - Days::new(((count - 1 - index) / Self::PLANS_PER_DAY) as u64)
    }

    /// The site's `index`-th plan, for a patient of its own.
    pub fn plan(&self, index: usize, date: NaiveDate) -> SimulatedPlan {
        let design = Design::draw(&mut random::stream(self.seed, "design", index));
        self.designed_plan(index, date, design)
    }

    /// As [`Self::plan`], but to a given design.
    pub fn designed_plan(&self, index: usize, date: NaiveDate, design: Design) -> SimulatedPlan {
        let mut random = random::stream(self.seed, "plan", index);
        let linac = Linac {
            name: self.machine.as_str(),
            profile: self.profile,
            control_points: self.control_points,
        };
        let beams = arcs::two_arcs(&linac, &design, &mut random);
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

        let identity = Identity {
            patient_id: format!("SIM{}-{:05}", self.seed, index + 1),
            patient_name: format!("SIMULATED^{:05}", index + 1),
            patient_sex: "O".into(),
            study_instance_uid: random_uid(&mut random),
            study_date: date.format("%Y%m%d").to_string(),
            study_time: "080000".into(),
            study_id: "1".into(),
            series_instance_uid: random_uid(&mut random),
            sop_class_uid: dicom_dictionary_std::uids::RT_PLAN_STORAGE.into(),
            sop_instance_uid: random_uid(&mut random),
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

    /// Measures each beam, and their sum, under each criterion. Each `attempt` differs a little
    /// from the others.
    pub fn measure(
        &self,
        simulated: &SimulatedPlan,
        criteria: &[Criterion],
        attempt: usize,
    ) -> Vec<SimulatedRate> {
        let plan = &simulated.plan;
        let mut noise = Noise::new(self.seed, &simulated.identity.sop_instance_uid, attempt);
        let errors = Errors {
            leaf_gap_mm: self.errors.leaf_gap_mm + noise.draw(self.errors.leaf_gap_sd_mm),
            ..self.errors
        };
        let output = 1.0 + noise.draw(errors.output_sd);

        let mut rates = Vec::new();
        let mut analyse = |subject, planned: &Fluence, delivered: &Fluence| {
            let response = || output + noise.draw(errors.noise_sd);
            let readings = gamma::readings(delivered, response);
            for &criterion in criteria {
                let gpr = gamma::passing_rate(planned, &readings, &criterion);
                rates.push(SimulatedRate {
                    subject,
                    criterion,
                    gpr,
                });
            }
        };

        let limits = self.profile.limits();
        let blank = blank_for(plan);
        let mut planned_sum = blank.clone();
        let mut delivered_sum = blank.clone();
        for beam in plan.beams() {
            let planned = exposed(&blank, beam, &limits, None).blurred(errors.blur_mm);
            let delivered = exposed(&blank, beam, &limits, Some(&errors)).blurred(errors.blur_mm);
            analyse(Subject::Beam(beam.number), &planned, &delivered);
            planned_sum.add(&planned);
            delivered_sum.add(&delivered);
        }
        analyse(Subject::Plan, &planned_sum, &delivered_sum);
        rates
    }
}

/// A DICOM UID under the root for UUIDs.
fn random_uid(random: &mut Random) -> String {
    let uuid = uuid::Builder::from_random_bytes(random.random()).into_uuid();
    format!("2.25.{}", uuid.as_u128())
}

/// The noise of one measurement. Most of it is the same each time that a plan is measured.
struct Noise {
    of_plan: Random,
    of_attempt: Random,
}

impl Noise {
    /// The share of the noise that changes between attempts. Repeats then agree within 2 points, as
    /// in the ACLR paper.
    const REPEATABILITY: f64 = 0.05;

    fn new(seed: u64, plan_uid: &str, attempt: usize) -> Self {
        Self {
            of_plan: random::stream(seed, plan_uid, 0),
            of_attempt: random::stream(seed, plan_uid, attempt + 1),
        }
    }

    fn draw(&mut self, sd: f64) -> f64 {
        random::normal(&mut self.of_plan, sd)
            + random::normal(&mut self.of_attempt, Self::REPEATABILITY * sd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn composite_rates(site: &Site, design: Design) -> Vec<f64> {
        let plan = site.designed_plan(0, NaiveDate::default(), design);
        let rates = site.measure(
            &plan,
            &Criterion::defaults().map(|(criterion, _)| criterion),
            0,
        );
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
        let site = Site {
            errors,
            ..Site::new(1)
        };
        assert_eq!(composite_rates(&site, Design::COMPLEX), [100.0; 3]);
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
