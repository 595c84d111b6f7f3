//! What a request did, and what followed from it.

use std::collections::BTreeSet;

use super::advice;
use super::plural::count;
use crate::app::{CheckedMachine, News};
use crate::formats::report::check;
use crate::formats::report::numbers::percent;
use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{Outcome, Shortfall};
use crate::qa::clearance::{Stage, Standing};
use crate::store::StoreError;
use crate::store::format::{Alert, AlertKind};

/// One line for each piece of news, and more for a check.
pub fn news(news: &[News]) -> Vec<String> {
    let mut lines = Vec::new();
    for piece in news {
        lines.push(sentence(piece));
        if let News::Checked(machine) = piece {
            lines.extend(
                details_of_check(machine)
                    .iter()
                    .map(|detail| format!("  {detail}")),
            );
        }
    }
    lines
}

fn sentence(news: &News) -> String {
    match news {
        News::AlertRaised(alert) => alert.text.clone(),
        News::AlertEnded(alert) => alert_ended(alert),

        News::SignedOff => "The plan is signed off.".into(),
        News::MeasurementOrdered => "The measurement is ordered.".into(),
        News::ReportSuperseded => "A new report supersedes the old one.".into(),
        News::NewReport { plan, verdict } => format!(
            "Plan {} has a new report: {}.",
            plan.short(),
            verdict.in_words()
        ),
        News::UndeliveredClearancesReplaced(reports) => format!(
            "{} replaced.",
            count(
                *reports,
                "low-risk report that had not gone out is",
                "low-risk reports that had not gone out are"
            )
        ),

        News::ResultStored { result, plan } => format!(
            "Measurement {} of plan {} is stored.",
            result.short(),
            plan.short()
        ),
        News::UnderActionLimit { count, of } => format!("Under the action limit: {count} of {of}."),
        News::UnderToleranceLimit { count, of } => {
            format!("Passing, but under the tolerance limit: {count} of {of}.")
        }
        News::TestsNoModel {
            level,
            device,
            taken,
        } => {
            let taken: BTreeSet<String> = taken
                .iter()
                .map(|(level, device)| format!("{level} results on {device:?}"))
                .collect();
            let taken = Vec::from_iter(taken).join(", ");
            format!("The {level} results on {device:?} test no model in use; those take {taken}.")
        }
        News::RepeatOfTheSameDay {
            repeat,
            earlier,
            earlier_gpr,
        } => format!(
            "Plan {}: {}% at {} is a repeat, and the {earlier_gpr}% of that day still counts as \
             the earlier. If it is a correction, void that one (`psqa measurements void {}`).",
            repeat.plan.short(),
            repeat.gpr,
            repeat.criterion,
            earlier.short()
        ),
        News::MoreRepeats(more) => format!(
            "The same holds for {more} more, which are listed as repeats (`psqa measurements list`)."
        ),

        News::WaitingMatched {
            matched,
            still_waiting,
        } => format!(
            "{}, and {}.",
            count(
                *matched,
                "waiting result has found its plan",
                "waiting results have found their plans"
            ),
            count(*still_waiting, "still waits", "still wait")
        ),
        News::WaitingMendedInSheet(mended) => format!(
            "{} mended in the sheet itself.",
            count(*mended, "waiting result was", "waiting results were")
        ),
        News::WaitingRateChanged {
            waiting,
            was,
            line,
            is,
        } => format!(
            "The waiting result {} had {was}%, and line {line} gives it {is}%.",
            waiting.short()
        ),
        News::WaitingWasStoredAlready => {
            "That plan has this result already, so it waits no more.".into()
        }
        News::AssignedToOtherPatient { in_row, in_plan } => {
            format!("Note: its row names the patient {in_row}, and that plan is of {in_plan}.")
        }
        News::AssignedWithOtherRate { in_row, stored } => {
            format!("Note: its row says {in_row}%, and it is stored as {stored}%.")
        }
        News::WaitingDiscarded { waiting, gpr } => {
            let rate = gpr.map_or("no rate".into(), |gpr| format!("{gpr}%"));
            format!(
                "The waiting result {} ({rate}) is discarded.",
                waiting.short()
            )
        }

        News::SentToWaiting(result) => format!(
            "It is waiting to be assigned to its plan (`psqa measurements assign {} PLAN`).",
            result.short()
        ),
        News::SetUpErrorNeedsRepeat => "A set-up error takes a passing repeat. Until that is \
                                        entered, a failing result goes on counting."
            .into(),
        News::NeedsAnotherResult(plan) => format!(
            "Plan {} is not cleared until it has another result in the place of this one.",
            plan.short()
        ),
        News::SuspensionEnded { model, machine } => format!(
            "The suspension of model {} on {machine} has ended with its cause: it is live again.",
            model.short()
        ),
        News::CheckReopened {
            model,
            machine,
            kind,
        } => format!(
            "The last {kind} of model {} on {machine} rested on a void result, so it is open \
             again. Enter the right result, and run it again.",
            model.short()
        ),

        News::Checked(machine) => outcome_of_check(machine),
        News::JustChecked { model, machine, on } => format!(
            "Model {} on {machine}: it passed on {on}, and a new check is not complete.",
            model.short()
        ),
        News::NeverLive(model) => format!(
            "Model {} has never been live there, so it has no reference plans.",
            model.short()
        ),
        News::SuspensionLifted(machine) => format!("Its suspension on {machine} is lifted."),
        News::Revalidated { model, standing } => after_revalidation(*model, standing),
        News::DailyCheckPassed {
            model,
            machine,
            reference_plans,
        } => format!(
            "Model {} on {machine}: all {reference_plans} reference plans get the same \
             predictions as before.",
            model.short()
        ),
        News::DailyCheckFailed {
            model,
            machine,
            fault,
        } => format!(
            "Model {} on {machine} fails the daily check: {fault}.",
            model.short()
        ),
        News::DailyCheckImpossible {
            model,
            machine,
            cause,
        } => format!(
            "Model {} on {machine} cannot be checked: {cause}.",
            model.short()
        ),
        News::RecordsDamaged(damage) => StoreError::Damaged(damage.clone()).to_string(),

        News::PutInShadow { model, machine } => {
            let place = machine
                .as_ref()
                .map(|name| format!(" on {name}"))
                .unwrap_or_default();
            format!(
                "Model {} runs in shadow{place}: it predicts each new plan in its scope, and \
                 clears none.",
                model.short()
            )
        }
        News::StaysInShadow { model, machine } => {
            format!("Model {} stays in shadow on {machine}.", model.short())
        }
        News::LiveAlready { model, machine } => {
            format!("Model {} is live on {machine} already.", model.short())
        }
        News::EarlierTestHolds { model, machine } => format!(
            "Model {} on {machine}: its earlier end-to-end test still holds.",
            model.short()
        ),
        News::WentLive {
            model,
            machine,
            device,
        } => format!("Model {} is live for {machine} on {device}.", model.short()),
        News::Retired { model, machine } => {
            let id = model.short();
            format!(
                "Model {id} is retired on {machine}. It can be put back (`psqa models activate {id}`)."
            )
        }
        News::SavesLess {
            model,
            machine,
            saving,
            old_model,
            old_saving,
        } => format!(
            "Warning: model {} saves less on {machine}: {} of the measurements, where model {} \
             saved {}.",
            model.short(),
            percent(*saving),
            old_model.short(),
            percent(*old_saving)
        ),
        News::SuspensionPassedOver {
            model,
            machine,
            hold,
        } => format!(
            "Warning: model {} is suspended on {machine}: {}. This model clears plans there all \
             the same. {}.",
            model.short(),
            hold.in_full(),
            advice::DOUBT_ABOUT_THE_MACHINE
        ),
        News::StillSuspended { model, standing } => still_suspended(*model, standing),
        News::Suspended(model) => format!("Model {} is suspended.", model.short()),
        News::EventRecorded(changed) => format!(
            "The event is recorded for {changed}. Only plans that are sent from now on count as \
             evidence there."
        ),
        News::EventStopsNoModel(changed) => format!(
            "Warning: no model knows {changed}, so this stops none. If it has had another name, \
             add that to its aliases and record the event again."
        ),
    }
}

