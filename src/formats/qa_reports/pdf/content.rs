//! Follows the operators that place text on a page (ISO 32000-1, 8.3, 8.10 and 9.4).

use std::collections::HashMap;
use std::ptr;
use std::rc::Rc;

use kurbo::{Affine, Point, Vec2};
use lopdf::content::Operation;
use lopdf::{Dictionary, Document, Object, ObjectId};

use super::budget::{Budget, LETTER_COST, MAX_PARSED_BYTES, TOO_MUCH, for_each_operation};
use super::font::{Font, array_under, code_of, number};
use crate::formats::qa_reports::error::ReportError;

/// For forms within forms, for saved states, and for the tree of pages.
const MAX_DEPTH: usize = 32;
const TOO_DEEP: ReportError = ReportError::OverLimit("nesting");
const MISSING: ReportError = ReportError::Damaged("a part of a page is missing");
/// The rendering mode in which a scanner lays its guesses over the picture of a page.
const INVISIBLE: f64 = 3.0;

/// In the page's own coordinates, whose y points up.
#[derive(Debug, Clone, Copy)]
pub struct Letter {
    pub character: char,
    /// Both on the baseline.
    pub start: Point,
    pub end: Point,
    /// Points the way in which the text runs, and is as long as the font's size.
    pub em: Vec2,
}

/// What `q` saves and `Q` restores.
#[derive(Clone)]
struct State {
    to_page: Affine,
    font: Option<Rc<Font>>,
    font_size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    stretch: f64,
    leading: f64,
    is_visible: bool,
}

/// Where the drawing of one page or form stands.
struct Pen<'a> {
    resources: Option<&'a Dictionary>,
    depth: usize,
    state: State,
    saved: Vec<State>,
    line_start: Affine,
    position: Affine,
}

pub struct Interpreter<'a> {
    document: &'a Document,
    /// By the address of its dictionary, since a font need not have an object number.
    fonts: HashMap<*const Dictionary, Rc<Font>>,
    letters: Vec<Letter>,
}

impl<'a> Interpreter<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self {
            document,
            fonts: HashMap::new(),
            letters: Vec::new(),
        }
    }

    pub fn letters_of_page(
        &mut self,
        id: ObjectId,
        budget: &mut Budget,
    ) -> Result<Vec<Letter>, ReportError> {
        let page = self.document.get_dictionary(id).map_err(|_| MISSING)?;
        let parts = match page.get_deref(b"Contents", self.document) {
            Ok(Object::Array(parts)) => parts.as_slice(),
            Ok(only) => std::slice::from_ref(only),
            Err(_) if page.has(b"Contents") => return Err(MISSING),
            Err(_) => &[],
        };
        let mut content = Vec::new();
        for part in parts {
            let Ok((_, Object::Stream(stream))) = self.document.dereference(part) else {
                return Err(MISSING);
            };
            content.extend(budget.unpack(stream)?);
            content.push(b'\n');
            if content.len() > MAX_PARSED_BYTES {
                return Err(TOO_MUCH);
            }
        }

        let pen = Pen::new(self.inherited_resources(page), 0, State::initial());
        self.draw(content, pen, budget)?;
        Ok(std::mem::take(&mut self.letters))
    }

    fn dictionary_under(&self, owner: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        owner.get_deref(key, self.document).ok()?.as_dict().ok()
    }

    fn inherited_resources(&self, page: &'a Dictionary) -> Option<&'a Dictionary> {
        std::iter::successors(Some(page), |node| self.dictionary_under(node, b"Parent"))
            .take(MAX_DEPTH)
            .find_map(|node| self.dictionary_under(node, b"Resources"))
    }

    fn resource(&self, pen: &Pen<'a>, kind: &[u8], name: &[u8]) -> Option<&'a Object> {
        let of_kind = self.dictionary_under(pen.resources?, kind)?;
        of_kind.get_deref(name, self.document).ok()
    }

    fn draw(
        &mut self,
        content: Vec<u8>,
        mut pen: Pen<'a>,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        for_each_operation(content, budget, |operation, budget| {
            self.apply(operation, &mut pen, budget)
        })
    }

    fn apply(
        &mut self,
        operation: &Operation,
        pen: &mut Pen<'a>,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        match (operation.operator.as_str(), operation.operands.as_slice()) {
            ("q", _) if pen.saved.len() == MAX_DEPTH * MAX_DEPTH => return Err(TOO_DEEP),
            ("Do", [Object::Name(name)]) => self.draw_form(name, pen, budget)?,
            ("Tf", [Object::Name(name), size]) => {
                pen.state.font = self.font(name, pen, budget)?;
                pen.state.font_size = number(size).unwrap_or(0.0);
            }
            ("Tj", text) => self.show(text, pen, budget)?,
            ("TJ", [Object::Array(text)]) => self.show(text, pen, budget)?,
            ("'", text) => {
                pen.next_line();
                self.show(text, pen, budget)?;
            }
            ("\"", [word_spacing, letter_spacing, text @ ..]) => {
                pen.state.word_spacing = number(word_spacing).unwrap_or(0.0);
                pen.state.letter_spacing = number(letter_spacing).unwrap_or(0.0);
                pen.next_line();
                self.show(text, pen, budget)?;
            }
            (operator, operands) => pen.apply(operator, &numbers(operands)),
        }
        Ok(())
    }

    fn draw_form(
        &mut self,
        name: &[u8],
        pen: &Pen<'a>,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        let Some(Object::Stream(form)) = self.resource(pen, b"XObject", name) else {
            return Ok(());
        };
        if form.dict.get(b"Subtype").and_then(Object::as_name).ok() != Some(b"Form") {
            return Ok(());
        }
        if pen.depth == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let resources = self.dictionary_under(&form.dict, b"Resources");
        let mut inner = Pen::new(
            resources.or(pen.resources),
            pen.depth + 1,
            pen.state.clone(),
        );
        inner.apply(
            "cm",
            &numbers(array_under(self.document, &form.dict, b"Matrix")),
        );
        self.draw(budget.unpack(form)?, inner, budget)
    }

    fn font(
        &mut self,
        name: &[u8],
        pen: &Pen<'a>,
        budget: &mut Budget,
    ) -> Result<Option<Rc<Font>>, ReportError> {
        let Some(Object::Dictionary(dictionary)) = self.resource(pen, b"Font", name) else {
            return Ok(None);
        };
        let key = ptr::from_ref(dictionary);
        if let Some(font) = self.fonts.get(&key) {
            return Ok(Some(font.clone()));
        }
        let font = Rc::new(Font::load(self.document, dictionary, budget)?);
        self.fonts.insert(key, font.clone());
        Ok(Some(font))
    }

    /// `text` has strings, and between them steps backwards in thousandths of an em.
    fn show(
        &mut self,
        text: &[Object],
        pen: &mut Pen,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        let font = pen.state.font.clone().ok_or(MISSING)?;
        for item in text {
            let Object::String(bytes, _) = item else {
                pen.advance(-number(item).unwrap_or(0.0) / 1000.0 * pen.state.font_size);
                continue;
            };
            for code_bytes in bytes.chunks(font.bytes_per_code) {
                let code = code_of(code_bytes);
                let characters = font.text(code);
                budget.spend(LETTER_COST * characters.len())?;
                // The letters of a ligature share its width.
                let width = font.width(code) / characters.chars().count() as f64;
                for character in characters.chars() {
                    self.letters.extend(pen.write(character, width));
                }
                pen.advance(pen.state.letter_spacing);
                if code_bytes == b" " {
                    pen.advance(pen.state.word_spacing);
                }
            }
        }
        Ok(())
    }
}

