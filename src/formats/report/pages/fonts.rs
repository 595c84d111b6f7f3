//! The built-in DejaVu Sans, which covers Latin, Greek and Cyrillic, and perhaps one more font for other scripts.

use std::sync::Arc;

use resvg::usvg::fontdb::{Database, Source};
use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

use crate::formats::report::plot::DrawError;

#[derive(Clone, Copy)]
pub struct Style {
    pub size: f64,
    pub bold: bool,
    pub colour: &'static str,
}

pub struct Fonts {
    database: Arc<Database>,
    /// Regular and bold.
    built_in: [FontRef<'static>; 2],
}

impl Fonts {
    pub fn new(extra: Option<Vec<u8>>) -> Result<Self, DrawError> {
        let faces = [dejavu::sans::regular(), dejavu::sans::bold()];
        let mut database = Database::new();
        faces
            .iter()
            .for_each(|&face| drop(database.load_font_source(Source::Binary(Arc::new(face)))));
        // Without this, text that asks for sans-serif vanishes.
        database.set_sans_serif_family("DejaVu Sans");
        if extra.is_some_and(|font| {
            database
                .load_font_source(Source::Binary(Arc::new(font)))
                .is_empty()
        }) {
            return Err(DrawError(
                "report.font is not a TrueType or OpenType font".into(),
            ));
        }
        let [regular, bold] =
            faces.map(|face| FontRef::new(face).map_err(|error| DrawError(error.to_string())));
        Ok(Self {
            database: Arc::new(database),
            built_in: [regular?, bold?],
        })
    }

    pub(super) fn database(&self) -> Arc<Database> {
        self.database.clone()
    }

    pub fn can_draw(&self, text: &str) -> bool {
        let in_face = |letter: char, id| {
            self.database.with_face_data(id, |data, index| {
                FontRef::from_index(data, index)
                    .is_ok_and(|font| font.charmap().map(letter).is_some())
            })
        };
        text.chars().all(|letter| {
            letter.is_control()
                || self
                    .database
                    .faces()
                    .any(|face| in_face(letter, face.id) == Some(true))
        })
    }

    /// A letter from another font is taken to be square, as those of East Asian scripts are.
    pub(super) fn width(&self, text: &str, style: Style) -> f64 {
        let font = &self.built_in[usize::from(style.bold)];
        let (letters, metrics) = (
            font.charmap(),
            font.glyph_metrics(Size::new(style.size as f32), LocationRef::default()),
        );
        text.chars()
            .map(|letter| {
                letters
                    .map(letter)
                    .and_then(|glyph| metrics.advance_width(glyph))
                    .map_or(style.size, f64::from)
            })
            .sum()
    }

    /// Breaks at spaces, and inside a word only if it is wider than the line.
    pub(super) fn wrap(&self, text: &str, style: Style, width: f64) -> Vec<String> {
        let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0.0);
        for word in text.split_inclusive(' ') {
            let too_wide = self.width(word.trim_end(), style) > width + 0.01;
            for piece in word.split_inclusive(|_| too_wide) {
                if !line.is_empty() && used + self.width(piece.trim_end(), style) > width + 0.01 {
                    lines.push(std::mem::take(&mut line).trim_end().to_string());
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
