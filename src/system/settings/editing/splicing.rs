//! Putting lines and items into TOML text, and taking them out, without touching a comment.

use super::layout::Span;

pub struct Text {
    pub text: String,
    newline: &'static str,
}

impl Text {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// The start of the next line, or the end of the text.
    pub fn line_end(&self, at: usize) -> usize {
        let newline = self.text[at..].find('\n');
        newline.map_or(self.text.len(), |newline| at + newline + 1)
    }

    /// From `at` to the end of its line, without spaces around it.
    fn rest_of_line(&self, at: usize) -> &str {
        self.text[at..self.line_end(at)].trim()
    }

    /// `at` is the start of a line, or the end of the text.
    pub fn insert_lines(&mut self, at: usize, lines: &[String]) {
        let mut added = lines.join(self.newline) + self.newline;
        if at != self.line_start(at) {
            added.insert_str(0, self.newline);
        }
        self.text.insert_str(at, &added);
    }

    /// Takes out the span, and its line if nothing else is on it.
    pub fn remove(&mut self, span: Span) {
        let line_start = self.line_start(span.start);
        let is_first = self.text[line_start..span.start].trim().is_empty();
        if is_first && self.rest_of_line(span.end).is_empty() {
            let lines = line_start..self.line_end(span.end);
            self.text.replace_range(lines, "");
        } else {
            let after = &self.text[span.end..];
            let spaces = after.len() - after.trim_start_matches(' ').len();
            self.text.replace_range(span.start..span.end + spaces, "");
        }
    }

    /// Takes out a table's header, and the blank line above it if another follows.
    pub fn remove_header(&mut self, header: Span) {
        let start = self.line_start(header.start);
        self.remove(header);
        if start > 0 && self.rest_of_line(start).is_empty() {
            let above = self.line_start(start - 1);
            if self.rest_of_line(above).is_empty() {
                self.text.replace_range(above..start, "");
            }
        }
    }

    /// Adds an item to a list or an inline table, whose brackets are at the ends of `brackets`. It
    /// gets a line of its own if the closing bracket has one.
    pub fn append_item(&mut self, brackets: Span, last_item: Option<Span>, item: &str) {
        let Some(last) = last_item else {
            self.text.insert_str(brackets.start + 1, item);
            return;
        };
        let closing_line = self.line_start(brackets.end - 1);
        let comma = self.comma_after(last.end);
        if closing_line <= comma.unwrap_or(last.end) {
            self.text.insert_str(last.end, &format!(", {item}"));
            return;
        }

        let last_line = &self.text[self.line_start(last.start)..];
        let indent = &last_line[..last_line.len() - last_line.trim_start().len()];
        self.insert_lines(closing_line, &[format!("{indent}{item},")]);
        if comma.is_none() {
            self.text.insert(last.end, ',');
        }
    }

    /// Takes an item out of a list or an inline table, with one comma.
    pub fn remove_item(&mut self, item: Span) {
        if let Some(comma) = self.comma_after(item.end) {
            self.text.remove(comma);
            self.remove(item);
            return;
        }
        let line_start = self.line_start(item.start);
        let before = self.text[line_start..item.start].trim_end();
        match before.strip_suffix(',') {
            Some(kept) => {
                let with_comma = line_start + kept.len()..item.end;
                self.text.replace_range(with_comma, "");
            }
            None => self.remove(item),
        }
    }

    /// The comma that follows an item, perhaps after comments.
    fn comma_after(&self, mut at: usize) -> Option<usize> {
        loop {
            let rest = self.text[at..].trim_start();
            at = self.text.len() - rest.len();
            if !rest.starts_with('#') {
                return rest.starts_with(',').then_some(at);
            }
            at = self.line_end(at);
        }
    }

    /// The comments in a span that holds no string.
    pub fn comments_in(&self, span: Span) -> Vec<String> {
        let lines = self.text[span].lines();
        let comments = lines.filter_map(|line| Some(line[line.find('#')?..].to_string()));
        comments.collect()
    }

    /// Where a table can follow the one that ends at `end`: after the comments that close that one,
    /// but before those that introduce the next.
    pub fn place_after_table(&self, end: usize) -> usize {
        let next_line = self.line_end(end);
        let mut at = next_line;
        while self.rest_of_line(at).starts_with('#') {
            at = self.line_end(at);
        }
        if self.rest_of_line(at).is_empty() {
            at
        } else {
            next_line
        }
    }

    /// Where the first table with this header belongs: after its last commented-out example, or
    /// else at the end.
    pub fn place_for_first(&self, header: &str) -> usize {
        if let Some(example) = self.text.rfind(&format!("\n#{header}")) {
            let place = self.place_after_table(example + 1);
            let mut lines = self.text[place..].lines().map(str::trim);
            let next = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
            // A key that followed would fall to the new table.
            if next.is_none_or(|line| line.starts_with('[')) {
                return place;
            }
        }
        self.text.len()
    }
}
