//! What all forms share: logging in on the way, asking first, and coming back filled in.

use serde_json::json;

use super::{Console, ENTER, MARKUP, plan};
use crate::need;
use crate::support::eventually;
use crate::support::web::{Browser, Http};

const RATE: &str = "[name^='gpr||3%/2mm']";

fn value(browser: &Browser, selector: &str) -> serde_json::Value {
    browser.script(&format!(
        "return document.querySelector({selector:?}).value"
    ))
}

#[test]
fn logging_in_keeps_the_name_the_page_and_what_was_typed() {
    let browser = need!(Browser::start());
    let console = Console::new();
    let page = format!(
        "{}plans/{}",
        console.url,
        console.send(&plan("P-1", "Lung"))
    );
    let password = console.account("physicist");

    browser.open(&page);
    browser.type_in("[name=name]", "physicist");
    browser.type_in("[name=password]", &format!("wrong{ENTER}"));
    browser.wait_for("The name or the password is wrong");
    browser.type_in("[name=password]", &format!("{password}{ENTER}"));
    browser.wait_for("Aperture and pace");
    browser.open(&format!("{}login", console.url));
    browser.wait_for("Worklist");

    // Another beam's tab leaves the rate in its box.
    browser.open(&page);
    browser.type_in(RATE, "97,5");
    browser.click("#beams .tabs a:last-child");
    eventually("the other beam", || {
        let shown = "return document.querySelector('#beams .tabs a:last-child').ariaCurrent";
        (browser.script(shown) == "page").then_some(())
    });
    assert_eq!(value(&browser, RATE), "97,5");

    // The login ends while the physicist is away, and the page hides its patient.
    let password = console.install.run("users reset physicist").ok();
    assert!(!browser.wait_for("Your login has ended").contains(MARKUP));
    browser.log_in("physicist", password.trim());
    browser.wait_for("Not done: your login had ended");
    assert_eq!(value(&browser, RATE), "97,5");
    assert_eq!(console.install.json("measurements list"), json!([]));
}

#[test]
fn a_page_of_an_earlier_login_changes_nothing_but_can_log_out() {
    let console = Console::new();
    let id = console.send(&plan("P-1", "Lung"));
    let mut physicist = console.as_role("physicist");
    physicist.form_token = "of an earlier login".into();
    let audit = console.install.list("audit");

    let page = format!("/plans/{id}");
    let form = physicist.form(&format!("{page}/reassess"), &[]);
    let reply = physicist.send(form.header("referer", format!("{}{page}", physicist.url)));
    assert_eq!(reply.headers["location"], page.as_str());
    assert!(physicist.get(&page).body.contains("an earlier login"));
    assert_eq!(console.install.list("audit"), audit);

    let forged = physicist.form("/logout", &[]);
    let forged = forged.header("sec-fetch-site", "cross-site");
    assert_eq!(physicist.send(forged).status, 403);
    assert_eq!(physicist.get("/").status, 200);
    physicist.post("/logout", &[]);
    assert_eq!(physicist.get("/").status, 303);
}

#[test]
fn a_changed_password_is_confirmed_and_never_comes_back_in_a_page() {
    let console = Console::new();
    let old = console.account("viewer");
    let mut viewer = Http::new(&console.url, None);
    viewer.log_in("viewer", &old);
    let new = "a long new password";
    let fields = [
        ("password", old.as_str()),
        ("new_password", new),
        ("password_again", new),
    ];

    let reply = viewer.post("/account", &fields);
    let next = reply.headers["location"].to_str().unwrap();
    assert!(viewer.get(next).body.contains("Your password is changed"));
    let again = viewer.post("/account", &fields);
    assert!(again.status == 401 && !again.body.contains(new) && !again.body.contains(&old));
    assert_eq!(viewer.log_in("viewer", new).status, 303);
}

#[test]
fn an_alert_is_closed_only_once_that_is_confirmed_and_going_back_keeps_the_form() {
    let browser = need!(Browser::start());
    let console = Console::new();
    let password = console.account("physicist");
    browser.open(&format!("{}alerts", console.url));
    browser.log_in("physicist", &password);
    browser.wait_for("No alert is open");

    // The page and the badge follow by themselves.
    console.install.write(
        "psqa.toml",
        console.install.read("psqa.toml") + "lisen = 1\n",
    );
    let page = browser.wait_for("1 alert needs a person");
    assert!(
        page.contains("settings file is wrong") && !page.contains("psqa check"),
        "{page}"
    );

    browser.type_in("[name=why]", &format!("Mended{ENTER}"));
    browser.wait_for("tick the alerts");
    browser.click("[name=alert]");
    browser.click("main button.primary");
    browser.click("#go-back");
    browser.wait_for("1 alert needs a person");
    assert_eq!(value(&browser, "[name=why]"), "Mended");
    browser.click("main button.primary");
    browser.click("#confirm");
    browser.wait_for("1 alert is closed");
}
