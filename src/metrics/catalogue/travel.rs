//! How far the gantry and the leaves travel.

use super::entry::Combine::{MuWeighted, Sum};
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric, SHARE, Unit};
use super::shape::mcs;
use crate::metrics::derived::Derived;

const ARC: &str = "an arc";

pub const METRICS: &[Metric] = &[
    Metric {
        id: "arc_length_deg",
        code: "ARC_LENGTH",
        label: "Arc length",
        unit: Unit {
            symbol: "deg",
            ucum: "deg",
        },
        formula: "ΣΔθ",
        confirmed_by: "rt-complexity-lens",
        compute: PerBeam(|derived| Some(derived.motion.arc_length_deg), Sum),
        ..DEFAULTS
    },
    Metric {
        id: "leaf_travel_mm",
        code: "LEAF_TRAVEL",
        label: "Mean leaf travel",
        unit: Unit::MM,
        formula: "T / the number of involved leaves",
        source: "Masi 2013",
        choice: "Involved leaves only, with or without MU.",
        confirmed_by: "PlanComplexity (3 of 21 plans; it counts closed pairs)",
        compute: PerBeam(
            |derived| Some(derived.motion.mean_leaf_travel_mm()),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "ltmcs",
        code: "LTMCS",
        label: "Leaf travel and MCS combined",
        formula: "`mcs` · max(0, 1 − `leaf_travel_mm` / 1000)",
        range: SHARE,
        source: "Masi 2013",
        choice: "Floored at 0.",
        compute: PerBeam(leaf_travel_and_mcs, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "leaf_travel_per_mu_mm",
        code: "TRAVEL_PER_MU",
        label: "Leaf travel per MU",
        unit: Unit {
            symbol: "mm/MU",
            ucum: "mm/{MU}",
        },
        formula: "T / MU",
        compute: PerBeam(
            |derived| Some(derived.motion.involved_travel_mm / derived.beam.mu),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "leaf_travel_per_deg_mm",
        code: "TRAVEL_PER_DEG",
        label: "Leaf travel per degree",
        unit: Unit {
            symbol: "mm/deg",
            ucum: "mm/deg",
        },
        formula: "`leaf_travel_mm` / ΣΔθ",
        needs: ARC,
        source: "Masi 2013",
        compute: PerBeam(
            |derived| Some(derived.motion.mean_leaf_travel_mm() / derived.motion.arc_deg()?),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "mu_per_deg",
        code: "MU_PER_DEG",
        label: "Meterset per degree",
        unit: Unit {
            symbol: "MU/deg",
            ucum: "{MU}/deg",
        },
        formula: "MU / ΣΔθ",
        needs: ARC,
        confirmed_by: "rt-complexity-lens",
        compute: PerBeam(
            |derived| Some(derived.beam.mu / derived.motion.arc_deg()?),
            MuWeighted,
        ),
        ..DEFAULTS
    },
];

fn leaf_travel_and_mcs(derived: &Derived) -> Option<f64> {
    let travel_factor = 1.0 - derived.motion.mean_leaf_travel_mm() / 1000.0;
    Some(mcs(derived) * travel_factor.max(0.0))
}
