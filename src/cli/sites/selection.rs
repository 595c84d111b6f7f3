//! Choosing from the tables what `sites compare` works on: targets, features and each site's rows.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::tables::NamedTable;
use crate::cli::exit::UsageError;
use crate::cli::output::remark;
use crate::domain::gamma::{ActionLimit, Criterion, Tolerance};
use crate::formats::sheets::feature_table::FeatureTable;
use crate::learn::model::{Level, Row};
use crate::learn::train::site_table::{SiteTable, shared_features};

/// A site's name and its rows.
pub type Site = (String, Vec<Row>);

/// The name of a criterion or a column, and its action limit.
pub type Target = (String, ActionLimit);

pub struct Selection {
    pub sites: Vec<Site>,
    /// In the order of each row's rates.
    pub targets: Vec<Target>,
}

/// Each QA device of each table is a site. `named` holds the user's `--target`s, if any.
pub fn from_exported(tables: &[NamedTable], named: &[Target]) -> Result<Selection> {
    if tables.iter().any(|(_, table)| table.is_simulated()) {
        remark("These tables are SIMULATED, and say nothing of clinical accuracy.");
    }

    let mut criteria = Vec::new();
    let mut targets = Vec::new();
    for (criterion, limit) in choose_criteria(tables, named)? {
        criteria.push(criterion);
        targets.push((criterion.in_full(), limit));
    }
    let level = commoner_level(tables, &criteria);
    let features = choose_features(tables, level, &criteria);

    let mut sites = Vec::new();
    for (name, table) in tables {
        let by_device = table.sites(level, &criteria, &features);
        if by_device.is_empty() {
            remark(format!(
                "{name} is left out: it has no {level} measurement at these criteria."
            ));
        }
        for (device, rows) in by_device {
            sites.push((format!("{name} ({device})"), rows));
        }
    }
    Ok(Selection { sites, targets })
}

/// The tables' criteria that have a wanted tolerance, in order of name. A tolerance that the user
/// named must be among them; of the default ones, any will do.
fn choose_criteria(
    tables: &[NamedTable],
    named: &[Target],
) -> Result<Vec<(Criterion, ActionLimit)>> {
    let wanted = wanted_tolerances(named)?;
    let mut present = BTreeMap::new();
    for (_, table) in tables {
        for criterion in &table.criteria {
            present.insert(criterion.in_full(), *criterion);
        }
    }

    let mut chosen = Vec::new();
    for &criterion in present.values() {
        let found = wanted
            .iter()
            .find(|(tolerance, _)| *tolerance == criterion.tolerance);
        if let Some(&(_, limit)) = found {
            chosen.push((criterion, limit));
        }
    }

    let is_present = |tolerance| {
        present
            .values()
            .any(|criterion| criterion.tolerance == tolerance)
    };
    let has_all_wanted = wanted.iter().all(|&(tolerance, _)| is_present(tolerance));
    if chosen.is_empty() || (!named.is_empty() && !has_all_wanted) {
        bail!(
            "the tables have rates only at {:?}; choose among them, as in --target 3%/2mm:90",
            Vec::from_iter(present.keys())
        );
    }
    Ok(chosen)
}

fn wanted_tolerances(named: &[Target]) -> Result<Vec<(Tolerance, ActionLimit)>, UsageError> {
    if named.is_empty() {
        let defaults = Criterion::defaults().map(|(criterion, limit)| (criterion.tolerance, limit));
        return Ok(defaults.into());
    }
    let mut wanted = Vec::new();
    for (name, limit) in named {
        wanted.push((name.parse().map_err(UsageError)?, *limit));
    }
    Ok(wanted)
}

/// Whole plans, unless more of the tables have measurements of single beams.
fn commoner_level(tables: &[NamedTable], criteria: &[Criterion]) -> Level {
    let tables_with = |level| {
        tables
            .iter()
            .filter(|(_, table)| count_rows(table, level, criteria, &[]) > 0)
            .count()
    };
    if tables_with(Level::Beam) > tables_with(Level::Plan) {
        Level::Beam
    } else {
        Level::Plan
    }
}

/// The features that every table has in at least nine tenths of its rows. Says which those are.
fn choose_features(
    tables: &[NamedTable],
    level: Level,
    criteria: &[Criterion],
) -> Vec<&'static str> {
    let mut features = shared_features(level);
    for (_, table) in tables {
        let rows = count_rows(table, level, criteria, &[]);
        features.retain(|feature| 10 * count_rows(table, level, criteria, &[feature]) >= 9 * rows);
    }
    remark(format!("Features: {}", features.join(", ")));

    let mut left_out = Vec::new();
    for feature in shared_features(level) {
        let is_in_a_table = tables
            .iter()
            .any(|(_, table)| table.metrics.contains(&feature));
        if is_in_a_table && !features.contains(&feature) {
            left_out.push(feature);
        }
    }
    if !left_out.is_empty() {
        remark(format!(
            "Columns left out (some table lacks them in over a tenth of its rows): {}",
            left_out.join(", ")
        ));
    }
    features
}

/// Counts the rows that have all of these features and any of these criteria.
fn count_rows(table: &SiteTable, level: Level, criteria: &[Criterion], features: &[&str]) -> usize {
    let by_device = table.sites(level, criteria, features);
    by_device.values().map(Vec::len).sum()
}

/// Groups the rows that have a rate by their site. Names that differ only in case are one site.
pub fn sites_of_feature_table(table: &FeatureTable) -> Vec<Site> {
    let without_site = table.sites.iter().filter(|site| site.is_empty()).count();
    if without_site > 0 {
        remark(format!(
            "Rows that belong to no site are left out: {without_site}."
        ));
    }

    let mut sites = BTreeMap::<String, Site>::new();
    for (name, row) in table.sites.iter().zip(&table.rows) {
        let has_a_rate = row.rates.iter().any(Option::is_some);
        if name.is_empty() || !has_a_rate {
            continue;
        }
        let (_, rows) = sites
            .entry(name.to_lowercase())
            .or_insert((name.clone(), Vec::new()));
        rows.push(row.clone());
    }
    sites.into_values().collect()
}
