//! `sites`: sharing tables of metrics and rates, and learning from other clinics' tables.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::{Args, Subcommand};
use serde::Serialize;

use super::evaluate::{name_columns, name_dropped};
use super::files::{self, TableForm};
use super::output::{self, Format, Listing, remark, say};
use super::train::{self, Choice, with_limit};
use super::{Author, Context, Exit, UsageError};
use crate::app::history::FetchHistory;
use crate::domain::gamma::{ActionLimit, Criterion, Tolerance};
use crate::formats::sheets::feature_table::{Columns, FeatureTable};
use crate::formats::sheets::{self, MAX_TABLE_BYTES};
use crate::learn::model::{Kind, Level, Method, Recipe, Row};
use crate::learn::train::compare::{Comparison, FEWEST_TEST_ROWS, Line, SIZES};
use crate::learn::train::site_table::{Shared, SiteTable, shared_features};
use crate::system::platform;

const MOST_SITES: usize = 50;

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

#[derive(Args)]
struct Tables {
    /// Files that `sites export` wrote
    #[arg(required = true, num_args = 1..=MOST_SITES, value_name = "TABLE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    form: TableForm,
}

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
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// Also list each held-out site
    #[arg(long)]
    by_site: bool,
    #[command(flatten)]
    listing: Listing,
}

type NamedSites = Vec<(String, Vec<Row>)>;
type Targets = Vec<(String, ActionLimit)>;

impl Sites {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Export { file } if file.is_file() => {
                bail!("{} exists, and is never replaced", file.display())
            }
            Self::Export { file } => {
                let fetched = context.call(FetchHistory {
                    machines: Vec::new(),
                })?;
                let table = SiteTable::of(&fetched.history, &fetched.clinic);
                if table.rows.is_empty() {
                    bail!(
                        "there is nothing to export. {}",
                        fetched.history.inventory()
                    );
                }
                files::write(&file, &output::csv(table.cells())?)?;
                fetched.history.left_out.iter().for_each(|(reason, count)| {
                    remark(format!("{count} measured plans are left out: {reason}."))
                });
                say(format!(
                    "Wrote {} rows to {}. They hold no name, id, UID, label or date.",
                    table.rows.len(),
                    file.display()
                ))?;
            }
            Self::Train(Train {
                tables,
                method,
                choice,
                sensitivity,
                seed,
                author,
            }) => {
                let mut recipe = Recipe {
                    kind: Kind::Aclr,
                    seed,
                    ..Recipe::default()
                };
                recipe.sensitivity = sensitivity.unwrap_or(recipe.sensitivity);
                choice.train(
                    context,
                    recipe,
                    sensitivity,
                    Some(&Shared {
                        method,
                        tables: tables.exported()?,
                    }),
                    &author,
                )?;
            }
            Self::Compare(compare) => compare.run()?,
        }
        Ok(Exit::Done)
    }
}

impl Tables {
    fn read<T>(
        &self,
        read: impl Fn(&sheets::Source) -> Result<T, String>,
    ) -> Result<Vec<(String, T)>> {
        let one = |path: &PathBuf| {
            let table = read(&self.form.source(&files::read(path, MAX_TABLE_BYTES)?));
            Ok((
                path.display().to_string(),
                table.map_err(|problem| anyhow!("cannot use {}: {problem}", path.display()))?,
            ))
        };
        self.paths.iter().map(one).collect()
    }

    fn exported(&self) -> Result<Vec<(String, SiteTable)>> {
        let mut tables = Vec::new();
        for (name, (table, dropped)) in self.read(sheets::site_table::read)? {
            let criteria: Vec<String> = table.criteria.iter().map(Criterion::in_full).collect();
            remark(format!(
                "{name} has rates at {}, and the metrics {}",
                criteria.join("; "),
                table.metrics.join(", ")
            ));
            name_dropped(&dropped);
            tables.push((name, table));
        }
        for (index, (name, table)) in tables.iter().enumerate() {
            if let Some((earlier, _)) = tables[..index].iter().find(|(_, earlier)| earlier == table)
            {
                bail!("{earlier} and {name} are the same table");
            }
        }
        Ok(tables)
    }
}

