//! The page, its text styles, and a pen that moves down it. All lengths are in points.

use maud::Markup;

use super::fonts::{Fonts, Grey, Style};
use super::marks::{Mark, PAGE_HEIGHT, PAGE_WIDTH, Page};

/// The left margin; the right one is the same.
pub const LEFT: f64 = 42.0;
/// The width between the margins.
pub const WIDTH: f64 = PAGE_WIDTH - 2.0 * LEFT;
/// Where the content ends, above the running foot.
pub const BOTTOM: f64 = PAGE_HEIGHT - 50.0;

pub const BODY: Style = Style {
    size: 9.0,
    bold: false,
    grey: Grey::BLACK,
};
pub const STRONG: Style = Style { bold: true, ..BODY };
pub const SMALL: Style = Style {
    size: 7.0,
    grey: Grey::DARK,
    ..BODY
};

/// The pages drawn so far, and the place on the last one where drawing goes on.
pub struct Flow<'a> {
    pub fonts: &'a Fonts,
    pages: Vec<Page>,
    /// Where the content starts, under the running head.
    top: f64,
    /// The pen's distance from the top of the page.
    pub y: f64,
}

impl<'a> Flow<'a> {
    pub fn new(fonts: &'a Fonts, top: f64) -> Self {
        Self {
            fonts,
            pages: vec![Page::new()],
            top,
            y: top,
        }
    }

    pub fn into_pages(self) -> Vec<Page> {
        self.pages
    }

    pub fn is_on_first_page(&self) -> bool {
        self.pages.len() == 1
    }

    pub fn draw(&mut self, marks: impl IntoIterator<Item = Mark>) {
        if let Some(page) = self.pages.last_mut() {
            page.extend(marks);
        }
    }

    pub fn draw_svg(&mut self, shapes: Markup) {
        self.draw([Mark::drawing(shapes)]);
    }

    /// Starts a new page if this one is in use and has less than `height` left. True if it did.
    pub fn make_room(&mut self, height: f64) -> bool {
        let is_full = self.y + height > BOTTOM && self.y > self.top;
        if is_full {
            self.pages.push(Page::new());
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
pub fn text(lines: &[String], style: Style, x: f64, top: f64) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !line.is_empty() {
            let baseline = top + style.size + index as f64 * line_height(style);
            marks.push(Mark::text(line, style, x, baseline));
        }
    }
    marks
}
