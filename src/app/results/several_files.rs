//! Importing sheets and QA reports that come together, as in an upload.

use super::entering::Added;
use super::sheets::ImportSheet;
use crate::app::base::{App, Op, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::sheets::Sheet;

/// A table or a QA report that has been read, and has no [`Sheet::stops`].
pub struct NamedSheet<'a> {
    pub name: &'a str,
    /// Of the file's bytes.
    pub hash: Digest,
    pub sheet: &'a Sheet,
}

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

    /// To be run in turn. A table has one to itself, and reports share theirs.
    pub fn requests(&self, by: &str) -> Vec<ImportSheet> {
        let dry_run = false;
        let mut requests: Vec<ImportSheet> = Vec::new();
        for NamedSheet { name, hash, sheet } in &self.0 {
            let name = name.to_string();
            if sheet.pdf.is_none() {
                requests.push(ImportSheet::new(sheet, name, *hash, dry_run, by.into()));
            } else if let Some(last) = requests.last_mut().filter(|last| !last.is_full()) {
                last.add(sheet, name);
            } else {
                let mut request = ImportSheet::for_reports(dry_run, by.into());
                request.add(sheet, name);
                requests.push(request);
            }
        }
        requests
    }

    /// Gives an outcome for each row of each file, in their order.
    pub fn import(&self, app: &App, by: &str, now: Moment) -> Result<Added> {
        let mut all = Added::default();
        for request in self.requests(by) {
            let added = request.run(app, now)?;
            all.outcomes.extend(added.outcomes);
            all.news.extend(added.news);
        }
        Ok(all)
    }
}
