//! Reads a table that `sites export` wrote, also after a spreadsheet has saved it again.

use clap::ValueEnum;

use super::feature_table::{Dropped, decimal_mark, find, is_blank, number, numbered};
use super::numbers;
use super::table::{Heading, Line, Source, Table, key, name_of};
use crate::domain::gamma::Criterion;
use crate::learn::model::Level;
use crate::learn::train::site_table::{FIXED_COLUMNS, SiteRow, SiteTable, shared_features};
use crate::metrics::catalogue;

/// Where each part of a row stands.
struct Places {
    /// In the order of [`FIXED_COLUMNS`].
    fixed: [usize; FIXED_COLUMNS.len()],
    rates: Vec<usize>,
    metrics: Vec<usize>,
}

pub fn read(source: &Source) -> Result<(SiteTable, Dropped), String> {
    let is_header =
        |header: &[Heading]| FIXED_COLUMNS.iter().all(|name| find(header, name).is_ok());
    let mut section = Table::read(
        source,
        "the columns that `psqa sites export` writes",
        is_header,
    )?
    .into_one_section()?;
    let fixed = FIXED_COLUMNS.map(|name| find(&section.header, name).unwrap_or_default());
    let mut places = Places {
        fixed,
        rates: Vec::new(),
        metrics: Vec::new(),
    };
    let (mut table, mut dropped) = (SiteTable::default(), Dropped::default());
    for column in (0..section.header.len()).filter(|column| !fixed.contains(column)) {
        let heading = &section.header[column].own;
        if let Some(criterion) = criterion(heading) {
            if table.criteria.contains(&criterion) {
                return Err(format!("it has several columns of rates at {criterion}"));
            }
            places.rates.push(column);
            table.criteria.push(criterion);
        } else if let Some(id) = metric(heading)? {
            if table.metrics.contains(&id) {
                return Err(format!("it has several columns for the metric {id}"));
            }
            places.metrics.push(column);
            table.metrics.push(id);
        } else {
            dropped.add(
                "neither a rate nor a metric with its revision",
                name_of(&section.header, column),
            );
        }
    }
    dropped.take_struck_rows(&mut section, &places.rates);

    let numbered_by = |column: usize| {
        numbered(
            &section
                .rows
                .iter()
                .map(|line| line.cell(column).into())
                .collect::<Vec<_>>(),
        )
    };
    let [order_column, group_column, ..] = fixed;
    let (orders, groups) = (numbered_by(order_column), numbered_by(group_column));
    let mark = decimal_mark(section.rows.iter().flat_map(|line| &line.cells));
    for (index, line) in section.rows.iter().enumerate() {
        let row = row(line, &places, mark)
            .map_err(|problem| format!("line {}: {problem}", line.number))?;
        table.rows.push(SiteRow {
            order: orders[index],
            group: groups[index],
            ..row
        });
    }
    Ok((table, dropped))
}

/// From a heading such as `gpr 3%/2mm global 10`.
fn criterion(heading: &str) -> Option<Criterion> {
    let heading = heading.to_lowercase().replace('_', " ");
    let ["gpr", tolerance, normalisation, threshold] =
        heading.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Criterion {
        tolerance: tolerance.parse().ok()?,
        normalisation: normalisation.parse().ok()?,
        dose_threshold: numbers::percentage(threshold, 0.0)?,
    })
}

/// The id in a heading such as `mean_area_mm2@1`, even if it was retyped as words.
fn metric(heading: &str) -> Result<Option<&'static str>, String> {
    let Some((name, revision)) = heading.split_once('@') else {
        return Ok(None);
    };
    let mut shared = [Level::Plan, Level::Beam]
        .into_iter()
        .flat_map(shared_features);
    let retyped = shared.find(|id| key(id) == key(name));
    let Some(metric) = catalogue::find(&name.to_lowercase()).or_else(|| catalogue::find(retyped?))
    else {
        return Ok(None);
    };
    if revision.trim() != metric.revision.to_string() {
        return Err(format!(
            "it has revision {revision} of the metric {}, and this version of psqa computes revision {}; \
             have it exported again by the same version",
            metric.id, metric.revision
        ));
    }
    Ok(Some(metric.id))
}

/// Its order and group are left at 0.
fn row(line: &Line, places: &Places, mark: char) -> Result<SiteRow, String> {
    let filled = |&column: &usize| Some(line.cell(column)).filter(|text| !is_blank(text));
    let value = |text: &str| number(text, mark).ok_or_else(|| format!("{text:?} is not a number"));
    let rate = |text: &str| numbers::rate(text, false);
    let [.., level, machine_type, device, planning_system, weight] =
        places.fixed.map(|column| line.cell(column));
    let weight = value(weight)?;
    if !(1e-3..1e6).contains(&weight) {
        return Err("its weight is not a positive number".into());
    }
    Ok(SiteRow {
        order: 0,
        group: 0,
        level: Level::from_str(level, true).map_err(|_| "its level is neither plan nor beam")?,
        machine_type: machine_type.into(),
        device: device.into(),
        planning_system: planning_system.into(),
        weight,
        rates: places
            .rates
            .iter()
            .map(|column| filled(column).map(rate).transpose())
            .collect::<Result<_, _>>()?,
        values: places
            .metrics
            .iter()
            .map(|column| filled(column).map(value).transpose())
            .collect::<Result<_, _>>()?,
    })
}
