//! Lays an article's blocks out down the pages. All lengths are in points.

use std::slice;

use maud::{PreEscaped, html};

use super::flow::{BODY, BOTTOM, Flow, LEFT, SMALL, STRONG, WIDTH, line_height, text};
use super::fonts::{Fonts, Grey, Style};
use super::marks::{Mark, PAGE_HEIGHT, Page};
use super::{pictures, table};
use crate::formats::report::article::{Article, Block, Tone};
use crate::formats::report::plot::{self, DrawError, Plot};

/// Where the running head starts.
const HEAD_TOP: f64 = 28.0;
const MOST_HEAD_LINES: usize = 3;
/// The space after a block.
const GAP: f64 = 5.0;

const RUNNING_HEAD: Style = Style { size: 8.0, ..BODY };
const TITLE: Style = Style {
    size: 15.0,
    ..STRONG
};
const HEADING: Style = Style {
    size: 10.5,
    ..STRONG
};
const FACT_COLUMN: Style = Style {
    size: 10.0,
    ..STRONG
};

pub fn pages(article: &Article, fonts: &Fonts) -> Result<Vec<Page>, DrawError> {
    // The page number stands to the right of the running head.
    let mut head = fonts.wrap(&article.running_head, RUNNING_HEAD, WIDTH - 70.0);
    head.truncate(MOST_HEAD_LINES);
    let foot = fonts.wrap(&article.running_foot, SMALL, WIDTH);
    let top = HEAD_TOP + head.len() as f64 * line_height(RUNNING_HEAD) + 10.0;

    let mut flow = Flow::new(fonts, top);
    flow.paragraph(&article.title, TITLE);
    flow.y += GAP;
    for (index, block) in article.blocks.iter().enumerate() {
        keep_with_pictures(&mut flow, &article.blocks[index..]);
        draw_block(&mut flow, block)?;
    }
    let contents = flow.into_pages();

    let count = contents.len();
    let mut pages = Vec::new();
    for (index, content) in contents.into_iter().enumerate() {
        let number = format!("Page {} of {count}", index + 1);
        let number_x = LEFT + WIDTH - fonts.width(&number, RUNNING_HEAD);
        let mut page = text(&head, RUNNING_HEAD, LEFT, HEAD_TOP);
        page.extend(text(&[number], RUNNING_HEAD, number_x, HEAD_TOP));
        page.push(Mark::rule(LEFT, top - 7.0, WIDTH, Grey::BLACK));
        page.extend(content);
        page.extend(text(&foot, SMALL, LEFT, BOTTOM + 8.0));
        pages.push(page);
    }
    Ok(pages)
}

/// A heading or a legend moves to the next page with the pictures that it announces.
fn keep_with_pictures(flow: &mut Flow, coming: &[Block]) {
    let heading = line_height(HEADING) + 2.0 * GAP;
    let legend = line_height(SMALL) + GAP - 3.0;
    let (above, content) = match coming {
        [
            Block::Heading(_),
            Block::SmallPrint(_),
            Block::Pictures(content),
            ..,
        ] => (heading + legend, content),
        [Block::Heading(_), Block::Pictures(content), ..] => (heading, content),
        [Block::SmallPrint(_), Block::Pictures(content), ..] => (legend, content),
        _ => return,
    };
    flow.make_room(above + pictures::least_height(flow.fonts, content));
}

fn draw_block(flow: &mut Flow, block: &Block) -> Result<(), DrawError> {
    match block {
        Block::Heading(words) => {
            flow.y += GAP;
            // A heading must not be the last thing on its page.
            flow.make_room(60.0);
            flow.paragraph(words, HEADING);
            flow.y -= 3.0;
        }
        Block::Paragraph(words) => flow.paragraph(words, BODY),
        Block::Notice(words) => flow.paragraph(words, STRONG),
        Block::SmallPrint(words) => {
            flow.paragraph(words, SMALL);
            flow.y -= 3.0;
        }
        Block::Bullets(items) => draw_bullets(flow, items),
        Block::Facts(facts) => draw_facts(flow, facts, LEFT, WIDTH, BODY),
        Block::FactColumns(columns) => draw_fact_columns(flow, columns),
        Block::Banner {
            tone,
            headline,
            detail,
        } => draw_banner(flow, *tone, headline, detail),
        Block::Table(content) => table::draw(flow, content),
        Block::Plots(plots) => {
            for pair in plots.chunks(2) {
                draw_plots(flow, pair)?;
            }
        }
        Block::Pictures(content) => pictures::draw(flow, content),
        Block::Signatures(captions) => draw_signatures(flow, captions),
        Block::NewPage => {
            flow.make_room(PAGE_HEIGHT);
            return Ok(());
        }
        Block::EndOfFirstPage => {
            if flow.is_on_first_page() {
                flow.make_room(PAGE_HEIGHT);
            }
            return Ok(());
        }
    }
    flow.y += GAP;
    Ok(())
}

