//! Flows blocks down the pages, in points.

use maud::{Markup, PreEscaped, html};

use super::Fonts;
use super::fonts::Style;
use crate::formats::report::article::{Article, Block, Tone};
use crate::formats::report::plot::{self, DrawError, Plot};

pub const PAGE_WIDTH: f64 = 595.0;
pub const PAGE_HEIGHT: f64 = 842.0;
pub const LEFT: f64 = 42.0;
pub const WIDTH: f64 = PAGE_WIDTH - 2.0 * LEFT;
const HEAD_TOP: f64 = 28.0;
const BOTTOM: f64 = PAGE_HEIGHT - 50.0;
const GAP: f64 = 5.0;

pub const BODY: Style = Style {
    size: 9.0,
    bold: false,
    colour: "#000",
};
const STRONG: Style = Style { bold: true, ..BODY };
const SMALL: Style = Style {
    size: 7.0,
    colour: "#333",
    ..BODY
};

pub fn line_height(style: Style) -> f64 {
    1.32 * style.size
}

pub struct Flow<'a> {
    pub fonts: &'a Fonts,
    pages: Vec<String>,
    top: f64,
    pub y: f64,
}

pub fn pages(article: &Article, fonts: &Fonts) -> Result<Vec<String>, DrawError> {
    let head_style = Style { size: 8.0, ..BODY };
    let head = fonts.wrap(&article.running_head, head_style, WIDTH - 70.0);
    let head = &head[..head.len().min(3)];
    let top = HEAD_TOP + head.len() as f64 * line_height(head_style) + 10.0;
    let mut flow = Flow {
        fonts,
        pages: vec![String::new()],
        top,
        y: top,
    };
    flow.paragraph(
        &article.title,
        Style {
            size: 15.0,
            ..STRONG
        },
        0.0,
    );
    flow.y += GAP;
    article
        .blocks
        .iter()
        .try_for_each(|block| flow.block(block))?;
    let count = flow.pages.len();
    let page = |(index, content): (usize, &String)| {
        let number = format!("Page {} of {count}", index + 1);
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(PAGE_WIDTH) height=(PAGE_HEIGHT) font-family="sans-serif" {
                (text(head, head_style, LEFT, HEAD_TOP))
                (text(std::slice::from_ref(&number), head_style, LEFT + WIDTH - fonts.width(&number, head_style), HEAD_TOP))
                (rule(LEFT, top - 7.0, WIDTH, "#000"))
                (PreEscaped(content))
                (text(&fonts.wrap(&article.running_foot, SMALL, WIDTH), SMALL, LEFT, BOTTOM + 8.0))
            }
        }
        .into_string()
    };
    Ok(flow.pages.iter().enumerate().map(page).collect())
}

pub fn text(lines: &[String], style: Style, x: f64, top: f64) -> Markup {
    // XML allows none of these, even escaped.
    let allowed = |line: &String| {
        line.replace(
            |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
            " ",
        )
    };
    html! {
        @for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
            text x=(x) y=(top + style.size + index as f64 * line_height(style)) font-size=(style.size) fill=(style.colour)
                font-weight=[style.bold.then_some("bold")] xml:space="preserve" { (allowed(line)) }
        }
    }
}

pub fn rule(x: f64, y: f64, width: f64, colour: &str) -> Markup {
    html! { path d={"M" (x) " " (y) "h" (width)} stroke=(colour) stroke-width="0.5" {} }
}

