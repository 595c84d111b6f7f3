//! How a model has done since its latest validation.

use serde::{Deserialize, Serialize};

use crate::domain::plan::PlanId;
use crate::domain::stats::Triage;
use crate::qa::clearance::{Dossier, Observed, Tally, triage};

#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pub predicted: usize,
    pub measured: usize,
    pub measurements_saved: usize,
    /// At the model's own limits.
    pub triage: Triage,
    pub action_limit: Tally,
    pub outside_tolerance: usize,
    /// Of all time: no validation erases a miss.
    pub missed: Vec<PlanId>,
}

impl Progress {
    /// Summed over these machines of one model.
    pub fn of(dossiers: &[Dossier]) -> Self {
        let mut progress = Self {
            predicted: 0,
            measured: 0,
            measurements_saved: 0,
            triage: Triage::of(&[]),
            action_limit: Tally::default(),
            outside_tolerance: 0,
            missed: Vec::new(),
        };
        let mut measured = Vec::new();
        for dossier in dossiers {
            progress.add_predictions(dossier);
            measured.extend(progress.add_measurements(dossier));
        }
        progress.measured = measured.len();
        if let Some(first) = dossiers.first() {
            progress.triage = triage(first.card, &measured);
        }
        progress
    }

    fn add_predictions(&mut self, dossier: &Dossier) {
        let since = dossier.validated_from();
        let known_systems = dossier.known_systems();
        for plan in dossier
            .plans
            .iter()
            .filter(|plan| plan.frozen.stamp.place > since)
        {
            if known_systems.contains(&plan.frozen.planning_system) {
                self.predicted += 1;
            }
            if plan.frozen.selection.cleared && !plan.frozen.flagged && !plan.is_measured() {
                self.measurements_saved += 1;
            }
        }
    }

    /// Gives the plans that were measured since the validation.
    fn add_measurements<'a>(&mut self, dossier: &'a Dossier) -> Vec<&'a Observed> {
        let since = dossier.validated_from();
        let known_systems = dossier.known_systems();
        let mut measured = Vec::new();
        for plan in dossier.observed.iter().filter(|plan| plan.counts()) {
            if plan.is_missed() {
                self.missed.push(plan.frozen.plan);
            }
            if plan.entered.place <= since || !known_systems.contains(&plan.frozen.planning_system)
            {
                continue;
            }
            measured.push(plan);
            if plan.is_outside_tolerance(dossier.card) {
                self.outside_tolerance += 1;
            }
            if plan.action_failure.is_some() {
                self.action_limit.add(plan.frozen.flagged);
            }
        }
        measured
    }
}
