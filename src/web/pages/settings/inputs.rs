//! From an entry to the boxes of its form.

use maud::{Markup, Render, html};

use super::field::{Choices, Field, Input, Need};
use crate::system::settings::Settings;
use crate::system::settings::editing::{Entry, Value};
use crate::web::parts::Fields;

/// Those that few need are folded away, unless one of them is in use.
pub fn inputs(form: &Fields, fields: &[Field], entry: &Entry, settings: &Settings) -> Markup {
    let (rare, usual): (Vec<&Field>, Vec<&Field>) =
        fields.iter().partition(|field| field.need == Need::Rare);
    let is_in_use =
        |field: &&Field| entry.get(field.key).is_some() || !form.value(field.key, "").is_empty();
    html! {
        @for field in usual { (input(form, field, entry.get(field.key), settings)) }
        @if !rare.is_empty() {
            details open[rare.iter().any(is_in_use)] {
                summary { "More" }
                @for field in rare { (input(form, field, entry.get(field.key), settings)) }
            }
        }
    }
}

fn input(form: &Fields, field: &Field, value: Option<&Value>, settings: &Settings) -> Markup {
    let Field { key, input, .. } = *field;
    let label = match input.unit() {
        "" => field.label.to_string(),
        unit => format!("{} ({unit})", field.label),
    };
    let text = value.map(|value| input.as_typed(value)).unwrap_or_default();

    let control = match input {
        Input::Tick(ticked) => {
            form.tick_box(&label, key, "yes", value == Some(&Value::Flag(ticked)))
        }
        Input::OneOf(choices) => {
            let none = match field.need {
                Need::Required => "Choose…",
                Need::Optional | Need::Rare => "Not set",
            };
            let mut options = with_values_in_use(owned(choices), value);
            options.insert(0, (String::new(), none.into()));
            form.select(&label, key, &text, options)
        }
        Input::AnyOf(choices) => tick_boxes(form, field, owned(choices), value),
        Input::Machines => {
            let machines = settings.clinic.machines.iter();
            let names =
                machines.map(|machine| (machine.name.to_string(), machine.name.to_string()));
            tick_boxes(form, field, names.collect(), value)
        }
        Input::Secret => html! {
            label { (label) input.wide type="password" name=(key) autocomplete="new-password"; }
        },
        _ => {
            let text_box = match input.unit() {
                "" => form.text(&label, key, &text).wide(),
                _ => form.number(&label, key, &text),
            };
            match field.need {
                Need::Required => text_box.required().render(),
                Need::Optional | Need::Rare => text_box.render(),
            }
        }
    };
    html! {
        div.field {
            (control)
            @if !field.hint.is_empty() { p.hint { (field.hint) } }
            @if !field.usual.is_empty() { p.hint { "If not set: " (field.usual) "." } }
            @if input == Input::Path { p.hint { (where_paths_may_lie(settings)) } }
        }
    }
}

fn tick_boxes(
    form: &Fields,
    field: &Field,
    options: Vec<(String, String)>,
    value: Option<&Value>,
) -> Markup {
    let ticked = value.map(Value::items).unwrap_or_default();
    let options = with_values_in_use(options, value);
    html! {
        fieldset {
            legend { (field.label) }
            @for (option, words) in &options {
                (form.tick_box(words, field.key, option, ticked.contains(option)))
            }
            @if options.is_empty() { span.quiet { "There are none yet." } }
        }
    }
}

fn owned(choices: Choices) -> Vec<(String, String)> {
    let owned = |&(value, words): &(&str, &str)| (value.to_string(), words.to_string());
    choices.iter().map(owned).collect()
}

/// The file may use another spelling, or a machine's other name. Saving must not drop it.
fn with_values_in_use(
    mut options: Vec<(String, String)>,
    value: Option<&Value>,
) -> Vec<(String, String)> {
    for item in value.map(Value::items).unwrap_or_default() {
        let is_same = |option: &&mut (String, String)| option.0.eq_ignore_ascii_case(&item);
        match options.iter_mut().find(is_same) {
            Some((option, _)) => *option = item,
            None => options.push((item.clone(), item)),
        }
    }
    options
}

pub fn where_paths_may_lie(settings: &Settings) -> String {
    let roots = settings.folder_roots.iter();
    let roots: Vec<String> = roots.map(|root| root.display().to_string()).collect();
    if roots.is_empty() {
        return "This installation lets no folder or file be set in the console.".into();
    }
    format!("On the server, under {}.", roots.join(" or "))
}
