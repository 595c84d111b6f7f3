//! Collects predictions of plans that the predictor had not seen. No plan is a witness twice.

use std::collections::{BTreeMap, BTreeSet};

use super::witness::{SITE_SUBGROUP, Source, Testimony, Witness};
use crate::domain::gamma::ActionLimit;
use crate::domain::plan::PlanId;
use crate::domain::stats::Trial;
use crate::domain::treatment_site::TreatmentSite;
use crate::learn::model::{Goal, Model, ModelCard, Row, Samples, Scope};
use crate::learn::train::{
    self, Calibrated, Cancelled, Case, History, Rate, Tick, check_enough, splits,
};
use crate::qa::clearance::Observed;

/// Each refit predicts this share of the training plans that are left. That makes three blocks,
/// each a fifth of all training plans.
const ROLLING_SHARES: [f64; 3] = [1.0 / 5.0, 1.0 / 4.0, 1.0 / 3.0];

pub struct Evidence {
    pub witnesses: Vec<Witness>,
    /// For each target, its trials. [`Trial::plan`] indexes the witnesses.
    pub trials: Vec<Vec<Trial>>,
}

/// The number of steps that a commissioning reports to a progress bar: those of its refits.
pub fn ticks(card: &ModelCard) -> usize {
    ROLLING_SHARES.len() * train::ticks(&card.recipe)
}

pub fn gather(
    model: &Model,
    scope: &Scope,
    history: &History,
    observed: &[Observed],
    tick: Tick,
) -> Result<Evidence, Cancelled> {
    let card = &model.card;
    let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
    let rows = history.rows_for(card);
    let case_of = |row: &Row| &history.cases[row.plan];
    let rows_in_scope = rows.iter().filter(|row| case_of(row).is_within(scope));
    let in_scope = Samples::new(rows_in_scope, &limits);
    let (not_trained_on, trained_on) = splits::partition(&in_scope, |row| {
        card.training.plans.contains(&case_of(row).plan)
    });

    let mut collector = Collector {
        model,
        history,
        witnesses: Vec::new(),
        witness_of_case: BTreeMap::new(),
        site_spellings: BTreeMap::new(),
        trials: vec![Vec::new(); limits.len()],
    };
    collector.add_observed(observed, &in_scope);
    collector.add_held_out(&not_trained_on);
    collector.add_rolling_refits(trained_on, tick)?;
    Ok(Evidence {
        witnesses: collector.witnesses,
        trials: collector.trials,
    })
}

/// The evidence while it is being gathered.
struct Collector<'a> {
    model: &'a Model,
    history: &'a History,
    witnesses: Vec<Witness>,
    /// From an index into the history's cases to an index into the witnesses.
    witness_of_case: BTreeMap<usize, usize>,
    /// Plans spell a treatment site in many ways, and its subgroup takes the first.
    site_spellings: BTreeMap<&'a TreatmentSite, &'a TreatmentSite>,
    trials: Vec<Vec<Trial>>,
}

