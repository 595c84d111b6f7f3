//! What follows from changed settings.

use chrono::TimeDelta;

use super::recalling::{correct_report, news_or_alert};
use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, Result, audit, by_node, differs_as_typed};
use crate::app::facts::{Outlook, assessment_in, stored_plan};
use crate::domain::clinic::Clinic;
use crate::domain::time::Moment;
use crate::qa::clearance::{Cause, Signature, Stage};
use crate::qa::verdict::{self, Verdict};
use crate::store::format::{Alert, PLANS, PlanRecord, TAKEN_SETTINGS, TERMS, TakenSettings, Term};
use crate::store::{Change, Records};
use crate::system::settings::Settings;
use crate::system::settings::editing::differences;

/// Tighter settings reach the plans that were cleared within this time, since those may not have
/// been treated yet.
const JUST_CLEARED: TimeDelta = TimeDelta::days(14);
/// More plans than a clinic clears in that time.
const MOST_JUST_CLEARED: usize = 2000;
const AUDITED_AS: &str = "settings changed";

/// Audits what differs from the settings that were last in force, even if that was before a
/// restart, and draws the consequences.
pub fn heed_settings(app: &App, now: Moment) -> Result<()> {
    let mut change = app.store.change();
    // Read only now, since the console puts its settings in force within a change.
    let settings = app.settings();
    let by_node = by_node("", now);
    if let Some(taken) = change.get(TAKEN_SETTINGS, ())?
        && taken.text == settings.text
        && taken.clinic.sample_share != settings.clinic.sample_share
    {
        // The environment can set it.
        let (old, new) = (taken.clinic.sample_share, settings.clinic.sample_share);
        let detail = format!("sample share in force from {old} to {new}");
        audit(&mut change, &by_node, AUDITED_AS, "", detail)?;
    }
    audit_settings(&mut change, &by_node, &settings)?;
    app.commit(change)?;
    heed_audited_settings(app, now)
}

/// Puts down to `signature` all that differs from the text that was last audited.
pub fn audit_settings(change: &mut Change, signature: &Signature, new: &Settings) -> Result<()> {
    let clinic = match change.get(TAKEN_SETTINGS, ())? {
        Some(taken) if taken.text == new.text => return Ok(()),
        Some(taken) => {
            let differences = differences(&taken.text, &new.text);
            if !differences.is_empty() {
                audit(change, signature, AUDITED_AS, "", differences.join("; "))?;
            }
            // It stays until the consequences are drawn.
            taken.clinic
        }
        None => new.clinic.clone(),
    };
    let text = new.text.clone();
    Ok(change.put(TAKEN_SETTINGS, (), &TakenSettings { text, clinic })?)
}

/// Draws the consequences, if the settings that a verdict depends on have changed.
pub fn heed_audited_settings(app: &App, now: Moment) -> Result<()> {
    let clinic = app.settings().clinic.clone();
    let taken = app.store.get(TAKEN_SETTINGS, ())?;
    if taken.is_none_or(|taken| !differs_as_typed(&taken.clinic, &clinic)) {
        return Ok(());
    }
    recall_plans_just_cleared(app, &clinic, now)?;
    let alerts = alerts_on_stopped_machines(&Outlook::of(app)?, now);

    // Last, so that a crash leaves all of this to be done again.
    let mut change = app.store.change();
    for alert in alerts {
        raise(&mut change, alert)?;
    }
    if let Some(taken) = change.get(TAKEN_SETTINGS, ())? {
        change.put(TAKEN_SETTINGS, (), &TakenSettings { clinic, ..taken })?;
    }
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
