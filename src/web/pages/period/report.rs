//! The report itself. The page has the PDF's blocks, with a link for each plan that they name.

use std::slice;

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::choice;
use crate::app::outbox::rendering;
use crate::formats::report::article::{Block, Table};
use crate::formats::report::html::blocks;
use crate::formats::report::{SIMULATED, period};
use crate::qa::period::Period;
use crate::web::frame;
use crate::web::parts::{Tone, linked_text, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const TITLE: &str = "QA report";

pub fn page(visit: &Visit) -> Answer {
    let request = match choice::chosen(visit) {
        Ok(request) => request,
        Err(problem) => return refusal(visit, &problem),
    };
    let found = visit.run(request)?;
    let Period {
        first_day,
        last_day,
        ..
    } = found;
    let content = html! {
        h1 { (TITLE) span.quiet { " · " (first_day) " to " (last_day) } }
        (outcome(&found))
        (choice::form(visit, &first_day.to_string(), &last_day.to_string()))
        p {
            a.button href=(choice::address("/period/report.pdf", first_day, last_day)) {
                "PDF to sign"
            }
        }
        (linked_blocks(visit, &period::overview(&found))?)
        @for machine in found.machines.iter().filter(|machine| !machine.is_idle()) {
            h2 { (period::machine_name(machine)) }
            (linked_blocks(visit, &period::of_machine(machine))?)
        }
    };
    frame::page(visit, "/period", TITLE, content)
}

/// The form stays, so that a slip in one date does not cost the other.
fn refusal(visit: &Visit, problem: &Problem) -> Answer {
    let content = html! {
        h1 { (TITLE) }
        p.message.refusal role="alert" { "There is no report: " (problem.why) }
        (choice::form(visit, visit.form.as_typed("from"), visit.form.as_typed("to")))
    };
    let page = frame::page(visit, "/period", TITLE, content)?;
    Ok((StatusCode::BAD_REQUEST, page).into_response())
}

fn outcome(found: &Period) -> Markup {
    let figures = &found.figures;
    let tone = if period::needs_attention(figures) {
        Tone::Attention
    } else {
        Tone::Neutral
    };
    let detail = html! {
        (period::summary(figures))
        @if found.simulated { " The data are " (SIMULATED) "." }
    };
    status(tone, &period::headline(figures), detail)
}

fn linked_blocks(visit: &Visit, content: &[Block]) -> Result<Markup, Problem> {
    Ok(html! {
        @for block in content {
            @match block {
                Block::Heading(heading) => h3 { (heading) },
                Block::Table(cells) => (linked_table(visit, cells)),
                other => (blocks(slice::from_ref(other))?),
            }
        }
    })
}

fn linked_table(visit: &Visit, content: &Table) -> Markup {
    let header = Vec::from_iter(content.header.iter().map(String::as_str));
    let rows = html! {
        @for row in &content.rows {
            tr { @for cell in row { td { (linked_text(visit, &cell.text)) } } }
        }
    };
    table(&header, rows)
}

pub fn pdf(visit: &Visit) -> Answer {
    let found = visit.run(choice::chosen(visit)?)?;
    let pdf = rendering::article_pdf(period::article(&found), &visit.settings())?;

    let name = format!("psqa-{}-to-{}.pdf", found.first_day, found.last_day);
    let disposition = format!("inline; filename=\"{name}\"");
    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, pdf).into_response())
}
