//! `evaluate`: cross-validation on any table of features and passing rates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;

use super::exit::Exit;
use super::files::{self, TableForm};
use super::output::{self, Format, Listing, or_empty, remark, say_blocks};
use super::progress;
use super::train::{RecipeArgs, with_limit};
use crate::domain::gamma::ActionLimit;
use crate::domain::stats::Results;
use crate::formats::report::article::Block;
use crate::formats::report::results;
use crate::formats::sheets::feature_table::{Columns, Dropped, FeatureTable};
use crate::learn::model::{Row, Samples};
use crate::learn::train::evaluate::{Evaluation, evaluate};
use crate::learn::train::{FEWEST_FAILURES, splits, ticks};
use crate::system::platform;

const MOST_FOLDS: usize = 50;

#[derive(Args)]
pub struct Evaluate {
    /// CSV or XLSX. Every numeric column is a feature, except those named in an option or starting with "gpr"
    table: PathBuf,
    /// A column of passing rates and its action limit; may be repeated
    #[arg(
        long = "target",
        required = true,
        value_name = "COLUMN:LIMIT",
        value_parser = with_limit::<String>
    )]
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

impl Evaluate {
    pub fn run(self) -> Result<Exit> {
        let table = self.read()?;
        let limits: Vec<ActionLimit> = self.targets.iter().map(|(_, limit)| *limit).collect();
        let samples = Samples::new(&table.rows, &limits);
        let recipe = self.recipe.recipe();

        let folds = match &table.folds {
            Some(folds) => folds.clone(),
            None => {
                let fold_of_group = splits::assign_folds(&samples, recipe.seed);
                table
                    .rows
                    .iter()
                    .map(|row| fold_of_group[&row.group])
                    .collect()
            }
        };
        let fold_count = check_folds(&table.rows, &folds)?;
        remark(format!(
            "{} rows, {} features, {fold_count} folds.",
            table.rows.len(),
            table.features.len()
        ));

        platform::lower_priority();
        let bar = progress::quiet_bar("Cross-validating", fold_count * ticks(&recipe));
        let evaluation = evaluate(&samples, &folds, &recipe, &|| {
            bar.inc(1);
            Ok(())
        });
        bar.finish_and_clear();
        let evaluation = evaluation?;

        if let Some(path) = &self.predictions {
            self.write_predictions(&evaluation, path)?;
        }
        self.remark_on_folds(&evaluation);
        self.print_results(&evaluation)?;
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
        let table = self
            .form
            .read(&self.table, |source| FeatureTable::read(source, &columns))?;
        name_columns(&table);
        Ok(table)
    }

    fn write_predictions(&self, evaluation: &Evaluation, path: &Path) -> Result<()> {
        let header = ["row", "target", "measured", "predicted", "flagged"];
        let mut rows = Vec::new();
        for ((target, _), trials) in self.targets.iter().zip(&evaluation.trials) {
            for trial in trials {
                rows.push(vec![
                    trial.plan.to_string(),
                    target.clone(),
                    trial.measured.to_string(),
                    trial.predicted.to_string(),
                    trial.flagged.to_string(),
                ]);
            }
        }
        files::write(path, &output::csv_with_header(&header, rows)?)
    }

    fn remark_on_folds(&self, evaluation: &Evaluation) {
        let learners: Vec<String> = evaluation
            .chosen
            .iter()
            .map(|of_fold| of_fold.join(" + "))
            .collect();
        remark(format!("Learners in each fold: {}", learners.join("; ")));

        for ((target, _), &folds) in self.targets.iter().zip(&evaluation.uncalibrated_folds) {
            if folds > 0 {
                remark(format!(
                    "{target}: {folds} folds had under {FEWEST_FAILURES} failures to set a \
                     threshold on, so all their rows are flagged. Try a stricter limit."
                ));
            }
        }
    }

    fn print_results(&self, evaluation: &Evaluation) -> Result<()> {
        let mut by_target = Vec::new();
        for ((target, ActionLimit(limit)), trials) in self.targets.iter().zip(&evaluation.trials) {
            if let Some(results) = Results::of(trials, *limit) {
                by_target.push(TargetResults {
                    target,
                    limit: *limit,
                    results,
                });
            }
        }

        if self.listing.format == Format::Table {
            let tables: Vec<Block> = by_target.iter().map(TargetResults::table).collect();
            return say_blocks(&tables);
        }
        self.listing.print(&by_target, HEADER, TargetResults::cells)
    }
}

/// Refuses folds that cannot give an honest estimate, and otherwise counts them.
fn check_folds(rows: &[Row], folds: &[usize]) -> Result<usize> {
    let count = BTreeSet::from_iter(folds).len();
    if !(2..=MOST_FOLDS).contains(&count) {
        bail!("the table gives {count} folds, where it takes 2 to {MOST_FOLDS}");
    }

    let mut fold_of_group = BTreeMap::new();
    for row in rows {
        let fold = folds[row.plan];
        let fold_of_first_row = *fold_of_group.entry(row.group).or_insert(fold);
        if fold != fold_of_first_row {
            bail!(
                "a group lies in more than one fold, so its rows would leak; mend the folds, or \
                 leave out --fold-column"
            );
        }
    }
    Ok(count)
}

const HEADER: [&str; 9] = [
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

#[derive(Serialize)]
struct TargetResults<'a> {
    target: &'a str,
    limit: f64,
    #[serde(flatten)]
    results: Results,
}

impl TargetResults<'_> {
    fn table(&self) -> Block {
        let title = format!("{} below {}", self.target, self.limit);
        Block::Table(results::comparison(&title, &self.results))
    }

    fn cells(&self) -> [String; HEADER.len()] {
        let errors = &self.results.errors;
        let triage = &self.results.triage;
        [
            self.target.to_string(),
            errors.mae.to_string(),
            errors.rmse.to_string(),
            or_empty(errors.r2),
            or_empty(triage.auc),
            or_empty(triage.average_precision),
            or_empty(triage.sensitivity),
            or_empty(triage.specificity),
            self.results.median_errors.mae.to_string(),
        ]
    }
}

/// Says which columns are learnt from, since one that gives the answer away makes any model look
/// good.
pub fn name_columns(table: &FeatureTable) {
    remark(format!("Features: {}", table.features.join(", ")));
    name_dropped(&table.dropped);
    let leaks = table.suspected_leaks();
    if !leaks.is_empty() {
        remark(format!(
            "WARNING: these features look like results of the measurement, and would make the \
             figures too good: {}. Leave them out with --ignore.",
            leaks.join(", ")
        ));
    }
}

/// Says which columns and lines of a table are left out.
pub fn name_dropped(dropped: &Dropped) {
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