fn draw_bullets(flow: &mut Flow, items: &[String]) {
    for item in items {
        flow.make_room(line_height(BODY));
        flow.draw(text(&["•".into()], BODY, LEFT + 2.0, flow.y));
        flow.indented_paragraph(item, BODY, 12.0);
    }
}

fn draw_fact_columns(flow: &mut Flow, [left, right]: &[Vec<(String, String)>; 2]) {
    let top = flow.y;
    draw_facts(flow, left, LEFT, 0.56 * WIDTH - 10.0, FACT_COLUMN);
    let left_bottom = flow.y;

    flow.y = top;
    draw_facts(flow, right, LEFT + 0.56 * WIDTH, 0.44 * WIDTH, FACT_COLUMN);
    flow.y = flow.y.max(left_bottom);
}

fn draw_facts(flow: &mut Flow, facts: &[(String, String)], x: f64, width: f64, style: Style) {
    const MOST_LINES: usize = 6;
    let label_style = Style {
        grey: Grey::DARK,
        bold: false,
        ..style
    };
    let widest_label = facts
        .iter()
        .map(|(label, _)| flow.fonts.width(label, label_style))
        .fold(0.0, f64::max);
    let indent = widest_label + 10.0;

    for (label, value) in facts {
        let mut lines = flow.fonts.wrap(value, style, width - indent);
        if lines.len() > MOST_LINES {
            lines.truncate(MOST_LINES - 1);
            lines.push("…".into());
        }
        let height = lines.len() as f64 * line_height(style) + 1.0;
        flow.make_room(height);
        flow.draw(text(slice::from_ref(label), label_style, x, flow.y));
        flow.draw(text(&lines, style, x + indent, flow.y));
        flow.y += height;
    }
}

/// An urgent banner is white on black and a calm one black on white, so that even a fax tells them
/// apart.
fn draw_banner(flow: &mut Flow, tone: Tone, headline: &str, detail: &str) {
    const PADDING: f64 = 10.0;
    let (ink, paper) = match tone {
        Tone::Urgent => (Grey::WHITE, "#000"),
        Tone::Calm => (Grey::BLACK, "#fff"),
    };
    let headline_style = Style {
        size: 18.0,
        bold: true,
        grey: ink,
    };
    let detail_style = Style {
        size: 10.0,
        bold: false,
        grey: ink,
    };

    let text_width = WIDTH - 2.0 * PADDING;
    let headline = flow.fonts.wrap(headline, headline_style, text_width);
    let detail = flow.fonts.wrap(detail, detail_style, text_width);
    let headline_height = headline.len() as f64 * line_height(headline_style);
    let detail_height = detail.len() as f64 * line_height(detail_style);
    let height = headline_height + detail_height + 2.0 * PADDING - 3.0;

    flow.make_room(height);
    let text_top = flow.y + PADDING - 3.0;
    flow.draw_svg(html! {
        rect x=(LEFT) y=(flow.y) width=(WIDTH) height=(height)
            fill=(paper) stroke="#000" stroke-width="1.5" {}
    });
    flow.draw(text(&headline, headline_style, LEFT + PADDING, text_top));
    let detail_top = text_top + headline_height;
    flow.draw(text(&detail, detail_style, LEFT + PADDING, detail_top));
    flow.y += height + 2.0;
}

/// One or two plots side by side, each above its caption.
fn draw_plots(flow: &mut Flow, pair: &[Plot]) -> Result<(), DrawError> {
    let width = WIDTH / 2.0 - 20.0;
    let scale = width / f64::from(plot::WIDTH_PX);
    let height = scale * f64::from(plot::HEIGHT_PX);

    flow.make_room(height + 3.0 * line_height(SMALL));
    for (index, plot) in pair.iter().enumerate() {
        let x = LEFT + index as f64 * WIDTH / 2.0;
        let caption = flow.fonts.wrap(&plot.caption, SMALL, width);
        flow.draw_svg(html! {
            g transform={"translate(" (x) " " (flow.y) ") scale(" (scale) ")"} {
                (PreEscaped(plot.svg()?))
            }
        });
        flow.draw(text(&caption, SMALL, x, flow.y + height));
    }
    flow.y += height + 2.5 * line_height(SMALL);
    Ok(())
}

fn draw_signatures(flow: &mut Flow, captions: &[String]) {
    const HEIGHT: f64 = 60.0;
    let column_width = WIDTH / captions.len() as f64;
    let line_width = column_width - 16.0;

    flow.make_room(HEIGHT);
    for (index, caption) in captions.iter().enumerate() {
        let x = LEFT + index as f64 * column_width;
        let caption = flow.fonts.wrap(caption, SMALL, line_width);
        flow.draw([Mark::rule(x, flow.y + 40.0, line_width, Grey::BLACK)]);
        flow.draw(text(&caption, SMALL, x, flow.y + 42.0));
    }
    flow.y += HEIGHT;
}
