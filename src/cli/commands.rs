//! The list of commands, and which code runs each.

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::Level;

use super::context::Context;
use super::exit::Exit;
use super::{
    audit, backup, deliveries, demo, evaluate, history, init, logs, measurements, metrics, models,
    node, output, plans, qa, simulate, sites, train, users,
};

/// Predicts which radiotherapy plans need a QA measurement. Not a cleared medical device.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 some work failed or was refused, 2 wrong usage or settings."
)]
pub struct Cli {
    /// The settings file [default: psqa.toml]
    #[arg(
        long,
        global = true,
        env = "PSQA_CONFIG",
        value_name = "FILE",
        display_order = 100
    )]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate a clinic, train and commission ACLR, and send plans to a node over DICOM
    Demo(demo::Demo),
    /// Write a simulated clinic's plans, measurements and settings, to practise on
    Simulate(simulate::Simulate),
    /// Write an annotated DIR/psqa.toml
    Init(init::Init),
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
    /// Trajectory logs: did the machine deliver the plan that was assessed?
    #[command(subcommand)]
    Logs(logs::Logs),
    /// For each machine and QA device: what there is, what a model still needs, and the next step
    History(output::Listing),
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
    Audit(audit::Audit),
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

impl Command {
    /// A node that keeps running logs what it does. Every other command logs only errors.
    pub fn usual_log_level(&self) -> Level {
        match self {
            Self::Serve => Level::INFO,
            Self::Demo(demo) if demo.stay => Level::INFO,
            // It may be listening, and a refused archive is a warning.
            Self::Plans(plans::Plans::Fetch(_)) => Level::WARN,
            _ => Level::ERROR,
        }
    }

    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Demo(demo) => demo.run(),
            Self::Simulate(simulate) => simulate.run(),
            Self::Init(init) => init.run(),
            Self::Check => node::check(context),
            Self::Serve => node::serve(context),
            Self::Metrics(metrics) => metrics.run(context),
            Self::Assess(assess) => assess.run(context),
            Self::Plans(plans) => plans.run(context),
            Self::Deliveries(deliveries) => deliveries.run(context),
            Self::TestAlert => deliveries::test_alert(context),
            Self::Measurements(measurements) => measurements.run(context),
            Self::Logs(logs) => logs.run(context),
            Self::History(listing) => history::run(context, listing),
            Self::Train(train) => train.run(context),
            Self::Evaluate(evaluate) => evaluate.run(),
            Self::Models(models) => models.run(context),
            Self::Sites(sites) => sites.run(context),
            Self::Qa(qa) => qa.run(context),
            Self::Audit(audit) => audit.run(context),
            Self::Users(users) => users.run(context),
            Self::Backup { file } => backup::backup(context, &file),
            Self::Restore { file } => backup::restore(context, &file),
            Self::Verify => backup::verify(context),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "psqa", &mut script);
    output::write(&script)?;
    Ok(Exit::Done)
}
