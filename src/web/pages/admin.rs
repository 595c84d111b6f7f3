//! The node's peers, machines and queues. The settings file stays the one source, so nothing is edited here.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::app::admin::{AuditPage, NodeState, NodeStatus};
use crate::app::outbox::{WasFolderUsed, advice_for_removed};
use crate::app::users::ListUsers;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::net::destinations::{Courier, make_folder};
use crate::store::{Delivery, DeliveryState};
use crate::system::settings::{Route, Settings};
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};
use crate::words;

/// For each destination, so that one long queue hides no other.
const DELIVERIES_SHOWN: usize = 20;

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Some(
        items
            .into_iter()
            .map(|item| item.to_string())
            .collect::<Vec<_>>()
            .join(", "),
    )
    .filter(|list| !list.is_empty())
    .unwrap_or("all".into())
}

fn for_destination<'a>(deliveries: &'a [Delivery], name: &str) -> Vec<&'a Delivery> {
    deliveries
        .iter()
        .filter(|delivery| delivery.destination == name)
        .collect()
}

fn destination_names<'a>(deliveries: impl IntoIterator<Item = &'a Delivery>) -> BTreeSet<&'a str> {
    deliveries
        .into_iter()
        .map(|delivery| delivery.destination.as_str())
        .collect()
}

fn delivery_row(visit: &Visit, delivery: &Delivery) -> Markup {
    let resend = html! { button name="destination" value=(delivery.destination) { "Send again" } };
    let can_be_sent_again = delivery.state == DeliveryState::Failed
        && visit
            .app
            .ops
            .settings()
            .destination(&delivery.destination)
            .is_some();
    html! {
        tr {
            td { (frame::plan_link(delivery.plan)) @if delivery.is_correction { " (corrects an all-clear)" } }
            td { (delivery.destination) }
            td { (delivery.format) }
            td.nowrap { (to_the_minute(delivery.queued_at)) }
            td { (delivery.attempts) }
            td { (delivery.detail) }
            td { @if can_be_sent_again { (visit.form(&format!("/plans/{}/resend", delivery.plan), resend)) } }
        }
    }
}

fn deliveries(visit: &Visit, heading: &str, deliveries: &[Delivery]) -> Markup {
    let rows = html! {
        @for name in destination_names(deliveries) {
            @let queue = for_destination(deliveries, name);
            @for delivery in queue.iter().take(DELIVERIES_SHOWN) { (delivery_row(visit, delivery)) }
            @if queue.len() > DELIVERIES_SHOWN {
                tr { td colspan="7" {
                    "And " (queue.len() - DELIVERIES_SHOWN) " more for " (name) ": see " code { "psqa deliveries list" }
                } }
            }
        }
    };
    let columns = [
        heading,
        "Destination",
        "Format",
        "Queued",
        "Attempts",
        "Last error",
        "",
    ];
    html! { @if !deliveries.is_empty() { (frame::table(&columns, rows)) } }
}

/// How many reports wait for this destination, and why.
fn backlog(node: &NodeState, name: &str) -> String {
    let (pending, failed) = (
        for_destination(&node.pending, name),
        for_destination(&node.failed, name),
    );
    if pending.is_empty() && failed.is_empty() {
        return "Nothing is waiting".into();
    }
    let counts = format!("{} pending, {} failed", pending.len(), failed.len());
    match pending.iter().find(|delivery| !delivery.detail.is_empty()) {
        Some(tried) => format!("{counts}: {}", tried.detail),
        None => counts,
    }
}

fn removed_destinations(node: &NodeState, settings: &Settings) -> Markup {
    html! {
        @for name in destination_names(node.pending.iter().chain(&node.failed)) {
            @if settings.destination(name).is_none() {
                p.message.refusal {
                    "Reports are waiting for " (name) ", which is no longer in the settings. "
                    (advice_for_removed(name)) "."
                }
            }
        }
    }
}

fn clinic(settings: &Settings) -> [Block; 4] {
    let machines = settings.clinic.machines.iter().map(|machine| {
        let limits = machine.profile;
        let speeds = format!(
            "{} deg/s, {} mm/s, {} MU/min ({} FFF)",
            limits.gantry_speed_deg_per_s,
            limits.leaf_speed_mm_per_s,
            limits.dose_rate_mu_per_min,
            limits.fff_dose_rate_mu_per_min
        );
        [
            machine.name.clone(),
            machine.aliases.join(", "),
            limits.name.to_string(),
            speeds,
            machine.qa_device.clone().unwrap_or_default(),
        ]
    });
    let criteria = settings.clinic.criteria.iter().map(|own| {
        [
            own.criterion.in_full(),
            format!("{}%", own.action_limit.0),
            listed(&own.machines),
        ]
    });
    let rules: Vec<&str> = settings
        .clinic
        .always_measure
        .iter()
        .map(|rule| rule.name.as_str())
        .collect();
    [
        Block::Heading("Machines and criteria".into()),
        Block::table(
            ["Machine", "Aliases", "Profile", "Limits", "QA device"],
            machines,
        ),
        Block::table(["Criterion", "Action limit", "Machines"], criteria),
        Block::facts([
            (
                "Random sample",
                crate::formats::report::numbers::percent(settings.clinic.sample_share),
            ),
            (
                "Always measured",
                if rules.is_empty() {
                    "no rule".into()
                } else {
                    rules.join(", ")
                },
            ),
        ]),
    ]
}

