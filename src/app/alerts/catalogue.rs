//! Every alert: its kind, its cause and its text. No text names a patient.
//!
//! An alert's id follows from its kind and its cause, and an id is raised only once. So the cause
//! says how often an alert may come: one that holds today's date comes once a day.

use std::fmt::Display;
use std::path::Path;

use uuid::Uuid;

use super::advice::{self, move_or_drop, shell_word};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place, to_the_minute};
use crate::learn::model::{Level, ModelId};
use crate::qa::clearance::{Cause, Hold, Observed, Standing};
use crate::store::StoreError;
use crate::store::format::deliveries::DocumentKind;
use crate::store::format::{Alert, AlertKind, Delivery, OutageCause};

pub const DISK_FULL: &str = "The disk of the data directory is full. Plans are refused.";
pub const TEST: &str = "This is a test of psqa's alerts. Nothing is wrong.";
pub const NEEDS_RESTART: &str = "Restart the node: data_dir, its address and TLS, and [web] change \
                                 only at a restart. The other settings are in force.";

pub(super) fn alert(kind: AlertKind, cause: impl Display, text: String, now: Moment) -> Alert {
    Alert {
        id: Alert::id_of(kind, cause),
        at: now,
        kind: kind.as_str().into(),
        text,
        acknowledged: None,
        model: None,
    }
}

// The node

pub fn disk_was_full(since: Moment, now: Moment) -> Alert {
    let text = format!(
        "The disk was full from {}. Send again any plan whose export failed.",
        to_the_minute(since)
    );
    alert(AlertKind::DiskWasFull, since, text, now)
}

pub fn disk_filling(free_mb: u64, now: Moment) -> Alert {
    let text = format!(
        "The disk of the data directory has only {free_mb} MB free. Make room before plans are \
         refused."
    );
    alert(AlertKind::DiskFilling, now.date_naive(), text, now)
}

pub fn store_damaged(damage: &str, now: Moment) -> Alert {
    let text = format!(
        "The daily check failed: {}.",
        StoreError::Damaged(damage.into())
    );
    alert(AlertKind::StoreDamaged, now.date_naive(), text, now)
}

pub fn restart_needed(now: Moment) -> Alert {
    alert(AlertKind::RestartNeeded, now, NEEDS_RESTART.into(), now)
}

pub fn settings_refused(now: Moment) -> Alert {
    let text = "The changed settings file is wrong, so the node keeps the old settings. Find \
                the mistake (`psqa check`), and mend the file.";
    alert(AlertKind::SettingsRefused, now, text.into(), now)
}

/// Once for each day's alerts.
pub fn alert_command_failed(unannounced: &Alert, problem: impl Display) -> Alert {
    let text = format!(
        "The alert command failed: {problem}. The node keeps trying. See its log, and try the \
         command once it is mended (`psqa test-alert`)."
    );
    let at = unannounced.at;
    Alert {
        model: unannounced.model,
        ..alert(AlertKind::AlertCommandFailed, at.date_naive(), text, at)
    }
}

// Plans and results

/// Why a queued plan cannot be assessed.
#[derive(Clone, Copy)]
pub enum SetAside {
    Crashes,
    Damaged,
}

pub fn plan_set_aside(plan: PlanId, job: Place, why: SetAside, now: Moment) -> Alert {
    let why = match why {
        SetAside::Crashes => "the program failed on it",
        SetAside::Damaged => "its file was damaged in the queue",
    };
    let text = format!(
        "Plan {} is not assessed, because {why}. Measure it as usual.",
        plan.short()
    );
    alert(AlertKind::PlanSetAside, job, text, now)
}

pub fn report_in_doubt(plan: PlanId, damage: &str, now: Moment) -> Alert {
    let text = format!(
        "The report of plan {} may no longer hold, and cannot be replaced: {damage}. Measure it, \
         and send it again.",
        plan.short()
    );
    alert(AlertKind::ReportInDoubt, plan, text, now)
}

/// `copy` is the place of the first of these plans' copies.
pub fn export_in_doubt(plans: &[PlanId], copy: Place, now: Moment) -> Alert {
    let ids: Vec<String> = plans.iter().map(|plan| plan.short()).collect();
    let text = format!(
        "An archive sent plans that a fetch had asked for, but somebody may have exported them. \
         They are taken as history, and get no report. Export again any that needs one: {}.",
        ids.join(", ")
    );
    alert(AlertKind::ExportInDoubt, copy, text, now)
}

pub fn waiting_failure(waiting: Digest, cleared: PlanId, now: Moment) -> Alert {
    let id = waiting.short();
    let text = format!(
        "The waiting result {id} fails, and its patient's plan {} is cleared. Assign it to \
         its plan (`psqa measurements assign {id} PLAN`), or discard it.",
        cleared.short()
    );
    alert(AlertKind::WaitingFailure, waiting, text, now)
}

// Inboxes. A file's name may hold a patient's, and so may any of its cells.

