//! Pictures on pages: in rows, and as large as the room that is left allows. Lengths are in points.

use maud::html;

use super::flow::{BOTTOM, Flow, LEFT, SMALL, WIDTH, line_height, text};
use super::fonts::{Fonts, Style};
use super::marks::Mark;
use crate::formats::report::picture::{Label, Picture};

/// Any smaller, and the letters in a picture could not be read.
const LEAST_SCALE: f64 = 0.8;
const MOST_SCALE: f64 = 2.1;
const SCALE_STEP: f64 = 0.05;
const GAP: f64 = 10.0;

/// Pictures side by side, each above its caption.
struct Row<'a> {
    pictures: &'a [Picture],
    captions: Vec<Vec<String>>,
    scale: f64,
    column_width: f64,
}

impl Row<'_> {
    fn picture_height(&self) -> f64 {
        let heights = self.pictures.iter().map(|picture| picture.height);
        self.scale * heights.fold(0.0, f64::max)
    }

    fn height(&self) -> f64 {
        let caption_lines = self.captions.iter().map(Vec::len).max().unwrap_or(0);
        self.picture_height() + caption_lines as f64 * line_height(SMALL) + GAP / 2.0
    }
}

pub fn draw(flow: &mut Flow, pictures: &[Picture]) {
    for row in largest_that_fit(flow.fonts, pictures, BOTTOM - flow.y) {
        flow.make_room(row.height());
        for (index, (picture, caption)) in row.pictures.iter().zip(&row.captions).enumerate() {
            let x = LEFT + index as f64 * (row.column_width + GAP);
            draw_picture(flow, picture, x, row.scale);
            flow.draw(text(caption, SMALL, x, flow.y + row.picture_height()));
        }
        flow.y += row.height();
    }
}

fn draw_picture(flow: &mut Flow, picture: &Picture, left: f64, scale: f64) {
    flow.draw_svg(html! {
        g transform={"translate(" (left) " " (flow.y) ") scale(" (scale) ")"} { (picture.shapes) }
    });
    let style = Style {
        size: scale * Label::SIZE,
        ..SMALL
    };
    for label in &picture.labels {
        let before_anchor =
            label.anchor.share_of_text_before() * flow.fonts.width(&label.text, style);
        let x = left + scale * label.x - before_anchor;
        let baseline = flow.y + scale * label.baseline;
        flow.draw([Mark::text(&label.text, style, x, baseline)]);
    }
}

/// The least room in which the first row fits.
pub fn least_height(fonts: &Fonts, pictures: &[Picture]) -> f64 {
    let rows = rows_at(LEAST_SCALE, fonts, pictures);
    rows.first().map_or(0.0, Row::height)
}

/// If even the smallest do not fit, they run on to the next page.
fn largest_that_fit<'a>(fonts: &Fonts, pictures: &'a [Picture], room: f64) -> Vec<Row<'a>> {
    let mut scale = MOST_SCALE;
    loop {
        let rows = rows_at(scale, fonts, pictures);
        if scale <= LEAST_SCALE || rows.iter().map(Row::height).sum::<f64>() <= room {
            return rows;
        }
        scale = (scale - SCALE_STEP).max(LEAST_SCALE);
    }
}

fn rows_at<'a>(scale: f64, fonts: &Fonts, pictures: &'a [Picture]) -> Vec<Row<'a>> {
    let widths = pictures.iter().map(|picture| picture.width);
    let widest = widths.fold(1.0, f64::max);
    let scale = scale.min(WIDTH / widest);
    let columns = ((WIDTH + GAP) / (scale * widest + GAP)).floor().max(1.0);
    let column_width = (WIDTH + GAP) / columns - GAP;

    let wrap = |picture: &Picture| fonts.wrap(&picture.caption, SMALL, column_width);
    let row = |pictures: &'a [Picture]| Row {
        pictures,
        captions: pictures.iter().map(wrap).collect(),
        scale,
        column_width,
    };
    pictures.chunks(columns as usize).map(row).collect()
}
