//! What a font's codes mean, and how wide they are (ISO 32000-1, 9.6, 9.7 and 9.10).

use std::collections::HashMap;

use lopdf::content::Operation;
use lopdf::{Dictionary, Document, Encoding, Object, dictionary};

use super::budget::{Budget, FONT_COST, LETTER_COST, for_each_operation};
use crate::formats::qa_reports::error::ReportError;

/// For the standard fonts, which need not list their widths. In ems.
const USUAL_WIDTH: f64 = 0.5;
const UNITS_PER_EM: f64 = 1000.0;
const LAST_CODE: u32 = 0xffff;

pub struct Font {
    /// One, or two in a composite font.
    pub bytes_per_code: usize,
    texts: HashMap<u32, String>,
    /// In ems.
    widths: HashMap<u32, f64>,
    default_width: f64,
}

impl Font {
    pub fn load(
        document: &Document,
        dictionary: &Dictionary,
        budget: &mut Budget,
    ) -> Result<Self, ReportError> {
        budget.spend(FONT_COST)?;
        let mut font = Self {
            bytes_per_code: 1,
            texts: HashMap::new(),
            widths: HashMap::new(),
            default_width: USUAL_WIDTH,
        };
        let descendant = array_under(document, dictionary, b"DescendantFonts").first();
        match descendant.map(|object| resolve(document, object)) {
            Some(Object::Dictionary(descendant)) => {
                font.bytes_per_code = 2;
                font.read_composite_widths(document, descendant, budget)?;
            }
            _ => {
                let first = number_under(document, dictionary, b"FirstChar").unwrap_or(0.0);
                let widths = array_under(document, dictionary, b"Widths");
                font.add_widths(document, first as u32, widths, budget)?;
                font.read_encoding(document, dictionary, budget)?;
            }
        }
        // lopdf reads these maps too, but only under the usual header, and otherwise falls back on
        // an encoding that gives other letters.
        if let Ok(Object::Stream(map)) = dictionary.get_deref(b"ToUnicode", document) {
            for_each_operation(budget.unpack(map)?, budget, |operation, budget| {
                font.read_mappings(operation, budget)
            })?;
        }
        Ok(font)
    }

    /// An unknown code is never left out, or 89 could be read as 9.
    pub fn text(&self, code: u32) -> &str {
        match self.texts.get(&code) {
            Some(text) if !text.is_empty() => text,
            _ => "\u{fffd}",
        }
    }

    pub fn width(&self, code: u32) -> f64 {
        *self.widths.get(&code).unwrap_or(&self.default_width)
    }

    fn add_widths(
        &mut self,
        document: &Document,
        first: u32,
        widths: &[Object],
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        budget.spend(widths.len())?;
        for (code, width) in (first..=LAST_CODE).zip(widths) {
            if let Some(width) = number(resolve(document, width)) {
                self.widths.insert(code, width / UNITS_PER_EM);
            }
        }
        Ok(())
    }

    /// They are listed as `first [widths]` or as `first last width`.
    fn read_composite_widths(
        &mut self,
        document: &Document,
        descendant: &Dictionary,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        let default_width = number_under(document, descendant, b"DW").unwrap_or(UNITS_PER_EM);
        self.default_width = default_width / UNITS_PER_EM;

        let list = array_under(document, descendant, b"W");
        budget.spend(list.len())?;
        let mut items = list.iter().map(|item| resolve(document, item));
        while let Some(first) = items.next().and_then(number) {
            match items.next() {
                Some(Object::Array(widths)) => {
                    budget.spend(LETTER_COST * widths.len())?;
                    self.add_widths(document, first as u32, widths, budget)?;
                }
                Some(last) => {
                    let last = LAST_CODE.min(number(last).unwrap_or(0.0) as u32);
                    let width = items.next().and_then(number).unwrap_or(default_width);
                    for code in first as u32..=last {
                        budget.spend(LETTER_COST)?;
                        self.widths.insert(code, width / UNITS_PER_EM);
                    }
                }
                None => break,
            }
        }
        Ok(())
    }

