//! One waiting result, with the form that mends it and chooses its plan.

use maud::{Markup, html};

use super::filter::Filter;
use crate::app::OpError;
use crate::app::plans::Worklist;
use crate::app::results::LikelyPlans;
use crate::domain::time::to_the_minute;
use crate::formats::sheets::{Field, Row, unmistakable_percent};
use crate::store::format::{PLANS, PlanRecord, View, WaitingResult};
use crate::web::pages::results::analysis;
use crate::web::pages::results::section_tabs::WAITING_PATH;
use crate::web::parts::{Fields, Tone, badge, linked_text, record_link};
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::results::{MendedIn, in_a_line, likeness, problem};

const FOUND_SHOWN: usize = 10;

/// The id of its element on the page.
pub fn anchor(result: &WaitingResult) -> String {
    format!("waiting-{}", result.id.short())
}

pub fn show(
    visit: &Visit,
    filter: &Filter,
    likely: &LikelyPlans,
    result: &WaitingResult,
    is_alone: bool,
) -> Result<Markup, Problem> {
    let row = &result.row;
    let path = format!("{WAITING_PATH}/{}", result.id);
    let fields = Fields::new(visit, &path);
    let might_fail = row.might_fail(&visit.settings().clinic.criteria);
    Ok(html! {
        details.waiting id=(anchor(result)) open[fields.is_back() || is_alone] {
            summary {
                strong { (in_a_line(row)) }
                @if might_fail { " " (badge(Tone::Alarm, "May be a failure")) }
                span.why { (linked_text(visit, &problem(&result.problem, MendedIn::Result))) }
            }
            (origin(result, &path))
            @if visit.may_act() {
                (fields.form(html! {
                    (filter.hidden_fields())
                    (plan_choice(visit, &fields, likely, result)?)
                    (mending_fields(&fields, row))
                    div.fields.full.ends {
                        button.primary name="do" value="assign" { "Assign to this plan" }
                        (fields.text("Reason to discard", "why", ""))
                        button name="do" value="discard" { "Discard…" }
                    }
                }))
            }
        }
    })
}

fn origin(result: &WaitingResult, path: &str) -> Markup {
    let row = &result.row;
    html! {
        p.small {
            "From " span.file-name { (result.source) }
            @if row.line > 0 { ", " (row.place()) }
            ". Entered by " (result.entered_by) " on " (result.entered.at.date_naive()) ". "
            @if row.pdf.is_some() { a href={ (path) "/qa-report.pdf" } { "Report (PDF)" } }
        }
        @if row.pdf.is_none() {
            p.samples {
                @for (heading, cell) in row.cells_under_headings() {
                    span { span.quiet { (heading) ": " } (cell) } " "
                }
            }
        }
    }
}

/// No plan is ever chosen beforehand. The search's button is the form's first, which Enter presses.
fn plan_choice(
    visit: &Visit,
    fields: &Fields,
    likely: &LikelyPlans,
    result: &WaitingResult,
) -> Result<Markup, Problem> {
    let mut offered: Vec<(PlanRecord, &str)> = Vec::new();
    for plan in likely.of(result)? {
        offered.push((plan.record, likeness(plan.likeness)));
    }
    let search = fields.value("find", "");
    let found = found_plans(visit, search.trim())?;
    let remark = match found.len() {
        0 if !search.trim().is_empty() => "The search finds no plan.",
        count if count > FOUND_SHOWN => "The search finds more plans. Add a word to narrow it.",
        _ if offered.is_empty() && found.is_empty() => {
            "No stored plan looks like it. Search for it, or let the result wait until it comes."
        }
        _ => "",
    };
    for plan in found.into_iter().take(FOUND_SHOWN) {
        if offered.iter().all(|(other, _)| other.id != plan.id) {
            offered.push((plan, "Found by the search"));
        }
    }

    let chosen = fields.value("plan", "");
    Ok(html! {
        fieldset.full.plans {
            legend { "Plan" }
            @for (plan, why) in &offered {
                label.tick.full {
                    input type="radio" name="plan" value=(plan.id)
                        checked[chosen == plan.id.to_string()];
                    span { (record_link(plan)) span.small { (why) ". " (about(visit, plan)) } }
                }
            }
            @if !remark.is_empty() { p.full { (remark) } }
            (fields.text("Search by patient or label", "find", ""))
            button name="do" value="search" { "Search" }
        }
    })
}

fn found_plans(visit: &Visit, search: &str) -> Result<Vec<PlanRecord>, Problem> {
    if search.is_empty() {
        return Ok(Vec::new());
    }
    let page = visit.run(Worklist {
        view: View::All,
        search: search.into(),
        ..Worklist::default()
    })?;
    let mut plans = Vec::new();
    for summary in page.plans {
        plans.extend(
            visit
                .store()
                .get(PLANS, summary.id)
                .map_err(OpError::from)?,
        );
    }
    Ok(plans)
}

/// What tells one of a patient's plans from another with its label.
fn about(visit: &Visit, plan: &PlanRecord) -> String {
    let mut parts = Vec::new();
    if let Some(name) = &plan.machine {
        parts.push(visit.settings().clinic.machine_name(name).to_string());
    }
    parts.extend(plan.plan_date.map(|day| format!("made {day}")));
    parts.push(format!("received {}", to_the_minute(plan.received_at)));
    if plan.verification {
        parts.push("a verification plan".into());
    }
    if plan.superseded {
        parts.push("superseded".into());
    }
    parts.join(", ")
}

/// Filled in with what could be read. What is missing or in doubt is empty, and marked.
fn mending_fields(fields: &Fields, row: &Row) -> Markup {
    let is_unread = |field| row.unread.contains_key(&field);
    let (beam, beam_hint) = if is_unread(Field::Beam) {
        ("", "Its name, or Composite for the whole plan")
    } else {
        (row.beam.as_str(), "Empty: the whole plan")
    };
    let rate = row.trusted_rate();
    html! {
        div.fields.full {
            div.wanted[rate.is_none()] {
                (fields.number("Passing rate (%)", "gpr", &percent(rate)))
            }
            div.wanted[row.date.is_none()] { (fields.date("Date", "date", &text_of(row.day()))) }
            div.wanted[row.device.is_empty()] {
                (fields.text("QA device", "device", row.device.as_str()))
            }
            div.wanted[is_unread(Field::Beam)] {
                (fields.text("Beam", "beam", beam).hint(beam_hint))
            }
            div.wanted[row.tolerance.is_none()] {
                (analysis::criterion_field(fields, &text_of(row.tolerance)))
            }
            div.wanted[is_unread(Field::Normalisation)] {
                (analysis::normalisation_field(fields, &text_of(row.normalisation)))
            }
            div.wanted[is_unread(Field::DoseThreshold)] {
                (analysis::dose_threshold_field(fields, &percent(row.dose_threshold)))
            }
        }
    }
}

fn text_of(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn percent(value: Option<f64>) -> String {
    text_of(value.map(unmistakable_percent))
}
