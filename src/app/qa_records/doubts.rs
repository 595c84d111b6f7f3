//! A model's suspension casts doubt on the plans that it has cleared, and so on their records. No
//! plan is written then, so they are looked for here.

use crate::app::base::{App, Result, failed};
use crate::app::facts::{Outlook, clearances_in_doubt};
use crate::domain::digest::Digest;
use crate::qa::clearance::Summary;
use crate::store::format::qa_records::{DOUBTS_FOLLOWED, QA_RECORDS, RECORDS_DUE};

/// A model's plans are read only when its suspensions have changed.
pub fn note_doubted_records(app: &App) -> Result<()> {
    let mut change = app.store.change();
    for model in Outlook::of(app)?.models {
        let id = model.record.id;
        let Some(doubts) = hash_of_doubts(&model.summary)? else {
            continue;
        };
        if change.get(DOUBTS_FOLLOWED, id)? == Some(doubts) {
            continue;
        }
        for plan in clearances_in_doubt(&app.store, &model.summary, |_| true)?.into_keys() {
            if change.get(QA_RECORDS, plan)?.is_some() {
                change.put(RECORDS_DUE, plan, &plan)?;
            }
        }
        change.put(DOUBTS_FOLLOWED, id, &doubts)?;
    }
    app.commit(change)
}

/// None if the model has never been suspended.
fn hash_of_doubts(summary: &Summary) -> Result<Option<Digest>> {
    let holds = summary.machines.iter().flat_map(|machine| &machine.holds);
    let doubts = Vec::from_iter(holds.filter(|hold| hold.last_good_check.is_some()));
    if doubts.is_empty() {
        return Ok(None);
    }
    let json = serde_json::to_vec(&doubts).map_err(failed)?;
    Ok(Some(Digest::of(&json)))
}
