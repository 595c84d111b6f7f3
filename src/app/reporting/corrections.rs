//! A correction reaches every destination that holds the all-clear or the outdated QA record, or
//! a person is told.

use crate::app::alerts::catalogue::{self, Obstacle};
use crate::app::alerts::qa_records::outdated_record_left;
use crate::app::alerts::raise;
use crate::app::base::Result;
use crate::domain::time::Moment;
use crate::qa::verdict::Verdict;
use crate::store::Change;
use crate::store::format::deliveries::DocumentKind;
use crate::store::format::{Delivery, DeliveryState, HeldAllClear};

/// The all-clear that the destination may hold after this delivery of a report with this verdict.
pub fn all_clear_left_by(delivery: &Delivery, verdict: Verdict) -> Option<HeldAllClear> {
    // It never arrived, so the all-clear that it was to replace is still there.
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

/// Does nothing unless the delivery is a correction.
pub fn alert(
    change: &mut Change,
    delivery: &Delivery,
    obstacle: Obstacle,
    now: Moment,
) -> Result<()> {
    if !delivery.is_correction {
        return Ok(());
    }
    let alert = match delivery.kind {
        DocumentKind::Report => catalogue::correction_undelivered(
            delivery.plan,
            delivery.report,
            &delivery.destination,
            obstacle,
            now,
        ),
        DocumentKind::Record => outdated_record_left(delivery, obstacle, now),
    };
    raise(change, alert)?;
    Ok(())
}

/// The destination's name may stand for another system than when it got the all-clear.
pub fn alert_if_sent_elsewhere(
    change: &mut Change,
    delivery: &Delivery,
    now: Moment,
) -> Result<()> {
    if let Some(all_clear) = &delivery.replaces_all_clear
        && let Some(old_route) = &all_clear.route
        && let Some(new_route) = &delivery.route
        && old_route != new_route
    {
        alert(
            change,
            delivery,
            Obstacle::WentElsewhere {
                old_route,
                new_route,
            },
            now,
        )?;
    }
    Ok(())
}
