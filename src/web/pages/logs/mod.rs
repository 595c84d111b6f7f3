//! Trajectory logs.

use crate::web::route::Route;

use crate::app::plans::PlanDetails;
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use maud::{Markup, html};

/// For a plan's page, with its own heading.
pub fn section(_visit: &Visit, _details: &PlanDetails) -> Result<Markup, Problem> {
    Ok(html! {})
}

pub fn routes() -> Vec<Route> {
    vec![]
}
