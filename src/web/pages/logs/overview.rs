//! The page of logs: what has deviated, what has not been seen, and what could not be checked.

use maud::{Markup, html};

use super::section::tone_of;
use crate::app::logs::{ListLogs, LoggedPlan, LogsOverview, WATCHED_DAYS};
use crate::domain::time::to_the_minute;
use crate::formats::report::logs::{LIMITS, first_reason, progress};
use crate::store::format::logs::UnmatchedLog;
use crate::web::frame;
use crate::web::parts::{Tone, badge, plan_link, status, table};
use crate::web::problem::Answer;
use crate::web::visit::Visit;
use crate::words::{count, logs as words};

/// A deviation of the last so many days sets the page's status.
const RECENT_DAYS: i64 = 14;

pub fn page(visit: &Visit) -> Answer {
    let overview = visit.run(ListLogs)?;
    let content = html! {
        h1 { "Trajectory logs" }
        (standing(visit, &overview))
        @if !overview.deviations.is_empty() { (deviations(visit, &overview.deviations)) }
        @if !overview.machines.is_empty() { (unseen(visit, &overview.unseen)) }
        @if !overview.unmatched.is_empty() { (unmatched(&overview.unmatched)) }
        p.small { (LIMITS) }
    };
    frame::page(visit, "/logs", "Trajectory logs", content)
}

fn standing(visit: &Visit, overview: &LogsOverview) -> Markup {
    let is_recent = |plan: &&LoggedPlan| {
        let mut stamps = plan.deliveries.deviation_stamps();
        stamps.any(|stamp| (visit.now - stamp.at).num_days() < RECENT_DAYS)
    };
    let recent = overview.deviations.iter().filter(is_recent).count();
    let machines = html! { @for line in words::machines(overview) { (line) " " } };

    if recent > 0 {
        let plans = count(recent, "plan", "plans");
        let headline = format!("{plans} deviated in the last {RECENT_DAYS} days");
        status(Tone::Alarm, &headline, machines)
    } else if overview.machines.is_empty() {
        let advice = html! {
            "To have deliveries checked, an admin adds the folder of a TrueBeam's logs as an \
             inbox, in the " a href="/settings" { "settings" } "."
        };
        status(
            Tone::Neutral,
            "No log of a stored plan has come yet",
            advice,
        )
    } else if !overview.unseen.is_empty() {
        let plans = count(overview.unseen.len(), "cleared plan", "cleared plans");
        let headline = format!("The first fraction of {plans} has not been seen");
        status(Tone::Attention, &headline, machines)
    } else {
        let headline = format!("No plan has deviated in the last {RECENT_DAYS} days");
        status(Tone::Good, &headline, machines)
    }
}

fn deviations(visit: &Visit, plans: &[LoggedPlan]) -> Markup {
    let rows = html! {
        @for plan in plans {
            tr {
                td { (plan_link(visit, plan.id)) }
                td { (plan.machine) }
                td.nowrap { (last_found(plan)) }
                td { (first_reason(&plan.deliveries)) }
            }
        }
    };
    html! {
        h2 #deviations { "Deviations" }
        (table(&["Plan", "Machine", "Last found", "What"], rows))
    }
}

fn last_found(plan: &LoggedPlan) -> String {
    let times = plan.deliveries.deviation_stamps().map(|stamp| stamp.at);
    times.max().map(to_the_minute).unwrap_or_default()
}

fn unseen(visit: &Visit, plans: &[LoggedPlan]) -> Markup {
    let rows = html! {
        @for plan in plans {
            tr {
                td { (plan_link(visit, plan.id)) }
                td { (plan.machine) }
                td.nowrap { (plan.received_at.date_naive()) }
                td { (progress(&plan.deliveries)) }
            }
        }
    };
    html! {
        h2 #unseen { "Cleared plans whose first fraction has not been seen" }
        @if plans.is_empty() {
            p { "There are none from the last " (WATCHED_DAYS) " days." }
        } @else {
            p {
                "If one of these is being treated, its logs are lost, or the machine has another \
                 plan. A plan leaves this list after " (WATCHED_DAYS) " days."
            }
            (table(&["Plan", "Machine", "Cleared", "So far"], rows))
        }
    }
}

fn unmatched(logs: &[UnmatchedLog]) -> Markup {
    let rows = html! {
        @for log in logs {
            tr {
                td.nowrap { (to_the_minute(log.received_at)) }
                td { code { (log.file) } }
                td { (badge(tone_of(log.outcome), log.outcome.in_words())) }
                td { (log.reasons.join(" ")) }
            }
        }
    };
    html! {
        h2 #unmatched { "Latest logs that have no plan, or cannot be read" }
        p {
            "The machine's own checks, and plans that were never sent here, end up in this list. \
             If a plan is sent later, its first fraction is checked then."
        }
        (table(&["Came", "File", "Outcome", "Why"], rows))
    }
}
