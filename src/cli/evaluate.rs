//! `evaluate`: cross-validation on any table.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use serde::Serialize;

use super::Exit;
use super::files::{self, TableForm};
use super::output::{self, Format, Listing, remark};
use super::train::{RecipeArgs, with_limit};
use crate::domain::gamma::ActionLimit;
use crate::domain::stats::Results;
use crate::formats::report::article::Block;
use crate::formats::report::results;
use crate::formats::sheets::MAX_TABLE_BYTES;
use crate::formats::sheets::feature_table::{Columns, Dropped, FeatureTable};
use crate::learn::model::Samples;
use crate::learn::train::evaluate::Evaluation;
use crate::learn::train::{self, FEWEST_FAILURES, splits};
use crate::system::platform;

const MOST_FOLDS: usize = 50;

#[derive(Args)]
pub struct Evaluate {
    /// CSV or XLSX. Every numeric column is a feature, except those named in an option or starting with "gpr"
    table: PathBuf,
    /// A column of passing rates and its action limit; may be repeated
    #[arg(long = "target", required = true, value_name = "COLUMN:LIMIT", value_parser = with_limit::<String>)]
    targets: Vec<(String, ActionLimit)>,
    /// Each row's fold [default: five folds drawn by group]
    #[arg(long, value_name = "COLUMN")]
    fold_column: Option<String>,
    /// Rows that stay on one side of every split, such as a patient's
    #[arg(long, value_name = "COLUMN")]
    group_column: Option<String>,
    /// A column that is no feature; may be repeated
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Write each row's out-of-fold prediction to this CSV file
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    form: TableForm,
    #[command(flatten)]
    listing: Listing,
}

#[derive(Serialize)]
struct TargetResults<'a> {
    target: &'a str,
    limit: f64,
    #[serde(flatten)]
    results: Results,
}

/// Says what is learnt from, since a column that gives the answer away makes any model look good.
pub(super) fn name_columns(table: &FeatureTable) {
    remark(format!("Features: {}", table.features.join(", ")));
    name_dropped(&table.dropped);
    let leaks = table.suspected_leaks();
    if !leaks.is_empty() {
        remark(format!(
            "WARNING: these features look like results of the measurement, and would make the figures too good: {}. \
             Leave them out with --ignore.",
            leaks.join(", ")
        ));
    }
}

pub(super) fn name_dropped(dropped: &Dropped) {
    for (reason, names) in &dropped.columns {
        remark(format!("Columns left out ({reason}): {}", names.join(", ")));
    }
    if !dropped.struck_lines.is_empty() {
        remark(format!(
            "Lines left out (struck out): {:?}",
            dropped.struck_lines
        ));
    }
}

impl Evaluate {
    pub fn run(self) -> Result<Exit> {
        let table = self.read()?;
        let limits: Vec<ActionLimit> = self.targets.iter().map(|(_, limit)| *limit).collect();
        let (samples, recipe) = (Samples::new(&table.rows, &limits), self.recipe.recipe());
        let folds = table.folds.clone().unwrap_or_else(|| {
            let of_group = splits::assign_folds(&samples, recipe.seed);
            table.rows.iter().map(|row| of_group[&row.group]).collect()
        });
        let count = folds.iter().collect::<BTreeSet<_>>().len();
        let groups = table
            .rows
            .iter()
            .map(|row| row.group)
            .collect::<BTreeSet<_>>()
            .len();
        if !(2..=MOST_FOLDS).contains(&count) {
            bail!("the table gives {count} folds, where it takes 2 to {MOST_FOLDS}");
        } else if table
            .rows
            .iter()
            .map(|row| (row.group, folds[row.plan]))
            .collect::<BTreeSet<_>>()
            .len()
            > groups
        {
            bail!(
                "a group lies in more than one fold, so its rows would leak; mend the folds, or leave out --fold-column"
            );
        }
        remark(format!(
            "{} rows, {} features, {count} folds.",
            table.rows.len(),
            table.features.len()
        ));
        platform::lower_priority();
        let bar = output::quiet_progress("Cross-validating", count * train::ticks(&recipe));
        let evaluation = train::evaluate::evaluate(&samples, &folds, &recipe, &|| bar.inc(1));
        bar.finish_and_clear();
        self.report(&evaluation?)?;
        Ok(Exit::Done)
    }

    fn read(&self) -> Result<FeatureTable> {
        let columns = Columns {
            targets: self.targets.iter().map(|(name, _)| name.as_str()).collect(),
            fold: self.fold_column.as_deref(),
            group: self.group_column.as_deref(),
            sites: Vec::new(),
            ignored: self.ignore.iter().map(String::as_str).collect(),
        };
        let bytes = files::read(&self.table, MAX_TABLE_BYTES)?;
        let table = FeatureTable::read(&self.form.source(&bytes), &columns)
            .map_err(|problem| anyhow!("cannot use {}: {problem}", self.table.display()))?;
        name_columns(&table);
        Ok(table)
    }

    fn report(&self, evaluation: &Evaluation) -> Result<()> {
        let targets = || self.targets.iter().zip(&evaluation.trials);
        if let Some(path) = &self.predictions {
            let rows = targets().flat_map(|((name, _), trials)| {
                trials.iter().map(|trial| {
                    vec![
                        trial.plan.to_string(),
                        name.clone(),
                        trial.measured.to_string(),
                        trial.predicted.to_string(),
                        trial.flagged.to_string(),
                    ]
                })
            });
            files::write(
                path,
                &output::csv(
                    [["row", "target", "measured", "predicted", "flagged"]
                        .map(String::from)
                        .into()]
                    .into_iter()
                    .chain(rows),
                )?,
            )?;
        }
        remark(format!(
            "Learners in each fold: {}",
            evaluation
                .chosen
                .iter()
                .map(|names| names.join(" + "))
                .collect::<Vec<_>>()
                .join("; ")
        ));
        for ((name, _), folds) in self
            .targets
            .iter()
            .zip(&evaluation.uncalibrated_folds)
            .filter(|(_, folds)| **folds > 0)
        {
            remark(format!(
                "{name}: {folds} folds had under {FEWEST_FAILURES} failures to set a threshold on, so all their rows are flagged. Try a stricter limit."
            ));
        }
        let all: Vec<TargetResults> = targets()
            .filter_map(|((target, limit), trials)| {
                Some(TargetResults {
                    target,
                    limit: limit.0,
                    results: Results::of(trials, limit.0)?,
                })
            })
            .collect();
        if self.listing.format == Format::Table {
            let table = |one: &TargetResults| {
                Block::Table(results::comparison(
                    &format!("{} below {}", one.target, one.limit),
                    &one.results,
                ))
            };
            return output::say_blocks(&all.iter().map(table).collect::<Vec<_>>());
        }
        let header = [
            "target",
            "mae",
            "rmse",
            "r2",
            "auc",
            "average_precision",
            "sensitivity",
            "specificity",
            "median_mae",
        ];
        self.listing.print(
            &all,
            header,
            |TargetResults {
                 target,
                 results:
                     Results {
                         errors,
                         triage,
                         median_errors,
                         ..
                     },
                 ..
             }| {
                let numbers = [
                    None,
                    Some(errors.mae),
                    Some(errors.rmse),
                    errors.r2,
                    triage.auc,
                    triage.average_precision,
                    triage.sensitivity,
                    triage.specificity,
                    Some(median_errors.mae),
                ];
                let mut cells = numbers
                    .map(|number| number.map(|number| number.to_string()).unwrap_or_default());
                cells[0] = target.to_string();
                cells
            },
        )
    }
}
