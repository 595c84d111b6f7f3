//! All that is stored of one patient.
//!
//! Erasing cannot be undone, so a plan is theirs only if it has exactly their id. A result or a log
//! that could as well be of a patient who stays, stays.

use std::collections::BTreeSet;

use crate::app::base::Result;
use crate::app::facts::{assessment_in, plans_named_by};
use crate::domain::plan::Identity;
use crate::domain::time::Place;
use crate::formats::dicom::rtplan;
use crate::formats::sheets::is_written_as;
use crate::qa::logs::{Stated, possible_patient_ids};
use crate::qa::verdict::ReasonCode;
use crate::store::erasure::Names;
use crate::store::format::logs::{UNMATCHED_LOGS, UnmatchedLog, WAITING_LOGS, WaitingLog};
use crate::store::format::{
    Content, FETCHED, JOBS, PlanRecord, Report, Term, WAITING, WaitingResult,
};
use crate::store::{Records, search};

#[derive(Default)]
pub struct Holdings {
    /// Empty for a plan or a result that states none.
    pub id: String,
    pub names: BTreeSet<String>,
    pub plans: Vec<PlanRecord>,
    /// The plans that are received and not yet assessed.
    pub queued: Vec<Place>,
    /// The plans that an archive has sent, and that are not yet settled.
    pub fetched: Vec<Place>,
    pub waiting_results: Vec<WaitingResult>,
    pub waiting_logs: Vec<WaitingLog>,
    pub listed_logs: Vec<(Place, UnmatchedLog)>,
}

/// What is not stored under any patient. It has no index by patient, so it is read once for many.
pub struct Unfiled {
    /// Each with what its file says now, which may be whole again if the plan was sent anew.
    nameless: Vec<(PlanRecord, Identity)>,
    queued: Vec<(Place, Identity)>,
    fetched: Vec<(Place, Identity)>,
    pub waiting_results: Vec<WaitingResult>,
    waiting_logs: Vec<WaitingLog>,
    listed_logs: Vec<(Place, UnmatchedLog)>,
}

impl Unfiled {
    pub fn read(records: &Records) -> Result<Self> {
        let identity_in = |object| -> Result<Identity> {
            // A damaged file may still name the patient.
            let file = records.objects.get_unchecked(object)?.unwrap_or_default();
            Ok(rtplan::read_identity(&file))
        };
        let mut nameless = Vec::new();
        for plan in nameless_plans(records)? {
            let identity = identity_in(plan.object)?;
            nameless.push((plan, identity));
        }
        let mut queued = Vec::new();
        for entry in records.entries(JOBS) {
            let (place, job) = entry?;
            queued.push((place, identity_in(job.object)?));
        }
        let mut fetched = Vec::new();
        for entry in records.entries(FETCHED) {
            let (place, copy) = entry?;
            match (copy.content, copy.object) {
                (Content::New(plan), _) => fetched.push((
                    place,
                    Identity {
                        patient_id: plan.patient_id,
                        patient_name: plan.patient_name,
                        ..Identity::default()
                    },
                )),
                (_, Some(object)) => fetched.push((place, identity_in(object)?)),
                (_, None) => {}
            }
        }
        Ok(Self {
            nameless,
            queued,
            fetched,
            waiting_results: records.all(WAITING)?,
            waiting_logs: records.all(WAITING_LOGS)?,
            listed_logs: records.entries(UNMATCHED_LOGS).collect::<Result<_, _>>()?,
        })
    }
}

impl Holdings {
    /// `id` is not empty.
    pub fn of(records: &Records, unfiled: &Unfiled, id: &str) -> Result<Self> {
        let mut plans = plans_with_any_case_of(records, id)?;
        plans.retain(|plan| plan.patient_id.trim() == id);
        let mut holdings = Self::of_plans(records, id, plans);
        for (plan, identity) in &unfiled.nameless {
            if identity.patient_id.trim() == id {
                holdings.plans.push(plan.clone());
                holdings.names.insert(identity.patient_name.clone());
            }
        }
        for (arrivals, places) in [
            (&unfiled.queued, &mut holdings.queued),
            (&unfiled.fetched, &mut holdings.fetched),
        ] {
            for (place, identity) in arrivals {
                if identity.patient_id.trim() == id {
                    places.push(*place);
                    holdings.names.insert(identity.patient_name.clone());
                }
            }
        }

        let ids = [holdings.id.clone()];
        let names = Names::of(records, &ids, []);
        for waiting in &unfiled.waiting_results {
            if holdings.has_result(records, &names, waiting)? {
                holdings.waiting_results.push(waiting.clone());
            }
        }
        for log in &unfiled.waiting_logs {
            if holdings.has_log(records, &log.stated)? {
                holdings.waiting_logs.push(log.clone());
            }
        }
        for (place, listed) in &unfiled.listed_logs {
            let stated = Stated {
                name: listed.file.clone(),
                ..Stated::default()
            };
            let mut waiting = holdings.waiting_logs.iter();
            if waiting.any(|log| log.log == listed.log) || holdings.has_log(records, &stated)? {
                holdings.listed_logs.push((*place, listed.clone()));
            }
        }
        Ok(holdings)
    }

