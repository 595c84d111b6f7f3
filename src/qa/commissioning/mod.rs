//! Judges a model on plans that it never saw.

mod evidence;
mod machines;
mod scenarios;

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::domain::clinic::MachineName;
use crate::domain::gamma::Criterion;
use crate::domain::plan::{PlanId, SetupTrait};
use crate::domain::stats::{Results, Trial};
use crate::domain::time::Place;
use crate::learn::model::{Feature, Model, ModelCard, ModelId, Samples, Scope, Target};
use crate::learn::train::{self, History, Tick, dependence};
use crate::qa::clearance::{
    Decision, Observed, PastFailure, ProcessLimits, TARGET_SENSITIVITY, Tally,
};
pub use machines::{EarlierAttempt, MachineFindings, PastEvent};
pub use scenarios::Scenario;

pub const FEWEST_FAILURES: usize = 10;
const LOW_SPECIFICITY: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The newest fifth at training, and history added since.
    HeldOut,
    /// Training plans, each predicted by a refit of the same recipe on older plans only.
    Rolling,
    /// Predicted by the node before they were measured.
    Shadow,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub plan: PlanId,
    pub source: Source,
    pub date: NaiveDate,
    /// Such as `Machine: TrueBeam1`.
    pub subgroups: Vec<String>,
    #[serde(default)]
    pub testimony: Testimony,
}

/// What one plan says about the model, over all criteria.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Testimony {
    pub machine: MachineName,
    pub entered: Place,
    pub flagged: bool,
    pub fails_action_limit: bool,
    /// The action limit, or the model's stricter one.
    pub fails_a_limit: bool,
    pub is_always_measured: bool,
    pub all_were_measured: bool,
    pub weight: f64,
}

/// What the node knows that bears on a commissioning, beside the history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Background {
    pub model: ModelId,
    /// The plans that the model predicted before they were measured.
    pub observed: Vec<Observed>,
    /// Only the events are needed.
    pub decisions: Vec<Decision>,
    pub earlier_attempts: Vec<EarlierAttempt>,
    pub sample_share: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    FellShort,
    TooFewFailures,
    NotCalibrated,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub criterion: Criterion,
    pub limit: f64,
    pub outcome: Outcome,
    /// The outcome in words, and what to do about it.
    pub account: String,
    /// [`Trial::plan`] indexes the witnesses.
    pub trials: Vec<Trial>,
    pub pooled: Option<Results>,
    pub by_source: Vec<(Source, Results)>,
    pub by_subgroup: Vec<(String, Results)>,
    pub process_limits: Option<ProcessLimits>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commissioning {
    pub model: ModelId,
    pub witnesses: Vec<Witness>,
    /// One for each of the card's targets.
    pub judgements: Vec<Judgement>,
    pub scenarios: Vec<Scenario>,
    /// None in a commissioning from before format 3.
    #[serde(default)]
    pub overview: Option<Overview>,
}

/// What the report's first page rests on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub machines: Vec<MachineFindings>,
    pub earlier_attempts: Vec<EarlierAttempt>,
    pub sample_share: f64,
    pub setup_traits: BTreeSet<SetupTrait>,
    /// The card's features, as they vary among this clinic's plans.
    pub features: Vec<Feature>,
    /// For each of those, the indices of its twins.
    pub twins: Vec<Vec<usize>>,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::HeldOut, Self::Rolling, Self::Shadow];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::HeldOut => "Newest plans, held out",
            Self::Rolling => "Refits rolling forward",
            Self::Shadow => "Predicted before measurement",
        }
    }
}

pub fn ticks(card: &ModelCard) -> usize {
    evidence::ROLLING_SHARES.len() * train::ticks(&card.recipe)
}

