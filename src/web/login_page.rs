//! The form to log in. It carries along the page that was asked for, and what was typed there.

use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::form::Form;
use super::frame;
use super::headers::header_values;
use super::logins::Typed;

/// The hidden fields that carry an [`Errand`]. Each typed field's name gets the prefix.
const NEXT: &str = "next";
const ACTION: &str = "action";
const TYPED: &str = "typed:";

/// What somebody was about to do when they had to log in.
pub struct Errand {
    /// A path of ours, with its query.
    pub page: String,
    /// It is only filled in again, and never sent by itself.
    pub typed: Option<Typed>,
}

impl Errand {
    /// From the login form, or its query.
    pub fn carried_by(form: &Form) -> Self {
        let typed_fields = form.fields.iter().filter_map(|(name, value)| {
            Some((name.strip_prefix(TYPED)?.to_string(), value.clone()))
        });
        Self {
            page: own_page(form.as_typed(NEXT)),
            typed: form.optional(ACTION).map(|action| Typed {
                action,
                form: Form::without_file(typed_fields.collect()),
            }),
        }
    }

    fn hidden_fields(&self) -> Markup {
        html! {
            input type="hidden" name=(NEXT) value=(self.page);
            @if let Some(typed) = &self.typed {
                input type="hidden" name=(ACTION) value=(typed.action);
                @for (name, value) in &typed.form.fields {
                    input type="hidden" name={(TYPED) (name)} value=(value);
                }
            }
        }
    }
}

/// `path` if it is one of ours, and otherwise the worklist. Browsers take `//host` and `/\host` for
/// another site.
fn own_page(path: &str) -> String {
    let is_plain = path
        .bytes()
        .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let is_ours = path.starts_with('/') && !path.starts_with("//") && !path.starts_with("/login");
    if is_plain && is_ours { path } else { "/" }.into()
}

/// The page that a form was on.
pub fn referring_page(headers: &HeaderMap) -> Option<String> {
    let referrer: Uri = header_values(headers, header::REFERER)
        .next()?
        .parse()
        .ok()?;
    Some(own_page(referrer.path_and_query()?.as_str()))
}

/// Leads to the login, and from there back to `page`.
pub fn log_in_first(page: &str) -> Response {
    if page == "/" {
        return Redirect::to("/login").into_response();
    }
    let page = utf8_percent_encode(page, NON_ALPHANUMERIC);
    Redirect::to(&format!("/login?{NEXT}={page}")).into_response()
}

pub fn login_page(name: &str, errand: &Errand, message: Markup) -> Response {
    let content = html! {
        form.login method="post" action="/login" {
            h1 { "Log in" }
            (message)
            label {
                "Name"
                input name="name" value=(name) autocomplete="username" autofocus[name.is_empty()]
                    required;
            }
            label {
                "Password"
                input name="password" type="password" autocomplete="current-password"
                    autofocus[!name.is_empty()] required;
            }
            (errand.hidden_fields())
            button.primary { "Log in" }
            p.small {
                "An administrator makes accounts and resets passwords. The first administrator \
                 uses the link that the installation printed."
            }
        }
    };
    frame::bare_page("Log in", content).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_leads_only_to_our_own_pages() {
        assert_eq!(own_page("/plans/ab?beam=2"), "/plans/ab?beam=2");
        for other in [
            "",
            "//localhost",
            "/\\localhost",
            "/\t/localhost",
            "https://localhost",
            "/login",
        ] {
            assert_eq!(own_page(other), "/", "{other}");
        }
    }
}
