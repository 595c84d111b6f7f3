//! The columns of a table that cannot be read as results yet, so that the user can say what each
//! is. Nothing is ever imported by a header that was guessed here.

use std::cell::Cell;
use std::collections::BTreeMap;

use super::account::{self, Header};
use super::columns::Columns;
use super::options::Options;
use super::table::{Heading, Source, Table, is_number_or_date};

/// A patient, a date and a rate.
const FEWEST_HEADINGS: usize = 3;

/// None if the file is no table, or no line of it could be a header.
pub fn likely_headers(source: &Source, options: &Options) -> Vec<Header> {
    let most_headings = Cell::new(FEWEST_HEADINGS);
    let known = Table::read(source, "", |line| {
        most_headings.set(most_headings.get().max(count_headings(line)));
        Columns::by_headings(line, options).are_of_results(line)
    });
    // Failing a header that is known, take the widest line of text.
    let is_widest = |line: &[Heading]| count_headings(line) == most_headings.get();
    let Ok(table) = known.or_else(|_| Table::read(source, "", is_widest)) else {
        return Vec::new();
    };

    let mut headers = Vec::new();
    for section in &table.sections {
        let mut columns = Columns::by_headings(&section.header, options);
        columns.correct_by_cells(section);
        let values = section.values_by_column();
        let no_doubts = BTreeMap::new();
        headers.push(account::describe(section, &columns, &values, no_doubts));
    }
    headers
}

/// 0 for a line that holds values.
fn count_headings(line: &[Heading]) -> usize {
    let texts = line.iter().map(|heading| heading.text.as_str());
    if texts.clone().any(is_number_or_date) {
        return 0;
    }
    texts.filter(|text| !text.is_empty()).count()
}

#[cfg(test)]
mod tests {
    use super::{Options, Source, likely_headers};

    #[test]
    fn unknown_headings_are_found_under_a_title_with_their_first_cells() {
        let text = "Klinikum Nord;Strahlentherapie;Physik\n\n\
                    Fall;Tag;Quote;Quote\n\
                    7;13.02.2024;97,5;99\n7;14.02.2024;96;99\n";
        let source = Source {
            bytes: text.as_bytes(),
            encoding: None,
            sheet: None,
        };
        let headers = likely_headers(&source, &Options::default());
        let columns: Vec<String> = headers[0]
            .columns
            .iter()
            .map(|column| format!("{}: {}", column.unique_name, column.samples.join(" ")))
            .collect();
        assert_eq!(headers[0].line, 3);
        assert_eq!(
            columns,
            [
                "Fall: 7",
                "Tag: 13.02.2024 14.02.2024",
                "column C: 97,5 96",
                "column D: 99"
            ]
        );
    }
}
