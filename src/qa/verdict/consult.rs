//! Asks one model about one plan.

use super::{Basis, Candidate, ModelInUse, Opinion, Prediction, Reason, Role, explain};
use crate::domain::clinic::Purpose;
use crate::domain::gamma::{Criterion, Subject, decimals_to_tell_apart};
use crate::learn::model::{Goal, Level, Model, ModelCard, ModelId, Unfamiliar, from_root};
use crate::metrics::{catalogue, features};
use crate::qa::clearance::terms::{Breach, Terms};

pub enum Consulted {
    /// It is for another machine or QA device.
    NotConcerned,
    OutOfScope(Reason),
    Unusable(Reason),
    Advice(Box<Advice>),
}

pub struct Advice {
    pub opinion: Opinion,
    pub predictions: Vec<Prediction>,
    /// Why this model does not clear the plan; never empty for a model that is not live.
    pub reasons: Vec<Reason>,
}

/// The plan, or one of its beams, as the model's features.
pub struct Input {
    pub subject: Subject,
    pub features: Vec<f64>,
}

enum Fit {
    InScope,
    OtherVersion(String),
    Outside(String),
}

pub fn consult(
    candidate: &Candidate,
    in_use: &ModelInUse,
    model: Option<&Model>,
    basis: &Basis,
) -> Consulted {
    let id = in_use.model.short();
    let Some(model) = model else {
        return Consulted::Unusable(Reason::new(
            "model_unreadable",
            format!("The file of model {id} is missing or damaged."),
        ));
    };
    let card = &model.card;
    if card.simulated && basis.purpose == Purpose::Clinic {
        return Consulted::NotConcerned;
    }
    let for_show = basis.purpose == Purpose::Demo
        && card.simulated
        && candidate
            .group
            .beams
            .iter()
            .all(|beam| beam.technique().is_arc());
    let frozen = card.scope.machine(candidate.machine_name);
    let wanted_device = candidate
        .machine
        .and_then(|machine| machine.qa_device.as_deref());
    if !for_show
        && (frozen.is_none() || wanted_device.is_some_and(|device| !card.scope.has_device(device)))
    {
        return Consulted::NotConcerned;
    }
    let fit = if frozen.is_some() {
        fit(candidate, card, in_use)
    } else {
        Fit::Outside(format!("the machine {}", candidate.machine_name))
    };
    let out_of_scope = |what: &str| {
        Reason::new(
            "out_of_scope",
            format!("Model {id} was not trained on {what}."),
        )
    };
    if let (Fit::Outside(what), false) = (&fit, for_show) {
        return Consulted::OutOfScope(out_of_scope(what));
    }
    if frozen.is_some_and(|frozen| {
        candidate
            .metrics
            .beams
            .iter()
            .any(|beam| beam.profile != frozen.profile)
    }) {
        let text = format!(
            "The speed limits of {} have changed since model {id} was trained. Restore them, or train again.",
            candidate.machine_name
        );
        return Consulted::Unusable(Reason::new("machine_limits_changed", text));
    }
    let mut advice = match inputs(candidate, card, &id)
        .and_then(|inputs| advise(&inputs, model, in_use.model))
    {
        Ok(advice) => advice,
        Err(reason) => return Consulted::Unusable(reason),
    };
    for prediction in &mut advice.predictions {
        prediction.tolerance_limit = basis
            .clinic
            .tolerance_limit(candidate.machine_name, &prediction.criterion);
    }
    let machine = candidate.name_in_plan;
    advice.opinion.in_scope = matches!(fit, Fit::InScope);
    advice.opinion.other_version = matches!(fit, Fit::OtherVersion(_));
    match (&in_use.role, &fit) {
        (Role::Shadow, _) => advice.put_in_shadow(
            "model_in_shadow",
            format!("Model {id} runs in shadow on {machine}, and clears no plan there."),
        ),
        (Role::Suspended, _) => {
            let why = if in_use.holds.is_empty() {
                String::new()
            } else {
                format!(": {}", in_use.holds.join("; "))
            };
            advice.put_in_shadow(
                "model_suspended",
                format!("Model {id} is suspended on {machine}{why}."),
            )
        }
        (Role::Live { .. }, Fit::OtherVersion(system)) => {
            advice.put_in_shadow(
                "planning_system_changed",
                format!(
                    "Model {id} has not been validated for {system}; it predicts in shadow until it is revalidated."
                ),
            );
        }
        (Role::Live { deciding }, _) => {
            advice.opinion.deciding_criteria = deciding.iter().map(Criterion::name).collect();
            if let Fit::Outside(what) = &fit {
                advice.reasons.push(out_of_scope(what));
            }
            if in_use.setup_traits.is_none() {
                let text = format!(
                    "It is not known what set-ups model {id} was trained on. Commission it again."
                );
                advice.reasons.push(Reason::new("out_of_scope", text));
            }
            advice
                .reasons
                .extend(broken_terms(candidate, card, deciding, basis, &id));
        }
    }
    Consulted::Advice(Box::new(advice))
}