impl Flow<'_> {
    pub fn draw(&mut self, shapes: Markup) {
        if let Some(page) = self.pages.last_mut() {
            *page += &shapes.into_string();
        }
    }

    /// True if it took a new page.
    pub fn make_room(&mut self, height: f64) -> bool {
        let is_full = self.y + height > BOTTOM && self.y > self.top;
        if is_full {
            self.pages.push(String::new());
            self.y = self.top;
        }
        is_full
    }

    fn paragraph(&mut self, words: &str, style: Style, indent: f64) {
        for line in self.fonts.wrap(words, style, WIDTH - indent) {
            self.make_room(line_height(style));
            self.draw(text(&[line], style, LEFT + indent, self.y));
            self.y += line_height(style);
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), DrawError> {
        match block {
            Block::Heading(words) => {
                self.y += GAP;
                self.make_room(60.0);
                self.paragraph(
                    words,
                    Style {
                        size: 10.5,
                        ..STRONG
                    },
                    0.0,
                );
                self.y -= 3.0;
            }
            Block::Paragraph(words) => self.paragraph(words, BODY, 0.0),
            Block::Notice(words) => self.paragraph(words, STRONG, 0.0),
            Block::SmallPrint(words) => {
                self.paragraph(words, SMALL, 0.0);
                self.y -= 3.0;
            }
            Block::Bullets(items) => {
                for item in items {
                    self.make_room(line_height(BODY));
                    self.draw(text(&["•".into()], BODY, LEFT + 2.0, self.y));
                    self.paragraph(item, BODY, 12.0);
                }
            }
            Block::Facts(facts) => self.facts(facts, LEFT, WIDTH, BODY),
            Block::FactColumns([left, right]) => {
                let (top, style) = (
                    self.y,
                    Style {
                        size: 10.0,
                        ..STRONG
                    },
                );
                self.facts(left, LEFT, 0.56 * WIDTH - 10.0, style);
                let left_bottom = std::mem::replace(&mut self.y, top);
                self.facts(right, LEFT + 0.56 * WIDTH, 0.44 * WIDTH, style);
                self.y = self.y.max(left_bottom);
            }
            Block::Banner {
                tone,
                headline,
                detail,
            } => self.banner(*tone, headline, detail),
            Block::Table(table) => self.table(table),
            Block::Plots(plots) => plots.chunks(2).try_for_each(|pair| self.plots(pair))?,
            Block::Signatures(captions) => {
                self.make_room(60.0);
                let width = WIDTH / captions.len() as f64;
                for (index, caption) in captions.iter().enumerate() {
                    let x = LEFT + index as f64 * width;
                    self.draw(html! { (rule(x, self.y + 40.0, width - 16.0, "#000")) (text(&self.fonts.wrap(caption, SMALL, width - 16.0), SMALL, x, self.y + 42.0)) });
                }
                self.y += 60.0;
            }
            Block::NewPage => {
                self.make_room(PAGE_HEIGHT);
                return Ok(());
            }
        }
        self.y += GAP;
        Ok(())
    }

    fn facts(&mut self, facts: &[(String, String)], x: f64, width: f64, style: Style) {
        const MOST_LINES: usize = 6;
        let label_style = Style {
            colour: "#333",
            bold: false,
            ..style
        };
        let indent = facts
            .iter()
            .map(|(label, _)| self.fonts.width(label, label_style))
            .fold(0.0, f64::max)
            + 10.0;
        for (label, value) in facts {
            let mut lines = self.fonts.wrap(value, style, width - indent);
            if lines.len() > MOST_LINES {
                lines.splice(MOST_LINES - 1.., ["…".into()]);
            }
            let height = lines.len() as f64 * line_height(style) + 1.0;
            self.make_room(height);
            self.draw(html! { (text(std::slice::from_ref(label), label_style, x, self.y)) (text(&lines, style, x + indent, self.y)) });
            self.y += height;
        }
    }

    /// "Measure" is white on black and anything else black on white, so that a fax tells them apart.
    fn banner(&mut self, tone: Tone, headline: &str, detail: &str) {
        const PADDING: f64 = 10.0;
        let (ink, paper) = if tone == Tone::Urgent {
            ("#fff", "#000")
        } else {
            ("#000", "#fff")
        };
        let styles = [
            Style {
                size: 18.0,
                bold: true,
                colour: ink,
            },
            Style {
                size: 10.0,
                bold: false,
                colour: ink,
            },
        ];
        let [headline, detail] = [(headline, styles[0]), (detail, styles[1])]
            .map(|(words, style)| self.fonts.wrap(words, style, WIDTH - 2.0 * PADDING));
        let headline_height = headline.len() as f64 * line_height(styles[0]);
        let height =
            headline_height + detail.len() as f64 * line_height(styles[1]) + 2.0 * PADDING - 3.0;
        self.make_room(height);
        self.draw(html! {
            rect x=(LEFT) y=(self.y) width=(WIDTH) height=(height) fill=(paper) stroke="#000" stroke-width="1.5" {}
            (text(&headline, styles[0], LEFT + PADDING, self.y + PADDING - 3.0))
            (text(&detail, styles[1], LEFT + PADDING, self.y + PADDING - 3.0 + headline_height))
        });
        self.y += height + 2.0;
    }

    fn plots(&mut self, pair: &[Plot]) -> Result<(), DrawError> {
        let width = WIDTH / 2.0 - 20.0;
        let scale = width / f64::from(plot::SIZE.0);
        let height = scale * f64::from(plot::SIZE.1);
        self.make_room(height + 3.0 * line_height(SMALL));
        for (index, plot) in pair.iter().enumerate() {
            let x = LEFT + index as f64 * WIDTH / 2.0;
            self.draw(html! {
                g transform={"translate(" (x) " " (self.y) ") scale(" (scale) ")"} { (PreEscaped(plot.svg()?)) }
                (text(&self.fonts.wrap(&plot.caption, SMALL, width), SMALL, x, self.y + height))
            });
        }
        self.y += height + 2.5 * line_height(SMALL);
        Ok(())
    }
}