pub fn inbox_gone(folder: &Path, cause: &OutageCause, now: Moment) -> Alert {
    let text = format!(
        "The inbox {} cannot be read: {cause}. Until it is back, enter any failure by hand.",
        folder.display()
    );
    alert(AlertKind::InboxGone, format!("{now} {text}"), text, now)
}

pub fn unusable_files(folder: &Path, files: Digest, now: Moment) -> Alert {
    let text = format!(
        "The inbox {} has files that cannot be imported, and one may hold a failure. \
         Look up which they are, and why (`psqa history`).",
        folder.display()
    );
    alert(AlertKind::InboxFileUnusable, files, text, now)
}

pub fn rows_to_mend(folder: &Path, now: Moment) -> Alert {
    let text = format!(
        "The inbox {} has brought rows that cannot be read or are struck out, and one may be a \
         failure. See the waiting results (`psqa measurements waiting`).",
        folder.display()
    );
    alert(AlertKind::InboxRemark, format!("{now} {text}"), text, now)
}

pub fn rows_changed(old_results: &[MeasurementId], now: Moment) -> Alert {
    const NAMED: usize = 20;
    let ids: Vec<String> = old_results
        .iter()
        .take(NAMED)
        .map(MeasurementId::short)
        .collect();
    let text = format!(
        "{} rows of a watched sheet were changed or replaced, and their old results still count. \
         If those were wrong, void each (`psqa measurements void ID`): {}.",
        old_results.len(),
        ids.join(" ")
    );
    alert(AlertKind::InboxRemark, format!("{now} {text}"), text, now)
}

/// Once a month for each level and device.
pub fn tests_no_model(level: Level, device: &DeviceName, now: Moment) -> Alert {
    let text = format!(
        "An inbox has brought {level} results that test no model in use, since none takes such \
         results on their QA device. Look for a misspelt device (`psqa history`)."
    );
    let cause = format!("{level} {} {}", device.key(), now.format("%Y-%m"));
    alert(AlertKind::InboxRemark, cause, text, now)
}

/// Each new result comes after the id of the one that it repeats.
pub fn repeats_or_corrections(
    repeats: &[(MeasurementId, &Measurement)],
    unnamed: usize,
    now: Moment,
) -> Alert {
    let name = |(earlier, repeat): &(MeasurementId, &Measurement)| {
        let (earlier, plan) = (earlier.short(), repeat.plan.short());
        format!("{earlier} of plan {plan} (now {}%)", repeat.gpr)
    };
    let mut names: Vec<String> = repeats.iter().map(name).collect();
    if unnamed > 0 {
        names.push(format!("and {unnamed} more"));
    }
    let text = format!(
        "An inbox has brought a repeat of the same day for these results, which still count as the \
         earlier: {}. If it is a correction, void the earlier (`psqa measurements void ID`).",
        names.join(", ")
    );
    alert(AlertKind::InboxRemark, text.clone(), text, now)
}

pub fn waiting_rates_changed(count: usize, now: Moment) -> Alert {
    let text = format!(
        "A file in an inbox has changed the rates of {count} waiting results. The audit log \
         (`psqa audit`) has the old and the new."
    );
    alert(AlertKind::InboxRemark, format!("{now} {text}"), text, now)
}

// Models

/// It ends by itself if the result is voided.
pub fn missed_failure(
    model: ModelId,
    plan: &Observed,
    result: MeasurementId,
    now: Moment,
) -> Alert {
    let what = match plan.action_failure {
        Some(_) => "failed its measurement",
        None => "measured under the model's stricter limit, though above the action limit",
    };
    let text = format!(
        "Model {} missed a failure on {}: it did not flag plan {}, which then {what}.",
        model.short(),
        plan.frozen.name_in_plan,
        plan.frozen.plan.short()
    );
    Alert {
        id: Alert::id_of_miss(model, plan.frozen.plan, result),
        at: now,
        kind: AlertKind::MissedFailure.as_str().into(),
        text,
        acknowledged: None,
        model: Some(model),
    }
}

/// It ends by itself if a void takes the hold's cause away.
pub fn model_suspended(model: ModelId, standing: &Standing, hold: &Hold, now: Moment) -> Alert {
    let machine = &standing.machine;
    let next = advice::way_back(hold.cause.way_back(), model, standing);
    let text = format!(
        "Model {} is suspended on {machine}: {}. {next}",
        model.short(),
        hold.cause
    );
    let since = match hold.cause {
        // Its date moves with each commissioning, and it is still the same cause.
        Cause::PoorRecord(_) => Place::default(),
        _ => hold.since.place,
    };
    let cause = format!("{model} {} {since}", machine.as_str().to_lowercase());
    Alert {
        model: Some(model),
        ..alert(AlertKind::ModelSuspended, cause, text, now)
    }
}