impl Compare {
    fn run(self) -> Result<()> {
        let (sites, targets) = if self.site_columns.is_empty() {
            self.exported_sites()?
        } else {
            (self.sites_by_column()?, self.targets.clone())
        };
        if !(2..=MOST_SITES).contains(&sites.len()) {
            bail!(
                "the tables give {} sites, where it takes 2 to {MOST_SITES}",
                sites.len()
            );
        } else if sites[0].1[0].features.is_empty() {
            bail!("the tables have no feature in common");
        }
        sites
            .iter()
            .for_each(|(name, rows)| remark(format!("{name}: {} rows", rows.len())));
        let limits: Vec<ActionLimit> = targets.iter().map(|(_, limit)| *limit).collect();
        let comparison = Comparison {
            sites: &sites,
            limits: &limits,
            sizes: &self.sizes,
            seeds: self.seeds,
        };
        platform::lower_priority();
        let bar = output::progress("Comparing", comparison.ticks());
        let lines = comparison.run(&|| bar.inc(1));
        bar.finish_and_clear();
        if lines.is_empty() {
            bail!("no site has {FEWEST_TEST_ROWS} rows left to test on");
        }
        remark(format!(
            "A size is skipped for a site if it leaves under {FEWEST_TEST_ROWS} test rows. Each figure is the mean over the sites, with its standard deviation over {} seeds.",
            self.seeds
        ));
        self.report(&lines, &targets)
    }

    fn exported_sites(&self) -> Result<(NamedSites, Targets)> {
        let tables = self.tables.exported()?;
        if tables.iter().any(|(_, table)| table.is_simulated()) {
            remark("These tables are SIMULATED, and say nothing of clinical accuracy.");
        }
        let named = self
            .targets
            .iter()
            .map(|(name, limit)| Ok((name.parse().map_err(UsageError)?, *limit)));
        let mut wanted: Vec<(Tolerance, ActionLimit)> = named.collect::<Result<_>>()?;
        if wanted.is_empty() {
            wanted = Criterion::defaults()
                .map(|(criterion, limit)| (criterion.tolerance, limit))
                .into();
        }
        let present: BTreeMap<String, Criterion> = tables
            .iter()
            .flat_map(|(_, table)| &table.criteria)
            .map(|own| (own.in_full(), *own))
            .collect();
        let with_limit = |(name, own): (&String, &Criterion)| {
            Some((
                *own,
                (
                    name.clone(),
                    wanted.iter().find(|wanted| wanted.0 == own.tolerance)?.1,
                ),
            ))
        };
        let (criteria, targets): (Vec<Criterion>, Targets) =
            present.iter().filter_map(with_limit).unzip();
        if criteria.is_empty()
            || (!self.targets.is_empty()
                && wanted
                    .iter()
                    .any(|wanted| criteria.iter().all(|own| own.tolerance != wanted.0)))
        {
            bail!(
                "the tables have rates only at {:?}; choose among them, as in --target 3%/2mm:90",
                present.keys().collect::<Vec<_>>()
            );
        }
        let counts = |level, ids: &[&str]| {
            tables
                .iter()
                .map(|(_, table)| {
                    table
                        .sites(level, &criteria, ids)
                        .values()
                        .map(Vec::len)
                        .sum()
                })
                .collect::<Vec<usize>>()
        };
        let tables_with = |level| counts(level, &[]).iter().filter(|&&rows| rows > 0).count();
        let level = if tables_with(Level::Beam) > tables_with(Level::Plan) {
            Level::Beam
        } else {
            Level::Plan
        };
        let (mut ids, all) = (shared_features(level), counts(level, &[]));
        ids.retain(|id| {
            counts(level, &[id])
                .iter()
                .zip(&all)
                .all(|(with_it, all)| 10 * with_it >= 9 * all)
        });
        remark(format!("Features: {}", ids.join(", ")));
        let mut lost = shared_features(level);
        lost.retain(|id| {
            !ids.contains(id) && tables.iter().any(|(_, table)| table.metrics.contains(id))
        });
        if !lost.is_empty() {
            remark(format!(
                "Columns left out (some table lacks them in over a tenth of its rows): {}",
                lost.join(", ")
            ));
        }
        let mut sites = Vec::new();
        for (name, table) in &tables {
            let of_table = table.sites(level, &criteria, &ids);
            if of_table.is_empty() {
                remark(format!(
                    "{name} is left out: it has no {level} measurement at these criteria."
                ));
            }
            sites.extend(
                of_table
                    .into_iter()
                    .map(|(device, rows)| (format!("{name} ({device})"), rows)),
            );
        }
        Ok((sites, targets))
    }

