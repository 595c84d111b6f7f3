//! One row while it is being read: access to its cells, and a way to refuse them.

use super::context::Context;
use crate::formats::sheets::mapping::Field;
use crate::formats::sheets::notes::Note;
use crate::formats::sheets::row::Row;
use crate::formats::sheets::statement::Statement;
use crate::formats::sheets::table::{Line, is_blank};

/// A column of passing rates.
pub struct RateColumn {
    pub column: usize,
    /// What its heading says of the measurement.
    pub heading: Statement,
    pub are_fractions: bool,
}

/// One rate on one line, with all that bears on it.
pub struct Reading<'a> {
    pub context: &'a Context<'a>,
    pub line: &'a Line,
    pub rates: &'a RateColumn,
    /// What the titles, the notes above and the line's remarks say.
    pub notes: &'a Note,
    /// What has been read so far.
    pub row: Row,
}

impl<'a> Reading<'a> {
    /// The first of the field's columns that this line fills.
    pub fn column(&self, field: Field) -> Option<usize> {
        let mut columns = self.context.columns.of(field).iter().copied();
        columns.find(|&column| !is_blank(self.line.cell(column)))
    }

    /// Empty if the line has nothing for the field.
    pub fn cell(&self, field: Field) -> &'a str {
        self.column(field)
            .map_or("", |column| self.line.cell(column))
    }

    /// The heading above [`Self::cell`].
    pub fn heading(&self, field: Field) -> String {
        match self.column(field) {
            Some(column) => self.context.section.header[column].full(),
            None => String::new(),
        }
    }

    /// The cell in one of the columns that a list of problems adds. Empty in any other sheet.
    pub fn added_cell(&self, name: &str) -> &'a str {
        let header = &self.context.section.header;
        for (heading, cell) in header.iter().zip(self.line.cells.iter()) {
            if heading.text == name {
                return cell;
            }
        }
        ""
    }

    pub fn refuse(&mut self, field: Field, text: &str, message: impl Into<String>) {
        self.row.refuse(field, text, message);
    }

    /// None if the cell is empty, or if it cannot be read, which is then the row's problem.
    pub fn parse<T>(
        &mut self,
        field: Field,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = self.cell(field);
        if text.is_empty() {
            return None;
        }
        match parse(text) {
            Ok(value) => Some(value),
            Err(message) => {
                self.refuse(field, text, message);
                None
            }
        }
    }
}
