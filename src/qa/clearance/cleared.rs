//! How many of a machine's plans were cleared, and how many of those were measured all the same.

use serde::{Deserialize, Serialize};

use super::observation::Followed;
use super::sampling::Sampling;
use crate::domain::time::Place;

/// The counts up to and including a place.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct ClearedSoFar {
    until: Place,
    cleared: usize,
    measured: usize,
}

/// When plans were cleared, and when those were measured; each in order.
#[derive(Default)]
pub(super) struct ClearedPlans {
    earlier: Option<ClearedSoFar>,
    cleared: Vec<Place>,
    measured: Vec<Place>,
}

impl ClearedPlans {
    /// Of `plans`, only what came after the `earlier` counts is added to those.
    pub fn of(plans: &[Followed], earlier: Option<ClearedSoFar>) -> Self {
        let mut cleared = Vec::new();
        let mut measured = Vec::new();
        for plan in plans.iter().filter(|plan| plan.frozen.selection.cleared) {
            let cleared_at = plan.frozen.stamp.place;
            cleared.push(cleared_at);
            if let Some(first_result) = plan.attempts.iter().find(|attempt| attempt.counts()) {
                measured.push(first_result.entered.place.max(cleared_at));
            }
        }
        for places in [&mut cleared, &mut measured] {
            places.retain(|&place| earlier.is_none_or(|earlier| place > earlier.until));
            places.sort();
        }
        Self {
            earlier,
            cleared,
            measured,
        }
    }

    pub fn so_far(&self, until: Place) -> ClearedSoFar {
        let count = |places: &[Place]| places.partition_point(|&place| place <= until);
        let mut so_far = ClearedSoFar {
            until,
            cleared: count(&self.cleared),
            measured: count(&self.measured),
        };
        if let Some(earlier) = self.earlier {
            so_far.cleared += earlier.cleared;
            so_far.measured += earlier.measured;
        }
        so_far
    }

    /// The sampling as it was known at this place.
    pub fn sampling_at(&self, place: Place) -> Sampling {
        let so_far = self.so_far(place);
        Sampling::of_cleared_plans(so_far.cleared, so_far.measured)
    }
}
