//! `plans compare`.

use anyhow::Result;
use clap::Args;

use crate::cli::context::Context;
use crate::cli::exit::Exit;

#[derive(Args)]
pub struct Compare {}

impl Compare {
    pub fn run(self, _context: &Context) -> Result<Exit> {
        Ok(Exit::Done)
    }
}
