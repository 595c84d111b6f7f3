//! What an entry of the catalogue consists of, and the values that several families share.

use crate::domain::plan::FractionGroup;
use crate::metrics::derived::Derived;

/// One metric: how it is named, documented and computed.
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
    /// What a beam or plan must have, or else the metric is absent. Empty if nothing.
    pub needs: &'static str,
    pub source: &'static str,
    /// What we chose where the source is silent.
    pub choice: &'static str,
    /// The outside tools that give the same value.
    pub confirmed_by: &'static str,
    pub(in crate::metrics) compute: Compute,
}

impl Metric {
    /// Whether beams have no value of their own.
    pub fn is_plan_only(&self) -> bool {
        !matches!(self.compute, Compute::PerBeam(..))
    }
}

pub(in crate::metrics) enum Compute {
    /// Each beam has a value, and those are combined into the plan's.
    PerBeam(fn(&Derived) -> Option<f64>, Combine),
    /// Only the plan has a value.
    PerPlan(fn(&FractionGroup) -> Option<f64>),
    /// Only the plan has a value: that of the metric `id` for its beam at `index`, counted from 0.
    CopyOfBeam { index: usize, id: &'static str },
}

/// How the beams' values are combined into the plan's. Beams without a value are left out.
#[derive(Clone, Copy)]
pub(in crate::metrics) enum Combine {
    Sum,
    Maximum,
    MuWeighted,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    pub symbol: &'static str,
    /// The unit's code in UCUM, which Structured Reports use.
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
    pub(super) const MM: Self = Self {
        symbol: "mm",
        ucum: "mm",
    };
    pub(super) const MM2: Self = Self {
        symbol: "mm²",
        ucum: "mm2",
    };
    pub(super) const PER_MM: Self = Self {
        symbol: "1/mm",
        ucum: "/mm",
    };
    pub(super) const MU: Self = Self {
        symbol: "MU",
        ucum: "{MU}",
    };
}

/// The values of the fields that an entry does not state.
pub(super) const DEFAULTS: Metric = Metric {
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
    compute: Compute::PerPlan(|_| None),
};

/// The `range` of a metric that is a share.
pub(super) const SHARE: &str = "0 to 1";
