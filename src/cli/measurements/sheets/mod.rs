//! The commands of `measurements` that take files.

mod import;
mod input;
mod read;
mod reports;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::context::Context;
use crate::cli::exit::Exit;

#[derive(Subcommand)]
pub enum Sheets {
    /// Show what tables or PDF reports say, in our own columns; stores nothing, needs no settings
    Read(read::Read),
    /// Import CSV or XLSX tables and PDF reports; rows that match no plan or several wait
    Import(import::Import),
}

impl Sheets {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Read(read) => read.run(),
            Self::Import(import) => import.run(context),
        }
    }
}
