//! A simulated linac that delivers a beam, and notes every 20 ms where each axis stood.
//!
//! It moves in straight lines at its limits, so it is no model of a real one's acceleration.

use clap::ValueEnum;

use crate::domain::plan::{Beam, Profile};
use crate::domain::random::{Random, normal};

const SAMPLING_INTERVAL_S: f64 = 0.02;
/// At full speed this puts a leaf 0.075 mm behind, as in real logs.
const LEAF_LAG_S: f64 = 0.003;
const LEAF_OFFSET_SD_MM: f64 = 0.005;
const STUCK_FOR_S: f64 = 4.0;

/// What can go wrong. With the last four, the machine faithfully delivers an altered plan.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum DeliveryFault {
    /// A leaf stays 3 mm behind for 4 s
    StuckLeaf,
    /// One leaf is 2 mm off throughout
    WrongLeaf,
    /// The X2 jaw is 5 mm off
    WrongJaw,
    /// The beam has 3% more MU
    WrongMu,
    /// The collimator is turned by 5°
    WrongCollimator,
}

/// In DICOM's terms.
#[derive(Debug, Clone)]
pub struct AxisPositions {
    pub mu: f64,
    pub gantry_deg: f64,
    pub collimator_deg: f64,
    /// X1, X2, Y1 and Y2.
    pub jaws_mm: [f64; 4],
    pub leaves_mm: Vec<f64>,
}

#[derive(Debug, Clone)]
pub struct Sample {
    pub control_point: f64,
    pub expected: AxisPositions,
    pub actual: AxisPositions,
}

#[derive(Debug, Clone)]
pub struct DeliveredBeam<'a> {
    pub beam: &'a Beam,
    /// The MU that the machine had for the whole beam.
    pub original_mu: f64,
    /// Those that it set out to give this time.
    pub preset_mu: f64,
    pub interval_s: f64,
    pub samples: Vec<Sample>,
}

impl<'a> DeliveredBeam<'a> {
    /// The beam has one layer of leaves, and its collimator stands at 0°.
    pub fn new(
        beam: &'a Beam,
        limits: &Profile,
        fault: Option<DeliveryFault>,
        random: &mut Random,
    ) -> Self {
        let leaves = beam.control_points[0].leaves_mm[0].len();
        // In the positive bank, in the middle of the field.
        let faulty_leaf = leaves * 3 / 4;
        let offsets_mm: Vec<f64> = (0..leaves)
            .map(|_| normal(random, LEAF_OFFSET_SD_MM))
            .collect();
        let course = Course::new(beam, limits);
        let steps = (course.time_s() / SAMPLING_INTERVAL_S).ceil() as usize;
        let stuck_from_s = course.time_s() / 3.0;

        let mut samples = Vec::new();
        for step in 0..=steps {
            let time_s = step as f64 * SAMPLING_INTERVAL_S;
            let set_at = |time_s: f64| altered(course.positions_at(time_s), fault, faulty_leaf);
            let mut actual = set_at(time_s - LEAF_LAG_S);
            let expected = set_at(time_s);
            actual.mu = expected.mu;
            for (leaf_mm, offset_mm) in actual.leaves_mm.iter_mut().zip(&offsets_mm) {
                *leaf_mm += offset_mm;
            }
            if fault == Some(DeliveryFault::StuckLeaf)
                && (stuck_from_s..stuck_from_s + STUCK_FOR_S).contains(&time_s)
            {
                actual.leaves_mm[faulty_leaf] += 3.0;
            }
            let (interval, part) = course.interval_at(time_s);
            samples.push(Sample {
                control_point: interval as f64 + part,
                expected,
                actual,
            });
        }
        let mu = samples[steps].expected.mu;
        Self {
            beam,
            original_mu: mu,
            preset_mu: mu,
            interval_s: SAMPLING_INTERVAL_S,
            samples,
        }
    }

