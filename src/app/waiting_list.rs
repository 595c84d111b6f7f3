//! Putting a result on the waiting list and taking it off, with the index and the alert that go with it.

use super::{Ops, Result, alerts};
use crate::domain::clinic::Clinic;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::formats::sheets::{Matcher, Row, loose_patient_id};
use crate::qa::clearance::checks::RECENT;
use crate::store::{
    ALERTS, AWAITED, Alert, Change, PlanRecord, SETTLED, Settled, WAITING, WaitingResult,
};

const WAITING_FAILURE: &str = "waiting_failure";

fn patient_key(id: &str) -> Option<Digest> {
    let id = loose_patient_id(id);
    (!id.is_empty()).then(|| Digest::of_parts(["patient", &id]))
}

fn uid_key(uid: &str) -> Option<Digest> {
    (!uid.is_empty()).then(|| Digest::of_parts(["uid", uid]))
}

/// Gives the alert's text, if it is a failure that a cleared plan might have had.
pub(super) fn put(
    change: &mut Change,
    waiting: &WaitingResult,
    matcher: &Matcher,
    now: Moment,
) -> Result<Option<String>> {
    change.put(WAITING, waiting.id, waiting)?;
    change.remove(SETTLED, waiting.id);
    for key in &waiting.awaits {
        change.put(AWAITED, format!("{key}/{}", waiting.id), &waiting.id)?;
    }
    alert_if_it_fails(change, waiting, matcher, now)
}

fn alert_if_it_fails(
    change: &mut Change,
    waiting: &WaitingResult,
    matcher: &Matcher,
    now: Moment,
) -> Result<Option<String>> {
    let in_doubt = matcher.plans_in_doubt(&waiting.row);
    let cleared = in_doubt
        .iter()
        .find(|plan| plan.is_cleared && Some(plan.id) != waiting.voided_from);
    let Some(plan) = cleared.map(|plan| plan.id) else {
        return Ok(None);
    };
    let id = waiting.id.short();
    let text = format!(
        "The waiting result {id} fails, and its patient's plan {} is cleared. Run `psqa measurements assign {id} PLAN`, or discard it.",
        plan.short()
    );
    alerts::raise(change, WAITING_FAILURE, waiting.id, text, now)
}

/// It waits no more. Says so if that ends an alert.
pub(super) fn settle(
    change: &mut Change,
    waiting: &WaitingResult,
    how: Settled,
) -> Result<Option<String>> {
    change.put(SETTLED, waiting.id, &how)?;
    remove(change, waiting)
}

pub(super) fn remove(change: &mut Change, waiting: &WaitingResult) -> Result<Option<String>> {
    change.remove(WAITING, waiting.id);
    for key in &waiting.awaits {
        change.remove(AWAITED, format!("{key}/{}", waiting.id));
    }
    let Some(alert) = change.get(ALERTS, Alert::id_of(WAITING_FAILURE, waiting.id))? else {
        return Ok(None);
    };
    change.remove(ALERTS, alert.id);
    Ok(Some(format!(
        "Alert {}, of a waiting failure, has ended.",
        alert.id.short()
    )))
}

impl Ops {
    /// The row's own patient and UID and, if it is of a stored verification plan, the plans that that verifies.
    pub(super) fn awaited_by(&self, row: &Row, matcher: &Matcher) -> Result<Vec<Digest>> {
        let mut keys: Vec<Digest> = patient_key(&row.patient_id)
            .into_iter()
            .chain(uid_key(&row.sop_instance_uid))
            .collect();
        if let Some(measurement) = row
            .entry()
            .ok()
            .and_then(|entry| matcher.measurement(&entry).ok())
        {
            let verification = self.plan(&measurement.plan.to_string())?;
            let identity = rtplan::read_identity(
                &self
                    .store
                    .objects
                    .get(verification.object)
                    .unwrap_or_default(),
            );
            keys.extend(patient_key(&verification.patient_id));
            keys.extend(
                identity
                    .verified_plans
                    .iter()
                    .filter_map(|uid| uid_key(uid)),
            );
        }
        Ok(keys)
    }

    /// Whether a result that might be this plan's failure is waiting.
    pub(super) fn has_waiting_failure(&self, plan: &PlanRecord, clinic: &Clinic) -> Result<bool> {
        let name = plan.name_in_plan();
        let might_fail = |waiting: &WaitingResult| {
            waiting.voided_from != Some(plan.id)
                && waiting
                    .row
                    .might_fail(clinic.criteria_for(clinic.machine_name(name.as_str())))
        };
        Ok(self.waiting_for(plan)?.iter().any(might_fail))
    }

    /// A history's old failures often have no plan any more, and are no cause for concern.
    pub(super) fn count_recent_waiting_failures(&self, now: Moment) -> Result<usize> {
        let is_recent = |result: &&WaitingResult| {
            let measured = result.row.date.unwrap_or(result.entered.at.naive_local());
            now.naive_local() - measured <= RECENT
        };
        Ok(self
            .waiting_that_might_fail(&self.settings().clinic)?
            .iter()
            .filter(is_recent)
            .count())
    }

    /// By the criteria of any machine.
    fn waiting_that_might_fail(&self, clinic: &Clinic) -> Result<Vec<WaitingResult>> {
        let mut waiting = self.store.all(WAITING, "")?;
        waiting.retain(|result| result.row.might_fail(&clinic.criteria));
        Ok(waiting)
    }

    /// Each with every plan that it might be of.
    pub(super) fn waiting_failures(&self, now: Moment) -> Result<Vec<(Digest, PlanId)>> {
        let settings = self.settings();
        let waiting = self.waiting_that_might_fail(&settings.clinic)?;
        if waiting.is_empty() {
            return Ok(Vec::new());
        }
        let matcher = self.matcher([""], &settings.clinic, now)?;
        let mut failures = Vec::new();
        for result in waiting {
            failures.extend(
                matcher
                    .plans_in_doubt(&result.row)
                    .iter()
                    .map(|plan| (result.id, plan.id)),
            );
        }
        Ok(failures)
    }

    /// The waiting results that might be of this plan, in the order of their entry.
    pub(super) fn waiting_for(&self, plan: &PlanRecord) -> Result<Vec<WaitingResult>> {
        let mut waiting: Vec<WaitingResult> = Vec::new();
        for key in patient_key(&plan.patient_id)
            .into_iter()
            .chain(uid_key(&plan.sop_instance_uid))
        {
            for id in self.store.all(AWAITED, key)? {
                waiting.extend(self.store.get(WAITING, id)?);
            }
        }
        waiting.sort_by_key(|result| result.entered.place);
        waiting.dedup_by_key(|result| result.id);
        Ok(waiting)
    }
}
