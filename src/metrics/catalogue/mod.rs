//! Every metric, in one table. Reports, exports, models and the metric reference all iterate it.

mod field;
mod gaps;
mod modulation_indices;
mod plan_level;
mod shape;
mod timing;
mod travel;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{BeamMetrics, Derived};
use crate::domain::plan::FractionGroup;

pub struct Metric {
    pub id: &'static str,
    /// Raised when the formula changes; a model trained on the old one then stops predicting.
    pub revision: u32,
    /// Its code value in Structured Reports: at most 16 characters, and never reused.
    pub code: &'static str,
    pub label: &'static str,
    pub unit: Unit,
    /// In the notation of the metric reference.
    pub formula: &'static str,
    pub range: &'static str,
    /// The condition without which it is absent.
    pub needs: &'static str,
    pub source: &'static str,
    /// Where we had to choose.
    pub choice: &'static str,
    /// The outside tools that give the same value.
    pub confirmed_by: &'static str,
    pub(super) compute: Compute,
}

pub(super) enum Compute {
    PerBeam(fn(&Derived) -> Option<f64>, Combine),
    PerPlan(fn(&FractionGroup, &[BeamMetrics]) -> Option<f64>),
}

/// How the beams that have a value give the plan's.
#[derive(Clone, Copy)]
pub(super) enum Combine {
    Sum,
    Maximum,
    MuWeighted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    pub symbol: &'static str,
    pub ucum: &'static str,
}

impl Unit {
    pub const NONE: Self = Self {
        symbol: "",
        ucum: "1",
    };
    pub const PERCENT: Self = Self {
        symbol: "%",
        ucum: "%",
    };
    const MM: Self = Self {
        symbol: "mm",
        ucum: "mm",
    };
    const MM2: Self = Self {
        symbol: "mm²",
        ucum: "mm2",
    };
    const PER_MM: Self = Self {
        symbol: "1/mm",
        ucum: "/mm",
    };
    const MU: Self = Self {
        symbol: "MU",
        ucum: "{MU}",
    };
}

/// What an entry leaves unsaid.
const DEFAULTS: Metric = Metric {
    id: "",
    revision: 1,
    code: "",
    label: "",
    unit: Unit::NONE,
    formula: "",
    range: "≥ 0",
    needs: "",
    source: "",
    choice: "",
    confirmed_by: "",
    compute: Compute::PerPlan(|_, _| None),
};

const SHARE: &str = "0 to 1";
const ARC: &str = "an arc";

pub const FAMILIES: [(&str, &[Metric]); 7] = [
    ("Output and field size", field::METRICS),
    ("Aperture shape", shape::METRICS),
    ("Leaf gaps", gaps::METRICS),
    ("Travel", travel::METRICS),
    ("Timing", timing::METRICS),
    ("Modulation indices", modulation_indices::METRICS),
    ("Plan only", plan_level::METRICS),
];

pub fn all() -> &'static [&'static Metric] {
    static ALL: LazyLock<Vec<&Metric>> =
        LazyLock::new(|| FAMILIES.iter().flat_map(|family| family.1).collect());
    &ALL
}

pub(super) fn position(id: &str) -> Option<usize> {
    static POSITIONS: LazyLock<HashMap<&str, usize>> =
        LazyLock::new(|| all().iter().map(|metric| metric.id).zip(0..).collect());
    POSITIONS.get(id).copied()
}

pub fn find(id: &str) -> Option<&'static Metric> {
    position(id).map(|index| all()[index])
}

impl Metric {
    pub fn is_plan_only(&self) -> bool {
        matches!(self.compute, Compute::PerPlan(_))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn entries_are_complete_distinct_and_fit_in_dicom() {
        assert_eq!(all().len(), 82);
        for key in [|m: &Metric| m.id, |m: &Metric| m.code, |m: &Metric| m.label] {
            assert_eq!(
                all()
                    .iter()
                    .map(|metric| key(metric))
                    .collect::<HashSet<_>>()
                    .len(),
                82
            );
        }
        for metric in all() {
            assert!(
                (1..=16).contains(&metric.code.len()) && (1..=64).contains(&metric.label.len()),
                "{}",
                metric.id
            );
            assert!(
                !metric.formula.is_empty() && metric.unit.ucum.len() <= 16,
                "{}",
                metric.id
            );
        }
    }
}
