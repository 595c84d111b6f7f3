//! The command line: arguments, printing and exit codes. Results go to standard output; logs and
//! progress go to standard error.
//!
//! `commands` lists the commands, and most have a file or folder of their name. They share
//! `context`, `exit`, `files`, `output` and `progress`.
//!
//! A doc comment on a clap type or field is help text. Notes for programmers there start with `//`.

mod audit;
mod backup;
mod checks;
mod commands;
mod context;
mod days;
mod deliveries;
mod demo;
mod evaluate;
mod exit;
mod files;
mod history;
mod inboxes;
mod init;
mod logging;
mod logs;
mod measurements;
mod metrics;
mod models;
mod node;
mod output;
mod pages;
mod plans;
mod progress;
mod qa;
mod simulate;
mod sites;
mod status;
mod train;
mod users;

use std::process::ExitCode;

use clap::Parser;

use commands::Cli;
use context::Context;

use crate::system::heap;

pub fn main() -> ExitCode {
    heap::set_up();
    let Cli { config, command } = Cli::parse();
    logging::start(command.usual_log_level());
    exit::conclude(command.run(&Context { config }))
}
