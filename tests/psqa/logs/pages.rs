//! Logs in the console.

use chrono::TimeDelta;
use psqa::learn::simulate::DeliveryFault;
use psqa::system::clock;

use super::files::{log_of, save, shortened};
use crate::support::clinic::{Clinic, file};
use crate::support::web::Http;
use crate::support::{Install, MACHINE, id};

#[test]
fn a_viewer_sees_a_deviation_in_the_list_and_drawn_on_its_plans_page() {
    let mut plan = shortened(Clinic::empty().new_plan(None));
    plan.plan.groups[0].beams[0].name = "<img>".into();
    let install = Install::new(&format!("{MACHINE}[web]\nlisten = '127.0.0.1:0'\n"));
    install.write("plan.dcm", file(&plan));
    install.run("plans import plan.dcm").ok();
    let password = install.run("users add viewer --role viewer").ok();
    let mut node = install.serve();
    let url = node
        .process
        .wait_for(&install.path("node.log"), "console is at ");
    let mut http = Http::new(&url, None);
    http.log_in("viewer", password.trim());
    assert!(
        http.get("/logs")
            .body
            .contains("No log of a stored plan has come yet")
    );

    let time = clock::now().naive_local() - TimeDelta::hours(1);
    save(
        &install.path("logs"),
        &log_of(&plan, 0, Some(DeliveryFault::StuckLeaf), time),
    );
    install.write("logs/<img>.bin", "no log");
    assert_eq!(install.run("logs import logs").code, 1);

    let path = format!("/plans/{}", id(&install.list("plans list")[0]));
    let list = http.get("/logs").body;
    for words in ["1 plan deviated", &path, "Leaf A31", "not a TrueBeam"] {
        assert!(list.contains(words), "{words}: {list}");
    }
    let page = http.get(&path).body;
    for words in [
        "a delivery deviated",
        "Not seen",
        "Leaf pair",
        "delivered fluence",
    ] {
        assert!(page.contains(words), "{words}: {page}");
    }
    assert!(!list.contains("<img>") && !page.contains("<img>"));
}
