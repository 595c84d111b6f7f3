//! What commissioning shows for each machine, at the action limit. It is what a physicist signs for.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{Background, Witness, evidence};
use crate::domain::clinic::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::stats;
use crate::domain::voids::VoidedResult;
use crate::learn::model::{Model, ModelId, Samples, Scope};
use crate::learn::train::{Calibrated, History};
use crate::qa::clearance::{Act, Decision, PastFailure, Tally};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MachineFindings {
    pub name: MachineName,
    pub plans: usize,
    pub tally: Tally,
    /// The plans that the model did not flag. The tally's misses are among them.
    pub cleared: usize,
    /// The share of all its measurements that the model saves: after scope, rules and the random sample.
    pub saving: f64,
    /// Its failures since its last event, if they keep the model off this machine.
    pub poor_record: Option<Tally>,
    pub voids: Vec<VoidedResult>,
    /// Unflagged plans whose failures were voided as typing errors, with no result in their place.
    pub voided_misses: Vec<PlanId>,
    pub events: Vec<PastEvent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PastEvent {
    pub on: NaiveDate,
    pub changed: String,
    pub by: String,
    pub why: String,
}

/// An earlier commissioning, of any model, on some of the same machines and the same QA device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierAttempt {
    pub model: ModelId,
    pub on: NaiveDate,
    pub by: String,
    pub passed: bool,
}

impl MachineFindings {
    /// The one-sided 95% upper bound of the share of cleared plans that fail.
    pub fn upper_bound(&self) -> Option<f64> {
        let passed = (self.cleared - self.tally.missed) as f64;
        (self.cleared > 0)
            .then(|| 1.0 - stats::exact_lower_bound(passed, self.cleared as f64, 0.05))
    }
}

pub(super) fn of(
    model: &Model,
    scope: &Scope,
    history: &History,
    witnesses: &[Witness],
    background: &Background,
) -> Vec<MachineFindings> {
    // Each name in plans, with the machine of the card that it stands for.
    let mut names = BTreeMap::<MachineName, &str>::new();
    for case in history
        .cases
        .iter()
        .filter(|case| scope.machine(&case.machine).is_some())
    {
        names.insert(case.name_in_plan.clone(), &case.machine);
    }
    for machine in &scope.machines {
        if !names
            .values()
            .any(|known| known.eq_ignore_ascii_case(&machine.name))
        {
            names.insert(MachineName::new(&machine.name), &machine.name);
        }
    }
    let voided_misses = voided_misses(model, scope, history);
    let mut findings = Vec::new();
    for (name, machine) in names {
        let own: Vec<&Witness> = witnesses
            .iter()
            .filter(|witness| witness.testimony.machine == name)
            .collect();
        let events = events_of(
            &background.decisions,
            scope,
            &[name.clone(), MachineName::new(machine)],
        );
        let last_event = events.last().map(|(decision, _)| decision.stamp());
        let record = own
            .iter()
            .filter_map(|witness| witness.past_failure())
            .filter(|past| past.is_since(last_event));
        let mut tally = Tally::default();
        for witness in own
            .iter()
            .filter(|witness| witness.testimony.fails_action_limit)
        {
            tally.add(witness.testimony.flagged);
        }
        let voids = history
            .voids
            .iter()
            .filter(|void| void.name_in_plan == name);
        findings.push(MachineFindings {
            plans: own.len(),
            tally,
            cleared: own
                .iter()
                .filter(|witness| !witness.testimony.flagged)
                .count(),
            saving: share_cleared(&own)
                * share_in_scope(history, scope, &name)
                * (1.0 - background.sample_share),
            poor_record: Tally::poor_among(
                record.map(|past| (past.fails_action_limit, past.flagged)),
            ),
            voids: voids.map(|void| void.result.clone()).collect(),
            voided_misses: voided_misses
                .iter()
                .filter(|(on, _)| *on == name)
                .map(|(_, plan)| *plan)
                .collect(),
            events: events.into_iter().map(|(_, event)| event).collect(),
            name,
        });
    }
    findings
}

fn weighted_share(weights: impl Iterator<Item = (f64, bool)>) -> f64 {
    let (mut part, mut whole) = (0.0, 0.0);
    for (weight, belongs) in weights {
        whole += weight;
        part += if belongs { weight } else { 0.0 };
    }
    if whole > 0.0 { part / whole } else { 0.0 }
}

fn share_cleared(witnesses: &[&Witness]) -> f64 {
    let testimonies = witnesses.iter().map(|witness| &witness.testimony);
    weighted_share(testimonies.map(|plan| (plan.weight, !plan.flagged && !plan.is_always_measured)))
}

/// Of the machine's plans that were measured on the model's device.
fn share_in_scope(history: &History, scope: &Scope, name: &MachineName) -> f64 {
    let on_machine = history
        .cases
        .iter()
        .filter(|case| case.name_in_plan == *name);
    let on_device =
        on_machine.filter(|case| case.rates.iter().any(|rate| rate.is_on(&scope.device)));
    weighted_share(on_device.map(|case| (case.weight, case.is_within(scope))))
}

fn events_of<'a>(
    decisions: &'a [Decision],
    scope: &Scope,
    names: &[MachineName],
) -> Vec<(&'a Decision, PastEvent)> {
    let mut events = Vec::new();
    for decision in decisions {
        if let Act::Event(changed) = &decision.act
            && changed.concerns(scope, names)
        {
            let signature = decision.signature.clone();
            let on = signature.at.date_naive();
            events.push((
                decision,
                PastEvent {
                    on,
                    changed: changed.to_string(),
                    by: signature.by,
                    why: signature.why,
                },
            ));
        }
    }
    events
}

fn voided_misses(model: &Model, scope: &Scope, history: &History) -> Vec<(MachineName, PlanId)> {
    let card = &model.card;
    let fails = |case: &&_| evidence::fails(case, card, |goal| goal.action_limit);
    let cases = history
        .voided_failures
        .iter()
        .filter(fails)
        .filter(|case| case.is_within(scope))
        .cloned()
        .collect();
    let voided = History {
        cases,
        ..History::default()
    };
    let rows = voided.rows_for(card);
    if rows.is_empty() {
        return Vec::new();
    }
    let limits: Vec<_> = card.goals().iter().map(|goal| goal.limit).collect();
    let flagged =
        Calibrated::of_model(model).flagged_plans(&Samples::new(&rows, &limits), &card.goals());
    let predicted: BTreeSet<usize> = rows.iter().map(|row| row.plan).collect();
    let missed = predicted
        .difference(&flagged)
        .map(|&case| &voided.cases[case]);
    missed
        .map(|case| (case.name_in_plan.clone(), case.plan))
        .collect()
}

impl Witness {
    /// None if it passed, or is from a time when only a sample of the plans was measured.
    pub fn past_failure(&self) -> Option<PastFailure> {
        let testimony = &self.testimony;
        (testimony.fails_a_limit && testimony.all_were_measured).then(|| PastFailure {
            plan: self.plan,
            machine: testimony.machine.clone(),
            measured_on: self.date,
            entered: testimony.entered,
            fails_action_limit: testimony.fails_action_limit,
            flagged: testimony.flagged,
        })
    }
}
