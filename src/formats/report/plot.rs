//! Small plots as SVG, the same for screen and paper. Series differ in shape as well as in colour.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::{
    ChartBuilder, Circle, Color, Cross, DashedLineSeries, DrawingArea, DrawingAreaErrorKind,
    IntoDrawingArea, LineSeries, RGBColor, SVGBackend,
};

use super::numbers::significant;

pub const WIDTH_PX: u32 = 380;
pub const HEIGHT_PX: u32 = 290;
const MARGIN_PX: u32 = 10;
const Y_LABELS_PX: u32 = 56;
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
    series: Vec<Series>,
}

#[derive(Debug, Clone)]
struct Series {
    mark: Mark,
    /// Each as x and y.
    points: Vec<(f64, f64)>,
}

/// How a series is drawn.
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

    /// Adds a series, without any point that is not finite.
    pub fn with(mut self, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points
            .into_iter()
            .filter(|(x, y)| x.is_finite() && y.is_finite())
            .collect();
        self.series.push(Series { mark, points });
        self
    }

    fn x_range(&self) -> Range<f64> {
        self.axis_range(|&(x, _)| x)
    }

    fn y_range(&self) -> Range<f64> {
        self.axis_range(|&(_, y)| y)
    }

    /// Spans all points with a margin, and has some width even if they all have the same value.
    fn axis_range(&self, coordinate: fn(&(f64, f64)) -> f64) -> Range<f64> {
        let points = self.series.iter().flat_map(|series| &series.points);
        let values = points.map(coordinate);
        let low = values.clone().reduce(f64::min).unwrap_or(0.0);
        let high = values.reduce(f64::max).unwrap_or(1.0);
        let margin = if high - low > 1e-6 * high.abs() {
            0.03 * (high - low)
        } else {
            0.5f64.max(0.01 * high.abs())
        };
        low - margin..high + margin
    }

    /// Where on the picture a value of x lies.
    pub fn x_pixel(&self, x: f64) -> f64 {
        let range = self.x_range();
        let left = f64::from(MARGIN_PX + Y_LABELS_PX);
        let right = f64::from(WIDTH_PX - MARGIN_PX);
        left + (x - range.start) / (range.end - range.start) * (right - left)
    }

    pub fn svg(&self) -> Result<String, DrawError> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (WIDTH_PX, HEIGHT_PX)).into_drawing_area())
            .map_err(|error| DrawError(error.to_string()))?;
        Ok(svg)
    }

    fn draw(
        &self,
        area: DrawingArea<SVGBackend, Shift>,
    ) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let mut chart = ChartBuilder::on(&area)
            .margin(MARGIN_PX)
            .x_label_area_size(42)
            .y_label_area_size(Y_LABELS_PX)
            .build_cartesian_2d(self.x_range(), self.y_range())?;

        let tick = |value: &f64| significant(*value);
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

        for Series { mark, points } in &self.series {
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
