//! Small plots as SVG, drawn once for screen and paper. Series differ in shape as well as in colour.

use plotters::coord::Shift;
use plotters::prelude::*;

pub const SIZE: (u32, u32) = (380, 290);
const MARGIN: u32 = 10;
const Y_LABELS: u32 = 56;
const INK: RGBColor = RGBColor(31, 78, 121);
const ALARM: RGBColor = RGBColor(178, 34, 34);
const GUIDE: RGBColor = RGBColor(110, 110, 110);

#[derive(Debug, thiserror::Error)]
#[error("cannot draw the report: {0}")]
pub struct DrawError(pub String);

#[derive(Debug, Clone)]
pub struct Plot {
    pub caption: String,
    pub x_label: String,
    pub y_label: String,
    pub series: Vec<(Mark, Vec<(f64, f64)>)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// Dashed, for a limit or a diagonal.
    Guide,
    Dots,
    Crosses,
    /// Only widens the axes.
    Unseen,
}

impl Plot {
    pub fn new(
        caption: impl Into<String>,
        x_label: impl Into<String>,
        y_label: impl Into<String>,
    ) -> Self {
        Self {
            caption: caption.into(),
            x_label: x_label.into(),
            y_label: y_label.into(),
            series: Vec::new(),
        }
    }

    pub fn with(mut self, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.series.push((
            mark,
            points
                .into_iter()
                .filter(|(x, y)| x.is_finite() && y.is_finite())
                .collect(),
        ));
        self
    }

    fn range(&self, of: fn(&(f64, f64)) -> f64) -> std::ops::Range<f64> {
        let values = || self.series.iter().flat_map(|(_, points)| points).map(of);
        let (low, high) = (
            values().reduce(f64::min).unwrap_or(0.0),
            values().reduce(f64::max).unwrap_or(1.0),
        );
        let margin = if high - low > 1e-6 * high.abs() {
            0.03 * (high - low)
        } else {
            0.5f64.max(0.01 * high.abs())
        };
        low - margin..high + margin
    }

    /// Where on the picture a value of x lies.
    pub fn x_pixel(&self, x: f64) -> f64 {
        let (range, left) = (self.range(|point| point.0), f64::from(MARGIN + Y_LABELS));
        left + (x - range.start) / (range.end - range.start) * (f64::from(SIZE.0 - MARGIN) - left)
    }

    pub fn svg(&self) -> Result<String, DrawError> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
            .map_err(|error| DrawError(error.to_string()))?;
        Ok(svg)
    }

    fn draw(
        &self,
        area: DrawingArea<SVGBackend, Shift>,
    ) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let mut chart = ChartBuilder::on(&area)
            .margin(MARGIN)
            .x_label_area_size(42)
            .y_label_area_size(Y_LABELS)
            .build_cartesian_2d(self.range(|point| point.0), self.range(|point| point.1))?;
        let tick = |value: &f64| super::numbers::significant(*value);
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(7)
            .y_labels(7)
            .max_light_lines(0)
            .bold_line_style(RGBColor(228, 228, 228))
            .label_style(("sans-serif", 15));
        mesh.x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc(&self.x_label)
            .y_desc(&self.y_label)
            .draw()?;
        for (mark, points) in &self.series {
            let points = points.iter().copied();
            match mark {
                Mark::Unseen => continue,
                Mark::Line => chart.draw_series(LineSeries::new(points, INK.stroke_width(2)))?,
                Mark::Guide => {
                    chart.draw_series(DashedLineSeries::new(points, 5, 4, GUIDE.stroke_width(1)))?
                }
                Mark::Dots => chart.draw_series(
                    points.map(|point| Circle::new(point, 2, INK.mix(0.55).filled())),
                )?,
                Mark::Crosses => chart
                    .draw_series(points.map(|point| Cross::new(point, 4, ALARM.stroke_width(2))))?,
            };
        }
        area.present()
    }
}
