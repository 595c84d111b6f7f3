//! What the record says, its PDF, and where it has gone.

use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, html};

use crate::app::outbox::{ResendRecord, rendering};
use crate::app::qa_records::{RecordDetails, ShowRecord};
use crate::formats::report::record::{RecordDocument, wording};
use crate::qa::record::Finding;
use crate::web::parts::plan_forms::back_to_plan;
use crate::web::parts::{Fields, Tone, badge};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// Of the plan that the path names.
pub fn details(visit: &Visit) -> Result<RecordDetails, Problem> {
    visit.run(ShowRecord {
        id: visit.id.clone(),
        number: None,
    })
}

/// The form that posts to one of the plan's actions.
pub fn fields<'a>(visit: &'a Visit, details: &RecordDetails, action: &str) -> Fields<'a> {
    let plan = details.document.record.plan;
    Fields::new(visit, &format!("/plans/{plan}/{action}"))
}

pub fn tone(finding: Finding) -> Tone {
    match finding {
        Finding::MeasurementFailed
        | Finding::DoseCheckFailed
        | Finding::LogDeviates
        | Finding::FailureWaiting => Tone::Alarm,
        Finding::MeasurementIncomplete
        | Finding::NotMeasured
        | Finding::LowRiskWithoutDoseCheck
        | Finding::UnderTolerance => Tone::Attention,
        Finding::LowRisk => Tone::Neutral,
        Finding::WithinLimits => Tone::Good,
    }
}

pub fn warnings(document: &RecordDocument) -> Markup {
    let warnings = wording::warnings(document);
    html! {
        @if !warnings.is_empty() {
            ul { @for warning in warnings { li { strong { (warning) } } } }
        }
    }
}

pub fn standing(details: &RecordDetails) -> Markup {
    let document = &details.document;
    let sign_off = document.standing_sign_off();
    let tone = match tone(document.record.finding) {
        Tone::Good if sign_off.is_none() => Tone::Neutral,
        tone => tone,
    };
    html! {
        p.links {
            (badge(tone, &document.headline()))
            a href={"/plans/" (document.record.plan) "/record.pdf"} { "QA record as PDF" }
        }
        @if let Some(sign_off) = sign_off {
            p { (wording::standing(document)) " " (wording::reason(sign_off)) }
        }
        (warnings(document))
    }
}

pub fn deliveries(visit: &Visit, details: &RecordDetails) -> Markup {
    let stands = details.signed.last().map(|last| last.outdated_by.is_none());
    let Some(stands) = stands else {
        return html! {};
    };
    let settings = visit.settings();
    let has_a_taker = stands && settings.destinations.iter().any(|one| one.records);
    let (what, button) = if stands {
        ("The signed record:", "Send the record again")
    } else {
        (
            "The notice that the signed record is outdated:",
            "Send the notice again",
        )
    };
    html! {
        @if !details.deliveries.is_empty() {
            p { (what) }
            ul {
                @for delivery in &details.deliveries {
                    li { (words::console::plain(&words::qa_records::delivery(delivery))) }
                }
            }
        } @else if stands {
            p.quiet { "It was sent nowhere, since no destination asked for it." }
        }
        @if visit.may_act() && (has_a_taker || !details.deliveries.is_empty()) {
            (fields(visit, details, "resend-record").form(html! { button { (button) } }))
        }
    }
}

pub fn outdated_records(details: &RecordDetails) -> Markup {
    let plan = details.document.record.plan;
    let outdated = Vec::from_iter(
        details
            .signed
            .iter()
            .filter(|one| one.outdated_by.is_some()),
    );
    html! {
        @if !outdated.is_empty() {
            details {
                summary { (words::count(outdated.len(), "outdated record", "outdated records")) }
                ul {
                    @for record in outdated {
                        li {
                            a href={"/plans/" (plan) "/record.pdf?number=" (record.number)} {
                                "Record " (record.number)
                            }
                            ", " (words::qa_records::signed(record))
                        }
                    }
                }
            }
        }
    }
}

pub fn pdf(visit: &Visit) -> Answer {
    let number = visit.form.optional("number").map(|text| text.parse());
    let number = number
        .transpose()
        .map_err(|_| Problem::bad_request("a QA record's number is 1, 2, and so on"))?;
    let details = visit.run(ShowRecord {
        id: visit.id.clone(),
        number,
    })?;
    let plan_file = rendering::plan_file(visit.store(), details.plan_file)?;
    let pdf = rendering::record_pdf(&details.document, &plan_file, &visit.settings())?;

    let plan = details.document.record.plan.short();
    let disposition = format!("inline; filename=\"psqa-{plan}-QA-record.pdf\"");
    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, pdf).into_response())
}

pub fn resend(visit: &Visit) -> Answer {
    let queued = visit.run(ResendRecord {
        id: visit.id.clone(),
        destination: None,
        by: visit.by(),
    });
    back_to_plan(visit, queued.map(|()| vec!["It is queued.".into()]))
}
