//! A result or an order can undo an all-clear, on the plan, its revisions and its copies, and the model behind it.

use std::collections::BTreeSet;

use super::{OpError, Ops, Result, alerts};
use crate::{
    assess::{Assessment, Verdict},
    digest::Digest,
    plan::PlanId,
    store::{Change, MEASURED_KIN, MODELS, ORDERS, PLANS, Report, Signature, StoreError, UNFOLLOWED},
    time::Moment,
};

/// What a plan has to heed of its revisions and copies.
pub(super) struct Kin {
    pub measured: BTreeSet<PlanId>,
    pub order: Option<Signature>,
}

impl Ops {
    /// Its time does not grow with the number of copies that were never measured.
    pub(super) fn kin(&self, change: &Change, plan: PlanId, lineage: Digest, likeness: Option<Digest>) -> Result<Kin> {
        let (mut measured, mut orders) = (BTreeSet::new(), Vec::new());
        for kin in [lineage].into_iter().chain(likeness) {
            measured.extend(self.store.all(MEASURED_KIN, kin)?);
            orders.extend(change.get(ORDERS, kin)?);
        }
        measured.remove(&plan);
        Ok(Kin { measured, order: orders.into_iter().max_by_key(|order| order.at) })
    }

    /// One plan's damaged files must not leave the other plans' all-clears standing.
    pub(super) fn correct_report_or_alert(&self, plan: PlanId, now: Moment) -> Result<Option<Report>> {
        match self.correct_report(plan, now) {
            Err(OpError::Store(StoreError::Damaged(how))) => {
                let text = format!(
                    "The report of plan {} may no longer hold, and cannot be replaced: {how}. Measure it, and send it again.",
                    plan.short()
                );
                let mut change = self.store.change();
                alerts::raise(&mut change, "report_in_doubt", plan, text, now)?;
                self.commit(change).map(|()| None)
            }
            outcome => outcome,
        }
    }

    /// Draws the consequences that are due, also those that a crash cut short. Gives them in words.
    pub(super) fn follow_up(&self, now: Moment) -> Result<Vec<String>> {
        let due = self.store.entries(UNFOLLOWED, "").collect::<Result<Vec<_>, _>>()?;
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let (mut consequences, mut concerned, old_alerts) = (Vec::new(), BTreeSet::new(), self.open_alerts()?);
        for record in due.iter().filter_map(|(_, plan)| self.store.get(PLANS, plan).transpose()) {
            concerned.extend(self.with_relatives(&record?)?);
        }
        for plan in concerned {
            if let Some(report) = self.correct_report_or_alert(plan, now)? {
                consequences.push(format!("Plan {} has a new report: {}.", plan.short(), report.verdict.in_words()));
            }
        }
        let new_alerts =
            self.open_alerts()?.into_iter().filter(|alert| old_alerts.iter().all(|old| old.id != alert.id));
        consequences.extend(new_alerts.map(|alert| alert.text));
        consequences.extend(self.watch_models(now)?);
        let mut change = self.store.change();
        due.into_iter().for_each(|(key, _)| change.remove(UNFOLLOWED, key));
        self.commit(change)?;
        Ok(consequences)
    }
}

impl Ops {
    pub(super) fn still_clears(&self, assessment: &Assessment, now: Moment) -> Result<bool> {
        let settings = self.settings();
        for opinion in assessment.charted_models() {
            if !self
                .store
                .get(MODELS, opinion.model)?
                .is_some_and(|record| record.state.may_clear(now, settings.monthly_grace_days))
            {
                return Ok(false);
            }
        }
        // New rules, limits, results or orders call for a full look.
        let Some(record) = self.store.get(PLANS, assessment.id)? else { return Ok(false) };
        let kin = self.kin(&self.store.change(), record.id, record.lineage, record.likeness)?;
        if settings.clinic != assessment.basis.clinic
            || self.rates([record.id])? != assessment.basis.measured
            || self.rates(kin.measured)? != assessment.basis.related_measured
            || kin.order.is_some()
        {
            return Ok(self
                .assessment_of(&crate::dicom::rtplan::read(&self.store.objects.get(record.object)?), now)?
                .verdict
                == Verdict::LowRisk);
        }
        Ok(true)
    }

    /// After a model lost its right to clear plans. Gives how many reports were replaced.
    pub(super) fn replace_undelivered_clearances(&self, now: Moment) -> Result<usize> {
        let mut replaced = 0;
        for delivery in self.pending_deliveries()? {
            let latest = self.store.get(PLANS, delivery.plan)?.and_then(|mut record| record.reports.pop());
            if latest.is_some_and(|report| report.issue.uuid == delivery.report && report.verdict == Verdict::LowRisk) {
                replaced += usize::from(self.correct_report_or_alert(delivery.plan, now)?.is_some());
            }
        }
        Ok(replaced)
    }
}
