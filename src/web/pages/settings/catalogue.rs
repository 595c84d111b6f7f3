//! All the settings' pages, and the frame that they share.

use maud::{Markup, html};

use super::page::Page;
use super::{clinic, peers};
use crate::app::admin::settings::{entries, find_entry};
use crate::system::settings::Settings;
use crate::system::settings::editing::Entry;
use crate::web::frame;
use crate::web::parts::tabs;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

pub const OVERVIEW: &str = "/settings";
/// The field that holds an entry's id. It is empty for a new entry.
pub const ROW: &str = "row";

pub static PAGES: &[&Page] = &[
    &peers::SENDERS,
    &peers::DESTINATIONS,
    &peers::ARCHIVES,
    &peers::INBOXES,
    &clinic::MACHINES,
    &clinic::CRITERIA,
    &clinic::RULES,
    &clinic::CHECKS,
    &clinic::TREATMENT_SITES,
    &clinic::LOGS,
];

/// The page that the visit's route belongs to. It never comes from the form, since the route is
/// what the gate has checked the role for.
pub fn page_of(visit: &Visit) -> Result<&'static Page, Problem> {
    let is_visited = |page: &&Page| visit.path.starts_with(page.paths.list);
    let page = PAGES.iter().copied().find(is_visited);
    page.ok_or_else(Problem::no_such_page)
}

/// Those that the visitor may open.
pub fn pages_for(visit: &Visit) -> impl Iterator<Item = &'static Page> {
    let pages = PAGES.iter().copied();
    pages.filter(|page| visit.user.role >= page.role())
}

pub fn entries_of(visit: &Visit, page: &Page) -> Result<Vec<Entry>, Problem> {
    Ok(entries(&visit.settings(), page.section)?)
}

/// The entry that the form names, with its index.
pub fn chosen(visit: &Visit, page: &Page, settings: &Settings) -> Result<(usize, Entry), Problem> {
    Ok(find_entry(settings, page.section, &visit.form.text(ROW))?)
}

pub fn chosen_entry(visit: &Visit, page: &Page) -> Result<Entry, Problem> {
    let (_, entry) = chosen(visit, page, &visit.settings())?;
    Ok(entry)
}

/// `current` is the path of the tab that the content lies under.
pub fn framed(visit: &Visit, current: &str, title: &str, content: Markup) -> Answer {
    let mut links = vec![(OVERVIEW, "Overview")];
    links.extend(pages_for(visit).map(|page| (page.paths.list, page.title)));

    let content = html! {
        div.settings {
            (tabs("Settings", current, &links))
            h1 { (title) }
            (content)
        }
    };
    frame::page(visit, OVERVIEW, title, content)
}
