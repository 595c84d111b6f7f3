//! Drawings of any shape, as SVG, the same for screen and paper.

use std::fmt::Write;

use maud::{Markup, html};

#[derive(Debug, Clone)]
pub struct Picture {
    pub caption: String,
    /// The box that the shapes fill, in points. A page enlarges it if it has the room.
    pub width: f64,
    pub height: f64,
    pub shapes: Markup,
    /// Kept apart from the shapes, since a page draws text faster than SVG does.
    pub labels: Vec<Label>,
}

/// Small text in a picture.
#[derive(Debug, Clone)]
pub struct Label {
    pub text: String,
    pub anchor: Anchor,
    pub x: f64,
    pub baseline: f64,
}

impl Label {
    /// In points.
    pub const SIZE: f64 = 5.0;
}

/// The part of a label that lies at its `x`.
#[derive(Debug, Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Anchor {
    pub fn share_of_text_before(self) -> f64 {
        match self {
            Self::Start => 0.0,
            Self::Middle => 0.5,
            Self::End => 1.0,
        }
    }

    fn in_svg(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Middle => "middle",
            Self::End => "end",
        }
    }
}

impl Picture {
    pub fn shapes_and_labels(&self) -> Markup {
        html! {
            (self.shapes)
            @for label in &self.labels {
                text x=(label.x) y=(label.baseline) text-anchor=(label.anchor.in_svg())
                    font-size=(Label::SIZE) fill="#333" { (label.text) }
            }
        }
    }
}

/// A map in `shades` from light to dark, one unit a pixel. `values` go line by line from the top.
///
/// Each shade is one path, drawn over the lighter ones, so that the map is small and has no seams.
/// The shades divide the values up to `darkest` evenly; those under half a step stay blank.
pub fn shaded(values: &[f32], columns: usize, darkest: f32, shades: &[&str]) -> Markup {
    let step = darkest.max(f32::MIN_POSITIVE) / shades.len() as f32;
    html! {
        @for (index, shade) in shades.iter().enumerate() {
            @let outline = outline_above((index as f32 + 0.5) * step, values, columns);
            @if !outline.is_empty() { path d=(outline) fill=(shade) {} }
        }
    }
}

/// A rectangle for each run of pixels above `level`. Lines with the same runs share theirs.
fn outline_above(level: f32, values: &[f32], columns: usize) -> String {
    let lines: Vec<Vec<Run>> = values
        .chunks(columns.max(1))
        .map(|line| runs_above(level, line))
        .collect();

    let mut path = String::new();
    let mut top = 0;
    for alike in lines.chunk_by(|line, next| line == next) {
        let height = alike.len();
        for Run { start, length } in &alike[0] {
            // Writing to a string cannot fail.
            let _ = write!(path, "M{start} {top}h{length}v{height}h-{length}z");
        }
        top += height;
    }
    path
}

#[derive(PartialEq)]
struct Run {
    start: usize,
    length: usize,
}

fn runs_above(level: f32, line: &[f32]) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut start = 0;
    for pixels in line.chunk_by(|&value, &next| (value > level) == (next > level)) {
        let length = pixels.len();
        if pixels[0] > level {
            runs.push(Run { start, length });
        }
        start += length;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shade_covers_the_pixels_above_its_level() {
        let values = [0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 2.0, 0.0, 2.0];
        assert_eq!(
            shaded(&values, 3, 2.0, &["grey", "black"]).into_string(),
            "<path d=\"M1 0h2v2h-2zM0 2h1v1h-1zM2 2h1v1h-1z\" fill=\"grey\"></path>\
             <path d=\"M0 2h1v1h-1zM2 2h1v1h-1z\" fill=\"black\"></path>"
        );
    }
}
