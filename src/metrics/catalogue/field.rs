//! Output, and the size of the field.

use super::Combine::*;
use super::Compute::*;
use super::{DEFAULTS, Derived, Metric, SHARE, Unit};
use crate::domain::plan::{Axis, ControlPoint};

const WIDEST: &str = "The widest jaws over the beam. With two leaf layers the jaws are fixed, so the cells decide. They also decide along the leaves of an 80-pair MLC, which has no jaws there, if the stated jaws are 5 mm wider or more.";

/// Agility has no jaws along its leaves, but some planning systems state a pair.
const AGILITY_PAIRS: usize = 80;
/// Stated jaws that follow the leaves this closely give the field's size, as Pinnacle's do.
const VIRTUAL_JAW_MARGIN_MM: f64 = 5.0;

pub const METRICS: &[Metric] = &[
    Metric {
        id: "mu",
        code: "MU",
        label: "Meterset",
        unit: Unit::MU,
        formula: "MU",
        confirmed_by: "rt-complexity-lens, DVHA-MLCA",
        compute: PerBeam(|b| Some(b.beam.mu), Sum),
        ..DEFAULTS
    },
    Metric {
        id: "mu_per_gy",
        code: "MU_PER_GY",
        label: "Meterset per gray",
        unit: Unit {
            symbol: "MU/Gy",
            ucum: "{MU}/Gy",
        },
        formula: "MU / D",
        needs: "a dose per fraction",
        source: "SRS paper",
        compute: PerBeam(|b| Some(b.beam.mu / b.dose_per_fraction_gy?), Sum),
        ..DEFAULTS
    },
    Metric {
        id: "field_x_mm",
        code: "FIELD_X",
        label: "Field size X",
        unit: Unit::MM,
        formula: "max X2 − min X1 over points with w > 0; without that jaw, or with two layers, the extent of all cells",
        choice: WIDEST,
        compute: PerBeam(|b| Some(field_size_mm(b, Axis::X)), Maximum),
        ..DEFAULTS
    },
    Metric {
        id: "field_y_mm",
        code: "FIELD_Y",
        label: "Field size Y",
        unit: Unit::MM,
        formula: "as `field_x_mm`, from Y2 and Y1",
        choice: WIDEST,
        compute: PerBeam(|b| Some(field_size_mm(b, Axis::Y)), Maximum),
        ..DEFAULTS
    },
    Metric {
        id: "field_area_mm2",
        code: "FIELD_AREA",
        label: "Field area",
        unit: Unit::MM2,
        formula: "`field_x_mm` · `field_y_mm`",
        compute: PerBeam(
            |b| Some(field_size_mm(b, Axis::X) * field_size_mm(b, Axis::Y)),
            Maximum,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "jaw_area_mm2",
        code: "JAW_AREA",
        label: "Mean jaw area",
        unit: Unit::MM2,
        formula: "Σ w·J, with J = (X2 − X1)(Y2 − Y1)",
        needs: "X and Y jaws",
        compute: PerBeam(mean_jaw_area_mm2, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "area_jaw_ratio",
        code: "AREA_JAW_RATIO",
        label: "Aperture area over jaw area",
        formula: "⟨A / J⟩",
        range: SHARE,
        needs: "X and Y jaws",
        confirmed_by: "PlanComplexity (16 of 17 plans)",
        compute: PerBeam(area_jaw_ratio, MuWeighted),
        ..DEFAULTS
    },
];

fn field_size_mm(b: &Derived, axis: Axis) -> f64 {
    let delivering = b
        .beam
        .control_points
        .iter()
        .zip(&b.apertures.points)
        .filter(|(_, aperture)| aperture.weight > 0.0);
    let jaws = delivering.filter_map(|(point, _)| {
        if axis == Axis::X {
            point.x_jaws_mm
        } else {
            point.y_jaws_mm
        }
    });
    let cells = b.apertures.envelopes().map(|row| {
        if axis == b.beam.leaf_axis {
            [row.left, row.right]
        } else {
            [row.low, row.high]
        }
    });
    let around = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let cells_mm = cells.reduce(around).map_or(0.0, |[from, to]| to - from);
    let (Some([from, to]), [layer]) = (jaws.reduce(around), b.beam.layers.as_slice()) else {
        return cells_mm;
    };
    let jaws_mm = to - from;
    let jaws_are_virtual = axis == b.beam.leaf_axis && layer.pairs() == AGILITY_PAIRS;
    if jaws_are_virtual && jaws_mm - cells_mm >= VIRTUAL_JAW_MARGIN_MM {
        cells_mm
    } else {
        jaws_mm
    }
}

fn jaw_area_mm2(point: &ControlPoint) -> Option<f64> {
    let ([x1, x2], [y1, y2]) = (point.x_jaws_mm?, point.y_jaws_mm?);
    Some((x2 - x1) * (y2 - y1))
}

fn mean_jaw_area_mm2(b: &Derived) -> Option<f64> {
    b.beam
        .control_points
        .iter()
        .zip(&b.apertures.points)
        .map(|(point, aperture)| Some(aperture.weight * jaw_area_mm2(point)?))
        .sum()
}

fn area_jaw_ratio(b: &Derived) -> Option<f64> {
    b.apertures.indexed_mean(|index, aperture| {
        Some(aperture.area_mm2 / jaw_area_mm2(&b.beam.control_points[index])?)
    })
}
