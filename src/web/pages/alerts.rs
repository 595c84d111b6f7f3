//! The open alerts, each with a link to where it is dealt with, and acknowledging them.

use axum::response::{Html, IntoResponse};
use maud::{Markup, html};

use crate::app::alerts::{Acknowledge, open_alerts};
use crate::domain::time::to_the_minute;
use crate::store::format::Role::{self, Admin, Physicist, Viewer};
use crate::store::format::{Alert, AlertKind};
use crate::web::parts::{Fields, Question, Tone, linked_text, refreshing, status};
use crate::web::problem::{Answer, Problem};
use crate::web::route::{self, Route, action, refresh};
use crate::web::visit::Visit;
use crate::web::{frame, navigation};
use crate::words::count;

const PAGE: &str = "/alerts";
const ACKNOWLEDGE: &str = "/alerts/acknowledge";
/// With their links, more would make the page slow.
const MOST_SHOWN: usize = 100;

/// A page on which some kinds of alert are dealt with.
struct Remedy {
    kinds: &'static [AlertKind],
    path: &'static str,
    name: &'static str,
    role: Role,
}

const REMEDIES: [Remedy; 5] = [
    Remedy {
        kinds: &[
            AlertKind::CorrectionUndelivered,
            AlertKind::DeliveryFailed,
            AlertKind::DeliveryStuck,
            AlertKind::DiskFilling,
            AlertKind::DiskFull,
            AlertKind::InboxGone,
        ],
        path: "/admin",
        name: "The node's state",
        role: Admin,
    },
    Remedy {
        kinds: &[
            AlertKind::RestartNeeded,
            AlertKind::SettingsRefused,
            AlertKind::SettingsStopClearing,
        ],
        path: "/settings",
        name: "Settings",
        role: Physicist,
    },
    Remedy {
        kinds: &[
            AlertKind::InboxFileUnusable,
            AlertKind::InboxRemark,
            AlertKind::WaitingFailure,
        ],
        path: "/results/waiting",
        name: "Waiting results",
        role: Viewer,
    },
    Remedy {
        kinds: &[
            AlertKind::MachineInShadow,
            AlertKind::MissedFailure,
            AlertKind::ModelSuspended,
            AlertKind::UnfamiliarPlans,
        ],
        path: "/models",
        name: "Models",
        role: Viewer,
    },
    Remedy {
        kinds: &[
            AlertKind::DeliveryDeviated,
            AlertKind::LogNotChecked,
            AlertKind::ReplacedPlanDelivered,
        ],
        path: "/logs",
        name: "Trajectory logs",
        role: Viewer,
    },
];

pub fn routes() -> Vec<Route> {
    vec![
        route::page(PAGE, Viewer, page),
        refresh("/alerts/rows", Viewer, |visit| {
            Ok(Html(listing(visit)?.0).into_response())
        }),
        refresh("/alerts/badge", Viewer, |visit| {
            Ok(Html(navigation::alerts_badge(visit)?.0).into_response())
        }),
        action(ACKNOWLEDGE, Physicist, acknowledge),
    ]
}

fn page(visit: &Visit) -> Answer {
    let content = html! {
        h1 { "Alerts" }
        (refreshing("/alerts/rows", listing(visit)?))
    };
    frame::page(visit, PAGE, "Alerts", content)
}

fn listing(visit: &Visit) -> Result<Markup, Problem> {
    let alerts = open_alerts(visit.store())?;
    if alerts.is_empty() {
        return Ok(status(Tone::Good, "No alert is open", html! {}));
    }

    let headline = count(alerts.len(), "alert needs a person", "alerts need a person");
    let detail = html! {
        "Acknowledging an alert closes it under your name. It does not mend the cause."
        @if alerts.len() > MOST_SHOWN { " These are the newest " (MOST_SHOWN) "." }
    };
    let fields = Fields::new(visit, ACKNOWLEDGE);
    let cards = html! {
        @for alert in alerts.iter().rev().take(MOST_SHOWN) { (card(visit, &fields, alert)) }
    };
    Ok(html! {
        (status(Tone::Alarm, &headline, detail))
        @if visit.may_act() {
            (fields.form(html! {
                (cards)
                (fields.text("What was done about it (optional)", "why", "").wide())
                button.primary { "Acknowledge the ticked alerts" }
            }))
        } @else {
            (cards)
        }
    })
}

fn card(visit: &Visit, fields: &Fields, alert: &Alert) -> Markup {
    let raised = format!("Raised {}", to_the_minute(alert.at));
    let remedy = REMEDIES.iter().find(|remedy| {
        visit.user.role >= remedy.role
            && remedy.kinds.iter().any(|kind| kind.as_str() == alert.kind)
    });
    html! {
        div.card.full {
            p.links {
                @if visit.may_act() {
                    (fields.tick_box(&raised, "alert", &alert.id.to_string(), false))
                } @else {
                    (raised)
                }
                @if let Some(remedy) = remedy { a href=(remedy.path) { (remedy.name) } }
            }
            p { (linked_text(visit, &alert.text)) }
        }
    }
}

fn acknowledge(visit: &Visit) -> Answer {
    // To the use case, an empty list would mean all alerts, also those that nobody has seen.
    let ids = visit.form.all("alert");
    if ids.is_empty() {
        let refusal = Problem::bad_request("tick the alerts that you have dealt with");
        return visit.then_show(PAGE, Err(refusal));
    }

    let mut alerts = open_alerts(visit.store())?;
    alerts.retain(|alert| ids.contains(&alert.id.to_string()));
    if alerts.is_empty() {
        let refusal = Problem::bad_request("those alerts have been closed meanwhile");
        return visit.then_show(PAGE, Err(refusal));
    }
    let question = Question {
        title: &format!("Acknowledge {}?", count(alerts.len(), "alert", "alerts")),
        consequences: html! {
            p { "An acknowledged alert is closed for everyone, and cannot be opened again." }
            ul { @for alert in &alerts { li { (linked_text(visit, &alert.text)) } } }
        },
        button: "Acknowledge",
        back: PAGE,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let acknowledged = visit.run(Acknowledge {
        ids: alerts.iter().map(|alert| alert.id.to_string()).collect(),
        by: visit.by(),
        why: visit.form.text("why"),
    });
    let sentence = |alerts: Vec<Alert>| {
        vec![count(
            alerts.len(),
            "alert is closed.",
            "alerts are closed.",
        )]
    };
    visit.then_show(PAGE, acknowledged.map(sentence))
}
