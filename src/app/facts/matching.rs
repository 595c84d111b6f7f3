//! Which plans a result might be of, and which waiting results might be a plan's.

use std::collections::BTreeSet;

use crate::app::base::Result;
use crate::domain::clinic::Clinic;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::sheets::{Entry, KnownPlan, Matcher, Row, loose_patient_id};
use crate::qa::verdict::Verdict;
use crate::store::format::{AWAITED, PLANS, PlanRecord, Term, WAITING, WaitingResult};
use crate::store::{Records, search};

/// For rows that name more patients than this, reading all plans is quicker than looking each up.
const MOST_LOOKED_UP: usize = 500;
/// DICOM's limit for a patient's id.
const LONGEST_PATIENT_ID: usize = 64;

pub fn known_plan(record: PlanRecord) -> KnownPlan {
    let verdict = record.verdict();
    KnownPlan {
        id: record.id,
        sop_instance_uid: record.sop_instance_uid,
        patient_id: record.patient_id,
        label: record.plan_label,
        name: record.plan_name,
        date: record.plan_date,
        verification: record.verification,
        is_reported: verdict.is_some(),
        is_cleared: verdict == Some(Verdict::LowRisk) && !record.superseded,
        machine: record.machine.unwrap_or_default(),
        beams: record.beams,
    }
}

/// What a row or an entry says of its plan. Any of them may be empty.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlanNames<'a> {
    psqa_id: &'a str,
    sop_instance_uid: &'a str,
    patient_id: &'a str,
}

impl<'a> PlanNames<'a> {
    fn in_row(row: &'a Row) -> Self {
        Self {
            psqa_id: &row.psqa_id,
            sop_instance_uid: &row.sop_instance_uid,
            patient_id: &row.patient_id,
        }
    }

    fn in_entry(entry: &'a Entry) -> Self {
        Self {
            psqa_id: &entry.psqa_id,
            sop_instance_uid: &entry.sop_instance_uid,
            patient_id: &entry.patient_id,
        }
    }
}

/// For all plans that these rows could be matched to, or could put in doubt.
pub fn matcher_for_rows<'a, 'b>(
    records: &Records,
    rows: impl IntoIterator<Item = &'b Row>,
    clinic: &'a Clinic,
    now: Moment,
) -> Result<Matcher<'a>> {
    let plans = plans_for_rows(records, rows)?;
    Ok(Matcher::new(plans, clinic, now.date_naive()))
}

/// At least the plans that these rows name. One may come twice.
pub fn plans_for_rows<'a>(
    records: &Records,
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<Vec<KnownPlan>> {
    candidates(records, rows.into_iter().map(PlanNames::in_row))
}

/// For all plans that these entries could be matched to.
pub fn matcher_for_entries<'a>(
    records: &Records,
    entries: &[Entry],
    clinic: &'a Clinic,
    now: Moment,
) -> Result<Matcher<'a>> {
    let plans = candidates(records, entries.iter().map(PlanNames::in_entry))?;
    Ok(Matcher::new(plans, clinic, now.date_naive()))
}

fn candidates<'a>(
    records: &Records,
    names: impl Iterator<Item = PlanNames<'a>>,
) -> Result<Vec<KnownPlan>> {
    let different: BTreeSet<PlanNames> = names.collect();
    let patients = different
        .iter()
        .filter(|names| !names.patient_id.is_empty());
    let mut plans = Vec::new();
    if patients.count() > MOST_LOOKED_UP {
        for entry in records.entries(PLANS) {
            plans.push(known_plan(entry?.1));
        }
    } else {
        for names in different {
            plans.extend(plans_with(records, names)?.into_iter().map(known_plan));
        }
    }
    Ok(plans)
}

/// The plans with the row's id, its UID or its patient, in that order. One may come twice.
pub fn plans_named_by(records: &Records, row: &Row) -> Result<Vec<PlanRecord>> {
    plans_with(records, PlanNames::in_row(row))
}