    /// Stops after this share of the time, and is finished later with the MU counted from 0.
    pub fn interrupted(mut self, share: f64) -> [Self; 2] {
        let last = (share * (self.samples.len() - 1) as f64) as usize;
        let given_mu = self.samples[last].expected.mu;
        let mut rest = Self {
            preset_mu: self.preset_mu - given_mu,
            samples: self.samples[last..].to_vec(),
            ..self
        };
        for sample in &mut rest.samples {
            sample.expected.mu -= given_mu;
            sample.actual.mu -= given_mu;
        }
        self.samples.truncate(last + 1);
        [self, rest]
    }
}

fn altered(mut at: AxisPositions, fault: Option<DeliveryFault>, leaf: usize) -> AxisPositions {
    match fault {
        Some(DeliveryFault::WrongLeaf) => at.leaves_mm[leaf] += 2.0,
        Some(DeliveryFault::WrongJaw) => at.jaws_mm[1] += 5.0,
        Some(DeliveryFault::WrongMu) => at.mu *= 1.03,
        Some(DeliveryFault::WrongCollimator) => at.collimator_deg += 5.0,
        Some(DeliveryFault::StuckLeaf) | None => {}
    }
    at
}

/// A beam, with the time at which each of its control points is reached.
struct Course<'a> {
    beam: &'a Beam,
    times_s: Vec<f64>,
    gantry_turns_deg: Vec<f64>,
}

impl<'a> Course<'a> {
    fn new(beam: &'a Beam, limits: &Profile) -> Self {
        let gantry_turns_deg = beam.gantry_turns_deg();
        let mu_shares = beam.interval_shares();
        let mut times_s = vec![0.0];
        for (index, [from, to]) in beam.intervals().enumerate() {
            let leaves = from.leaves_mm[0].iter().zip(to.leaves_mm[0].iter());
            let farthest_mm = leaves.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            let time_s = (60.0 * beam.mu * mu_shares[index] / limits.dose_rate_from(beam, from))
                .max(gantry_turns_deg[index].abs() / limits.gantry_speed_deg_per_s)
                .max(farthest_mm / limits.leaf_speed_mm_per_s)
                .max(SAMPLING_INTERVAL_S);
            times_s.push(times_s[index] + time_s);
        }
        Self {
            beam,
            times_s,
            gantry_turns_deg,
        }
    }

    fn time_s(&self) -> f64 {
        self.times_s[self.times_s.len() - 1]
    }

    /// The interval, and how far through it.
    fn interval_at(&self, time_s: f64) -> (usize, f64) {
        let reached = self.times_s.partition_point(|&start_s| start_s <= time_s);
        let index = reached.clamp(1, self.times_s.len() - 1) - 1;
        let (start_s, end_s) = (self.times_s[index], self.times_s[index + 1]);
        let part = (time_s - start_s) / (end_s - start_s);
        (index, part.clamp(0.0, 1.0))
    }

    fn positions_at(&self, time_s: f64) -> AxisPositions {
        const WIDE_OPEN_MM: [f64; 2] = [-200.0, 200.0];
        let (index, part) = self.interval_at(time_s);
        let between = |from: f64, to: f64| from + (to - from) * part;
        let points = &self.beam.control_points;
        let (from, to) = (&points[index], &points[index + 1]);
        let [from_jaws, to_jaws] = [from, to].map(|point| {
            let [x1, x2] = point.x_jaws_mm.unwrap_or(WIDE_OPEN_MM);
            let [y1, y2] = point.y_jaws_mm.unwrap_or(WIDE_OPEN_MM);
            [x1, x2, y1, y2]
        });
        let weight = between(from.cumulative_weight, to.cumulative_weight);
        let leaves = from.leaves_mm[0].iter().zip(to.leaves_mm[0].iter());
        AxisPositions {
            mu: self.beam.mu * weight / self.beam.final_weight(),
            gantry_deg: from.gantry_deg + self.gantry_turns_deg[index] * part,
            collimator_deg: 0.0,
            jaws_mm: std::array::from_fn(|jaw| between(from_jaws[jaw], to_jaws[jaw])),
            leaves_mm: leaves.map(|(&from, &to)| between(from, to)).collect(),
        }
    }
}
