//! Follows every link of the console, and holds each kind of page to what all pages promise.
//!
//! With `PSQA_SCREENSHOTS` set to a folder, it also saves a picture of each, wide and narrow.

use std::collections::{BTreeSet, VecDeque};
use std::env;
use std::path::Path;

use psqa::learn::simulate::{DeliveryFault, Design};
use psqa::system::clock;
use regex::Regex;
use serde_json::Value;

use super::jobs::console_of;
use crate::logs::files::{log_of, save};
use crate::need;
use crate::support::clinic::{Clinic, SECOND_MACHINE};
use crate::support::peers::{destination, free_port};
use crate::support::web::Browser;
use crate::support::{data, eventually, text};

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
    let varying = Regex::new(r"[0-9a-f]{12,}|\b[0-9]+$|=[^&]*").unwrap();
    varying.replace_all(path, "").into_owned()
}

fn is_page(path: &str) -> bool {
    let path = path.split('?').next().unwrap();
    // A commissioning's and a check's page are documents to print, without the console around them.
    !path.contains('.') && !path.ends_with("/commissioning") && !path.ends_with("/check")
}

/// Opens the page, and gives its faults.
fn inspect(browser: &Browser, site: &str, path: &str, name: &str) -> Vec<String> {
    let mut faults = Vec::new();
    browser.open(&format!("{site}{path}"));
    for width in [360, 1280] {
        browser.set_width(width);
        let found = browser.script(FAULTS);
        if found != Value::Array(Vec::new()) {
            faults.push(format!("{path} at {width} px: {found}"));
        }
        if let Some(folder) = env::var_os("PSQA_SCREENSHOTS") {
            let page = kind_of(path).replace(['/', '?', '&'], "_");
            let file = format!("{name}{page}-{width}.png");
            browser.screenshot(width, Path::new(&folder).join(file));
        }
    }
    faults
}

/// Starts from `url`, where the browser is logged in. Gives the kinds of page that it saw.
pub fn take(browser: &Browser, url: &str, name: &str) -> BTreeSet<String> {
    take_from(browser, url, name, "/")
}

fn take_from(browser: &Browser, url: &str, name: &str, start: &str) -> BTreeSet<String> {
    let site = url.trim_end_matches('/');
    let mut to_visit = VecDeque::from([start.to_string()]);
    let mut seen = BTreeSet::new();
    let mut faults = Vec::new();

    while let Some(path) = to_visit.pop_front() {
        if !is_page(&path) || !seen.insert(kind_of(&path)) {
            continue;
        }
        faults.extend(inspect(browser, site, &path, name));
        for link in browser.script(LINKS).as_array().unwrap() {
            if let Some(path) = link.as_str().unwrap().strip_prefix(site) {
                to_visit.push_back(path.split('#').next().unwrap().into());
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    seen
}

/// A suspended model, a missed failure, a stuck leaf, a PACS that is down, waiting results, the
/// public plans, and names as long as DICOM allows.
#[test]
fn in_chromium_the_pages_of_a_bad_day_keep_their_promises() {
    let browser = need!(Browser::start());
    let public_plans = need!(data("plans"));
    let down = destination("the-archive-of-the-radiology-department", free_port());
    let mut clinic = Clinic::live(&format!("{SECOND_MACHINE}{down}"));

    let mut plan = clinic.new_plan(Some(Design::SIMPLE));
    plan.identity.patient_name =
        "SIMULATEDWITHAVERYLONGFAMILYNAME^And Several-Given Names As Well".into();
    plan.identity.patient_id =
        "RT-2024-0000778-EXTERNAL-REFERRAL-000000000000000000000000000001".into();
    plan.identity.plan_label = "HN_70Gy_SIB_v2.1".into();
    let id = clinic.send(&plan).id.to_string();
    let mut failures = clinic.entries(&plan, 0);
    failures.iter_mut().for_each(|entry| entry.gpr = 71.3);
    clinic.enter(failures);

    let console = console_of(clinic);
    let install = &console.install;
    let log = log_of(
        &plan,
        0,
        Some(DeliveryFault::StuckLeaf),
        clock::now().naive_local(),
    );
    save(&install.path("logs"), &log);
    install.run("logs import logs").fails(1, "Leaf A31");
    install.run_with(&["plans", "import", text(&public_plans)]);
    let sheet = "patient_id,plan_label,date,device,criterion,gpr\n\
                 NOBODY-1,Lung,2024-01-08,ArcCHECK,3%/2mm,88\n\
                 SIM3-00001,Lung,2024-01-08,ArcCHECK,3%/2mm,975\n";
    install.write("results.csv", sheet);
    install.run("measurements import results.csv");
    eventually("a failed attempt to deliver", || {
        let listed = install.run("deliveries list").out;
        listed.contains("refused").then_some(())
    });

    browser.open(&console.url);
    browser.log_in("admin", &console.account("admin"));
    let seen = take_from(&browser, &console.url, "bad", &format!("/plans/{id}"));
    for page in ["/alerts", "/logs", "/results/waiting", "/admin"] {
        assert!(seen.contains(page), "{page} is not among {seen:?}");
    }

    // Declined plans, two layers of leaves, many beams: each kind draws another page.
    let site = console.url.trim_end_matches('/');
    let mut plans = install.list("plans list");
    plans.retain(|plan| !plan["patient_id"].as_str().unwrap().starts_with("SIM3"));
    assert!(plans.len() > 30);
    for plan in plans {
        let id = plan["id"].as_str().unwrap();
        let faults = inspect(&browser, site, &format!("/plans/{id}"), &id[..12]);
        assert!(faults.is_empty(), "{faults:#?}");
    }
}
