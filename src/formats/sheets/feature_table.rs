//! Any table of features and passing rates, for `evaluate`.

use std::collections::BTreeMap;

use super::numbers;
use super::statement::Statement;
use super::table::{self, Heading, Section, Source, Table, columns_called, key, name_of};
use crate::learn::model::Row;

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
    pub dropped: Dropped,
    /// [`Row::plan`] is the row's place in the table.
    pub rows: Vec<Row>,
    pub folds: Option<Vec<usize>>,
    /// For each row.
    pub sites: Vec<String>,
}

/// What of a table is not used.
#[derive(Debug, Default)]
pub struct Dropped {
    /// Their names, by the reason.
    pub columns: BTreeMap<&'static str, Vec<String>>,
    pub struck_lines: Vec<usize>,
}

impl Dropped {
    pub(super) fn add(&mut self, reason: &'static str, name: String) {
        self.columns.entry(reason).or_default().push(name);
    }

    /// Takes the rows out of the section that are struck out in any of these columns.
    pub(super) fn take_struck_rows(&mut self, section: &mut Section, columns: &[usize]) {
        let struck = section.rows.extract_if(.., |line| {
            line.struck.iter().any(|column| columns.contains(column))
        });
        self.struck_lines.extend(struck.map(|line| line.number));
    }
}

pub(super) fn is_blank(cell: &str) -> bool {
    table::is_blank(cell) || cell.eq_ignore_ascii_case("na") || cell.eq_ignore_ascii_case("nan")
}

impl FeatureTable {
    pub fn read(source: &Source, wanted: &Columns) -> Result<Self, String> {
        let has_targets = |header: &[Heading]| {
            wanted
                .targets
                .iter()
                .all(|name| !columns_called(header, name).is_empty())
        };
        let table = Table::read(
            source,
            &format!("the columns {:?}", wanted.targets),
            has_targets,
        )?;
        let mut section = table.into_one_section()?;
        let find_all = |names: &[&str]| {
            names
                .iter()
                .map(|name| find(&section.header, name))
                .collect::<Result<Vec<_>, _>>()
        };
        let (targets, sites, ignored) = (
            find_all(&wanted.targets)?,
            find_all(&wanted.sites)?,
            find_all(&wanted.ignored)?,
        );
        let fold = wanted
            .fold
            .map(|name| find(&section.header, name))
            .transpose()?;
        let group = wanted
            .group
            .map(|name| find(&section.header, name))
            .transpose()?;
        let mut dropped = Dropped::default();
        dropped.take_struck_rows(&mut section, &targets);
        let mark = decimal_mark(section.rows.iter().flat_map(|line| &line.cells));

        let (mut features, mut values) = (Vec::new(), Vec::new());
        for (column, cells) in section.values_by_column().iter().enumerate() {
            let (heading, name) = (&section.header[column], name_of(&section.header, column));
            let has_job = targets.contains(&column)
                || sites.contains(&column)
                || [fold, group].contains(&Some(column));
            if has_job || (heading.own.is_empty() && cells.is_empty()) {
                continue;
            }
            let number_count = cells
                .iter()
                .filter(|cell| number(cell, mark).is_some())
                .count();
            if ignored.contains(&column) {
                dropped.add("ignored", name);
            } else if heading.own.is_empty() {
                // A row number that some program added, or notes beside the table.
                dropped.add("without a heading", name);
            } else if key(&heading.own).starts_with("gpr") || key(&heading.group).starts_with("gpr")
            {
                dropped.add("other passing rates", name);
            } else if 2 * number_count <= cells.iter().filter(|cell| !is_blank(cell)).count() {
                dropped.add("not numbers", name);
            } else {
                values.push(feature(&section, column, mark)?);
                features.push(name);
            }
        }

        let rates = targets
            .iter()
            .map(|&column| rates(&section, column))
            .collect::<Result<Vec<_>, _>>()?;
        let numbered_by = |column: usize| labels(&section, column).map(|labels| numbered(&labels));
        let groups = group.map(numbered_by).transpose()?;
        let row = |plan: usize| Row {
            features: values.iter().map(|column| column[plan]).collect(),
            rates: rates.iter().map(|column| column[plan]).collect(),
            weight: 1.0,
            plan,
            group: groups.as_ref().map_or(plan, |groups| groups[plan]),
        };
        Ok(Self {
            features,
            dropped,
            rows: (0..section.rows.len()).map(row).collect(),
            folds: fold.map(numbered_by).transpose()?,
            sites: site_names(&section, &sites, mark)?,
        })
    }

    /// The features whose names suggest that they come from the measurement, and so would give the answer away.
    pub fn suspected_leaks(&self) -> Vec<&str> {
        let outcomes = [
            "gamma", "γ", "gpr", "pass", "passing", "passed", "fail", "failed", "class", "label",
            "result",
        ];
        let is_suspect = |name: &&String| {
            let statement = Statement::of_label(name);
            statement.has_word(&outcomes)
                || (statement.tolerance.is_some() && statement.is_only_of_analysis())
        };
        self.features
            .iter()
            .filter(is_suspect)
            .map(String::as_str)
            .collect()
    }
}