impl Commissioning {
    /// `history` is the whole clinic's, since the scenarios look beyond the model's scope.
    pub fn of(model: &Model, history: &History, background: &Background, tick: Tick) -> Self {
        let card = &model.card;
        let setup_traits = card
            .scope
            .setup_traits
            .clone()
            .unwrap_or_else(|| trained_setup_traits(card, history));
        let scope = Scope {
            setup_traits: Some(setup_traits.clone()),
            ..card.scope.clone()
        };
        let (witnesses, trials) =
            evidence::gather(model, &scope, history, &background.observed, tick);
        let in_scope = history.cases.iter().filter(|case| case.is_within(&scope));
        let judgements = card.targets.iter().zip(trials).map(|(target, trials)| {
            let counts = |rate: &&train::Rate| {
                rate.criterion == target.goal.criterion
                    && rate.level() == card.level
                    && rate.is_on(&card.scope.device)
            };
            let rates: Vec<f64> = in_scope
                .clone()
                .flat_map(|case| &case.rates)
                .filter(counts)
                .map(|rate| rate.gpr)
                .collect();
            judge(target, trials, &witnesses, ProcessLimits::of(&rates))
        });
        let judgements = judgements.collect();
        let (features, twins) = dependence_among_local_plans(model, &scope, history);
        let overview = Overview {
            machines: machines::of(model, &scope, history, &witnesses, background),
            earlier_attempts: background.earlier_attempts.clone(),
            sample_share: background.sample_share,
            setup_traits,
            features,
            twins,
        };
        let scenarios = scenarios::of(card, history);
        Self {
            model: background.model,
            witnesses,
            judgements,
            scenarios,
            overview: Some(overview),
        }
    }

    pub fn machines(&self) -> &[MachineFindings] {
        self.overview
            .as_ref()
            .map_or(&[], |overview| &overview.machines)
    }

    /// At the action limit, over all machines.
    pub fn tally(&self) -> Tally {
        Tally {
            caught: self
                .machines()
                .iter()
                .map(|machine| machine.tally.caught)
                .sum(),
            missed: self
                .machines()
                .iter()
                .map(|machine| machine.tally.missed)
                .sum(),
        }
    }

    /// As it would be if the voided failures that have no result in their place were real.
    pub fn tally_with_voided_misses(&self) -> Tally {
        let voided: usize = self
            .machines()
            .iter()
            .map(|machine| machine.voided_misses.len())
            .sum();
        Tally {
            missed: self.tally().missed + voided,
            ..self.tally()
        }
    }

    /// A single void is taken at its word, as in the checks. Several cannot turn a failure into a pass.
    pub fn misses_too_many(&self) -> bool {
        let (tally, with_voided) = (self.tally(), self.tally_with_voided_misses());
        tally.has_too_many_misses()
            || (with_voided.missed >= tally.missed + 2 && with_voided.has_too_many_misses())
    }

    pub fn falls_short(&self) -> bool {
        self.misses_too_many()
            || self
                .judgements
                .iter()
                .any(|judgement| judgement.outcome == Outcome::FellShort)
    }

    /// For each machine's own record. The node follows the plans that it predicted by itself.
    pub fn past_failures(&self) -> Vec<PastFailure> {
        let from_history = self
            .witnesses
            .iter()
            .filter(|witness| witness.source != Source::Shadow);
        from_history.filter_map(Witness::past_failure).collect()
    }

    /// The criteria that may decide. None may if any fell short, since every threshold takes part in each verdict.
    pub fn deciding(&self) -> Vec<Criterion> {
        if self.falls_short() {
            return Vec::new();
        }
        let passed = self
            .judgements
            .iter()
            .filter(|judgement| judgement.outcome == Outcome::Passed);
        passed.map(|judgement| judgement.criterion).collect()
    }

    pub fn has_passed(&self) -> bool {
        !self.deciding().is_empty()
    }
}

fn trained_setup_traits(card: &ModelCard, history: &History) -> BTreeSet<SetupTrait> {
    let (mut training, mut others) = (Vec::new(), Vec::new());
    for case in history
        .cases
        .iter()
        .filter(|case| case.is_within(&card.scope))
    {
        let plans = if card.training.plans.contains(&case.plan) {
            &mut training
        } else {
            &mut others
        };
        plans.push(case.setup_traits.clone());
    }
    train::setup_traits_of(&training, &others)
}

