//! The section of a plan's page with its measured results.

use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::rates::JudgedRate;
use super::shown::{measured, plan_in_path, subject_name};
use super::{entry, voids};
use crate::app::Blob;
use crate::app::plans::{FetchObject, PlanDetails};
use crate::domain::digest::Digest;
use crate::store::format::MeasurementRecord;
use crate::web::parts::table;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const COLUMNS: [&str; 6] = [
    "Passing rate",
    "Criterion",
    "Of",
    "Device",
    "Measured",
    "Correction",
];

pub fn section(visit: &Visit, details: &PlanDetails) -> Result<Markup, Problem> {
    let rows = html! { @for record in &details.measurements { (row(visit, details, record)) } };
    Ok(html! {
        div.results {
            @if details.measurements.is_empty() {
                p { "No result has been entered." }
            } @else {
                (table(&COLUMNS, rows))
            }
            @if visit.may_act() { (entry::form(visit, details)) }
        }
    })
}

fn row(visit: &Visit, details: &PlanDetails, record: &MeasurementRecord) -> Markup {
    let plan = &details.record;
    let result = &record.measurement;
    let clinic = &visit.settings().clinic;
    html! {
        tr.void[record.voided.is_some()] {
            td {
                @if record.voided.is_some() {
                    s { (result.gpr) "%" } " void"
                } @else {
                    (JudgedRate::of(record, clinic, &plan.name_in_plan()).show())
                }
            }
            td { (result.criterion) }
            td { (subject_name(plan, result.subject)) }
            td {
                (result.device)
                @if record.pdf.is_some() {
                    br;
                    a href={ "/plans/" (plan.id) "/qa-report.pdf?result=" (record.id) } {
                        "Report (PDF)"
                    }
                }
            }
            td {
                span.nowrap { (measured(result)) }
                div.small { "Entered by " (record.recorded_by) }
            }
            td { (voids::cell(visit, details, record)) }
        }
    }
}

/// The QA program's report that one of the plan's results was read from.
pub fn pdf(visit: &Visit) -> Answer {
    let (_, results) = plan_in_path(visit)?;
    let wanted = visit.form.as_typed("result");
    let result = results.iter().find(|it| it.id.to_string() == wanted);
    qa_report(visit, result.and_then(|result| result.pdf))
}

pub fn qa_report(visit: &Visit, object: Option<Digest>) -> Answer {
    let Blob(pdf) = visit.run(FetchObject(object.ok_or_else(Problem::no_such_page)?))?;
    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (
            header::CONTENT_DISPOSITION,
            "inline; filename=\"qa-report.pdf\"",
        ),
    ];
    Ok((headers, pdf).into_response())
}
