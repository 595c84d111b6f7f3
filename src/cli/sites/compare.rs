//! `sites compare`: holds out one site at a time, and compares the ways to learn from the others.

use anyhow::{Result, bail};
use clap::Args;

use super::figures;
use super::selection::{self, Selection};
use super::tables::{MOST_SITES, Tables};
use crate::cli::evaluate::name_columns;
use crate::cli::exit::{Exit, UsageError};
use crate::cli::output::{Listing, remark};
use crate::cli::progress;
use crate::cli::train::with_limit;
use crate::domain::gamma::ActionLimit;
use crate::formats::sheets::feature_table::{Columns, FeatureTable};
use crate::learn::train::compare::{Comparison, FEWEST_TEST_ROWS, Line, SIZES};
use crate::system::platform;

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    tables: Tables,
    /// A criterion and its action limit, or with --site-column a column and its limit; may be repeated [default: 3%/3mm:90, 3%/2mm:90, 2%/2mm:80]
    #[arg(long = "target", value_name = "NAME:LIMIT", value_parser = with_limit::<String>)]
    targets: Vec<(String, ActionLimit)>,
    /// Take any feature table, as `evaluate` does; this column names each row's site. Repeat it for columns of 0 and 1
    #[arg(long = "site-column", value_name = "COLUMN", requires = "targets")]
    site_columns: Vec<String>,
    /// Rows that stay on one side of every split, such as a patient's
    #[arg(long, value_name = "COLUMN", requires = "site_columns")]
    group_column: Option<String>,
    /// A column that is no feature; may be repeated
    #[arg(
        long,
        alias = "fold-column",
        value_name = "COLUMN",
        requires = "site_columns"
    )]
    ignore: Vec<String>,
    /// The numbers of local measurements
    #[arg(long, value_delimiter = ',', default_values_t = SIZES, value_name = "N,...")]
    sizes: Vec<usize>,
    /// How often to repeat it, with other local rows and other starting weights
    #[arg(
        long,
        default_value_t = 3,
        value_name = "N",
        value_parser = clap::value_parser!(u64).range(1..=100)
    )]
    seeds: u64,
    /// Also list each held-out site
    #[arg(long)]
    by_site: bool,
    #[command(flatten)]
    listing: Listing,
}

impl Compare {
    pub fn run(self) -> Result<Exit> {
        let selection = if self.site_columns.is_empty() {
            selection::from_exported(&self.tables.read_exported()?, &self.targets)?
        } else {
            self.select_by_column()?
        };
        check_sites(&selection)?;
        for (name, rows) in &selection.sites {
            remark(format!("{name}: {} rows", rows.len()));
        }

        let mut lines = self.compare(&selection)?;
        if lines.is_empty() {
            bail!("no site has {FEWEST_TEST_ROWS} rows left to test on");
        }
        remark(format!(
            "A size is skipped for a site if it leaves under {FEWEST_TEST_ROWS} test rows. Each \
             figure is the mean over the sites, with its standard deviation over {} seeds.",
            self.seeds
        ));

        if !self.by_site {
            lines.retain(|line| line.site.is_none());
        }
        figures::print(self.listing, &lines, &selection.targets)?;
        Ok(Exit::Done)
    }

    fn select_by_column(&self) -> Result<Selection> {
        let columns = Columns {
            targets: self.targets.iter().map(|(name, _)| name.as_str()).collect(),
            fold: None,
            group: self.group_column.as_deref(),
            sites: self.site_columns.iter().map(String::as_str).collect(),
            ignored: self.ignore.iter().map(String::as_str).collect(),
        };
        let tables = self
            .tables
            .read(|source| FeatureTable::read(source, &columns))?;
        let [table] = &tables[..] else {
            let problem = "--site-column takes one table, with all sites in it";
            return Err(UsageError(problem.into()).into());
        };

        let sites = selection::sites_of_feature_table(table);
        name_columns(table);
        Ok(Selection {
            sites,
            targets: self.targets.clone(),
        })
    }

    fn compare(&self, selection: &Selection) -> Result<Vec<Line>> {
        let limits: Vec<ActionLimit> = selection.targets.iter().map(|(_, limit)| *limit).collect();
        let comparison = Comparison {
            sites: &selection.sites,
            limits: &limits,
            sizes: &self.sizes,
            seeds: self.seeds,
        };

        platform::lower_priority();
        let bar = progress::bar("Comparing", comparison.ticks());
        let lines = comparison.run(&|| {
            bar.inc(1);
            Ok(())
        })?;
        bar.finish_and_clear();
        Ok(lines)
    }
}

fn check_sites(selection: &Selection) -> Result<()> {
    let count = selection.sites.len();
    if !(2..=MOST_SITES).contains(&count) {
        bail!("the tables give {count} sites, where it takes 2 to {MOST_SITES}");
    }
    // Every site has a row, and all rows have the same features.
    let (_, rows) = &selection.sites[0];
    if rows[0].features.is_empty() {
        bail!("the tables have no feature in common");
    }
    Ok(())
}
