//! What the history holds, as counts that follow each plan's record. So a survey of it takes no
//! longer as the store grows.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::Criterion;
use crate::domain::names::{DeviceName, MachineName};
use crate::learn::model::Level;
use crate::qa::clearance::Attempt;
use crate::qa::period::first_attempts;

/// One plan's results on one device, as training takes them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeviceResults {
    pub device: DeviceName,
    /// Repeats too, but none that is void.
    pub results: usize,
    /// Of the first attempts of each kind, the lowest rate.
    pub worst: Vec<(RateKind, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RateKind {
    pub level: Level,
    #[serde(flatten)]
    pub criterion: Criterion,
}

/// Something that plans are counted under. Each machine is as the plans name it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heading {
    Verification,
    Unreadable,
    OnMachine(MachineName),
    Measured {
        machine: MachineName,
        device: DeviceName,
        results: usize,
        kinds: Vec<RateKind>,
    },
    WorstRate {
        machine: MachineName,
        device: DeviceName,
        kind: RateKind,
        gpr: f64,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanCount {
    pub heading: Heading,
    pub plans: usize,
}

impl DeviceResults {
    /// One for each device on which a result of the plan counts.
    pub fn of(attempts: &[Attempt]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for first in first_attempts(attempts) {
            let measurement = &first.measurement;
            let device = &measurement.device;
            if all.iter().all(|results| results.device != *device) {
                let counts =
                    |attempt: &&Attempt| attempt.counts() && attempt.measurement.device == *device;
                all.push(Self {
                    device: device.clone(),
                    results: attempts.iter().filter(counts).count(),
                    worst: Vec::new(),
                });
            }
            let kind = RateKind {
                level: Level::of(measurement.subject),
                criterion: measurement.criterion,
            };
            for results in all.iter_mut().filter(|results| results.device == *device) {
                results.add(kind, measurement.gpr);
            }
        }
        all
    }

    fn add(&mut self, kind: RateKind, gpr: f64) {
        match self.worst.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, worst)) => *worst = worst.min(gpr),
            None => self.worst.push((kind, gpr)),
        }
    }

    pub(super) fn headings(&self, machine: &MachineName) -> Vec<Heading> {
        let mut headings = vec![Heading::Measured {
            machine: machine.clone(),
            device: self.device.clone(),
            results: self.results,
            kinds: self.worst.iter().map(|&(kind, _)| kind).collect(),
        }];
        for &(kind, gpr) in &self.worst {
            headings.push(Heading::WorstRate {
                machine: machine.clone(),
                device: self.device.clone(),
                kind,
                gpr,
            });
        }
        headings
    }
}
