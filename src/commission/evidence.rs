//! Predictions of plans that the predictor had not seen. No plan testifies twice.

use std::collections::{BTreeMap, BTreeSet};

use super::{Source, Witness};
use crate::{
    gamma::ActionLimit,
    model::{Model, Row, Samples},
    monitor::Observed,
    plan::PlanId,
    stats::Trial,
    train::{Calibrated, Case, History, Tick, check_enough, splits},
};

/// Each refit predicts this share of what is left: three blocks, each a fifth of the training plans.
pub const ROLLING_SHARES: [f64; 3] = [1.0 / 5.0, 1.0 / 4.0, 1.0 / 3.0];

struct Evidence<'a> {
    history: &'a History,
    witnesses: Vec<Witness>,
    witness_of_case: BTreeMap<usize, usize>,
    trials: Vec<Vec<Trial>>,
}

/// The witnesses, and each target's trials.
pub fn gather(model: &Model, history: &History, observed: &[Observed], tick: Tick) -> (Vec<Witness>, Vec<Vec<Trial>>) {
    let card = &model.card;
    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
    let rows = history.rows_for(card);
    let case = |row: &Row| &history.cases[row.plan];
    let in_scope = Samples::new(rows.iter().filter(|row| case(row).is_within(&card.scope)), &limits);
    let mut evidence = Evidence {
        history,
        witnesses: Vec::new(),
        witness_of_case: BTreeMap::new(),
        trials: vec![Vec::new(); limits.len()],
    };

    let cases: BTreeMap<PlanId, usize> = in_scope.rows.iter().map(|row| (case(row).plan, row.plan)).collect();
    for plan in observed {
        if let Some(&case) = cases.get(&plan.frozen.plan) {
            plan.trials(card, case).for_each(|(target, trial)| evidence.add(Source::Shadow, target, trial));
        }
    }

    let (others, mut older) = splits::partition(&in_scope, |row| card.training.plans.contains(&case(row).plan));
    let trained_patients: BTreeSet<_> =
        history.cases.iter().filter(|case| card.training.plans.contains(&case.plan)).map(|case| case.patient).collect();
    let (held_out, _) = splits::partition(&others, |row| {
        trained_patients.contains(&case(row).patient) || evidence.witness_of_case.contains_key(&row.plan)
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
        let flagged = fitted.flagged_plans(samples);
        for (target, trials) in fitted.trials(samples).into_iter().enumerate() {
            // A refit too small for a threshold says nothing about the threshold of the model under test.
            if source != Source::Rolling || fitted.calibrations[target].threshold.is_some() {
                trials.into_iter().for_each(|trial| {
                    self.add(source, target, Trial { flagged: flagged.contains(&trial.plan), risk: None, ..trial })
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
            });
            self.witnesses.len() - 1
        });
        self.trials[target].push(Trial { plan: witness, ..trial });
    }
}

fn subgroups(case: &Case) -> Vec<String> {
    let dose = match case.metrics.plan.get("dose_per_fraction_gy") {
        Some(gy) if gy < 5.0 => "under 5 Gy",
        Some(_) => "5 Gy or more",
        None => "not stated",
    };
    let beams: BTreeSet<String> =
        case.beam_kinds.iter().map(|kind| format!("Beams: {}, {}", kind.technique, kind.energy)).collect();
    let others = [
        format!("Machine: {}", case.machine),
        format!("Planning system: {}", case.planning_system),
        format!("Dose per fraction: {dose}"),
    ];
    others.into_iter().chain(beams).collect()
}
