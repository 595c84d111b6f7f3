//! The commands of `measurements` that take files.

mod import;
mod input;
mod read;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::context::Context;
use crate::cli::exit::Exit;

#[derive(Subcommand)]
pub enum Sheets {
    /// Show what CSV or XLSX tables say, in our own columns; stores nothing, and needs no settings
    Read(read::Read),
    /// Import CSV or XLSX tables; rows that match no plan or several wait, and are never guessed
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
