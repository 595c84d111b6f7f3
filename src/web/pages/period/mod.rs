//! The period's report.

use crate::web::route::Route;

pub fn routes() -> Vec<Route> {
    vec![]
}
