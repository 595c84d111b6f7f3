//! The QA program's report that a result was read from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::app::base::{App, Blob, Noun, Op, Refusal, Result, only_one};
use crate::domain::time::Moment;
use crate::store::format::WAITING;
use crate::store::lookups;

/// The file as it was imported. `id` is the start of a stored or a waiting result's.
#[derive(Serialize, Deserialize)]
pub struct FetchResultPdf {
    pub id: String,
}

impl Op for FetchResultPdf {
    type Reply = Blob;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let start = self.id.to_lowercase();
        // A result that was voided as another plan's also waits, under the same id.
        let mut found = BTreeMap::new();
        for result in lookups::results_starting_with(&app.store, &start)? {
            found.insert(result.id.0, result.pdf);
        }
        for entry in app.store.entries_starting_with(WAITING, &start) {
            let (_, waiting) = entry?;
            found.entry(waiting.id).or_insert(waiting.row.pdf);
        }

        let pdf = only_one(found.into_values().collect(), Noun::Measurement, &self.id)?;
        Ok(Blob(app.store.objects.get(pdf.ok_or(Refusal::NoPdf)?)?))
    }
}
