//! A plan's QA record and the period's report in the console.

use super::{Console, ENTER, WEB, plan};
use crate::need;
use crate::support::web::Browser;
use crate::support::{Install, MACHINE};

const CHART: &str = "[[destinations]]\nname = 'chart'\nkind = 'folder'\npath = 'chart'\n\
                     formats = ['json']\nrecords = true\n";
const REASON: &str = "form[action$='/review'] [name=why]";
const DOSE_FORM: &str = "form[action$='/dose-check']";

#[test]
fn in_chromium_a_plan_is_checked_and_signed_off_but_not_by_enter_or_from_a_stale_page() {
    let browser = need!(Browser::start());
    let console = Console::start(Install::new(&format!("{MACHINE}{WEB}{CHART}")));
    let id = console.send(&plan("P-1", "Prostate"));
    let shown = || console.install.json(&format!("plans show {id}"));
    let measure = |gpr: &str| {
        let line =
            format!("measurements add {id} --device ArcCHECK --criterion 3%/2mm --gpr {gpr}");
        console.install.run(&line).ok();
    };
    let url = console.url.trim_end_matches('/');
    let password = console.account("physicist");
    browser.open(&format!("{url}/plans/{id}"));
    browser.log_in("physicist", &password);
    browser.wait_for("Missing: no independent dose calculation");

    browser.click(&format!("{DOSE_FORM} option[value=passed]"));
    browser.type_in("[name=program]", "<b>RadCalc");
    browser.type_in("[name=difference]", &format!("-7,5 %{ENTER}"));
    browser.wait_for("passes only with a note on why");
    browser.type_in(&format!("{DOSE_FORM} [name=why]"), &format!("Lung{ENTER}"));
    browser.wait_for("-7.5% (<b>RadCalc)");

    browser.type_in(REASON, &format!("Reviewed{ENTER}"));
    browser.click("button[value=sign_off]");
    browser.wait_for("Signed off without a measurement");
    measure("85");
    browser.click("#confirm");
    browser.wait_for("this changed after you opened the page");
    assert!(shown()["review"].is_null());

    browser.click("button[value=sign_off]");
    browser.wait_for("Your reason: Reviewed");
    browser.click("#confirm");
    browser.wait_for("The record is queued for chart");
    assert_eq!(shown()["qa_record"]["outcome"], "qa_failed");

    browser.type_in(REASON, "Repeat it");
    browser.click("button[value=order]");
    browser.wait_for("An order cannot be taken back");
    assert_eq!(shown()["review"]["orders_measurement"], false);
    browser.click("#confirm");
    browser.wait_for("1 outdated record");

    browser.open(&format!("{url}/period"));
    let page = browser.wait_for("1 plan, 1 failure");
    assert!(
        page.contains("Prostate · ") && page.contains("P-1"),
        "{page}"
    );

    let viewer = console.as_role("viewer");
    for (path, status) in [
        (format!("/plans/{id}/record.pdf"), 200),
        (format!("/plans/{id}/record.pdf?number=1"), 200),
        (format!("/plans/{id}/record.pdf?number=2"), 400),
        ("/period/report.pdf?from=2020-01-01".into(), 200),
        ("/period?from=2020-02-01&to=2020-01-01".into(), 400),
    ] {
        assert_eq!(viewer.get(&path).status, status, "{path}");
    }
}
