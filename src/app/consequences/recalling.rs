//! Replacing low-risk reports that no longer hold.

use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, News, OpError, Result, differs_as_typed};
use crate::app::facts::{Outlook, basis_of, is_superseded, latest_order, pending_deliveries};
use crate::app::reporting::Assessor;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::qa::verdict::{Assessment, RULES, Verdict};
use crate::store::format::{CLEARANCES, PLANS, PlanRecord, Report};
use crate::store::{Records, StoreError};

/// Assesses a plan again if its current report says "low risk". Gives the new report, if any.
pub fn correct_report(app: &App, plan: PlanId, now: Moment) -> Result<Option<Report>> {
    let mut change = app.store.change();
    let Some(record) = change.get(PLANS, plan)? else {
        return Ok(None);
    };
    if record.verdict() != Some(Verdict::LowRisk) || is_superseded(&app.store, &record)? {
        return Ok(None);
    }
    let report = Assessor::new(app, now)?.report_again(&mut change, &record)?;
    app.commit(change)?;
    Ok(report)
}

/// The news of an attempt to replace a plan's report. Damage becomes an alert instead of an error,
/// so that one plan's damaged files do not leave the other plans' all-clears standing.
pub fn news_or_alert(
    app: &App,
    plan: PlanId,
    outcome: Result<Option<Report>>,
    now: Moment,
) -> Result<Option<News>> {
    match outcome {
        Ok(Some(report)) => Ok(Some(News::NewReport {
            plan,
            verdict: report.verdict,
        })),
        Ok(None) => Ok(None),
        Err(OpError::Store(StoreError::Damaged(how))) => {
            let mut change = app.store.change();
            let news = raise(&mut change, catalogue::report_in_doubt(plan, &how, now))?;
            app.commit(change)?;
            Ok(news)
        }
        Err(error) => Err(error),
    }
}

/// The last gate before a low-risk report goes out.
pub fn still_clears(app: &App, assessment: &Assessment, now: Moment) -> Result<bool> {
    let records = &app.store;
    let Some(record) = records.get(PLANS, assessment.id)? else {
        return Ok(false);
    };
    let assessor = Assessor::new(app, now)?;
    let outlook = &assessor.outlook;

    for opinion in assessment.charted_models() {
        let Some(summary) = outlook.summary(opinion.model) else {
            return Ok(false);
        };
        if !outlook
            .standing(summary, &record.name_in_plan(), now)
            .may_clear()
        {
            return Ok(false);
        }
    }

    let order = latest_order(records, &record)?;
    if assessment.is_outdated_by(&basis_of(records, outlook, &record, None, order)?) {
        return Ok(false);
    }

    // Under other settings, or the rules of an earlier version, only a new assessment can tell.
    if differs_as_typed(outlook.clinic(), &assessment.basis.clinic)
        || assessment.basis.rules < RULES
    {
        let reading = rtplan::read(&records.objects.get(record.object)?);
        return Ok(assessor.assess(records, &reading)?.verdict == Verdict::LowRisk);
    }
    Ok(true)
}

/// For when a model may have lost its right to clear plans. Gives how many reports were replaced.
pub fn replace_undelivered_clearances(app: &App, now: Moment) -> Result<usize> {
    let outlook = Outlook::of(app)?;
    let mut replaced = 0;
    for delivery in pending_deliveries(&app.store)? {
        let Some(record) = app.store.get(PLANS, delivery.plan)? else {
            continue;
        };
        let Some(report) = record.reports.last() else {
            continue;
        };
        let is_current_clearance =
            report.issue.uuid == delivery.report && report.verdict == Verdict::LowRisk;
        if is_current_clearance && has_lost_a_model(&app.store, &outlook, &record, now)? {
            let outcome = correct_report(app, record.id, now);
            if let Some(News::NewReport { .. }) = news_or_alert(app, record.id, outcome, now)? {
                replaced += 1;
            }
        }
    }
    Ok(replaced)
}

/// Whether a model that has cleared the plan may no longer clear on its machine.
fn has_lost_a_model(
    records: &Records,
    outlook: &Outlook,
    record: &PlanRecord,
    now: Moment,
) -> Result<bool> {
    for model in &outlook.models {
        if let Some(clearance) = records.get(CLEARANCES, (model.record.id, record.id))?
            && !outlook
                .standing(&model.summary, &clearance.machine, now)
                .may_clear()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
