//! Moving or dropping the queue of a destination that was renamed, replaced or given up.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::corrections;
use super::order::withdraw;
use crate::app::{Op, Ops, Result, audit, refused, sign, sign_with_reason};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::store::{
    CURRENT, Change, DELIVERIES, Delivery, DeliveryState, Form, MOVED_DESTINATIONS, PLANS, Report,
};
use crate::system::settings::Destination;

/// From now on `to` also gets the corrections of what `from` was sent.
#[derive(Serialize, Deserialize)]
pub struct MoveQueue {
    pub from: String,
    pub to: String,
    pub by: String,
    pub why: String,
}

impl Op for MoveQueue {
    /// The plans whose reports were in the queue.
    type Reply = BTreeSet<PlanId>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let Self { from, to, .. } = &self;
        let settings = ops.settings();
        let Some(target) = settings.destination(to) else {
            return Err(refused(format!(
                "there is no destination {to:?} in the settings"
            )));
        };
        if settings.destination(from).is_some() {
            return Err(refused(format!(
                "{from:?} is still in the settings; rename or remove it there first"
            )));
        }
        if !ops.was_ever_a_destination(from)? {
            return Err(refused(format!(
                "no report was ever queued for {from:?}; see `psqa deliveries list`"
            )));
        }
        let mut change = ops.store.change();
        let mut plans = BTreeSet::new();
        for delivery in ops.undelivered_at(from)? {
            ops.hand_over(&mut change, &delivery, target, now)?;
            plans.insert(delivery.plan);
            withdraw(&mut change, delivery, &format!("moved to {to}"), now)?;
        }
        change.put(MOVED_DESTINATIONS, from, to)?;
        // A destination can be renamed twice.
        for entry in ops.store.entries(MOVED_DESTINATIONS, "") {
            let (former_name, later_name) = entry?;
            if later_name == *from {
                change.put(MOVED_DESTINATIONS, former_name, to)?;
            }
        }
        audit(
            &mut change,
            &signature,
            "moved a queue",
            from,
            format!("to {to}"),
        )?;
        for plan in &plans {
            audit(
                &mut change,
                &signature,
                "moved a delivery",
                plan,
                format!("from {from} to {to}"),
            )?;
        }
        ops.commit(change)?;
        Ok(plans)
    }
}

#[derive(Serialize, Deserialize)]
pub struct DropQueue {
    pub destination: String,
    /// Only this plan's reports, by the start of its id.
    pub plan: Option<String>,
    pub by: String,
    pub why: String,
}

impl Op for DropQueue {
    type Reply = Vec<Delivery>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let mut dropped = ops.undelivered_at(&self.destination)?;
        if let Some(prefix) = &self.plan {
            let plan = ops.by_prefix(PLANS, "plan", prefix)?.id;
            dropped.retain(|delivery| delivery.plan == plan);
        }
        if dropped.is_empty() {
            let name = &self.destination;
            return Err(refused(format!(
                "no such report is waiting for {name:?}; see `psqa deliveries list`"
            )));
        }
        for delivery in &dropped {
            corrections::alert_on_drop(&mut change, delivery, now)?;
            let detail = format!("{} to {}", delivery.format, delivery.destination);
            audit(
                &mut change,
                &signature,
                "dropped a delivery",
                delivery.plan,
                detail,
            )?;
            withdraw(
                &mut change,
                delivery.clone(),
                &format!("dropped by {}", signature.by),
                now,
            )?;
        }
        ops.commit(change)?;
        Ok(dropped)
    }
}

impl Ops {
    fn undelivered_at(&self, destination: &str) -> Result<Vec<Delivery>> {
        let mut undelivered = self.failed_deliveries()?;
        undelivered.extend(self.pending_deliveries()?);
        undelivered.retain(|delivery| delivery.destination == destination);
        Ok(undelivered)
    }

    fn was_ever_a_destination(&self, name: &str) -> Result<bool> {
        for entry in self.store.entries(DELIVERIES, "") {
            let (_, delivery) = entry?;
            if delivery.destination == name {
                return Ok(true);
            }
        }
        Ok(self
            .store
            .all(MOVED_DESTINATIONS, "")?
            .iter()
            .any(|later_name| later_name == name))
    }

    /// The target gets the plan's current report, never an older one: it may have a newer one already.
    fn hand_over(
        &self,
        change: &mut Change,
        old: &Delivery,
        target: &Destination,
        now: Moment,
    ) -> Result<()> {
        let Some((plan, report)) = self.current_report_of_lineage(old.plan)? else {
            return Ok(());
        };
        for &format in &target.formats {
            let form = Form::of(format, &target.route);
            let mut delivery = Delivery::new(
                plan,
                &report,
                &target.name,
                form,
                old.replaces_all_clear.clone(),
                now,
            );
            match change.get(DELIVERIES, delivery.key())? {
                Some(there) if there.state == DeliveryState::Delivered => {
                    delivery.route = there.route;
                    corrections::alert_if_sent_elsewhere(change, &delivery, now)?;
                }
                _ => {
                    // After a mere renaming, an earlier attempt may have arrived: the same bytes must go again.
                    if old.report == delivery.report
                        && old.format == format
                        && old.form.fits(&target.route)
                    {
                        delivery.object = old.object;
                        delivery.form = old.form;
                    }
                    self.enqueue_again(change, delivery, &target.route)?;
                }
            }
        }
        Ok(())
    }

    /// None if another plan has replaced it. That plan's report is then in the same queue.
    fn current_report_of_lineage(&self, plan: PlanId) -> Result<Option<(PlanId, Report)>> {
        let Some(record) = self.store.get(PLANS, plan)? else {
            return Ok(None);
        };
        let current = self.store.get(CURRENT, record.lineage)?.unwrap_or(plan);
        let Some(mut record) = self.store.get(PLANS, current)? else {
            return Ok(None);
        };
        if record.superseded {
            return Ok(None);
        }
        Ok(record.reports.pop().map(|report| (current, report)))
    }
}
