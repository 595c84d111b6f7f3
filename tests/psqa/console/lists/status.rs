//! The admin's status page: queues, what can be done about them, and a backup.

use dicom_dictionary_std::uids::ENHANCED_SR_STORAGE;
use tokio::runtime::Runtime;

use super::visiting::{confirm, follow, submit};
use crate::console::{Console, WEB, plan};
use crate::support::peers::{destination, free_port};
use crate::support::web::Http;
use crate::support::wire::{scripted_pacs, send};
use crate::support::{Install, eventually, files_in};

const RESEND: &str = "/admin/deliveries/resend";
const MOVE: &str = "/admin/deliveries/move";
const DROP: &str = "/admin/deliveries/drop";
const SHARE: &str =
    "[[destinations]]\nname = 'share'\nkind = 'folder'\npath = 'reports'\nformats = ['json']\n";

fn page_with(admin: &Http, words: &[&str]) -> String {
    eventually(&words.join(" and "), || {
        let page = admin.get("/admin").body;
        words.iter().all(|each| page.contains(each)).then_some(page)
    })
}

#[test]
fn each_queue_shows_and_those_of_removed_destinations_are_moved_or_dropped() {
    let two_down = destination("first", free_port()) + &destination("second", free_port());
    let console = Console::start(Install::new(&format!("{WEB}{two_down}")));
    let (admin, install) = (console.as_role("admin"), &console.install);
    for number in 0..12 {
        send(console.node.port, &plan(&format!("P{number}"), "Lung"));
    }
    let page = page_with(
        &admin,
        &["through to first", "through to second", "first 10 of 12"],
    );
    assert_eq!(page.matches("first 10 of 12").count(), 2);
    assert!(page.contains("nothing listens at its address"));
    assert!(!page.contains("os error") && !page.contains("`psqa"));

    install.configure(&format!("{WEB}{SHARE}"));
    let page = page_with(&admin, &["Left behind for first", "Left behind for second"]);
    let waiting = || install.list("deliveries list").len();

    let dropping = submit(&admin, &page, DROP, "second", &[("why", "Given up")]);
    assert_eq!(waiting(), 24);
    follow(&admin, confirm(&admin, DROP, &dropping));
    assert_eq!(waiting(), 12);
    assert!(follow(&admin, confirm(&admin, DROP, &dropping)).contains("Not done"));

    let moving = submit(&admin, &page, MOVE, "first", &[("to", "share")]);
    assert!(follow(&admin, confirm(&admin, MOVE, &moving)).contains("Moved 12 plans"));
    page_with(&admin, &["nothing is stuck", "Nothing waiting"]);
    assert_eq!(files_in(&install.path("reports")).len(), 12);
}

#[test]
fn failed_deliveries_are_sent_again_and_an_old_page_does_not_file_them_twice() {
    let (port, at_pacs) = scripted_pacs(&[ENHANCED_SR_STORAGE], vec![0xC000, 0xC000]);
    let console = Console::start(Install::new(&format!("{WEB}{}", destination("pacs", port))));
    let admin = console.as_role("admin");
    for patient in ["P-1", "P-2"] {
        console.send(&plan(patient, "Lung"));
    }
    let page = page_with(&admin, &["Deliveries to pacs have failed", "P-1", "P-2"]);

    for expected in ["2 plans", "Not done"] {
        let reply = submit(&admin, &page, RESEND, "Send all again", &[]);
        assert!(follow(&admin, reply).contains(expected));
        console.install.settled();
        assert_eq!(at_pacs.lock().unwrap().len(), 4);
    }
    page_with(&admin, &["nothing is stuck"]);
}

#[test]
fn a_downloaded_backup_restores() {
    let console = Console::new();
    let admin = console.as_role("admin");
    console.send(&plan("P-1", "Lung"));

    // `Http` would read the bytes as text, and its connections belong to its own runtime.
    let request = Http::new(&console.url, None)
        .client
        .post(format!("{}/admin/backup", admin.url))
        .header("cookie", &admin.cookie)
        .form(&[("form_token", &admin.form_token)]);
    let download = async { request.send().await?.bytes().await };
    let bytes = Runtime::new().unwrap().block_on(download).unwrap();

    let restored = Install::new("");
    restored.write("backup.tar", bytes);
    restored.run("restore backup.tar").ok();
    assert_eq!(restored.list("plans list")[0]["patient_id"], "P-1");
    let last = restored.list("audit").pop().unwrap();
    assert_eq!(
        [&last["by"], &last["action"]],
        ["admin", "downloaded a backup"]
    );
}