impl Advice {
    fn put_in_shadow(&mut self, code: &str, text: String) {
        self.opinion.shadow = true;
        self.predictions
            .iter_mut()
            .for_each(|prediction| prediction.shadow = true);
        self.reasons = vec![Reason::new(code, text)];
    }
}

fn fit(candidate: &Candidate, card: &ModelCard, in_use: &ModelInUse) -> Fit {
    let system = &candidate.plan.planning_system;
    let known = || {
        card.scope
            .planning_systems
            .iter()
            .chain(&in_use.added_systems)
    };
    let new_traits: Vec<String> = match &in_use.setup_traits {
        Some(trained) => candidate
            .plan
            .setup_traits()
            .difference(trained)
            .map(ToString::to_string)
            .collect(),
        None => Vec::new(),
    };
    if let Some(kind) = candidate
        .group
        .beams
        .iter()
        .map(|beam| beam.kind())
        .find(|kind| !card.scope.beam_kinds.contains(kind))
    {
        Fit::Outside(format!("beams of this kind ({kind})"))
    } else if !new_traits.is_empty() {
        Fit::Outside(format!("plans with {}", new_traits.join(", or with ")))
    } else if known().any(|known| known == system) {
        Fit::InScope
    } else if known().any(|known| known.name == system.name) {
        Fit::OtherVersion(system.to_string())
    } else {
        Fit::Outside(format!("plans from {system}"))
    }
}

fn inputs(candidate: &Candidate, card: &ModelCard, id: &str) -> Result<Vec<Input>, Reason> {
    if let Some(feature) = card.outdated_feature() {
        return Err(Reason::new(
            "metric_revised",
            format!(
                "The metric {} has been revised since model {id} was trained. Train again.",
                feature.id
            ),
        ));
    }
    let subjects = match card.level {
        Level::Plan => vec![Subject::Plan],
        Level::Beam => candidate
            .group
            .beams
            .iter()
            .map(|beam| Subject::Beam(beam.number))
            .collect(),
    };
    let input = |subject| {
        let value = |feature: &crate::learn::model::Feature| {
            features::value(candidate.metrics, subject, &feature.id).ok_or_else(|| {
                let needs = catalogue::find(&feature.id).map_or("", |metric| metric.needs);
                Reason::new(
                    "metric_undefined",
                    format!(
                        "Model {id} uses the metric {}, which {subject} lacks: it takes {needs}.",
                        feature.id
                    ),
                )
            })
        };
        Ok(Input {
            subject,
            features: card.features.iter().map(value).collect::<Result<_, _>>()?,
        })
    };
    subjects.into_iter().map(input).collect()
}

fn advise(inputs: &[Input], model: &Model, id: ModelId) -> Result<Advice, Reason> {
    let (mut predictions, mut unfamiliar) = (Vec::new(), Vec::new());
    let all_roots = model.predictor.roots(
        &inputs
            .iter()
            .map(|input| input.features.as_slice())
            .collect::<Vec<_>>(),
    );
    if !all_roots.iter().flatten().all(|root| root.is_finite()) {
        return Err(Reason::new(
            "model_failed",
            format!(
                "Model {} gave no finite prediction for this plan.",
                id.short()
            ),
        ));
    }
    for (input, roots) in inputs.iter().zip(all_roots) {
        for (target, root) in model.card.targets.iter().zip(roots) {
            let prediction = Prediction {
                subject: input.subject,
                criterion: target.goal.criterion,
                gpr: from_root(root),
                lower: target.calibration.lower_bound(root),
                action_limit: target.goal.action_limit,
                tolerance_limit: None,
                threshold: target.calibration.threshold,
                flagged: target.goal.flags(&target.calibration, root),
                model: id,
                shadow: false,
            };
            predictions.push(prediction);
        }
        unfamiliar.extend(
            model
                .familiarity
                .check(&input.features)
                .map(|how| (input.subject, how)),
        );
    }
    let low = |goal: &Goal| {
        let flagged: Vec<&Prediction> = predictions
            .iter()
            .filter(|own| own.flagged && own.criterion == goal.criterion)
            .collect();
        let lowest = flagged.iter().min_by(|a, b| a.gpr.total_cmp(&b.gpr))?;
        Some(and_others(
            low_prediction(lowest, goal.limit.0),
            flagged.len() - 1,
        ))
    };
    let mut reasons: Vec<Reason> = model.card.goals().iter().filter_map(low).collect();
    reasons.extend(unfamiliar.first().map(|(subject, how)| {
        and_others(
            unfamiliar_reason(*subject, how, &model.card),
            unfamiliar.len() - 1,
        )
    }));
    let opinion = Opinion {
        model: id,
        algorithm: model.card.algorithm(),
        device: model.card.scope.device.clone(),
        shadow: false,
        deciding_criteria: Vec::new(),
        in_scope: true,
        other_version: false,
        unfamiliar: !unfamiliar.is_empty(),
        flagged: !reasons.is_empty(),
        drivers: explain::drivers(inputs, &predictions, model),
    };
    Ok(Advice {
        opinion,
        predictions,
        reasons,
    })
}