impl Collector<'_> {
    /// Adds the plans that the node predicted before they were measured.
    fn add_observed(&mut self, observed: &[Observed], in_scope: &Samples) {
        let case_of_plan: BTreeMap<PlanId, usize> = in_scope
            .rows
            .iter()
            .map(|row| (self.history.cases[row.plan].plan, row.plan))
            .collect();

        for plan in observed {
            if !plan.counts() || plan.pairs.is_empty() {
                continue;
            }
            let Some(&case) = case_of_plan.get(&plan.frozen.plan) else {
                continue;
            };
            for (target, trial) in plan.trials(&self.model.card, case) {
                self.add_trial(Source::Shadow, target, trial);
            }

            // The history holds first attempts only. The node has followed this plan, so it also
            // knows of failures that a later pass or an earlier date would hide.
            let testimony = &mut self.witnesses[self.witness_of_case[&case]].testimony;
            testimony.fails_action_limit = plan.action_failure.is_some();
            testimony.fails_a_limit = plan.failure.is_some();
            testimony.all_were_measured = plan.frozen.selection.is_of_a_time_without_clearing();
        }
    }

    /// Adds the model's predictions of the plans that it was not trained on. A patient's plans are
    /// alike, so a plan is left out if another of its patient's was trained on.
    fn add_held_out(&mut self, not_trained_on: &Samples) {
        let cases = &self.history.cases;
        let trained_patients: BTreeSet<_> = cases
            .iter()
            .filter(|case| self.model.card.training.plans.contains(&case.plan))
            .map(|case| case.patient)
            .collect();
        let (held_out, _left_out) = splits::partition(not_trained_on, |row| {
            let is_a_witness_already = self.witness_of_case.contains_key(&row.plan);
            is_a_witness_already || trained_patients.contains(&cases[row.plan].patient)
        });
        let predictor = Calibrated::of_model(self.model);
        self.add_predicted(Source::HeldOut, &predictor, &held_out);
    }

    /// Adds the training plans, block by block from the newest. Each block is predicted by the
    /// model's recipe, fitted again on older plans only.
    fn add_rolling_refits(&mut self, trained_on: Samples, tick: Tick) -> Result<(), Cancelled> {
        let model = self.model;
        let cases = &self.history.cases;

        let mut remaining = trained_on;
        for share in ROLLING_SHARES {
            let (older, block) = splits::newest(&remaining, share, |row| cases[row.plan].date);
            let mut targets = 0..model.card.targets.len();
            if targets.all(|target| check_enough(&older, target).is_ok()) {
                let other_sites = model.other_sites.as_ref();
                let refit = Calibrated::fit(&older, &model.card.recipe, other_sites, tick)?;
                self.add_predicted(Source::Rolling, &refit, &block);
            }
            remaining = older;
        }
        Ok(())
    }

    fn add_predicted(&mut self, source: Source, predictor: &Calibrated, samples: &Samples) {
        // As in a verdict, a plan is flagged as a whole if any criterion or beam flags it.
        let flagged_plans = predictor.flagged_plans(samples, &self.model.card.goals());

        for (target, trials) in predictor.trials(samples).into_iter().enumerate() {
            // A refit with too few failures for a threshold says nothing about the threshold of
            // the model under test.
            if source == Source::Rolling && predictor.calibrations[target].threshold.is_none() {
                continue;
            }
            for mut trial in trials {
                trial.flagged = flagged_plans.contains(&trial.plan);
                trial.risk = None;
                self.add_trial(source, target, trial);
            }
        }
    }

    /// Takes a trial that is numbered by its case, and keeps it numbered by its witness. A case's
    /// first trial makes it a witness.
    fn add_trial(&mut self, source: Source, target: usize, mut trial: Trial) {
        let next_witness = self.witnesses.len();
        let witness = *self
            .witness_of_case
            .entry(trial.plan)
            .or_insert(next_witness);
        if witness == next_witness {
            let case = &self.history.cases[trial.plan];
            let site = case.treatment_site.as_ref();
            let site = site.map(|site| *self.site_spellings.entry(site).or_insert(site));
            let subgroups = subgroups(case, site);
            let new_witness = witness_of(case, &self.model.card, source, &trial, subgroups);
            self.witnesses.push(new_witness);
        }
        trial.plan = witness;
        self.trials[target].push(trial);
    }
}

fn witness_of(
    case: &Case,
    card: &ModelCard,
    source: Source,
    trial: &Trial,
    subgroups: Vec<String>,
) -> Witness {
    Witness {
        plan: case.plan,
        source,
        date: case.date.date(),
        subgroups,
        testimony: Testimony {
            machine: case.name_in_plan.clone(),
            entered: case.entered,
            flagged: trial.flagged,
            fails_action_limit: fails_action_limit(case, card),
            fails_a_limit: fails_model_limit(case, card),
            is_always_measured: case.is_always_measured,
            all_were_measured: case.all_were_measured,
            weight: trial.weight,
        },
    }
}

/// The case's first attempts that the model predicts: those on its device and at its level.
pub fn comparable_rates<'a>(case: &'a Case, card: &'a ModelCard) -> impl Iterator<Item = &'a Rate> {
    case.rates
        .iter()
        .filter(|rate| rate.level() == card.level && rate.is_on(&card.scope.device))
}

pub fn fails_action_limit(case: &Case, card: &ModelCard) -> bool {
    has_rate_under(case, card, |goal| goal.action_limit)
}

fn fails_model_limit(case: &Case, card: &ModelCard) -> bool {
    has_rate_under(case, card, |goal| goal.limit)
}

fn has_rate_under(case: &Case, card: &ModelCard, limit_of: fn(&Goal) -> ActionLimit) -> bool {
    let goals = card.goals();
    for rate in comparable_rates(case, card) {
        for goal in &goals {
            if goal.criterion == rate.criterion && limit_of(goal).is_failed_by(rate.gpr) {
                return true;
            }
        }
    }
    false
}

/// The names of the groups of plans that the report shows apart, and that this plan is in.
fn subgroups(case: &Case, site: Option<&TreatmentSite>) -> Vec<String> {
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

    let site = site.map_or("Not known".into(), ToString::to_string);

    let mut subgroups = vec![
        format!("{SITE_SUBGROUP}{site}"),
        format!("Machine: {}", case.name_in_plan),
        format!("Planning system: {}", case.planning_system),
        format!("Dose per fraction: {dose}"),
    ];
    subgroups.extend(beams);
    subgroups
}
