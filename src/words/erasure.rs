//! What goes with a patient, and what stays.

use chrono::NaiveDate;

use super::plural::count;
use crate::app::erasure::Erasure;

pub fn already_erased(on: NaiveDate) -> String {
    format!("That patient was erased on {on}, and nothing has been stored for them since.")
}

/// The id, with each name that their plans give.
pub fn patient(erasure: &Erasure) -> String {
    let names = Vec::from_iter(erasure.names.iter().map(|name| format!("{name:?}")));
    match names.is_empty() {
        true => format!("patient {:?}", erasure.patient_id),
        false => format!("patient {:?} ({})", erasure.patient_id, names.join(", ")),
    }
}

/// One line for each plan, and one for each other kind of thing.
pub fn what_goes(erasure: &Erasure) -> Vec<String> {
    let mut lines = Vec::new();
    for plan in &erasure.plans {
        lines.push(format!(
            "Plan {} {:?} of {}, with its reports, QA records and logs",
            plan.id.short(),
            plan.label,
            plan.received_on
        ));
    }
    for (number, one, several) in [
        (
            erasure.queued_plans,
            "plan in the queue",
            "plans in the queue",
        ),
        (erasure.results, "result", "results"),
        (erasure.waiting_results, "waiting result", "waiting results"),
        (
            erasure.logs_without_a_plan,
            "log without a plan",
            "logs without a plan",
        ),
        (
            erasure.unsent_deliveries,
            "report or QA record that has not gone out",
            "reports or QA records that have not gone out",
        ),
    ] {
        if number > 0 {
            lines.push(count(number, one, several));
        }
    }
    lines.push("Their id and name in every reason, note and message".into());
    lines
}

pub fn what_stays(erasure: &Erasure) -> Vec<String> {
    let mut lines = Vec::new();
    if erasure.nameless_results > 0 {
        lines.push(format!(
            "{} without a name, so that no model's record changes",
            count(erasure.nameless_results, "passing rate", "passing rates")
        ));
    }
    if !erasure.destinations.is_empty() {
        let names = Vec::from_iter(erasure.destinations.iter().cloned());
        lines.push(format!("What was delivered to {}", names.join(", ")));
    }
    lines.push("Earlier backups, and the files in the inboxes".into());
    lines
}

/// What the person has to look into.
pub fn warnings(erasure: &Erasure) -> Vec<String> {
    let mut lines = Vec::new();
    for id in &erasure.similar_ids {
        lines.push(format!(
            "The similar id {id:?} stays. If it is the same person's, erase it too."
        ));
    }
    for plan in &erasure.named_in_plans {
        lines.push(format!(
            "Plan {} stays, since it has another patient id, but its label names this patient.",
            plan.short()
        ));
    }
    if erasure.reference_plans > 0 {
        lines.push(format!(
            "A model's checks lose {}. If too few are left for the monthly check, revalidate it.",
            count(erasure.reference_plans, "reference plan", "reference plans")
        ));
    }
    lines
}
