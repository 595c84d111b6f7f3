//! What follows from a new fact. A result, a void, an order, a decision or a change of settings can
//! undo an all-clear: of a plan, of those that share a beam with it, and of a model.
//!
//! The change that stores a fact also notes that its consequences are due. They are drawn right
//! after its commit, and otherwise by [`catch_up`], so that no crash leaves an all-clear standing.

mod lists;
mod model_alerts;
mod models;
mod plans;
pub mod preview;
mod recalling;
mod settings;

pub use models::{review_model, review_models};
pub use plans::follow_up;
pub use recalling::{correct_report, still_clears};
pub use settings::{audit_settings, heed_audited_settings, heed_settings};

use crate::app::base::{App, News, Result};
use crate::app::facts::Outlook;
use crate::app::reporting::note_lapses;
use crate::domain::time::Moment;

/// Brings up to date all that time, changed settings or a crash have left behind.
pub fn catch_up(app: &App, now: Moment) -> Result<Vec<News>> {
    let mut news = follow_up(app, now)?;
    heed_settings(app, now)?;

    let mut change = app.store.change();
    note_lapses(&mut change, &Outlook::of(app)?, now)?;
    app.commit(change)?;

    news.extend(review_models(app, now)?);
    lists::update_lists(app);
    Ok(news)
}
