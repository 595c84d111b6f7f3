//! A value on a short scale, against its limits or the usual range. It reads in black and white.

use maud::{Markup, html};

/// In points.
pub const HEIGHT: f64 = 12.0;

#[derive(Debug, Clone, Default)]
pub struct Gauge {
    /// The values at the left and the right end.
    pub scale: [f64; 2],
    /// Shaded: the failing rates, or the usual values.
    pub band: [f64; 2],
    /// A solid bar.
    pub limit: Option<f64>,
    /// A dashed bar.
    pub threshold: Option<f64>,
    /// A whisker runs from here to the value.
    pub lower: Option<f64>,
    pub value: f64,
}

/// The room at each end of the scale, so that a dot there is drawn whole.
const INSET: f64 = 4.0;

impl Gauge {
    /// A value against the usual range, which is shaded.
    pub fn beside_range(value: f64, range @ [usual_low, usual_high]: [f64; 2]) -> Self {
        let lowest = usual_low.min(value);
        let highest = usual_high.max(value);
        let margin = 0.15 * (highest - lowest);
        Self {
            scale: [lowest - margin, highest + margin],
            band: range,
            value,
            ..Self::default()
        }
    }

    /// SVG shapes in a box of `width` by [`HEIGHT`].
    pub fn shapes(&self, width: f64) -> Markup {
        let scale_width = width - 2.0 * INSET;
        let x = |value: f64| INSET + scale_width * self.share_of_scale(value);
        let middle = HEIGHT / 2.0;
        let [from, to] = self.band.map(x);
        html! {
            rect x=(from) y="2" width=(to - from) height=(HEIGHT - 4.0) fill="#d0d0d0" {}
            rect x=(INSET) y="2" width=(scale_width) height=(HEIGHT - 4.0)
                fill="none" stroke="#777" stroke-width="0.5" {}
            @if let Some(limit) = self.limit.map(x) {
                path d={"M" (limit) " 0V" (HEIGHT)} stroke="#000" stroke-width="1.4" {}
            }
            @if let Some(threshold) = self.threshold.map(x) {
                path d={"M" (threshold) " 0V" (HEIGHT)}
                    stroke="#000" stroke-width="0.9" stroke-dasharray="1.7 1.7" {}
            }
            @if let Some(lower) = self.lower.map(x) {
                path d={"M" (lower) " " (middle - 2.2) "v4.4m0 -2.2H" (x(self.value))}
                    fill="none" stroke="#000" stroke-width="1" {}
            }
            circle cx=(x(self.value)) cy=(middle) r="2.8" fill="#000" {}
        }
    }

    /// How far along the scale a value lies, from 0 to 1.
    fn share_of_scale(&self, value: f64) -> f64 {
        let [start, end] = self.scale;
        ((value - start) / (end - start).max(1e-12)).clamp(0.0, 1.0)
    }
}
