//! The account that the user gets of a header: what became of each of its columns.

use serde::{Deserialize, Serialize};

use super::doubts;
use super::mapping::{Field, Mapping};
use super::rate_headings::about_rates;
use super::reader::Context;
use super::row::Row;
use super::table::{Heading, by_letter, columns_called, name_of};

/// What was made of one header.
pub struct Header {
    pub line: usize,
    /// All but those with neither a heading nor a cell.
    pub columns: Vec<Column>,
    /// What the user has said of it, to be handed back in [`super::Options::remembered`].
    pub mapping: Mapping,
}

/// What became of a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

/// `rows` are those that were read from the context's section.
pub fn account_for_columns(context: &Context, rows: &[Row]) -> Account {
    let headings = &context.section.header;
    let values = context.section.values_by_column();
    let mut doubts = doubts::find(headings, context.columns, &values, rows);

    let mut columns = Vec::new();
    let mut stops = Vec::new();
    for (column, heading) in headings.iter().enumerate() {
        let role = if let Some(field) = context.columns.field_of(column) {
            match field {
                Field::Gpr => Role::Rates(about_rates(heading)),
                _ => Role::Read(field),
            }
        } else if let Some(reason) = doubts.remove(&column) {
            stops.push(stop_for_doubt(headings, column, &reason));
            Role::Doubtful(reason)
        } else if context.columns.ignored.contains(&column) {
            Role::Ignored
        } else if heading.text.is_empty() && values[column].is_empty() {
            continue;
        } else {
            Role::LeftOut
        };
        let name = name_of(headings, column);
        columns.push(Column { name, role });
    }

    let header = Header {
        line: context.section.header_line,
        columns,
        mapping: mapping_to_remember(context, &values),
    };
    Account { header, stops }
}

/// Forgets that an empty column was ignored. That was easy to decide, and once the column is filled
/// the user has to look again.
fn mapping_to_remember(context: &Context, values: &[Vec<&str>]) -> Mapping {
    let mut mapping = context.columns.mapping.clone();
    mapping.ignored.retain(|name| {
        let called = columns_called(&context.section.header, name);
        called.iter().any(|&column| !values[column].is_empty())
    });
    mapping
}

fn stop_for_doubt(header: &[Heading], column: usize, reason: &str) -> String {
    let name = name_of(header, column);
    let heading = &header[column];
    let namesakes = header.iter().filter(|other| {
        other.text.eq_ignore_ascii_case(&heading.text) && other.group == heading.group
    });
    let unique_name = if namesakes.count() == 1 {
        name.clone()
    } else {
        by_letter(column)
    };
    format!(
        "the column {name:?} is left out, but {reason}; \
         say what it is with --column FIELD={unique_name:?}, \
         or leave it out with --ignore {unique_name:?}"
    )
}
