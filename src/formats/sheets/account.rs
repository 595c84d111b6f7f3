//! The account that the user gets of a header: what became of each of its columns.

use std::collections::BTreeMap;

use super::columns::Columns;
use super::doubts;
use super::mapping::{Field, Mapping};
use super::problem_columns;
use super::rate_headings::about_rates;
use super::reader::Context;
use super::row::Row;
use super::table::{Heading, Section, by_letter, columns_called, name_of};

const SAMPLES: usize = 3;
const MAX_SAMPLE_CHARS: usize = 60;

/// What was made of one header.
pub struct Header {
    pub line: usize,
    /// All but those with neither a heading nor a cell.
    pub columns: Vec<Column>,
    /// What the user has said of it, to be handed back in [`super::Options::remembered`].
    pub mapping: Mapping,
}

/// What became of a column.
#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// What a mapping calls it: its name or, if another column has that too, its letter.
    pub unique_name: String,
    pub role: Role,
    /// The role is the user's choice, of now or of an earlier import.
    pub is_chosen: bool,
    /// Its first few different cells.
    pub samples: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Read(Field),
    /// Passing rates, with what the heading says of them, such as `3%/2mm local`.
    Rates(String),
    /// Left out, because the user said so.
    Ignored,
    /// Left out, and nothing suggests that it matters.
    LeftOut,
    /// Left out, though it might change what a row means, for this reason. It stops the import.
    Doubtful(String),
}

pub struct Account {
    pub header: Header,
    /// For each doubtful column, why it stops the import and what the user can do.
    pub stops: Vec<String>,
}

impl Header {
    /// Such a list is in our own columns, and takes no choices.
    pub fn is_of_problem_list(&self) -> bool {
        let mut columns = self.columns.iter();
        columns.any(|column| column.name == problem_columns::SOURCE)
    }

    /// Whether a heading has letters in another encoding than the one it was read in.
    pub fn is_garbled(&self) -> bool {
        let mut columns = self.columns.iter();
        columns.any(|column| column.name.contains(char::REPLACEMENT_CHARACTER))
    }

    /// Whether both have the same columns, in the same roles.
    pub fn is_read_like(&self, other: &Self) -> bool {
        let mut pairs = self.columns.iter().zip(&other.columns);
        self.columns.len() == other.columns.len()
            && pairs.all(|(ours, theirs)| ours.name == theirs.name && ours.role == theirs.role)
    }
}

/// `rows` are those that were read from the context's section.
pub fn account_for_columns(context: &Context, rows: &[Row]) -> Account {
    let section = context.section;
    let values = section.values_by_column();
    let doubts = doubts::find(&section.header, context.columns, &values, rows);
    let header = describe(section, context.columns, &values, doubts);
    let stops = header.columns.iter().filter_map(stop_for_doubt).collect();
    Account { header, stops }
}

/// `values` has each column's cells that are not blank, and `doubts` the reasons by column.
pub fn describe(
    section: &Section,
    columns: &Columns,
    values: &[Vec<&str>],
    mut doubts: BTreeMap<usize, String>,
) -> Header {
    let headings = &section.header;
    let mut described = Vec::new();
    for (column, heading) in headings.iter().enumerate() {
        let field = columns.field_of(column);
        let role = if let Some(field) = field {
            match field {
                Field::Gpr => Role::Rates(about_rates(heading)),
                _ => Role::Read(field),
            }
        } else if let Some(reason) = doubts.remove(&column) {
            Role::Doubtful(reason)
        } else if columns.ignored.contains(&column) {
            Role::Ignored
        } else if heading.text.is_empty() && values[column].is_empty() {
            continue;
        } else {
            Role::LeftOut
        };
        described.push(Column {
            name: name_of(headings, column),
            unique_name: unique_name(headings, column),
            is_chosen: role == Role::Ignored
                || field.is_some_and(|field| columns.is_named_by_user(field)),
            role,
            samples: samples(&values[column]),
        });
    }
    Header {
        line: section.header_line,
        columns: described,
        mapping: mapping_to_remember(headings, columns, values),
    }
}

fn samples(cells: &[&str]) -> Vec<String> {
    let mut different: Vec<&str> = Vec::new();
    for cell in cells {
        if !different.contains(cell) {
            different.push(cell);
        }
        if different.len() == SAMPLES {
            break;
        }
    }
    let shortened = |cell: &str| cell.chars().take(MAX_SAMPLE_CHARS).collect();
    different.into_iter().map(shortened).collect()
}

/// Forgets that an empty column was ignored. That was easy to decide, and once the column is filled
/// the user has to look again.
fn mapping_to_remember(headings: &[Heading], columns: &Columns, values: &[Vec<&str>]) -> Mapping {
    let mut mapping = columns.mapping.clone();
    mapping.ignored.retain(|name| {
        let called = columns_called(headings, name);
        called.iter().any(|&column| !values[column].is_empty())
    });
    mapping
}

fn unique_name(header: &[Heading], column: usize) -> String {
    let heading = &header[column];
    let namesakes = header.iter().filter(|other| {
        other.text.eq_ignore_ascii_case(&heading.text) && other.group == heading.group
    });
    if namesakes.count() == 1 {
        name_of(header, column)
    } else {
        by_letter(column)
    }
}

fn stop_for_doubt(column: &Column) -> Option<String> {
    let Role::Doubtful(reason) = &column.role else {
        return None;
    };
    let (name, unique_name) = (&column.name, &column.unique_name);
    Some(format!(
        "the column {name:?} is left out, but {reason}; \
         say what it is with --column FIELD={unique_name:?}, \
         or leave it out with --ignore {unique_name:?}"
    ))
}