fn alert_ended(alert: &Alert) -> String {
    let id = alert.id.short();
    if alert.kind == AlertKind::WaitingFailure.as_str() {
        return format!("Alert {id}, of a waiting failure, has ended.");
    }
    let what = if alert.kind == AlertKind::MissedFailure.as_str() {
        "a missed failure"
    } else {
        "a suspension"
    };
    format!("Alert {id}, of {what}, has ended: its cause no longer stands.")
}

fn outcome_of_check(machine: &CheckedMachine) -> String {
    let findings = &machine.findings;
    let subject = format!(
        "Model {} on {}: the {}",
        machine.model.short(),
        findings.machine,
        findings.kind
    );
    let shortfalls = check::shortfalls(findings).join("; ");
    match findings.outcome() {
        Outcome::Passed => format!("{subject} passes, with {}.", check::evidence(findings)),
        Outcome::Incomplete => format!("{subject} is not complete: {shortfalls}."),
        Outcome::Failed => format!("{subject} fails: {shortfalls}."),
    }
}

fn details_of_check(machine: &CheckedMachine) -> Vec<String> {
    let findings = &machine.findings;
    let mut details = check::remarks(findings);
    if findings
        .shortfalls
        .contains(&Shortfall::DeviationsNeedReason)
    {
        details.extend(findings.deviations().map(ToString::to_string));
    }
    details.extend(advice::after_check(machine));
    details
}

fn after_revalidation(model: ModelId, standing: &Standing) -> String {
    let id = model.short();
    let machine = &standing.machine;
    if standing.may_clear() {
        format!("Model {id} is live on {machine}.")
    } else if standing.stage == Stage::Live {
        let next = advice::ways_back(model, standing);
        format!("Model {id} still clears no plan on {machine}. {next}")
    } else {
        format!(
            "Model {id} is not live on {machine}. Going live is the next step \
             (`psqa models activate {id} --by NAME`)."
        )
    }
}

fn still_suspended(model: ModelId, standing: &Standing) -> String {
    let causes: Vec<String> = standing
        .holds
        .iter()
        .map(|hold| hold.cause.to_string())
        .collect();
    format!(
        "Model {} is suspended on {}: {}. {}",
        model.short(),
        standing.machine,
        causes.join("; "),
        advice::ways_back(model, standing)
    )
}
