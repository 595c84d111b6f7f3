//! Using a page's forms without a browser.

use regex::Regex;

use crate::support::web::{Http, Reply};

/// Sends the page's first form that posts to `action` and holds `marker`, with its hidden fields
/// and what is `typed`.
pub fn submit(
    http: &Http,
    page: &str,
    action: &str,
    marker: &str,
    typed: &[(&str, &str)],
) -> Reply {
    let forms = page.split("<form").map(|rest| rest.split("</form>").next());
    let form = forms
        .flatten()
        .find(|form| form.contains(&format!("action=\"{action}\"")) && form.contains(marker))
        .unwrap_or_else(|| panic!("no form for {action} with {marker} in {page}"));

    let hidden = Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
    let mut fields = typed.to_vec();
    for field in hidden.captures_iter(form) {
        let (_, [name, value]) = field.extract();
        fields.push((name, value));
    }
    http.post(action, &fields)
}

/// Agrees to the question that an action has asked.
pub fn confirm(http: &Http, action: &str, question: &Reply) -> Reply {
    assert_eq!(question.status, 200, "{question:?}");
    let answer = between(&question.body, "name=\"confirmed\" value=\"", "\"");
    submit(http, &question.body, action, "", &[("confirmed", answer)])
}

/// The page that an action leads to.
pub fn follow(http: &Http, reply: Reply) -> String {
    assert_eq!(reply.status, 303, "{reply:?}");
    http.get(reply.headers["location"].to_str().unwrap()).body
}

pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start} in {text}"));
    rest.split(end).next().unwrap()
}