    fn sites_by_column(&self) -> Result<NamedSites> {
        let columns = Columns {
            targets: self.targets.iter().map(|(name, _)| name.as_str()).collect(),
            fold: None,
            group: self.group_column.as_deref(),
            sites: self.site_columns.iter().map(String::as_str).collect(),
            ignored: self.ignore.iter().map(String::as_str).collect(),
        };
        let [(_, table)] = &self
            .tables
            .read(|source| FeatureTable::read(source, &columns))?[..]
        else {
            return Err(
                UsageError("--site-column takes one table, with all sites in it".into()).into(),
            );
        };
        let homeless = table.sites.iter().filter(|site| site.is_empty()).count();
        if homeless > 0 {
            remark(format!(
                "Rows that belong to no site are left out: {homeless}."
            ));
        }
        let mut sites = BTreeMap::<String, (String, Vec<Row>)>::new();
        for (site, row) in table
            .sites
            .iter()
            .zip(&table.rows)
            .filter(|(site, row)| !site.is_empty() && row.rates.iter().any(Option::is_some))
        {
            sites
                .entry(site.to_lowercase())
                .or_insert((site.clone(), Vec::new()))
                .1
                .push(row.clone());
        }
        name_columns(table);
        Ok(sites.into_values().collect())
    }

    fn report(&self, lines: &[Line], targets: &Targets) -> Result<()> {
        #[derive(Serialize)]
        struct Named<'a> {
            target: &'a str,
            #[serde(flatten)]
            line: &'a Line,
        }
        let shown = lines
            .iter()
            .filter(|line| self.by_site || line.site.is_none());
        let named: Vec<Named> = shown
            .map(|line| Named {
                target: &targets[line.target].0,
                line,
            })
            .collect();
        let cells = |Named { target, line }: &Named| {
            let site = line.site.clone().unwrap_or(format!("{} sites", line.sites));
            (
                [
                    target.to_string(),
                    site,
                    line.local_measurements.to_string(),
                    line.method.into(),
                ],
                [line.mae, line.auc, line.sensitivity, line.specificity],
            )
        };
        let header = [
            "target",
            "held_out",
            "local_measurements",
            "method",
            "mae",
            "auc",
            "sensitivity",
            "specificity",
        ];
        if self.listing.format == Format::Csv {
            let header = header
                .map(String::from)
                .into_iter()
                .chain(header[4..].iter().map(|name| format!("{name}_sd")));
            let row =
                |(names, figures): (
                    [String; 4],
                    [Option<crate::learn::train::compare::OverSeeds>; 4],
                )| {
                    let numbers = [
                        figures.map(|own| Some(own?.mean)),
                        figures.map(|own| Some(own?.sd)),
                    ]
                    .concat();
                    names
                        .into_iter()
                        .chain(numbers.iter().map(|number| {
                            number.map(|number| number.to_string()).unwrap_or_default()
                        }))
                        .collect()
                };
            return output::write(&output::csv(
                [header.collect()]
                    .into_iter()
                    .chain(named.iter().map(cells).map(row)),
            )?);
        }
        self.listing.print(&named, header, |line| {
            let ([target, site, size, method], figures) = cells(line);
            let [mae, auc, sensitivity, specificity] = figures.map(|own| {
                own.map_or("-".into(), |own| format!("{:.2} ± {:.2}", own.mean, own.sd))
            });
            [
                target,
                site,
                size,
                method,
                mae,
                auc,
                sensitivity,
                specificity,
            ]
        })
    }
}
