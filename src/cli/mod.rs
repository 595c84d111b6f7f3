//! Arguments, printing and exit codes. Results go to standard output; logs and progress to standard error.

mod backup;
mod deliveries;
mod demo;
mod evaluate;
mod files;
mod measurements;
mod metrics;
mod models;
mod node;
mod output;
mod plans;
mod qa;
mod simulate;
mod sites;
mod train;
mod users;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::app::Op;
use crate::app::control::{self, Request};
use crate::system::platform;
use crate::system::settings::{Settings, SettingsError};

/// Predicts which radiotherapy plans need a QA measurement. Not a cleared medical device.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 some work failed or was refused, 2 wrong usage or settings."
)]
struct Cli {
    /// The settings file [default: psqa.toml]
    #[arg(
        long,
        global = true,
        env = "PSQA_CONFIG",
        value_name = "FILE",
        display_order = 100
    )]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a clinic, train and commission ACLR, and send plans to a node over DICOM
    Demo(demo::Demo),
    /// Write a simulated clinic's plans, measurements and settings, to practise on
    Simulate(simulate::Simulate),
    /// Write an annotated DIR/psqa.toml
    Init { dir: PathBuf },
    /// Check the settings, and ask each destination which formats it accepts
    Check,
    /// Run the node
    Serve,
    /// Complexity metrics of plan files or folders; needs no settings
    Metrics(metrics::Metrics),
    /// What the node would answer for a plan; stores and sends nothing
    Assess(plans::Assess),
    /// Received and imported plans, their results and their deliveries
    #[command(subcommand)]
    Plans(plans::Plans),
    /// Reports that have not reached their destination
    #[command(subcommand)]
    Deliveries(deliveries::Deliveries),
    /// Run the alert command once, to see that alerts reach you
    TestAlert,
    /// Measured passing rates
    #[command(subcommand)]
    Measurements(measurements::Measurements),
    /// Train a model on the stored history; the last line of output is its id
    Train(train::Train),
    /// Cross-validate a kind of model on a table of features and passing rates
    Evaluate(evaluate::Evaluate),
    /// Models: their cards, commissioning, and putting them in or out of use
    #[command(subcommand)]
    Models(models::Models),
    /// Share a table without names or ids, and learn from other clinics' tables
    #[command(subcommand)]
    Sites(sites::Sites),
    /// Routine QA of the models, and alerts
    #[command(subcommand)]
    Qa(qa::Qa),
    /// Who trained, commissioned, activated, suspended, imported or voided what, and when
    Audit(output::Listing),
    /// Accounts and API tokens for the web console
    #[command(subcommand)]
    Users(users::Users),
    /// Write the data directory to a new tar file; the node may be running
    Backup { file: PathBuf },
    /// Fill an empty data directory from a backup
    Restore { file: PathBuf },
    /// Check every stored record and file; exit 1 if one is damaged or missing
    Verify,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// How a command ended, when it has said all that there is to say.
#[derive(PartialEq)]
enum Exit {
    Done,
    SomeFailed,
}

impl Exit {
    fn failed_if(failed: bool) -> Self {
        if failed { Self::SomeFailed } else { Self::Done }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

/// For a change that anyone may make; the audit log still names them.
#[derive(Args)]
struct Author {
    /// Your name, for the audit log [default: your account's]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Author {
    fn name(&self) -> String {
        self.by.clone().unwrap_or_else(platform::user_name)
    }
}

struct Context {
    config: Option<PathBuf>,
}

impl Context {
    fn settings(&self) -> Result<Settings> {
        Ok(Settings::load(
            self.config.as_deref().unwrap_or("psqa.toml".as_ref()),
        )?)
    }

    fn call<O: Op + Into<Request>>(&self, op: O) -> Result<O::Reply> {
        Ok(control::call(&self.settings()?, op)?)
    }
}

pub fn main() -> ExitCode {
    let Cli { config, command } = Cli::parse();
    start_logging(matches!(
        command,
        Command::Serve | Command::Demo(demo::Demo { stay: true, .. })
    ));
    match run(command, &Context { config }) {
        Ok(exit) => ExitCode::from(u8::from(exit == Exit::SomeFailed)),
        // The reader, such as `head`, has seen enough.
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            output::remark(format!("error: {error:#}"));
            ExitCode::from(if error.is::<SettingsError>() || error.is::<UsageError>() {
                2
            } else {
                1
            })
        }
    }
}

/// Only our own messages are shown, for only those are known to hold no patient data.
fn start_logging(as_node: bool) {
    let level = std::env::var("PSQA_LOG")
        .ok()
        .and_then(|level| level.parse().ok());
    let level = level.unwrap_or(if as_node {
        tracing::Level::INFO
    } else {
        tracing::Level::ERROR
    });
    let logger = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("psqa={level}")))
        .with_target(false)
        .log_internal_errors(false);
    logger
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
}

fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Demo(demo) => demo.run(),
        Command::Simulate(simulate) => simulate.run(),
        Command::Init { dir } => node::init(&dir),
        Command::Check => {
            deliveries::make_new_folders(context)?;
            node::check(context)
        }
        Command::Serve => node::serve(context),
        Command::Metrics(metrics) => metrics.run(context),
        Command::Assess(assess) => assess.run(context),
        Command::Plans(plans) => plans.run(context),
        Command::Deliveries(deliveries) => deliveries.run(context),
        Command::TestAlert => deliveries::test_alert(context),
        Command::Measurements(measurements) => measurements.run(context),
        Command::Train(train) => train.run(context),
        Command::Evaluate(evaluate) => evaluate.run(),
        Command::Models(models) => models.run(context),
        Command::Sites(sites) => sites.run(context),
        Command::Qa(qa) => qa.run(context),
        Command::Users(users) => users.run(context),
        Command::Backup { file } => backup::backup(context, &file),
        Command::Restore { file } => backup::restore(context, &file),
        Command::Verify => backup::verify(context),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "psqa", &mut script);
            output::write(&script).map(|()| Exit::Done)
        }
        Command::Audit(listing) => qa::audit(context, listing),
    }
}
