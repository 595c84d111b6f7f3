//! `logs`.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::context::Context;
use crate::cli::exit::Exit;

#[derive(Subcommand)]
pub enum Logs {}

impl Logs {
    pub fn run(self, _context: &Context) -> Result<Exit> {
        Ok(Exit::Done)
    }
}
