//! Output, and the size of the field.

use super::entry::Combine::{Maximum, MuWeighted, Sum};
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric, SHARE, Unit};
use crate::domain::plan::{Axis, ControlPoint};
use crate::metrics::derived::Derived;

const WIDEST: &str = "The widest jaws over the beam. With two leaf layers the jaws are fixed, so \
    the cells decide. They also decide along the leaves of an 80-pair MLC, which has no jaws \
    there, if the stated jaws are 5 mm wider or more.";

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
        compute: PerBeam(|derived| Some(derived.beam.mu), Sum),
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
        compute: PerBeam(
            |derived| Some(derived.beam.mu / derived.dose_per_fraction_gy?),
            Sum,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "field_x_mm",
        code: "FIELD_X",
        label: "Field size X",
        unit: Unit::MM,
        formula: "max X2 − min X1 over points with w > 0; without that jaw, or with two layers, \
            the extent of all cells",
        choice: WIDEST,
        compute: PerBeam(|derived| Some(field_size_mm(derived, Axis::X)), Maximum),
        ..DEFAULTS
    },
    Metric {
        id: "field_y_mm",
        code: "FIELD_Y",
        label: "Field size Y",
        unit: Unit::MM,
        formula: "as `field_x_mm`, from Y2 and Y1",
        choice: WIDEST,
        compute: PerBeam(|derived| Some(field_size_mm(derived, Axis::Y)), Maximum),
        ..DEFAULTS
    },
    Metric {
        id: "field_area_mm2",
        code: "FIELD_AREA",
        label: "Field area",
        unit: Unit::MM2,
        formula: "`field_x_mm` · `field_y_mm`",
        compute: PerBeam(|derived| Some(field_area_mm2(derived)), Maximum),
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

fn field_area_mm2(derived: &Derived) -> f64 {
    field_size_mm(derived, Axis::X) * field_size_mm(derived, Axis::Y)
}

/// The jaws give the field's size if they shape it, and otherwise the open cells do.
fn field_size_mm(derived: &Derived, axis: Axis) -> f64 {
    let cells_mm = cell_extent_mm(derived, axis).unwrap_or(0.0);
    let Some(jaws_mm) = jaw_extent_mm(derived, axis) else {
        return cells_mm;
    };
    // With two leaf layers the jaws are fixed.
    let [layer] = derived.beam.layers.as_slice() else {
        return cells_mm;
    };

    let jaws_are_virtual = axis == derived.beam.leaf_axis && layer.pairs() == AGILITY_PAIRS;
    if jaws_are_virtual && jaws_mm - cells_mm >= VIRTUAL_JAW_MARGIN_MM {
        cells_mm
    } else {
        jaws_mm
    }
}

fn cell_extent_mm(derived: &Derived, axis: Axis) -> Option<f64> {
    extent_mm(derived.apertures.envelopes().map(|row| {
        if axis == derived.beam.leaf_axis {
            [row.left, row.right]
        } else {
            [row.low, row.high]
        }
    }))
}

/// Over the control points that deliver MU. None if the beam has no jaws on this axis.
fn jaw_extent_mm(derived: &Derived, axis: Axis) -> Option<f64> {
    let points = derived.beam.control_points.iter();
    let jaws_mm = points
        .zip(&derived.apertures.points)
        .filter(|(_, aperture)| aperture.weight > 0.0)
        .filter_map(|(point, _)| match axis {
            Axis::X => point.x_jaws_mm,
            Axis::Y => point.y_jaws_mm,
        });
    extent_mm(jaws_mm)
}

/// From the lowest start to the highest end. None if there are no spans.
fn extent_mm(mut spans_mm: impl Iterator<Item = [f64; 2]>) -> Option<f64> {
    let [mut lowest, mut highest] = spans_mm.next()?;
    for [start, end] in spans_mm {
        lowest = lowest.min(start);
        highest = highest.max(end);
    }
    Some(highest - lowest)
}

fn jaw_area_mm2(point: &ControlPoint) -> Option<f64> {
    let [x1, x2] = point.x_jaws_mm?;
    let [y1, y2] = point.y_jaws_mm?;
    Some((x2 - x1) * (y2 - y1))
}

fn mean_jaw_area_mm2(derived: &Derived) -> Option<f64> {
    let points = &derived.beam.control_points;
    let mut mean_mm2 = 0.0;
    for (point, aperture) in points.iter().zip(&derived.apertures.points) {
        mean_mm2 += aperture.weight * jaw_area_mm2(point)?;
    }
    Some(mean_mm2)
}

fn area_jaw_ratio(derived: &Derived) -> Option<f64> {
    derived.apertures.indexed_mean(|index, aperture| {
        let point = &derived.beam.control_points[index];
        Some(aperture.area_mm2 / jaw_area_mm2(point)?)
    })
}
