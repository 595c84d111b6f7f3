//! A report as a run of blocks, ready to be laid out as HTML or on pages. All text is plain, never
//! markup.

use super::gauge::Gauge;
use super::picture::Picture;
use super::plot::Plot;

#[derive(Debug, Clone)]
pub struct Article {
    pub title: String,
    /// Repeated on every page.
    pub running_head: String,
    pub running_foot: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
pub enum Block {
    Heading(String),
    Paragraph(String),
    /// A paragraph that must not be overlooked.
    Notice(String),
    SmallPrint(String),
    Bullets(Vec<String>),
    /// A label and a value each.
    Facts(Vec<(String, String)>),
    /// Two lists of facts, side by side.
    FactColumns([Vec<(String, String)>; 2]),
    /// The outcome, in a box that is seen first.
    Banner {
        tone: Tone,
        headline: String,
        detail: String,
    },
    Table(Table),
    Plots(Vec<Plot>),
    /// In rows. On paper they take the room that is left on the page.
    Pictures(Vec<Picture>),
    /// Lines to sign on, by their captions.
    Signatures(Vec<String>),
    NewPage,
    /// Starts the second page, unless the first has already run on to it.
    EndOfFirstPage,
}

/// Whether a banner calls for action. Weight and wording show it rather than colour, so that it
/// survives printing in black and white.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tone {
    Calm,
    Urgent,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Clone, Default)]
pub struct Cell {
    pub text: String,
    pub strong: bool,
    /// Drawn before the text, this many points wide.
    pub gauge: Option<(Gauge, f64)>,
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self {
            text: text.as_ref().into(),
            ..Self::default()
        }
    }
}

impl Cell {
    pub fn of_gauge(gauge: Gauge, width_pt: f64) -> Self {
        Self {
            gauge: Some((gauge, width_pt)),
            ..Self::default()
        }
    }
}

impl Table {
    pub fn of_text(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self {
            header,
            rows: rows
                .into_iter()
                .map(|row| row.into_iter().map(Cell::from).collect())
                .collect(),
        }
    }
}

impl Block {
    pub fn table<const N: usize>(
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self::Table(Table::of_text(
            header.map(String::from).into(),
            rows.into_iter().map(Vec::from),
        ))
    }

    /// Lines for the person who did the work and a second physicist to sign and date.
    pub fn signatures(by: &str) -> Self {
        Self::Signatures(vec![
            format!("Signature of {by}"),
            "Second physicist".into(),
            "Date".into(),
        ])
    }

    pub fn facts<const N: usize>(facts: [(&str, String); N]) -> Self {
        Self::Facts(
            facts
                .into_iter()
                .map(|(label, value)| (label.into(), value))
                .collect(),
        )
    }
}
