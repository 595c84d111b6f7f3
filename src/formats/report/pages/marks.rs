//! What a page is made of. All lengths are in points, from its top left corner.

use std::sync::OnceLock;

use krilla::text::KrillaGlyph;
use maud::{Markup, html};
use resvg::usvg;

use super::fonts::{Fonts, Grey, Style};
use super::typeface::Typeface;
use crate::formats::report::plot::DrawError;

pub const PAGE_WIDTH: f64 = 595.0;
pub const PAGE_HEIGHT: f64 = 842.0;

/// Later marks are drawn over earlier ones.
pub type Page = Vec<Mark>;

/// SVG could say it all, but takes a hundred times as long over a line of text.
pub enum Mark {
    Line(Line),
    Rule(Rule),
    Drawing(Box<Drawing>),
}

/// A line of text in the built-in font.
pub struct Line {
    pub text: String,
    pub glyphs: Vec<KrillaGlyph>,
    pub style: Style,
    pub x: f64,
    pub baseline: f64,
}

/// A thin horizontal line, whose middle is at `y`.
pub struct Rule {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub grey: Grey,
}

impl Rule {
    pub const THICKNESS: f64 = 0.5;
}

/// Any shapes, as an SVG document of the page's size.
pub struct Drawing {
    svg: String,
    parsed: OnceLock<Result<usvg::Tree, usvg::Error>>,
}

impl Drawing {
    /// It is parsed once, when it is first drawn.
    pub fn tree(&self, fonts: &Fonts) -> Result<&usvg::Tree, DrawError> {
        let parsed = self.parsed.get_or_init(|| {
            let options = usvg::Options {
                fontdb: fonts.database(),
                ..usvg::Options::default()
            };
            usvg::Tree::from_str(&self.svg, &options)
        });
        parsed
            .as_ref()
            .map_err(|error| DrawError(error.to_string()))
    }
}

impl Mark {
    pub fn drawing(shapes: Markup) -> Self {
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(PAGE_WIDTH) height=(PAGE_HEIGHT)
                font-family="sans-serif" { (shapes) }
        };
        Self::Drawing(Box::new(Drawing {
            svg: svg.into_string(),
            parsed: OnceLock::new(),
        }))
    }

    pub fn rule(x: f64, y: f64, width: f64, grey: Grey) -> Self {
        Self::Rule(Rule { x, y, width, grey })
    }

    /// One line of text, in any script.
    pub fn text(text: &str, style: Style, x: f64, baseline: f64) -> Self {
        let text = text.replace(is_barred_from_xml, " ");
        match Typeface::of(style.bold).shape_latin(&text) {
            Some(glyphs) => Self::Line(Line {
                text,
                glyphs,
                style,
                x,
                baseline,
            }),
            None => Self::text_as_drawing(&text, style, x, baseline),
        }
    }

    /// usvg finds each letter's font, and the direction in which it is written.
    pub fn text_as_drawing(text: &str, style: Style, x: f64, baseline: f64) -> Self {
        let Grey(level) = style.grey;
        let weight = style.bold.then_some("bold");
        Self::drawing(html! {
            text x=(x) y=(baseline) font-size=(style.size) font-weight=[weight]
                fill={"rgb(" (level) "," (level) "," (level) ")"} xml:space="preserve" { (text) }
        })
    }
}

/// XML allows none of these, even escaped.
fn is_barred_from_xml(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}')
}
