//! A correction reaches every destination that holds the all-clear, or a person is told.

use uuid::Uuid;

use super::advice_for_removed;
use crate::app::{Result, alerts};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::verdict::Verdict;
use crate::store::{Change, Delivery, DeliveryState, HeldAllClear, Report};

const KIND: &str = "correction_undelivered";

/// The all-clear that the destination may hold after this delivery of a report with this verdict.
pub(super) fn all_clear_left_by(delivery: &Delivery, verdict: Verdict) -> Option<HeldAllClear> {
    if delivery.state != DeliveryState::Delivered && delivery.replaces_all_clear.is_some() {
        return delivery.replaces_all_clear.clone();
    }
    if verdict == Verdict::LowRisk && delivery.may_have_arrived() {
        return Some(HeldAllClear {
            route: delivery.route.clone(),
        });
    }
    None
}

/// Why a correction is not with its destination. Each raises its alert once for a report and a destination.
#[derive(Debug, Clone, Copy)]
enum Obstacle {
    Delayed,
    Removed,
    Dropped,
    WentElsewhere,
    NoPatientId,
}

fn cause(report: Uuid, destination: &str, obstacle: Obstacle) -> String {
    format!("{report} {destination} {obstacle:?}")
}

fn text(plan: PlanId, destination: &str, why: &str) -> String {
    format!(
        "Plan {} must be measured, but {destination} may still show it as low risk. Tell those who read it there. {why}.",
        plan.short()
    )
}

/// Does nothing unless the delivery is a correction.
fn alert(
    change: &mut Change,
    delivery: &Delivery,
    obstacle: Obstacle,
    why: &str,
    now: Moment,
) -> Result<()> {
    if delivery.is_correction {
        let cause = cause(delivery.report, &delivery.destination, obstacle);
        alerts::raise(
            change,
            KIND,
            cause,
            text(delivery.plan, &delivery.destination, why),
            now,
        )?;
    }
    Ok(())
}

pub(super) fn alert_on_delay(
    change: &mut Change,
    delivery: &Delivery,
    problem: &str,
    now: Moment,
) -> Result<()> {
    alert(
        change,
        delivery,
        Obstacle::Delayed,
        &format!("The correction is still in the queue: {problem}"),
        now,
    )
}

pub(super) fn alert_on_removed_destination(
    change: &mut Change,
    delivery: &Delivery,
    now: Moment,
) -> Result<()> {
    let why = format!(
        "The correction cannot be sent, since that destination is no longer in the settings. {}",
        advice_for_removed(&delivery.destination)
    );
    alert(change, delivery, Obstacle::Removed, &why, now)
}

pub(super) fn alert_on_drop(change: &mut Change, delivery: &Delivery, now: Moment) -> Result<()> {
    alert(
        change,
        delivery,
        Obstacle::Dropped,
        "The correction was dropped from the queue",
        now,
    )
}

/// The name may stand for another system by now.
pub(super) fn alert_if_sent_elsewhere(
    change: &mut Change,
    delivery: &Delivery,
    now: Moment,
) -> Result<()> {
    let old_route = delivery
        .replaces_all_clear
        .as_ref()
        .and_then(|all_clear| all_clear.route.as_ref());
    let (Some(old_route), Some(new_route)) = (old_route, &delivery.route) else {
        return Ok(());
    };
    if old_route == new_route {
        return Ok(());
    }
    let why = format!("The all-clear went to ({old_route}), but its correction to ({new_route})");
    alert(change, delivery, Obstacle::WentElsewhere, &why, now)
}

pub(super) fn alert_without_patient_id(
    change: &mut Change,
    plan: PlanId,
    report: &Report,
    destination: &str,
    now: Moment,
) -> Result<()> {
    let why = "The correction is not sent, since it has no readable patient id";
    let cause = cause(report.issue.uuid, destination, Obstacle::NoPatientId);
    alerts::raise(change, KIND, cause, text(plan, destination, why), now)?;
    Ok(())
}