pub fn page(visit: &Visit) -> Answer {
    let (node, settings) = (visit.run(NodeStatus)?, visit.app.ops.settings());
    let destinations = html! { @for own in &settings.destinations { tr {
        td { (own.name) } td { (backlog(&node, &own.name)) } td { (own.route) } td { (listed(&own.formats)) } td { (listed(&own.machines)) } td { (listed(own.verdicts.iter().map(|verdict| verdict.as_str()))) }
        td { (visit.form("/admin/echo", html! { button name="destination" value=(own.name) { "Echo" } })) }
    } } };
    let refusals = html! { @for own in &node.recent.refusals { tr { td.nowrap { (to_the_minute(own.at)) } td { (own.ae_title) } td { (own.address) } td { pre { (own.advice) } } } } };
    let senders = settings.senders.iter().map(|sender| {
        [
            sender.ae_title.to_string(),
            listed(sender.from.iter().map(|subnet| subnet.0)),
        ]
    });
    let accounts = visit.run(ListUsers)?.into_iter().map(|own| {
        [
            own.name,
            own.role.as_str().into(),
            if own.has_token { "yes" } else { "no" }.into(),
        ]
    });
    let content = html! {
        h1 { "Admin" }
        @if let Some(problem) = &node.recent.settings_problem { p.message.refusal { (problem) } }
        p { (settings.node.ae_title) " listens on " (settings.node.listen) ". To change anything here, edit " code { (settings.path.display()) } "; the node reloads it within seconds." }
        p { a href="/admin/audit" { "Audit log" } }
        h2 { "Queue and deliveries" }
        p { (node.queued_plans) " plans are queued, " (node.pending.len()) " deliveries are pending and " (node.failed.len()) " have failed. The disk has " (format!("{:.1}", node.free_bytes as f64 / 1e9)) " GB free." }
        (removed_destinations(&node, &settings))
        (deliveries(visit, "Failed", &node.failed))
        (deliveries(visit, "Pending", &node.pending))
        h2 { "Destinations" }
        (frame::table(&["Name", "Queue", "Where", "Formats", "Machines", "Verdicts", ""], destinations))
        h2 { "Senders" }
        (blocks(&[Block::table(["AE title", "From"], senders)])?)
        @if node.recent.refusals.is_empty() { p { "No sender has been refused since the node started." } } @else { (frame::table(&["Refused", "AE title", "Address", "Why, and what to do"], refusals)) }
        (blocks(&clinic(&settings))?)
        (blocks(&[Block::Heading("Accounts".into()), Block::table(["Name", "Role", "API token"], accounts)])?)
    };
    visit.show("/admin", "Admin", content)
}

pub fn audit(visit: &Visit) -> Answer {
    let page = visit.run(AuditPage(visit.filled("before")))?;
    let content = html! {
        h1 { "Audit log" }
        div.audit { (blocks(&[words::audit_table(&page.entries)])?) }
        @if let Some(older) = page.older { p { a href={"/admin/audit?before=" (older)} { "Older entries" } } }
    };
    visit.show("/admin", "Audit log", content)
}

/// Only a destination in the settings can be asked, never an address from the form.
pub fn echo(visit: &Visit) -> Answer {
    let settings = visit.app.ops.settings();
    let destination = settings
        .destination(visit.raw("destination"))
        .ok_or("there is no such destination".to_string())?;
    if let Route::Folder(folder) = &destination.route
        && !visit.run(WasFolderUsed(folder.path.clone()))?
    {
        // If this fails, the probe says that the folder is missing.
        let _ = make_folder(&folder.path);
    }
    let probe = tokio::runtime::Handle::current()
        .block_on(Courier::new(&settings.node.ae_title, destination).probe());
    let (lines, works) = words::probe(&destination.name, probe);
    visit.then_show(
        "/admin",
        if works {
            Ok(lines)
        } else {
            Err(Problem::from(lines.join("\n")))
        },
    )
}
