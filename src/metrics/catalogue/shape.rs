//! The size and shape of the apertures.

use std::f64::consts::PI;

use super::Combine::*;
use super::Compute::*;
use super::{DEFAULTS, Derived, Metric, SHARE, Unit};
use crate::metrics::chords::Chords;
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
        compute: PerBeam(|b| Some(mean_area_mm2(b)), MuWeighted),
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
        compute: PerBeam(|b| Some(b.apertures.union_area_mm2()), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "beam_modulation",
        code: "BM",
        label: "Beam modulation",
        formula: "1 − `mean_area_mm2` / `union_area_mm2`",
        range: SHARE,
        source: "Du 2014",
        compute: PerBeam(
            |b| Some(modulation(b, b.apertures.union_area_mm2())),
            MuWeighted,
        ),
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
        compute: PerBeam(
            |b| {
                Some(modulation(
                    b,
                    b.apertures.envelopes().map(|row| row.max_area).sum(),
                ))
            },
            MuWeighted,
        ),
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
        compute: PerBeam(
            |b| {
                Some(
                    b.apertures
                        .mean(|a, _| a.perimeter_mm.powi(2) / (4.0 * PI * a.area_mm2)),
                )
            },
            MuWeighted,
        ),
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
            |b| Some(b.apertures.mean(|a, _| a.side_mm / a.area_mm2)),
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
            |b| Some(b.apertures.mean(|a, _| a.perimeter_mm / a.area_mm2)),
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
            |b| Some(b.apertures.mean(|a, _| a.perimeter_mm)),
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
            |b| Some(b.apertures.mean(|a, _| 4.0 * a.area_mm2 / a.perimeter_mm)),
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
            |b| Some(b.apertures.mean(|_, cells| cells.len() as f64)),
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
            |b| Some(b.apertures.mean(|a, _| a.tongue_and_groove)),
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
            |b| Some(mean_area_mm2(b) / envelope_area_mm2(b)),
            MuWeighted,
        ),
        ..DEFAULTS
    },
    Metric {
        id: "lsv",
        code: "LSV",
        label: "Leaf sequence variability",
        formula: "Σ w·LSV, with LSV = b(l)·b(r); for one bank's positions p in the open rows, b = 1 − mean abs(pᵢ₊₁ − pᵢ) / (max p − min p), or 1 if they are all equal; LSV is 0 if n = 0",
        range: SHARE,
        source: "McNiven 2010",
        choice: "Closed rows are passed over.",
        confirmed_by: "PlanComplexity (to 1e-3)",
        compute: PerBeam(
            |b| Some(b.apertures.weighted_sum(|a| a.leaf_sequence_variability)),
            MuWeighted,
        ),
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
        compute: PerBeam(|b| Some(mcs(b)), MuWeighted),
        ..DEFAULTS
    },
    Metric {
        id: "cam",
        code: "CAM",
        label: "Converted aperture metric",
        formula: "⟨1 − F·f(√A)⟩, with f(x) = 1 − exp(−x / 10) and F the mean of f(length) over all chords along and across the rows, each weighted by its width",
        range: SHARE,
        source: "Götstedt 2015",
        choice: "The limit of the paper's sampled chords.",
        compute: PerBeam(cam, MuWeighted),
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
        compute: PerBeam(eam, MuWeighted),
        ..DEFAULTS
    },
];

fn mean_area_mm2(b: &Derived) -> f64 {
    b.apertures.weighted_sum(|aperture| aperture.area_mm2)
}

/// Rounding could take an unmodulated beam just below 0.
fn modulation(b: &Derived, whole_area_mm2: f64) -> f64 {
    (1.0 - mean_area_mm2(b) / whole_area_mm2).max(0.0)
}

fn envelope_area_mm2(b: &Derived) -> f64 {
    b.apertures
        .envelopes()
        .map(|row| (row.right - row.left) * row.max_height)
        .sum()
}

pub fn mcs(b: &Derived) -> f64 {
    let intervals = b
        .apertures
        .points
        .array_windows()
        .zip(&b.apertures.interval_shares);
    let scores = intervals.map(|([from, to], share)| {
        share
            * (from.area_mm2 + to.area_mm2)
            * (from.leaf_sequence_variability + to.leaf_sequence_variability)
            / 4.0
    });
    scores.sum::<f64>() / envelope_area_mm2(b)
}

fn cam(b: &Derived) -> Option<f64> {
    let mut chords = Chords::default();
    Some(
        b.apertures
            .mean(|aperture, cells| chords.converted_aperture(cells, aperture.area_mm2)),
    )
}

fn eam(b: &Derived) -> Option<f64> {
    let mut band = EdgeBand::default();
    Some(b.apertures.mean(|_, cells| band.share(cells)))
}
