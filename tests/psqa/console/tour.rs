//! Follows every link of the console, and holds each kind of page to what all pages promise.
//!
//! With `PSQA_SCREENSHOTS` set to a folder, it also saves a picture of each, wide and narrow.

use std::collections::{BTreeSet, VecDeque};
use std::env;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::support::web::Browser;

/// Lists what is wrong with the page on show.
const FAULTS: &str = r#"
    const faults = [];
    const text = document.querySelector('main').textContent;
    faults.push(...text.match(/psqa (?!is |has |was |writes |on |does )[a-z-]{4,} [a-z-]+`|`psqa [a-z]+|[ `(]--[a-z]{2,}|os error|\bNaN\b/g) ?? []);
    faults.push(...text.match(/(?<![\d.,])\b1 (plans|measurements|results|alerts|reports|files|rows)\b/g) ?? []);
    if (document.querySelectorAll('h1').length != 1) faults.push('it has not one h1');
    if (/Something went wrong|Not found|Not allowed/.test(document.title)) faults.push(text);
    for (const field of document.querySelectorAll('input:not([type=hidden]), select, textarea')) {
        if (!field.labels.length && !field.ariaLabel) faults.push(`${field.name} has no label`);
    }
    const page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) faults.push(`it is wider than ${page.clientWidth} px`);
    return faults;
"#;
const LINKS: &str =
    "return [...document.querySelectorAll('a[href]:not([download])')].map(a => a.href)";

/// Pages that differ only in their ids and the values in their query are of one kind.
fn kind_of(path: &str) -> String {
    let varying = Regex::new("[0-9a-f]{12,}|=[^&]*").unwrap();
    varying.replace_all(path, "").into_owned()
}

fn is_page(path: &str) -> bool {
    let path = path.split('?').next().unwrap();
    // A commissioning's and a check's page are documents to print, without the console around them.
    !path.contains('.') && !path.ends_with("/commissioning") && !path.ends_with("/check")
}

/// Starts from `url`, where the browser is logged in. Gives the kinds of page that it saw.
pub fn take(browser: &Browser, url: &str, name: &str) -> BTreeSet<String> {
    let site = url.trim_end_matches('/');
    let mut to_visit = VecDeque::from(["/".to_string()]);
    let mut seen = BTreeSet::new();
    let mut faults = Vec::new();

    while let Some(path) = to_visit.pop_front() {
        if !is_page(&path) || !seen.insert(kind_of(&path)) {
            continue;
        }
        browser.open(&format!("{site}{path}"));
        for width in [360, 1280] {
            browser.set_width(width);
            let found = browser.script(FAULTS);
            if found != Value::Array(Vec::new()) {
                faults.push(format!("{path} at {width} px: {found}"));
            }
            if let Some(folder) = env::var_os("PSQA_SCREENSHOTS") {
                let page = kind_of(&path).replace(['/', '?', '&'], "_");
                let file = format!("{name}{page}-{width}.png");
                browser.screenshot(width, Path::new(&folder).join(file));
            }
        }
        for link in browser.script(LINKS).as_array().unwrap() {
            if let Some(path) = link.as_str().unwrap().strip_prefix(site) {
                to_visit.push_back(path.split('#').next().unwrap().into());
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    seen
}
