//! Removing an entry, once that is confirmed.

use maud::{Markup, html};

use super::catalogue::{chosen_entry, framed, page_of};
use super::page::Page;
use super::saving::{carry_out, consequences, preview};
use crate::app::admin::settings::{Action, ChangeSettings, Edit};
use crate::app::outbox::ListUndelivered;
use crate::system::settings::editing::Section;
use crate::web::pages::results::consequences::announce;
use crate::web::parts::{Fields, Question};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// The field that names the destination which takes over.
const HEIR: &str = "heir";

/// The first step of removing a destination, if there are others.
pub fn choose_heir(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    let entry = match chosen_entry(visit, page) {
        Ok(entry) => entry,
        Err(stale) => return visit.then_show(page.paths.list, Err(stale)),
    };
    let mut options = vec![(String::new(), "No other destination".to_string())];
    for other in &visit.settings().destinations {
        if other.name != entry.name() {
            options.push((other.name.clone(), other.name.clone()));
        }
    }

    let form = Fields::of_row(visit, page.paths.remove, &entry.id().to_string());
    let content = html! {
        p {
            "If another destination leads to the same chart, let it take over. It then gets the "
            "reports that still wait, and the corrections of low-risk reports that were sent here."
        }
        div.entry-form {
            (form.form(html! {
                (form.select("Taken over by", HEIR, "", options))
                div.buttons {
                    button.primary #next { "Next" }
                    a href=(page.paths.list) { "Cancel" }
                }
            }))
        }
    };
    let title = format!("Remove {}", page.naming(&entry));
    framed(visit, page.paths.list, &title, content)
}

pub fn remove(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    try_to_remove(visit, page).or_else(|refusal| visit.then_show(page.paths.list, Err(refusal)))
}

fn try_to_remove(visit: &Visit, page: &Page) -> Answer {
    let entry = chosen_entry(visit, page)?;
    let kind = page.kind_of(&entry);
    let edit = Edit {
        section: page.section,
        action: Action::Remove(entry.id()),
    };
    let heir = Some(visit.form.as_typed(HEIR).to_string()).filter(|name| !name.is_empty());
    let preview = preview(visit, kind, &edit)?;

    let question = Question {
        title: &format!("Remove {}?", page.naming(&entry)),
        consequences: match page.section {
            Section::Senders => html! { p { "Its exports will be refused. Its plans stay." } },
            Section::Archives => {
                html! { p { "Nothing can be fetched from it then. Its plans stay." } }
            }
            Section::Inboxes => html! { p { "It is no longer watched. What was imported stays." } },
            Section::Destinations => fate_of_queue(visit, &entry.name(), heir.as_deref())?,
            _ => consequences(visit, &preview),
        },
        button: "Remove",
        back: page.paths.list,
    };
    if let Some(asking) = question.unless_confirmed(visit)? {
        return Ok(asking);
    }

    let change = ChangeSettings {
        heir,
        ..ChangeSettings::new(edit, visit.by())
    };
    let mut lines = vec![format!("Removed {}.", page.naming(&entry))];
    lines.extend(carry_out(visit, kind, change)?);
    announce(
        visit,
        page.paths.list,
        lines.join("\n"),
        &preview.consequences,
        &[],
    )
}

fn fate_of_queue(visit: &Visit, name: &str, heir: Option<&str>) -> Result<Markup, Problem> {
    let mut waiting = visit.run(ListUndelivered)?;
    waiting.retain(|delivery| delivery.destination == name);
    let corrections = waiting.iter().filter(|delivery| delivery.is_correction);
    let corrections = corrections.count();
    let reports = words::count(waiting.len(), "waiting report", "waiting reports");

    Ok(html! {
        p { "It will get no more reports." }
        @if let Some(heir) = heir {
            p { (heir) " takes over " (reports) ", and later corrections of what was sent." }
        } @else {
            @if !waiting.is_empty() {
                p {
                    strong { (reports) " will be dropped" }
                    @if corrections > 0 {
                        ", with " (words::count(corrections, "correction", "corrections"))
                        " of a low-risk report"
                    }
                    "."
                }
            }
            p {
                "If a low-risk report that it holds is withdrawn later, it cannot be told. "
                "An alert will then say so, and the chart has to be corrected by hand."
            }
        }
    })
}
