//! Times and speeds, as estimated from the machine's limits.

use super::entry::Combine::{MuWeighted, Sum};
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric, SHARE, Unit};
use crate::domain::plan::EPSILON;
use crate::domain::stats;
use crate::metrics::derived::Derived;

pub const DYNAMIC: &str = "a dynamic beam";
const DYNAMIC_ARC: &str = "a dynamic arc";
const POOLED: &str = "Pooled over involved leaves, zeros included.";

const MM_S: Unit = Unit {
    symbol: "mm/s",
    ucum: "mm/s",
};
const MM_S2: Unit = Unit {
    symbol: "mm/s²",
    ucum: "mm/s2",
};
const MU_MIN: Unit = Unit {
    symbol: "MU/min",
    ucum: "{MU}/min",
};
const DEG_S: Unit = Unit {
    symbol: "deg/s",
    ucum: "deg/s",
};
const PER_S: Unit = Unit {
    symbol: "1/s",
    ucum: "/s",
};

/// The entry for the share of leaf speeds or accelerations in one bin: `leaf_share!(speed, 4, 8)`,
/// or `leaf_share!(speed, 20)` for the last bin, which has no upper limit.
///
/// The first two rules fill in the words for the quantity, and pass them on to a rule marked `@`.
macro_rules! leaf_share {
    (speed, $($bin:tt)*) => {
        leaf_share!(@ "speed", "SPEED", "speeds", "s", "mm/s", leaf_speed_mm_s, $($bin)*)
    };
    (accel, $($bin:tt)*) => {
        leaf_share!(@ "accel", "ACCEL", "accelerations", "a", "mm/s²", leaf_accel_mm_s2, $($bin)*)
    };
    (
        @ $id:literal, $code:literal, $noun:literal, $symbol:literal, $unit:literal, $series:ident,
        $low:literal, $high:literal
    ) => {
        Metric {
            id: concat!("leaf_", $id, "_frac_", $low, "_", $high),
            code: concat!($code, "_", $low, "_", $high),
            label: concat!("Share of leaf ", $noun, " from ", $low, " to ", $high, " ", $unit),
            formula: concat!("the share with ", $low, " − ε ≤ ", $symbol, " < ", $high, " − ε"),
            compute: PerBeam(
                |derived| Some(derived.speeds()?.$series.share_between($low.into(), $high.into())),
                MuWeighted,
            ),
            ..LEAF_SHARE
        }
    };
    (
        @ $id:literal, $code:literal, $noun:literal, $symbol:literal, $unit:literal, $series:ident,
        $low:literal
    ) => {
        Metric {
            id: concat!("leaf_", $id, "_frac_over_", $low),
            code: concat!($code, "_OVER_", $low),
            label: concat!("Share of leaf ", $noun, " over ", $low, " ", $unit),
            formula: concat!("the share with ", $symbol, " ≥ ", $low, " − ε"),
            compute: PerBeam(
                |derived| Some(derived.speeds()?.$series.share_between($low.into(), f64::INFINITY)),
                MuWeighted,
            ),
            ..LEAF_SHARE
        }
    };
}

/// What the entries for leaf speed and acceleration have in common.
const LEAF: Metric = Metric {
    needs: DYNAMIC,
    source: "Park 2015",
    choice: POOLED,
    ..DEFAULTS
};
const LEAF_SHARE: Metric = Metric {
    range: SHARE,
    ..LEAF
};

