//! A machine's checks, events and suspensions in the period.

use crate::app::facts::Outlook;
use crate::domain::names::MachineName;
use crate::domain::time::Days;
use crate::qa::clearance::{Act, Cause, Changed, Decision, Hold};
use crate::qa::period::{Happened, Happening};

/// `machine` is as the settings name it. Oldest first.
pub fn happenings_on(
    machine: &MachineName,
    outlook: &Outlook,
    decisions: &[Decision],
    days: Days,
) -> Vec<Happening> {
    let mut happenings = Vec::new();
    for decision in decisions {
        if concerns(decision, machine, outlook) {
            happenings.push(Happening {
                at: decision.signature.at,
                what: Happened::Decided(Box::new(decision.clone())),
            });
        }
    }
    for model in &outlook.models {
        let summaries = model.summary.machines.iter();
        let here = summaries.filter(|own| outlook.clinic().machine_name(&own.name) == machine);
        let holds = here.flat_map(|own| &own.holds);
        for hold in holds.filter(|hold| follows_from_results(hold)) {
            happenings.push(Happening {
                at: hold.since.at,
                what: Happened::Stopped {
                    model: model.record.id,
                    cause: hold.cause.clone(),
                },
            });
        }
    }
    happenings.retain(|happening| days.contains(happening.at.date_naive()));
    happenings.sort_by_key(|happening| happening.at);
    happenings
}

fn concerns(decision: &Decision, machine: &MachineName, outlook: &Outlook) -> bool {
    let is_it = |name: &MachineName| outlook.clinic().machine_name(name) == machine;
    if let Some(name) = decision.act.machine() {
        return is_it(name);
    }
    match &decision.act {
        Act::Event(Changed::Machine(names)) => names.iter().any(is_it),
        // A QA device or a planning system may serve any of the clinic's machines.
        Act::Event(_) => outlook.clinic().machine(machine).is_some(),
        _ => outlook.models.iter().any(|model| {
            Some(model.record.id) == decision.model && model.record.scope.machine(machine).is_some()
        }),
    }
}

/// Any other hold is told by the decision that brought it.
fn follows_from_results(hold: &Hold) -> bool {
    matches!(
        hold.cause,
        Cause::ReferencePlanChanged(_)
            | Cause::Drift(_)
            | Cause::OtherModel(_)
            | Cause::TestReopened
            | Cause::PoorRecord(_)
    )
}