pub fn model_file_damaged(model: ModelId, now: Moment) -> Alert {
    let text = format!(
        "Model {} clears no plan: its file is missing or damaged.",
        model.short()
    );
    let cause = format!("{model} {}", now.date_naive());
    alert(AlertKind::ModelSuspended, cause, text, now)
}

pub fn settings_stop_clearing(
    model: ModelId,
    machine: &MachineName,
    why: &Cause,
    now: Moment,
) -> Alert {
    let text = format!(
        "Model {} clears no plan on {machine}: {why}.",
        model.short()
    );
    alert(
        AlertKind::SettingsStopClearing,
        format!("{now} {text}"),
        text,
        now,
    )
}

/// `plan` is the one at which the chart alarmed.
pub fn unfamiliar_plans(model: ModelId, machine: &MachineName, plan: PlanId, now: Moment) -> Alert {
    let id = model.short();
    let text = format!(
        "More plans on {machine} are unfamiliar to model {id} than before. They are all measured; \
         consider training on the newer plans."
    );
    alert(
        AlertKind::UnfamiliarPlans,
        format!("{id} {plan}"),
        text,
        now,
    )
}

// Deliveries

/// As in "pdf report of plan 3f2a... to pacs".
pub fn delivery_in_words(delivery: &Delivery) -> String {
    format!(
        "{} {} of plan {} to {}",
        delivery.format,
        delivery.kind,
        delivery.plan.short(),
        delivery.destination
    )
}

pub fn delivery_failed(delivery: &Delivery, problem: &str, is_current: bool, now: Moment) -> Alert {
    let mut text = format!("The {} failed: {problem}.", delivery_in_words(delivery));
    if delivery.is_correction && delivery.kind == DocumentKind::Report {
        text += " The plan must be measured, but may still be shown there as low risk.";
    }
    if is_current {
        text += &format!(
            " Mend the cause, then send it again (`psqa plans resend {} --destination {}`).",
            delivery.plan.short(),
            shell_word(&delivery.destination)
        );
    } else {
        text += " A newer report replaces it, so it need not be sent again.";
    }
    alert(AlertKind::DeliveryFailed, &delivery.outbox_key, text, now)
}

pub fn deliveries_overdue(oldest: &Delivery, count: usize, problem: &str, now: Moment) -> Alert {
    let text = format!(
        "{}: {problem}. See the queues (`psqa deliveries list`).",
        waiting_since(oldest, count)
    );
    // Each day anew for those that stepped aside, since others may have joined the oldest.
    let day = if oldest.has_stepped_aside() {
        now.date_naive().to_string()
    } else {
        String::new()
    };
    let cause = format!("{} {} {day}", oldest.key(), oldest.queued_at);
    alert(AlertKind::DeliveryStuck, cause, text, now)
}

pub fn deliveries_stranded(oldest: &Delivery, count: usize, now: Moment) -> Alert {
    let text = format!(
        "{}: it is no longer in the settings. {}.",
        waiting_since(oldest, count),
        move_or_drop(&oldest.destination)
    );
    let cause = format!("removed {} {}", oldest.key(), oldest.queued_at);
    alert(AlertKind::DeliveryStuck, cause, text, now)
}

fn waiting_since(oldest: &Delivery, count: usize) -> String {
    format!(
        "Reports for {} have been waiting since {} ({count} of them)",
        oldest.destination,
        to_the_minute(oldest.queued_at)
    )
}

/// Why the correction of an all-clear is not with a destination that holds the all-clear.
#[derive(Clone, Copy)]
pub enum Obstacle<'a> {
    Delayed {
        problem: &'a str,
    },
    Removed,
    Dropped,
    WentElsewhere {
        old_route: &'a str,
        new_route: &'a str,
    },
    NoPatientId,
}

/// Once for each report, destination and kind of obstacle.
pub fn correction_undelivered(
    plan: PlanId,
    report: Uuid,
    destination: &str,
    obstacle: Obstacle,
    now: Moment,
) -> Alert {
    let (name, why) = match obstacle {
        Obstacle::Delayed { problem } => (
            "Delayed",
            format!("The correction is still in the queue: {problem}"),
        ),
        Obstacle::Removed => (
            "Removed",
            format!(
                "The correction cannot be sent, since that destination is no longer in the \
                 settings. {}",
                move_or_drop(destination)
            ),
        ),
        Obstacle::Dropped => (
            "Dropped",
            "The correction was dropped from the queue".into(),
        ),
        Obstacle::WentElsewhere {
            old_route,
            new_route,
        } => (
            "WentElsewhere",
            format!("The all-clear went to ({old_route}), but its correction to ({new_route})"),
        ),
        Obstacle::NoPatientId => (
            "NoPatientId",
            "The correction is not sent, since it has no readable patient id".into(),
        ),
    };
    let text = format!(
        "Plan {} must be measured, but {destination} may still show it as low risk. Tell those \
         who read it there. {why}.",
        plan.short()
    );
    let cause = format!("{report} {destination} {name}");
    alert(AlertKind::CorrectionUndelivered, cause, text, now)
}