/// One reason speaks for all beams, so that nine of them do not bury the rest.
fn and_others(mut reason: Reason, others: usize) -> Reason {
    match others {
        0 => {}
        1 => reason.text += " One more beam is flagged too.",
        _ => reason.text += &format!(" {others} more beams are flagged too."),
    }
    reason
}

fn low_prediction(prediction: &Prediction, limit: f64) -> Reason {
    let Prediction {
        subject,
        gpr,
        lower,
        action_limit,
        threshold,
        ..
    } = *prediction;
    let decimals = decimals_to_tell_apart(&[
        gpr,
        limit,
        action_limit.0,
        threshold.map_or(limit, |threshold| threshold.0),
    ]);
    let (code, bar) = match threshold {
        _ if action_limit.is_failed_by(gpr) => (
            "below_action_limit",
            format!("below the action limit of {}%", action_limit.0),
        ),
        Some(threshold) if threshold.flags(gpr) => (
            "below_threshold",
            format!(
                "not above the model's threshold of {:.decimals$}%",
                threshold.0
            ),
        ),
        _ if gpr < limit => (
            "below_threshold",
            format!("below the model's limit of {limit}%"),
        ),
        _ => {
            let decimals = decimals_to_tell_apart(&[lower, action_limit.0]);
            let bound = format!("its lower bound of {lower:.decimals$}%");
            (
                "lower_bound_fails",
                format!(
                    "but {bound} is below the action limit of {}%",
                    action_limit.0
                ),
            )
        }
    };
    Reason::new(
        code,
        format!(
            "At {}, {subject} is predicted at {gpr:.decimals$}%, {bar}.",
            prediction.criterion.name()
        ),
    )
}

fn unfamiliar_reason(subject: Subject, how: &Unfamiliar, card: &ModelCard) -> Reason {
    let how = match how {
        Unfamiliar::Range(features) => {
            let labels = features
                .iter()
                .take(3)
                .filter_map(|&index| catalogue::find(&card.features[index].id))
                .map(|metric| metric.label);
            format!("Out of range: {}", labels.collect::<Vec<_>>().join("; "))
        }
        Unfamiliar::Combination => "Its metrics combine in an unusual way".into(),
    };
    Reason::new(
        "unfamiliar",
        format!("The model has seen nothing like {subject}. {how}."),
    )
}

/// What has changed since the model earned its place.
fn broken_terms(
    candidate: &Candidate,
    card: &ModelCard,
    deciding: &[Criterion],
    basis: &Basis,
    id: &str,
) -> Vec<Reason> {
    let mut reasons = Vec::new();
    if deciding.is_empty()
        || !deciding
            .iter()
            .all(|criterion| card.calibrated().contains(criterion))
    {
        reasons.push(Reason::new(
            "no_deciding_criterion",
            format!("Model {id} has no criterion that is both calibrated and commissioned."),
        ));
    }
    for breach in Terms::of(card).breaches(candidate.machine_name, &basis.clinic, basis.purpose) {
        match breach {
            // Only the demo consults a model about a machine that is not as on its card.
            Breach::MachineChanged | Breach::OtherQaDevice => {}
            Breach::ActionLimitChanged(criterion) => {
                let text = format!(
                    "The settings for {} have changed since model {id} was trained. Restore them, or train again.",
                    criterion.name()
                );
                reasons.push(Reason::new("action_limit_changed", text));
            }
            Breach::SampleTooSmall => {
                reasons.push(Reason::new(
                    "sample_too_small",
                    format!("No plan is cleared while {breach}."),
                ));
            }
        }
    }
    reasons
}