    /// A standard encoding, and then the codes that differ from it, each by its glyph's name.
    fn read_encoding(
        &mut self,
        document: &Document,
        font: &Dictionary,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        let (base, differences) = match font.get_deref(b"Encoding", document) {
            Ok(Object::Dictionary(encoding)) => (
                encoding.get(b"BaseEncoding").ok(),
                array_under(document, encoding, b"Differences"),
            ),
            other => (other.ok(), &[][..]),
        };
        let base = base.and_then(|name| name.as_name().ok());
        // Without one, the font's own encoding holds. QA programs run on Windows.
        let standard = font_with(Object::Name(base.unwrap_or(b"WinAnsiEncoding").to_vec()));
        if let Ok(encoding) = standard.get_font_encoding(document) {
            for code in 0..=u8::MAX {
                let text = encoding.bytes_to_string(&[code]).unwrap_or_default();
                self.texts.insert(code.into(), text);
            }
        }

        let mut code = 0;
        for item in differences {
            budget.spend(LETTER_COST)?;
            if let Object::Name(name) = item {
                budget.spend(name.len())?;
                self.texts.insert(code, text_of_glyph(document, item));
                code = code.saturating_add(1);
            } else {
                code = number(item).unwrap_or(0.0) as u32;
            }
        }
        Ok(())
    }

    /// The operands are `code text`, `first last text` or `first last [texts]`, many times over.
    fn read_mappings(
        &mut self,
        operation: &Operation,
        budget: &mut Budget,
    ) -> Result<(), ReportError> {
        let operands_each = match operation.operator.as_str() {
            "endbfchar" => 2,
            "endbfrange" => 3,
            _ => return Ok(()),
        };
        for mapping in operation.operands.chunks_exact(operands_each) {
            let [first, last] = [&mapping[0], &mapping[operands_each - 2]]
                .map(|code| code_of(code.as_str().unwrap_or_default()));
            for (step, code) in (first..=last.min(LAST_CODE)).enumerate() {
                let text = match &mapping[operands_each - 1] {
                    Object::Array(texts) => texts.get(step).map(|text| utf_16(text, 0)),
                    first_text => Some(utf_16(first_text, step as u16)),
                };
                let text = text.unwrap_or_default();
                budget.spend(LETTER_COST + text.len())?;
                self.texts.insert(code, text);
            }
        }
        Ok(())
    }
}

pub fn code_of(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(0, |code, &byte| code << 8 | u32::from(byte))
}

/// A string's text, with `step` added to its last unit.
fn utf_16(string: &Object, step: u16) -> String {
    let pairs = string.as_str().unwrap_or_default().chunks(2);
    let mut units: Vec<u16> = pairs.map(|pair| code_of(pair) as u16).collect();
    if let Some(last) = units.last_mut() {
        *last = last.wrapping_add(step);
    }
    String::from_utf16_lossy(&units)
}

fn font_with(encoding: Object) -> Dictionary {
    dictionary! {"Type" => "Font", "Encoding" => encoding}
}

/// Empty if the name is unknown. lopdf is asked for one name at a time, since it drops all of a
/// font's differences if it does not know one of them.
fn text_of_glyph(document: &Document, name: &Object) -> String {
    let font = font_with(dictionary! {"Differences" => vec![0.into(), name.clone()]}.into());
    match font.get_font_encoding(document) {
        Ok(encoding @ Encoding::Differences(_)) => {
            encoding.bytes_to_string(&[0]).unwrap_or_default()
        }
        _ => String::new(),
    }
}

pub fn number(object: &Object) -> Option<f64> {
    object.as_float().ok().map(f64::from)
}

fn resolve<'a>(document: &'a Document, object: &'a Object) -> &'a Object {
    document.dereference(object).map_or(object, |(_, to)| to)
}

fn number_under(document: &Document, dictionary: &Dictionary, key: &[u8]) -> Option<f64> {
    number(dictionary.get_deref(key, document).ok()?)
}

pub fn array_under<'a>(
    document: &'a Document,
    dictionary: &'a Dictionary,
    key: &[u8],
) -> &'a [Object] {
    match dictionary.get_deref(key, document) {
        Ok(Object::Array(items)) => items,
        _ => &[],
    }
}
