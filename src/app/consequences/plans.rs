//! What a plan's new result, void or order means for its own report and those of its relatives.

use std::collections::BTreeMap;

use super::models::review_models;
use super::recalling::news_or_alert;
use crate::app::base::{App, News, Result};
use crate::app::facts::{Outlook, assessment_in, basis_of, is_superseded, latest_order};
use crate::app::reporting::{Assessor, refresh_and_put_plan};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::clearance::{Attempt, results};
use crate::store::format::{CONSEQUENCES_DUE, PLANS, PlanRecord, Report, Term};
use crate::store::{Records, search};

/// Draws the consequences that are due, also those that a crash cut short.
pub fn follow_up(app: &App, now: Moment) -> Result<Vec<News>> {
    let due = app
        .store
        .entries(CONSEQUENCES_DUE)
        .collect::<Result<Vec<_>, _>>()?;
    // The models come first, since a new report depends on their standing.
    let model_news = review_models(app, now)?;
    if due.is_empty() {
        return Ok(model_news);
    }

    let outlook = Outlook::of(app)?;
    let mut concerned = BTreeMap::new();
    for (_, plan) in &due {
        if let Some(record) = app.store.get(PLANS, plan)? {
            for relative in relatives(&app.store, &outlook, &record)? {
                concerned.insert(relative.id, relative);
            }
        }
    }

    let mut news = Vec::new();
    for record in concerned.values() {
        if !record.reports.is_empty() {
            let outcome = replace_outdated_report(app, &outlook, record.id, now);
            news.extend(news_or_alert(app, record.id, outcome, now)?);
        }
    }

    // Last, so that a crash leaves all of this to be done again.
    let mut change = app.store.change();
    for id in concerned.into_keys() {
        if let Some(mut record) = change.get(PLANS, id)? {
            let order = latest_order(&app.store, &record)?;
            refresh_and_put_plan(&mut change, &outlook, &mut record, order.as_ref())?;
        }
    }
    for (place, _) in due {
        change.remove(CONSEQUENCES_DUE, place);
    }
    app.commit(change)?;

    news.extend(model_news);
    Ok(news)
}

/// The plan, its revisions, its copies and its replans. If it has or had a bad result, all the
/// patient's plans, since any of them may share a beam with it.
fn relatives(records: &Records, outlook: &Outlook, record: &PlanRecord) -> Result<Vec<PlanRecord>> {
    let mut terms = Vec::new();
    terms.extend(record.likeness.map(Term::likeness));
    terms.extend(record.label_key().map(Term::label));
    if may_have_had_a_bad_result(&outlook.attempts(records, record)?) {
        terms.extend(record.patient_key().map(Term::patient));
    }
    let mut relatives = search::revisions(records, record.lineage)?;
    for term in &terms {
        relatives.extend(search::plans_with(records, term)?);
    }
    Ok(relatives)
}

/// A void result may have been a bad one, and a result without a limit may be one.
fn may_have_had_a_bad_result(attempts: &[Attempt]) -> bool {
    let is_unclear = |attempt: &Attempt| attempt.void.is_some() || attempt.limits.action.is_none();
    attempts.iter().any(is_unclear) || !results::bad_results(attempts, None).is_empty()
}

/// Gives the new report, if results or orders have outdated the plan's current one.
fn replace_outdated_report(
    app: &App,
    outlook: &Outlook,
    plan: PlanId,
    now: Moment,
) -> Result<Option<Report>> {
    let mut change = app.store.change();
    let records = change.committed();
    let Some(mut record) = change.get(PLANS, plan)? else {
        return Ok(None);
    };
    let Some(report) = record.reports.last().cloned() else {
        return Ok(None);
    };
    if is_superseded(records, &record)? {
        return Ok(None);
    }

    let order = latest_order(records, &record)?;
    refresh_and_put_plan(&mut change, outlook, &mut record, order.as_ref())?;
    let basis = basis_of(records, outlook, &record, None, order)?;
    // An assessment that cannot be read is made anew.
    if let Ok(old) = assessment_in(records, &report)
        && !old.is_outdated_by(&basis)
    {
        return Ok(None);
    }
    let report = Assessor::new(app, now)?.report_again(&mut change, &record)?;
    app.commit(change)?;
    Ok(report)
}
