//! A plan's QA record.

mod review;

use crate::store::format::Role::Physicist;
use crate::web::route::{Route, action};
pub use review::section;

pub fn routes() -> Vec<Route> {
    vec![action("/plans/{id}/review", Physicist, review::review)]
}
