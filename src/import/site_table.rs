//! Reads a table that `sites export` wrote, also after a spreadsheet has saved it again.

use clap::ValueEnum;

use super::{
    feature_table::{decimal_mark, find, is_blank, number, numbered},
    numbers,
    table::{Source, Table},
};
use crate::{
    gamma::Criterion,
    metrics::catalogue,
    model::Level,
    train::site_table::{FIXED_COLUMNS, SiteRow, SiteTable},
};

fn criterion(heading: &str) -> Option<Criterion> {
    let heading = heading.to_lowercase();
    let ["gpr", tolerance, normalisation, threshold] = heading.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Criterion {
        tolerance: tolerance.parse().ok()?,
        normalisation: normalisation.parse().ok()?,
        dose_threshold: threshold.parse().ok()?,
    })
}

pub fn read(source: &Source) -> Result<SiteTable, String> {
    let table = Table::read(source, "the columns that `psqa sites export` writes", |header| {
        FIXED_COLUMNS.iter().all(|name| find(header, name).is_ok())
    })?;
    let (rate_columns, criteria): (Vec<usize>, Vec<Criterion>) =
        table.header.iter().enumerate().filter_map(|(column, heading)| Some((column, criterion(heading)?))).unzip();
    let (mut metric_columns, mut metrics) = (Vec::new(), Vec::new());
    for (column, heading) in table.header.iter().enumerate() {
        if let Some((id, revision)) = heading.to_lowercase().split_once('@')
            && let Some(metric) = catalogue::find(id)
        {
            if revision != metric.revision.to_string() {
                return Err(format!(
                    "it has revision {revision} of the metric {id}, and this version of psqa computes revision {}; have it exported again by the same version",
                    metric.revision
                ));
            }
            metric_columns.push(column);
            metrics.push(metric.id);
        }
    }
    let fixed = FIXED_COLUMNS.map(|name| find(&table.header, name).unwrap_or_default());
    let cell = |cells: &[String], column: usize| cells.get(column).cloned().unwrap_or_default();
    let [orders, groups] =
        [0, 1].map(|at| numbered(&table.rows.iter().map(|(_, cells)| cell(cells, fixed[at])).collect::<Vec<_>>()));
    let mark = decimal_mark(table.rows.iter().flat_map(|(_, cells)| cells));
    let row = |index: usize, cells: &[String]| {
        let filled = |&column: &usize| Some(cell(cells, column)).filter(|text| !is_blank(text));
        let value = |text: String| number(&text, mark).ok_or(format!("{text:?} is not a number"));
        let [.., level, machine_type, device, planning_system, weight] = fixed.map(|column| cell(cells, column));
        if cells.len() > table.header.len() {
            return Err("it has more cells than the header".to_string());
        }
        Ok(SiteRow {
            order: orders[index],
            group: groups[index],
            level: Level::from_str(&level, true).map_err(|_| "its level is neither plan nor beam")?,
            machine_type,
            device,
            planning_system,
            weight: Some(value(weight)?)
                .filter(|weight| (1e-3..1e6).contains(weight))
                .ok_or("its weight is not a positive number")?,
            rates: rate_columns
                .iter()
                .map(|column| filled(column).map(|text| numbers::rate(&text, false)).transpose())
                .collect::<Result<_, _>>()?,
            values: metric_columns
                .iter()
                .map(|column| filled(column).map(value).transpose())
                .collect::<Result<_, _>>()?,
        })
    };
    let rows = table
        .rows
        .iter()
        .enumerate()
        .map(|(index, (line, cells))| row(index, cells).map_err(|problem| format!("line {line}: {problem}")));
    Ok(SiteTable { criteria, metrics, rows: rows.collect::<Result<_, _>>()? })
}
