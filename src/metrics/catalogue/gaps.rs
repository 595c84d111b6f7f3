//! The widths and places of the leaf gaps.

use super::Combine::*;
use super::Compute::*;
use super::{DEFAULTS, Derived, Metric, SHARE, Unit};
use crate::domain::plan::EPSILON;
use crate::metrics::apertures::Cell;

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
                |b| share_of_cells(b, |cell| cell.gap() < f64::from($mm) - EPSILON),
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
        compute: PerBeam(|b| Some(b.apertures.cell_mean(Cell::gap)), MuWeighted),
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
        compute: PerBeam(|b| Some(b.apertures.gap_quartiles_mm()[0]), MuWeighted),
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
        compute: PerBeam(|b| Some(b.apertures.gap_quartiles_mm()[1]), MuWeighted),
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
        compute: PerBeam(
            |b| {
                Some(
                    b.apertures
                        .cell_mean(|cell| (cell.left + cell.right).abs() / 2.0),
                )
            },
            MuWeighted,
        ),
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
        compute: PerBeam(
            |b| share_of_cells(b, |cell| (cell.left > EPSILON) | (cell.right < -EPSILON)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
];

fn share_of_cells(b: &Derived, counts: impl Fn(&Cell) -> bool) -> Option<f64> {
    Some(b.apertures.mean(|_, cells| {
        cells.iter().filter(|cell| counts(cell)).count() as f64 / cells.len() as f64
    }))
}

fn gap_sd_mm(b: &Derived) -> Option<f64> {
    let mean_mm = b.apertures.cell_mean(Cell::gap);
    Some(
        b.apertures
            .cell_mean(|cell| (cell.gap() - mean_mm).powi(2))
            .sqrt(),
    )
}
