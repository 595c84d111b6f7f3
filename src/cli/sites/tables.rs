//! Reading the tables that `sites train` and `sites compare` are given.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::evaluate::name_dropped;
use crate::cli::files::TableForm;
use crate::cli::output::remark;
use crate::domain::gamma::Criterion;
use crate::formats::sheets::{Source, site_table};
use crate::learn::train::site_table::SiteTable;

pub const MOST_SITES: usize = 50;

/// A table, after the name by which messages call it.
pub type NamedTable = (String, SiteTable);

#[derive(Args)]
pub struct Tables {
    /// Files that `sites export` wrote
    #[arg(required = true, num_args = 1..=MOST_SITES, value_name = "TABLE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    form: TableForm,
}

impl Tables {
    /// Gives one table for each path.
    pub fn read<T>(&self, parse: impl Fn(&Source) -> Result<T, String>) -> Result<Vec<T>> {
        self.paths
            .iter()
            .map(|path| self.form.read(path, &parse))
            .collect()
    }

    /// Reads them as `sites export` wrote them, and says what each holds.
    pub fn read_exported(&self) -> Result<Vec<NamedTable>> {
        let mut tables = Vec::new();
        for (path, (table, dropped)) in self.paths.iter().zip(self.read(site_table::read)?) {
            let name = path.display().to_string();
            let criteria: Vec<String> = table.criteria.iter().map(Criterion::in_full).collect();
            remark(format!(
                "{name} has rates at {}, and the metrics {}",
                criteria.join("; "),
                table.metrics.join(", ")
            ));
            name_dropped(&dropped);
            tables.push((name, table));
        }
        refuse_copies(&tables)?;
        Ok(tables)
    }
}

fn refuse_copies(tables: &[NamedTable]) -> Result<()> {
    for (index, (name, table)) in tables.iter().enumerate() {
        for (earlier_name, earlier_table) in &tables[..index] {
            if earlier_table == table {
                bail!("{earlier_name} and {name} are the same table");
            }
        }
    }
    Ok(())
}
