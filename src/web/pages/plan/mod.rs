//! One plan's page. Its sections on results and logs are in those folders.

mod beam_view;
mod complexity;
mod page;
mod qa_record;
mod report_actions;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};
pub use page::{details, pdf};

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        page("/plans/{id}", Viewer, page::page),
        page("/plans/{id}/beam", Viewer, page::beam),
        page("/plans/{id}/report.pdf", Viewer, page::pdf),
        action("/plans/{id}/resend", Physicist, report_actions::resend),
        action("/plans/{id}/reassess", Physicist, report_actions::reassess),
    ];
    routes.extend(complexity::routes());
    routes.extend(qa_record::routes());
    routes
}
