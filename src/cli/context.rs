//! Which installation a command works on, and who runs it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::app::Op;
use crate::app::control::{self, Request};
use crate::system::platform;
use crate::system::settings::Settings;

pub struct Context {
    /// The settings file, if the user named one.
    pub config: Option<PathBuf>,
}

impl Context {
    /// Reads the file anew each time.
    pub fn settings(&self) -> Result<Settings> {
        let path = self.config.as_deref().unwrap_or(Path::new("psqa.toml"));
        Ok(Settings::load(path)?)
    }

    /// Has the running node carry out the request, or else opens the store for it.
    pub fn call<O: Op + Into<Request>>(&self, op: O) -> Result<O::Reply> {
        Ok(control::call(&self.settings()?, op)?)
    }
}

/// For a change that anyone may make; the audit log still names them.
#[derive(Args)]
pub struct Author {
    /// Your name, for the audit log [default: your account's]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Author {
    pub fn name(&self) -> String {
        self.by.clone().unwrap_or_else(platform::user_name)
    }
}
