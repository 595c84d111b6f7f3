//! Erasing a patient in the console.

use super::visiting::{confirm, follow};
use crate::console::{Console, MARKUP, plan};
use crate::support::files_holding;

const PATH: &str = "/admin/erasure";

#[test]
fn an_admin_sees_what_would_go_and_confirms_it() {
    let console = Console::new();
    console.send(&plan("P-4711", "Prostate"));
    let admin = console.as_role("admin");
    let form = |patient| [("patient", patient), ("why", "Request 17")];
    let physicist = console.as_role("physicist");
    assert_eq!(physicist.post(PATH, &form("P-4711")).status, 403);

    let refusal = follow(&admin, admin.post(PATH, &form("p-4711")));
    assert!(
        refusal.contains("has to be given exactly") && refusal.contains("value=\"Request 17\"")
    );
    let question = admin.post(PATH, &form("P-4711"));
    assert!(question.body.contains("Prostate") && !question.body.contains(MARKUP));
    assert_eq!(console.install.list("plans list").len(), 1);

    assert!(follow(&admin, confirm(&admin, PATH, &question)).contains("The patient is erased"));
    assert!(files_holding(console.install.folder(), "P-4711").is_empty());
    assert!(admin.get("/admin/audit").body.contains("erased a patient"));
}
