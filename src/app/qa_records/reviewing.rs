//! A physicist's word on a plan: signing it off, or ordering its measurement.

use serde::{Deserialize, Serialize};

use super::gathering::PlanHistory;
use super::issuing::{freeze, note_outdated_records};
use crate::app::base::refusals::qa_records::QaRecordRefusal;
use crate::app::base::{App, News, Op, Refusal, Result, audit, sign_with_reason};
use crate::app::consequences::follow_up;
use crate::app::facts::{Outlook, current_plan, latest_order_in};
use crate::app::reporting::{Assessor, refresh_and_put_plan};
use crate::domain::time::Moment;
use crate::qa::clearance::Signature;
use crate::qa::record::{QaRecord, Seen};
use crate::store::Change;
use crate::store::format::{CONSEQUENCES_DUE, ORDERS, Order, PlanRecord, Review};

/// A sign-off takes a plan off the list to measure and issues its QA record, and never changes its
/// verdict. An order supersedes an all-clear.
#[derive(Serialize, Deserialize)]
pub struct ReviewPlan {
    pub id: String,
    pub orders_measurement: bool,
    /// The report that the physicist has read, counted from 1; by default the current one.
    pub report: Option<usize>,
    pub by: String,
    pub why: String,
}

/// The same from a page. It is refused if anything has happened to the plan since the page was
/// made.
#[derive(Serialize, Deserialize)]
pub struct ReviewSeenPlan {
    pub review: ReviewPlan,
    pub seen: Seen,
}

impl Op for ReviewPlan {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        self.run_unless_stale(app, None, now)
    }
}

impl Op for ReviewSeenPlan {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        self.review.run_unless_stale(app, Some(self.seen), now)
    }
}

impl ReviewPlan {
    fn run_unless_stale(self, app: &App, seen: Option<Seen>, now: Moment) -> Result<Vec<News>> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let (plan, _) = current_plan(&app.store, &self.id)?;
        let assessor = Assessor::new(app, now)?;
        refuse_if_stale(&change, &assessor.outlook, &plan, seen)?;

        let mut news = Vec::new();
        if self.orders_measurement {
            // An order errs towards measuring, so it is taken whichever report was read.
            news = order_measurement(&mut change, &assessor, plan, signature)?;
        } else {
            let current = plan.reports.len();
            if let Some(read) = self.report.filter(|&read| read != current) {
                return Err(Refusal::StaleReport { current, read }.into());
            }
            sign_off(&mut change, &assessor.outlook, plan, signature)?;
            news.push(News::SignedOff);
        }
        app.commit(change)?;

        news.extend(follow_up(app, now)?);
        note_outdated_records(app, now)?;
        Ok(news)
    }
}

pub(super) fn refuse_if_stale(
    change: &Change,
    outlook: &Outlook,
    plan: &PlanRecord,
    seen: Option<Seen>,
) -> Result<()> {
    let Some(seen) = seen else {
        return Ok(());
    };
    let latest = PlanHistory::of(change.committed(), outlook, plan)?.latest()?;
    match latest.since(seen) {
        Some(cause) => Err(QaRecordRefusal::Stale(cause).into()),
        None => Ok(()),
    }
}

fn sign_off(
    change: &mut Change,
    outlook: &Outlook,
    mut plan: PlanRecord,
    signature: Signature,
) -> Result<()> {
    let records = change.committed();
    let signed = Seen {
        report: plan.reports.len(),
        place: records.next_place()?,
    };
    let record = QaRecord {
        sign_off: Some(signature.clone()),
        ..PlanHistory::of(records, outlook, &plan)?.unsigned_record(signature.at)?
    };
    let detail = format!("report {}", signed.report);
    audit(change, &signature, "signed off", plan.id, detail)?;

    plan.review = Some(Review {
        orders_measurement: false,
        signature,
        place: signed.place,
        report: signed.report,
    });
    let order = latest_order_in(change, &plan)?;
    refresh_and_put_plan(change, outlook, &mut plan, order.as_ref())?;
    freeze(change, &outlook.settings, &plan, &record, signed)
}

/// The new report comes in the same change, so that no crash leaves the order beside an all-clear.
pub(super) fn order_measurement(
    change: &mut Change,
    assessor: &Assessor,
    mut plan: PlanRecord,
    signature: Signature,
) -> Result<Vec<News>> {
    audit(change, &signature, "ordered a measurement", plan.id, "")?;
    let order = Order {
        signature: signature.clone(),
        place: change.committed().next_place()?,
    };
    for kin in plan.kin_and_replans() {
        change.put(ORDERS, kin, &order)?;
    }
    change.push(CONSEQUENCES_DUE, &plan.id)?;

    plan.review = Some(Review {
        orders_measurement: true,
        signature,
        place: order.place,
        report: plan.reports.len(),
    });
    refresh_and_put_plan(change, &assessor.outlook, &mut plan, Some(&order))?;

    let mut news = vec![News::MeasurementOrdered];
    if assessor.report_again(change, &plan)?.is_some() {
        news.push(News::ReportSuperseded);
    }
    Ok(news)
}
