//! `sites`: sharing tables of metrics and rates, and learning from other clinics' tables.

mod compare;
mod figures;
mod selection;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use super::context::{Author, Context};
use super::exit::Exit;
use super::files;
use super::output::{self, remark, say};
use super::train::{self, Choice};
use crate::app::models::{FetchHistory, Fetched};
use crate::learn::model::{Kind, Method, Recipe};
use crate::learn::train::site_table::{Shared, SiteTable};
use compare::Compare;
use tables::Tables;

#[derive(Subcommand)]
pub enum Sites {
    /// Write this clinic's metrics and passing rates as CSV, with no name, id, UID, label or date
    Export { file: PathBuf },
    /// Train on other clinics' tables and the local history; the last line of output is the model's id
    Train(Train),
    /// Hold out one site at a time, and compare the ways to learn from the others; needs no settings
    Compare(Compare),
}

#[derive(Args)]
#[command(mut_arg("machines", |machines| machines.num_args(1)))]
pub struct Train {
    #[command(flatten)]
    tables: Tables,
    #[arg(long, alias = "model", value_enum, default_value = "fine-tuned")]
    method: Method,
    #[command(flatten)]
    choice: Choice,
    /// The share of failing plans to catch [default: 0.95]
    #[arg(long, value_parser = train::sensitivity)]
    sensitivity: Option<f64>,
    #[arg(long, default_value_t = Recipe::default().seed)]
    seed: u64,
    #[command(flatten)]
    author: Author,
}

impl Sites {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Export { file } => export(context, &file),
            Self::Train(train) => train.run(context),
            Self::Compare(compare) => compare.run(),
        }
    }
}

fn export(context: &Context, file: &Path) -> Result<Exit> {
    if file.is_file() {
        bail!("{} exists, and is never replaced", file.display());
    }
    let of_all_machines = FetchHistory {
        machines: Vec::new(),
    };
    let Fetched {
        history, clinic, ..
    } = context.call(of_all_machines)?;
    let table = SiteTable::of(&history, &clinic);
    if table.rows.is_empty() {
        bail!("there is nothing to export. {}", history.inventory());
    }

    files::write(file, &output::csv(table.cells())?)?;
    for (reason, &plans) in &history.left_out {
        remark(train::left_out(plans, reason));
    }
    say(format!(
        "Wrote {} rows to {}. They hold no name, id, UID, label or date.",
        table.rows.len(),
        file.display()
    ))?;
    Ok(Exit::Done)
}

impl Train {
    fn run(self, context: &Context) -> Result<Exit> {
        let shared = Shared {
            method: self.method,
            tables: self.tables.read_exported()?,
        };
        let recipe = Recipe {
            kind: Kind::Aclr,
            seed: self.seed,
            ..Recipe::default()
        };
        let choice = self.choice.with_recipe(recipe, self.sensitivity);
        train::train_and_print(context, &choice, Some(&shared), &self.author)
    }
}
