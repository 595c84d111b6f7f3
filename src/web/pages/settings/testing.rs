//! Testing an entry. Only one that is in the settings can be asked, never an address from a form.

use tokio::runtime::Handle;

use super::catalogue::{chosen, page_of};
use super::page::Page;
use crate::app::admin::settings::look_into_inbox;
use crate::app::outbox::WasFolderUsed;
use crate::domain::time::to_the_minute;
use crate::net::destinations::{Courier, make_folder};
use crate::net::query;
use crate::system::settings::editing::Section;
use crate::system::settings::{Archive, Destination, Inbox, Route, Sender};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

struct Finding {
    works: bool,
    lines: Vec<String>,
}

pub fn test(visit: &Visit) -> Answer {
    let page = page_of(visit)?;
    match test_chosen(visit, page) {
        Ok(Finding { works: true, lines }) => visit.then_show(page.paths.list, Ok(lines)),
        Ok(Finding { lines, .. }) => visit.then_warn(page.paths.list, lines),
        Err(refusal) => visit.then_show(page.paths.list, Err(refusal)),
    }
}

fn test_chosen(visit: &Visit, page: &Page) -> Result<Finding, Problem> {
    let settings = visit.settings();
    let (index, _) = chosen(visit, page, &settings)?;
    // Checking keeps a list's order, so the index is the same in the file and in the settings.
    let finding = match page.section {
        Section::Senders => settings.senders.get(index).map(|it| sender(visit, it)),
        Section::Destinations => settings
            .destinations
            .get(index)
            .map(|it| destination(visit, it)),
        Section::Archives => settings.archives.get(index).map(|it| archive(visit, it)),
        Section::Inboxes => settings.inboxes.get(index).map(inbox),
        _ => None,
    };
    finding.ok_or_else(Problem::no_such_page)
}

/// A sender listens nowhere, so it has to call us.
fn sender(visit: &Visit, sender: &Sender) -> Finding {
    let title = &sender.ae_title;
    let node = &visit.settings().node;
    let call = visit.console.app.recent().last_call_of(sender);
    let line = match &call {
        Some(call) => format!(
            "{title} last got through at {}, from {}.",
            to_the_minute(call.at),
            call.address
        ),
        None => format!(
            "{title} has not got through since the node started. On the workstation, verify the \
             connection to {} on port {}, or export a plan. Then test again.",
            node.ae_title,
            node.listen.port()
        ),
    };
    Finding {
        works: call.is_some(),
        lines: vec![line],
    }
}

fn destination(visit: &Visit, destination: &Destination) -> Finding {
    if let Route::Folder(folder) = &destination.route
        && let Ok(false) = visit.run(WasFolderUsed(folder.path.clone()))
    {
        // If this fails, the probe says that the folder is missing.
        let _ = make_folder(&folder.path);
    }
    let name = &destination.name;
    let mut courier = Courier::new(&visit.settings().node.ae_title, destination);
    let formats = match Handle::current().block_on(courier.probe()) {
        Ok(formats) => formats,
        Err(problem) => return failure(name, &problem),
    };

    let mut finding = Finding {
        works: formats.iter().all(|(_, answer)| answer.is_ok()),
        lines: vec![format!("{name} answers.")],
    };
    for (format, answer) in formats {
        let (Ok(answer) | Err(answer)) = answer;
        let format = format.to_string().to_uppercase();
        finding.lines.push(format!("{format}: {answer}"));
    }
    finding
}

fn archive(visit: &Visit, archive: &Archive) -> Finding {
    let name = &archive.name;
    let our_title = &visit.settings().node.ae_title;
    match Handle::current().block_on(query::probe(our_title, archive)) {
        Ok(()) => Finding {
            works: true,
            lines: vec![format!(
                "{name} answers queries. Whether it can send to {our_title} shows at the first \
                 fetch."
            )],
        },
        Err(problem) => failure(name, &problem.to_string()),
    }
}

fn inbox(inbox: &Inbox) -> Finding {
    let found = look_into_inbox(inbox);
    Finding {
        works: found.is_ok(),
        lines: words::inboxes::contents(&inbox.path, &found),
    }
}

fn failure(name: &str, problem: &str) -> Finding {
    let problem = words::deliveries::in_plain_words(problem);
    Finding {
        works: false,
        lines: vec![format!("The test of {name} failed: {problem}")],
    }
}
