//! Reads a table that `sites export` wrote, also after a spreadsheet has saved it again.

use clap::ValueEnum;

use super::numbers;
use super::numeric_table::{
    Dropped, decimal_mark, find_column, is_missing, label_numbers, parse_number,
};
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
    let is_header = |header: &[Heading]| {
        FIXED_COLUMNS
            .iter()
            .all(|name| find_column(header, name).is_ok())
    };
    let wanted = "the columns that `psqa sites export` writes";
    let mut section = Table::read(source, wanted, is_header)?.into_one_section()?;

    let mut table = SiteTable::default();
    let mut dropped = Dropped::default();
    let places = read_header(&section.header, &mut table, &mut dropped)?;
    dropped.take_struck_rows(&mut section, &places.rates);

    let [order_column, group_column, ..] = places.fixed;
    let orders = label_numbers(&section, order_column);
    let groups = label_numbers(&section, group_column);
    let mark = decimal_mark(&section);
    for (index, line) in section.rows.iter().enumerate() {
        let row = read_row(line, &places, mark)
            .map_err(|problem| format!("line {}: {problem}", line.number))?;
        table.rows.push(SiteRow {
            order: orders[index],
            group: groups[index],
            ..row
        });
    }
    Ok((table, dropped))
}

/// Adds the header's criteria and metrics to `table`, and its unknown columns to `dropped`.
fn read_header(
    header: &[Heading],
    table: &mut SiteTable,
    dropped: &mut Dropped,
) -> Result<Places, String> {
    let mut places = Places {
        fixed: FIXED_COLUMNS.map(|name| find_column(header, name).unwrap_or_default()),
        rates: Vec::new(),
        metrics: Vec::new(),
    };
    for (column, heading) in header.iter().enumerate() {
        if places.fixed.contains(&column) {
            continue;
        }
        if let Some(criterion) = criterion_of(&heading.text) {
            if table.criteria.contains(&criterion) {
                return Err(format!("it has several columns of rates at {criterion}"));
            }
            places.rates.push(column);
            table.criteria.push(criterion);
        } else if let Some(id) = metric_of(&heading.text)? {
            if table.metrics.contains(&id) {
                return Err(format!("it has several columns for the metric {id}"));
            }
            places.metrics.push(column);
            table.metrics.push(id);
        } else {
            let reason = "neither a rate nor a metric with its revision";
            dropped.add(reason, name_of(header, column));
        }
    }
    Ok(places)
}

/// From a heading such as `gpr 3%/2mm global 10`.
fn criterion_of(heading: &str) -> Option<Criterion> {
    let heading = heading.to_lowercase().replace('_', " ");
    let words: Vec<&str> = heading.split_whitespace().collect();
    let ["gpr", tolerance, normalisation, threshold] = words[..] else {
        return None;
    };
    Some(Criterion {
        tolerance: tolerance.parse().ok()?,
        normalisation: normalisation.parse().ok()?,
        dose_threshold: numbers::percentage(threshold)?,
    })
}

/// The id in a heading such as `mean_area_mm2@1`, even if it was retyped as words. Fails if the
/// metric's revision is not the one that this version computes.
fn metric_of(heading: &str) -> Result<Option<&'static str>, String> {
    let Some((name, revision)) = heading.split_once('@') else {
        return Ok(None);
    };
    let retyped_id = [Level::Plan, Level::Beam]
        .into_iter()
        .flat_map(shared_features)
        .find(|id| key(id) == key(name));
    let found = catalogue::find(&name.to_lowercase()).or_else(|| catalogue::find(retyped_id?));
    let Some(metric) = found else {
        return Ok(None);
    };

    if revision.trim() != metric.revision.to_string() {
        return Err(format!(
            "it has revision {revision} of the metric {}, \
             and this version of psqa computes revision {}; \
             have it exported again by the same version",
            metric.id, metric.revision
        ));
    }
    Ok(Some(metric.id))
}

/// Leaves the row's order and group at 0.
fn read_row(line: &Line, places: &Places, mark: char) -> Result<SiteRow, String> {
    let number =
        |text: &str| parse_number(text, mark).ok_or_else(|| format!("{text:?} is not a number"));
    let as_fraction = false;
    let rate = |text: &str| numbers::rate(text, as_fraction);

    let [.., level, machine_type, device, planning_system, weight] =
        places.fixed.map(|column| line.cell(column));
    let weight = number(weight)?;
    if !(1e-3..1e6).contains(&weight) {
        return Err("its weight is not a positive number".into());
    }
    let ignore_case = true;
    let Ok(level) = Level::from_str(level, ignore_case) else {
        return Err("its level is neither plan nor beam".into());
    };

    Ok(SiteRow {
        order: 0,
        group: 0,
        level,
        machine_type: machine_type.into(),
        device: device.into(),
        planning_system: planning_system.into(),
        weight,
        rates: read_cells(line, &places.rates, rate)?,
        values: read_cells(line, &places.metrics, number)?,
    })
}

/// The line's value in each of the columns, or None where it has none.
fn read_cells(
    line: &Line,
    columns: &[usize],
    parse: impl Fn(&str) -> Result<f64, String>,
) -> Result<Vec<Option<f64>>, String> {
    let mut values = Vec::with_capacity(columns.len());
    for &column in columns {
        let cell = line.cell(column);
        let value = if is_missing(cell) {
            None
        } else {
            Some(parse(cell)?)
        };
        values.push(value);
    }
    Ok(values)
}
