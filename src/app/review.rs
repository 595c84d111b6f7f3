//! What a physicist looks at in a plan, and their word on it.

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, audit, refused, sign_with_reason};
use crate::domain::plan::Plan;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::qa::verdict::Assessment;
use crate::store::{ORDERS, Order, PlanRecord, Review, UNFOLLOWED};

const MOST_REVISIONS: usize = 6;

/// A sign-off takes a plan off the list to measure, and never changes its verdict. An order supersedes an all-clear.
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
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let (mut record, _) = ops.current_plan(&self.id)?;
        let report = record.reports.len();
        // An order errs towards measuring, so it is taken from any page.
        if let Some(read) = self
            .report
            .filter(|&read| read != report && !self.orders_measurement)
        {
            return Err(refused(format!(
                "the plan's current report is number {report}, not {read}. Read that one, and sign it off if you still agree"
            )));
        }
        let place = ops.store.next_place()?;
        if self.orders_measurement {
            audit(
                &mut change,
                &signature,
                "ordered a measurement",
                record.id,
                "",
            )?;
            for kin in record.kin_and_replans() {
                change.put(
                    ORDERS,
                    kin,
                    &Order {
                        signature: signature.clone(),
                        place,
                    },
                )?;
            }
            change.push(UNFOLLOWED, &record.id)?;
        } else {
            audit(
                &mut change,
                &signature,
                "signed off",
                record.id,
                format!("report {report}"),
            )?;
        }
        record.review = Some(Review {
            orders_measurement: self.orders_measurement,
            signature,
            place,
            report,
        });
        let order = ops.order_of(Some(&change), &record)?;
        let record =
            ops.put_with_its_state(&mut change, &ops.outlook()?, record, order.as_ref())?;
        // In the same change, so that no crash leaves the order beside an all-clear.
        let new_report = if self.orders_measurement {
            ops.report_again(&mut change, &record, now)?
        } else {
            None
        };
        ops.commit(change)?;
        let done = if self.orders_measurement {
            "The measurement is ordered."
        } else {
            "The plan is signed off."
        };
        Ok([
            Some(done),
            new_report.map(|_| "A new report supersedes the old one."),
        ]
        .into_iter()
        .flatten()
        .map(String::from)
        .chain(ops.follow_up(now)?)
        .collect())
    }
}

impl Ops {
    /// None if it was declined.
    pub fn stored_plan(&self, record: &PlanRecord) -> Result<Option<Plan>> {
        Ok(rtplan::read_plan(&self.store.objects.get(record.object)?)
            .ok()
            .map(|(_, plan)| plan))
    }

    /// The latest reported revisions of the plan, oldest first.
    pub fn assessed_revisions(&self, record: &PlanRecord) -> Result<Vec<Assessment>> {
        let revisions = self.revisions(record.lineage)?;
        let latest = revisions[revisions.len().saturating_sub(MOST_REVISIONS)..]
            .iter()
            .filter_map(|revision| revision.reports.last());
        latest.map(|report| self.assessment_in(report)).collect()
    }
}
