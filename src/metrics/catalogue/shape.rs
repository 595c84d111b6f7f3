//! The size and shape of the apertures.

use std::f64::consts::PI;

use super::entry::Combine::MuWeighted;
use super::entry::Compute::PerBeam;
use super::entry::{DEFAULTS, Metric, SHARE, Unit};
use crate::metrics::apertures::Aperture;
use crate::metrics::chords::Chords;
use crate::metrics::derived::Derived;
use crate::metrics::edge_band::EdgeBand;

pub const METRICS: &[Metric] = &[
    Metric {
        id: "mean_area_mm2",
        code: "MEAN_AREA",
        label: "Mean aperture area",
        unit: Unit::MM2,
        formula: "Σ w·A",
        source: "Du 2014",
        confirmed_by: "PlanComplexity, ApertureComplexity (13 of 15 plans)",
        compute: PerBeam(|derived| Some(mean_area_mm2(derived)), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "union_area_mm2",
        code: "UNION_AREA",
        label: "Union aperture area",
        unit: Unit::MM2,
        formula: "the area of the union of all cells",
        source: "Du 2014",
        choice: "The exact union, not each row's largest opening.",
        compute: PerBeam(
            |derived| Some(derived.apertures.union_area_mm2()),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "beam_modulation",
        code: "BM",
        label: "Beam modulation",
        formula: "1 − `mean_area_mm2` / `union_area_mm2`",
        range: SHARE,
        source: "Du 2014",
        compute: PerBeam(beam_modulation, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "beam_modulation_maxgap",
        code: "BM_MAXGAP",
        label: "Beam modulation, by largest openings",
        formula: "1 − `mean_area_mm2` / Σ over used rows of the largest g·h",
        range: SHARE,
        source: "a common variant of Du 2014",
        confirmed_by: "PlanComplexity",
        compute: PerBeam(beam_modulation_by_largest_openings, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "beam_irregularity",
        code: "BI",
        label: "Beam irregularity",
        formula: "⟨P² / (4πA)⟩",
        range: "≥ 4/π",
        source: "Du 2014",
        choice: "The perimeter counts the leaf ends of both banks.",
        compute: PerBeam(|derived| mean(derived, irregularity), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "edge_metric_per_mm",
        code: "EDGE_METRIC",
        label: "Edge metric",
        unit: Unit::PER_MM,
        formula: "⟨S / A⟩",
        source: "Younge 2012",
        choice: "Leaf sides only.",
        confirmed_by: "PlanComplexity (19 of 21 plans), ApertureComplexity (11 of 15)",
        compute: PerBeam(
            |derived| mean(derived, |point| point.side_mm / point.area_mm2),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "circumference_area_per_mm",
        code: "CIRCUMF_AREA",
        label: "Circumference over area",
        unit: Unit::PER_MM,
        formula: "⟨P / A⟩",
        source: "Götstedt 2015",
        confirmed_by: "DVHA-MLCA (static and step-and-shoot plans)",
        compute: PerBeam(
            |derived| mean(derived, |point| point.perimeter_mm / point.area_mm2),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "perimeter_mm",
        code: "PERIMETER",
        label: "Mean aperture perimeter",
        unit: Unit::MM,
        formula: "⟨P⟩",
        compute: PerBeam(
            |derived| mean(derived, |point| point.perimeter_mm),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "equivalent_field_mm",
        code: "EQUIV_FIELD",
        label: "Equivalent square field",
        unit: Unit::MM,
        formula: "⟨4A / P⟩",
        compute: PerBeam(
            |derived| mean(derived, |point| 4.0 * point.area_mm2 / point.perimeter_mm),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "open_pairs",
        code: "OPEN_PAIRS",
        label: "Open leaf pairs",
        formula: "⟨n⟩",
        range: "≥ 1",
        choice: "With two layers it counts rows, which are half a leaf wide.",
        compute: PerBeam(
            |derived| Some(derived.apertures.mean(|_, cells| cells.len() as f64)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "tgi",
        code: "TGI",
        label: "Tongue-and-groove index",
        formula: "⟨1 − 2Σo / Σ(gᵢ + gᵢ₊₁)⟩ over neighbours; 0 at a point with none",
        range: SHARE,
        source: "SRS paper",
        choice: "The paper gives no formula; this one is ours.",
        compute: PerBeam(
            |derived| mean(derived, |point| point.tongue_and_groove),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "aav",
        code: "AAV",
        label: "Aperture area variability",
        formula: "Σ w·AAV, with AAV = A / Σ over used rows of (max r − min l)·max h",
        range: SHARE,
        source: "McNiven 2010",
        choice: "The envelope is clipped by the jaws, and leaves out closed pairs.",
        confirmed_by: "PlanComplexity (to 1e-3, 20 of 24 plans)",
        compute: PerBeam(
            |derived| Some(mean_area_mm2(derived) / envelope_area_mm2(derived)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "lsv",
        code: "LSV",
        label: "Leaf sequence variability",
        formula: "Σ w·LSV, with LSV = b(l)·b(r); for one bank's positions p in the open rows, \
            b = 1 − mean abs(pᵢ₊₁ − pᵢ) / (max p − min p), or 1 if they are all equal; \
            LSV is 0 if n = 0",
        range: SHARE,
        source: "McNiven 2010",
        choice: "Closed rows are passed over.",
        confirmed_by: "PlanComplexity (to 1e-3)",
        compute: PerBeam(leaf_sequence_variability, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "mcs",
        code: "MCS",
        label: "Modulation complexity score",
        formula: "Σ uⱼ·(AAVⱼ + AAVⱼ₊₁)(LSVⱼ + LSVⱼ₊₁) / 4",
        range: SHARE,
        source: "McNiven 2010, Masi 2013",
        choice: "A beam that reverses is not split into arcs.",
        confirmed_by: "PlanComplexity (to 1e-3, 20 of 24 plans)",
        compute: PerBeam(|derived| Some(mcs(derived)), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "cam",
        code: "CAM",
        label: "Converted aperture metric",
        formula: "⟨1 − F·f(√A)⟩, with f(x) = 1 − exp(−x / 10) and F the mean of f(length) over \
            all chords along and across the rows, each weighted by its width",
        range: SHARE,
        source: "Götstedt 2015",
        choice: "The limit of the paper's sampled chords.",
        compute: PerBeam(converted_aperture_metric, MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "eam",
        code: "EAM",
        label: "Edge area metric",
        formula: "⟨1 − eroded area / dilated area⟩, by a square of 10 × 10 mm",
        range: SHARE,
        source: "Götstedt 2015",
        choice: "The 5 mm band has square corners.",
        compute: PerBeam(edge_area_metric, MuWeighted),
        ..DEFAULTS
    },
];

/// The MU-weighted mean over live points: ⟨x⟩ in the formulas.
fn mean(derived: &Derived, value: impl Fn(&Aperture) -> f64) -> Option<f64> {
    Some(derived.apertures.mean(|point, _| value(point)))
}

fn mean_area_mm2(derived: &Derived) -> f64 {
    derived.apertures.weighted_sum(|point| point.area_mm2)
}

fn beam_modulation(derived: &Derived) -> Option<f64> {
    Some(modulation(derived, derived.apertures.union_area_mm2()))
}

fn beam_modulation_by_largest_openings(derived: &Derived) -> Option<f64> {
    let whole_area_mm2 = derived.apertures.envelopes().map(|row| row.max_area).sum();
    Some(modulation(derived, whole_area_mm2))
}

/// The share of the whole area that is closed, on average.
fn modulation(derived: &Derived, whole_area_mm2: f64) -> f64 {
    // Rounding could take an unmodulated beam just below 0.
    (1.0 - mean_area_mm2(derived) / whole_area_mm2).max(0.0)
}

fn irregularity(point: &Aperture) -> f64 {
    point.perimeter_mm.powi(2) / (4.0 * PI * point.area_mm2)
}

fn envelope_area_mm2(derived: &Derived) -> f64 {
    let rows = derived.apertures.envelopes();
    rows.map(|row| (row.right - row.left) * row.max_height)
        .sum()
}

fn leaf_sequence_variability(derived: &Derived) -> Option<f64> {
    let apertures = &derived.apertures;
    Some(apertures.weighted_sum(|point| point.leaf_sequence_variability))
}

/// The modulation complexity score.
pub fn mcs(derived: &Derived) -> f64 {
    let apertures = &derived.apertures;
    let intervals = apertures.points.array_windows();
    let mut sum = 0.0;
    for ([from, to], share) in intervals.zip(&apertures.interval_shares) {
        let areas_mm2 = from.area_mm2 + to.area_mm2;
        let variabilities = from.leaf_sequence_variability + to.leaf_sequence_variability;
        sum += share * areas_mm2 * variabilities / 4.0;
    }
    sum / envelope_area_mm2(derived)
}

fn converted_aperture_metric(derived: &Derived) -> Option<f64> {
    let apertures = &derived.apertures;
    let mut chords = Chords::new(apertures.rows.len());
    Some(apertures.mean(|point, cells| chords.converted_aperture(cells, point.area_mm2)))
}

fn edge_area_metric(derived: &Derived) -> Option<f64> {
    let mut band = EdgeBand::default();
    Some(derived.apertures.mean(|_, cells| band.share(cells)))
}
