//! A settings file's text, and the edits that can be made to it.

use std::fmt;

use super::entry::{Entry, Value, pair};
use super::layout::{Layout, Pair, Span, Style, Table};
use super::splicing::Text;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// Without the line itself, which could hold a secret.
    #[error("it is not valid TOML: {}", .0.message())]
    NotToml(#[from] toml_edit::TomlError),
    #[error("it has no such entry")]
    NoSuchEntry,
}

/// Its methods name a list or a table by its `section`, such as `senders` or `qa`, and an entry by
/// its `index` there.
pub struct Document {
    has_byte_order_mark: bool,
    body: Text,
}

impl Document {
    pub fn new(text: &str) -> Self {
        Self {
            has_byte_order_mark: text.starts_with(BYTE_ORDER_MARK),
            body: Text::new(text.trim_start_matches(BYTE_ORDER_MARK)),
        }
    }

    pub fn entries(&self, section: &str) -> Result<Vec<Entry>, EditError> {
        Ok(self.layout(section)?.into_entries())
    }

    /// Adds an entry at the end of a list.
    pub fn add(&mut self, section: &str, entry: &Entry) -> Result<(), EditError> {
        let layout = self.layout(section)?;
        let last = layout.tables.last();
        if let Some(brackets) = layout.inline_list {
            let item = format!("{{ {} }}", entry.to_toml().join(", "));
            let last = last.and_then(braces_of);
            self.body.append_item(brackets, last, &item);
        } else {
            self.add_table(format!("[[{section}]]"), entry, last);
        }
        Ok(())
    }

    /// Makes an entry equal to `new`. Keys that stay the same are not touched.
    pub fn replace(&mut self, section: &str, index: usize, new: &Entry) -> Result<(), EditError> {
        let old = self.table(section, index)?.entry;
        // Keys are set before others are dropped, or a dotted table could vanish on the way.
        for (key, value) in new.iter() {
            if old.get(key) != Some(value) {
                self.set(section, index, key, value)?;
            }
        }
        for (key, _) in old.iter() {
            if new.get(key).is_none() {
                self.unset(section, index, key)?;
            }
        }
        Ok(())
    }

    /// The same for a single table, which is made if the file lacks it.
    pub fn replace_table(&mut self, section: &str, new: &Entry) -> Result<(), EditError> {
        if !self.entries(section)?.is_empty() {
            return self.replace(section, 0, new);
        }
        if *new != Entry::default() {
            self.add_table(format!("[{section}]"), new, None);
        }
        Ok(())
    }

    /// Its comments stay, since nobody can tell whether they are only about this entry.
    pub fn remove(&mut self, section: &str, index: usize) -> Result<(), EditError> {
        self.replace(section, index, &Entry::default())?;
        match self.table(section, index)?.style {
            Style::Headed(header) => self.body.remove_header(header),
            Style::Inline(braces) => self.body.remove_item(braces),
            Style::Dotted => {}
        }
        Ok(())
    }

    /// Turns an entry under a header into an example, by putting a `#` before each of its lines.
    pub fn comment_out(&mut self, section: &str, index: usize) -> Result<(), EditError> {
        let table = self.table(section, index)?;
        let Style::Headed(header) = &table.style else {
            return Err(EditError::NoSuchEntry);
        };
        let span = header.start..table.end();
        let mut example = String::new();
        for line in self.body.text[span.clone()].split_inclusive('\n') {
            if !line.starts_with('#') {
                example.push('#');
            }
            example.push_str(line);
        }
        self.body.text.replace_range(span, &example);
        Ok(())
    }

    /// Gives another value to a key that stands above all tables.
    pub fn replace_top_value(&mut self, key: &str, value: &Value) -> Result<(), EditError> {
        let parsed = toml_edit::Document::parse(self.body.text.as_str())?;
        let span = parsed.get(key).and_then(toml_edit::Item::span);
        let span = span.ok_or(EditError::NoSuchEntry)?;
        self.body.text.replace_range(span, &value.to_toml());
        Ok(())
    }

