//! A physicist's word on a plan: signing it off, ordering its measurement, or assessing it again.

use serde::{Deserialize, Serialize};

use super::summary::PlanSummary;
use crate::app::base::{
    App, News, Op, Refusal, Result, audit, plan_record, sign, sign_with_reason,
};
use crate::app::consequences::follow_up;
use crate::app::facts::{Outlook, current_plan, latest_order_in};
use crate::app::reporting::{Assessor, refresh_and_put_plan};
use crate::domain::time::Moment;
use crate::store::format::{CONSEQUENCES_DUE, ORDERS, Order, Review};

/// A sign-off takes a plan off the list to measure, and never changes its verdict. An order
/// supersedes an all-clear.
#[derive(Serialize, Deserialize)]
pub struct ReviewPlan {
    pub id: String,
    pub orders_measurement: bool,
    /// The report that the physicist has read, counted from 1; by default the current one.
    pub report: Option<usize>,
    pub by: String,
    pub why: String,
}

impl Op for ReviewPlan {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let (mut record, _) = current_plan(&app.store, &self.id)?;
        let current = record.reports.len();
        // An order errs towards measuring, so it is taken whichever report was read.
        if let Some(read) = self.report
            && read != current
            && !self.orders_measurement
        {
            return Err(Refusal::StaleReport { current, read }.into());
        }

        let place = app.store.next_place()?;
        let mut news = Vec::new();
        if self.orders_measurement {
            audit(
                &mut change,
                &signature,
                "ordered a measurement",
                record.id,
                "",
            )?;
            let order = Order {
                signature: signature.clone(),
                place,
            };
            for kin in record.kin_and_replans() {
                change.put(ORDERS, kin, &order)?;
            }
            change.push(CONSEQUENCES_DUE, &record.id)?;
            news.push(News::MeasurementOrdered);
        } else {
            audit(
                &mut change,
                &signature,
                "signed off",
                record.id,
                format!("report {current}"),
            )?;
            news.push(News::SignedOff);
        }
        record.review = Some(Review {
            orders_measurement: self.orders_measurement,
            signature,
            place,
            report: current,
        });

        let assessor = Assessor::new(app, now)?;
        let order = latest_order_in(&change, &record)?;
        refresh_and_put_plan(&mut change, &assessor.outlook, &mut record, order.as_ref())?;
        // In the same change, so that no crash leaves the order beside an all-clear.
        if self.orders_measurement && assessor.report_again(&mut change, &record)?.is_some() {
            news.push(News::ReportSuperseded);
        }
        app.commit(change)?;
        news.extend(follow_up(app, now)?);
        Ok(news)
    }
}

/// Under today's settings and models. Only another result gives another report.
#[derive(Serialize, Deserialize)]
pub struct Reassess {
    pub id: String,
    pub by: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reassessed {
    pub plan: PlanSummary,
    pub has_new_report: bool,
}

impl Op for Reassess {
    type Reply = Reassessed;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = app.store.change();
        let (record, old_report) = current_plan(&app.store, &self.id)?;
        let new_report = Assessor::new(app, now)?.report_again(&mut change, &record)?;
        let outcome = match &new_report {
            Some(report) => report.verdict.as_str(),
            None => "unchanged",
        };
        audit(&mut change, &signature, "reassessed", record.id, outcome)?;
        app.commit(change)?;

        let has_new_report = new_report.is_some();
        let report = new_report.unwrap_or(old_report);
        let record = plan_record(&app.store, record.id)?;
        let plan = PlanSummary::of(&app.store, &Outlook::of(app)?, &record, Some(&report))?;
        Ok(Reassessed {
            plan,
            has_new_report,
        })
    }
}
