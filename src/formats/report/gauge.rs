//! A value on a short scale, against its limits or the usual range. It reads in black and white.

use maud::{Markup, html};

pub const HEIGHT: f64 = 12.0;

#[derive(Debug, Clone, Default)]
pub struct Gauge {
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

impl Gauge {
    /// SVG shapes in a box of `width` by [`HEIGHT`].
    pub fn shapes(&self, width: f64) -> Markup {
        const INSET: f64 = 4.0;
        let x = |value: f64| {
            INSET
                + (width - 2.0 * INSET)
                    * ((value - self.scale[0]) / (self.scale[1] - self.scale[0]).max(1e-12))
                        .clamp(0.0, 1.0)
        };
        let (middle, [from, to]) = (HEIGHT / 2.0, self.band.map(x));
        html! {
            rect x=(from) y="2" width=(to - from) height=(HEIGHT - 4.0) fill="#d0d0d0" {}
            rect x=(INSET) y="2" width=(width - 2.0 * INSET) height=(HEIGHT - 4.0) fill="none" stroke="#777" stroke-width="0.5" {}
            @if let Some(limit) = self.limit.map(x) {
                path d={"M" (limit) " 0V" (HEIGHT)} stroke="#000" stroke-width="1.4" {}
            }
            @if let Some(threshold) = self.threshold.map(x) {
                path d={"M" (threshold) " 0V" (HEIGHT)} stroke="#000" stroke-width="0.9" stroke-dasharray="1.7 1.7" {}
            }
            @if let Some(lower) = self.lower.map(x) {
                path d={"M" (lower) " " (middle - 2.2) "v4.4m0 -2.2H" (x(self.value))} fill="none" stroke="#000" stroke-width="1" {}
            }
            circle cx=(x(self.value)) cy=(middle) r="2.8" fill="#000" {}
        }
    }
}
