//! One plan's page: its verdict, results, beams, metrics, revisions and deliveries. And its PDF.

use axum::http::header;
use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::{beam_view, complexity, qa_record, report_actions};
use crate::app::facts::stored_plan;
use crate::app::outbox::rendering;
use crate::app::plans::{PlanDetails, ShowPlan, Status};
use crate::domain::time::to_the_minute;
use crate::formats::report::html::blocks;
use crate::formats::report::{Document, plan_report, readable_name};
use crate::web::frame;
use crate::web::pages::{logs, results};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// The id and the name of each section that the top of the page links to.
const SECTIONS: [(&str, &str); 4] = [
    ("results", "Measurements"),
    ("aperture", "Aperture"),
    ("metrics", "Metrics"),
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
        (heading(&details, report))
        (findings(&details, report)?)

        h2 #results { "Measurements" }
        (results::section(visit, &details)?)
        (logs::section(visit, &details)?)
        (qa_record::section(visit, &details)?)

        h2 #aperture { "Aperture and pace" }
        @match &plan {
            Some(plan) => div #beams data-source={"/plans/" (record.id) "/beam"} {
                (beam_view::section(visit, &details, plan)?)
            },
            None => p { "This plan's beams cannot be drawn." },
        }

        (complexity::section(visit, &details, report)?)

        h2 #deliveries { "Deliveries and audit trail" }
        div.audit { (blocks(&words::trail(&details))?) }
        @if may_act_on_report { (report_actions::report_buttons(visit, record)) }
    };
    frame::page(visit, "/", "Plan", content)
}

fn heading(details: &PlanDetails, report: Option<&Document>) -> Markup {
    let record = &details.record;
    html! {
        h1 {
            (record.plan_label)
            span.quiet { " · " (record.patient_id) " · " (readable_name(&record.patient_name)) }
        }
        p.links {
            @if let Some(machine) = &details.summary.machine { span { (machine) } }
            strong { (words::state(&details.summary)) }
            span { "Received " (to_the_minute(record.received_at)) }
            @if report.is_some() { a href={"/plans/" (record.id) "/report.pdf"} { "PDF report" } }
            @for (id, name) in SECTIONS { a href={"#" (id)} { (name) } }
        }
    }
}

/// The verdict with its reasons, or why there is none.
fn findings(details: &PlanDetails, report: Option<&Document>) -> Result<Markup, Problem> {
    let summary = &details.summary;
    Ok(html! {
        @if summary.in_doubt && !summary.superseded {
            p.message.refusal role="alert" { (words::IN_DOUBT) }
        }
        @if let Some(report) = report {
            (blocks(&plan_report::findings(report))?)
        } @else if summary.status == Status::Queued {
            p.message { "This plan is being assessed. Reload in a moment." }
        } @else {
            p.message { "This plan was imported as history, so it has no verdict and no report." }
        }
    })
}
