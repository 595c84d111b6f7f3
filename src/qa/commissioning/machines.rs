//! What commissioning shows for each machine, at the action limit. It is what a physicist signs
//! for.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::background::Background;
use super::evidence;
use super::witness::Witness;
use crate::domain::gamma::ActionLimit;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::stats;
use crate::domain::time::Stamp;
use crate::domain::voids::VoidedResult;
use crate::learn::model::{Model, Samples, Scope};
use crate::learn::train::{Calibrated, History};
use crate::qa::clearance::{Act, Decision, Tally};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineFindings {
    /// As plans name it. Each alias has findings of its own.
    pub name: MachineName,
    /// The number of its witnesses.
    pub plans: usize,
    /// Its failures of the action limit.
    pub tally: Tally,
    /// The plans that the model did not flag. The tally's misses are among them.
    pub cleared: usize,
    /// The share of all its measurements that the model saves, after scope, rules and the random
    /// sample.
    pub saving: f64,
    /// Its failures since its last event, if they keep the model off this machine.
    pub poor_record: Option<Tally>,
    pub voids: Vec<VoidedResult>,
    /// Unflagged plans whose failures were voided as typing errors, with no result in their place.
    pub voided_misses: Vec<PlanId>,
    pub events: Vec<PastEvent>,
}

/// An upgrade or repair of the machine, its QA device or the planning system.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastEvent {
    pub on: NaiveDate,
    pub changed: String,
    pub by: String,
    pub why: String,
}

impl MachineFindings {
    /// The one-sided 95% upper bound of the share of cleared plans that fail.
    pub fn upper_bound(&self) -> Option<f64> {
        if self.cleared == 0 {
            return None;
        }
        let passed = (self.cleared - self.tally.missed) as f64;
        Some(1.0 - stats::exact_lower_bound(passed, self.cleared as f64, 0.05))
    }
}

/// The findings for each name that plans give to the model's machines.
pub fn of(
    model: &Model,
    scope: &Scope,
    history: &History,
    all_witnesses: &[Witness],
    background: &Background,
) -> Vec<MachineFindings> {
    let mut voided_misses = voided_misses_by_machine(model, scope, history);
    let mut findings = Vec::new();
    for (name, name_in_settings) in machine_names(scope, history) {
        let witnesses: Vec<&Witness> = all_witnesses
            .iter()
            .filter(|witness| witness.testimony.machine == name)
            .collect();
        let both_names = [name.clone(), name_in_settings.clone()];
        let events = Events::of(&background.decisions, scope, &both_names);
        let saving = share_cleared(&witnesses)
            * share_in_scope(history, scope, &name)
            * (1.0 - background.sample_share);

        findings.push(MachineFindings {
            plans: witnesses.len(),
            tally: tally_at_action_limit(&witnesses),
            cleared: count_cleared(&witnesses),
            saving,
            poor_record: poor_record(&witnesses, events.latest),
            voids: voids_on(history, &name),
            voided_misses: voided_misses.remove(&name).unwrap_or_default(),
            events: events.all,
            name,
        });
    }
    findings
}

/// Each name in plans, with the name in the settings that it stands for. A machine of the model's
/// that has no plan in the history is listed under its name on the card.
fn machine_names<'a>(
    scope: &'a Scope,
    history: &'a History,
) -> BTreeMap<MachineName, &'a MachineName> {
    let mut names = BTreeMap::<MachineName, &MachineName>::new();
    for case in &history.cases {
        if scope.machine(&case.machine).is_some() {
            names.insert(case.name_in_plan.clone(), &case.machine);
        }
    }
    for machine in &scope.machines {
        let is_listed = names.values().any(|listed| **listed == machine.name);
        if !is_listed {
            names.insert(machine.name.clone(), &machine.name);
        }
    }
    names
}

fn tally_at_action_limit(witnesses: &[&Witness]) -> Tally {
    let mut tally = Tally::default();
    for witness in witnesses {
        if witness.testimony.fails_action_limit {
            tally.add(witness.testimony.flagged);
        }
    }
    tally
}

fn count_cleared(witnesses: &[&Witness]) -> usize {
    witnesses
        .iter()
        .filter(|witness| !witness.testimony.flagged)
        .count()
}

/// Only failures since the last event count, since the machine was another before it.
fn poor_record(witnesses: &[&Witness], last_event: Option<Stamp>) -> Option<Tally> {
    let failures = witnesses
        .iter()
        .filter_map(|witness| witness.past_failure())
        .filter(|failure| failure.is_since(last_event));
    Tally::poor_among(failures.map(|failure| (failure.fails_action_limit, failure.flagged)))
}

fn voids_on(history: &History, name: &MachineName) -> Vec<VoidedResult> {
    history
        .voids
        .iter()
        .filter(|void| void.name_in_plan == *name)
        .map(|void| void.result.clone())
        .collect()
}