    fn layout(&self, section: &str) -> Result<Layout, EditError> {
        Ok(Layout::of(&self.body.text, section)?)
    }

    fn table(&self, section: &str, index: usize) -> Result<Table, EditError> {
        let mut tables = self.layout(section)?.tables.into_iter();
        tables.nth(index).ok_or(EditError::NoSuchEntry)
    }

    fn add_table(&mut self, header: String, entry: &Entry, after: Option<&Table>) {
        let place = match after {
            Some(last) => self.body.place_after_table(last.end()),
            None => self.body.place_for_first(&header),
        };
        let mut lines = vec![String::new(), header];
        lines.extend(entry.to_toml());
        self.body.insert_lines(place, &lines);
    }

    fn set(
        &mut self,
        section: &str,
        index: usize,
        key: &str,
        new: &Value,
    ) -> Result<(), EditError> {
        let table = self.table(section, index)?;
        match (table.pair(key), new) {
            (Some(old), Value::List(items)) if old.items.is_some() => {
                // Item by item, since each may have a comment.
                while let Some(list) = self.table(section, index)?.pair(key)
                    && self.bring_closer(list, items)
                {}
            }
            (Some(old), _) => {
                let span = old.value.clone();
                self.body.text.replace_range(span, &new.to_toml());
            }
            (None, _) => self.add_pair(section, &table, pair(key, new)),
        }
        Ok(())
    }

    /// Adds one missing item to the list, or else removes one that is not wanted. False if there
    /// is none of either.
    fn bring_closer(&mut self, list: &Pair, wanted: &[String]) -> bool {
        let items = list.items.as_deref().unwrap_or_default();
        let is_there = |text: &String| items.iter().any(|(item, _)| item == text);
        if let Some(missing) = wanted.iter().find(|text| !is_there(text)) {
            let last = items.last().map(|(_, span)| span.clone());
            let item = Value::text(missing).to_toml();
            self.body.append_item(list.value.clone(), last, &item);
        } else if let Some((_, span)) = items.iter().find(|(item, _)| !wanted.contains(item)) {
            self.body.remove_item(span.clone());
        } else {
            return false;
        }
        true
    }

    fn add_pair(&mut self, section: &str, table: &Table, pair: String) {
        let next_line = self.body.line_end(table.end());
        match &table.style {
            Style::Headed(_) => self.body.insert_lines(next_line, &[pair]),
            Style::Dotted => {
                let line = format!("{section}.{pair}");
                self.body.insert_lines(next_line, &[line]);
            }
            Style::Inline(braces) => {
                let last = table.pairs.last().map(Pair::span);
                self.body.append_item(braces.clone(), last, &pair);
            }
        }
    }

    fn unset(&mut self, section: &str, index: usize, key: &str) -> Result<(), EditError> {
        let table = self.table(section, index)?;
        let pair = table.pair(key).ok_or(EditError::NoSuchEntry)?;
        let comments = self.comments_within(pair);
        let mut line_start = self.body.line_start(pair.start);
        if let Style::Inline(braces) = &table.style {
            line_start = self.body.line_start(braces.start);
            self.body.remove_item(pair.span());
        } else {
            self.body.remove(line_start..pair.value.end);
        }
        if !comments.is_empty() {
            self.body.insert_lines(line_start, &comments);
        }
        Ok(())
    }

    /// Those between the items of a list.
    fn comments_within(&self, pair: &Pair) -> Vec<String> {
        let Some(items) = &pair.items else {
            return Vec::new();
        };
        let mut comments = Vec::new();
        let mut gap_start = pair.value.start;
        for (_, item) in items {
            comments.extend(self.body.comments_in(gap_start..item.start));
            gap_start = item.end;
        }
        comments.extend(self.body.comments_in(gap_start..pair.value.end));
        comments
    }
}

fn braces_of(table: &Table) -> Option<Span> {
    match &table.style {
        Style::Inline(braces) => Some(braces.clone()),
        Style::Headed(_) | Style::Dotted => None,
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_byte_order_mark {
            write!(f, "{BYTE_ORDER_MARK}")?;
        }
        f.write_str(&self.body.text)
    }
}
