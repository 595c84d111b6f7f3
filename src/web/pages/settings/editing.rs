//! The form for a new entry or an existing one.

use maud::{Markup, html};

use super::catalogue::{ROW, chosen_entry, framed, page_of};
use super::field::Field;
use super::inputs::inputs;
use super::page::{KIND, Kind, Page};
use super::reading::{read_entry, read_secret};
use super::saving::{carry_out, consequences, preview};
use crate::app::admin::settings::{Action, ChangeSettings, Edit};
use crate::app::results::Consequences;
use crate::system::settings::editing::{Entry, Value};
use crate::system::settings::overrides_in;
use crate::web::pages::results::consequences::{announce, ask_if};
use crate::web::parts::{Fields, Question, Tone, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

pub fn form(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    let id = visit.form.text(ROW);
    let form = Fields::of_row(visit, page.paths.edit, &id);
    let (entry, is_stale) = match starting_entry(visit, page) {
        Ok(entry) => (entry, false),
        // What was typed is still shown, so that it can be copied.
        Err(_) if form.is_back() => (blank_entry(visit, page), true),
        Err(stale) => return visit.then_show(page.paths.list, Err(stale)),
    };
    let kind = page.kind_of(&entry);
    let title = match id.as_str() {
        "" => format!("Add {}", kind.noun),
        _ => format!("Change {}", page.naming(&entry)),
    };

    let boxes = html! {
        input type="hidden" name=(KIND) value=(kind.name);
        (inputs(&form, &open_fields(page, kind), &entry, &visit.settings()))
        div.buttons {
            @if !is_stale { button.primary #save { "Save" } }
            a href=(page.paths.list) { "Cancel" }
        }
    };
    let content = html! {
        @if is_stale {
            (status(Tone::Attention, "This form is out of date", html! {
                "What you typed is below. "
                a href=(page.paths.list) target="_blank" { "Open the present settings" }
                " in another tab, and enter it there."
            }))
        } @else {
            p { (page.purpose) }
        }
        div.entry-form { (form.form(boxes)) }
    };
    framed(visit, page.paths.list, &title, content)
}

pub fn save(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    let id = visit.form.text(ROW);
    if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Problem::bad_request("that is not an id"));
    }
    let form_path = page.form_path(page.kind(&visit.form.text(KIND)), &id);
    try_to_save(visit, page, &form_path)
        .or_else(|refusal| visit.then_show(&form_path, Err(refusal)))
}

fn try_to_save(visit: &Visit, page: &Page, form_path: &str) -> Answer {
    let old = starting_entry(visit, page)?;
    let kind = page.kind_of(&old);
    let roots = &visit.settings().folder_roots;
    let new = read_entry(&visit.form, &open_fields(page, kind), &old, roots)
        .map_err(|problems| Problem::bad_request(problems.join("\n")))?;
    let secret = read_secret(&visit.form, kind);

    let (action, verb) = match visit.form.optional(ROW) {
        None => (Action::Add(new.clone()), "Added"),
        Some(_) if new == old && secret.is_none() => {
            return visit.then_show(page.paths.list, Ok(vec!["Nothing was changed.".into()]));
        }
        Some(_) => (Action::Replace(old.id(), new.clone()), "Saved"),
    };
    let section = page.section;
    let edit = Edit { section, action };

    let mut foreseen = Consequences::default();
    if section.is_clinical() {
        let preview = preview(visit, kind, &edit)?;
        let question = Question {
            title: &format!("Save {}?", page.naming(&new)),
            consequences: html! { (changes(kind, &old, &new)) (consequences(visit, &preview)) },
            button: "Save",
            back: form_path,
        };
        let is_needed = preview.has_live_model || !preview.consequences.is_empty();
        if let Some(asking) = ask_if(is_needed, visit, question)? {
            return Ok(asking);
        }
        foreseen = preview.consequences;
    }

    let change = ChangeSettings {
        secret,
        ..ChangeSettings::new(edit, visit.by())
    };
    let mut lines = vec![format!("{verb} {}. It is in force now.", page.naming(&new))];
    lines.extend(carry_out(visit, kind, change)?);
    announce(visit, page.paths.list, lines.join("\n"), &foreseen, &[])
}

/// The entry that the form is for, before anything is typed.
fn starting_entry(visit: &Visit, page: &Page) -> Result<Entry, Problem> {
    if visit.form.optional(ROW).is_none() && page.section.is_list() {
        return Ok(blank_entry(visit, page));
    }
    chosen_entry(visit, page)
}

fn blank_entry(visit: &Visit, page: &Page) -> Entry {
    match page.kind(&visit.form.text(KIND)).name {
        "" => Entry::default(),
        kind => Entry::default().with(KIND, Value::text(kind)),
    }
}

/// A field that the environment overrides is not offered, since saving it would do nothing.
fn open_fields(page: &Page, kind: &Kind) -> Vec<Field> {
    let overrides = overrides_in(page.section.key());
    let mut fields = kind.fields.to_vec();
    if !page.section.is_list() {
        fields.retain(|field| overrides.iter().all(|fixed| fixed.key != field.key));
    }
    fields
}

fn changes(kind: &Kind, old: &Entry, new: &Entry) -> Markup {
    let words = |field: &Field, entry: &Entry| match entry.get(field.key) {
        Some(value) => field.input.in_words(value),
        None => "Not set".into(),
    };
    let rows = html! {
        @for field in kind.fields {
            @if old.get(field.key) != new.get(field.key) {
                tr { td { (field.label) } td { (words(field, old)) } td { (words(field, new)) } }
            }
        }
    };
    table(&["Setting", "Now", "Afterwards"], rows)
}
