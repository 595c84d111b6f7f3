//! A picture of each beam: its fluence, the part of that through narrow gaps, and for an arc, the
//! share of narrow gaps along it. It reads in black and white.

use maud::{Markup, html};

use crate::domain::plan::{Beam, Plan};
use crate::formats::report::article::Block;
use crate::formats::report::names::beam_title;
use crate::formats::report::numbers::whole_percent;
use crate::formats::report::picture::{Anchor, Label, Picture, shaded};
use crate::metrics::pictures::{FluenceMaps, NARROW_GAP_MM, NarrowGaps, Stretch};

pub const HEADING: &str = "Where the narrow gaps are";
/// So that no plan makes a report large or slow.
const MOST_BEAMS: usize = 48;

const BLUES: [&str; 7] = [
    "#e4ecf4", "#c3d5e6", "#9dbad5", "#749bc0", "#4d7aa6", "#2d5a87", "#143a5e",
];
const REDS: [&str; 7] = [
    "#fbe5de", "#f5c4b5", "#ec9c86", "#dc7159", "#c24733", "#9c2419", "#6b0f0b",
];

// The layout, in points. A pixel of a map is one point.
const MAP: f64 = FluenceMaps::PIXELS as f64;
const MAP_GAP: f64 = 3.0;
const TITLE_HEIGHT: f64 = 8.0;
const CHART_LEFT: f64 = 2.0 * MAP + MAP_GAP + 21.0;
const CHART_WIDTH: f64 = 96.0;
const CHART_HEIGHT: f64 = MAP - 8.0;
const WIDTH_WITH_CHART: f64 = CHART_LEFT + CHART_WIDTH + 8.0;
/// The chart has at most this many bars.
const BARS: usize = 48;

#[derive(Debug, Clone, Default)]
pub struct BeamPictures {
    pictures: Vec<Picture>,
    left_out: usize,
}

impl BeamPictures {
    pub fn of(plan: &Plan) -> Self {
        Self {
            pictures: plan.beams().take(MOST_BEAMS).filter_map(picture).collect(),
            left_out: plan.beams().skip(MOST_BEAMS).count(),
        }
    }

    /// Without a heading. Empty if there are no pictures.
    pub fn blocks(&self) -> Vec<Block> {
        if self.pictures.is_empty() {
            return Vec::new();
        }
        let mut legend = format!(
            "Each beam's fluence, and the part of it through gaps under {NARROW_GAP_MM} mm. \
             Darker is more. Beam's eye view, collimator at 0°."
        );
        if self.left_out > 0 {
            legend += &format!(" Only the first {MOST_BEAMS} beams are drawn.");
        }
        vec![
            Block::SmallPrint(legend),
            Block::Pictures(self.pictures.clone()),
        ]
    }
}

/// None if the beam never opens.
fn picture(beam: &Beam) -> Option<Picture> {
    let maps = FluenceMaps::of(beam)?;
    let gaps = NarrowGaps::of(beam);
    let stretch = gaps.hardest_stretch();

    let peak = |map: &[f32]| map.iter().copied().fold(0.0, f32::max);
    let darkest = peak(&maps.all);
    // On a scale of its own, even a trace would look alarming.
    let darkest_narrow = peak(&maps.through_narrow_gaps).max(darkest / 4.0);
    let mut labels = vec![
        map_title(0.0, "All", darkest),
        map_title(MAP + MAP_GAP, "Narrow", darkest_narrow),
    ];
    if gaps.is_arc {
        labels.extend(chart_labels(&gaps));
    }
    let shapes = html! {
        (map(0.0, &maps.all, darkest, &BLUES))
        (map(MAP + MAP_GAP, &maps.through_narrow_gaps, darkest_narrow, &REDS))
        @if gaps.is_arc { (chart(&gaps, stretch.as_ref())) }
    };

    let mut caption = format!(
        "{}, {} cm across: {} narrow.",
        beam_title(beam.number, &beam.name),
        maps.width_mm / 10.0,
        share_in_words(maps.narrow_share()),
    );
    if let Some(Stretch { gantry_deg, .. }) = stretch {
        caption += &format!(" Hardest: {:.0}° to {:.0}°.", gantry_deg[0], gantry_deg[1]);
    }
    Some(Picture {
        caption,
        width: if gaps.is_arc {
            WIDTH_WITH_CHART
        } else {
            2.0 * MAP + MAP_GAP + 1.0
        },
        height: TITLE_HEIGHT + MAP + 1.0,
        shapes,
        labels,
    })
}

fn share_in_words(share: f64) -> String {
    if share == 0.0 {
        "none".into()
    } else if share < 0.01 {
        "under 1%".into()
    } else {
        whole_percent(share)
    }
}

fn title(left: f64, text: String) -> Label {
    Label {
        text,
        anchor: Anchor::Start,
        x: left,
        baseline: Label::SIZE,
    }
}

fn map_title(left: f64, name: &str, darkest_mu: f32) -> Label {
    title(
        left,
        format!("{name}: 0–{} MU", f64::from(darkest_mu).ceil()),
    )
}

