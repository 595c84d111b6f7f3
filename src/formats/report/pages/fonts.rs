//! The fonts of a page, and measuring text in them. The built-in DejaVu Sans covers Latin, Greek
//! and Cyrillic; the settings may add one more font for other scripts.

use std::sync::Arc;

use resvg::usvg::fontdb::{Database, ID, Source};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

use crate::formats::report::plot::DrawError;

#[derive(Clone, Copy)]
pub struct Style {
    /// In points.
    pub size: f64,
    pub bold: bool,
    pub colour: &'static str,
}

pub struct Fonts {
    database: Arc<Database>,
    regular: FontRef<'static>,
    bold: FontRef<'static>,
}

impl Fonts {
    /// `extra` is the content of a font file.
    pub fn new(extra: Option<Vec<u8>>) -> Result<Self, DrawError> {
        let regular = dejavu::sans::regular();
        let bold = dejavu::sans::bold();
        let mut database = Database::new();
        for face in [regular, bold] {
            database.load_font_source(Source::Binary(Arc::new(face)));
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

        let parse = |face| FontRef::new(face).map_err(|error| DrawError(error.to_string()));
        Ok(Self {
            database: Arc::new(database),
            regular: parse(regular)?,
            bold: parse(bold)?,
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
        let font = if style.bold {
            &self.bold
        } else {
            &self.regular
        };
        let glyphs = font.charmap();
        let metrics = font.glyph_metrics(Size::new(style.size as f32), LocationRef::default());
        let letter_width = |letter: char| {
            let advance = glyphs
                .map(letter)
                .and_then(|glyph| metrics.advance_width(glyph));
            advance.map_or(style.size, f64::from)
        };
        text.chars().map(letter_width).sum()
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
