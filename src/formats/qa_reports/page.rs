//! The vocabulary in which a layout says where its values stand: beside a label, under a heading,
//! or in a row.

use super::cell::{self, Cell, ROW_EMS, Word};
use super::error::Fault;
use super::pdf::Letter;

/// A value may stand this far left of its label's or heading's own margin.
const MARGIN_EMS: f64 = 1.5;
/// These may follow a label, before its value.
const LABEL_ENDINGS: [&str; 4] = ["(%)", "%", "(mm)", ":"];

pub struct Page {
    /// From 1.
    pub number: usize,
    /// From the top.
    cells: Vec<Cell>,
}

/// A page, or a part of it.
#[derive(Clone)]
pub struct Area<'a> {
    /// From the top.
    cells: Vec<&'a Cell>,
}

/// Cells that are level with each other, from the left.
pub struct Row<'a>(pub Vec<&'a Cell>);

impl Page {
    pub fn new(number: usize, letters: &[Letter]) -> Self {
        let mut cells = cell::cells(letters);
        cells.sort_by(|a, b| a.y.total_cmp(&b.y));
        // Some printers make text bold by drawing it twice.
        cells.dedup_by(|a, b| {
            a.text == b.text && a.is_level_with(b) && (a.left - b.left).abs() < 0.1 * a.em
        });
        Self { number, cells }
    }

    pub fn all(&self) -> Area<'_> {
        Area {
            cells: self.cells.iter().collect(),
        }
    }

    /// Whether the phrase stands anywhere in a cell.
    pub fn mentions(&self, phrase: &str) -> bool {
        self.all().mention_of(phrase).is_some()
    }
}

impl<'a> Area<'a> {
    /// The highest cell that starts with the label.
    pub fn find(&self, label: &str) -> Option<&'a Cell> {
        self.cells().find(|cell| cell.starts_with(label))
    }

    pub fn require(&self, label: &'static str) -> Result<&'a Cell, Fault> {
        self.find(label).ok_or(Fault::Missing(label))
    }

    /// The highest cell that has the phrase anywhere.
    pub fn mention_of(&self, phrase: &str) -> Option<&'a Cell> {
        self.cells().find(|cell| cell.text.contains(phrase))
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a Cell> {
        self.cells.iter().copied()
    }

    pub fn only(&self, is_kept: impl Fn(&Cell) -> bool) -> Self {
        Self {
            cells: self.cells().filter(|cell| is_kept(cell)).collect(),
        }
    }

    pub fn under(&self, heading: &Cell) -> Self {
        self.only(|cell| cell.y > heading.y + ROW_EMS * cell.em)
    }

    pub fn above(&self, heading: &Cell) -> Self {
        self.only(|cell| cell.y < heading.y - ROW_EMS * cell.em)
    }

    /// What is above the first of these labels, or everything if there is none.
    pub fn down_to(&self, labels: &[&str]) -> Self {
        let is_end = |cell: &&Cell| labels.iter().any(|label| cell.starts_with(label));
        match self.cells().find(is_end) {
            Some(end) => self.above(end),
            None => self.clone(),
        }
    }

    /// The cells that start between the heading's margin and `right`.
    pub fn column(&self, heading: &Cell, right: f64) -> Self {
        let starts = heading.left - MARGIN_EMS * heading.em..right;
        self.only(|cell| starts.contains(&cell.left))
    }

    pub fn rows(&self) -> Vec<Row<'a>> {
        let mut rows = Vec::new();
        let mut rest = self.cells.as_slice();
        while let [first, others @ ..] = rest {
            let level = others.iter().take_while(|cell| first.is_level_with(cell));
            let (row, below) = rest.split_at(1 + level.count());
            rows.push(Row::of(row.to_vec()));
            rest = below;
        }
        rows
    }

    /// The row of this cell, from the cell on.
    pub fn row_from(&self, start: &Cell) -> Row<'a> {
        let row = self.only(|cell| start.is_level_with(cell) && cell.left >= start.left);
        Row::of(row.cells)
    }

    /// The first text to the right of the label. Empty if there is no such label, or no value.
    pub fn beside(&self, label: &str) -> String {
        let Some(cell) = self.find(label) else {
            return String::new();
        };
        let row = self.row_from(cell);
        let further = row.0.iter().skip(1).map(|cell| cell.text.as_str());
        let mut texts = cell.after(label).into_iter().chain(further);
        let value = texts.find_map(without_label_endings);
        value.unwrap_or_default().into()
    }

    /// All of the row to the right of the label, for a value that has wide gaps in it.
    pub fn all_beside(&self, label: &str) -> String {
        let Some(cell) = self.find(label) else {
            return String::new();
        };
        let mut texts = vec![cell.after(label).unwrap_or_default()];
        texts.extend(self.row_from(cell).0.iter().skip(1).map(|it| &*it.text));
        without_label_endings(&texts.join(" "))
            .unwrap_or_default()
            .into()
    }
}

/// None if nothing else is left.
fn without_label_endings(text: &str) -> Option<&str> {
    let mut rest = text.trim();
    for ending in LABEL_ENDINGS {
        rest = rest.strip_prefix(ending).unwrap_or(rest).trim_start();
    }
    (!rest.is_empty()).then_some(rest)
}

impl<'a> Row<'a> {
    fn of(mut cells: Vec<&'a Cell>) -> Self {
        cells.sort_by(|a, b| a.left.total_cmp(&b.left));
        Self(cells)
    }

    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.0.iter().map(|cell| cell.text.as_str()).collect();
        texts.join(" ")
    }

    pub fn words(&self) -> Vec<Word> {
        self.0.iter().flat_map(|cell| cell.words()).collect()
    }

    /// The word that starts nearest to a column at `x`, if one starts within `reach`.
    pub fn word_at(&self, x: f64, reach: f64) -> Option<String> {
        let words = self.words().into_iter();
        let nearest = words.min_by(|a, b| (a.left - x).abs().total_cmp(&(b.left - x).abs()))?;
        ((nearest.left - x).abs() <= reach).then_some(nearest.text)
    }
}