/// No operator that matters here has more than six.
fn numbers(operands: &[Object]) -> Vec<f64> {
    operands.iter().take(7).filter_map(number).collect()
}

impl State {
    fn initial() -> Self {
        Self {
            to_page: Affine::IDENTITY,
            font: None,
            font_size: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
            stretch: 1.0,
            leading: 0.0,
            is_visible: true,
        }
    }
}

impl<'a> Pen<'a> {
    fn new(resources: Option<&'a Dictionary>, depth: usize, state: State) -> Self {
        Self {
            resources,
            depth,
            state,
            saved: Vec::new(),
            line_start: Affine::IDENTITY,
            position: Affine::IDENTITY,
        }
    }

    /// The operators that take only numbers. Those that do not bear on text are passed over.
    fn apply(&mut self, operator: &str, operands: &[f64]) {
        match (operator, operands) {
            ("q", _) => self.saved.push(self.state.clone()),
            ("Q", _) => {
                if let Some(saved) = self.saved.pop() {
                    self.state = saved;
                }
            }
            ("cm", &[a, b, c, d, e, f]) => self.state.to_page *= Affine::new([a, b, c, d, e, f]),
            ("BT", _) => self.start_line(Affine::IDENTITY),
            ("Tm", &[a, b, c, d, e, f]) => self.start_line(Affine::new([a, b, c, d, e, f])),
            ("Td", &[x, y]) => self.move_line(x, y),
            ("TD", &[x, y]) => {
                self.state.leading = -y;
                self.move_line(x, y);
            }
            ("T*", _) => self.next_line(),
            ("Tc", &[spacing]) => self.state.letter_spacing = spacing,
            ("Tw", &[spacing]) => self.state.word_spacing = spacing,
            ("Tz", &[percent]) => self.state.stretch = percent / 100.0,
            ("TL", &[leading]) => self.state.leading = leading,
            ("Tr", &[mode]) => self.state.is_visible = mode != INVISIBLE,
            _ => {}
        }
    }

    fn start_line(&mut self, start: Affine) {
        self.line_start = start;
        self.position = start;
    }

    fn move_line(&mut self, x: f64, y: f64) {
        self.start_line(self.line_start * Affine::translate((x, y)));
    }

    fn next_line(&mut self) {
        self.move_line(0.0, -self.state.leading);
    }

    fn advance(&mut self, distance: f64) {
        self.position *= Affine::translate((distance * self.state.stretch, 0.0));
    }

    /// Moves on by `width`, in ems. None if the letter cannot be seen.
    fn write(&mut self, character: char, width: f64) -> Option<Letter> {
        let to_page = self.state.to_page * self.position;
        let size = self.state.font_size;
        let start = to_page * Point::ZERO;
        let em = to_page * Point::new(size * self.state.stretch, 0.0) - start;
        self.advance(width * size);

        let letter = Letter {
            character,
            start,
            end: start + width * em,
            em,
        };
        let has_place = letter.end.is_finite() && em.hypot2() > 0.0;
        (self.state.is_visible && has_place).then_some(letter)
    }
}