/// The features and their twins; none if no local plan is in scope.
fn dependence_among_local_plans(
    model: &Model,
    scope: &Scope,
    history: &History,
) -> (Vec<Feature>, Vec<Vec<usize>>) {
    let card = &model.card;
    let rows = history.rows_for(card);
    let limits: Vec<_> = card.goals().iter().map(|goal| goal.limit).collect();
    let samples = Samples::new(
        rows.iter()
            .filter(|row| history.cases[row.plan].is_within(scope)),
        &limits,
    );
    if samples.rows.is_empty() {
        return (Vec::new(), Vec::new());
    }
    let ids: Vec<&str> = card
        .features
        .iter()
        .map(|feature| feature.id.as_str())
        .collect();
    (
        dependence::describe_features(&ids, &samples, &model.predictor),
        dependence::twins(&samples),
    )
}

fn judge(
    target: &Target,
    trials: Vec<Trial>,
    witnesses: &[Witness],
    process_limits: Option<ProcessLimits>,
) -> Judgement {
    let limit = target.goal.limit.0;
    let among = |belongs: &dyn Fn(&Witness) -> bool| {
        Results::of(
            &trials
                .iter()
                .filter(|trial| belongs(&witnesses[trial.plan]))
                .copied()
                .collect::<Vec<_>>(),
            limit,
        )
    };
    let subgroups: BTreeSet<&String> = witnesses
        .iter()
        .flat_map(|witness| &witness.subgroups)
        .collect();
    let by_subgroup: BTreeMap<String, Results> = subgroups
        .into_iter()
        .filter_map(|name| {
            Some((
                name.clone(),
                among(&|witness| witness.subgroups.contains(name))?,
            ))
        })
        .collect();
    let pooled = among(&|_| true);
    let (outcome, account) = outcome(target, pooled.as_ref());
    Judgement {
        criterion: target.goal.criterion,
        limit,
        outcome,
        account,
        by_source: Source::ALL
            .into_iter()
            .filter_map(|source| Some((source, among(&|witness| witness.source == source)?)))
            .collect(),
        by_subgroup: by_subgroup.into_iter().collect(),
        pooled,
        process_limits,
        trials,
    }
}

fn outcome(target: &Target, pooled: Option<&Results>) -> (Outcome, String) {
    const MORE_FAILURES: &str = "Import more history (rejected plans too), go on in shadow, or train again with a stricter --limit or another --machine.";
    if target.calibration.threshold.is_none() {
        let failures = target.calibration.failing_plans;
        return (
            Outcome::NotCalibrated,
            format!(
                "Decides nothing: {failures} failing training plans gave no threshold. {MORE_FAILURES}"
            ),
        );
    }
    let Some(Results {
        triage,
        errors,
        median_errors,
        ..
    }) = pooled.filter(|results| results.triage.failures >= FEWEST_FAILURES)
    else {
        let failures = pooled.map_or(0, |results| results.triage.failures);
        return (
            Outcome::TooFewFailures,
            format!(
                "Too few failures to tell: {failures} among the unseen plans, where it takes {FEWEST_FAILURES}. {MORE_FAILURES}"
            ),
        );
    };
    let sensitivity = triage.sensitivity.unwrap_or(0.0);
    let caught = format!(
        "it caught {} of {} plans under {}%",
        triage.caught, triage.failures, target.goal.limit.0
    );
    if sensitivity < TARGET_SENSITIVITY - 1e-9 {
        (
            Outcome::FellShort,
            format!(
                "Falls short: {caught}, a sensitivity of {:.2}% where it takes 90%. Train again with a higher --sensitivity or more history.",
                100.0 * sensitivity
            ),
        )
    } else if errors.mae >= median_errors.mae {
        (
            Outcome::FellShort,
            format!(
                "Falls short: its MAE of {:.2} is no better than the median's {:.2}. Train again with more history or another --model.",
                errors.mae, median_errors.mae
            ),
        )
    } else if triage
        .specificity
        .is_none_or(|specificity| specificity < LOW_SPECIFICITY)
    {
        (
            Outcome::Passed,
            format!(
                "Passes: {caught}. Warning: its specificity is under 50%, so it saves little work."
            ),
        )
    } else {
        (
            Outcome::Passed,
            format!(
                "Passes: {caught}, and cleared {} of the {} others.",
                triage.cleared, triage.passes
            ),
        )
    }
}
