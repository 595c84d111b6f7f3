//! Tables on pages: columns share the width, cells wrap, and the header repeats after a page break.

use maud::html;

use super::fonts::Style;
use super::layout::{BODY, Flow, LEFT, WIDTH, line_height, rule, text};
use crate::formats::report::article::{Cell, Table};
use crate::formats::report::gauge;

const PADDING: f64 = 7.0;
/// Small enough for a plan's metrics to fill two pages, and for nine columns to fit.
const TEXT: Style = Style { size: 8.0, ..BODY };

type Measure<'a> = &'a dyn Fn(&Cell) -> f64;

fn style(cell: &Cell) -> Style {
    Style {
        bold: cell.strong,
        ..TEXT
    }
}

fn gauge_width(cell: &Cell) -> f64 {
    cell.gauge.as_ref().map_or(0.0, |(_, width)| *width)
}

impl Flow<'_> {
    pub fn table(&mut self, table: &Table) {
        let header: Vec<Cell> = table.header.iter().map(Cell::from).collect();
        let widths = self.column_widths(&header, &table.rows);
        self.make_room(self.row_height(&header, &widths) + 3.0 * line_height(TEXT));
        self.row(&header, &widths, "#000");
        for cells in &table.rows {
            if self.make_room(self.row_height(cells, &widths)) {
                self.row(&header, &widths, "#000");
            }
            self.row(cells, &widths, "#ccc");
        }
    }

    /// Each column gets room for its longest word, then for its cells on one line, then for its title, as far as the page allows.
    fn column_widths(&self, header: &[Cell], rows: &[Vec<Cell>]) -> Vec<f64> {
        let whole = |cell: &Cell| self.fonts.width(&cell.text, style(cell)) + gauge_width(cell);
        let longest_word = |cell: &Cell| {
            cell.text
                .split(' ')
                .map(|word| self.fonts.width(word, style(cell)))
                .fold(0.0, f64::max)
                + gauge_width(cell)
        };
        let widest = |column: usize, of_title: Measure, of_cell: Measure| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(of_cell)
                .fold(of_title(&header[column]), f64::max)
                + PADDING
        };
        let mut widths = vec![0.0; header.len()];
        let stages: [[Measure; 2]; 3] = [
            [&longest_word, &longest_word],
            [&longest_word, &whole],
            [&whole, &whole],
        ];
        for [of_title, of_cell] in stages {
            // The most modest wishes are met first, so that one long text wraps instead of every number.
            let mut wishes: Vec<(usize, f64)> = (0..header.len())
                .map(|column| {
                    (
                        column,
                        (widest(column, of_title, of_cell) - widths[column]).max(0.0),
                    )
                })
                .collect();
            wishes.sort_by(|a, b| a.1.total_cmp(&b.1));
            for (served, &(column, wish)) in wishes.iter().enumerate() {
                let free = (WIDTH - widths.iter().sum::<f64>()).max(0.0);
                let all_fit = wishes[served..].iter().map(|wish| wish.1).sum::<f64>() <= free;
                widths[column] += if all_fit {
                    wish
                } else {
                    wish.min(free / (wishes.len() - served) as f64)
                };
            }
        }
        let spare = (WIDTH - widths.iter().sum::<f64>()) / widths.len() as f64;
        widths.into_iter().map(|width| width + spare).collect()
    }

    fn lines(&self, cell: &Cell, width: f64) -> Vec<String> {
        self.fonts.wrap(
            &cell.text,
            style(cell),
            (width - PADDING - gauge_width(cell)).max(TEXT.size),
        )
    }

    fn row_height(&self, cells: &[Cell], widths: &[f64]) -> f64 {
        let height = |(cell, &width): (&Cell, &f64)| {
            f64::max(
                self.lines(cell, width).len() as f64 * line_height(TEXT),
                if cell.gauge.is_some() {
                    gauge::HEIGHT
                } else {
                    0.0
                },
            )
        };
        cells.iter().zip(widths).map(height).fold(0.0, f64::max) + 2.5
    }

    fn row(&mut self, cells: &[Cell], widths: &[f64], rule_colour: &str) {
        let mut x = LEFT;
        for (cell, &width) in cells.iter().zip(widths) {
            self.draw(html! {
                @if let Some((gauge, gauge_width)) = &cell.gauge {
                    g transform={"translate(" (x - 3.0) " " (self.y + 1.0) ")"} { (gauge.shapes(*gauge_width)) }
                }
                (text(&self.lines(cell, width), style(cell), x + gauge_width(cell), self.y + 1.5))
            });
            x += width;
        }
        self.y += self.row_height(cells, widths);
        self.draw(rule(LEFT, self.y, WIDTH, rule_colour));
    }
}
