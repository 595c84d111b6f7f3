//! The worklist.

mod list;

use crate::store::format::Role::Viewer;
use crate::web::route::{Route, page, refresh};
pub use list::query;

pub fn routes() -> Vec<Route> {
    vec![
        page("/", Viewer, list::page),
        refresh("/worklist/rows", Viewer, list::rows),
    ]
}