fn plans_with(records: &Records, names: PlanNames) -> Result<Vec<PlanRecord>> {
    let mut plans = Vec::new();
    if !names.psqa_id.is_empty() {
        for entry in records.entries_starting_with(PLANS, &names.psqa_id.to_lowercase()) {
            plans.push(entry?.1);
        }
    }
    if !names.sop_instance_uid.is_empty() {
        let term = Term::uid(names.sop_instance_uid);
        plans.extend(search::plans_with(records, &term)?);
    }
    for id in spellings_of_patient_id(names.patient_id) {
        if let Some(key) = PlanRecord::key_of_patient(&id) {
            plans.extend(search::plans_with(records, &Term::patient(key))?);
        }
    }
    Ok(plans)
}

/// Every id that has the same [`loose_patient_id`], letter case apart. The index has ids as the
/// plans spell them, and a spreadsheet drops a number's leading zeros.
fn spellings_of_patient_id(in_row: &str) -> Vec<String> {
    let loose = loose_patient_id(in_row);
    let is_number = !loose.is_empty() && loose.bytes().all(|byte| byte.is_ascii_digit());
    if !is_number {
        return vec![loose];
    }
    let mut spellings = Vec::new();
    for width in loose.len()..=LONGEST_PATIENT_ID.max(loose.len()) {
        spellings.push(format!("{loose:0>width$}"));
        spellings.push(format!("{loose:0>width$}.0"));
    }
    spellings
}

/// The key under which a result waits for a plan of this patient.
pub fn awaited_patient(patient_id: &str) -> Option<Digest> {
    let id = loose_patient_id(patient_id);
    if id.is_empty() {
        return None;
    }
    Some(Digest::of_parts(["patient", &id]))
}

/// The key under which a result waits for the plan with this SOP Instance UID.
pub fn awaited_uid(uid: &str) -> Option<Digest> {
    if uid.is_empty() {
        return None;
    }
    Some(Digest::of_parts(["uid", uid]))
}

/// The waiting results that might be of this patient's plan, in the order of their entry.
pub fn waiting_for(
    records: &Records,
    patient_id: &str,
    sop_instance_uid: &str,
) -> Result<Vec<WaitingResult>> {
    let keys = [awaited_patient(patient_id), awaited_uid(sop_instance_uid)];
    let mut waiting = Vec::new();
    for key in keys.iter().flatten() {
        for id in records.all_under(AWAITED, key)? {
            waiting.extend(records.get(WAITING, id)?);
        }
    }
    waiting.sort_by_key(|result| result.entered.place);
    waiting.dedup_by_key(|result| result.id);
    Ok(waiting)
}

/// Whether a result that might be this plan's failure is waiting.
pub fn has_waiting_failure(records: &Records, plan: &PlanRecord, clinic: &Clinic) -> Result<bool> {
    let name = plan.name_in_plan();

    for waiting in waiting_for(records, &plan.patient_id, &plan.sop_instance_uid)? {
        // A person has said that such a result is not this plan's.
        let is_disowned = waiting.voided_from == Some(plan.id);
        if !is_disowned && waiting.row.might_fail(clinic.criteria_for_plan(&name)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// By the criteria of any machine.
pub fn waiting_that_might_fail(records: &Records, clinic: &Clinic) -> Result<Vec<WaitingResult>> {
    let mut waiting = Vec::new();
    for entry in records.entries(WAITING) {
        let (_, result) = entry?;
        if result.row.might_fail(&clinic.criteria) {
            waiting.push(result);
        }
    }
    Ok(waiting)
}

/// The id of each waiting failure, with every plan that it might be of.
pub fn waiting_failures(
    records: &Records,
    clinic: &Clinic,
    now: Moment,
) -> Result<Vec<(Digest, PlanId)>> {
    let waiting = waiting_that_might_fail(records, clinic)?;
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let rows = waiting.iter().map(|result| &result.row);
    let matcher = matcher_for_rows(records, rows, clinic, now)?;
    let mut failures = Vec::new();
    for result in waiting {
        for plan in matcher.plans_in_doubt(&result.row) {
            failures.push((result.id, plan.id));
        }
    }
    Ok(failures)
}
