//! Draws a page as a grey image.

use resvg::tiny_skia::{Pixmap, PremultipliedColorU8, Transform};
use resvg::usvg;

use super::fonts::{Fonts, Grey};
use super::marks::{Line, Mark, PAGE_HEIGHT, PAGE_WIDTH, Rule};
use super::stamps::{Glyph, STEPS_PER_PIXEL};
use crate::formats::report::plot::DrawError;

const IMAGE_DPI: f64 = 150.0;
const POINTS_PER_INCH: f64 = 72.0;
const PIXELS_PER_POINT: f64 = IMAGE_DPI / POINTS_PER_INCH;

/// One byte a pixel, white at 255.
pub struct GreyImage {
    pub width: u16,
    pub height: u16,
    pub pixels: Vec<u8>,
}

pub fn draw(page: &[Mark], fonts: &Fonts) -> Result<GreyImage, DrawError> {
    let [width, height] =
        [PAGE_WIDTH, PAGE_HEIGHT].map(|points| (points * PIXELS_PER_POINT).round() as u16);
    let mut image = GreyImage {
        width,
        height,
        pixels: vec![Grey::WHITE.0; usize::from(width) * usize::from(height)],
    };
    for mark in page {
        match mark {
            Mark::Line(line) => image.draw_line(line),
            Mark::Rule(rule) => image.draw_rule(rule),
            Mark::Drawing(drawing) => image.draw_svg(drawing.tree(fonts)?),
        }
    }
    Ok(image)
}

impl GreyImage {
    fn draw_line(&mut self, line: &Line) {
        let pixels_per_em = line.style.size * PIXELS_PER_POINT;
        let mut pen = line.x * PIXELS_PER_POINT;
        for shaped in &line.glyphs {
            let x = pen + f64::from(shaped.x_offset) * pixels_per_em;
            let y = line.baseline * PIXELS_PER_POINT - f64::from(shaped.y_offset) * pixels_per_em;
            pen += f64::from(shaped.x_advance) * pixels_per_em;

            let origin = [x, y].map(|pixels| (pixels * f64::from(STEPS_PER_PIXEL)).round() as i32);
            let glyph = Glyph {
                id: shaped.glyph_id.to_u32() as u16,
                bold: line.style.bold,
                millipixels_per_em: (1000.0 * pixels_per_em).round() as u32,
                steps: origin.map(|steps| steps.rem_euclid(STEPS_PER_PIXEL)),
            };
            let Some(stamp) = glyph.stamp() else { continue };
            let [column, row] = origin.map(|steps| steps.div_euclid(STEPS_PER_PIXEL));
            let corner = [column + stamp.left, row + stamp.top];
            let rows = stamp
                .coverage
                .data()
                .chunks(stamp.coverage.width() as usize);
            self.lay_over(corner, rows, |&coverage, under| {
                inked(under, line.style.grey, coverage)
            });
        }
    }

    fn draw_rule(&mut self, rule: &Rule) {
        let half = Rule::THICKNESS / 2.0;
        let [left, right, top, bottom] =
            [rule.x, rule.x + rule.width, rule.y - half, rule.y + half]
                .map(|points| points * PIXELS_PER_POINT);
        let across = covered_shares(left, right);
        for (row, down) in (top.floor() as i32..).zip(covered_shares(top, bottom)) {
            let corner = [left.floor() as i32, row];
            self.lay_over(corner, [across.as_slice()], |across, under| {
                inked(under, rule.grey, (255.0 * across * down + 0.5) as u8)
            });
        }
    }

    /// resvg draws in colour, on a canvas that is only as large as the shapes.
    fn draw_svg(&mut self, tree: &usvg::Tree) {
        let bounds = tree.root().abs_layer_bounding_box();
        let scale = PIXELS_PER_POINT as f32;
        // Smoothing reaches one pixel further.
        let [left, top] =
            [bounds.left(), bounds.top()].map(|points| (points * scale - 1.0).floor().max(0.0));
        let right = (bounds.right() * scale + 1.0).min(self.width.into());
        let bottom = (bounds.bottom() * scale + 1.0).min(self.height.into());
        let [width, height] = [right - left, bottom - top].map(|pixels| pixels.ceil() as u32);
        let Some(mut canvas) = Pixmap::new(width, height) else {
            return;
        };

        let to_canvas = Transform::from_scale(scale, scale).post_translate(-left, -top);
        resvg::render(tree, to_canvas, &mut canvas.as_mut());
        let rows = canvas.pixels().chunks(width as usize);
        self.lay_over(
            [left as i32, top as i32],
            rows,
            |pixel, under| match pixel.alpha() {
                0 => under,
                alpha => brightness(pixel).saturating_add(inked(under, Grey::BLACK, alpha)),
            },
        );
    }

