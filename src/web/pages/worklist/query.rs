//! Which plans a visit asks for.

use crate::app::plans::Worklist;
use crate::store::format::View;
use crate::web::parts::filters::{BEFORE, Filters};
use crate::web::problem::Problem;
use crate::web::visit::Visit;

pub fn filters(visit: &Visit) -> Filters<'_> {
    Filters {
        visit,
        path: "/",
        names: &["view", "search", "verdict", "machine", "from", "to"],
    }
}

pub fn query(visit: &Visit) -> Result<Worklist, Problem> {
    let form = &visit.form;
    Ok(Worklist {
        view: form.choice("view")?.unwrap_or_default(),
        search: form.text("search"),
        verdict: form.choice("verdict")?,
        machine: form.optional("machine"),
        days: form.days()?,
        before: form.optional(BEFORE),
    })
}

/// Somebody who searches without having chosen a view means the history too.
pub fn view_on_page(visit: &Visit) -> Result<View, Problem> {
    let usual = match visit.form.optional("search") {
        Some(_) => View::All,
        None => View::Received,
    };
    Ok(visit.form.choice("view")?.unwrap_or(usual))
}
