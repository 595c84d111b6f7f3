//! The built-in DejaVu Sans: how wide its letters are, and which glyphs stand for a text.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use krilla::text::{GlyphId, KrillaGlyph};
use rustybuzz::{Direction, Face, ShapePlan, UnicodeBuffer, script};

/// The end of Unicode's Latin Extended-B.
const LAST_LATIN_LETTER: char = '\u{24f}';
/// Shaping is slow, and most of a report's words are those of the report before.
const MOST_KEPT_WORDS: usize = 4096;
const LONGEST_KEPT_WORD_BYTES: usize = 32;

static REGULAR: LazyLock<Typeface> = LazyLock::new(|| Typeface::new(dejavu::sans::regular()));
static BOLD: LazyLock<Typeface> = LazyLock::new(|| Typeface::new(dejavu::sans::bold()));

/// All lengths are in ems.
pub struct Typeface {
    pub file: &'static [u8],
    pub face: Face<'static>,
    pub for_pdf: krilla::text::Font,
    /// By the letter's number.
    latin_widths: Vec<Option<f64>>,
    latin_plan: ShapePlan,
    shaped_words: Mutex<HashMap<String, Vec<KrillaGlyph>>>,
}

impl Typeface {
    pub fn of(bold: bool) -> &'static Self {
        if bold { &BOLD } else { &REGULAR }
    }

    fn new(file: &'static [u8]) -> Self {
        let face = Face::from_slice(file, 0).expect("the font is built in");
        let latin_letters = '\0'..=LAST_LATIN_LETTER;
        let latin = Some(script::LATIN);
        Self {
            file,
            for_pdf: krilla::text::Font::new(file.into(), 0).expect("the font is built in"),
            latin_widths: latin_letters
                .map(|letter| width_in(&face, letter))
                .collect(),
            latin_plan: ShapePlan::new(&face, Direction::LeftToRight, latin, None, &[]),
            shaped_words: Mutex::default(),
            face,
        }
    }

    /// None if it lacks the letter.
    pub fn width(&self, letter: char) -> Option<f64> {
        match self.latin_widths.get(letter as usize) {
            Some(&width) => width,
            None => width_in(&self.face, letter),
        }
    }

    /// With kerning and ligatures. None unless it is all Latin letters and signs: other scripts
    /// may need another font, or run from right to left.
    pub fn shape_latin(&self, text: &str) -> Option<Vec<KrillaGlyph>> {
        let can_shape = |letter| is_latin_or_sign(letter) && self.width(letter).is_some();
        if !text.chars().all(can_shape) {
            return None;
        }

        let mut shaped_words = self
            .shaped_words
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if shaped_words.len() > MOST_KEPT_WORDS {
            shaped_words.clear();
        }
        let mut glyphs = Vec::with_capacity(text.len());
        let mut start = 0;
        for word in text.split_inclusive(' ') {
            let first = glyphs.len();
            match shaped_words.get(word) {
                Some(known) => glyphs.extend_from_slice(known),
                None => {
                    glyphs.extend(self.shape_word(word));
                    if word.len() <= LONGEST_KEPT_WORD_BYTES {
                        shaped_words.insert(word.into(), glyphs[first..].into());
                    }
                }
            }
            for glyph in &mut glyphs[first..] {
                glyph.text_range = start + glyph.text_range.start..start + glyph.text_range.end;
            }
            start += word.len();
        }
        Some(glyphs)
    }

    fn shape_word(&self, word: &str) -> Vec<KrillaGlyph> {
        let mut letters = UnicodeBuffer::new();
        letters.push_str(word);
        letters.set_direction(Direction::LeftToRight);
        letters.set_script(script::LATIN);
        let shaped = rustybuzz::shape_with_plan(&self.face, &self.latin_plan, letters);

        let in_ems = |units: i32| units as f32 / self.face.units_per_em() as f32;
        let infos = shaped.glyph_infos();
        let mut glyphs = Vec::new();
        for (index, (info, position)) in infos.iter().zip(shaped.glyph_positions()).enumerate() {
            // A ligature stands for all the letters up to the next glyph's.
            let next = infos[index..]
                .iter()
                .find(|next| next.cluster > info.cluster);
            let end = next.map_or(word.len(), |next| next.cluster as usize);
            glyphs.push(KrillaGlyph {
                glyph_id: GlyphId::new(info.glyph_id),
                text_range: info.cluster as usize..end,
                x_advance: in_ems(position.x_advance),
                x_offset: in_ems(position.x_offset),
                y_offset: in_ems(position.y_offset),
                y_advance: 0.0,
                location: None,
            });
        }
        glyphs
    }
}

fn width_in(face: &Face, letter: char) -> Option<f64> {
    let units = face.glyph_hor_advance(face.glyph_index(letter)?)?;
    Some(f64::from(units) / f64::from(face.units_per_em()))
}

fn is_latin_or_sign(letter: char) -> bool {
    let is_punctuation = ('\u{2010}'..='\u{2027}').contains(&letter);
    let is_arrow_or_operator = ('\u{2190}'..='\u{22ff}').contains(&letter);
    letter <= LAST_LATIN_LETTER || is_punctuation || is_arrow_or_operator
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_glyph_names_its_letters_whether_or_not_the_word_is_known() {
        let text = "ü fit fit";
        let glyphs = Typeface::of(false).shape_latin(text).unwrap();
        let letters = Vec::from_iter(glyphs.iter().map(|glyph| &text[glyph.text_range.clone()]));
        assert_eq!(letters, ["ü", " ", "fi", "t", " ", "fi", "t"]);

        let again = Typeface::of(false).shape_latin("fit fit").unwrap();
        assert_eq!(again[3].text_range, 4..6);
    }

    #[test]
    fn other_scripts_are_not_shaped_as_latin() {
        for text in ["Plan שלום", "Plan 王", "Plan \u{202e}12"] {
            assert!(Typeface::of(false).shape_latin(text).is_none(), "{text}");
        }
    }
}
