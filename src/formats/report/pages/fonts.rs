//! The fonts of a page, and measuring text in them. The built-in DejaVu Sans covers Latin, Greek
//! and Cyrillic; the settings may add one more font for other scripts.

use std::sync::Arc;

use resvg::usvg::fontdb::{Database, ID, Source};
use skrifa::{FontRef, MetadataProvider};

use super::typeface::Typeface;
use crate::formats::report::plot::DrawError;

/// From black at 0 to white at 255.
#[derive(Clone, Copy)]
pub struct Grey(pub u8);

impl Grey {
    pub const BLACK: Self = Self(0);
    pub const DARK: Self = Self(0x33);
    pub const LIGHT: Self = Self(0xcc);
    pub const WHITE: Self = Self(0xff);
}

#[derive(Clone, Copy)]
pub struct Style {
    /// In points.
    pub size: f64,
    pub bold: bool,
    pub grey: Grey,
}

#[derive(Clone)]
pub struct Fonts {
    database: Arc<Database>,
}

impl Fonts {
    /// `extra` is the content of a font file.
    pub fn new(extra: Option<Vec<u8>>) -> Result<Self, DrawError> {
        let mut database = Database::new();
        for bold in [false, true] {
            database.load_font_source(Source::Binary(Arc::new(Typeface::of(bold).file)));
        }
        // Without this, text that asks for sans-serif vanishes.
        database.set_sans_serif_family("DejaVu Sans");

        if let Some(font) = extra {
            let faces = database.load_font_source(Source::Binary(Arc::new(font)));
            if faces.is_empty() {
                return Err(DrawError(
                    "report.font is not a TrueType or OpenType font".into(),
                ));
            }
        }

        Ok(Self {
            database: Arc::new(database),
        })
    }

    pub(super) fn database(&self) -> Arc<Database> {
        self.database.clone()
    }

    /// Whether each letter is in one of the fonts. Control characters are drawn as spaces.
    pub fn can_draw(&self, text: &str) -> bool {
        text.chars()
            .all(|letter| letter.is_control() || self.has_letter(letter))
    }

    fn has_letter(&self, letter: char) -> bool {
        self.database
            .faces()
            .any(|face| self.face_has_letter(face.id, letter))
    }

    fn face_has_letter(&self, face: ID, letter: char) -> bool {
        let is_found = self.database.with_face_data(face, |data, index| {
            FontRef::from_index(data, index).is_ok_and(|font| font.charmap().map(letter).is_some())
        });
        is_found.unwrap_or(false)
    }

    /// In points. A letter from another font is taken to be square, as East Asian letters are.
    pub(super) fn width(&self, text: &str, style: Style) -> f64 {
        let typeface = Typeface::of(style.bold);
        let widths_em = text
            .chars()
            .map(|letter| typeface.width(letter).unwrap_or(1.0));
        style.size * widths_em.sum::<f64>()
    }

    /// Breaks text into lines at spaces, and inside a word only if it is wider than a line.
    pub(super) fn wrap(&self, text: &str, style: Style, width: f64) -> Vec<String> {
        // A text that just fits must not be broken because of a rounding error.
        let room = width + 0.01;
        let mut lines = Vec::new();
        let mut line = String::new();
        let mut used = 0.0;
        for word in text.split_inclusive(' ') {
            // A word that is too wide falls into single letters; any other stays in one piece.
            let is_too_wide = self.width(word.trim_end(), style) > room;
            for piece in word.split_inclusive(|_| is_too_wide) {
                if !line.is_empty() && used + self.width(piece.trim_end(), style) > room {
                    lines.push(line.trim_end().to_string());
                    line.clear();
                    used = 0.0;
                }
                line += piece;
                used += self.width(piece, style);
            }
        }
        lines.push(line.trim_end().into());
        lines
    }
}
