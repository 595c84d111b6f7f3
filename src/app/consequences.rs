//! A result, a void or an order can undo an all-clear: of the plan, of those that share a beam with it, and of a model.

use std::collections::BTreeMap;

use super::standing::Outlook;
use super::{OpError, Ops, Result, alerts};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::qa::clearance::{Attempt, results};
use crate::qa::verdict::{Assessment, RULES, Verdict};
use crate::store::terms::{facet, label_term, patient_term};
use crate::store::{CLEARANCES, PLANS, PlanRecord, Report, StoreError, UNFOLLOWED};

impl Ops {
    /// Draws the consequences that are due, also those that a crash cut short. Gives them in words.
    pub(super) fn follow_up(&self, now: Moment) -> Result<Vec<String>> {
        let due = self
            .store
            .entries(UNFOLLOWED, "")
            .collect::<Result<Vec<_>, _>>()?;
        // The models come first, since a new report depends on their standing.
        let model_news = self.review_models(now)?;
        if due.is_empty() {
            return Ok(model_news);
        }
        let outlook = self.outlook()?;
        let mut concerned = BTreeMap::new();
        for (_, plan) in &due {
            if let Some(record) = self.store.get(PLANS, plan)? {
                concerned.extend(
                    self.relatives(&outlook, &record)?
                        .into_iter()
                        .map(|relative| (relative.id, relative)),
                );
            }
        }
        let mut news = Vec::new();
        for record in concerned
            .values()
            .filter(|record| !record.reports.is_empty())
        {
            match self.or_alert(record.id, self.heed_results(&outlook, record.id, now), now)? {
                Correction::Replaced(verdict) => news.push(format!(
                    "Plan {} has a new report: {}.",
                    record.id.short(),
                    verdict.in_words()
                )),
                Correction::Impossible(alert) => news.extend(alert),
                Correction::NotNeeded => {}
            }
        }
        let mut change = self.store.change();
        for id in concerned.into_keys() {
            if let Some(record) = change.get(PLANS, id)? {
                let order = self.order_of(None, &record)?;
                self.put_with_its_state(&mut change, &outlook, record, order.as_ref())?;
            }
        }
        for (key, _) in due {
            change.remove(UNFOLLOWED, key);
        }
        self.commit(change)?;
        Ok([news, model_news].concat())
    }

    /// The plan, its revisions, copies and replans. If it has or had a bad result, all the patient's plans.
    fn relatives(&self, outlook: &Outlook, record: &PlanRecord) -> Result<Vec<PlanRecord>> {
        let attempts = self.attempts(outlook, record)?;
        let is_bad = |attempt: &Attempt| attempt.void.is_some() || attempt.limits.action.is_none();
        let has_bad_result =
            attempts.iter().any(is_bad) || !results::bad_results(&attempts, None).is_empty();
        let terms = [
            record.likeness.map(|likeness| facet("likeness", likeness)),
            record.label_key().map(label_term),
            record
                .patient_key()
                .filter(|_| has_bad_result)
                .map(patient_term),
        ];
        let mut relatives = self.revisions(record.lineage)?;
        for term in terms.into_iter().flatten() {
            relatives.extend(self.plans_with(&term)?);
        }
        Ok(relatives)
    }

    /// Replaces the plan's current report if results or orders have outdated it.
    fn heed_results(&self, outlook: &Outlook, plan: PlanId, now: Moment) -> Result<Option<Report>> {
        let mut change = self.store.change();
        let Some(mut record) = change.get(PLANS, plan)? else {
            return Ok(None);
        };
        let Some(report) = record.reports.last().cloned() else {
            return Ok(None);
        };
        if self.is_superseded(&record)? {
            return Ok(None);
        }
        let order = self.order_of(None, &record)?;
        record = self.put_with_its_state(&mut change, outlook, record, order.as_ref())?;
        let basis = self.basis_of(outlook, &record, None, order)?;
        // A damaged assessment is made anew.
        if self
            .assessment_in(&report)
            .is_ok_and(|old| !old.is_outdated_by(&basis))
        {
            return Ok(None);
        }
        let new = self.report_again(&mut change, &record, now)?;
        self.commit(change)?;
        Ok(new)
    }

