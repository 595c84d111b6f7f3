//! Reads any table of features and passing rates, for `psqa evaluate`.

use super::numbers;
use super::numeric_table::{decimal_mark, find_column, is_missing, label_numbers, parse_number};
use super::statement::Statement;
use super::table::{Heading, Section, Source, Table, columns_called, key, name_of};
use crate::learn::model::Row;

pub use super::numeric_table::Dropped;

/// In a feature's name, these suggest that it comes from the measurement.
const OUTCOME_WORDS: [&str; 11] = [
    "gamma", "γ", "gpr", "pass", "passing", "passed", "fail", "failed", "class", "label", "result",
];

/// The names of the columns that are not features.
#[derive(Debug, Default)]
pub struct Columns<'a> {
    /// The passing rates to predict.
    pub targets: Vec<&'a str>,
    pub fold: Option<&'a str>,
    pub group: Option<&'a str>,
    /// One column of names, or several of 0 and 1.
    pub sites: Vec<&'a str>,
    pub ignored: Vec<&'a str>,
}

pub struct FeatureTable {
    /// The names of the features.
    pub features: Vec<String>,
    pub dropped: Dropped,
    /// [`Row::plan`] is the row's place in the table.
    pub rows: Vec<Row>,
    /// Each row's fold, if a column gives it.
    pub folds: Option<Vec<usize>>,
    /// Each row's site.
    pub sites: Vec<String>,
}

/// Where the [`Columns`] stand in the header.
struct Places {
    targets: Vec<usize>,
    sites: Vec<usize>,
    ignored: Vec<usize>,
    fold: Option<usize>,
    group: Option<usize>,
}

impl Places {
    fn find(header: &[Heading], wanted: &Columns) -> Result<Self, String> {
        let find = |name: &str| find_column(header, name);
        let find_all = |names: &[&str]| -> Result<Vec<usize>, String> {
            names.iter().map(|name| find(name)).collect()
        };
        Ok(Self {
            targets: find_all(&wanted.targets)?,
            sites: find_all(&wanted.sites)?,
            ignored: find_all(&wanted.ignored)?,
            fold: wanted.fold.map(find).transpose()?,
            group: wanted.group.map(find).transpose()?,
        })
    }

    /// Whether the column is read as something other than a feature.
    fn has_other_use(&self, column: usize) -> bool {
        self.targets.contains(&column)
            || self.sites.contains(&column)
            || self.fold == Some(column)
            || self.group == Some(column)
    }
}

struct Feature {
    name: String,
    /// One for each row.
    values: Vec<f64>,
}

impl FeatureTable {
    pub fn read(source: &Source, wanted: &Columns) -> Result<Self, String> {
        let has_targets = |header: &[Heading]| {
            let mut targets = wanted.targets.iter();
            targets.all(|name| !columns_called(header, name).is_empty())
        };
        let wanted_header = format!("the columns {:?}", wanted.targets);
        let mut section = Table::read(source, &wanted_header, has_targets)?.into_one_section()?;
        let places = Places::find(&section.header, wanted)?;

        let mut dropped = Dropped::default();
        dropped.take_struck_rows(&mut section, &places.targets);
        let mark = decimal_mark(&section);
        let features = read_features(&section, &places, mark, &mut dropped)?;

        let mut rates_by_target = Vec::new();
        for &column in &places.targets {
            rates_by_target.push(read_rates(&section, column)?);
        }
        let groups = read_labels(&section, places.group)?;
        let folds = read_labels(&section, places.fold)?;
        let sites = site_names(&section, &places.sites, mark)?;

        let row = |plan: usize| Row {
            features: features
                .iter()
                .map(|feature| feature.values[plan])
                .collect(),
            rates: rates_by_target.iter().map(|rates| rates[plan]).collect(),
            weight: 1.0,
            plan,
            group: groups.as_ref().map_or(plan, |groups| groups[plan]),
        };
        let rows = (0..section.rows.len()).map(row).collect();
        Ok(Self {
            features: features.into_iter().map(|feature| feature.name).collect(),
            dropped,
            rows,
            folds,
            sites,
        })
    }

    /// The features whose names suggest that they come from the measurement, and so would give the
    /// answer away.
    pub fn suspected_leaks(&self) -> Vec<&str> {
        self.features
            .iter()
            .map(String::as_str)
            .filter(|name| names_an_outcome(name))
            .collect()
    }
}

fn names_an_outcome(name: &str) -> bool {
    let statement = Statement::of_label(name);
    let is_criterion = statement.tolerance.is_some() && statement.is_only_of_analysis();
    is_criterion || statement.has_word(&OUTCOME_WORDS)
}

