//! The background jobs: their list, each one's page, and the forms that start them. Also the
//! checklist, which leads through them.

mod checklist;
mod commission;
mod fetch;
mod history;
mod import;
mod job;
mod list;
mod starting;
mod train;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page, refresh};

pub fn routes() -> Vec<Route> {
    vec![
        page("/setup", Viewer, checklist::page),
        page("/jobs", Viewer, list::page),
        refresh("/jobs/rows", Viewer, list::rows),
        page("/jobs/{id}", Viewer, job::page),
        refresh("/jobs/{id}/state", Viewer, job::state),
        action("/jobs/{id}/cancel", Physicist, job::cancel),
        page("/jobs/fetch", Physicist, fetch::page),
        action("/jobs/fetch", Physicist, fetch::start),
        page("/jobs/import", Physicist, import::page),
        action("/jobs/import", Physicist, import::start).with_room_for(import::MAX_BYTES),
        page("/jobs/train", Physicist, train::page),
        action("/jobs/train", Physicist, train::start),
        page("/jobs/commission", Physicist, commission::page),
        action("/jobs/commission", Physicist, commission::start),
    ]
}
