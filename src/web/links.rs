//! Links to plans and models. A plan is never named without its patient.

use maud::{Markup, html};

use crate::app::{Named, named_by};
use crate::domain::plan::PlanId;
use crate::formats::report::readable_name;
use crate::learn::model::ModelId;
use crate::store::format::{PLANS, PlanRecord};
use crate::web::visit::Visit;
use crate::words::console::plain;

/// The fewest digits by which psqa's own texts name a plan or a model.
const SHORT_ID_DIGITS: usize = 12;

pub fn plan_link(visit: &Visit, id: PlanId) -> Markup {
    match visit.store().get(PLANS, id) {
        Ok(Some(record)) => record_link(&record),
        // It may still be in the queue. If the store has failed, the plan's page says so.
        Ok(None) | Err(_) => html! { a href={"/plans/" (id)} { code { (id.short()) } } },
    }
}

pub fn record_link(plan: &PlanRecord) -> Markup {
    let label = match plan.plan_label.trim() {
        "" => plan.id.short(),
        label => label.into(),
    };
    let patient = [readable_name(&plan.patient_name), plan.patient_id.clone()];
    html! {
        a.plan href={"/plans/" (plan.id)} {
            (label)
            @for part in patient { @if !part.is_empty() { " · " (part) } }
        }
    }
}

pub fn model_link(id: ModelId) -> Markup {
    html! { a.model href={"/models/" (id)} { code { (id.short()) } } }
}

/// A text such as an alert's, which holds no patient data, with each id in it turned into a link.
pub fn linked_text(visit: &Visit, text: &str) -> Markup {
    let text = plain(text);
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric();
    html! {
        @for piece in text.split_inclusive(is_separator) {
            @let word = piece.trim_end_matches(is_separator);
            (link_or_word(visit, word)) (piece[word.len()..])
        }
    }
}

fn link_or_word(visit: &Visit, word: &str) -> Markup {
    let is_id = word.len() >= SHORT_ID_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_id.then(|| named_by(visit.store(), word)).flatten() {
        Some(Named::Plan(plan)) => record_link(&plan),
        Some(Named::Model(model)) => model_link(model),
        None => html! { (word) },
    }
}
