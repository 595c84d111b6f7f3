//! `init`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::exit::Exit;

#[derive(Args)]
pub struct Init {
    dir: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        super::node::init(&self.dir)
    }
}
