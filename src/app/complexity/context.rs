//! Loads what a report tells of a plan beside its verdict.

use crate::app::base::Result;
use crate::app::facts::{Outlook, assessment_in};
use crate::domain::plan::{PlanId, Reading};
use crate::metrics::GroupMetrics;
use crate::metrics::pictures::HardSpot;
use crate::qa::complexity::{Complexity, Surroundings};
use crate::qa::verdict::{PlanContext, Predecessor};
use crate::store::Records;
use crate::store::format::PlanRecord;

/// `replaced` are the plans whose reports the new one supersedes. The plan itself may be one.
pub fn context_of(
    records: &Records,
    outlook: &Outlook,
    reading: &Reading,
    metrics: &[GroupMetrics],
    record: &PlanRecord,
    replaced: &[PlanRecord],
) -> Result<PlanContext> {
    let predecessor = predecessor(records, record, replaced);
    let replaced_id = predecessor.as_ref().map(|earlier| earlier.id);
    let plan = reading.plan.as_ref().ok();
    Ok(PlanContext {
        treatment_site: record.treatment_site(&outlook.settings.treatment_sites),
        complexity: rank_of(records, outlook, record, replaced_id)?,
        hard_spot: plan.and_then(|plan| HardSpot::of(plan, metrics)),
        predecessor,
    })
}

/// Among the plans that are stored now, without the one that it `replaced`.
pub fn rank_of(
    records: &Records,
    outlook: &Outlook,
    record: &PlanRecord,
    replaced: Option<PlanId>,
) -> Result<Option<Complexity>> {
    let Some(plan) = record.as_peer() else {
        return Ok(None);
    };
    let complexity = records.with_latest_peers(plan.summary.cohort, |cohort| {
        let surroundings = Surroundings {
            cohort,
            replaced,
            clinic: outlook.clinic(),
            sites: &outlook.settings.treatment_sites,
            purpose: outlook.purpose,
        };
        Complexity::of(&plan, &surroundings)
    })?;
    Ok(complexity)
}

/// None too if the earlier assessment cannot be read, which must not hold up the new one.
fn predecessor(
    records: &Records,
    record: &PlanRecord,
    replaced: &[PlanRecord],
) -> Option<Predecessor> {
    let earlier = replaced.iter().min_by_key(|plan| plan.superseded)?;
    let assessment = assessment_in(records, earlier.reports.last()?).ok()?;
    if earlier.id == record.id {
        // A plan that is reported again keeps the predecessor of its first report.
        return assessment.context.predecessor;
    }
    Some(Predecessor::of(&assessment))
}
