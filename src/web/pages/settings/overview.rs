//! How every part of the settings stands, and what to tell the systems that talk to the node.

use maud::{Markup, html};

use super::catalogue::{OVERVIEW, entries_of, framed, pages_for};
use super::inputs::where_paths_may_lie;
use super::list::{file_problem, standing};
use super::notices::notice;
use crate::store::format::Role;
use crate::system::platform::reachable_host;
use crate::system::settings::Settings;
use crate::web::parts::{Tone, badge, status, table};
use crate::web::problem::Answer;
use crate::web::visit::Visit;

pub fn page(visit: &Visit) -> Answer {
    let mut standings = Vec::new();
    for page in pages_for(visit) {
        let (tone, headline) = match notice(visit, page)? {
            Some(notice) => (Tone::Attention, notice.headline),
            None => standing(page, &entries_of(visit, page)?),
        };
        standings.push((page, tone, headline));
    }
    let needs_a_look = standings
        .iter()
        .any(|(_, tone, _)| *tone >= Tone::Attention);
    let (tone, headline) = if visit.console.app.recent().settings_problem.is_some() {
        (Tone::Alarm, "Not all of the settings file is in force")
    } else if needs_a_look {
        (Tone::Attention, "Some settings need a look")
    } else {
        (Tone::Neutral, "Nothing here needs a look")
    };

    let rows = html! {
        @for (page, tone, headline) in standings {
            tr {
                td { a href=(page.paths.list) { (page.title) } }
                td { (headline) @if tone >= Tone::Attention { " " (badge(tone, "Needs a look")) } }
            }
        }
    };
    let content = html! {
        (status(tone, headline, html! {
            "A change is in force at once, and goes into the audit log with your name."
        }))
        (file_problem(visit))
        (table(&["Part", "How it stands"], rows))
        @if visit.user.role >= Role::Admin { (this_node(&visit.settings())) }
    };
    framed(visit, OVERVIEW, "Settings", content)
}

fn this_node(settings: &Settings) -> Markup {
    let listen = settings.node.listen;
    html! {
        h2 { "This node" }
        p { "Enter these in the planning system, the PACS and any archive." }
        dl {
            dt { "AE title" } dd { (settings.node.ae_title) }
            dt { "Host" }
            dd {
                (reachable_host(listen.ip()))
                @if listen.ip().is_loopback() { ", which no other computer can reach" }
            }
            dt { "Port" } dd { (listen.port()) }
            dt { "TLS" } dd { @if settings.node_tls.is_some() { "Required" } @else { "Off" } }
        }

        h2 { "Set on the server" }
        p {
            "The node's addresses and certificates, the command for alerts, and where folders may "
            "lie are set only in the settings file."
        }
        dl {
            dt { "Settings file" } dd { code { (settings.path.display()) } }
            dt { "Folders" } dd { (where_paths_may_lie(settings)) }
        }
    }
}
