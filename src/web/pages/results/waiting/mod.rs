//! The results that have no plan yet, or a problem. Each is mended and assigned, or discarded, in
//! its place in the `list`.

mod actions;
mod filter;
mod item;
mod list;

use crate::store::format::Role::{Physicist, Viewer};
use crate::web::route::{Route, action, page};

pub fn routes() -> Vec<Route> {
    vec![
        page("/results/waiting", Viewer, list::page),
        action("/results/waiting", Physicist, actions::discard_all_found),
        page(
            "/results/waiting/problems.csv",
            Physicist,
            list::problem_file,
        ),
        action("/results/waiting/{id}", Physicist, actions::settle),
        page("/results/waiting/{id}/qa-report.pdf", Viewer, actions::pdf),
    ]
}
