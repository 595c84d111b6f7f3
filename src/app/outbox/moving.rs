//! Listing, moving or dropping what has not gone out, as for a destination that was renamed,
//! replaced or given up.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::app::alerts::catalogue::Obstacle;
use crate::app::base::{
    App, IfNoStore, Op, Refusal, Result, audit, find_plan, sign, sign_with_reason,
};
use crate::app::facts::{failed_deliveries, pending_deliveries};
use crate::app::qa_records::note_outdated_records;
use crate::app::reporting::{corrections, queue};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::store::format::deliveries::DocumentKind;
use crate::store::format::{
    CURRENT, DELIVERIES, Delivery, DeliveryState, Form, MOVED_DESTINATIONS, PLANS, PlanRecord,
};
use crate::store::{Change, Records};
use crate::system::settings::Destination;

#[derive(Serialize, Deserialize)]
pub struct ListUndelivered;

impl Op for ListUndelivered {
    /// Those that have failed, and then those that are pending.
    type Reply = Vec<Delivery>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        note_outdated_records(app, now)?;
        undelivered(&app.store)
    }
}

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

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let Self { from, to, .. } = self;
        let settings = app.settings();
        let Some(target) = settings.destination(&to) else {
            return Err(Refusal::UnknownDestination(to).into());
        };
        if settings.destination(&from).is_some() {
            return Err(Refusal::DestinationStillSet(from).into());
        }
        if !was_ever_a_destination(&app.store, &from)? {
            return Err(Refusal::NeverQueued(from).into());
        }

        note_outdated_records(app, now)?;
        let mut change = app.store.change();
        let mut plans = BTreeSet::new();
        for delivery in undelivered_at(&app.store, &from)? {
            hand_over(&mut change, &delivery, target, now)?;
            plans.insert(delivery.plan);
            queue::withdraw(&mut change, delivery, &format!("moved to {to}"), now)?;
        }

        change.put(MOVED_DESTINATIONS, &from, &to)?;
        // A destination can be renamed twice.
        for entry in app.store.entries(MOVED_DESTINATIONS) {
            let (former_name, later_name) = entry?;
            if later_name == from {
                change.put(MOVED_DESTINATIONS, former_name, &to)?;
            }
        }

        audit(
            &mut change,
            &signature,
            "moved a queue",
            &from,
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
        app.commit(change)?;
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

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let mut dropped = undelivered_at(&app.store, &self.destination)?;
        if let Some(start) = &self.plan {
            let plan = find_plan(&app.store, start)?.id;
            dropped.retain(|delivery| delivery.plan == plan);
        }
        if dropped.is_empty() {
            return Err(Refusal::NothingWaiting(self.destination).into());
        }
        for delivery in &dropped {
            corrections::alert(&mut change, delivery, Obstacle::Dropped, now)?;
            let detail = format!("{} to {}", delivery.format, delivery.destination);
            audit(
                &mut change,
                &signature,
                "dropped a delivery",
                delivery.plan,
                detail,
            )?;
            queue::withdraw(
                &mut change,
                delivery.clone(),
                &format!("dropped by {}", signature.by),
                now,
            )?;
        }
        app.commit(change)?;
        Ok(dropped)
    }
}

fn undelivered(records: &Records) -> Result<Vec<Delivery>> {
    let mut deliveries = failed_deliveries(records)?;
    deliveries.extend(pending_deliveries(records)?);
    Ok(deliveries)
}

fn undelivered_at(records: &Records, destination: &str) -> Result<Vec<Delivery>> {
    let mut deliveries = undelivered(records)?;
    deliveries.retain(|delivery| delivery.destination == destination);
    Ok(deliveries)
}

fn was_ever_a_destination(records: &Records, name: &str) -> Result<bool> {
    for entry in records.entries(DELIVERIES) {
        let (_, delivery) = entry?;
        if delivery.destination == name {
            return Ok(true);
        }
    }
    let later_names = records.all(MOVED_DESTINATIONS)?;
    Ok(later_names.iter().any(|later_name| later_name == name))
}

/// The target gets the plan's current report, never an older one: it may have a newer one already.
fn hand_over(change: &mut Change, old: &Delivery, target: &Destination, now: Moment) -> Result<()> {
    for &format in &target.formats {
        let form = Form::of(format, &target.route);
        let Some(mut delivery) = successor(change.committed(), old, target, form, now)? else {
            return Ok(());
        };
        if let Some(there) = change.get(DELIVERIES, delivery.key())?
            && there.state == DeliveryState::Delivered
        {
            delivery.route = there.route;
            corrections::alert_if_sent_elsewhere(change, &delivery, now)?;
            continue;
        }
        // After a mere renaming, an earlier attempt may have arrived: the same bytes must go again.
        if old.report == delivery.report && old.format == format && old.form.fits(&target.route) {
            delivery.take_bytes_of(old);
        }
        queue::enqueue_again(change, delivery, &target.route)?;
    }
    Ok(())
}

/// What takes the place of `old` at the target. Only a plan's latest QA record is ever in a queue.
fn successor(
    records: &Records,
    old: &Delivery,
    target: &Destination,
    form: Form,
    now: Moment,
) -> Result<Option<Delivery>> {
    let name = &target.name;
    let held = old.replaces_all_clear.clone();
    if old.kind == DocumentKind::Record {
        let delivery = Delivery::of_record(old.plan, old.report, name, form, held, now);
        return Ok(Some(delivery));
    }
    let Some(plan) = current_revision(records, old.plan)? else {
        return Ok(None);
    };
    let report = plan.reports.last();
    Ok(report.map(|report| Delivery::new(plan.id, report, name, form, held, now)))
}

/// None if a replan has replaced it. That plan's report is then in the same queue.
fn current_revision(records: &Records, plan: PlanId) -> Result<Option<PlanRecord>> {
    let Some(record) = records.get(PLANS, plan)? else {
        return Ok(None);
    };
    let current = records.get(CURRENT, record.lineage)?.unwrap_or(plan);
    Ok(records
        .get(PLANS, current)?
        .filter(|record| !record.superseded))
}
