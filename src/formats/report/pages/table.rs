//! Tables on pages: columns share the width, cells wrap, and the header repeats on a new page.

use maud::html;

use super::flow::{BODY, Flow, LEFT, WIDTH, line_height, text};
use super::fonts::{Fonts, Grey, Style};
use super::marks::Mark;
use crate::formats::report::article::{Cell, Table};
use crate::formats::report::gauge;

/// The space between columns, in points.
const PADDING: f64 = 7.0;
/// Small enough for a plan's metrics to fill two pages, and for nine columns to fit.
const TEXT: Style = Style { size: 8.0, ..BODY };
const HEADER_RULE: Grey = Grey::BLACK;
const ROW_RULE: Grey = Grey::LIGHT;

pub fn draw(flow: &mut Flow, table: &Table) {
    let fonts = flow.fonts;
    let header: Vec<Cell> = table.header.iter().map(Cell::from).collect();
    let widths = column_widths(fonts, &header, &table.rows);

    // The header must not be the last thing on its page.
    flow.make_room(row_height(fonts, &header, &widths) + 3.0 * line_height(TEXT));
    draw_row(flow, &header, &widths, HEADER_RULE);
    for cells in &table.rows {
        let is_new_page = flow.make_room(row_height(fonts, cells, &widths));
        if is_new_page {
            draw_row(flow, &header, &widths, HEADER_RULE);
        }
        draw_row(flow, cells, &widths, ROW_RULE);
    }
}

fn draw_row(flow: &mut Flow, cells: &[Cell], widths: &[f64], rule_grey: Grey) {
    let mut x = LEFT;
    for (cell, &width) in cells.iter().zip(widths) {
        if let Some((gauge, gauge_width)) = &cell.gauge {
            flow.draw_svg(html! {
                g transform={"translate(" (x - 3.0) " " (flow.y + 1.0) ")"} {
                    (gauge.shapes(*gauge_width))
                }
            });
        }
        let lines = lines(flow.fonts, cell, width);
        flow.draw(text(
            &lines,
            style(cell),
            x + gauge_width(cell),
            flow.y + 1.5,
        ));
        x += width;
    }
    flow.y += row_height(flow.fonts, cells, widths);
    flow.draw([Mark::rule(LEFT, flow.y, WIDTH, rule_grey)]);
}

fn style(cell: &Cell) -> Style {
    Style {
        bold: cell.strong,
        ..TEXT
    }
}

fn gauge_width(cell: &Cell) -> f64 {
    cell.gauge.as_ref().map_or(0.0, |(_, width)| *width)
}

fn lines(fonts: &Fonts, cell: &Cell, column_width: f64) -> Vec<String> {
    let text_width = (column_width - PADDING - gauge_width(cell)).max(TEXT.size);
    fonts.wrap(&cell.text, style(cell), text_width)
}

fn row_height(fonts: &Fonts, cells: &[Cell], widths: &[f64]) -> f64 {
    let mut height: f64 = 0.0;
    for (cell, &width) in cells.iter().zip(widths) {
        height = height.max(lines(fonts, cell, width).len() as f64 * line_height(TEXT));
        if cell.gauge.is_some() {
            height = height.max(gauge::HEIGHT);
        }
    }
    height + 2.5
}

/// How much of a cell's text should fit on one line.
#[derive(Clone, Copy)]
enum Fit {
    LongestWord,
    WholeText,
}

/// One round of handing out the page's width.
struct Round {
    title: Fit,
    cells: Fit,
}

/// Each column gets room for its longest word, then for its cells on one line, then for its title
/// on one line, as far as the page allows.
const ROUNDS: [Round; 3] = [
    Round {
        title: Fit::LongestWord,
        cells: Fit::LongestWord,
    },
    Round {
        title: Fit::LongestWord,
        cells: Fit::WholeText,
    },
    Round {
        title: Fit::WholeText,
        cells: Fit::WholeText,
    },
];

/// How much wider a column would like to be.
struct Wish {
    column: usize,
    extra_width: f64,
}

fn column_widths(fonts: &Fonts, header: &[Cell], rows: &[Vec<Cell>]) -> Vec<f64> {
    let mut widths = vec![0.0; header.len()];
    for round in ROUNDS {
        let mut wishes = Vec::new();
        for (column, title) in header.iter().enumerate() {
            let mut widest = cell_width(fonts, title, round.title);
            for cell in rows.iter().filter_map(|row| row.get(column)) {
                widest = widest.max(cell_width(fonts, cell, round.cells));
            }
            let extra_width = (widest + PADDING - widths[column]).max(0.0);
            wishes.push(Wish {
                column,
                extra_width,
            });
        }
        grant(wishes, &mut widths);
    }

    let spare = (WIDTH - widths.iter().sum::<f64>()) / widths.len() as f64;
    widths.into_iter().map(|width| width + spare).collect()
}

fn cell_width(fonts: &Fonts, cell: &Cell, fit: Fit) -> f64 {
    let width = |text: &str| fonts.width(text, style(cell));
    let text_width = match fit {
        Fit::LongestWord => cell.text.split(' ').map(width).fold(0.0, f64::max),
        Fit::WholeText => width(&cell.text),
    };
    text_width + gauge_width(cell)
}

/// Widens the columns as far as the page allows. The most modest wishes are met first, so that one
/// long text wraps instead of every number.
fn grant(mut wishes: Vec<Wish>, widths: &mut [f64]) {
    wishes.sort_by(|a, b| a.extra_width.total_cmp(&b.extra_width));
    for (index, wish) in wishes.iter().enumerate() {
        let remaining = &wishes[index..];
        let wanted: f64 = remaining.iter().map(|wish| wish.extra_width).sum();
        let free = (WIDTH - widths.iter().sum::<f64>()).max(0.0);
        widths[wish.column] += if wanted <= free {
            wish.extra_width
        } else {
            let equal_share = free / remaining.len() as f64;
            wish.extra_width.min(equal_share)
        };
    }
}
