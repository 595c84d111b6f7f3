//! A list's filters, which lie in its address, and the links to its other pages.

use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::fields::Fields;
use crate::web::visit::Visit;

/// The field that says where a page of a list starts.
pub const BEFORE: &str = "before";

pub struct Filters<'a> {
    pub visit: &'a Visit,
    /// The list's page.
    pub path: &'static str,
    /// The fields of the query that its links keep.
    pub names: &'static [&'static str],
}

/// Empty values are left out.
pub fn address<'a>(path: &str, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let mut pairs = Vec::new();
    for (name, value) in fields {
        if !value.is_empty() {
            let value = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
            pairs.push(format!("{name}={}", value.replace("%5F", "_")));
        }
    }
    if pairs.is_empty() {
        return path.into();
    }
    format!("{path}?{}", pairs.join("&"))
}

impl Filters<'_> {
    /// The list's first page with the present filters, and one field set to a new value.
    pub fn link_with(&self, changed: &str, new_value: &str) -> String {
        let kept = self.fields().filter(|(name, _)| *name != changed);
        address(self.path, kept.chain([(changed, new_value)]))
    }

    /// Another route, with the filters and the page that are on show.
    pub fn same_at(&self, path: &str) -> String {
        let page = (BEFORE, self.visit.form.as_typed(BEFORE));
        address(path, self.fields().chain([page]))
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.names.iter();
        names.map(|&name| (name, self.visit.form.as_typed(name)))
    }

    /// A list to choose from, which begins with "Any". A value that came in the address is offered
    /// even if it is none of `options`, so that the form never hides a filter that is in force.
    pub fn choice(&self, label: &str, name: &str, mut options: Vec<(String, String)>) -> Markup {
        let chosen = self.visit.form.text(name);
        options.insert(0, (String::new(), "Any".into()));
        if options.iter().all(|(value, _)| *value != chosen) {
            options.push((chosen.clone(), chosen.clone()));
        }
        Fields::new(self.visit, "").select(label, name, &chosen, options)
    }

    /// The boxes for `Form::days`.
    pub fn days(&self) -> Markup {
        let fields = Fields::new(self.visit, "");
        html! {
            @for (label, name) in [("From", "from"), ("To", "to")] {
                // A browser's date box shows only one spelling.
                @let day = self.visit.form.day(name).ok().flatten();
                (fields.date(label, name, &day.map(|day| day.to_string()).unwrap_or_default()))
            }
        }
    }

    /// `things` is as in "plans", and `older` is where the next page starts.
    pub fn paging(&self, things: &str, older: Option<&str>) -> Markup {
        let is_first_page = self.visit.form.optional(BEFORE).is_none();
        html! {
            p.links {
                @if !is_first_page { a href=(self.link_with(BEFORE, "")) { "Newest " (things) } }
                @if let Some(older) = older {
                    a href=(self.link_with(BEFORE, older)) { "Older " (things) }
                }
            }
        }
    }
}
