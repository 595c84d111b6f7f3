//! Which plans a model may predict: only kinds that enough of its training plans are of.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::history::Case;
use super::request::TrainingRequest;
use crate::domain::plan::SetupTrait;
use crate::learn::model::Scope;

/// A machine, a kind of beam, a set-up trait or a planning system is in scope from this many
/// training plans.
const FEWEST_PLANS_IN_SCOPE: usize = 5;

/// The scope that these training plans support. Whatever is left out gets a note.
pub fn supported_by(cases: &[&Case], order: &TrainingRequest, notes: &mut Vec<String>) -> Scope {
    let machine_names: Vec<&str> = cases.iter().map(|case| case.machine.as_str()).collect();
    let common_machines = common(machine_names.iter(), notes);
    let mut machines = Vec::new();
    for machine in &order.machines {
        if common_machines.contains(machine.name.as_str()) {
            machines.push(machine.clone());
        } else if cases
            .iter()
            .all(|case| case.machine.as_str() != machine.name.as_str())
        {
            notes.push(format!(
                "Out of scope, with no training plan: {}.",
                machine.name
            ));
        }
    }

    let beam_kinds = common(cases.iter().flat_map(|case| &case.beam_kinds), notes);
    let planning_systems = common(cases.iter().map(|case| &case.planning_system), notes);
    let setup_traits = common(cases.iter().flat_map(|case| &case.setup_traits), notes);
    Scope {
        machines,
        device: order.device.clone(),
        beam_kinds,
        planning_systems,
        setup_traits: Some(setup_traits),
    }
}

/// The set-up traits in scope, for a model whose file does not state them.
///
/// They are those of its training plans. If those plans are not stored here, as for a model from
/// another clinic, they are those of the witnesses: the plans that it was commissioned on.
pub fn setup_traits_of(
    training: &[BTreeSet<SetupTrait>],
    witnesses: &[BTreeSet<SetupTrait>],
) -> BTreeSet<SetupTrait> {
    let plans = if training.len() >= FEWEST_PLANS_IN_SCOPE {
        training
    } else {
        witnesses
    };
    common(plans.iter().flatten(), &mut Vec::new())
}

/// The values that enough training plans have. Each plan must give each of its values once.
fn common<'a, T: Ord + Clone + Display + 'a>(
    values: impl Iterator<Item = &'a T>,
    notes: &mut Vec<String>,
) -> BTreeSet<T> {
    let mut counts = BTreeMap::<&T, usize>::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }

    let mut common = BTreeSet::new();
    for (value, count) in counts {
        if count >= FEWEST_PLANS_IN_SCOPE {
            common.insert(value.clone());
        } else {
            notes.push(format!(
                "Out of scope, with only {count} of the {FEWEST_PLANS_IN_SCOPE} training plans \
                 needed: {value}."
            ));
        }
    }
    common
}
