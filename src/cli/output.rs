//! Printing: listings in three formats, remarks and progress.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::formats::report::article::Block;
use crate::formats::report::text;
use crate::formats::sheets::inert;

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

#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct ReaderLeft;

pub fn write(bytes: &[u8]) -> Result<()> {
    io::stdout().write_all(bytes).map_err(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            ReaderLeft.into()
        } else {
            error.into()
        }
    })
}

pub fn say(text: impl Display) -> Result<()> {
    write(format!("{text}\n").as_bytes())
}

pub fn say_lines(lines: &[String]) -> Result<()> {
    lines.iter().try_for_each(|line| say(text::printable(line)))
}

pub fn say_blocks(blocks: &[Block]) -> Result<()> {
    say(text::blocks(blocks))
}

pub fn say_json(value: &impl Serialize) -> Result<()> {
    say(serde_json::to_string_pretty(value)?)
}

/// To standard error, which may itself be closed.
pub fn remark(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(text::printable).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter()
        .try_for_each(|row| writer.write_record(row.iter().map(|cell| inert(cell))))?;
    Ok(writer.into_inner()?)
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
            Format::Csv => write(&csv([header.map(String::from).into()]
                .into_iter()
                .chain(rows))?),
            Format::Table => say(text::table(header, rows)),
        }
    }
}

/// Where no terminal shows the bar, one line says what is going on.
pub fn progress(doing: &str, steps: usize) -> ProgressBar {
    if !io::stderr().is_terminal() {
        remark(format!("{doing}..."));
    }
    quiet_progress(doing, steps)
}

pub fn quiet_progress(doing: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:32} [{bar:30}] {pos}/{len} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(steps as u64)
        .with_style(style.progress_chars("=> "))
        .with_message(doing.to_string());
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}
