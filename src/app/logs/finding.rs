//! The stored plan, and the revision of it, that a log is of.

use super::checking::{Compared, ReadLog};
use crate::app::base::Result;
use crate::formats::dicom::rtplan;
use crate::qa::logs::{
    Candidate, Deviation, Found, PlannedBeam, Stated, Tolerances, Unchecked, find_plan,
    possible_patient_ids,
};
use crate::qa::verdict::Verdict;
use crate::store::format::{CURRENT, PlanRecord, Term};
use crate::store::{Records, StoreError, search};

/// A log that differs from the current revision is tried against so many others.
const MOST_OTHER_REVISIONS: usize = 5;

/// A log's fields, compared with one revision of a plan.
pub struct Match {
    pub record: PlanRecord,
    pub beams: Vec<PlannedBeam>,
    pub fields: Vec<Compared>,
}

pub enum Search {
    Found(Match),
    /// The log has another UID, but the patient and label of a cleared plan from which it departs.
    /// So it counts against that plan, and still waits for its own.
    Impostor(Match),
    NotFound(Unchecked),
}

/// The plans with the log's UID, and those of its patient, oldest first.
pub fn candidates(records: &Records, stated: &Stated) -> Result<Vec<PlanRecord>> {
    let mut terms = Vec::from_iter(stated.plan_uid.as_deref().map(Term::uid));
    let ids = possible_patient_ids(stated).into_iter();
    terms.extend(
        ids.filter_map(PlanRecord::key_of_patient)
            .map(Term::patient),
    );
    let mut plans = Vec::new();
    for term in &terms {
        plans.extend(search::plans_with(records, term)?);
    }
    plans.sort_by(|a, b| a.order.cmp(&b.order));
    plans.dedup_by_key(|plan| plan.id);
    Ok(plans)
}

pub fn search(
    records: &Records,
    read: &ReadLog,
    plans: &[PlanRecord],
    tolerances: &Tolerances,
) -> Result<Search> {
    let candidates: Vec<Candidate> = plans.iter().map(candidate).collect();
    let field_names = Vec::from_iter(read.log.fields.iter().map(|field| field.name.as_str()));
    let found = match find_plan(&read.log.stated, &field_names, &candidates) {
        Ok(found) => found,
        Err(why) => return Ok(Search::NotFound(why)),
    };
    let (Found::Plan(lineage) | Found::Namesake(lineage)) = found;

    // The revision that was last reported comes last.
    let reported = records.get(CURRENT, lineage)?;
    let mut revisions: Vec<&PlanRecord> = plans.iter().filter(|it| it.lineage == lineage).collect();
    revisions.sort_by_key(|plan| Some(plan.id) == reported);
    let Some((current, others)) = revisions.split_last() else {
        return Ok(Search::NotFound(Unchecked::NoPlan));
    };
    let mut with_current = Match::of(records, read, current, tolerances)?;
    if let Found::Namesake(_) = found {
        return Ok(as_a_namesake(with_current));
    }

    if !with_current.was_meant() {
        for other in others.iter().rev().take(MOST_OTHER_REVISIONS) {
            let with_other = Match::of(records, read, other, tolerances)?;
            if !with_other.was_meant() {
                continue;
            }
            if !was_reported_before(current, read) {
                return Ok(Search::Found(with_other));
            }
            with_current.blame_other_revision();
            break;
        }
    }
    Ok(Search::Found(with_current))
}

fn candidate(plan: &PlanRecord) -> Candidate<'_> {
    Candidate {
        lineage: plan.lineage,
        sop_instance_uid: &plan.sop_instance_uid,
        patient_id: &plan.patient_id,
        label: &plan.plan_label,
        is_superseded: plan.superseded,
    }
}

/// A plan that is measured has verification plans, which often share its label and may differ from
/// it on purpose. A cleared one should have none.
fn as_a_namesake(mut found: Match) -> Search {
    let departs = |field: &Compared| field.beam_number.is_some() && field.part.check.departs();
    if found.record.verdict() != Some(Verdict::LowRisk) || !found.fields.iter().any(departs) {
        return Search::NotFound(Unchecked::OtherUid);
    }
    found.fields.retain(departs);
    for field in &mut found.fields {
        field.part.check.unchecked.push(Unchecked::OtherUid);
    }
    Search::Impostor(found)
}

/// Whether the plan had its first report when the log was written.
pub fn was_reported_before(plan: &PlanRecord, read: &ReadLog) -> bool {
    let first = plan.reports.first();
    first.is_some_and(|report| report.issue.at.naive_local() <= read.time)
}

/// The inner error says why no beam can be read.
pub fn stored_beams(
    records: &Records,
    record: &PlanRecord,
) -> Result<Result<Vec<PlannedBeam>, Unchecked>> {
    let beams = match records.objects.get(record.object) {
        Ok(file) => rtplan::read_each_beam(&file).map_err(|why| why.to_string()),
        Err(StoreError::Damaged(how)) => Err(how),
        Err(error) => return Err(error.into()),
    };
    Ok(beams.map_err(Unchecked::UnreadableBeam))
}

impl Match {
    fn of(
        records: &Records,
        read: &ReadLog,
        record: &PlanRecord,
        tolerances: &Tolerances,
    ) -> Result<Self> {
        let beams = stored_beams(records, record)?;
        Ok(Self {
            record: record.clone(),
            fields: read.compare(beams.as_deref().map_err(Clone::clone), tolerances),
            beams: beams.unwrap_or_default(),
        })
    }

    /// Whether the machine meant to deliver this very revision.
    fn was_meant(&self) -> bool {
        let mut fields = self.fields.iter();
        fields.all(|field| field.part.check.meant_the_plan())
    }

    fn blame_other_revision(&mut self) {
        for field in &mut self.fields {
            let check = &mut field.part.check;
            if !check.meant_the_plan() {
                check.deviations.insert(0, Deviation::OtherRevision);
            }
        }
    }
}
