//! A report as a run of blocks, ready to be laid out as HTML or on pages. All text is plain, never markup.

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
    SmallPrint(String),
    Bullets(Vec<String>),
    /// A label and a value each.
    Facts(Vec<(String, String)>),
    Banner {
        tone: Tone,
        headline: String,
        detail: String,
    },
    Table(Table),
    Plots(Vec<Plot>),
    /// Lines to sign on, by their captions.
    Signatures(Vec<String>),
}

/// Told apart by weight and wording, so that it survives black and white.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Tone {
    Calm,
    Urgent,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Block {
    pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self::Table(Table { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() })
    }

    pub fn facts<const N: usize>(facts: [(&str, String); N]) -> Self {
        Self::Facts(facts.into_iter().map(|(label, value)| (label.into(), value)).collect())
    }
}
