//! A plan's complexity.

mod revisions;
mod section;
mod usual_range;

use crate::web::route::Route;
pub use section::section;

pub fn routes() -> Vec<Route> {
    vec![]
}
