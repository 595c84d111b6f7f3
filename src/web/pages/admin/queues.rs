//! The destinations on the status page, each with its state and what waits for it.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::deliveries::{DROP, MOVE, RESEND, form};
use crate::app::admin::queues::{Queue, QueueState};
use crate::domain::plan::PlanId;
use crate::domain::time::to_the_minute;
use crate::qa::verdict::sentence;
use crate::store::format::Delivery;
use crate::web::parts::{Fields, Tone, badge, plan_link, table};
use crate::web::visit::Visit;
use crate::words::console::plain;
use crate::words::deliveries::in_plain_words;

const FAILED_SHOWN: usize = 20;

pub fn tone_of(state: QueueState) -> Tone {
    match state {
        QueueState::Empty | QueueState::Sending => Tone::Neutral,
        QueueState::Delayed => Tone::Attention,
        QueueState::HasFailures | QueueState::Stranded => Tone::Alarm,
    }
}

pub fn problem_in_words(problem: &str) -> String {
    sentence(&in_plain_words(&plain(problem)))
}

pub fn destinations(visit: &Visit, queues: &[Queue]) -> Markup {
    let rows = html! { @for queue in queues { (destination_row(visit, queue)) } };
    let mut troubled = Vec::from_iter(queues);
    troubled.retain(|queue| queue.state() > QueueState::Sending);
    troubled.sort_by_key(|queue| Reverse(queue.state()));
    html! {
        @if queues.is_empty() {
            p { "No destination is set up, so reports are only kept here." }
        } @else {
            (table(&["Destination", "State", "Waiting", "Failed"], rows))
        }
        @for queue in troubled { (backlog(visit, queue)) }
    }
}

fn destination_row(visit: &Visit, queue: &Queue) -> Markup {
    let settings = visit.settings();
    let state = match queue.state() {
        QueueState::Empty => "Nothing waiting",
        QueueState::Sending => "Sending",
        QueueState::Delayed => "Not getting through",
        QueueState::HasFailures => "Deliveries failed",
        QueueState::Stranded => "No longer set up",
    };
    html! {
        tr {
            td {
                strong { (queue.destination) }
                @if let Some(destination) = settings.destination(&queue.destination) {
                    div.small { (destination.route) }
                }
            }
            td {
                (badge(tone_of(queue.state()), state))
                @if let Some(cause) = queue.cause_of_delay() && !queue.is_stranded {
                    div.small { (problem_in_words(cause)) }
                }
            }
            td {
                (queue.pending)
                @if let Some(since) = queue.waiting_since() {
                    div.small.nowrap { "since " (to_the_minute(since)) }
                }
            }
            td { (queue.failed.len()) }
        }
    }
}

fn backlog(visit: &Visit, queue: &Queue) -> Markup {
    let name = &queue.destination;
    html! {
        @if queue.is_stranded {
            h3 { "Left behind for " (name) }
            (ways_out(visit, name))
        }
        @if !queue.failed.is_empty() {
            h3 { "Failed for " (name) }
            (failures(visit, queue))
        }
        @if queue.pending > 0 {
            @if !queue.is_stranded {
                h3 { "Waiting for " (name) }
                p.small { "The node keeps trying by itself, and nothing is lost meanwhile." }
            }
            (waiting(visit, queue))
        }
    }
}

fn ways_out(visit: &Visit, name: &str) -> Markup {
    let settings = visit.settings();
    let mut others = vec![("", "Choose one")];
    for destination in &settings.destinations {
        others.push((&destination.name, &destination.name));
    }
    let move_fields = |fields: &Fields| {
        html! { (fields.select("Move it all to", "to", "", others)) button { "Move…" } }
    };
    html! {
        p {
            "It was renamed or removed. Move its queue to the destination that took its place, or \
             drop it."
        }
        @if !settings.destinations.is_empty() { (form(visit, MOVE, name, None, move_fields)) }
        (drop_form(visit, name, None))
    }
}

fn drop_form(visit: &Visit, destination: &str, plan: Option<PlanId>) -> Markup {
    form(visit, DROP, destination, plan, |fields| {
        html! {
            details open[fields.is_back()] {
                summary { @if plan.is_some() { "Drop it" } @else { "Drop it all" } }
                div.fields { (fields.text("Reason", "why", "").required()) button { "Drop…" } }
            }
        }
    })
}

fn failures(visit: &Visit, queue: &Queue) -> Markup {
    let name = &queue.destination;
    let resend =
        |plan, words: &str| form(visit, RESEND, name, plan, |_| html! { button { (words) } });
    let rows = html! {
        @for delivery in queue.failed.iter().take(FAILED_SHOWN) {
            tr {
                (what_and_when(visit, delivery))
                td.why { (problem_in_words(&delivery.detail)) }
                td {
                    @if !queue.is_stranded {
                        (resend(Some(delivery.plan), "Send again"))
                        (drop_form(visit, name, Some(delivery.plan)))
                    }
                }
            }
        }
    };
    html! {
        @if !queue.is_stranded {
            p.small { "These are not tried again until you have mended the cause and say so." }
        }
        (table(&["Plan", "Document", "Queued", "Why", ""], rows))
        (cut_off(FAILED_SHOWN, queue.failed.len()))
        @if !queue.is_stranded && queue.failed.len() > 1 { (resend(None, "Send all again")) }
    }
}

fn waiting(visit: &Visit, queue: &Queue) -> Markup {
    let rows = html! {
        @for delivery in &queue.next {
            tr { (what_and_when(visit, delivery)) td { (delivery.attempts) } }
        }
    };
    html! {
        (table(&["Plan", "Document", "Queued", "Attempts"], rows))
        (cut_off(queue.next.len(), queue.pending))
    }
}

fn what_and_when(visit: &Visit, delivery: &Delivery) -> Markup {
    html! {
        td {
            (plan_link(visit, delivery.plan))
            @if delivery.is_correction { " " (badge(Tone::Alarm, "Corrects an all-clear")) }
        }
        td.nowrap { (delivery.kind) " (" (delivery.format) ")" }
        td.nowrap { (to_the_minute(delivery.queued_at)) }
    }
}

fn cut_off(shown: usize, all: usize) -> Markup {
    html! { @if all > shown { p.small { "These are the first " (shown) " of " (all) "." } } }
}
