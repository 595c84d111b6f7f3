//! A result or an order can undo an all-clear, on the plan, its revisions and its copies, and the model behind it.

use std::collections::BTreeSet;

use super::{OpError, Ops, Result, alerts};
use crate::{
    digest::Digest,
    plan::PlanId,
    store::{Change, MEASURED_KIN, ORDERS, PLANS, Report, Signature, StoreError, UNFOLLOWED},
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
