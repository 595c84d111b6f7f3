//! The settings' pages. Each kind of entry is data: a `page` with a list of `field`s, in `peers`
//! for admins and `clinic` for physicists. `list`, `editing` and `removing` serve them all.

mod catalogue;
mod clinic;
mod editing;
mod field;
mod inputs;
mod list;
mod notices;
mod overview;
mod page;
mod peers;
mod reading;
mod removing;
mod saving;
mod testing;

use crate::store::format::Role::{Admin, Physicist};
use crate::web::route::{self, Route, action};

pub fn routes() -> Vec<Route> {
    let mut routes = vec![
        route::page(catalogue::OVERVIEW, Physicist, overview::page),
        action(notices::LET_IN, Admin, notices::let_in),
        route::page(
            peers::DESTINATIONS.paths.remove,
            Admin,
            removing::choose_heir,
        ),
    ];
    for page in catalogue::PAGES {
        let (paths, role) = (&page.paths, page.role());
        routes.push(route::page(paths.list, role, list::page));
        routes.push(route::page(paths.edit, role, editing::form));
        routes.push(action(paths.edit, role, editing::save));
        if page.section.is_list() {
            routes.push(action(paths.remove, role, removing::remove));
        }
        if !page.section.is_clinical() {
            routes.push(action(paths.test, role, testing::test));
        }
    }
    routes
}
