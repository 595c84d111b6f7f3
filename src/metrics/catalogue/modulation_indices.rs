//! Park's indices for leaf speed, acceleration and total modulation.

use super::entry::Combine::MuWeighted;
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric};
use super::timing::DYNAMIC;

const INDEX: Metric = Metric {
    needs: DYNAMIC,
    source: "Park 2014",
    choice: "The paper's integral in closed form, summed over all leaves: compare only within one \
        MLC type.",
    confirmed_by: "PlanComplexity (to 1e-3 on 3 to 7 of 8 Varian plans; it assumes equal gantry \
        steps)",
    ..DEFAULTS
};

/// The three entries for each limit of the integral. A limit is given as the end of its ids, as
/// text, and by its position in `modulation::INDEX_LIMITS`.
macro_rules! indices {
    ($(($suffix:literal, $limit:literal, $position:literal)),*) => {
        &[$(
            Metric {
                id: concat!("mi_speed_", $suffix),
                code: concat!("MI_SPEED_", $limit),
                label: concat!("Modulation index for leaf speed, f = ", $limit),
                formula: concat!("Σ min(zs, ", $limit, ") / N"),
                compute: PerBeam(
                    |derived| Some(derived.modulation_indices()?.speed[$position]),
                    MuWeighted,
                ),
                ..INDEX
            },
            Metric {
                id: concat!("mi_accel_", $suffix),
                code: concat!("MI_ACCEL_", $limit),
                label: concat!("Modulation index for leaf acceleration, f = ", $limit),
                formula: concat!("Σ min(za, ", $limit, ") / (N − 1)"),
                compute: PerBeam(
                    |derived| Some(derived.modulation_indices()?.accel[$position]),
                    MuWeighted,
                ),
                ..INDEX
            },
            Metric {
                id: concat!("mi_total_", $suffix),
                code: concat!("MI_TOTAL_", $limit),
                label: concat!("Modulation index for total modulation, f = ", $limit),
                formula: concat!("Σ over j ≥ 1 of Gⱼ·min(za, ", $limit, ") / (N − 1)"),
                compute: PerBeam(
                    |derived| Some(derived.modulation_indices()?.total[$position]),
                    MuWeighted,
                ),
                ..INDEX
            },
        )*]
    };
}

pub const METRICS: &[Metric] = indices!(
    ("0p2", "0.2", 0),
    ("0p5", "0.5", 1),
    ("1", "1", 2),
    ("2", "2", 3)
);
