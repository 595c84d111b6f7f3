//! The alerts about trajectory logs. They name no file and no beam's name: both may name a patient.

use std::path::Path;

use chrono::{NaiveDate, NaiveDateTime};

use super::catalogue::alert;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::logs::{Deviation, Unchecked};
use crate::store::format::{Alert, AlertKind};

pub fn deviations_in_words(deviations: &[Deviation]) -> String {
    let sentences: Vec<String> = deviations.iter().map(ToString::to_string).collect();
    sentences.join(" ")
}

/// Once for each plan and day of treatment.
pub fn deviated(
    plan: PlanId,
    beam_number: Option<i32>,
    day: NaiveDate,
    what: &str,
    was_cleared: bool,
    now: Moment,
) -> Alert {
    let beam = beam_number.map_or("an unknown beam".into(), |number| format!("beam {number}"));
    let remedy = if was_cleared {
        "Its low-risk verdict is withdrawn. Find the cause and measure the plan"
    } else {
        "Find the cause"
    };
    let text = format!(
        "By its trajectory log of {day}, {beam} of plan {} was not delivered as planned. {what} \
         {remedy} before the next fraction.",
        plan.short()
    );
    let cause = format!("{plan} {day}");
    alert(AlertKind::DeliveryDeviated, cause, text, now)
}

/// Once for each beam and day of treatment.
pub fn deviated_without_plan(beam: Digest, time: NaiveDateTime, what: &str, now: Moment) -> Alert {
    let text = format!(
        "A trajectory log of {}, which matches no stored plan, shows a fault of the machine. \
         {what} The list of logs names its file (`psqa logs list`).",
        time.format("%Y-%m-%d %H:%M")
    );
    let cause = format!("{beam} {}", time.date());
    alert(AlertKind::DeliveryDeviated, cause, text, now)
}

/// Once for each plan.
pub fn not_checked(plan: PlanId, why: &Unchecked, now: Moment) -> Alert {
    let text = format!(
        "A trajectory log of the cleared plan {} could not be checked. {why} See for yourself \
         that the machine has this plan.",
        plan.short()
    );
    alert(AlertKind::LogNotChecked, plan, text, now)
}

/// Once for each plan.
pub fn replaced_plan_delivered(plan: PlanId, later: PlanId, now: Moment) -> Alert {
    let text = format!(
        "Plan {} was delivered after plan {} had replaced it. See that this is meant.",
        plan.short(),
        later.short()
    );
    alert(AlertKind::ReplacedPlanDelivered, plan, text, now)
}

pub fn unreadable_logs(folder: &Path, files: Digest, now: Moment) -> Alert {
    let text = format!(
        "The inbox {} has trajectory logs that cannot be read, so those deliveries are not \
         checked. The list of logs names them, and says why (`psqa logs list`).",
        folder.display()
    );
    alert(AlertKind::LogNotChecked, files, text, now)
}
