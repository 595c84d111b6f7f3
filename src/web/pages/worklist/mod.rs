//! The first page: which plans have arrived, and which still need a physicist.

mod list;
mod query;
mod rows;
mod workload;

use crate::store::format::Role::Viewer;
use crate::web::route::{Route, page, refresh};
pub use query::query;

pub fn routes() -> Vec<Route> {
    vec![
        page("/", Viewer, list::page),
        refresh(workload::PATH, Viewer, workload::refresh),
        refresh(rows::PATH, Viewer, rows::refresh),
    ]
}
