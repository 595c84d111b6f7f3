//! Counting plans, results and failures as training does: by first attempts, and a plan by its
//! worst beam.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use serde::{Deserialize, Serialize};

use crate::domain::clinic::Clinic;
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::names::{DeviceName, MachineName};
use crate::learn::model::{Goal, Level};
use crate::learn::train::limits::{self, MeasuredGoal};
use crate::learn::train::needs::Needs;
use crate::store::format::stock::RateKind;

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
    /// How many plans have just these kinds of rates.
    pub plans_by_kinds: Vec<(Vec<RateKind>, usize)>,
    /// How many plans have this as their worst rate of a kind.
    pub plans_by_worst_rate: Vec<(RateKind, f64, usize)>,
}

#[derive(Default)]
pub struct MachineCounts {
    pub plans: usize,
    pub devices: BTreeMap<DeviceName, Measured>,
}

impl MachineCounts {
    pub fn on(&mut self, device: DeviceName) -> &mut Measured {
        self.devices.entry(device).or_default()
    }
}

pub struct Counted {
    /// The one that `train` would choose.
    pub level: Level,
    pub criteria: Vec<CriterionCount>,
    pub needs: Needs,
}

impl Measured {
    pub fn count(&self, machine: &MachineName, clinic: &Clinic) -> Counted {
        let is_listed = |kind: &RateKind| clinic.action_limit(machine, &kind.criterion).is_some();
        let plans_at = |level| self.plans_with(|kind| kind.level == level && is_listed(kind));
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

    /// How many plans have a rate of such a kind.
    pub fn plans_with(&self, is_meant: impl Fn(&RateKind) -> bool) -> usize {
        let groups = self.plans_by_kinds.iter();
        let meant = groups.filter(|(kinds, _)| kinds.iter().any(&is_meant));
        meant.map(|(_, plans)| plans).sum()
    }

    /// Each level and criterion that has a result.
    fn kinds(&self) -> Vec<(Level, Criterion)> {
        let mut kinds = Vec::new();
        for (kind, ..) in &self.plans_by_worst_rate {
            let kind = (kind.level, kind.criterion);
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        kinds.sort_by_cached_key(|(level, criterion)| (*level == Level::Beam, criterion.in_full()));
        kinds
    }

    /// Each plan's worst rate, sorted.
    fn lowest_rates(&self, level: Level, criterion: Criterion) -> Vec<f64> {
        let mut counts = self.plans_by_worst_rate.clone();
        counts.retain(|(kind, ..)| *kind == RateKind { level, criterion });
        counts.sort_by(|(_, a, _), (_, b, _)| a.total_cmp(b));
        let mut rates = Vec::new();
        for (_, gpr, plans) in counts {
            rates.extend(repeat_n(gpr, plans));
        }
        rates
    }
}
