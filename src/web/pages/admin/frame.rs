//! What the admin's pages have around them.

use maud::{Markup, html};

use crate::web::frame;
use crate::web::parts::tabs;
use crate::web::problem::Answer;
use crate::web::visit::Visit;

pub const STATUS: &str = "/admin";
pub const ACCOUNTS: &str = "/admin/accounts";
pub const AUDIT: &str = "/admin/audit";
pub const ERASURE: &str = "/admin/erasure";

const TABS: [(&str, &str); 4] = [
    (STATUS, "Status"),
    (ACCOUNTS, "Accounts"),
    (AUDIT, "Audit log"),
    (ERASURE, "Erase a patient"),
];

pub fn admin_page(visit: &Visit, title: &str, content: Markup) -> Answer {
    let content = html! {
        h1 { (title) }
        (tabs("Admin", &visit.path, &TABS))
        (content)
    };
    frame::page(visit, STATUS, title, content)
}

/// Shows an action's refusal on the page that its form is on.
pub fn or_back(visit: &Visit, path: &str, answer: Answer) -> Answer {
    answer.or_else(|problem| visit.then_show(path, Err(problem)))
}
