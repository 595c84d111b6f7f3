//! Finds lines whose cells may have slipped. In a CSV file, a separator that should have been
//! quoted, such as a decimal comma, moves all the cells after it.

use super::columns::Columns;
use super::mapping::Field;
use super::table::{Line, Section, is_digits, starts_with_digit};
use super::vocabulary::is_remark;

/// What is needed to check the lines of one section.
pub struct Slips {
    /// None for a workbook, whose cells cannot slip.
    separator: Option<u8>,
    header_width: usize,
    /// The columns of rates whose next column is not one of numbers. Digits there are likely to be
    /// the rate's decimals.
    rates_before_text: Vec<usize>,
}

impl Slips {
    pub fn new(section: &Section, columns: &Columns, separator: Option<u8>) -> Self {
        let mut rates_before_text = Vec::new();
        for &rate in columns.of(Field::Gpr) {
            let has_next_column = rate + 1 < section.header.len();
            if has_next_column && !is_followed_by_numbers(section, columns, rate) {
                rates_before_text.push(rate);
            }
        }
        Self {
            separator,
            header_width: section.width,
            rates_before_text,
        }
    }

    /// Why the line's cells may have slipped.
    pub fn find(&self, line: &Line, rate_columns: &[usize]) -> Option<String> {
        let separator = self.separator?;
        if !line.cell(self.header_width).is_empty() {
            let reason = "it has more cells than the header, so they may have slipped; \
                          is a decimal comma unquoted?";
            return Some(reason.into());
        }

        for &rate in rate_columns {
            let whole = line.cell(rate);
            let decimals = line.cell(rate + 1);
            let could_be_split = separator == b','
                && is_digits(whole)
                && is_digits(decimals.trim_end_matches(['%', ' ']));
            if could_be_split
                && (line.width > self.header_width || self.rates_before_text.contains(&rate))
            {
                return Some(format!(
                    "its rate may be {whole} or {whole},{decimals} with the decimal comma \
                     unquoted; write it with a point"
                ));
            }
        }
        None
    }
}

/// Whether the column after the column `rate` is meant to hold numbers.
fn is_followed_by_numbers(section: &Section, columns: &Columns, rate: usize) -> bool {
    let next = rate + 1;
    let heading = &section.header[next];
    if heading.text.is_empty() || is_remark(heading) {
        return false;
    }
    if columns.ignored.contains(&next) {
        return true;
    }

    let mut every_rate_has_a_number = true;
    for line in &section.rows {
        if line.cell(rate).is_empty() {
            continue;
        }
        if !starts_with_digit(line.cell(next)) {
            every_rate_has_a_number = false;
        } else if !is_digits(line.cell(rate)) {
            // A rate such as 98.5 was not split, so the number after it belongs there.
            return true;
        }
    }
    every_rate_has_a_number
}
