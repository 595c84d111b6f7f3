//! Models.

mod model;
mod overview;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/models", Viewer, overview::page),
        page("/models/{id}", Viewer, model::page),
        page("/models/{id}/commissioning", Viewer, model::commissioning),
        page("/models/{id}/check", Viewer, model::check),
        action("/models/{id}/state", Physicist, model::change_state),
        action("/qa/event", Physicist, overview::event),
    ]
}
