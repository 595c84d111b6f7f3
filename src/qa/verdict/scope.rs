//! Whether a plan is of a kind that a model was trained on.

use super::basis::ModelInUse;
use super::candidate::Candidate;
use crate::learn::model::ModelCard;

/// How a plan fits a model's scope.
pub enum Fit {
    InScope,
    /// All fits but the planning system's major version. Holds the system's name and version.
    OtherVersion(String),
    /// Holds the words that complete "The model was not trained on".
    Outside(String),
}

impl Fit {
    /// If several things are new to the model, the first one found is named.
    pub fn of(candidate: &Candidate, card: &ModelCard, in_use: &ModelInUse) -> Self {
        if let Some(what) = new_machine(candidate, card) {
            return Self::Outside(what);
        }
        if let Some(what) = new_beam_kind(candidate, card) {
            return Self::Outside(what);
        }
        if let Some(what) = new_setup_traits(candidate, in_use) {
            return Self::Outside(what);
        }
        fit_of_planning_system(candidate, card, in_use)
    }
}

fn new_machine(candidate: &Candidate, card: &ModelCard) -> Option<String> {
    if card.scope.machine(candidate.machine_name).is_some() {
        return None;
    }
    Some(format!("the machine {}", candidate.machine_name))
}

fn new_beam_kind(candidate: &Candidate, card: &ModelCard) -> Option<String> {
    for beam in &candidate.group.beams {
        let kind = beam.kind();
        if !card.scope.beam_kinds.contains(&kind) {
            return Some(format!("beams of this kind ({kind})"));
        }
    }
    None
}

/// If the set-ups of the training plans are unknown, no trait counts as new here. The model then
/// predicts the plan, but `consult` keeps it from clearing.
fn new_setup_traits(candidate: &Candidate, in_use: &ModelInUse) -> Option<String> {
    let trained_on = in_use.setup_traits.as_ref()?;
    let new_traits: Vec<String> = candidate
        .plan
        .setup_traits()
        .difference(trained_on)
        .map(ToString::to_string)
        .collect();
    if new_traits.is_empty() {
        return None;
    }
    Some(format!("plans with {}", new_traits.join(", or with ")))
}

fn fit_of_planning_system(candidate: &Candidate, card: &ModelCard, in_use: &ModelInUse) -> Fit {
    let system = &candidate.plan.planning_system;
    let trained_on = &card.scope.planning_systems;
    let validated_since = &in_use.added_systems;
    if trained_on.contains(system) || validated_since.contains(system) {
        return Fit::InScope;
    }

    let mut known_systems = trained_on.iter().chain(validated_since);
    if known_systems.any(|known| known.name == system.name) {
        Fit::OtherVersion(system.to_string())
    } else {
        Fit::Outside(format!("plans from {system}"))
    }
}
