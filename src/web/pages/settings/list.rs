//! A section's entries, each on a card.

use maud::{Markup, html};

use super::catalogue::{entries_of, framed, page_of};
use super::field::{Field, Input, Need};
use super::notices::notice;
use super::page::{Kind, Page};
use crate::qa::verdict::sentence;
use crate::system::settings::editing::{Entry, Section, Value};
use crate::system::settings::overrides_in;
use crate::web::parts::{Fields, Tone, status};
use crate::web::problem::Answer;
use crate::web::visit::Visit;

pub fn page(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    let entries = entries_of(visit, page)?;
    let notice = notice(visit, page)?;
    let (tone, headline) = match &notice {
        Some(notice) => (Tone::Attention, notice.headline.clone()),
        None => standing(page, &entries),
    };

    let content = html! {
        (file_problem(visit))
        (status(tone, &headline, html! { (page.purpose) }))
        @if let Some(notice) = notice {
            (notice.detail)
            @if !entries.is_empty() { h2 { "In the settings" } }
        }
        @for fixed in overrides_in(page.section.key()) {
            p.message.warning {
                "The server's environment sets " code { (fixed.variable) } " to " (fixed.value)
                ". That is in force whatever the settings file says, and cannot be changed here."
            }
        }
        div.cards { @for entry in &entries { (card(visit, page, entry)) } }
        @if page.section.is_list() {
            p.buttons {
                @for kind in page.kinds {
                    a.button.primary.add href=(page.form_path(kind, "")) { "Add " (kind.noun) }
                }
            }
        }
    };
    framed(visit, page.paths.list, page.title, content)
}

/// How a section stands, if nothing in it asks for attention.
pub fn standing(page: &Page, entries: &[Entry]) -> (Tone, String) {
    let has_values = entries.iter().any(|entry| *entry != Entry::default());
    if page.section.is_list() && has_values {
        (Tone::Neutral, page.counted(entries.len()))
    } else if has_values || !overrides_in(page.section.key()).is_empty() {
        (Tone::Neutral, "The clinic's own values apply".into())
    } else {
        let (tone, headline) = page.if_none;
        (tone, headline.into())
    }
}

pub fn file_problem(visit: &Visit) -> Markup {
    let problem = visit.console.app.recent().settings_problem.clone();
    html! { @if let Some(problem) = problem { p.message.refusal { (problem) } } }
}

fn card(visit: &Visit, page: &Page, entry: &Entry) -> Markup {
    let kind = page.kind_of(entry);
    let name = entry.name();
    html! {
        section.card {
            @if !name.is_empty() { h2 { (name) } }
            @if page.kinds.len() > 1 { p.hint { (sentence(kind.noun)) } }
            dl {
                @for field in kind.fields {
                    @if let Some(words) = shown(page, field, entry) {
                        dt { (field.label) }
                        dd { (words) }
                    }
                }
            }
            @if page.section == Section::Rules && entry.iter().count() == 1 {
                p { "It has no condition, so every plan is measured." }
            }
            (buttons(visit, page, kind, entry))
        }
    }
}

/// The value in force. None if the card leaves the field out.
fn shown(page: &Page, field: &Field, entry: &Entry) -> Option<String> {
    if !page.section.is_list() {
        let mut overrides = overrides_in(page.section.key()).into_iter();
        if let Some(fixed) = overrides.find(|fixed| fixed.key == field.key) {
            let value = fixed
                .value
                .parse()
                .map_or(Value::Text(fixed.value), Value::Number);
            return Some(format!(
                "{}, set on the server",
                field.input.in_words(&value)
            ));
        }
    }
    match entry
        .get(field.key)
        .map(|value| field.input.in_words(value))
    {
        _ if field.input == Input::Secret => Some("Stored, and never shown".into()),
        // The first field's value is the card's heading.
        Some(_) if field.key == page.kind_of(entry).fields[0].key && page.section.is_list() => None,
        Some(words) => Some(words).filter(|words| !words.is_empty()),
        None if field.usual.is_empty() || field.need == Need::Rare => None,
        None => Some(format!("{} (default)", field.usual)),
    }
}

fn buttons(visit: &Visit, page: &Page, kind: &Kind, entry: &Entry) -> Markup {
    let id = entry.id().to_string();
    let label = |verb: &str| format!("{verb} {}", page.naming(entry));
    let post = |path: &str, verb: &str| {
        let button =
            html! { button class=(verb.to_lowercase()) aria-label=(label(verb)) { (verb) } };
        Fields::of_row(visit, path, &id).form(button)
    };
    let may_have_an_heir =
        page.section == Section::Destinations && visit.settings().destinations.len() > 1;
    html! {
        div.buttons {
            a.button.edit href=(page.form_path(kind, &id)) aria-label=(label("Edit")) { "Edit" }
            @if !page.section.is_clinical() { (post(page.paths.test, "Test")) }
            @if may_have_an_heir {
                @let path = format!("{}?row={id}", page.paths.remove);
                a.button.remove href=(path) aria-label=(label("Remove")) { "Remove" }
            } @else if page.section.is_list() {
                (post(page.paths.remove, "Remove"))
            }
        }
    }
}
