//! Recording decisions about models and machines.

use crate::app::base::{Result, by_node};
use crate::app::facts::Outlook;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Act, Decision, Signature};
use crate::qa::routine;
use crate::store::Change;
use crate::store::format::{DECISIONS, DecisionKey, MODELS, SUMMARIES};

/// `model` is None for an event, which concerns all models. After the commit,
/// `consequences::review_models` has to follow.
pub fn decide(
    change: &mut Change,
    model: Option<ModelId>,
    signature: &Signature,
    act: Act,
) -> Result<()> {
    let records = change.committed();
    let place = records.next_place()?;
    let decision = Decision {
        place,
        signature: signature.clone(),
        model,
        act,
    };
    change.put(DECISIONS, DecisionKey::at(place), &decision)?;
    for record in records.all(MODELS)? {
        if model.is_none() || model == Some(record.id) {
            change.remove(SUMMARIES, record.id);
        }
    }
    Ok(())
}

/// Records each check that has become overdue, so that setting the clock back does not undo that.
pub fn note_lapses(change: &mut Change, outlook: &Outlook, now: Moment) -> Result<()> {
    for model in &outlook.models {
        for standing in outlook.standings(&model.summary, now) {
            for lapse in routine::new_lapses(&standing) {
                decide(change, Some(model.record.id), &by_node("", now), lapse)?;
            }
        }
    }
    Ok(())
}
