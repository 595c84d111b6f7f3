//! The period's report: on a page, and as a PDF to sign.

mod choice;
mod report;

use crate::store::format::Role::Viewer;
use crate::web::route::{Route, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/period", Viewer, report::page),
        page("/period/report.pdf", Viewer, report::pdf),
    ]
}
