//! Sending a report again.

use serde::{Deserialize, Serialize};

use crate::{
    ops::{Op, Ops, Result, audit, plans::PlanSummary, refused, sign},
    time::Moment,
};

#[derive(Serialize, Deserialize)]
pub struct Resend {
    pub id: String,
    /// All that want it, if none is named.
    pub destination: Option<String>,
    pub by: String,
}

impl Op for Resend {
    type Reply = PlanSummary;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = ops.store.change();
        let (record, report) = ops.current_plan(&self.id)?;
        let assessment = ops.assessment_in(&report)?;
        if !assessment.identity.has_readable_patient_id() {
            return Err(refused(
                "this plan has no readable patient id, so its report could be misfiled. Correct the id and send the plan again",
            ));
        }
        let went_to: Vec<String> =
            ops.deliveries_of(record.id, &report)?.into_iter().map(|delivery| delivery.destination).collect();
        let gets_it = |destination: &crate::settings::Destination| match &self.destination {
            Some(name) => destination.name == *name,
            None => {
                went_to.contains(&destination.name) || destination.wants(assessment.machine.as_deref(), report.verdict)
            }
        };
        if ops.address(&mut change, &assessment, &report, gets_it, now)? == 0 {
            return Err(refused("no such destination takes this report; see [[destinations]] in the settings"));
        }
        audit(&mut change, &signature, "resent", record.id, self.destination.unwrap_or_default())?;
        ops.commit(change)?;
        ops.summary(&record, Some(&report))
    }
}
