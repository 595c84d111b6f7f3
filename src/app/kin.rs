//! What a plan has to heed of its own results, and of its revisions, copies and replans.

use std::collections::BTreeSet;

use super::standing::Outlook;
use super::{Ops, Result};
use crate::domain::gamma::Criterion;
use crate::domain::plan::Plan;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::related::has_beam_of;
use crate::qa::clearance::results::{self, BadResult, Fault};
use crate::qa::verdict::Basis;
use crate::store::{Change, DRAWS, MEASURED_KIN, ORDERS, Order, PLANS, PlanRecord};

impl Ops {
    /// The latest order to measure the plan, or a revision, copy or replan of it.
    pub(super) fn order_of(
        &self,
        change: Option<&Change>,
        record: &PlanRecord,
    ) -> Result<Option<Order>> {
        let mut orders = Vec::new();
        for kin in record.kin_and_replans() {
            orders.extend(match change {
                Some(change) => change.get(ORDERS, kin)?,
                None => self.store.get(ORDERS, kin)?,
            });
        }
        Ok(orders.into_iter().max_by_key(|order| order.place))
    }

    /// A revision, a copy or a replan keeps the earlier draw, so that sending again is no way out of the sample.
    pub(super) fn draw_of(&self, record: &PlanRecord) -> Result<f64> {
        let mut earlier = Vec::new();
        for kin in record.kin_and_replans() {
            earlier.extend(self.store.get(DRAWS, kin)?);
        }
        Ok(earlier
            .into_iter()
            .reduce(f64::min)
            .unwrap_or_else(|| self.store.installation.first_draw(record.lineage)))
    }

    /// A basis with the plan's results, orders and draw, and no model yet. `plan` is read from the store if need be.
    pub(super) fn basis_of(
        &self,
        outlook: &Outlook,
        record: &PlanRecord,
        plan: Option<&Plan>,
        order: Option<Order>,
    ) -> Result<Basis> {
        let attempts = self.attempts(outlook, record)?;
        let mut basis = Basis {
            measured: rates(&attempts),
            bad_results: results::bad_results(
                &attempts,
                outlook.highest_limit(&record.name_in_plan()),
            ),
            has_waiting_failure: self.has_waiting_failure(record, &outlook.settings.clinic)?,
            draw: self.draw_of(record)?,
            ordered_at: order.as_ref().map(|order| order.place),
            ordered: order.map(|order| order.signature.why),
            ..Basis::new(outlook.purpose, outlook.settings.clinic.clone(), Vec::new())
        };
        for other in self.measured_plans_of_the_patient(record)? {
            let attempts = self.attempts(outlook, &other)?;
            let bad_results =
                results::bad_results(&attempts, outlook.highest_limit(&other.name_in_plan()));
            if other.kin().any(|kin| record.kin().any(|own| own == kin)) {
                basis.related_measured.extend(rates(&attempts));
                basis.related_bad_results.extend(bad_results);
            } else if !bad_results.is_empty() {
                basis.related_bad_results.extend(self.on_shared_beams(
                    bad_results,
                    &other,
                    record,
                    plan,
                ));
            }
        }
        // A result that was struck out elsewhere is answered by measuring this plan.
        if record.measured {
            basis
                .related_bad_results
                .retain(|result| result.fault != Fault::VoidedFailure);
        }
        basis.related_bad_results.sort_by_key(|result| result.fault);
        Ok(basis)
    }

    /// Its time does not grow with the number of plans that were never measured.
    fn measured_plans_of_the_patient(&self, record: &PlanRecord) -> Result<Vec<PlanRecord>> {
        let mut ids = BTreeSet::new();
        for key in record.kin().chain(record.patient_key()) {
            ids.extend(self.store.all(MEASURED_KIN, key)?);
        }
        ids.remove(&record.id);
        let mut records = Vec::new();
        for id in ids {
            records.extend(self.store.get(PLANS, id)?);
        }
        Ok(records)
    }

    /// Those of another plan's bad results that are about a beam of this one.
    fn on_shared_beams(
        &self,
        mut bad_results: Vec<BadResult>,
        other: &PlanRecord,
        record: &PlanRecord,
        plan: Option<&Plan>,
    ) -> Vec<BadResult> {
        let stored = if plan.is_none() {
            self.stored_plan(record).ok().flatten()
        } else {
            None
        };
        let Some(plan) = plan.or(stored.as_ref()) else {
            return Vec::new();
        };
        match self.stored_plan(other) {
            Ok(Some(measured)) => {
                bad_results.retain(|result| has_beam_of(plan, &measured, result.subject))
            }
            // It has no beams that we can read, such as those of an electron plan.
            Ok(None) => bad_results.clear(),
            // Its file is damaged, so any beam could be the one.
            Err(_) => {}
        }
        bad_results
    }
}

fn rates(attempts: &[Attempt]) -> Vec<(Criterion, f64)> {
    let in_order = results::in_order_made(attempts);
    in_order
        .iter()
        .map(|attempt| (attempt.measurement.criterion, attempt.measurement.gpr))
        .collect()
}