    pub fn of_plans(records: &Records, id: &str, plans: Vec<PlanRecord>) -> Self {
        let mut names = BTreeSet::new();
        for plan in &plans {
            names.insert(plan.patient_name.clone());
            // A plan may have been sent again under a corrected name.
            for report in plan.reports.iter().rev().skip(1) {
                let assessment = assessment_in(records, report).ok();
                names.extend(assessment.map(|earlier| earlier.identity.patient_name));
            }
        }
        Self {
            id: id.into(),
            names,
            plans,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.plans.is_empty()
            && self.queued.is_empty()
            && self.fetched.is_empty()
            && self.waiting_results.is_empty()
            && self.log_count() == 0
    }

    /// Of those that have no plan.
    pub fn log_count(&self) -> usize {
        let waiting = self.waiting_logs.iter().map(|waiting| waiting.log);
        let listed = self.listed_logs.iter().map(|(_, listed)| listed.log);
        BTreeSet::from_iter(waiting.chain(listed)).len()
    }

    fn has_result(&self, records: &Records, id: &Names, waiting: &WaitingResult) -> Result<bool> {
        let row = &waiting.row;
        if row.patient_id.trim() == self.id {
            return Ok(true);
        }
        let may_be_theirs = if row.patient_id.is_empty() {
            let start = row.psqa_id.to_lowercase();
            let is_named = |plan: &PlanRecord| {
                (!start.is_empty() && plan.id.to_string().starts_with(&start))
                    || plan.sop_instance_uid == row.sop_instance_uid
                        && !row.sop_instance_uid.is_empty()
            };
            self.plans.iter().any(is_named) || id.are_in(&waiting.source)
        } else {
            is_written_as(&self.id, &row.patient_id)
        };
        if !may_be_theirs {
            return Ok(false);
        }
        let is_of_another = |plan: &PlanRecord| {
            plan.patient_id.trim() != self.id
                && (row.patient_id.is_empty() || is_written_as(&plan.patient_id, &row.patient_id))
        };
        Ok(!plans_named_by(records, row)?.iter().any(is_of_another))
    }

    fn has_log(&self, records: &Records, stated: &Stated) -> Result<bool> {
        let ids = possible_patient_ids(stated);
        let has_uid = |plan: &PlanRecord| stated.plan_uid.as_ref() == Some(&plan.sop_instance_uid);
        let may_be_theirs = ids
            .iter()
            .any(|id| id.trim().eq_ignore_ascii_case(&self.id))
            || (stated.patient_id.is_none() && self.plans.iter().any(has_uid));
        if !may_be_theirs {
            return Ok(false);
        }
        for id in ids.into_iter().filter(|id| id.trim() != self.id) {
            let plans = plans_with_any_case_of(records, id)?;
            if plans.iter().any(|plan| plan.patient_id.trim() != self.id) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Those that were set aside before their names were read. One that crashed the node is left out,
/// since reading it could do so again.
fn nameless_plans(records: &Records) -> Result<Vec<PlanRecord>> {
    let has_crashed = |report: &Report| {
        let reasons = assessment_in(records, report).map_or(Vec::new(), |it| it.reasons);
        reasons
            .iter()
            .any(|reason| reason.code == ReasonCode::InternalError)
    };
    let mut plans = search::plans_with(records, &Term::uid(""))?;
    plans.retain(|plan| plan.patient_id.is_empty() && !plan.reports.iter().any(has_crashed));
    Ok(plans)
}

fn plans_with_any_case_of(records: &Records, id: &str) -> Result<Vec<PlanRecord>> {
    match PlanRecord::key_of_patient(id) {
        Some(key) => Ok(search::plans_with(records, &Term::patient(key))?),
        None => Ok(Vec::new()),
    }
}
