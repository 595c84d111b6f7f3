//! A plan's QA record, its independent dose calculation, and the physicist's review.

mod dose_check;
mod record;
mod review;
mod section;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};
pub use section::section;

pub fn routes() -> Vec<Route> {
    vec![
        page("/plans/{id}/record.pdf", Viewer, record::pdf),
        action("/plans/{id}/resend-record", Physicist, record::resend),
        action("/plans/{id}/dose-check", Physicist, dose_check::save),
        action("/plans/{id}/review", Physicist, review::review),
    ]
}
