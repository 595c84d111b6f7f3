//! One plan's page: its verdict, results, beams, metrics, revisions and deliveries. And its PDF.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::{beam_view, complexity, qa_record, report_actions};
use crate::app::facts::stored_plan;
use crate::app::outbox::rendering;
use crate::app::plans::{PlanDetails, ShowPlan, Situation};
use crate::domain::time::to_the_minute;
use crate::formats::report::html::blocks;
use crate::formats::report::{plan_report, readable_name};
use crate::web::frame;
use crate::web::pages::{logs, results};
use crate::web::parts::situation::tone_of;
use crate::web::parts::{linked_text, plan_link, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// The id and the name of each section that the top of the page links to.
const SECTIONS: [(&str, &str); 5] = [
    ("results", "Measurements"),
    ("record", "QA record"),
    ("metrics", "Complexity"),
    ("aperture", "Aperture"),
    ("deliveries", "Deliveries"),
];

/// Of the plan that the path names.
pub fn details(visit: &Visit) -> Result<PlanDetails, Problem> {
    visit.run(ShowPlan {
        id: visit.id.clone(),
        ..ShowPlan::default()
    })
}

pub fn pdf(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let (Some(stored), Some(report)) = (&details.report, details.document()) else {
        return Err(Problem::bad_request("this plan has no report"));
    };
    let report = rendering::with_pictures(visit.store(), stored, report)?;
    let pdf = rendering::pdf(&report, &visit.settings())?;

    let disposition = format!("inline; filename=\"psqa-{}.pdf\"", report.plan.short());
    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, pdf).into_response())
}

/// Only the beam that the query names, for the tabs on the plan's page.
pub fn beam(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let Some(plan) = stored_plan(visit.store(), &details.record)? else {
        return Err(Problem::bad_request("this plan's beams cannot be drawn"));
    };
    Ok(Html(beam_view::section(visit, &details, &plan)?.0).into_response())
}

pub fn page(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let record = &details.record;
    let report = details.document();
    let report = report.as_ref();
    let plan = stored_plan(visit.store(), record)?;
    let may_act_on_report = visit.may_act() && report.is_some() && !details.summary.superseded;

    let content = html! {
        (heading(&details))
        (situation(visit, &details))
        (logs::warning(visit, record)?)
        @if let Some(report) = report {
            div.report { (blocks(&plan_report::findings(report))?) }
        }

        h2 #results { "Measurements" }
        (results::section(visit, &details)?)
        (logs::section(visit, &details)?)
        (qa_record::section(visit, &details)?)

        (complexity::section(visit, &details, report)?)

        h2 #aperture { "Aperture and pace" }
        @match &plan {
            Some(plan) => div #beams data-source={"/plans/" (record.id) "/beam"} {
                (beam_view::section(visit, &details, plan)?)
            },
            None => p { "This plan's beams cannot be drawn." },
        }

        h2 #deliveries { "Deliveries and audit trail" }
        (blocks(&words::reports_and_deliveries(&details))?)
        @if may_act_on_report { (report_actions::report_buttons(visit, record)) }
        (audit_trail(visit, &details))
    };
    frame::page(visit, "/", "Plan", content)
}

fn heading(details: &PlanDetails) -> Markup {
    let record = &details.record;
    html! {
        h1 {
            (record.plan_label)
            span.quiet { " · " (record.patient_id) " · " (readable_name(&record.patient_name)) }
        }
        p.links {
            @if let Some(machine) = &details.summary.machine { span { (machine) } }
            span { "Received " (to_the_minute(record.received_at)) }
            @if details.report.is_some() {
                a href={"/plans/" (record.id) "/report.pdf"} { "PDF report" }
            }
            @for (id, name) in SECTIONS { a href={"#" (id)} { (name) } }
        }
    }
}

/// Where the plan's QA stands now. The report below it says only what was predicted.
fn situation(visit: &Visit, details: &PlanDetails) -> Markup {
    let situation = Situation::of(&details.summary);
    let detail = html! {
        (words::situation::meaning(situation))
        @if let Some(later) = details.summary.replaced_by { " See " (plan_link(visit, later)) "." }
    };
    status(
        tone_of(situation),
        words::situation::name(situation),
        detail,
    )
}

fn audit_trail(visit: &Visit, details: &PlanDetails) -> Markup {
    let rows = html! {
        @for entry in &details.audit {
            tr {
                td.nowrap { (to_the_minute(entry.at)) }
                td { (entry.by) }
                td {
                    (entry.action)
                    @if entry.subject != details.record.id.to_string() {
                        " model " (linked_text(visit, &entry.subject))
                    }
                }
                td { (linked_text(visit, &entry.detail)) }
            }
        }
    };
    html! { @if !details.audit.is_empty() { (table(&["When", "Who", "What", "Detail"], rows)) } }
}
