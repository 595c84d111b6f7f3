//! Entering results whose plans are stored.

use serde::{Deserialize, Serialize};

use super::entering::{Added, Entering, Source};
use crate::app::base::{App, IfNoStore, Op, Result, sign};
use crate::app::facts;
use crate::domain::time::Moment;
use crate::formats::sheets::Entry;

/// One that matches no plan is refused and does not wait, so that whoever typed it can mend it at
/// once.
#[derive(Serialize, Deserialize)]
pub struct AddMeasurements {
    pub entries: Vec<Entry>,
    pub dry_run: bool,
    pub by: String,
    pub source: Source,
}

impl Op for AddMeasurements {
    type Reply = Added;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let settings = app.settings();
        let mut entering = Entering::start(app, sign(&self.by, "", now)?, self.source)?;
        let matcher = facts::matcher_for_entries(&app.store, &self.entries, &settings.clinic, now)?;
        let mut outcomes = Vec::new();
        for entry in &self.entries {
            outcomes.push(entering.enter(&matcher, entry, None)?);
        }
        let news = if self.dry_run {
            entering.preview()?
        } else {
            entering.commit()?
        };
        Ok(Added { outcomes, news })
    }
}
