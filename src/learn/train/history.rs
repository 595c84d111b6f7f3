//! A clinic's measured plans, and the table that they give.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::{BeamKind, PlanId, PlanningSystem, SIMULATOR, SetupTrait};
use crate::domain::time::Place;
use crate::domain::treatment_site::TreatmentSite;
use crate::domain::voids::VoidedResult;
use crate::learn::model::{Goal, Level, ModelCard, Row, Scope};
use crate::metrics::{GroupMetrics, features};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// Oldest first.
    pub cases: Vec<Case>,
    /// How many measured plans cannot be used, for each reason.
    pub left_out: BTreeMap<String, usize>,
    /// The results that were voided.
    pub voids: Vec<PastVoid>,
    /// The plans whose failures were voided as typing errors and never replaced, each with those
    /// failures as its rates. Nothing is learnt from them.
    pub voided_failures: Vec<Case>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PastVoid {
    pub name_in_plan: MachineName,
    pub result: VoidedResult,
}

/// One revision of a plan, with at least one measurement.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Case {
    pub plan: PlanId,
    pub patient: Digest,
    /// When it was first measured.
    pub date: NaiveDateTime,
    pub entered: Place,
    /// As the settings name it.
    pub machine: MachineName,
    pub name_in_plan: MachineName,
    #[serde(default)]
    pub treatment_site: Option<TreatmentSite>,
    pub planning_system: PlanningSystem,
    pub beam_kinds: BTreeSet<BeamKind>,
    pub setup_traits: BTreeSet<SetupTrait>,
    /// A rule, or the plan itself, asks for a measurement whatever is predicted.
    pub is_always_measured: bool,
    /// It is from a time when no model cleared plans.
    pub all_were_measured: bool,
    pub metrics: GroupMetrics,
    /// First attempts only: a repeat that passes must not hide the failure before it.
    pub rates: Vec<Rate>,
    /// The inverse of its chance of having been measured.
    pub weight: f64,
}

/// One measured gamma passing rate (GPR).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub device: DeviceName,
    pub subject: Subject,
    pub criterion: Criterion,
    pub gpr: f64,
}

impl Rate {
    pub fn level(&self) -> Level {
        Level::of(self.subject)
    }

    /// Whether it was measured on this QA device, however that is spelt.
    pub fn is_on(&self, device: &DeviceName) -> bool {
        self.device == *device
    }
}

impl Case {
    pub fn is_within(&self, scope: &Scope) -> bool {
        scope.machine(&self.machine).is_some()
            && self.beam_kinds.is_subset(&scope.beam_kinds)
            && scope.planning_systems.contains(&self.planning_system)
            && scope
                .setup_traits
                .as_ref()
                .is_none_or(|traits| self.setup_traits.is_subset(traits))
    }

    pub fn is_simulated(&self) -> bool {
        self.planning_system.name == SIMULATOR
    }
}

/// The first of these rates that is for this subject and criterion.
pub(super) fn find_gpr(rates: &[&Rate], subject: Subject, criterion: Criterion) -> Option<f64> {
    rates
        .iter()
        .find(|rate| rate.subject == subject && rate.criterion == criterion)
        .map(|rate| rate.gpr)
}

impl History {
    /// A row for each measured plan or beam that has all these features.
    /// [`Row::plan`] is the case's index.
    pub fn rows(
        &self,
        device: &DeviceName,
        level: Level,
        goals: &[Goal],
        feature_ids: &[&str],
    ) -> Vec<Row> {
        let groups = self.patient_groups();
        let mut rows = Vec::new();
        for (plan, case) in self.cases.iter().enumerate() {
            let measured: Vec<&Rate> = case
                .rates
                .iter()
                .filter(|rate| rate.level() == level && rate.is_on(device))
                .collect();
            let subjects: BTreeSet<Subject> = measured.iter().map(|rate| rate.subject).collect();

            for subject in subjects {
                let rates: Vec<Option<f64>> = goals
                    .iter()
                    .map(|goal| find_gpr(&measured, subject, goal.criterion))
                    .collect();
                let features: Option<Vec<f64>> = feature_ids
                    .iter()
                    .map(|id| features::value(&case.metrics, subject, id))
                    .collect();
                if let Some(features) = features
                    && rates.iter().any(Option::is_some)
                {
                    rows.push(Row {
                        features,
                        rates,
                        weight: case.weight,
                        plan,
                        group: groups[plan],
                    });
                }
            }
        }
        rows
    }

    /// For each case, a number for its patient. Patients are numbered as they first appear.
    pub(super) fn patient_groups(&self) -> Vec<usize> {
        let mut group_of_patient = BTreeMap::new();
        let mut groups = Vec::new();
        for case in &self.cases {
            let next_group = group_of_patient.len();
            groups.push(*group_of_patient.entry(case.patient).or_insert(next_group));
        }
        groups
    }

    /// The rows as this model takes them.
    pub fn rows_for(&self, card: &ModelCard) -> Vec<Row> {
        let ids: Vec<&str> = card
            .features
            .iter()
            .map(|feature| feature.id.as_str())
            .collect();
        self.rows(&card.scope.device, card.level, &card.goals(), &ids)
    }

    pub fn rates(&self) -> impl Iterator<Item = &Rate> {
        self.cases.iter().flat_map(|case| &case.rates)
    }

    /// Each device once, in its first spelling.
    pub fn devices(&self) -> Vec<DeviceName> {
        let mut devices = BTreeSet::new();
        // Unlike `collect`, `insert` keeps the first of equal values.
        for rate in self.rates() {
            devices.insert(&rate.device);
        }
        devices.into_iter().cloned().collect()
    }

    /// What there is to train on, in plain words.
    pub fn inventory(&self) -> String {
        let mut lines = Vec::new();
        for (kind, count) in self.plans_by_kind_of_measurement() {
            lines.push(format!("  {count} plans with {kind}"));
        }
        for (reason, count) in &self.left_out {
            lines.push(format!("  {count} measured plans left out: {reason}"));
        }

        if lines.is_empty() {
            return "The history has no measured plan for this machine. Import plans and their \
                    results first."
                .into();
        }
        format!(
            "The history has:\n{}\nA criterion is used only if the settings list it with the same \
             normalisation and dose threshold.",
            lines.join("\n")
        )
    }

    /// How many plans were measured at each level, device and criterion, which the key names.
    fn plans_by_kind_of_measurement(&self) -> BTreeMap<String, usize> {
        let devices = self.devices();
        let mut counts = BTreeMap::new();
        for case in &self.cases {
            let mut kinds = BTreeSet::new();
            for rate in &case.rates {
                let first_spelling = devices.iter().find(|device| rate.is_on(device));
                let device = first_spelling.unwrap_or(&rate.device);
                kinds.insert(format!(
                    "{} measurements on {device} at {}",
                    rate.level(),
                    rate.criterion.in_full()
                ));
            }
            for kind in kinds {
                *counts.entry(kind).or_default() += 1;
            }
        }
        counts
    }
}