/// The share of the witnesses that neither the model nor a rule sends to measurement.
fn share_cleared(witnesses: &[&Witness]) -> f64 {
    let mut cleared_weight = 0.0;
    let mut total_weight = 0.0;
    for witness in witnesses {
        let plan = &witness.testimony;
        total_weight += plan.weight;
        if !plan.flagged && !plan.is_always_measured {
            cleared_weight += plan.weight;
        }
    }
    share(cleared_weight, total_weight)
}

/// The share that is in scope, of the machine's plans that were measured on the model's device.
fn share_in_scope(history: &History, scope: &Scope, name: &MachineName) -> f64 {
    let mut weight_in_scope = 0.0;
    let mut total_weight = 0.0;
    for case in &history.cases {
        if case.name_in_plan == *name && case.rates.iter().any(|rate| rate.is_on(&scope.device)) {
            total_weight += case.weight;
            if case.is_within(scope) {
                weight_in_scope += case.weight;
            }
        }
    }
    share(weight_in_scope, total_weight)
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The events that concern one machine.
#[derive(Default)]
struct Events {
    all: Vec<PastEvent>,
    latest: Option<Stamp>,
}

impl Events {
    fn of(decisions: &[Decision], scope: &Scope, names: &[MachineName]) -> Self {
        let mut events = Self::default();
        for decision in decisions {
            if let Act::Event(changed) = &decision.act
                && changed.concerns(scope, names)
            {
                let signature = &decision.signature;
                events.all.push(PastEvent {
                    on: signature.at.date_naive(),
                    changed: changed.to_string(),
                    by: signature.by.clone(),
                    why: signature.why.clone(),
                });
                events.latest = Some(decision.stamp());
            }
        }
        events
    }
}

/// The plans in scope whose failure of the action limit was voided, and that the model would clear.
fn voided_misses_by_machine(
    model: &Model,
    scope: &Scope,
    history: &History,
) -> BTreeMap<MachineName, Vec<PlanId>> {
    let card = &model.card;
    let cases = history
        .voided_failures
        .iter()
        .filter(|case| evidence::fails_action_limit(case, card) && case.is_within(scope))
        .cloned()
        .collect();
    let voided = History {
        cases,
        ..History::default()
    };
    let rows = voided.rows_for(card);
    if rows.is_empty() {
        return BTreeMap::new();
    }

    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
    let samples = Samples::new(&rows, &limits);
    let flagged = Calibrated::of_model(model).flagged_plans(&samples, &card.goals());
    let predicted: BTreeSet<usize> = rows.iter().map(|row| row.plan).collect();

    let mut misses = BTreeMap::<MachineName, Vec<PlanId>>::new();
    for &index in predicted.difference(&flagged) {
        let case = &voided.cases[index];
        let on_machine = misses.entry(case.name_in_plan.clone()).or_default();
        on_machine.push(case.plan);
    }
    misses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::qa::commissioning::cases::{machine, witness};

    #[test]
    fn with_no_miss_among_n_cleared_plans_the_bound_is_one_less_the_nth_root_of_5_percent() {
        let bound = |cleared| {
            let findings = MachineFindings {
                cleared,
                ..machine(0, 0, 0)
            };
            findings.upper_bound()
        };
        assert_eq!(bound(0), None);
        for (cleared, expected) in [(1, 0.95), (10, 0.2589), (29, 0.0981)] {
            assert!((bound(cleared).unwrap() - expected).abs() < 1e-4);
        }
    }

    #[test]
    fn a_plan_saves_work_by_its_weight_unless_it_is_flagged_or_always_measured() {
        let mut sampled = witness();
        sampled.testimony.weight = 6.0;
        let mut flagged = witness();
        flagged.testimony.flagged = true;
        let mut always_measured = witness();
        always_measured.testimony.is_always_measured = true;

        let witnesses = [&sampled, &flagged, &always_measured];
        assert_eq!(share_cleared(&witnesses), 6.0 / 8.0);
        assert_eq!(count_cleared(&witnesses), 2);
        assert_eq!(share_cleared(&[]), 0.0);
    }

    #[test]
    fn a_record_is_poor_if_it_rules_out_a_sensitivity_of_90_percent() {
        // At 90%, 3 or more misses among 10 have a chance of 7.0%, and 4 or more of 1.3%.
        for (missed, is_poor) in [(0, false), (3, false), (4, true)] {
            let mut witnesses = vec![witness(); 10];
            for (index, witness) in witnesses.iter_mut().enumerate() {
                witness.testimony.fails_action_limit = true;
                witness.testimony.fails_a_limit = true;
                witness.testimony.flagged = index >= missed;
            }
            let witnesses: Vec<&Witness> = witnesses.iter().collect();
            let caught = 10 - missed;
            assert_eq!(tally_at_action_limit(&witnesses), Tally { caught, missed });
            assert_eq!(poor_record(&witnesses, None).is_some(), is_poor, "{missed}");
        }
    }
}
