//! The audit log: who did what, and when.

use maud::{Markup, html};

use super::frame::{AUDIT, admin_page};
use crate::app::admin::audit_log::{AuditEntries, AuditPage, ListAuditChoices, MOST_PLANS};
use crate::qa::verdict::sentence;
use crate::store::format::AuditEntry;
use crate::web::parts::filters::{BEFORE, Filters};
use crate::web::parts::{Fields, linked_text, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::audit_row;

const FIELDS: [&str; 5] = ["about", "by", "action", "from", "to"];
const COLUMNS: [&str; 5] = ["When", "Who", "Action", "Of", "Detail"];

/// Which entries the visit asks for.
pub fn query(visit: &Visit) -> Result<AuditPage, Problem> {
    let form = &visit.form;
    Ok(AuditPage {
        by: form.optional("by"),
        action: form.optional("action"),
        days: form.days()?,
        about: form.optional("about"),
        before: form.optional(BEFORE),
    })
}

pub fn page(visit: &Visit) -> Answer {
    let filters = Filters {
        visit,
        path: AUDIT,
        names: &FIELDS,
    };
    let entries = match query(visit) {
        Ok(query) => list(&filters, &visit.run(query)?),
        Err(problem) => html! { p.message.refusal role="alert" { (sentence(&problem.why)) } },
    };
    let content = html! { (filter_form(&filters)?) div #audit { (entries) } };
    admin_page(visit, "Audit log", content)
}

fn filter_form(filters: &Filters) -> Result<Markup, Problem> {
    let visit = filters.visit;
    let choices = visit.run(ListAuditChoices)?;
    let options = |names: Vec<String>| names.into_iter().map(|name| (name.clone(), name)).collect();
    let fields = Fields::new(visit, AUDIT);
    let is_filtered = FIELDS
        .iter()
        .any(|name| visit.form.optional(name).is_some());
    Ok(html! {
        form.filters method="get" action=(AUDIT) role="search" {
            (fields.text("Patient, plan or model", "about", visit.form.as_typed("about")))
            (filters.choice("Who", "by", options(choices.people)))
            (filters.choice("Action", "action", options(choices.actions)))
            (filters.days())
            button { "Filter" }
            @if is_filtered { a href=(AUDIT) { "Clear" } }
        }
    })
}

fn list(filters: &Filters, page: &AuditEntries) -> Markup {
    html! {
        @if page.too_broad {
            p.message {
                "Many plans match, and no more than " (MOST_PLANS) " were looked at. Type more."
            }
        }
        @if !page.entries.is_empty() {
            (table(&COLUMNS, html! { @for entry in &page.entries { (row(filters.visit, entry)) } }))
        } @else if page.older.is_some() {
            p { "None so far. There may be some among the older entries." }
        } @else {
            p { "No entry matches." }
        }
        (filters.paging("entries", page.older.as_deref()))
    }
}

fn row(visit: &Visit, entry: &AuditEntry) -> Markup {
    let [when, who, action, subject, detail] = audit_row(entry);
    html! {
        tr {
            td.nowrap { (when) }
            td { (who) }
            td { (action) }
            td { (linked_text(visit, &subject)) }
            td.detail { (linked_text(visit, &detail)) }
        }
    }
}