    /// Mixes rows of values into the pixels from this corner on. What is off the page is left out.
    fn lay_over<'a, T: 'a>(
        &mut self,
        [left, top]: [i32; 2],
        rows: impl IntoIterator<Item = &'a [T]>,
        mix: impl Fn(&T, u8) -> u8,
    ) {
        let on_page = |place: i32| place.max(0) as usize;
        let off_page = |place: i32| place.min(0).unsigned_abs() as usize;
        let page_rows = self.pixels.chunks_mut(self.width.into()).skip(on_page(top));
        for (pixels, values) in page_rows.zip(rows.into_iter().skip(off_page(top))) {
            let pixels = pixels.get_mut(on_page(left)..).unwrap_or_default();
            let values = values.get(off_page(left)..).unwrap_or_default();
            for (pixel, value) in pixels.iter_mut().zip(values) {
                *pixel = mix(value, *pixel);
            }
        }
    }
}

/// For each pixel that a span touches, the share of it that is covered.
fn covered_shares(from: f64, to: f64) -> Vec<f64> {
    let starts = (from.floor() as i32..to.ceil() as i32).map(f64::from);
    starts
        .map(|start| to.min(start + 1.0) - from.max(start))
        .collect()
}

/// A pixel after ink has covered this many 255ths of it.
#[inline]
fn inked(under: u8, Grey(ink): Grey, coverage: u8) -> u8 {
    let coverage = u16::from(coverage);
    let sum = u16::from(ink) * coverage + u16::from(under) * (255 - coverage);
    ((sum + 127) / 255) as u8
}

/// By the weights of ITU-R BT.601 in 256ths.
#[inline]
fn brightness(pixel: &PremultipliedColorU8) -> u8 {
    let red = u16::from(pixel.red());
    let green = u16::from(pixel.green());
    let blue = u16::from(pixel.blue());
    ((77 * red + 150 * green + 29 * blue) >> 8) as u8
}

#[cfg(test)]
mod tests {
    use maud::html;

    use super::*;
    use crate::formats::report::pages::fonts::Style;

    fn pixels_of(mark: Mark) -> Vec<u8> {
        draw(&[mark], &Fonts::new(None).unwrap()).unwrap().pixels
    }

    /// A glyph that is an eighth of a pixel off changes a pixel by far less than half.
    #[test]
    fn a_line_looks_as_resvg_draws_it() {
        let text = "AVATAR To. Müller's office: 97.5% ≥ 95%, 181° – fine…";
        // The last two run off the page.
        for (bold, x, baseline) in [
            (false, 42.3, 100.1),
            (true, -3.0, 4.0),
            (false, 500.0, 843.0),
        ] {
            let style = Style {
                size: 9.0,
                bold,
                grey: Grey::DARK,
            };
            let line = Mark::text(text, style, x, baseline);
            assert!(matches!(line, Mark::Line(_)));
            let ours = pixels_of(line);
            let resvgs = pixels_of(Mark::text_as_drawing(text, style, x, baseline));
            let differences = ours.iter().zip(resvgs).map(|(a, b)| a.abs_diff(b));
            assert!(differences.max().unwrap() < 90);
            assert!(ours.contains(&Grey::DARK.0));
        }
    }

    /// 12 points are 25 pixels. The rule reaches 0.52 pixels to each side: 255 × 0.48 = 122.
    #[test]
    fn a_rule_darkens_pixels_by_the_share_that_it_covers() {
        let pixels = pixels_of(Mark::rule(12.0, 12.0, 12.0, Grey::BLACK));
        let column_30 = [23, 24, 25, 26].map(|row| pixels[row * 1240 + 30]);
        assert_eq!(column_30, [255, 122, 122, 255]);
        assert_eq!(pixels.iter().filter(|&&pixel| pixel < 255).count(), 2 * 25);
    }

    /// Pure red has 77 256ths of white's brightness.
    #[test]
    fn a_drawing_is_grey_and_in_its_place() {
        let square = html! { rect x="12" y="24" width="12" height="12" fill="#f00" {} };
        let pixels = pixels_of(Mark::drawing(square));
        let diagonal =
            [-2, 1, 23, 26].map(|step| pixels[((50 + step) * 1240 + 25 + step) as usize]);
        assert_eq!(diagonal, [255, 76, 76, 255]);
    }
}
