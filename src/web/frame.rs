//! What every page shares. maud escapes all text.

use axum::response::{Html, IntoResponse};
use maud::{DOCTYPE, Markup, html};

use super::visit::{Answer, FORM_TOKEN, Visit};
use crate::domain::clinic::Purpose;
use crate::domain::plan::PlanId;
use crate::formats::report::{DEVICE_NOTICE, SIMULATED};
use crate::qa::verdict::Verdict;
use crate::store::Role;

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
                header { a.brand href="/" { "psqa" } (header) }
                main #content { (content) p.small.foot { (DEVICE_NOTICE) " Version " (env!("CARGO_PKG_VERSION")) "." } }
            }
        }
    };
    Html(page.into_string())
}

/// For someone who is not known to be logged in.
pub fn bare(title: &str, content: Markup) -> Html<String> {
    document(title, html! {}, content)
}

impl Visit {
    /// `section` is the path of the tab that the page lies under. Titles reach the browser's history, so they name no patient.
    pub fn show(&self, section: &str, title: &str, content: Markup) -> Answer {
        let tabs = [
            ("/", "Worklist", Role::Viewer),
            ("/models", "Models and QA", Role::Viewer),
            ("/upload", "Upload results", Role::Physicist),
            ("/admin", "Admin", Role::Admin),
        ];
        let alerts = self.app.ops.open_alerts()?.len();
        let header = html! {
            nav aria-label="Main" {
                @for (path, name, _) in tabs.into_iter().filter(|tab| self.user.role >= tab.2) {
                    a href=(path) aria-current=[(path == section).then_some("page")] { (name) }
                }
            }
            @if alerts > 0 { a.badge.measure href="/models#alerts" { (alerts) @if alerts == 1 { " alert" } @else { " alerts" } } }
            @if self.app.ops.store.installation.purpose != Purpose::Clinic { span.badge.not_assessed { (SIMULATED) } }
            a.account href="/account" { (self.user.name) " (" (self.user.role.as_str()) ")" }
            (self.form("/logout", html! { button { "Log out" } }))
        };
        let message = self
            .login
            .as_ref()
            .and_then(|(key, _)| self.app.logins.update(*key, |login| login.message.take()))
            .flatten();
        let content = html! {
            @if let Some(message) = message { p.message.refusal[message.is_refusal] role="alert" { (message.text) } }
            (content)
        };
        Ok(document(title, header, content).into_response())
    }

    pub fn form_token(&self) -> Markup {
        html! { input type="hidden" name=(FORM_TOKEN) value=[self.login.as_ref().map(|(_, token)| token)]; }
    }

    pub fn form(&self, path: &str, content: Markup) -> Markup {
        html! { form method="post" action=(path) { (self.form_token()) (content) } }
    }
}

pub fn verdict(verdict: Option<Verdict>) -> Markup {
    html! {
        @match verdict {
            Some(verdict) => span class={"badge " (verdict.as_str())} { (verdict.in_words()) },
            None => span.small { "No report" },
        }
    }
}

pub fn plan_link(id: PlanId) -> Markup {
    html! { a href={"/plans/" (id)} { code { (id.short()) } } }
}

/// A labelled list to choose from; each option is a value and its words.
pub fn select<'a>(
    label: &str,
    name: &str,
    chosen: &str,
    options: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Markup {
    html! { label { (label) select name=(name) { @for (value, words) in options { option value=(value) selected[value == chosen] { (words) } } } } }
}

pub fn table(header: &[&str], rows: Markup) -> Markup {
    html! { div.scroll { table { thead { tr { @for title in header { th scope="col" { (title) } } } } tbody { (rows) } } } }
}