    /// Assesses a plan again if its current report says "low risk".
    pub(super) fn correct_report(&self, plan: PlanId, now: Moment) -> Result<Option<Report>> {
        let mut change = self.store.change();
        let Some(record) = change.get(PLANS, plan)? else {
            return Ok(None);
        };
        let is_cleared = record
            .reports
            .last()
            .is_some_and(|report| report.verdict == Verdict::LowRisk);
        if !is_cleared || self.is_superseded(&record)? {
            return Ok(None);
        }
        let new = self.report_again(&mut change, &record, now)?;
        self.commit(change)?;
        Ok(new)
    }

    /// One plan's damaged files must not leave the other plans' all-clears standing, so damage becomes an alert.
    pub(super) fn or_alert(
        &self,
        plan: PlanId,
        outcome: Result<Option<Report>>,
        now: Moment,
    ) -> Result<Correction> {
        match outcome {
            Ok(Some(report)) => Ok(Correction::Replaced(report.verdict)),
            Ok(None) => Ok(Correction::NotNeeded),
            Err(OpError::Store(StoreError::Damaged(how))) => {
                let text = format!(
                    "The report of plan {} may no longer hold, and cannot be replaced: {how}. Measure it, and send it again.",
                    plan.short()
                );
                let mut change = self.store.change();
                let alert = alerts::raise(&mut change, "report_in_doubt", plan, text, now)?;
                self.commit(change)?;
                Ok(Correction::Impossible(alert))
            }
            Err(error) => Err(error),
        }
    }

    /// The last gate before a low-risk report goes out.
    pub(super) fn still_clears(&self, assessment: &Assessment, now: Moment) -> Result<bool> {
        let Some(record) = self.store.get(PLANS, assessment.id)? else {
            return Ok(false);
        };
        let outlook = self.outlook()?;
        for opinion in assessment.charted_models() {
            let summary = outlook.summary(opinion.model);
            if !summary.is_some_and(|summary| {
                summary
                    .standing(&record.name_in_plan(), outlook.circumstances(now))
                    .may_clear()
            }) {
                return Ok(false);
            }
        }
        if assessment.is_outdated_by(&self.basis_of(
            &outlook,
            &record,
            None,
            self.order_of(None, &record)?,
        )?) {
            return Ok(false);
        }
        // Other settings, or the rules of an earlier version, call for a full look.
        if outlook.settings.clinic != assessment.basis.clinic || assessment.basis.rules < RULES {
            let reading = rtplan::read(&self.store.objects.get(record.object)?);
            return Ok(self.assessment_of(&reading, now)?.verdict == Verdict::LowRisk);
        }
        Ok(true)
    }

    /// After a model may have lost its right to clear plans. Gives how many reports were replaced.
    pub(super) fn replace_undelivered_clearances(&self, now: Moment) -> Result<usize> {
        let (outlook, mut replaced) = (self.outlook()?, 0);
        for delivery in self.pending_deliveries()? {
            let Some(record) = self.store.get(PLANS, delivery.plan)? else {
                continue;
            };
            let is_current_clearance = |report: &Report| {
                report.issue.uuid == delivery.report && report.verdict == Verdict::LowRisk
            };
            if record.reports.last().is_some_and(is_current_clearance)
                && self.has_lost_a_model(&outlook, &record, now)?
            {
                let correction =
                    self.or_alert(record.id, self.correct_report(record.id, now), now)?;
                replaced += usize::from(matches!(correction, Correction::Replaced(_)));
            }
        }
        Ok(replaced)
    }

    /// Whether a model that has cleared the plan may no longer clear on its machine.
    fn has_lost_a_model(
        &self,
        outlook: &Outlook,
        record: &PlanRecord,
        now: Moment,
    ) -> Result<bool> {
        for (model, summary) in &outlook.models {
            if let Some(clearance) = self
                .store
                .get(CLEARANCES, format!("{}/{}", model.id, record.id))?
                && !summary
                    .standing(&clearance.machine, outlook.circumstances(now))
                    .may_clear()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(super) enum Correction {
    NotNeeded,
    Replaced(Verdict),
    /// With the alert's text, if it is new.
    Impossible(Option<String>),
}
