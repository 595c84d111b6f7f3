//! Predictions of plans that the predictor had not seen. No plan testifies twice.

use std::collections::{BTreeMap, BTreeSet};

use super::{Source, Testimony, Witness};
use crate::domain::gamma::ActionLimit;
use crate::domain::plan::PlanId;
use crate::domain::stats::Trial;
use crate::learn::model::{Goal, Model, ModelCard, Row, Samples, Scope};
use crate::learn::train::{Calibrated, Case, History, Tick, check_enough, splits};
use crate::qa::clearance::Observed;

/// Each refit predicts this share of what is left: three blocks, each a fifth of the training plans.
pub const ROLLING_SHARES: [f64; 3] = [1.0 / 5.0, 1.0 / 4.0, 1.0 / 3.0];

struct Evidence<'a> {
    card: &'a ModelCard,
    history: &'a History,
    witnesses: Vec<Witness>,
    witness_of_case: BTreeMap<usize, usize>,
    trials: Vec<Vec<Trial>>,
}

/// The witnesses, and each target's trials.
pub fn gather(
    model: &Model,
    scope: &Scope,
    history: &History,
    observed: &[Observed],
    tick: Tick,
) -> (Vec<Witness>, Vec<Vec<Trial>>) {
    let card = &model.card;
    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
    let rows = history.rows_for(card);
    let case = |row: &Row| &history.cases[row.plan];
    let in_scope = Samples::new(
        rows.iter().filter(|row| case(row).is_within(scope)),
        &limits,
    );
    let mut evidence = Evidence {
        card,
        history,
        witnesses: Vec::new(),
        witness_of_case: BTreeMap::new(),
        trials: vec![Vec::new(); limits.len()],
    };

    let cases: BTreeMap<PlanId, usize> = in_scope
        .rows
        .iter()
        .map(|row| (case(row).plan, row.plan))
        .collect();
    for plan in observed
        .iter()
        .filter(|plan| plan.counts() && !plan.pairs.is_empty())
    {
        let Some(&case) = cases.get(&plan.frozen.plan) else {
            continue;
        };
        for (target, trial) in plan.trials(card, case) {
            evidence.add(Source::Shadow, target, trial);
        }
        // The node has followed this plan, and knows of failures that a later pass or an earlier date would hide.
        let witness = &mut evidence.witnesses[evidence.witness_of_case[&case]];
        witness.testimony.fails_action_limit = plan.action_failure.is_some();
        witness.testimony.fails_a_limit = plan.failure.is_some();
        witness.testimony.all_were_measured = plan.frozen.selection.is_of_a_time_without_clearing();
    }

    let (others, mut older) = splits::partition(&in_scope, |row| {
        card.training.plans.contains(&case(row).plan)
    });
    let trained_patients: BTreeSet<_> = history
        .cases
        .iter()
        .filter(|case| card.training.plans.contains(&case.plan))
        .map(|case| case.patient)
        .collect();
    let (held_out, _) = splits::partition(&others, |row| {
        trained_patients.contains(&case(row).patient)
            || evidence.witness_of_case.contains_key(&row.plan)
    });
    evidence.add_predicted(Source::HeldOut, &Calibrated::of_model(model), &held_out);

    for share in ROLLING_SHARES {
        let block;
        (older, block) = splits::newest(&older, share, |row| case(row).date);
        if (0..limits.len()).all(|target| check_enough(&older, target).is_ok()) {
            evidence.add_predicted(
                Source::Rolling,
                &Calibrated::fit(&older, &card.recipe, model.other_sites.as_ref(), tick),
                &block,
            );
        }
    }
    (evidence.witnesses, evidence.trials)
}

impl Evidence<'_> {
    fn add_predicted(&mut self, source: Source, fitted: &Calibrated, samples: &Samples) {
        let flagged = fitted.flagged_plans(samples, &self.card.goals());
        for (target, trials) in fitted.trials(samples).into_iter().enumerate() {
            // A refit too small for a threshold says nothing about the threshold of the model under test.
            if source != Source::Rolling || fitted.calibrations[target].threshold.is_some() {
                trials.into_iter().for_each(|trial| {
                    self.add(
                        source,
                        target,
                        Trial {
                            flagged: flagged.contains(&trial.plan),
                            risk: None,
                            ..trial
                        },
                    )
                });
            }
        }
    }

    /// Takes a trial numbered by its case, and renumbers it by its witness.
    fn add(&mut self, source: Source, target: usize, trial: Trial) {
        let witness = *self.witness_of_case.entry(trial.plan).or_insert_with(|| {
            let case = &self.history.cases[trial.plan];
            self.witnesses.push(Witness {
                plan: case.plan,
                source,
                date: case.date.date(),
                subgroups: subgroups(case),
                testimony: Testimony {
                    machine: case.name_in_plan.clone(),
                    entered: case.entered,
                    flagged: trial.flagged,
                    fails_action_limit: fails(case, self.card, |goal| goal.action_limit),
                    fails_a_limit: fails(case, self.card, |goal| goal.limit),
                    is_always_measured: case.is_always_measured,
                    all_were_measured: case.all_were_measured,
                    weight: trial.weight,
                },
            });
            self.witnesses.len() - 1
        });
        self.trials[target].push(Trial {
            plan: witness,
            ..trial
        });
    }
}

/// Whether a first attempt, on the model's device and at its level, is under the limit that `limit_of` picks.
pub fn fails(case: &Case, card: &ModelCard, limit_of: fn(&Goal) -> ActionLimit) -> bool {
    let goals = card.goals();
    let mut rates = case
        .rates
        .iter()
        .filter(|rate| rate.level() == card.level && rate.is_on(&card.scope.device));
    rates.any(|rate| {
        goals
            .iter()
            .any(|goal| goal.criterion == rate.criterion && limit_of(goal).is_failed_by(rate.gpr))
    })
}

fn subgroups(case: &Case) -> Vec<String> {
    let dose = match case.metrics.plan.get("dose_per_fraction_gy") {
        Some(gy) if gy < 5.0 => "under 5 Gy",
        Some(_) => "5 Gy or more",
        None => "not stated",
    };
    let beams: BTreeSet<String> = case
        .beam_kinds
        .iter()
        .map(|kind| format!("Beams: {}, {}", kind.technique, kind.energy))
        .collect();
    let others = [
        format!("Machine: {}", case.name_in_plan),
        format!("Planning system: {}", case.planning_system),
        format!("Dose per fraction: {dose}"),
    ];
    others.into_iter().chain(beams).collect()
}
