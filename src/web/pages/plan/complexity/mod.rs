//! A plan's complexity: its part of the plan's page, and the page that compares two plans.

mod compare;
mod revisions;
mod section;
mod usual_range;

use crate::store::format::Role::Viewer;
use crate::web::route::{Route, page};
pub use section::section;

pub fn routes() -> Vec<Route> {
    vec![page("/plans/{id}/compare", Viewer, compare::page)]
}
