//! Asking before an action that cannot be undone, or that has grave consequences.

use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};

use super::layout::{Tone, status};
use crate::domain::digest::Digest;
use crate::web::form::FORM_TOKEN;
use crate::web::frame;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// The field of the two buttons. It holds a hash of the consequences that were agreed to.
const ANSWER: &str = "confirmed";
const GO_BACK: &str = "no";

/// A handler first checks its form, and then asks:
///
/// `if let Some(page) = question.unless_confirmed(visit)? { return Ok(page); }`
pub struct Question<'a> {
    /// As in "Suspend this model?". It reaches the browser's history, so it names no patient.
    pub title: &'a str,
    /// What will happen. It must not hold the time, or the answer would never fit it.
    pub consequences: Markup,
    /// As in "Suspend the model".
    pub button: &'a str,
    /// The page that the form is on.
    pub back: &'a str,
}

impl Question<'_> {
    /// The page that asks, and sends the same form again. None once the user has agreed to exactly
    /// these consequences: if they have changed meanwhile, it asks anew.
    pub fn unless_confirmed(self, visit: &Visit) -> Result<Option<Response>, Problem> {
        let agreement = Digest::of_parts([self.title, &self.consequences.0]).to_string();
        let answer = visit.form.as_typed(ANSWER);
        if answer == agreement {
            return Ok(None);
        }
        if answer == GO_BACK {
            visit.keep_typed();
            return Ok(Some(Redirect::to(self.back).into_response()));
        }

        let headline = match answer {
            "" => "Nothing is done yet.",
            _ => "Nothing was done, because the consequences have changed. Read them again.",
        };
        let fields = html! {
            @for (name, value) in &visit.form.fields {
                @if name != FORM_TOKEN && name != ANSWER {
                    input type="hidden" name=(name) value=(value);
                }
            }
            button.primary #confirm name=(ANSWER) value=(agreement) { (self.button) }
            button #go-back name=(ANSWER) value=(GO_BACK) { "Go back" }
        };
        let content = html! {
            h1 { (self.title) }
            (status(Tone::Attention, headline, html! {}))
            div.consequences { (self.consequences) }
            (frame::form(visit, &visit.path, fields))
        };
        frame::page(visit, self.back, self.title, content).map(Some)
    }
}
