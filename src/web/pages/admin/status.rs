//! The node's queues, peers, machines and accounts, and the audit log. Nothing is edited here, so
//! that the settings file stays the one source.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tokio::runtime::Handle;

use crate::app::admin::audit_log::AuditPage;
use crate::app::admin::users::{Account, ListUsers};
use crate::app::admin::{NodeState, NodeStatus};
use crate::app::alerts::advice::move_or_drop;
use crate::app::outbox::WasFolderUsed;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::formats::report::numbers::percent;
use crate::net::destinations::{Courier, make_folder};
use crate::store::format::{Delivery, DeliveryState};
use crate::system::settings::{Route, Settings};
use crate::web::frame;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// For each destination, so that one long queue hides no other.
const DELIVERIES_SHOWN: usize = 20;

pub fn page(visit: &Visit) -> Answer {
    let node = visit.run(NodeStatus)?;
    let settings = visit.settings();
    let accounts = visit.run(ListUsers)?;
    let free_gb = format!("{:.1}", node.free_bytes as f64 / 1e9);

    let content = html! {
        h1 { "Admin" }
        @if let Some(problem) = &node.recent.settings_problem { p.message.refusal { (problem) } }
        p {
            (settings.node.ae_title) " listens on " (settings.node.listen)
            ". To change anything here, edit " code { (settings.path.display()) }
            "; the node reloads it within seconds."
        }
        p { a href="/admin/audit" { "Audit log" } }

        h2 { "Queue and deliveries" }
        p {
            (node.queued_plans) " plans are queued, "
            (node.pending.len()) " deliveries are pending and "
            (node.failed.len()) " have failed. The disk has " (free_gb) " GB free."
        }
        (removed_destinations(&node, &settings))
        (delivery_table(visit, "Failed", &node.failed))
        (delivery_table(visit, "Pending", &node.pending))

        h2 { "Destinations" }
        (destination_table(visit, &node, &settings))

        h2 { "Senders" }
        (blocks(&[sender_table(&settings)])?)
        (refused_senders(&node))

        (blocks(&machines_and_criteria(&settings.clinic))?)
        (blocks(&[Block::Heading("Accounts".into()), account_table(accounts)])?)
    };
    frame::page(visit, "/admin", "Admin", content)
}

/// A warning for each destination that has a queue, but has left the settings.
fn removed_destinations(node: &NodeState, settings: &Settings) -> Markup {
    html! {
        @for name in destination_names(node.pending.iter().chain(&node.failed)) {
            @if settings.destination(name).is_none() {
                p.message.refusal {
                    "Reports are waiting for " (name) ", which is no longer in the settings. "
                    (move_or_drop(name)) "."
                }
            }
        }
    }
}

fn destination_names<'a>(deliveries: impl IntoIterator<Item = &'a Delivery>) -> BTreeSet<&'a str> {
    deliveries
        .into_iter()
        .map(|delivery| delivery.destination.as_str())
        .collect()
}

fn for_destination<'a>(deliveries: &'a [Delivery], name: &str) -> Vec<&'a Delivery> {
    deliveries
        .iter()
        .filter(|delivery| delivery.destination == name)
        .collect()
}

fn delivery_table(visit: &Visit, heading: &str, deliveries: &[Delivery]) -> Markup {
    if deliveries.is_empty() {
        return html! {};
    }
    let header = [
        heading,
        "Destination",
        "Format",
        "Queued",
        "Attempts",
        "Last error",
        "",
    ];
    let rows = html! {
        @for name in destination_names(deliveries) {
            @let queue = for_destination(deliveries, name);
            @for delivery in queue.iter().take(DELIVERIES_SHOWN) { (delivery_row(visit, delivery)) }
            @if queue.len() > DELIVERIES_SHOWN {
                tr {
                    td colspan="7" {
                        "And " (queue.len() - DELIVERIES_SHOWN) " more for " (name)
                        ": see " code { "psqa deliveries list" }
                    }
                }
            }
        }
    };
    frame::table(&header, rows)
}

fn delivery_row(visit: &Visit, delivery: &Delivery) -> Markup {
    let destination = &delivery.destination;
    let can_be_sent_again = delivery.state == DeliveryState::Failed
        && visit.settings().destination(destination).is_some();
    let resend_path = format!("/plans/{}/resend", delivery.plan);
    let resend = html! { button name="destination" value=(destination) { "Send again" } };
    html! {
        tr {
            td {
                (frame::plan_link(delivery.plan))
                @if delivery.is_correction { " (corrects an all-clear)" }
            }
            td { (destination) }
            td { (delivery.format) }
            td.nowrap { (to_the_minute(delivery.queued_at)) }
            td { (delivery.attempts) }
            td { (delivery.detail) }
            td { @if can_be_sent_again { (frame::form(visit, &resend_path, resend)) } }
        }
    }
}

fn destination_table(visit: &Visit, node: &NodeState, settings: &Settings) -> Markup {
    let header = [
        "Name", "Queue", "Where", "Formats", "Machines", "Verdicts", "",
    ];
    let rows = html! {
        @for destination in &settings.destinations {
            @let verdicts = destination.verdicts.iter().map(|verdict| verdict.as_str());
            @let echo = html! { button name="destination" value=(destination.name) { "Echo" } };
            tr {
                td { (destination.name) }
                td { (backlog(node, &destination.name)) }
                td { (destination.route) }
                td { (list_or_all(&destination.formats)) }
                td { (list_or_all(&destination.machines)) }
                td { (list_or_all(verdicts)) }
                td { (frame::form(visit, "/admin/echo", echo)) }
            }
        }
    };
    frame::table(&header, rows)
}

