//! Output, and the size of the field.

use super::{Combine::*, Compute::*, DEFAULTS, Derived, Metric, SHARE, Unit};
use crate::plan::{Axis, ControlPoint};

const WIDEST: &str = "The widest jaws over the beam. With two leaf layers the jaws are fixed, so the cells decide.";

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
        unit: Unit { symbol: "MU/Gy", ucum: "{MU}/Gy" },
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
        compute: PerBeam(|b| Some(field_size_mm(b, Axis::X) * field_size_mm(b, Axis::Y)), Maximum),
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
    let delivering =
        b.beam.control_points.iter().zip(&b.apertures.points).filter(|(_, aperture)| aperture.weight > 0.0);
    let jaws = delivering.filter_map(|(point, _)| if axis == Axis::X { point.x_jaws_mm } else { point.y_jaws_mm });
    let cells = b
        .apertures
        .envelopes()
        .map(|row| if axis == b.beam.leaf_axis { [row.left, row.right] } else { [row.low, row.high] });
    let around = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let extent = jaws.reduce(around).filter(|_| b.beam.layers.len() == 1).or(cells.reduce(around));
    extent.map_or(0.0, |[from, to]| to - from)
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
    b.apertures.indexed_mean(|index, aperture| Some(aperture.area_mm2 / jaw_area_mm2(&b.beam.control_points[index])?))
}
