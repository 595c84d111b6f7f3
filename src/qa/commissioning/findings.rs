//! The findings of one commissioning, and whether the model as a whole has passed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::background::{Background, EarlierAttempt};
use super::evidence::{self, Evidence};
use super::judgement::{Judgement, Outcome};
use super::machines::{self, MachineFindings};
use super::scenarios::{self, Scenario};
use super::witness::{Source, Witness};
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::plan::SetupTrait;
use crate::learn::model::{Feature, Model, ModelCard, ModelId, Samples, Scope};
use crate::learn::train::{self, Cancelled, History, Tick, dependence};
use crate::qa::clearance::{PastFailure, ProcessLimits, Tally};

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
    /// The set-ups that the model may speak for.
    pub setup_traits: BTreeSet<SetupTrait>,
    /// The card's features, as they vary among this clinic's plans.
    pub features: Vec<Feature>,
    /// For each feature, the indices of its twins: the features that correlate closely with it.
    pub twins: Vec<Vec<usize>>,
}

impl Commissioning {
    /// `history` is the whole clinic's, since the scenarios look beyond the model's scope.
    pub fn of(
        model: &Model,
        history: &History,
        background: &Background,
        tick: Tick,
    ) -> Result<Self, Cancelled> {
        let card = &model.card;
        let setup_traits = trained_setup_traits(card, history);
        let scope = Scope {
            setup_traits: Some(setup_traits.clone()),
            ..card.scope.clone()
        };

        let Evidence { witnesses, trials } =
            evidence::gather(model, &scope, history, &background.observed, tick)?;
        let mut judgements = Vec::new();
        for (target, trials) in card.targets.iter().zip(trials) {
            let rates = measured_rates(card, &scope, history, target.goal.criterion);
            let process_limits = ProcessLimits::of(&rates);
            judgements.push(Judgement::of(target, trials, &witnesses, process_limits));
        }

        let LocalFeatures { features, twins } = LocalFeatures::of(model, &scope, history);
        let overview = Overview {
            machines: machines::of(model, &scope, history, &witnesses, background),
            earlier_attempts: background.earlier_attempts.clone(),
            sample_share: background.sample_share,
            setup_traits,
            features,
            twins,
        };
        Ok(Self {
            model: background.model,
            witnesses,
            judgements,
            scenarios: scenarios::of(card, history),
            overview: Some(overview),
        })
    }

    pub fn has_passed(&self) -> bool {
        !self.deciding().is_empty()
    }

    /// The criteria that may decide. None may if any fell short, since every threshold takes part
    /// in each verdict.
    pub fn deciding(&self) -> Vec<Criterion> {
        if self.falls_short() {
            return Vec::new();
        }
        self.judgements
            .iter()
            .filter(|judgement| judgement.outcome == Outcome::Passed)
            .map(|judgement| judgement.criterion)
            .collect()
    }

    /// Whether the evidence speaks against the model. Too little evidence does not.
    pub fn falls_short(&self) -> bool {
        let a_criterion_fell_short = self
            .judgements
            .iter()
            .any(|judgement| judgement.outcome == Outcome::FellShort);
        a_criterion_fell_short || self.misses_too_many()
    }

    /// A single voided miss is accepted as a mistake, as in the checks. Two or more count as
    /// misses, so that voiding cannot make a failing model pass.
    pub fn misses_too_many(&self) -> bool {
        if self.tally().has_too_many_misses() {
            return true;
        }
        self.voided_misses() >= 2 && self.tally_with_voided_misses().has_too_many_misses()
    }

    /// The failures of the action limit, over all machines.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for machine in self.machines() {
            tally.caught += machine.tally.caught;
            tally.missed += machine.tally.missed;
        }
        tally
    }

    /// As it would be if the voided failures that have no result in their place were real.
    pub fn tally_with_voided_misses(&self) -> Tally {
        let mut tally = self.tally();
        tally.missed += self.voided_misses();
        tally
    }

    fn voided_misses(&self) -> usize {
        self.machines()
            .iter()
            .map(|machine| machine.voided_misses.len())
            .sum()
    }

    pub fn machines(&self) -> &[MachineFindings] {
        match &self.overview {
            Some(overview) => &overview.machines,
            None => &[],
        }
    }

    /// The failures in the history, for each machine's record. Those in shadow are left out, since
    /// the node already follows the plans that it predicted.
    pub fn past_failures(&self) -> Vec<PastFailure> {
        self.witnesses
            .iter()
            .filter(|witness| witness.source != Source::Shadow)
            .filter_map(Witness::past_failure)
            .collect()
    }
}

/// As the card states them. A model file of format 1 does not, so they then come from the history.
fn trained_setup_traits(card: &ModelCard, history: &History) -> BTreeSet<SetupTrait> {
    if let Some(traits) = &card.scope.setup_traits {
        return traits.clone();
    }

    let mut of_training_plans = Vec::new();
    let mut of_other_plans = Vec::new();
    for case in &history.cases {
        if !case.is_within(&card.scope) {
            continue;
        }
        if card.training.plans.contains(&case.plan) {
            of_training_plans.push(case.setup_traits.clone());
        } else {
            of_other_plans.push(case.setup_traits.clone());
        }
    }
    train::setup_traits_of(&of_training_plans, &of_other_plans)
}

/// Every rate in scope under this criterion, on the model's device and at its level.
fn measured_rates(
    card: &ModelCard,
    scope: &Scope,
    history: &History,
    criterion: Criterion,
) -> Vec<f64> {
    history
        .cases
        .iter()
        .filter(|case| case.is_within(scope))
        .flat_map(|case| evidence::comparable_rates(case, card))
        .filter(|rate| rate.criterion == criterion)
        .map(|rate| rate.gpr)
        .collect()
}

/// The model's features among this clinic's plans. Empty if none of them is in scope.
#[derive(Default)]
struct LocalFeatures {
    features: Vec<Feature>,
    twins: Vec<Vec<usize>>,
}

impl LocalFeatures {
    fn of(model: &Model, scope: &Scope, history: &History) -> Self {
        let card = &model.card;
        let rows = history.rows_for(card);
        let in_scope = rows
            .iter()
            .filter(|row| history.cases[row.plan].is_within(scope));
        let limits: Vec<ActionLimit> = card.goals().iter().map(|goal| goal.limit).collect();
        let samples = Samples::new(in_scope, &limits);
        if samples.rows.is_empty() {
            return Self::default();
        }

        let ids: Vec<&str> = card
            .features
            .iter()
            .map(|feature| feature.id.as_str())
            .collect();
        Self {
            features: dependence::describe_features(&ids, &samples, &model.predictor),
            twins: dependence::twins(&samples),
        }
    }
}
