//! Assessing a plan again. Signing it off and ordering its measurement are in `qa_records`.

use serde::{Deserialize, Serialize};

use super::summary::PlanSummary;
use crate::app::base::{App, Op, Result, audit, plan_record, sign};
use crate::app::facts::{Outlook, current_plan};
pub use crate::app::qa_records::ReviewPlan;
use crate::app::reporting::Assessor;
use crate::domain::time::Moment;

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
