//! Two plans side by side, and choosing the second.

use maud::{Markup, html};

use crate::app::facts::stored_plan;
use crate::app::plans::Worklist;
use crate::app::plans::compare::{ComparePlans, PlanProfile, ProfilePlan};
use crate::app::{Named, OpError, named_by};
use crate::domain::plan::PlanId;
use crate::domain::time::to_the_minute;
use crate::formats::report::complexity::beam_pictures::{self, BeamPictures};
use crate::formats::report::complexity::changes;
use crate::formats::report::html::blocks;
use crate::store::format::{PLANS, PlanRecord, View};
use crate::web::frame;
use crate::web::parts::{Tone, plan_link, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::complexity as words;

const TITLE: &str = "Compare plans";
const SIDES: [&str; 2] = ["First plan", "Second plan"];

/// Without a second plan, the page asks for one.
pub(super) fn path(first: PlanId, second: Option<PlanId>) -> String {
    match second {
        Some(second) => format!("/plans/{first}/compare?with={second}"),
        None => format!("/plans/{first}/compare"),
    }
}

pub(super) fn page(visit: &Visit) -> Answer {
    let content = match visit.form.optional("with") {
        Some(second) => side_by_side(visit, &visit.run(ComparePlans([visit.id.clone(), second]))?)?,
        None => choice(visit, &visit.run(ProfilePlan(visit.id.clone()))?)?,
    };
    frame::page(visit, "/", TITLE, html! { h1 { (TITLE) } (content) })
}

/// None if the plan has no beam that can be drawn.
pub(super) fn pictures(visit: &Visit, record: &PlanRecord) -> Result<Option<Markup>, Problem> {
    let Some(plan) = stored_plan(visit.store(), record)? else {
        return Ok(None);
    };
    let pictures = BeamPictures::of(&plan).blocks();
    if pictures.is_empty() {
        return Ok(None);
    }
    Ok(Some(blocks(&pictures)?))
}

fn side_by_side(visit: &Visit, plans: &[PlanProfile; 2]) -> Result<Markup, Problem> {
    let ids @ [first, second] = plans.each_ref().map(|plan| plan.summary.id);
    let table_of = |figures| blocks(&[changes::table(SIDES, figures)]);
    Ok(html! {
        (status(Tone::Neutral, words::comparison_headline(plans), html! {}))
        dl {
            @for (side, id) in SIDES.into_iter().zip(ids) {
                dt { (side) } dd { (plan_link(visit, id)) }
            }
        }
        p.links {
            a href=(path(second, Some(first))) { "Swap them" }
            a href=(path(first, None)) { "Choose another second plan" }
        }
        div.comparison {
            (table_of(words::overview(plans))?)
            p.small { "A rank is the share of comparable plans that are simpler, as of today." }
            details {
                summary { "All metrics" }
                (table_of(words::all_metrics(plans))?)
            }
        }

        h2 { (beam_pictures::HEADING) }
        div.two-plans {
            @for (side, id) in SIDES.into_iter().zip(ids) {
                section {
                    h3 { (side) }
                    (pictures_by_id(visit, id)?)
                }
            }
        }
    })
}

fn pictures_by_id(visit: &Visit, id: PlanId) -> Result<Markup, Problem> {
    let drawn = match visit.store().get(PLANS, id).map_err(OpError::from)? {
        Some(record) => pictures(visit, &record)?,
        None => None,
    };
    Ok(drawn.unwrap_or(html! { p { "This plan's beams cannot be drawn." } }))
}

/// Offers the patient's other plans, or those that were searched for.
fn choice(visit: &Visit, first: &PlanProfile) -> Result<Markup, Problem> {
    let first = &first.summary;
    let typed = visit.form.optional("search");
    let found = visit.run(Worklist {
        view: View::All,
        search: typed.clone().unwrap_or(first.patient_id.clone()),
        ..Worklist::default()
    })?;

    let mut others = Vec::new();
    if let Some(Named::Plan(plan)) = typed.as_ref().and_then(|id| named_by(visit.store(), id)) {
        others.push((plan.id, plan.received_at));
    }
    for plan in &found.plans {
        // A search finds every id that starts with the patient's.
        if typed.is_some() || plan.patient_id == first.patient_id {
            others.push((plan.id, plan.received_at));
        }
    }
    others.retain(|&(id, _)| id != first.id);

    let rows = html! {
        @for &(id, received_at) in &others {
            tr {
                td { (plan_link(visit, id)) }
                td.nowrap { (to_the_minute(received_at)) }
                td { a.button href=(path(first.id, Some(id))) { "Compare" } }
            }
        }
    };
    Ok(html! {
        p { "Choose the plan to set beside " (plan_link(visit, first.id)) "." }
        form method="get" role="search" {
            label {
                "Patient, plan label or plan id"
                input.wide type="search" name="search" value=[&typed] autocomplete="off";
            }
            button { "Search" }
        }
        @if !others.is_empty() {
            (table(&["Plan", "Received", ""], rows))
            @if typed.is_some() && found.older.is_some() {
                p.small { "Only the latest are listed. Type more to find an older one." }
            }
        } @else if typed.is_some() {
            p { "No other plan matches." }
        } @else {
            p { "This patient has no other plan. Search for any other." }
        }
    })
}
