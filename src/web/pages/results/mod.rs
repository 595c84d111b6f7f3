//! Measured results: those on a plan's page, uploads, and those that wait for a person.

mod analysis;
pub mod consequences;
mod entry;
mod on_plan;
mod rates;
mod section_tabs;
mod shown;
mod upload;
mod voids;
mod waiting;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};
pub use on_plan::section;

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        page("/plans/{id}/qa-report.pdf", Viewer, on_plan::pdf),
        action("/plans/{id}/measure", Physicist, entry::measure),
        action("/plans/{id}/void", Physicist, voids::void),
        action("/plans/{id}/restore", Physicist, voids::restore),
    ];
    routes.extend(upload::routes());
    routes.extend(waiting::routes());
    routes
}