/// How many reports wait for this destination, and why.
fn backlog(node: &NodeState, name: &str) -> String {
    let pending = for_destination(&node.pending, name);
    let failed = for_destination(&node.failed, name);
    if pending.is_empty() && failed.is_empty() {
        return "Nothing is waiting".into();
    }

    let counts = format!("{} pending, {} failed", pending.len(), failed.len());
    match pending.iter().find(|delivery| !delivery.detail.is_empty()) {
        Some(tried) => format!("{counts}: {}", tried.detail),
        None => counts,
    }
}

/// In the settings, an empty list restricts nothing.
fn list_or_all<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let list = items.join(", ");
    if list.is_empty() { "all".into() } else { list }
}

fn sender_table(settings: &Settings) -> Block {
    let rows = settings.senders.iter().map(|sender| {
        let subnets = sender.from.iter().map(|subnet| subnet.0);
        [sender.ae_title.to_string(), list_or_all(subnets)]
    });
    Block::table(["AE title", "From"], rows)
}

fn refused_senders(node: &NodeState) -> Markup {
    let refusals = &node.recent.refusals;
    if refusals.is_empty() {
        return html! { p { "No sender has been refused since the node started." } };
    }
    let header = ["Refused", "AE title", "Address", "Why, and what to do"];
    let rows = html! {
        @for refusal in refusals {
            tr {
                td.nowrap { (to_the_minute(refusal.at)) }
                td { (refusal.ae_title) }
                td { (refusal.address) }
                td { pre { (refusal.advice) } }
            }
        }
    };
    frame::table(&header, rows)
}

fn machines_and_criteria(clinic: &Clinic) -> [Block; 4] {
    [
        Block::Heading("Machines and criteria".into()),
        machine_table(clinic),
        criterion_table(clinic),
        Block::facts([
            ("Random sample", percent(clinic.sample_share)),
            ("Always measured", rule_names(clinic)),
        ]),
    ]
}

fn machine_table(clinic: &Clinic) -> Block {
    let header = ["Machine", "Aliases", "Profile", "Limits", "QA device"];
    let rows = clinic.machines.iter().map(|machine| {
        let profile = machine.profile;
        let limits = format!(
            "{} deg/s, {} mm/s, {} MU/min ({} FFF)",
            profile.gantry_speed_deg_per_s,
            profile.leaf_speed_mm_per_s,
            profile.dose_rate_mu_per_min,
            profile.fff_dose_rate_mu_per_min
        );
        [
            machine.name.to_string(),
            MachineName::join(&machine.aliases),
            profile.name.to_string(),
            limits,
            machine.qa_device.clone().unwrap_or_default().to_string(),
        ]
    });
    Block::table(header, rows)
}

fn criterion_table(clinic: &Clinic) -> Block {
    let rows = clinic.criteria.iter().map(|listed| {
        [
            listed.criterion.in_full(),
            format!("{}%", listed.action_limit.0),
            list_or_all(&listed.machines),
        ]
    });
    Block::table(["Criterion", "Action limit", "Machines"], rows)
}

fn rule_names(clinic: &Clinic) -> String {
    let rules = &clinic.always_measure;
    if rules.is_empty() {
        return "no rule".into();
    }
    let names: Vec<&str> = rules.iter().map(|rule| rule.name.as_str()).collect();
    names.join(", ")
}

fn account_table(accounts: Vec<Account>) -> Block {
    let rows = accounts.into_iter().map(|account| {
        let has_token = if account.has_token { "yes" } else { "no" };
        [account.name, account.role.as_str().into(), has_token.into()]
    });
    Block::table(["Name", "Role", "API token"], rows)
}

pub fn audit(visit: &Visit) -> Answer {
    let page = visit.run(AuditPage(visit.form.optional("before")))?;
    let content = html! {
        h1 { "Audit log" }
        div.audit { (blocks(&[words::audit_table(&page.entries)])?) }
        @if let Some(older) = page.older {
            p { a href={"/admin/audit?before=" (older)} { "Older entries" } }
        }
    };
    frame::page(visit, "/admin", "Audit log", content)
}

/// Tests a destination. Only one in the settings can be asked, never an address from the form.
pub fn echo(visit: &Visit) -> Answer {
    let settings = visit.settings();
    let Some(destination) = settings.destination(visit.form.as_typed("destination")) else {
        return Err(Problem::bad_request("there is no such destination"));
    };
    if let Route::Folder(folder) = &destination.route
        && !visit.run(WasFolderUsed(folder.path.clone()))?
    {
        // If this fails, the probe says that the folder is missing.
        let _ = make_folder(&folder.path);
    }

    let mut courier = Courier::new(&settings.node.ae_title, destination);
    let probe = Handle::current().block_on(courier.probe());
    let (lines, works) = words::probe(&destination.name, probe);
    let outcome = if works {
        Ok(lines)
    } else {
        Err(Problem::bad_request(lines.join("\n")))
    };
    visit.then_show("/admin", outcome)
}
