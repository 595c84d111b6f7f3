//! What pages share: the document around their content, and small parts such as forms and tables.
//! maud escapes all text.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::form::FORM_TOKEN;
use super::links::linked_text;
use super::logins::MessageKind;
use super::navigation;
use super::problem::{Answer, Problem};
use super::visit::Visit;
use crate::domain::clinic::Purpose;
use crate::formats::report::{DEVICE_NOTICE, SIMULATED};
use crate::qa::verdict::{Verdict, sentence};
use crate::words::console::plain;

/// A whole page: the navigation, what came of the last action, and the content.
///
/// `tab_path` is any path under the tab to be marked. The title reaches the browser's
/// history, so it must name no patient.
pub fn page(visit: &Visit, tab_path: &str, title: &str, content: Markup) -> Answer {
    let header = header(visit, tab_path)?;
    let message = visit.with_login(|login| {
        login.typed = None;
        login.message.take()
    });
    let content = html! {
        @if let Some(message) = message.flatten() {
            p.message.refusal[message.kind == MessageKind::Refusal]
                .warning[message.kind == MessageKind::Warning] role="alert" { (linked_text(visit, &message.text)) }
        }
        (content)
    };
    Ok(document(title, header, content).into_response())
}

/// A page without the navigation, for someone who is not known to be logged in.
pub fn bare_page(title: &str, content: Markup) -> Html<String> {
    document(title, html! {}, content)
}

pub fn problem_page(problem: Problem) -> Response {
    let (title, content) = problem_in_words(&problem);
    (problem.status, bare_page(title, content)).into_response()
}

/// With the navigation, unless that fails too.
pub fn problem_page_for(visit: &Visit, problem: Problem) -> Response {
    let (title, content) = problem_in_words(&problem);
    match page(visit, &visit.path, title, content) {
        Ok(page) => (problem.status, page).into_response(),
        Err(_) => problem_page(problem),
    }
}

fn problem_in_words(problem: &Problem) -> (&'static str, Markup) {
    let title = match problem.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "Not allowed",
        status if status.is_client_error() => "Not done",
        _ => "Something went wrong",
    };
    let content = html! {
        h1 { (title) }
        p.message.refusal role="alert" { (sentence(&plain(&problem.why))) }
        p { a href="/" { "Back to the worklist" } }
    };
    (title, content)
}

fn document(title: &str, header: Markup, content: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · psqa" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href="/console.css";
                script defer src="/console.js" {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header {
                    a.brand href="/" { "psqa" }
                    (header)
                }
                main #content {
                    p.message.refusal #stale role="alert" hidden {
                        "The node does not answer, so this page may be out of date."
                    }
                    (content)
                    p.small.foot { (DEVICE_NOTICE) " Version " (env!("CARGO_PKG_VERSION")) "." }
                }
            }
        }
    };
    Html(page.into_string())
}

fn header(visit: &Visit, tab_path: &str) -> Result<Markup, Problem> {
    let user = &visit.user;
    let is_simulated = visit.store().installation.purpose != Purpose::Clinic;
    Ok(html! {
        (navigation::tabs(visit, tab_path))
        span data-refresh="/alerts/badge" { (navigation::alerts_badge(visit)?) }
        @if is_simulated { span.badge.attention { (SIMULATED) } }
        a.account href="/account" { (user.name) " (" (user.role.as_str()) ")" }
        form method="post" action="/logout" { button { "Log out" } }
    })
}

/// A form that posts to `path`, with the token that the gate asks for.
pub fn form(visit: &Visit, path: &str, content: Markup) -> Markup {
    html! {
        form method="post" action=(path) {
            (form_token(visit))
            (content)
        }
    }
}

pub fn form_token(visit: &Visit) -> Markup {
    let token = visit.login.as_ref().map(|login| &login.form_token);
    html! { input type="hidden" name=(FORM_TOKEN) value=[token]; }
}

pub fn verdict_badge(verdict: Option<Verdict>) -> Markup {
    html! {
        @match verdict {
            Some(verdict) => span class={"badge " (verdict.as_str())} { (verdict.in_words()) },
            None => span.small { "No report" },
        }
    }
}
