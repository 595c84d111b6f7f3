//! The first run, and changing the settings in the console.

mod clinic;
mod first_run;
mod guards;
mod peers;

use super::Console;
use crate::support::web::{Http, Reply};

/// The page that an action leads to.
fn follow(http: &Http, reply: Reply) -> String {
    match reply.headers.get("location") {
        Some(next) => http.get(next.to_str().unwrap()).body,
        None => reply.body,
    }
}

fn submit(http: &Http, path: &str, fields: &[(&str, &str)]) -> String {
    follow(http, http.post(&format!("/settings/{path}"), fields))
}

/// Sends a form, and agrees to what it asks. Gives the question's page, and the outcome's.
fn confirm(http: &Http, path: &str, fields: &[(&str, &str)]) -> (String, String) {
    let question = submit(http, path, fields);
    let agreement = agreement_in(&question);
    let outcome = submit(http, path, &[fields, &[("confirmed", &agreement)]].concat());
    (question, outcome)
}

fn agreement_in(question: &str) -> String {
    let (_, rest) = question
        .split_once("name=\"confirmed\" value=\"")
        .expect(question);
    rest[..64].into()
}

/// The id of each entry on a page of the settings.
fn rows(http: &Http, section: &str) -> Vec<String> {
    let page = http.get(&format!("/settings/{section}")).body;
    let links = page.split("&amp;row=").skip(1);
    let ids = links.map(|link| link.split('"').next().unwrap().to_string());
    ids.filter(|id| !id.is_empty()).collect()
}

/// Who changed the settings, and what differed.
fn audited(console: &Console) -> Vec<String> {
    let mut entries = console.install.list("audit");
    entries.retain(|entry| entry["action"] == "settings changed");
    let line = |entry: &serde_json::Value| {
        let [by, detail] = ["by", "detail"].map(|key| entry[key].as_str().unwrap());
        format!("{by}: {detail}")
    };
    entries.iter().map(line).collect()
}

#[track_caller]
fn assert_says(page: &str, words: &str) {
    assert!(page.contains(words), "{words:?} is not in {page}");
}
