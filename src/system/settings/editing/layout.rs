//! Where tables, keys and values stand in a settings file's text.

use std::ops::Range;

use toml_edit::{Item, TableLike, TomlError};

use super::entry::{Entry, Value};

/// Of bytes in the text.
pub type Span = Range<usize>;

/// All that the file has under one of its top keys.
#[derive(Default)]
pub struct Layout {
    pub tables: Vec<Table>,
    /// The brackets and all between them, if it is written as `key = [{…}, {…}]`.
    pub inline_list: Option<Span>,
}

pub struct Table {
    pub entry: Entry,
    pub style: Style,
    pub pairs: Vec<Pair>,
}

pub enum Style {
    /// Lines under this `[header]` or `[[header]]`.
    Headed(Span),
    /// Between these braces.
    Inline(Span),
    /// Lines such as `qa.sample_share = 0.1`.
    Dotted,
}

/// A key and its value.
pub struct Pair {
    pub key: String,
    /// Where the key starts.
    pub start: usize,
    pub value: Span,
    /// None unless the value is a list.
    pub items: Option<Vec<(String, Span)>>,
}

impl Layout {
    pub fn of(text: &str, key: &str) -> Result<Self, TomlError> {
        let document = toml_edit::Document::parse(text)?;
        Ok(document.get(key).map(Self::of_item).unwrap_or_default())
    }

    pub fn of_item(item: &Item) -> Self {
        let mut layout = Self::default();
        if let Some(tables) = item.as_array_of_tables() {
            for table in tables {
                layout.add(table, Style::Headed(known(table.span())));
            }
        } else if let Some(list) = item.as_array() {
            layout.inline_list = list.span();
            for table in list.iter().filter_map(toml_edit::Value::as_inline_table) {
                layout.add(table, Style::Inline(known(table.span())));
            }
        } else if let Some(table) = item.as_table_like() {
            let style = if table.is_dotted() {
                Style::Dotted
            } else if item.is_inline_table() {
                Style::Inline(known(item.span()))
            } else {
                Style::Headed(known(item.span()))
            };
            layout.add(table, style);
        }
        layout
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.tables.into_iter().map(|table| table.entry).collect()
    }

    fn add(&mut self, table: &dyn TableLike, style: Style) {
        let mut pairs = Vec::new();
        for (keys, value) in table.get_values() {
            let item = |item: &toml_edit::Value| (Value::of(item).to_string(), known(item.span()));
            pairs.push(Pair {
                key: keys[0].get().into(),
                start: known(keys[0].span()).start,
                value: known(value.span()),
                items: value.as_array().map(|list| list.iter().map(item).collect()),
            });
        }
        let entry = Entry::of(table);
        self.tables.push(Table {
            entry,
            style,
            pairs,
        });
    }
}

impl Table {
    pub fn pair(&self, key: &str) -> Option<&Pair> {
        self.pairs.iter().find(|pair| pair.key == key)
    }

    /// Where its last value ends, or its header if it has no values.
    pub fn end(&self) -> usize {
        match (self.pairs.last(), &self.style) {
            (_, Style::Inline(span)) | (None, Style::Headed(span)) => span.end,
            (Some(last), _) => last.value.end,
            (None, Style::Dotted) => 0,
        }
    }
}

impl Pair {
    pub fn span(&self) -> Span {
        self.start..self.value.end
    }
}

/// All that toml_edit has parsed, and we have not changed, knows its place.
fn known(span: Option<Span>) -> Span {
    span.unwrap_or_default()
}
