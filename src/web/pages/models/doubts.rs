//! The cleared plans that a suspension has put in doubt.

use maud::{Markup, html};

use crate::app::models::ClearedPlan;
use crate::domain::time::to_the_minute;
use crate::qa::clearance::plan_state::PlanState;
use crate::web::parts::{plan_link, table};
use crate::web::visit::Visit;

/// Nothing if there are none.
pub fn plans_to_review(visit: &Visit, mut plans: Vec<&ClearedPlan>) -> Markup {
    if plans.is_empty() {
        return html! {};
    }
    // Those that still await their review come first.
    plans.sort_by_key(|plan| plan.state != PlanState::ToReview);

    let rows = html! {
        @for plan in plans {
            tr {
                td { (plan_link(visit, plan.id)) }
                td.nowrap { (to_the_minute(plan.cleared_at)) }
                td { (plan.machine) }
                td { (plan.state.in_words()) }
            }
        }
    };
    html! {
        h2 { "Plans to review" }
        p { "These were cleared between a last good check and a suspension. Measure each, or sign it off." }
        (table(&["Plan", "Cleared", "Machine", "Now"], rows))
    }
}
