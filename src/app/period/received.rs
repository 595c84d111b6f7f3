//! What has become of a plan that belongs to the period.

use crate::app::base::Result;
use crate::app::facts::{Outlook, state_of};
use crate::app::logs::deliveries_of;
use crate::app::qa_records::has_standing_record;
use crate::qa::clearance::Attempt;
use crate::qa::period::{Course, ReceivedPlan};
use crate::qa::record::DoseCheck;
use crate::qa::verdict::Verdict;
use crate::store::Records;
use crate::store::format::PlanRecord;
use crate::store::format::qa_records::DOSE_CHECKS;

pub fn received_plan(
    records: &Records,
    outlook: &Outlook,
    plan: &PlanRecord,
) -> Result<ReceivedPlan> {
    let has_result = outlook.attempts(records, plan)?.iter().any(Attempt::counts);
    let is_low_risk = plan.verdict() == Some(Verdict::LowRisk);
    let state = state_of(records, outlook, plan)?;
    let dose_checks = records.all_under(DOSE_CHECKS, &plan.id)?;
    Ok(ReceivedPlan {
        is_imported: plan.reports.is_empty(),
        course: Course::of(state, has_result, plan.superseded, is_low_risk),
        has_dose_check: !dose_checks.is_empty(),
        has_failed_dose_check: dose_checks.iter().any(DoseCheck::has_failed),
        has_deviating_log: deliveries_of(records, plan)?.last_deviation().is_some(),
        has_signed_record: has_standing_record(records, outlook, plan)?,
    })
}
