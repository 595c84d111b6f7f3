//! Any table of features and passing rates, for `evaluate`.

use std::collections::BTreeMap;

use super::{
    numbers,
    table::{Source, Table, key},
};
use crate::model::Row;

#[derive(Debug, Default)]
pub struct Columns<'a> {
    pub targets: Vec<&'a str>,
    pub fold: Option<&'a str>,
    pub group: Option<&'a str>,
    /// One column of names, or several of 0 and 1.
    pub sites: Vec<&'a str>,
    pub ignored: Vec<&'a str>,
}

pub struct FeatureTable {
    pub features: Vec<String>,
    /// Columns of text, which are not features.
    pub passed_over: Vec<String>,
    /// [`Row::plan`] is the row's place in the table.
    pub rows: Vec<Row>,
    pub folds: Option<Vec<usize>>,
    /// For each row.
    pub sites: Vec<String>,
}

pub(super) fn is_blank(cell: &str) -> bool {
    ["", "-", "na", "n/a", "#n/a", "nan", "null"].iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

impl FeatureTable {
    pub fn read(source: &Source, wanted: &Columns) -> Result<Self, String> {
        let named: Vec<&str> = wanted
            .targets
            .iter()
            .copied()
            .chain(wanted.fold)
            .chain(wanted.group)
            .chain(wanted.sites.clone())
            .chain(wanted.ignored.clone())
            .collect();
        let has_targets = |header: &[String]| wanted.targets.iter().all(|name| find(header, name).is_ok());
        let table = Table::read(source, &format!("the columns {:?}", wanted.targets), has_targets)?;
        if let Some((line, _)) = table.rows.iter().find(|(_, cells)| cells.len() > table.header.len()) {
            return Err(format!("line {line} has more cells than the header"));
        }
        let cells = |column: usize| {
            table.rows.iter().map(move |(line, cells)| (*line, cells.get(column).map_or("", String::as_str)))
        };
        let taken = named.iter().map(|name| find(&table.header, name)).collect::<Result<Vec<_>, _>>()?;
        let mark = decimal_mark(table.rows.iter().flat_map(|(_, cells)| cells));
        let (mut features, mut passed_over, mut values) = (Vec::new(), Vec::new(), Vec::new());
        // A column without a name is a row number that some program added.
        for (column, name) in table
            .header
            .iter()
            .enumerate()
            .filter(|(column, name)| !taken.contains(column) && !name.is_empty() && !key(name).starts_with("gpr"))
        {
            let numeric = cells(column).filter(|(_, cell)| number(cell, mark).is_some()).count();
            if 2 * numeric <= cells(column).filter(|(_, cell)| !is_blank(cell)).count() {
                passed_over.push(name.clone());
                continue;
            }
            let read = |(line, cell): (usize, &str)| {
                number(cell, mark).ok_or_else(|| format!("line {line} has {cell:?} under {name:?}, where a number belongs; mend it, or leave the column out with --ignore"))
            };
            values.push(cells(column).map(read).collect::<Result<Vec<f64>, _>>()?);
            features.push(name.clone());
        }
        let mut rates = Vec::new();
        for &column in &taken[..wanted.targets.len()] {
            let fractions = numbers::are_fractions(cells(column).map(|(_, cell)| cell));
            let read = |(line, cell): (usize, &str)| {
                (!is_blank(cell))
                    .then(|| numbers::rate(cell, fractions).map_err(|problem| format!("line {line}: {problem}")))
                    .transpose()
            };
            rates.push(cells(column).map(read).collect::<Result<Vec<_>, _>>()?);
        }
        let labels = |name: Option<&str>| {
            let filled = |(line, cell): (usize, &str)| {
                if cell.is_empty() {
                    Err(format!("line {line} has nothing under {:?}", name.unwrap_or_default()))
                } else {
                    Ok(cell.to_string())
                }
            };
            name.map(|name| cells(find(&table.header, name)?).map(filled).collect::<Result<Vec<_>, _>>()).transpose()
        };
        let groups = labels(wanted.group)?.map_or_else(|| (0..table.rows.len()).collect(), |labels| numbered(&labels));
        let site_cells = wanted
            .sites
            .iter()
            .map(|&name| Ok(labels(Some(name))?.unwrap_or_default()))
            .collect::<Result<Vec<_>, String>>()?;
        let site = |row: usize| match &site_cells[..] {
            [names] => names[row].clone(),
            _ => wanted
                .sites
                .iter()
                .zip(&site_cells)
                .filter(|(_, cells)| number(&cells[row], mark) != Some(0.0))
                .map(|(name, cells)| format!("{name}={}", cells[row]))
                .collect::<Vec<_>>()
                .join(" "),
        };
        let row = |plan: usize| Row {
            features: values.iter().map(|column| column[plan]).collect(),
            rates: rates.iter().map(|column| column[plan]).collect(),
            weight: 1.0,
            plan,
            group: groups[plan],
        };
        Ok(Self {
            features,
            passed_over,
            rows: (0..table.rows.len()).map(row).collect(),
            folds: labels(wanted.fold)?.map(|labels| numbered(&labels)),
            sites: (0..table.rows.len()).map(site).collect(),
        })
    }
}

pub(super) fn find(header: &[String], name: &str) -> Result<usize, String> {
    let matching =
        |same: &dyn Fn(&str) -> bool| (0..header.len()).filter(|&index| same(&header[index])).collect::<Vec<_>>();
    match (&matching(&|own| own == name)[..], &matching(&|own| key(own) == key(name))[..]) {
        ([only], _) | (_, [only]) => Ok(*only),
        (_, []) => Err(format!("it has no column {name:?}")),
        _ => Err(format!("it has several columns called {name:?}")),
    }
}

/// Numbered as they first appear.
pub(super) fn numbered(labels: &[String]) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    let number = |label: &String| {
        let next = numbers.len();
        *numbers.entry(label.to_lowercase()).or_insert(next)
    };
    labels.iter().map(number).collect()
}