pub const METRICS: &[Metric] = &[
    Metric {
        id: "delivery_time_s",
        code: "DELIVERY_TIME",
        label: "Estimated delivery time",
        unit: Unit {
            symbol: "s",
            ucum: "s",
        },
        formula: "Σ t",
        choice: "No acceleration limits, jaw speeds or pauses between beams.",
        compute: PerBeam(delivery_time_s, Sum),
        ..DEFAULTS
    },
    Metric {
        id: "leaf_speed_mean_mm_s",
        code: "SPEED_MEAN",
        label: "Mean leaf speed",
        unit: MM_S,
        formula: "mean s",
        compute: PerBeam(
            |derived| Some(derived.speeds()?.leaf_speed_mm_s.mean),
            MuWeighted,
        ),
        ..LEAF
    },
    Metric {
        id: "leaf_speed_sd_mm_s",
        code: "SPEED_SD",
        label: "Leaf speed, standard deviation",
        unit: MM_S,
        formula: "SD of s",
        compute: PerBeam(
            |derived| Some(derived.speeds()?.leaf_speed_mm_s.sd),
            MuWeighted,
        ),
        ..LEAF
    },
    leaf_share!(speed, 0, 4),
    leaf_share!(speed, 4, 8),
    leaf_share!(speed, 8, 12),
    leaf_share!(speed, 12, 16),
    leaf_share!(speed, 16, 20),
    leaf_share!(speed, 20),
    Metric {
        id: "leaf_accel_mean_mm_s2",
        code: "ACCEL_MEAN",
        label: "Mean leaf acceleration",
        unit: MM_S2,
        formula: "mean a",
        compute: PerBeam(
            |derived| Some(derived.speeds()?.leaf_accel_mm_s2.mean),
            MuWeighted,
        ),
        ..LEAF
    },
    Metric {
        id: "leaf_accel_sd_mm_s2",
        code: "ACCEL_SD",
        label: "Leaf acceleration, standard deviation",
        unit: MM_S2,
        formula: "SD of a",
        compute: PerBeam(
            |derived| Some(derived.speeds()?.leaf_accel_mm_s2.sd),
            MuWeighted,
        ),
        ..LEAF
    },
    leaf_share!(accel, 0, 10),
    leaf_share!(accel, 10, 20),
    leaf_share!(accel, 20, 40),
    leaf_share!(accel, 40, 60),
    leaf_share!(accel, 60),
    Metric {
        id: "leaf_speed_modulation_per_s",
        code: "SPEED_MODUL",
        label: "Leaf speed modulation",
        unit: PER_S,
        formula: "Σ over involved leaves of V(s), / T",
        needs: "a dynamic beam whose leaves move",
        source: "SRS paper",
        choice: "The paper's in-field leaves are our involved ones.",
        compute: PerBeam(leaf_speed_modulation_per_s, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "dose_rate_mean_mu_min",
        code: "DOSE_RATE_MEAN",
        label: "Mean dose rate",
        unit: MU_MIN,
        formula: "mean ρ",
        needs: DYNAMIC,
        compute: PerBeam(
            |derived| Some(stats::mean(&derived.speeds()?.dose_rates_mu_min)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "dose_rate_sd_mu_min",
        code: "DOSE_RATE_SD",
        label: "Dose rate, standard deviation",
        unit: MU_MIN,
        formula: "SD of ρ",
        needs: DYNAMIC,
        compute: PerBeam(
            |derived| Some(stats::sd(&derived.speeds()?.dose_rates_mu_min)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "dose_rate_modulation",
        code: "DOSE_RATE_MODUL",
        label: "Dose rate modulation",
        unit: Unit {
            symbol: "MU/min/deg",
            ucum: "{MU}/min/deg",
        },
        formula: "V(ρ) / ΣΔθ",
        needs: DYNAMIC_ARC,
        source: "SRS paper",
        compute: PerBeam(
            |derived| variation_per_deg(derived, &derived.speeds()?.dose_rates_mu_min),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "gantry_speed_mean_deg_s",
        code: "GANTRY_MEAN",
        label: "Mean gantry speed",
        unit: DEG_S,
        formula: "mean ω",
        needs: DYNAMIC_ARC,
        compute: PerBeam(
            |derived| gantry_speeds(derived).map(stats::mean),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "gantry_speed_sd_deg_s",
        code: "GANTRY_SD",
        label: "Gantry speed, standard deviation",
        unit: DEG_S,
        formula: "SD of ω",
        needs: DYNAMIC_ARC,
        compute: PerBeam(|derived| gantry_speeds(derived).map(stats::sd), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "gantry_speed_modulation",
        code: "GANTRY_MODUL",
        label: "Gantry speed modulation",
        unit: PER_S,
        formula: "V(ω) / ΣΔθ",
        needs: DYNAMIC_ARC,
        source: "SRS paper",
        compute: PerBeam(
            |derived| variation_per_deg(derived, gantry_speeds(derived)?),
            MuWeighted,
        ),
        ..DEFAULTS
    },
];

fn delivery_time_s(derived: &Derived) -> Option<f64> {
    let intervals = &derived.motion.intervals;
    Some(intervals.iter().map(|interval| interval.time_s).sum())
}

/// Only for a dynamic arc.
fn gantry_speeds<'a>(derived: &'a Derived) -> Option<&'a [f64]> {
    let speeds = derived.speeds()?;
    let is_arc = derived.motion.arc_deg().is_some();
    is_arc.then_some(&speeds.gantry_speeds_deg_s)
}

/// The sum of a series' changes from interval to interval, over the arc's length.
fn variation_per_deg(derived: &Derived, series: &[f64]) -> Option<f64> {
    let arc_deg = derived.motion.arc_deg()?;
    let changes = series
        .array_windows()
        .map(|[before, now]| (now - before).abs());
    Some(changes.sum::<f64>() / arc_deg)
}

fn leaf_speed_modulation_per_s(derived: &Derived) -> Option<f64> {
    let variation_mm_s = derived.speeds()?.speed_variation_mm_s;
    let travel_mm = derived.motion.involved_travel_mm;
    (travel_mm > EPSILON).then_some(variation_mm_s / travel_mm)
}
