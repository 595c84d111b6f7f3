//! Whether the node is doing its work: receiving, assessing, delivering and watching its inboxes.

use std::cmp::Reverse;

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use super::frame::admin_page;
use super::{backup, queues};
use crate::app::admin::queues::QueueState;
use crate::app::admin::{NodeOverview, Overview};
use crate::app::inboxes::InboxStatus;
use crate::domain::time::to_the_minute;
use crate::web::parts::{Tone, badge, refreshing, status, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::console::plain;
use crate::words::count;

pub const REFRESH: &str = "/admin/status";

/// Something that is wrong, in a few words.
struct Trouble {
    tone: Tone,
    words: String,
}

pub fn page(visit: &Visit) -> Answer {
    let content = html! {
        div #node { (refreshing(REFRESH, state(visit)?)) }
        h2 { "Backup" }
        (backup::form(visit))
    };
    admin_page(visit, "Status", content)
}

pub fn refresh(visit: &Visit) -> Answer {
    Ok(Html(state(visit)?.into_string()).into_response())
}

fn state(visit: &Visit) -> Result<Markup, Problem> {
    let node = visit.run(NodeOverview)?;
    Ok(html! {
        (headline(&node))
        @if let Some(problem) = &node.recent.settings_problem {
            p.message.refusal { (plain(problem)) }
        }
        (reception(visit, &node))

        h2 { "Destinations" }
        (queues::destinations(visit, &node.queues))
        p { a href="/settings/destinations" { "Add, change or test a destination" } }

        h2 { "Inboxes" }
        (inboxes(&node.inboxes))
        p { a href="/settings/inboxes" { "Add, change or test an inbox" } }
    })
}

/// The gravest trouble, with the others under it.
fn headline(node: &Overview) -> Markup {
    let mut troubles = troubles(node);
    troubles.sort_by_key(|trouble| Reverse(trouble.tone));
    let Some((gravest, others)) = troubles.split_first() else {
        return status(
            Tone::Good,
            "The node is running, and nothing is stuck",
            html! {},
        );
    };
    let others = html! { @for trouble in others { (trouble.words) ". " } };
    status(gravest.tone, &gravest.words, others)
}

fn troubles(node: &Overview) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    let mut add = |tone, words: String| troubles.push(Trouble { tone, words });
    if node.recent.disk_full_since.is_some() {
        add(Tone::Alarm, "The disk is full, so plans are refused".into());
    } else if node.is_disk_low {
        add(Tone::Attention, "The disk is nearly full".into());
    }
    for queue in &node.queues {
        let name = &queue.destination;
        let words = match queue.state() {
            QueueState::Empty | QueueState::Sending => continue,
            QueueState::Delayed => format!("Reports are not getting through to {name}"),
            QueueState::HasFailures => format!("Deliveries to {name} have failed"),
            QueueState::Stranded => format!("Reports wait for {name}, which is no longer set up"),
        };
        add(queues::tone_of(queue.state()), words);
    }
    if node.recent.settings_problem.is_some() {
        add(
            Tone::Attention,
            "The saved settings are not all in force".into(),
        );
    }
    for inbox in node.inboxes.iter().filter(|inbox| inbox.outage.is_some()) {
        add(
            Tone::Attention,
            format!("The inbox {} is out of reach", inbox.path),
        );
    }
    troubles
}

fn reception(visit: &Visit, node: &Overview) -> Markup {
    let settings = visit.settings();
    let refused = node.recent.refusals.len();
    html! {
        dl {
            dt { "Receives plans as" }
            dd { (settings.node.ae_title) " on " (settings.node.listen) }
            dt { "Senders" }
            dd {
                a href="/settings/senders" {
                    (count(settings.senders.len(), "sender", "senders")) " set up"
                    @if refused > 0 { ", " (refused) " refused" }
                }
            }
            dt { "Last plan" }
            dd { (node.last_plan_at.map_or("none yet".into(), to_the_minute)) }
            dt { "To be assessed" }
            dd { (count(node.queued_plans, "plan", "plans")) }
            dt { "Free on the disk" }
            dd { (disk_space(node.free_bytes)) }
        }
    }
}

fn disk_space(bytes: u64) -> String {
    let gigabytes = bytes as f64 / 1e9;
    match gigabytes {
        ..1.0 => format!("{:.0} MB", gigabytes * 1e3),
        ..10.0 => format!("{gigabytes:.1} GB"),
        _ => format!("{gigabytes:.0} GB"),
    }
}

fn inboxes(inboxes: &[InboxStatus]) -> Markup {
    if inboxes.is_empty() {
        return html! { p { "No folder is watched." } };
    }
    let rows = html! {
        @for inbox in inboxes {
            tr {
                td { (inbox.path) }
                td {
                    @if let Some(outage) = &inbox.outage {
                        (badge(Tone::Attention, "Out of reach"))
                        div.small {
                            "Since " (to_the_minute(outage.since)) ". "
                            (queues::problem_in_words(&outage.cause.to_string()))
                        }
                    } @else {
                        (badge(Tone::Neutral, "Watched"))
                    }
                }
                td { (inbox.unusable_files) }
            }
        }
    };
    table(&["Folder", "State", "Files that cannot be used"], rows)
}
