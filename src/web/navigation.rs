//! The bar at the top of every page.

use maud::{Markup, html};

use super::problem::Problem;
use super::visit::Visit;
use crate::app::alerts::open_alerts;
use crate::store::format::Role::{self, Admin, Physicist, Viewer};
use crate::words::count;

struct Tab {
    name: &'static str,
    /// The lowest that sees it.
    role: Role,
    /// Where it leads.
    path: &'static str,
    /// The starts of the other paths that lie under it.
    also: &'static [&'static str],
}

const fn tab(
    name: &'static str,
    role: Role,
    path: &'static str,
    also: &'static [&'static str],
) -> Tab {
    Tab {
        name,
        role,
        path,
        also,
    }
}

const TABS: [Tab; 8] = [
    tab("Worklist", Viewer, "/", &["/plans"]),
    tab("Results", Physicist, "/upload", &["/results"]),
    tab("Logs", Viewer, "/logs", &[]),
    tab("Models", Viewer, "/models", &["/setup", "/qa"]),
    tab("Jobs", Physicist, "/jobs", &[]),
    tab("QA report", Viewer, "/period", &[]),
    tab("Settings", Physicist, "/settings", &[]),
    tab("Admin", Admin, "/admin", &[]),
];

impl Tab {
    fn holds(&self, path: &str) -> bool {
        let is_under = |start: &str| start != "/" && path.starts_with(start);
        path == self.path || is_under(self.path) || self.also.iter().any(|start| is_under(start))
    }
}

/// The tabs that the visitor may use. That of the page at `path` is marked.
pub fn tabs(visit: &Visit, path: &str) -> Markup {
    html! {
        nav aria-label="Main" {
            @for tab in TABS.iter().filter(|tab| visit.user.role >= tab.role) {
                a href=(tab.path) aria-current=[tab.holds(path).then_some("page")] { (tab.name) }
            }
        }
    }
}

pub fn alerts_badge(visit: &Visit) -> Result<Markup, Problem> {
    let alerts = open_alerts(visit.store())?.len();
    Ok(html! {
        @if alerts > 0 {
            a.badge.alarm href="/alerts" { (count(alerts, "alert", "alerts")) }
        } @else {
            a href="/alerts" { "No alerts" }
        }
    })
}
