//! Judges a model on plans that it never saw.

mod evidence;
mod scenarios;

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::{
    gamma::Criterion,
    model::{Model, ModelCard, ModelId, Target},
    monitor::{Observed, ProcessLimits, TARGET_SENSITIVITY},
    plan::PlanId,
    stats::{Results, Trial},
    train::{self, History, Tick},
};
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
    pub fn of(id: ModelId, model: &Model, history: &History, observed: &[Observed], tick: Tick) -> Self {
        let card = &model.card;
        let (witnesses, trials) = evidence::gather(model, history, observed, tick);
        let in_scope = history.cases.iter().filter(|case| case.is_within(&card.scope));
        let judgements = card.targets.iter().zip(trials).map(|(target, trials)| {
            let counts = |rate: &&train::Rate| {
                rate.criterion == target.goal.criterion && rate.level() == card.level && rate.is_on(&card.scope.device)
            };
            let rates: Vec<f64> =
                in_scope.clone().flat_map(|case| &case.rates).filter(counts).map(|rate| rate.gpr).collect();
            judge(target, trials, &witnesses, ProcessLimits::of(&rates))
        });
        Self { model: id, judgements: judgements.collect(), scenarios: scenarios::of(card, history), witnesses }
    }

    /// The criteria that may decide. None may if any fell short, since every threshold takes part in each verdict.
    pub fn deciding(&self) -> Vec<Criterion> {
        let with = |outcome| {
            self.judgements
                .iter()
                .filter(move |judgement| judgement.outcome == outcome)
                .map(|judgement| judgement.criterion)
        };
        if with(Outcome::FellShort).next().is_some() { Vec::new() } else { with(Outcome::Passed).collect() }
    }

    pub fn has_passed(&self) -> bool {
        !self.deciding().is_empty()
    }
}

fn judge(
    target: &Target,
    trials: Vec<Trial>,
    witnesses: &[Witness],
    process_limits: Option<ProcessLimits>,
) -> Judgement {
    let limit = target.goal.limit.0;
    let among = |belongs: &dyn Fn(&Witness) -> bool| {
        Results::of(&trials.iter().filter(|trial| belongs(&witnesses[trial.plan])).copied().collect::<Vec<_>>(), limit)
    };
    let subgroups: BTreeSet<&String> = witnesses.iter().flat_map(|witness| &witness.subgroups).collect();
    let by_subgroup: BTreeMap<String, Results> = subgroups
        .into_iter()
        .filter_map(|name| Some((name.clone(), among(&|witness| witness.subgroups.contains(name))?)))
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
            format!("Decides nothing: {failures} failing training plans gave no threshold. {MORE_FAILURES}"),
        );
    }
    let Some(Results { triage, errors, median_errors, .. }) =
        pooled.filter(|results| results.triage.failures >= FEWEST_FAILURES)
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
    let caught = format!("it caught {} of {} failing plans", triage.caught, triage.failures);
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
    } else if triage.specificity.is_none_or(|specificity| specificity < LOW_SPECIFICITY) {
        (Outcome::Passed, format!("Passes: {caught}. Warning: its specificity is under 50%, so it saves little work."))
    } else {
        (
            Outcome::Passed,
            format!("Passes: {caught}, and cleared {} of {} passing ones.", triage.cleared, triage.passes),
        )
    }
}
