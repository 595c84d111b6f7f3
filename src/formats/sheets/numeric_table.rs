//! What the readers of feature tables and of site tables share. Unlike rates, the numbers in these
//! tables can be large, so a comma may be a decimal mark or may group thousands.

use std::collections::BTreeMap;

use super::table::{Heading, Section, columns_called, is_blank};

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

/// Whether the cell is blank, or says "no value" as statistics programs do.
pub fn is_missing(cell: &str) -> bool {
    is_blank(cell) || cell.eq_ignore_ascii_case("na") || cell.eq_ignore_ascii_case("nan")
}

/// The one column with this name.
pub fn find_column(header: &[Heading], name: &str) -> Result<usize, String> {
    match columns_called(header, name)[..] {
        [only] => Ok(only),
        [] => Err(format!("it has no column {name:?}")),
        _ => Err(format!("it has several columns called {name:?}")),
    }
}

/// For each row, the number of its label in this column. Labels are numbered from 0 as they first
/// appear, whatever their case.
pub fn label_numbers(section: &Section, column: usize) -> Vec<usize> {
    let mut number_by_label = BTreeMap::new();
    let mut numbers = Vec::with_capacity(section.rows.len());
    for line in &section.rows {
        let label = line.cell(column).to_lowercase();
        let next = number_by_label.len();
        numbers.push(*number_by_label.entry(label).or_insert(next));
    }
    numbers
}

/// The decimal mark with which more of the cells are numbers, or the point if neither wins. `1,234`
/// alone fits both.
pub fn decimal_mark(section: &Section) -> char {
    let mut numbers_with_comma = 0_usize;
    let mut numbers_with_point = 0_usize;
    for cell in section.rows.iter().flat_map(|line| line.cells.iter()) {
        if cell.contains([',', '.']) {
            numbers_with_comma += usize::from(parse_number(cell, ',').is_some());
            numbers_with_point += usize::from(parse_number(cell, '.').is_some());
        }
    }
    if numbers_with_comma > numbers_with_point {
        ','
    } else {
        '.'
    }
}

/// Reads a number that may have its thousands grouped, and a % sign, which is dropped.
pub fn parse_number(cell: &str, decimal_mark: char) -> Option<f64> {
    let cell = cell.trim_end_matches(['%', ' ']).replace('−', "-");
    let (whole, fraction) = match cell.split_once(decimal_mark) {
        Some((whole, fraction)) => (whole, format!(".{fraction}")),
        None => (cell.as_str(), String::new()),
    };

    let groups: Vec<&str> = whole.split([',', '.', ' ', '\'', '\u{202f}']).collect();
    if groups.len() > 1 && !are_thousands(&groups) {
        return None;
    }
    let number: f64 = (groups.concat() + &fraction).parse().ok()?;
    if number.abs() < 1e30 {
        Some(number)
    } else {
        None
    }
}

/// Whether the digits are grouped by three, as in `12,345,678`.
fn are_thousands(groups: &[&str]) -> bool {
    let first = groups[0].trim_start_matches(['-', '+']);
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
}
