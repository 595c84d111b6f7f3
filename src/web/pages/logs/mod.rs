//! Trajectory logs: the clinic's `overview`, and the `section` on a plan's page.

mod overview;
mod section;

use crate::store::format::Role::Viewer;
use crate::web::route::{Route, page};
pub use section::{section, warning};

pub fn routes() -> Vec<Route> {
    vec![page("/logs", Viewer, overview::page)]
}
