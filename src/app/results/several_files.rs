//! Importing sheets and QA reports that come together, as in an upload.

use std::collections::BTreeMap;

use super::entering::Added;
use super::parts::{JointNews, NamedSheet, Part};
use super::sheets::ImportSheet;
use crate::app::base::{App, Op, Result};
use crate::domain::time::Moment;

/// Files in the order in which they are imported.
pub struct SeveralFiles<'a>(Vec<NamedSheet<'a>>);

impl<'a> SeveralFiles<'a> {
    /// Reports go first, since they have the time of day, which a sheet's row of the same result
    /// may lack. The oldest leads, which keeps a day's attempts in their order.
    pub fn new(mut files: Vec<NamedSheet<'a>>) -> Self {
        files.sort_by_key(|file| match &file.sheet.pdf {
            Some(pdf) => (false, pdf.created),
            None => (true, None),
        });
        Self(files)
    }

    pub fn in_order(&self) -> &[NamedSheet<'a>] {
        &self.0
    }

    /// To be run in turn.
    pub fn requests(&self, app: &App, by: &str) -> Result<Vec<ImportSheet>> {
        let parts = self.parts(app, by)?.into_iter();
        Ok(parts.map(|part| part.request).collect())
    }

    /// A table has its own, and reports share theirs. Rows are counted on through all the files.
    fn parts(&self, app: &App, by: &str) -> Result<Vec<Part>> {
        let dry_run = false;
        let mut parts: Vec<Part> = Vec::new();
        let mut first_row = 0;
        for file in &self.0 {
            let row_count = file.sheet.rows.len();
            if file.sheet.pdf.is_none() {
                for mut part in file.parts(dry_run, by, |find| find.among(&app.store))? {
                    part.rows.iter_mut().for_each(|index| *index += first_row);
                    parts.push(part);
                }
            } else {
                let unfilled = parts.pop_if(|last| !last.request.is_full());
                let mut part = unfilled.unwrap_or_else(|| Part {
                    rows: Vec::new(),
                    request: ImportSheet::for_reports(dry_run, by.into()),
                });
                part.request.add(file.sheet, file.name.into());
                part.rows.extend(first_row..first_row + row_count);
                parts.push(part);
            }
            first_row += row_count;
        }
        Ok(parts)
    }

    /// Gives an outcome for each row of each file, in their order.
    pub fn import(&self, app: &App, by: &str, now: Moment) -> Result<Added> {
        let mut news = JointNews::default();
        let mut by_row = BTreeMap::new();
        for Part { rows, request } in self.parts(app, by)? {
            let outcomes = news.take_from(request.run(app, now)?);
            by_row.extend(rows.into_iter().zip(outcomes));
        }
        Ok(Added {
            outcomes: by_row.into_values().collect(),
            news: news.finish(),
        })
    }
}