fn map(left: f64, values: &[f32], darkest_mu: f32, shades: &[&str]) -> Markup {
    html! {
        g transform={"translate(" (left + 0.25) " " (TITLE_HEIGHT) ")"} {
            (shaded(values, FluenceMaps::PIXELS, darkest_mu, shades))
            rect width=(MAP) height=(MAP) fill="none" stroke="#888" stroke-width="0.4" {}
        }
    }
}

/// The share of narrow gaps against the gantry's travel, so that an arc that turns back is drawn in
/// the order of its delivery.
fn chart(gaps: &NarrowGaps, stretch: Option<&Stretch>) -> Markup {
    let edges = interval_edges(gaps);
    html! {
        g transform={"translate(" (CHART_LEFT) " " (TITLE_HEIGHT) ")"} {
            path d=(bars(gaps, &edges)) fill=(REDS[2]) {}
            rect width=(CHART_WIDTH) height=(CHART_HEIGHT)
                fill="none" stroke="#888" stroke-width="0.4" {}
            @if let Some(stretch) = stretch {
                @let [from, to] = stretch.control_points.map(|point| edges[point]);
                rect x=(tenths(from)) width=(tenths((to - from).max(1.0))) height=(CHART_HEIGHT)
                    fill="none" stroke="#000" stroke-width="0.8" {}
            }
            path d={"M0 " (CHART_HEIGHT / 2.0) "h" (CHART_WIDTH)}
                stroke="#888" stroke-width="0.3" stroke-dasharray="1 1" {}
            @for x in quarters() {
                path d={"M" (x) " " (CHART_HEIGHT) "v1.5"} stroke="#888" stroke-width="0.4" {}
            }
        }
    }
}

/// Where on the chart each control point lies.
fn interval_edges(gaps: &NarrowGaps) -> Vec<f64> {
    let steps_deg = gaps
        .intervals
        .iter()
        .map(|interval| interval.turn_deg.abs());
    let arc_deg: f64 = steps_deg.clone().sum();
    let mut edges = vec![0.0];
    let mut travelled_deg = 0.0;
    for step_deg in steps_deg {
        travelled_deg += step_deg;
        edges.push(CHART_WIDTH * travelled_deg / arc_deg);
    }
    edges
}

/// One outline around all bars. Each is the mean of its intervals, weighted by their MU.
fn bars(gaps: &NarrowGaps, edges: &[f64]) -> String {
    let bar_at = |x: f64| (x / CHART_WIDTH * BARS as f64) as usize;
    let placed = Vec::from_iter(gaps.intervals.iter().zip(edges.array_windows()));

    let mut path = format!("M0 {CHART_HEIGHT}");
    for bar in placed.chunk_by(|(_, [start, _]), (_, [next, _])| bar_at(*start) == bar_at(*next)) {
        let mut mu_share = 0.0;
        let mut narrow = 0.0;
        let mut right = 0.0;
        for &(interval, &[_, end]) in bar {
            mu_share += interval.mu_share;
            narrow += interval.mu_share * interval.narrow_share;
            right = end;
        }
        let share = if mu_share > 0.0 {
            narrow / mu_share
        } else {
            0.0
        };
        path += &format!(
            "V{}H{}",
            tenths(CHART_HEIGHT * (1.0 - share)),
            tenths(right)
        );
    }
    path + &format!("V{CHART_HEIGHT}z")
}

/// Where on the chart the gantry starts, and has done each quarter of its travel.
fn quarters() -> [f64; 5] {
    [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| share * CHART_WIDTH)
}

fn chart_labels(gaps: &NarrowGaps) -> Vec<Label> {
    let mut labels = vec![title(CHART_LEFT, "Narrow gaps along the arc".into())];
    for (share, y) in [("100%", 4.0), ("50%", CHART_HEIGHT / 2.0 + 2.0)] {
        labels.push(Label {
            text: share.into(),
            anchor: Anchor::End,
            x: CHART_LEFT - 1.5,
            baseline: TITLE_HEIGHT + y,
        });
    }
    let edges = interval_edges(gaps);
    for x in quarters() {
        let gantry_deg = gantry_deg_at(x, gaps, &edges).round() as i32;
        labels.push(Label {
            text: format!("{}°", gantry_deg.rem_euclid(360)),
            anchor: Anchor::Middle,
            x: CHART_LEFT + x,
            baseline: TITLE_HEIGHT + CHART_HEIGHT + Label::SIZE + 1.5,
        });
    }
    labels
}

fn gantry_deg_at(x: f64, gaps: &NarrowGaps, edges: &[f64]) -> f64 {
    let index = edges[1..].partition_point(|&end| end < x);
    let index = index.min(gaps.intervals.len() - 1);
    let interval = &gaps.intervals[index];
    let width = (edges[index + 1] - edges[index]).max(f64::EPSILON);
    let progress = ((x - edges[index]) / width).clamp(0.0, 1.0);
    interval.gantry_deg[0] + progress * interval.turn_deg
}

/// Rounded, to keep the drawing short.
fn tenths(points: f64) -> f64 {
    (10.0 * points).round() / 10.0
}