fn feature(section: &Section, column: usize, mark: char) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for line in &section.rows {
        let Some(value) = number(line.cell(column), mark) else {
            return Err(format!(
                "line {} has {:?} under {:?}, where a number belongs; mend it, or leave the column out with --ignore",
                line.number,
                line.cell(column),
                name_of(&section.header, column)
            ));
        };
        values.push(value);
    }
    // Beside cells that are shown as percentages, a bare 0.5 may be either 0.5% or 50%.
    let is_percent = |index: usize| section.rows[index].cell(column).ends_with('%');
    let bare_fraction = (0..values.len())
        .find(|&index| !is_percent(index) && values[index] != 0.0 && values[index].abs() <= 1.0);
    match bare_fraction {
        Some(index) if (0..values.len()).any(is_percent) => Err(format!(
            "line {} has no % sign under {:?}, where other lines have one; write them all alike",
            section.rows[index].number,
            name_of(&section.header, column)
        )),
        _ => Ok(values),
    }
}

fn rates(section: &Section, column: usize) -> Result<Vec<Option<f64>>, String> {
    let are_fractions = numbers::are_fractions(section.rows.iter().map(|line| line.cell(column)));
    let mut rates = Vec::new();
    for line in &section.rows {
        let cell = Some(line.cell(column)).filter(|cell| !is_blank(cell));
        let rate = cell
            .map(|cell| numbers::rate_in_table(cell, are_fractions))
            .transpose();
        rates.push(rate.map_err(|problem| format!("line {}: {problem}", line.number))?);
    }
    Ok(rates)
}

fn labels(section: &Section, column: usize) -> Result<Vec<String>, String> {
    match section
        .rows
        .iter()
        .find(|line| line.cell(column).is_empty())
    {
        Some(line) => Err(format!(
            "line {} has nothing under {:?}",
            line.number,
            name_of(&section.header, column)
        )),
        None => Ok(section
            .rows
            .iter()
            .map(|line| line.cell(column).to_string())
            .collect()),
    }
}

/// From one column of names, or from several of 0 and 1.
fn site_names(section: &Section, columns: &[usize], mark: char) -> Result<Vec<String>, String> {
    if let [only] = columns {
        return labels(section, *only);
    }
    let mut marks = vec![Vec::new(); section.rows.len()];
    for &column in columns {
        let name = name_of(&section.header, column);
        for (of_row, label) in marks.iter_mut().zip(labels(section, column)?) {
            if number(&label, mark) != Some(0.0) {
                of_row.push(format!("{name}={label}"));
            }
        }
    }
    Ok(marks.iter().map(|of_row| of_row.join(" ")).collect())
}

pub(super) fn find(header: &[Heading], name: &str) -> Result<usize, String> {
    match columns_called(header, name)[..] {
        [only] => Ok(only),
        [] => Err(format!("it has no column {name:?}")),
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
        .map_or((cell.as_str(), String::new()), |(whole, fraction)| {
            (whole, format!(".{fraction}"))
        });
    let groups: Vec<&str> = whole.split([',', '.', ' ', '\'', '\u{202f}']).collect();
    let lead = groups[0].trim_start_matches(['-', '+']);
    let grouped_by_three = groups.len() == 1
        || ((1..=3).contains(&lead.len())
            && !lead.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3));
    (groups.concat() + &fraction)
        .parse()
        .ok()
        .filter(|number: &f64| grouped_by_three && number.abs() < 1e30)
}

#[cfg(test)]
mod tests {
    use super::{Columns, FeatureTable, Source};

    fn read(text: &str) -> Result<FeatureTable, String> {
        FeatureTable::read(
            &Source {
                bytes: text.as_bytes(),
                encoding: None,
                sheet: None,
            },
            &Columns {
                targets: vec!["gpr_a"],
                ..Columns::default()
            },
        )
    }

    #[test]
    fn each_spelling_of_a_table_gives_the_same_rows() {
        for text in [
            "site,mu,gpr_a,gpr_b\nlung,1234.5,98.5,1\nbrain,0.25,,2\n",
            "Results\r\n\r\nSite;MU;GPR A;GPR B\r\nlung;1.234,5;98,5 %;1\r\n;;;\r\nbrain;0,25;n/a;2\r\n",
            ",site,mu,gpr_a\n0,lung,\"1,234.5\",0.985\n1,brain,2.5e-1\n",
        ] {
            let rows: Vec<_> = read(text)
                .unwrap()
                .rows
                .into_iter()
                .map(|row| (row.features, row.rates))
                .collect();
            assert_eq!(
                rows,
                [(vec![1234.5], vec![Some(98.5)]), (vec![0.25], vec![None])],
                "{text}"
            );
        }
    }

    #[test]
    fn a_hole_in_a_feature_is_named() {
        assert!(
            read("mu,gpr_a\n1,98\n2,97\n,96\n")
                .err()
                .unwrap()
                .contains("line 4")
        );
    }
}
