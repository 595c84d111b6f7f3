//! Every metric, in one table. Reports, exports, models and the metric reference all iterate it.
//!
//! `entry` says what an entry consists of. Each of the other files lists one family of metrics.

mod entry;
mod field;
mod gaps;
mod modulation_indices;
mod plan_level;
mod shape;
mod timing;
mod travel;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(super) use entry::{Combine, Compute};
pub use entry::{Metric, Unit};

/// Metrics of one subject, which share a table in the metric reference.
pub(super) struct Family {
    pub title: &'static str,
    pub metrics: &'static [Metric],
}

pub(super) const FAMILIES: [Family; 7] = [
    Family {
        title: "Output and field size",
        metrics: field::METRICS,
    },
    Family {
        title: "Aperture shape",
        metrics: shape::METRICS,
    },
    Family {
        title: "Leaf gaps",
        metrics: gaps::METRICS,
    },
    Family {
        title: "Travel",
        metrics: travel::METRICS,
    },
    Family {
        title: "Timing",
        metrics: timing::METRICS,
    },
    Family {
        title: "Modulation indices",
        metrics: modulation_indices::METRICS,
    },
    Family {
        title: "Plan only",
        metrics: plan_level::METRICS,
    },
];

/// Every metric, in the order in which reports and exports list them.
pub fn all() -> &'static [&'static Metric] {
    static ALL: LazyLock<Vec<&Metric>> =
        LazyLock::new(|| FAMILIES.iter().flat_map(|family| family.metrics).collect());
    &ALL
}

/// Where a metric stands in [`all`].
pub(super) fn position(id: &str) -> Option<usize> {
    static POSITIONS: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| {
        let metrics = all().iter().enumerate();
        metrics
            .map(|(position, metric)| (metric.id, position))
            .collect()
    });
    POSITIONS.get(id).copied()
}

pub fn find(id: &str) -> Option<&'static Metric> {
    position(id).map(|index| all()[index])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn count_distinct(key: fn(&Metric) -> &str) -> usize {
        let keys: HashSet<&str> = all().iter().map(|metric| key(metric)).collect();
        keys.len()
    }

    #[test]
    fn ids_codes_and_labels_are_distinct() {
        assert_eq!(all().len(), 82);
        assert_eq!(count_distinct(|metric| metric.id), 82);
        assert_eq!(count_distinct(|metric| metric.code), 82);
        assert_eq!(count_distinct(|metric| metric.label), 82);
    }

    #[test]
    fn entries_are_complete_and_fit_in_dicom() {
        for metric in all() {
            let id = metric.id;
            assert!((1..=16).contains(&metric.code.len()), "{id}");
            assert!((1..=64).contains(&metric.label.len()), "{id}");
            assert!(!metric.formula.is_empty(), "{id}");
            assert!(metric.unit.ucum.len() <= 16, "{id}");
        }
    }
}
