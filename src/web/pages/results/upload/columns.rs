//! A table's columns, each with its first cells and a choice of what it is.

use std::collections::BTreeMap;

use clap::ValueEnum;
use maud::{Markup, html};

use crate::domain::digest::Digest;
use crate::formats::sheets::{Column, Field, Header, Mapping, Role};
use crate::qa::verdict::sentence;
use crate::web::form::Form;
use crate::web::parts::table;
use crate::words::results::field;

// The values of a choice, besides the name of a field.
const AS_RECOGNISED: &str = "";
const RECOGNISED_RATES: &str = "recognised_rates";
const LEFT_OUT: &str = "ignore";

pub fn choice_table(header: &Header) -> Markup {
    let rows = html! {
        @for column in &header.columns {
            tr.wanted[matches!(column.role, Role::Doubtful(_))] {
                td { (column.name) }
                td.samples { @for cell in &column.samples { span { (cell) } " " } }
                td {
                    (choice(header, column))
                    @match &column.role {
                        Role::Doubtful(reason) => div.small { (sentence(reason)) },
                        Role::Rates(about) if !about.is_empty() => div.small { (about) },
                        _ => {},
                    }
                }
            }
        }
    };
    table(&["Column", "First cells", "Read as"], rows)
}

fn choice(header: &Header, column: &Column) -> Markup {
    let recognised = |read: Field| format!("{} (recognised)", field(read));
    let (first_value, first_words) = match &column.role {
        _ if column.is_chosen => (AS_RECOGNISED, "Whatever is recognised".into()),
        Role::Read(read) => (AS_RECOGNISED, recognised(*read)),
        Role::Rates(_) => (RECOGNISED_RATES, recognised(Field::Gpr)),
        Role::Doubtful(_) => (AS_RECOGNISED, "Please choose".into()),
        Role::Ignored | Role::LeftOut => (AS_RECOGNISED, "Not read".into()),
    };
    let chosen_field = match column.role {
        Role::Read(read) if column.is_chosen => Some(read),
        Role::Rates(_) if column.is_chosen => Some(Field::Gpr),
        _ => None,
    };
    let name = format!(
        "column|{}|{}",
        header.mapping.header_key, column.unique_name
    );
    html! {
        select name=(name) aria-label={ "Read " (column.name) " as" } {
            option value=(first_value) { (first_words) }
            option value=(LEFT_OUT) selected[column.role == Role::Ignored] { "Leave it out" }
            @for &option in Field::value_variants() {
                option value=(option) selected[chosen_field == Some(option)] { (field(option)) }
            }
        }
    }
}

/// One for each header that the form showed.
pub fn chosen_mappings(form: &Form) -> Vec<Mapping> {
    let mut by_header: BTreeMap<Digest, Vec<(&str, &str)>> = BTreeMap::new();
    for (name, value) in &form.fields {
        let parts: Vec<&str> = name.splitn(3, '|').collect();
        if let ["column", header_key, column] = parts[..]
            && let Ok(header_key) = header_key.parse()
        {
            by_header
                .entry(header_key)
                .or_default()
                .push((column, value));
        }
    }
    let mut mappings = Vec::new();
    for (header_key, choices) in by_header {
        mappings.push(mapping(header_key, &choices));
    }
    mappings
}

fn mapping(header_key: Digest, choices: &[(&str, &str)]) -> Mapping {
    let field_in = |value: &str| Field::from_str(value, false).ok();
    // Naming a column of rates leaves all others out. Those that the page showed as read must stay.
    let names_rates = choices
        .iter()
        .any(|(_, value)| field_in(value) == Some(Field::Gpr));

    let mut mapping = Mapping {
        header_key,
        columns: Vec::new(),
        ignored: Vec::new(),
    };
    for &(column, value) in choices {
        if let Some(field) = field_in(value) {
            mapping.columns.push((field, column.into()));
        } else if value == RECOGNISED_RATES && names_rates {
            mapping.columns.push((Field::Gpr, column.into()));
        } else if value == LEFT_OUT {
            mapping.ignored.push(column.into());
        }
    }
    mapping
}
