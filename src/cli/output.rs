//! Printing: results and listings to standard output, and remarks to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use chrono::{NaiveDateTime, NaiveTime};
use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::app::News;
use crate::formats::report::article::Block;
use crate::formats::report::text;
use crate::formats::sheets::escape_formula;
use crate::words;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args, Clone, Copy)]
pub struct Listing {
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
}

impl Listing {
    /// JSON has the whole items; a table or CSV has these columns.
    pub fn print<T: Serialize, const N: usize>(
        self,
        items: &[T],
        header: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        let rows = items.iter().map(|item| Vec::from(row(item)));
        match self.format {
            Format::Json => say_json(&items),
            Format::Csv => write(&csv_with_header(&header, rows)?),
            Format::Table => say(text::table(header, rows)),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderLeft;

/// To standard output. Unlike `print!`, it does not panic if that is closed.
pub fn write(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        Err(error) => Err(error.into()),
    }
}

/// One line to standard output, as it is.
pub fn say(text: impl Display) -> Result<()> {
    write(format!("{text}\n").as_bytes())
}

/// For a line with text from a plan or a sheet, whose control characters could steer the terminal.
pub fn say_printable(line: &str) -> Result<()> {
    say(text::printable(line))
}

pub fn say_lines(lines: &[String]) -> Result<()> {
    for line in lines {
        say_printable(line)?;
    }
    Ok(())
}

pub fn say_news(news: &[News]) -> Result<()> {
    say_lines(&words::news(news))
}

pub fn say_blocks(blocks: &[Block]) -> Result<()> {
    say(text::blocks(blocks))
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?)
}

/// To standard error. If that is closed, the remark is dropped.
pub fn remark(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(text::printable).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

/// No cell of it is taken for a formula by a spreadsheet.
pub fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| escape_formula(cell)))?;
    }
    Ok(writer.into_inner()?)
}

pub fn csv_with_header(
    header: &[impl ToString],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<Vec<u8>> {
    let header = header.iter().map(ToString::to_string).collect();
    csv(std::iter::once(header).chain(rows))
}

/// The cell for a value that may be absent.
pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A sheet's date without a time is read as midnight, so that time is not shown.
pub fn date_cell(date: Option<NaiveDateTime>) -> String {
    match date {
        None => String::new(),
        Some(date) if date.time() == NaiveTime::MIN => date.date().to_string(),
        Some(date) => date.to_string(),
    }
}
