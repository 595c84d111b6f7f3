//! Which waiting results the page shows. Its forms hand that on, so that the page comes back alike.

use maud::{Markup, html};

use crate::app::results::ListWaiting;
use crate::domain::time::Days;
use crate::store::format::WaitingResult;
use crate::web::pages::results::section_tabs::WAITING_PATH;
use crate::web::parts::filters::Filters;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

const FIELDS: [&str; 3] = ["search", "from", "to"];
const PAGE: &str = "page";

pub struct Filter<'a> {
    visit: &'a Visit,
    filters: Filters<'a>,
}

impl<'a> Filter<'a> {
    /// From the query, or from a form's [`Self::hidden_fields`].
    pub fn of(visit: &'a Visit) -> Self {
        let filters = Filters {
            visit,
            path: WAITING_PATH,
            names: &FIELDS,
        };
        Self { visit, filters }
    }

    pub fn is_set(&self) -> bool {
        let form = &self.visit.form;
        FIELDS.iter().any(|name| form.optional(name).is_some())
    }

    /// Counted from 1.
    pub fn page(&self) -> usize {
        self.visit.form.text(PAGE).parse().unwrap_or(1).max(1)
    }

    /// In the order of entry.
    pub fn found(&self) -> Result<Vec<WaitingResult>, Problem> {
        let mut waiting = self.visit.run(ListWaiting)?;
        self.apply(self.visit.form.days()?, &mut waiting);
        Ok(waiting)
    }

    pub fn apply(&self, days: Days, waiting: &mut Vec<WaitingResult>) {
        let search = self.visit.form.text("search").to_lowercase();
        waiting.retain(|result| {
            let row = &result.row;
            let texts = [
                &row.patient_id,
                &row.plan_label,
                &result.source,
                &result.id.short(),
            ];
            let text = texts.map(|text| text.to_lowercase()).join(" ");
            days.contains(result.day()) && search.split_whitespace().all(|word| text.contains(word))
        });
    }

    pub fn form(&self) -> Markup {
        let search = self.visit.form.as_typed("search");
        html! {
            form method="get" action=(WAITING_PATH) role="search" {
                label {
                    "Patient id, plan or file"
                    input #search type="search" name="search" value=(search) autocomplete="off";
                }
                (self.filters.days())
                button { "Find" }
                @if self.is_set() { a href=(WAITING_PATH) { "Show all" } }
            }
        }
    }

    pub fn hidden_fields(&self) -> Markup {
        html! {
            @for name in FIELDS.into_iter().chain([PAGE]) {
                input type="hidden" name=(name) value=(self.visit.form.as_typed(name));
            }
        }
    }

    /// Of the page on show.
    pub fn path(&self) -> String {
        self.filters.link_with(PAGE, self.visit.form.as_typed(PAGE))
    }

    /// Of the page with this number.
    pub fn link(&self, page: usize) -> String {
        self.filters.link_with(PAGE, &page.to_string())
    }

    /// Another route, for the same results.
    pub fn same_at(&self, path: &str) -> String {
        self.filters.same_at(path)
    }
}