/// Reads each column of numbers that has no other use, and adds the rest to `dropped`.
fn read_features(
    section: &Section,
    places: &Places,
    mark: char,
    dropped: &mut Dropped,
) -> Result<Vec<Feature>, String> {
    let mut features = Vec::new();
    for (column, cells) in section.values_by_column().iter().enumerate() {
        let heading = &section.header[column];
        if places.has_other_use(column) || (heading.text.is_empty() && cells.is_empty()) {
            continue;
        }

        let name = name_of(&section.header, column);
        if places.ignored.contains(&column) {
            dropped.add("ignored", name);
        } else if heading.text.is_empty() {
            // A row number that some program added, or notes beside the table.
            dropped.add("without a heading", name);
        } else if key(&heading.text).starts_with("gpr") || key(&heading.group).starts_with("gpr") {
            dropped.add("other passing rates", name);
        } else if !are_mostly_numbers(cells, mark) {
            dropped.add("not numbers", name);
        } else {
            let values = read_values(section, column, mark)?;
            check_percent_signs(section, column, &values)?;
            features.push(Feature { name, values });
        }
    }
    Ok(features)
}

fn are_mostly_numbers(cells: &[&str], mark: char) -> bool {
    let numbers = cells
        .iter()
        .filter(|cell| parse_number(cell, mark).is_some());
    let present = cells.iter().filter(|cell| !is_missing(cell));
    2 * numbers.count() > present.count()
}

fn read_values(section: &Section, column: usize, mark: char) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for line in &section.rows {
        let Some(value) = parse_number(line.cell(column), mark) else {
            return Err(format!(
                "line {} has {:?} under {:?}, where a number belongs; \
                 mend it, or leave the column out with --ignore",
                line.number,
                line.cell(column),
                name_of(&section.header, column)
            ));
        };
        values.push(value);
    }
    Ok(values)
}

/// Beside cells that are shown as percentages, a bare 0.5 may be either 0.5% or 50%.
fn check_percent_signs(section: &Section, column: usize, values: &[f64]) -> Result<(), String> {
    if !section
        .rows
        .iter()
        .any(|line| line.cell(column).ends_with('%'))
    {
        return Ok(());
    }
    for (line, &value) in section.rows.iter().zip(values) {
        let may_be_a_fraction = value != 0.0 && value.abs() <= 1.0;
        if may_be_a_fraction && !line.cell(column).ends_with('%') {
            return Err(format!(
                "line {} has no % sign under {:?}, where other lines have one; \
                 write them all alike",
                line.number,
                name_of(&section.header, column)
            ));
        }
    }
    Ok(())
}

/// Each row's passing rate, or None where it has none.
fn read_rates(section: &Section, column: usize) -> Result<Vec<Option<f64>>, String> {
    let are_fractions = numbers::are_fractions(section.rows.iter().map(|line| line.cell(column)));
    let mut rates = Vec::new();
    for line in &section.rows {
        let cell = line.cell(column);
        if is_missing(cell) {
            rates.push(None);
            continue;
        }
        let rate = numbers::rate_in_table(cell, are_fractions)
            .map_err(|problem| format!("line {}: {problem}", line.number))?;
        rates.push(Some(rate));
    }
    Ok(rates)
}

/// Each row's fold or group as a number, if there is a column for it.
fn read_labels(section: &Section, column: Option<usize>) -> Result<Option<Vec<usize>>, String> {
    let Some(column) = column else {
        return Ok(None);
    };
    check_filled(section, column)?;
    Ok(Some(label_numbers(section, column)))
}

fn check_filled(section: &Section, column: usize) -> Result<(), String> {
    for line in &section.rows {
        if line.cell(column).is_empty() {
            return Err(format!(
                "line {} has nothing under {:?}",
                line.number,
                name_of(&section.header, column)
            ));
        }
    }
    Ok(())
}

/// Each row's site, from one column of names or from several of 0 and 1.
fn site_names(section: &Section, columns: &[usize], mark: char) -> Result<Vec<String>, String> {
    if let [only] = *columns {
        check_filled(section, only)?;
        return Ok(section
            .rows
            .iter()
            .map(|line| line.cell(only).into())
            .collect());
    }

    let mut parts_by_row = vec![Vec::new(); section.rows.len()];
    for &column in columns {
        check_filled(section, column)?;
        let name = name_of(&section.header, column);
        for (parts, line) in parts_by_row.iter_mut().zip(&section.rows) {
            let label = line.cell(column);
            if parse_number(label, mark) != Some(0.0) {
                parts.push(format!("{name}={label}"));
            }
        }
    }
    Ok(parts_by_row.iter().map(|parts| parts.join(" ")).collect())
}

#[cfg(test)]
mod tests {
    use super::{Columns, FeatureTable, Source};

    fn read(text: &str) -> Result<FeatureTable, String> {
        let source = Source {
            bytes: text.as_bytes(),
            encoding: None,
            sheet: None,
        };
        let columns = Columns {
            targets: vec!["gpr_a"],
            ..Columns::default()
        };
        FeatureTable::read(&source, &columns)
    }

    #[test]
    fn each_spelling_of_a_table_gives_the_same_rows() {
        for text in [
            "site,mu,gpr_a,gpr_b\nlung,1234.5,98.5,1\nbrain,0.25,,2\n",
            "Results\r\n\r\nSite;MU;GPR A;GPR B\r\n\
             lung;1.234,5;98,5 %;1\r\n;;;\r\nbrain;0,25;n/a;2\r\n",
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
        let error = read("mu,gpr_a\n1,98\n2,97\n,96\n").err().unwrap();
        assert!(error.contains("line 4"));
    }
}
