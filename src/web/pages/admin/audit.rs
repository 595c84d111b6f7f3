//! The audit log: who did what, and when.

use maud::{Markup, html};

use super::frame::{AUDIT, admin_page};
use crate::app::admin::audit_log::{AuditEntries, AuditPage, ListAuditChoices, MOST_PLANS};
use crate::qa::verdict::sentence;
use crate::store::format::AuditEntry;
use crate::web::parts::filters::{BEFORE, Filters};
use crate::web::parts::{Fields, Tone, linked_text, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::{audit_row, count};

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
    let content = match query(visit) {
        Ok(query) => {
            let page = visit.run(query)?;
            html! { (headline(visit, &page)) (filter_form(&filters)?) (list(&filters, &page)) }
        }
        Err(problem) => html! {
            p.message.refusal role="alert" { (sentence(&problem.why)) }
            (filter_form(&filters)?)
        },
    };
    admin_page(visit, "Audit log", content)
}

fn is_filtered(visit: &Visit) -> bool {
    FIELDS
        .iter()
        .any(|name| visit.form.optional(name).is_some())
}

fn headline(visit: &Visit, page: &AuditEntries) -> Markup {
    let mut headline = match (page.entries.len(), is_filtered(visit)) {
        (0, _) => "No entry found".into(),
        (found, true) => count(found, "matching entry", "matching entries"),
        (found, false) => count(found, "entry", "entries"),
    };
    if page.older.is_some() {
        headline += " so far";
    }
    let detail = html! {
        @if page.too_broad {
            "Many plans match, and no more than " (MOST_PLANS) " were looked at. Type more. "
        }
        @if page.older.is_some() { "The older pages may have more. " }
        "No entry is ever removed. An erasure takes only the patient out of them."
    };
    let tone = if page.too_broad {
        Tone::Attention
    } else {
        Tone::Neutral
    };
    status(tone, &headline, detail)
}

fn filter_form(filters: &Filters) -> Result<Markup, Problem> {
    let visit = filters.visit;
    let choices = visit.run(ListAuditChoices)?;
    let options = |names: Vec<String>| names.into_iter().map(|name| (name.clone(), name)).collect();
    let fields = Fields::new(visit, AUDIT);
    Ok(html! {
        form.filters method="get" action=(AUDIT) role="search" {
            (fields.text("Patient, plan or model", "about", visit.form.as_typed("about")))
            (filters.choice("Who", "by", options(choices.people)))
            (filters.choice("Action", "action", options(choices.actions)))
            (filters.days())
            button { "Filter" }
            @if is_filtered(visit) { a href=(AUDIT) { "Clear" } }
        }
    })
}

fn list(filters: &Filters, page: &AuditEntries) -> Markup {
    let rows = html! { @for entry in &page.entries { (row(filters.visit, entry)) } };
    html! {
        @if !page.entries.is_empty() { div #audit { (table(&COLUMNS, rows)) } }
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
