//! What asks for attention on a page of the settings, with the means to settle it.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::clinic::{MACHINES, PROFILES};
use super::page::Page;
use super::peers::SENDERS;
use crate::app::admin::settings::{LetIn, UnlistedMachine, unlisted_machines};
use crate::app::outbox::ListUndelivered;
use crate::app::{RefusedSender, inboxes};
use crate::domain::plan::ProfileName;
use crate::domain::time::to_the_minute;
use crate::qa::verdict::sentence;
use crate::system::settings::editing::Section;
use crate::web::frame;
use crate::web::parts::{Fields, record_link, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

pub const LET_IN: &str = "/settings/senders/let-in";

pub struct Notice {
    pub headline: String,
    pub detail: Markup,
}

pub fn notice(visit: &Visit, page: &Page) -> Result<Option<Notice>, Problem> {
    match page.section {
        Section::Senders => Ok(refused_workstations(visit)),
        Section::Destinations => undelivered_reports(visit),
        Section::Inboxes => inboxes_out_of_reach(visit),
        Section::Machines => machines_in_plans(visit),
        _ => Ok(None),
    }
}

fn refused_workstations(visit: &Visit) -> Option<Notice> {
    let refusals = visit.console.app.recent().refusals.clone();
    if refusals.is_empty() {
        return None;
    }
    let rows = html! { @for refusal in &refusals { (refused_row(visit, refusal)) } };
    Some(Notice {
        headline: format!(
            "Refused {}",
            words::count(refusals.len(), "workstation", "workstations")
        ),
        detail: table(&["AE title", "Address", "Last tried", "Why", ""], rows),
    })
}

fn refused_row(visit: &Visit, refusal: &RefusedSender) -> Markup {
    let senders = &visit.settings().senders;
    let mut titles = senders.iter().map(|sender| sender.ae_title.as_str());
    let why = if !refusal.is_unlisted {
        sentence(&refusal.advice)
    } else if titles.any(|title| title == refusal.ae_title) {
        "A known title, from a new address.".into()
    } else {
        "It is not a known sender.".into()
    };
    let button = html! {
        input type="hidden" name="ae_title" value=(refusal.ae_title);
        input type="hidden" name="address" value=(refusal.address);
        button.let-in aria-label={"Let in " (refusal.ae_title) " at " (refusal.address)} {
            "Let in"
        }
    };
    html! {
        tr {
            td { (refusal.ae_title) }
            td { (refusal.address) }
            td.nowrap { (to_the_minute(refusal.at)) }
            td { (why) }
            td { @if refusal.is_unlisted { (frame::form(visit, LET_IN, button)) } }
        }
    }
}

pub fn let_in(visit: &Visit) -> Answer {
    let ae_title = visit.form.text("ae_title");
    let Ok(address) = visit.form.text("address").parse() else {
        return Err(Problem::bad_request("that is not an IP address"));
    };
    let done = format!("{ae_title} may now send from {address}. Export the plan again.");
    let outcome = visit.run(LetIn {
        ae_title,
        address,
        by: visit.by(),
    });
    visit.then_show(SENDERS.paths.list, outcome.map(|()| vec![done]))
}

fn undelivered_reports(visit: &Visit) -> Result<Option<Notice>, Problem> {
    let mut troubled = visit.run(ListUndelivered)?;
    // A report that has not been tried yet is no trouble.
    troubled.retain(|delivery| !delivery.detail.is_empty());
    let names: BTreeSet<&str> = troubled.iter().map(|it| it.destination.as_str()).collect();
    if names.is_empty() {
        return Ok(None);
    }
    Ok(Some(Notice {
        headline: format!(
            "Reports have not reached {}",
            Vec::from_iter(names).join(", ")
        ),
        detail: html! { p { a href="/admin" { "See the deliveries, and why they wait" } } },
    }))
}

fn inboxes_out_of_reach(visit: &Visit) -> Result<Option<Notice>, Problem> {
    let statuses = inboxes::statuses(visit.store(), &visit.settings().inboxes)?;
    let outages: Vec<String> = statuses.iter().filter_map(words::inboxes::outage).collect();
    if outages.is_empty() {
        return Ok(None);
    }
    Ok(Some(Notice {
        headline: "Not every inbox can be read".into(),
        detail: html! { @for outage in outages { p { (outage) } } },
    }))
}

fn machines_in_plans(visit: &Visit) -> Result<Option<Notice>, Problem> {
    let machines = unlisted_machines(visit.store(), &visit.settings().clinic)?;
    if machines.is_empty() {
        return Ok(None);
    }
    let count = words::count(machines.len(), "machine", "machines");
    Ok(Some(Notice {
        headline: format!("Plans name {count} that the settings lack"),
        detail: html! {
            div.cards { @for machine in &machines { (machine_offer(visit, machine)) } }
            p.hint {
                "If one is only another name of a listed machine, add it to that one's other "
                "names. Plans that have arrived keep their reports until they are reassessed."
            }
        },
    }))
}

fn machine_offer(visit: &Visit, machine: &UnlistedMachine) -> Markup {
    let form = Fields::new(visit, MACHINES.paths.edit);
    let guess = machine.profile.unwrap_or(ProfileName::Generic);
    let offer = html! {
        input type="hidden" name="name" value=(machine.name);
        (form.select("Type", "profile", guess.as_str(), PROFILES.iter().copied()))
        button.add-machine aria-label={"Add " (machine.name)} { "Add" }
    };
    html! {
        section.card.offer {
            h2 { (machine.name) }
            p { "Last named by " (record_link(&machine.newest_plan)) }
            (form.form(offer))
        }
    }
}
