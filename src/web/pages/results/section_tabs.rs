//! The links between the page of uploads and that of waiting results.

use maud::{Markup, html};

use crate::store::format::WAITING;
use crate::web::parts::tabs;
use crate::web::visit::Visit;

pub const UPLOAD_PATH: &str = "/upload";
pub const WAITING_PATH: &str = "/results/waiting";

pub fn section_tabs(visit: &Visit, current: &str) -> Markup {
    if !visit.may_act() {
        return html! {};
    }
    let waiting = format!("Waiting ({})", visit.store().count(WAITING));
    let links = [(UPLOAD_PATH, "Upload"), (WAITING_PATH, waiting.as_str())];
    tabs("Results", current, &links)
}