/// The mark that more cells need in order to be numbers. `1,234` alone fits both.
pub(super) fn decimal_mark<'a>(cells: impl Iterator<Item = &'a String>) -> char {
    let lead: i64 = cells
        .filter(|cell| cell.contains([',', '.']))
        .map(|cell| i64::from(number(cell, ',').is_some()) - i64::from(number(cell, '.').is_some()))
        .sum();
    if lead > 0 { ',' } else { '.' }
}

pub(super) fn number(cell: &str, mark: char) -> Option<f64> {
    let cell = cell.trim_end_matches(['%', ' ']).replace('−', "-");
    let (whole, fraction) = cell
        .split_once(mark)
        .map_or((cell.as_str(), String::new()), |(whole, fraction)| (whole, format!(".{fraction}")));
    let groups: Vec<&str> = whole.split([',', '.', ' ', '\'', '\u{202f}']).collect();
    let lead = groups[0].trim_start_matches(['-', '+']);
    let grouped_by_three = groups.len() == 1
        || ((1..=3).contains(&lead.len())
            && !lead.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3));
    (groups.concat() + &fraction).parse().ok().filter(|number: &f64| grouped_by_three && number.abs() < 1e30)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<FeatureTable, String> {
        FeatureTable::read(
            &Source { bytes: text.as_bytes(), encoding: None, sheet: None },
            &Columns { targets: vec!["gpr_a"], ..Columns::default() },
        )
    }

    #[test]
    fn each_spelling_of_a_table_gives_the_same_rows() {
        for text in [
            "site,mu,gpr_a,gpr_b\nlung,1234.5,98.5,1\nbrain,0.25,,2\n",
            "Results\r\n\r\nSite;MU;GPR A;GPR B\r\nlung;1.234,5;98,5 %;1\r\n;;;\r\nbrain;0,25;n/a;2\r\n",
            ",site,mu,gpr_a\n0,lung,\"1,234.5\",0.985\n1,brain,2.5e-1\n",
        ] {
            let rows: Vec<_> = read(text).unwrap().rows.into_iter().map(|row| (row.features, row.rates)).collect();
            assert_eq!(rows, [(vec![1234.5], vec![Some(98.5)]), (vec![0.25], vec![None])], "{text}");
        }
    }

    #[test]
    fn a_hole_in_a_feature_is_named() {
        assert!(read("mu,gpr_a\n1,98\n2,97\n,96\n").err().unwrap().contains("line 4"));
    }
}
