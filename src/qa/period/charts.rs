//! TG-218's control chart of individual results, for one machine, device and criterion.

use serde::{Deserialize, Serialize};

use crate::domain::gamma::{ActionLimit, Criterion, Measurement, Subject, ToleranceLimit};
use crate::domain::names::DeviceName;
use crate::qa::clearance::{Attempt, ProcessLimits, results};

/// Results share a chart only if all of this is the same. A beam's rate is not a plan's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ChartKey {
    pub device: DeviceName,
    pub criterion: Criterion,
    pub is_of_beams: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ControlChart {
    pub key: ChartKey,
    /// In the order of measurement.
    pub rates: Vec<f64>,
    /// The clinic's, as the settings have them now.
    pub action_limit: Option<ActionLimit>,
    pub tolerance_limit: Option<ToleranceLimit>,
}

impl ChartKey {
    pub fn of(measurement: &Measurement) -> Self {
        Self {
            device: measurement.device.clone(),
            criterion: measurement.criterion,
            is_of_beams: measurement.subject != Subject::Plan,
        }
    }
}

impl ControlChart {
    /// None with fewer than 20 results.
    pub fn process_limits(&self) -> Option<ProcessLimits> {
        ProcessLimits::of(&self.rates)
    }

    pub fn fails(&self, rate: f64) -> bool {
        self.action_limit
            .is_some_and(|limit| limit.is_failed_by(rate))
    }

    /// Whether it passes, but lies under the clinic's tolerance limit.
    pub fn is_under_tolerance(&self, rate: f64) -> bool {
        let is_missed = |limit: ToleranceLimit| limit.is_missed_by(rate);
        self.tolerance_limit.is_some_and(is_missed) && !self.fails(rate)
    }
}

/// Of one plan's results. A repeat is made because the first attempt was low, so it would flatter
/// the chart.
pub fn first_attempts(attempts: &[Attempt]) -> Vec<&Attempt> {
    let mut first: Vec<&Attempt> = Vec::new();
    for attempt in results::in_order_made(attempts) {
        if !first.iter().any(|earlier| earlier.repeats(attempt)) {
            first.push(attempt);
        }
    }
    first
}
