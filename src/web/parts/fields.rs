//! A form and its fields. If the form was just refused, each field holds what was typed into it.

use std::sync::Arc;

use axum::http::StatusCode;
use maud::{Markup, Render, html};
use serde::Serialize;

use crate::domain::digest::Digest;
use crate::web::frame::form_token;
use crate::web::logins::Typed;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// The hidden field that tells apart a page's forms with the same action.
const ROW: &str = "row";
/// The hidden field with a hash of what the page showed.
const SEEN: &str = "seen";

pub struct Fields<'a> {
    visit: &'a Visit,
    action: String,
    row: String,
    typed: Option<Arc<Typed>>,
}

/// A labelled box to type in.
pub struct Input {
    label: String,
    name: String,
    value: String,
    kind: &'static str,
    class: Option<&'static str>,
    hint: Option<String>,
    is_required: bool,
    is_number: bool,
}

impl<'a> Fields<'a> {
    /// Of the form that posts to `action`.
    pub fn new(visit: &'a Visit, action: &str) -> Self {
        Self::of_row(visit, action, "")
    }

    /// Of one of several such forms. The handler finds `row` in the field of that name.
    pub fn of_row(visit: &'a Visit, action: &str, row: &str) -> Self {
        let typed = visit.with_login(|login| login.typed.clone()).flatten();
        Self {
            visit,
            action: action.into(),
            row: row.into(),
            typed: typed.filter(|typed| typed.action == action && typed.form.as_typed(ROW) == row),
        }
    }

    /// Whether it has come back, so that a `details` around it has to be open.
    pub fn is_back(&self) -> bool {
        self.typed.is_some()
    }

    /// What was typed, or else `usual`.
    pub fn value(&self, name: &str, usual: &str) -> String {
        match &self.typed {
            Some(typed) => typed.form.as_typed(name).into(),
            None => usual.into(),
        }
    }

    pub fn text(&self, label: &str, name: &str, usual: &str) -> Input {
        Input {
            label: label.into(),
            name: name.into(),
            value: self.value(name, usual),
            kind: "text",
            class: None,
            hint: None,
            is_required: false,
            is_number: false,
        }
    }

    /// It is a text box, since a browser's number box silently drops `10,5` or `10%`.
    pub fn number(&self, label: &str, name: &str, usual: &str) -> Input {
        Input {
            class: Some("rate"),
            is_number: true,
            ..self.text(label, name, usual)
        }
    }

    pub fn date(&self, label: &str, name: &str, usual: &str) -> Input {
        Input {
            kind: "date",
            ..self.text(label, name, usual)
        }
    }

    /// Each option is a value and its words.
    pub fn select<V: AsRef<str>, W: AsRef<str>>(
        &self,
        label: &str,
        name: &str,
        usual: &str,
        options: impl IntoIterator<Item = (V, W)>,
    ) -> Markup {
        let chosen = self.value(name, usual);
        html! {
            label {
                (label)
                select name=(name) {
                    @for (value, words) in options {
                        @let value = value.as_ref();
                        option value=(value) selected[value == chosen] { (words.as_ref()) }
                    }
                }
            }
        }
    }

    /// Several may share a name, and `Form::all` gives the values of those that are ticked.
    pub fn tick_box(&self, label: &str, name: &str, value: &str, usual: bool) -> Markup {
        let is_ticked = match &self.typed {
            Some(typed) => typed.form.all(name).iter().any(|ticked| ticked == value),
            None => usual,
        };
        html! {
            label.tick { input type="checkbox" name=(name) value=(value) checked[is_ticked]; (label) }
        }
    }

    /// A hidden field for [`check_seen`]. `state` is what the form's user relies on.
    pub fn seen(&self, state: &impl Serialize) -> Markup {
        html! { input type="hidden" name=(SEEN) value=(fingerprint(state)); }
    }

    /// The form around its fields and buttons.
    pub fn form(&self, content: Markup) -> Markup {
        self.encoded_form(None, content)
    }

    /// For a form with an `input type="file" name="file"`.
    pub fn form_with_files(&self, content: Markup) -> Markup {
        self.encoded_form(Some("multipart/form-data"), content)
    }

    fn encoded_form(&self, encoding: Option<&str>, content: Markup) -> Markup {
        html! {
            form.back[self.is_back()] method="post" action=(self.action) enctype=[encoding] {
                (form_token(self.visit))
                @if !self.row.is_empty() { input type="hidden" name=(ROW) value=(self.row); }
                (content)
            }
        }
    }
}

impl Input {
    pub fn required(mut self) -> Self {
        self.is_required = true;
        self
    }

    pub fn wide(mut self) -> Self {
        self.class = Some("wide");
        self
    }

    /// Small print under the box.
    pub fn hint(mut self, hint: &str) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl Render for Input {
    fn render(&self) -> Markup {
        // A browser must not offer one patient's values in another's form.
        html! {
            label {
                (self.label)
                input type=(self.kind) name=(self.name) value=(self.value) class=[self.class]
                    inputmode=[self.is_number.then_some("decimal")] autocomplete="off"
                    required[self.is_required];
                @if let Some(hint) = &self.hint { span.hint { (hint) } }
            }
        }
    }
}

/// Refuses a form whose page showed another state than this one.
pub fn check_seen(visit: &Visit, state: &impl Serialize) -> Result<(), Problem> {
    if visit.form.as_typed(SEEN) == fingerprint(state) {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::CONFLICT,
        "this changed after you opened the page. Look at it as it is now, and try again",
    ))
}

fn fingerprint(state: &impl Serialize) -> String {
    let json = serde_json::to_vec(state).expect("a page's state has only texts as keys");
    Digest::of(&json).to_string()
}
