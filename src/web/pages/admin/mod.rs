//! Running the node.

mod status;

use crate::store::format::Role::Admin;
use crate::web::route::{Route, action, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/admin", Admin, status::page),
        page("/admin/audit", Admin, status::audit),
        action("/admin/echo", Admin, status::echo),
    ]
}
