//! Measured results.

mod on_plan;
mod upload;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};
pub use on_plan::section;

pub fn routes() -> Vec<Route> {
    vec![
        page("/plans/{id}/qa-report.pdf", Viewer, on_plan::pdf),
        action("/plans/{id}/measure", Physicist, on_plan::measure),
        action("/plans/{id}/void", Physicist, on_plan::void),
        page("/upload", Physicist, upload::page),
        action("/upload", Physicist, upload::hold).with_room_for_a_file(),
        action("/upload/import", Physicist, upload::import),
        page("/upload/problems.csv", Physicist, upload::problems),
    ]
}
