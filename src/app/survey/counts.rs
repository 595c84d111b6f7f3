//! Counting plans, results and failures as training does: by first attempts, and a plan by its
//! worst beam.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::domain::clinic::Clinic;
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::stats;
use crate::learn::model::{Goal, Level};
use crate::learn::train::Rate;
use crate::learn::train::limits::{self, MeasuredGoal};
use crate::learn::train::needs::Needs;

#[derive(Debug, Serialize, Deserialize)]
pub struct CriterionCount {
    #[serde(flatten)]
    pub criterion: Criterion,
    pub level: Level,
    pub measured_plans: usize,
    /// None if the settings do not give the machine this criterion. No model learns from it then.
    pub action_limit: Option<ActionLimit>,
    pub failures: Option<usize>,
    /// The one that `train` would choose.
    pub stricter_limit: Option<ActionLimit>,
    pub under_stricter_limit: Option<usize>,
}

/// One machine's results on one device.
#[derive(Default)]
pub struct Measured {
    /// Repeats too, but none that is void.
    pub results: usize,
    /// Each measured plan's first attempts.
    pub plans: Vec<Vec<Rate>>,
}

#[derive(Default)]
pub struct MachineCounts {
    pub plans: usize,
    pub devices: BTreeMap<DeviceName, Measured>,
}

pub struct Counted {
    /// The one that `train` would choose.
    pub level: Level,
    pub criteria: Vec<CriterionCount>,
    pub needs: Needs,
}

impl Measured {
    pub fn count(&self, machine: &MachineName, clinic: &Clinic) -> Counted {
        let is_listed = |rate: &Rate| clinic.action_limit(machine, &rate.criterion).is_some();
        let plans_at = |level| {
            let is_usable = |rate: &Rate| rate.level() == level && is_listed(rate);
            let plans = self.plans.iter();
            plans.filter(|rates| rates.iter().any(is_usable)).count()
        };
        let level = Level::commoner(plans_at(Level::Plan), plans_at(Level::Beam));

        let mut goals = Vec::new();
        for listed in clinic.criteria_for(machine) {
            goals.push(MeasuredGoal {
                goal: Goal {
                    criterion: listed.criterion,
                    action_limit: listed.action_limit,
                    limit: listed.action_limit,
                },
                sorted_rates: self.lowest_rates(level, listed.criterion),
            });
        }
        let tightenings = limits::choose(&goals);

        let mut criteria = Vec::new();
        for (its_level, criterion) in self.kinds() {
            let rates = self.lowest_rates(its_level, criterion);
            let action_limit = clinic.action_limit(machine, &criterion);
            let tightening = tightenings
                .iter()
                .find(|tightening| its_level == level && tightening.criterion == criterion);
            criteria.push(CriterionCount {
                criterion,
                level: its_level,
                measured_plans: rates.len(),
                action_limit,
                failures: action_limit.map(|limit| limits::count_failures(&rates, limit)),
                stricter_limit: tightening.map(|tightening| tightening.limit),
                under_stricter_limit: tightening.map(|tightening| tightening.failures),
            });
        }
        Counted {
            level,
            criteria,
            needs: Needs::of(&goals),
        }
    }

    /// Each level and criterion that has a result.
    fn kinds(&self) -> Vec<(Level, Criterion)> {
        let mut kinds = Vec::new();
        for rate in self.plans.iter().flatten() {
            let kind = (rate.level(), rate.criterion);
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        kinds.sort_by_cached_key(|(level, criterion)| (*level == Level::Beam, criterion.in_full()));
        kinds
    }

    /// Each plan's worst rate, sorted.
    fn lowest_rates(&self, level: Level, criterion: Criterion) -> Vec<f64> {
        stats::sorted(self.plans.iter().filter_map(|rates| {
            rates
                .iter()
                .filter(|rate| rate.level() == level && rate.criterion == criterion)
                .map(|rate| rate.gpr)
                .min_by(f64::total_cmp)
        }))
    }
}
