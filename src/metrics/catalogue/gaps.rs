//! The widths and places of the leaf gaps.

use super::entry::Combine::MuWeighted;
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric, SHARE, Unit};
use crate::domain::plan::EPSILON;
use crate::metrics::cells::Cell;
use crate::metrics::derived::Derived;

/// The entry for the share of cells that are narrower than `$mm`.
macro_rules! small_aperture_score {
    ($mm:literal, $confirmed_by:literal) => {
        Metric {
            id: concat!("sas_", $mm, "mm"),
            code: concat!("SAS_", $mm),
            label: concat!("Small aperture score, ", $mm, " mm"),
            formula: concat!("Σ q over cells with g < ", $mm, " − ε"),
            range: SHARE,
            source: "Crowe 2015",
            choice: "Minimum-gap pairs inside the jaws count; pairs at 0 mm do not.",
            confirmed_by: $confirmed_by,
            compute: PerBeam(
                |derived| share_narrower_than(derived, f64::from($mm)),
                MuWeighted,
            ),
            ..DEFAULTS
        }
    };
}

const PYRADLIB: &str = "pyradlib (2 of 3 step-and-shoot plans)";

pub const METRICS: &[Metric] = &[
    Metric {
        id: "gap_mean_mm",
        code: "GAP_MEAN",
        label: "Mean leaf gap",
        unit: Unit::MM,
        formula: "Σ q·g",
        source: "Nauta 2011",
        choice: "Weighted by MU.",
        confirmed_by: PYRADLIB,
        compute: PerBeam(|derived| Some(mean_gap_mm(derived)), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "gap_sd_mm",
        code: "GAP_SD",
        label: "Leaf gap, standard deviation",
        unit: Unit::MM,
        formula: "√(Σ q·(g − `gap_mean_mm`)²)",
        source: "Nauta 2011",
        compute: PerBeam(gap_sd_mm, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "gap_q1_mm",
        code: "GAP_Q1",
        label: "Leaf gap, first quartile",
        unit: Unit::MM,
        formula: "the smallest g at which the running Σ q reaches 0.25",
        source: "SRS paper",
        choice: "No interpolation.",
        compute: PerBeam(
            |derived| Some(derived.apertures.gap_quartiles().first_mm),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "gap_median_mm",
        code: "GAP_MEDIAN",
        label: "Leaf gap, median",
        unit: Unit::MM,
        formula: "the smallest g at which the running Σ q reaches 0.5",
        source: "SRS paper",
        choice: "No interpolation.",
        compute: PerBeam(
            |derived| Some(derived.apertures.gap_quartiles().median_mm),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    small_aperture_score!(2, ""),
    small_aperture_score!(5, "PlanComplexity (5 of 21 plans; it counts closed pairs)"),
    small_aperture_score!(10, "PlanComplexity (6 of 21 plans; it counts closed pairs)"),
    small_aperture_score!(
        20,
        "PlanComplexity (14 of 21 plans; it counts closed pairs)"
    ),
    Metric {
        id: "mad_mm",
        code: "MAD",
        label: "Mean asymmetry distance",
        unit: Unit::MM,
        formula: "Σ q·abs(l + r) / 2",
        source: "Crowe 2015",
        choice: "Along the leaves' travel only.",
        confirmed_by: PYRADLIB,
        compute: PerBeam(mean_asymmetry_mm, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "cross_axis_score",
        code: "CAS",
        label: "Cross-axis score",
        formula: "Σ q over cells with l > ε or r < −ε",
        range: SHARE,
        source: "Crowe 2015",
        confirmed_by: PYRADLIB,
        compute: PerBeam(cross_axis_score, MuWeighted),
        ..DEFAULTS
    },
];

fn mean_gap_mm(derived: &Derived) -> f64 {
    derived.apertures.mean(|point, _| point.mean_gap_mm)
}

fn gap_sd_mm(derived: &Derived) -> Option<f64> {
    let apertures = &derived.apertures;
    let mean_mm = mean_gap_mm(derived);
    let variance = apertures.cell_mean(|cell| (cell.gap() - mean_mm).powi(2));
    Some(variance.sqrt())
}

/// How far the middle of a gap lies from the central axis, on average.
fn mean_asymmetry_mm(derived: &Derived) -> Option<f64> {
    let off_axis_mm = |cell: &Cell| (cell.left + cell.right).abs() / 2.0;
    Some(derived.apertures.cell_mean(off_axis_mm))
}

fn share_narrower_than(derived: &Derived, limit_mm: f64) -> Option<f64> {
    let apertures = &derived.apertures;
    let is_narrower = |&gap_mm: &f64| gap_mm < limit_mm - EPSILON;
    Some(apertures.mean(|point, _| share(apertures.gaps_mm(point), is_narrower)))
}

/// The share of cells in which a leaf has crossed the central axis.
fn cross_axis_score(derived: &Derived) -> Option<f64> {
    let has_crossed = |cell: &Cell| (cell.left > EPSILON) | (cell.right < -EPSILON);
    Some(derived.apertures.mean(|_, cells| share(cells, has_crossed)))
}

fn share<T>(items: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    items.iter().filter(|item| counts(item)).count() as f64 / items.len() as f64
}
