//! The alerts about QA records.

use super::catalogue::{Obstacle, alert};
use crate::domain::time::Moment;
use crate::store::format::{Alert, AlertKind, Delivery};

/// `delivery` is to replace a signed record that its destination holds. It comes once for each
/// issue, destination and kind of obstacle.
pub fn outdated_record_left(delivery: &Delivery, obstacle: Obstacle, now: Moment) -> Alert {
    let (name, why) = match obstacle {
        Obstacle::Delayed { problem } => ("Delayed", format!("is still in the queue: {problem}")),
        Obstacle::Removed => (
            "Removed",
            "cannot be sent, since that destination is no longer in the settings".into(),
        ),
        Obstacle::Dropped => ("Dropped", "was dropped from the queue".into()),
        Obstacle::WentElsewhere {
            old_route,
            new_route,
        } => (
            "WentElsewhere",
            format!("went to ({new_route}), but the record to ({old_route})"),
        ),
        Obstacle::NoPatientId => ("NoPatientId", "has no readable patient id".into()),
    };
    let destination = &delivery.destination;
    let text = format!(
        "A signed QA record of plan {} is outdated, but {destination} may still show it. Tell \
         those who read it there. The document that replaces it {why}.",
        delivery.plan.short()
    );
    let cause = format!("{} {destination} {name}", delivery.report);
    alert(AlertKind::RecordOutdated, cause, text, now)
}
