//! What follows from changed settings.

use chrono::TimeDelta;

use super::recalling::{correct_report, news_or_alert};
use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, Result, audit, by_node, differs_as_typed};
use crate::app::facts::{Outlook, assessment_in, stored_plan};
use crate::domain::clinic::Clinic;
use crate::domain::time::Moment;
use crate::qa::clearance::{Cause, Stage};
use crate::qa::verdict::{self, Verdict};
use crate::store::Records;
use crate::store::format::{Alert, PLANS, PlanRecord, TAKEN_SETTINGS, TERMS, TakenSettings, Term};

/// Tighter settings reach the plans that were cleared within this time, since those may not have
/// been treated yet.
const JUST_CLEARED: TimeDelta = TimeDelta::days(14);
/// More plans than a clinic clears in that time.
const MOST_JUST_CLEARED: usize = 2000;

/// Draws the consequences if the settings differ from those that were last in force, even if that
/// was before a restart.
pub fn heed_settings(app: &App, now: Moment) -> Result<()> {
    let settings = app.settings();
    let new = TakenSettings {
        text: settings.text.clone(),
        clinic: settings.clinic.clone(),
    };
    let differences = match app.store.get(TAKEN_SETTINGS, ())? {
        Some(old) if old == new => return Ok(()),
        Some(old) => differences(&old.clinic, &new.clinic),
        None => Vec::new(),
    };
    let mut alerts = Vec::new();
    if !differences.is_empty() {
        recall_plans_just_cleared(app, &new.clinic, now)?;
        alerts = alerts_on_stopped_machines(&Outlook::of(app)?, now);
    }

    // Last, so that a crash leaves all of this to be done again.
    let mut change = app.store.change();
    if !differences.is_empty() {
        audit(
            &mut change,
            &by_node("", now),
            "settings changed",
            "",
            differences.join("; "),
        )?;
    }
    for alert in alerts {
        raise(&mut change, alert)?;
    }
    change.put(TAKEN_SETTINGS, (), &new)?;
    app.commit(change)
}

fn recall_plans_just_cleared(app: &App, clinic: &Clinic, now: Moment) -> Result<()> {
    let cleared = app
        .store
        .entries_under(TERMS, &Term::verdict(Verdict::LowRisk));
    let newest = cleared
        .rev()
        .take(MOST_JUST_CLEARED)
        .collect::<Result<Vec<_>, _>>()?;
    for (_, id) in newest {
        if let Some(record) = app.store.get(PLANS, id)?
            && is_undone_by_settings(&app.store, &record, clinic, now)
        {
            news_or_alert(app, id, correct_report(app, id, now), now)?;
        }
    }
    Ok(())
}

/// Whether the settings undo this plan's all-clear. If its files cannot be read, they might.
fn is_undone_by_settings(
    records: &Records,
    record: &PlanRecord,
    clinic: &Clinic,
    now: Moment,
) -> bool {
    let Some(report) = record.reports.last() else {
        return false;
    };
    if record.measured || record.superseded || now - report.issue.at > JUST_CLEARED {
        return false;
    }
    match (assessment_in(records, report), stored_plan(records, record)) {
        (Ok(assessment), Ok(Some(plan))) => {
            verdict::is_undone_by_settings(&assessment, &plan, clinic)
        }
        _ => true,
    }
}

fn alerts_on_stopped_machines(outlook: &Outlook, now: Moment) -> Vec<Alert> {
    let mut alerts = Vec::new();
    for model in &outlook.models {
        for standing in outlook.standings(&model.summary, now) {
            let mut causes = standing.holds.iter().map(|hold| &hold.cause);
            if standing.stage == Stage::Live
                && let Some(cause) = causes.find(|cause| matches!(cause, Cause::Settings(_)))
            {
                alerts.push(catalogue::settings_stop_clearing(
                    model.record.id,
                    &standing.machine,
                    cause,
                    now,
                ));
            }
        }
    }
    alerts
}

/// For the audit log: what has changed among the settings that a verdict depends on.
fn differences(old: &Clinic, new: &Clinic) -> Vec<String> {
    let changed = |part: &str, list: fn(&Clinic) -> Vec<String>| {
        format!(
            "{part} from [{}] to [{}]",
            list(old).join(", "),
            list(new).join(", ")
        )
    };
    let mut differences = Vec::new();
    if old.sample_share != new.sample_share {
        differences.push(format!(
            "sample share from {} to {}",
            old.sample_share, new.sample_share
        ));
    }
    if differs_as_typed(&old.machines, &new.machines) {
        differences.push(changed("machines", machine_names));
    }
    if differs_as_typed(&old.criteria, &new.criteria) {
        differences.push(changed("criteria", criteria_with_limits));
    }
    if differs_as_typed(&old.always_measure, &new.always_measure) {
        differences.push(changed("rules", rule_names));
    }
    differences
}

fn machine_names(clinic: &Clinic) -> Vec<String> {
    let names = clinic.machines.iter().flat_map(|machine| machine.names());
    names.map(ToString::to_string).collect()
}

fn criteria_with_limits(clinic: &Clinic) -> Vec<String> {
    let mut criteria = Vec::new();
    for listed in &clinic.criteria {
        criteria.push(format!(
            "{} {}/{}",
            listed.criterion,
            listed.action_limit.0,
            listed.tolerance_limit().0
        ));
    }
    criteria
}

fn rule_names(clinic: &Clinic) -> Vec<String> {
    clinic
        .always_measure
        .iter()
        .map(|rule| rule.name.clone())
        .collect()
}
