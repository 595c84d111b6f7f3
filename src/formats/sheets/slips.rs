//! In a CSV file, a separator that should have been quoted moves all the cells after it.

use super::columns::Columns;
use super::doubts::is_remark;
use super::mapping::Field;
use super::table::{Line, Section};

pub struct Slips {
    separator: Option<u8>,
    header_width: usize,
    /// The columns of rates whose neighbour has no numbers of its own, so that digits there are the rate's decimals.
    before_text: Vec<usize>,
}

fn is_digits(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

impl Slips {
    pub fn new(section: &Section, columns: &Columns, separator: Option<u8>) -> Self {
        let mut before_text = Vec::new();
        for &rate in columns.of(Field::Gpr) {
            let Some(neighbour) = section.header.get(rate + 1) else {
                continue;
            };
            let has_number = |line: &&Line| {
                line.cell(rate + 1)
                    .starts_with(|c: char| c.is_ascii_digit())
            };
            let mut with_rate = section
                .rows
                .iter()
                .filter(|line| !line.cell(rate).is_empty());
            let beside_whole_rate = with_rate
                .clone()
                .filter(has_number)
                .any(|line| !is_digits(line.cell(rate)));
            let has_own_numbers = !neighbour.own.is_empty()
                && !is_remark(neighbour)
                && (beside_whole_rate
                    || columns.ignored.contains(&(rate + 1))
                    || with_rate.all(|line| has_number(&line)));
            if !has_own_numbers {
                before_text.push(rate);
            }
        }
        Self {
            separator,
            header_width: section.width,
            before_text,
        }
    }

    /// Why the line's cells may have slipped.
    pub fn find(&self, line: &Line, rate_columns: &[usize]) -> Option<String> {
        let separator = self.separator?;
        if !line.cell(self.header_width).is_empty() {
            return Some(
                "it has more cells than the header, so they may have slipped; is a decimal comma unquoted?".into(),
            );
        }
        for &rate in rate_columns {
            let (whole, decimals) = (line.cell(rate), line.cell(rate + 1));
            let could_be_split = separator == b','
                && is_digits(whole)
                && is_digits(decimals.trim_end_matches(['%', ' ']));
            if could_be_split
                && (line.width > self.header_width || self.before_text.contains(&rate))
            {
                return Some(format!(
                    "its rate may be {whole} or {whole},{decimals} with the decimal comma unquoted; write it with a point"
                ));
            }
        }
        None
    }
}
