//! What is the same for all lines under one header.

use crate::formats::sheets::columns::Columns;
use crate::formats::sheets::dates::DateOrders;
use crate::formats::sheets::notes::Note;
use crate::formats::sheets::options::Options;
use crate::formats::sheets::table::Section;

/// A section, with all that is known about how to read it.
pub struct Context<'a> {
    pub section: &'a Section,
    pub columns: &'a Columns,
    pub options: &'a Options,
    pub date_orders: &'a DateOrders,
    /// None for a workbook.
    pub separator: Option<u8>,
    /// What the lines just above the header say.
    pub title: Note,
}
