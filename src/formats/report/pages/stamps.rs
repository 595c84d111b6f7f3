//! Glyphs as pixels. A page has thousands of glyphs but few different ones, so each is drawn once.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use resvg::tiny_skia::{FillRule, Mask, PathBuilder, Transform};
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};

use super::typeface::Typeface;

/// Glyphs are placed to a quarter of a pixel, which is also how finely tiny-skia smooths edges.
pub const STEPS_PER_PIXEL: i32 = 4;
/// These take about 3 MB.
const MOST_KEPT: usize = 8192;

static KEPT: LazyLock<Mutex<HashMap<Glyph, Option<Arc<Stamp>>>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Glyph {
    pub id: u16,
    pub bold: bool,
    pub millipixels_per_em: u32,
    /// How far its origin lies to the right of a pixel's corner, and below it.
    pub steps: [i32; 2],
}

/// How much of each pixel a glyph covers.
pub struct Stamp {
    pub coverage: Mask,
    /// From the pixel that holds the glyph's origin.
    pub left: i32,
    pub top: i32,
}

impl Glyph {
    /// None for a blank, such as a space.
    pub fn stamp(self) -> Option<Arc<Stamp>> {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() > MOST_KEPT {
            kept.clear();
        }
        let stamp = kept
            .entry(self)
            .or_insert_with(|| self.draw().map(Arc::new));
        stamp.clone()
    }

    fn draw(self) -> Option<Stamp> {
        let face = &Typeface::of(self.bold).face;
        let mut outline = Outline(PathBuilder::new());
        face.outline_glyph(GlyphId(self.id), &mut outline)?;

        let scale = self.millipixels_per_em as f32 / 1000.0 / face.units_per_em() as f32;
        let [x, y] = self
            .steps
            .map(|steps| steps as f32 / STEPS_PER_PIXEL as f32);
        // A font's y runs upwards.
        let to_pixels = Transform::from_scale(scale, -scale).post_translate(x, y);
        let path = outline.0.finish()?.transform(to_pixels)?;

        let bounds = path.bounds();
        let [left, top] = [bounds.left(), bounds.top()].map(f32::floor);
        let [width, height] = [bounds.right() - left, bounds.bottom() - top].map(f32::ceil);
        let mut coverage = Mask::new(width as u32, height as u32)?;
        let smooth = true;
        let to_corner = Transform::from_translate(-left, -top);
        coverage.fill_path(&path, FillRule::Winding, smooth, to_corner);
        Some(Stamp {
            coverage,
            left: left as i32,
            top: top as i32,
        })
    }
}

struct Outline(PathBuilder);

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
