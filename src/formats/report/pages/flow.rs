//! The page, its text styles, and a pen that moves down it. All lengths are in points.

use maud::{Markup, html};

use super::fonts::{Fonts, Style};

pub const PAGE_WIDTH: f64 = 595.0;
pub const PAGE_HEIGHT: f64 = 842.0;
/// The left margin; the right one is the same.
pub const LEFT: f64 = 42.0;
/// The width between the margins.
pub const WIDTH: f64 = PAGE_WIDTH - 2.0 * LEFT;
/// Where the content ends, above the running foot.
pub const BOTTOM: f64 = PAGE_HEIGHT - 50.0;

pub const BODY: Style = Style {
    size: 9.0,
    bold: false,
    colour: "#000",
};
pub const STRONG: Style = Style { bold: true, ..BODY };
pub const SMALL: Style = Style {
    size: 7.0,
    colour: "#333",
    ..BODY
};

/// The pages drawn so far, and the place on the last one where drawing goes on.
pub struct Flow<'a> {
    pub fonts: &'a Fonts,
    /// The SVG shapes of each page.
    pages: Vec<String>,
    /// Where the content starts, under the running head.
    top: f64,
    /// The pen's distance from the top of the page.
    pub y: f64,
}

impl<'a> Flow<'a> {
    pub fn new(fonts: &'a Fonts, top: f64) -> Self {
        Self {
            fonts,
            pages: vec![String::new()],
            top,
            y: top,
        }
    }

    pub fn into_pages(self) -> Vec<String> {
        self.pages
    }

    pub fn is_on_first_page(&self) -> bool {
        self.pages.len() == 1
    }

    pub fn draw(&mut self, shapes: Markup) {
        if let Some(page) = self.pages.last_mut() {
            *page += &shapes.into_string();
        }
    }

    /// Starts a new page if this one is in use and has less than `height` left. True if it did.
    pub fn make_room(&mut self, height: f64) -> bool {
        let is_full = self.y + height > BOTTOM && self.y > self.top;
        if is_full {
            self.pages.push(String::new());
            self.y = self.top;
        }
        is_full
    }

    pub fn paragraph(&mut self, words: &str, style: Style) {
        self.indented_paragraph(words, style, 0.0);
    }

    pub fn indented_paragraph(&mut self, words: &str, style: Style, indent: f64) {
        for line in self.fonts.wrap(words, style, WIDTH - indent) {
            self.make_room(line_height(style));
            self.draw(text(&[line], style, LEFT + indent, self.y));
            self.y += line_height(style);
        }
    }
}

pub fn line_height(style: Style) -> f64 {
    1.32 * style.size
}

/// Lines of text, one under the other.
pub fn text(lines: &[String], style: Style, x: f64, top: f64) -> Markup {
    let weight = style.bold.then_some("bold");
    html! {
        @for (index, line) in lines.iter().enumerate() {
            @if !line.is_empty() {
                @let baseline = top + style.size + index as f64 * line_height(style);
                text x=(x) y=(baseline) font-size=(style.size) fill=(style.colour)
                    font-weight=[weight] xml:space="preserve" {
                    (line.replace(is_barred_from_xml, " "))
                }
            }
        }
    }
}

/// XML allows none of these, even escaped.
fn is_barred_from_xml(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}')
}

/// An SVG document with these shapes.
pub fn page(shapes: Markup) -> String {
    let page = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(PAGE_WIDTH) height=(PAGE_HEIGHT)
            font-family="sans-serif" { (shapes) }
    };
    page.into_string()
}

/// A thin horizontal line.
pub fn rule(x: f64, y: f64, width: f64, colour: &str) -> Markup {
    html! { path d={"M" (x) " " (y) "h" (width)} stroke=(colour) stroke-width="0.5" {} }
}
