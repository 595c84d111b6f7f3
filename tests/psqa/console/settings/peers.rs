//! An admin's work: senders, destinations, archives and inboxes.

use dicom_dictionary_std::uids::{IMPLICIT_VR_LITTLE_ENDIAN, VERIFICATION};
use dicom_ul::pdu::Pdu;

use super::super::{Console, WEB, plan};
use super::{assert_says, audited, confirm, rows, submit};
use crate::support::peers::{destination, free_port};
use crate::support::{Install, MACHINE, eventually, files_in, wire};

const WITH_ROOT: &str = "[web]\nlisten = '127.0.0.1:0'\nfolder_roots = ['shares']\n";

fn gets_in(console: &Console, calling: &str, called: &str) -> bool {
    let mut request = wire::request(&[(VERIFICATION, IMPLICIT_VR_LITTLE_ENDIAN)], vec![]);
    request.calling_ae_title = calling.into();
    request.called_ae_title = called.into();
    let (_, answer) = wire::Sender::associate(console.node.port, request);
    matches!(answer, Pdu::AssociationAC(_))
}

#[test]
fn a_sender_is_added_tested_changed_and_removed_and_each_step_is_audited() {
    let console = Console::start(Install::new(&format!("# Ask IT first\n{WEB}")));
    let admin = console.as_role("admin");
    let before = console.install.read("psqa.toml");

    let typos = [("ae_title", "A_TITLE_THAT_IS_TOO_LONG"), ("from", "10.0.0")];
    let refused = submit(&admin, "senders/edit", &typos);
    for words in ["1 to 16", "not an IP address", "value=\"10.0.0\""] {
        assert_says(&refused, words);
    }

    submit(
        &admin,
        "senders/edit",
        &[("ae_title", " WS7 "), ("from", "127.0.0.1; ::1")],
    );
    let row = rows(&admin, "senders").remove(1);
    let test = || submit(&admin, "senders/test", &[("row", &row)]);
    assert_says(&test(), "has not got through");
    assert!(gets_in(&console, "WS7", "PSQA"));
    assert_says(&test(), "last got through");

    submit(
        &admin,
        "senders/edit",
        &[("row", &row), ("ae_title", "WS7"), ("from", "::1")],
    );
    assert!(!gets_in(&console, "WS7", "PSQA"));
    confirm(
        &admin,
        "senders/remove",
        &[("row", &rows(&admin, "senders")[1])],
    );
    assert_eq!(
        console.install.read("psqa.toml").replace("\n\n", "\n"),
        before
    );
    let expected = [
        r#"admin: senders: added ae_title = "WS7", from = ["127.0.0.1", "::1"]"#,
        r#"admin: senders WS7: from from ["127.0.0.1", "::1"] to ["::1"]"#,
        r#"admin: senders: removed ae_title = "WS7", from = ["::1"]"#,
    ];
    assert_eq!(audited(&console), expected);
}

#[test]
fn one_click_lets_in_a_refused_workstation_and_no_other() {
    let elsewhere = "[[senders]]\nae_title = 'MONACO'\nfrom = ['192.0.2.1'] # Room 1\n";
    let console = Console::start(Install::new(&format!("{elsewhere}{WEB}")));
    let admin = console.as_role("admin");
    for (calling, called) in [("WS7", "PSQA"), ("MONACO", "PSQA"), ("LOST", "PACS")] {
        assert!(!gets_in(&console, calling, called));
    }
    let page = admin.get("/settings/senders").body;
    assert_says(&page, "A known title, from a new address");
    assert_eq!(page.matches(">Let in<").count(), 2);

    let let_in = |title| {
        let fields = [("ae_title", title), ("address", "127.0.0.1")];
        submit(&admin, "senders/let-in", &fields)
    };
    assert_says(&let_in("WS7"), "Refused 2 workstations");
    assert_says(&let_in("MONACO"), "Refused 1 workstation");
    assert!(gets_in(&console, "WS7", "PSQA") && gets_in(&console, "MONACO", "PSQA"));
    let file = console.install.read("psqa.toml");
    assert_says(&file, "from = ['192.0.2.1', \"127.0.0.1\"] # Room 1");

    for title in ["WS7", "LOST", "NEVER_SEEN"] {
        assert_says(&let_in(title), "Not done");
    }
    assert_eq!(console.install.read("psqa.toml"), file);
}

#[test]
fn a_queue_follows_its_destination_through_a_renaming_and_a_removal() {
    let port = free_port();
    let install = Install::new(&format!(
        "{MACHINE}{WITH_ROOT}{}",
        destination("pacs", port)
    ));
    std::fs::create_dir(install.path("shares")).unwrap();
    let console = Console::start(install);
    let admin = console.as_role("admin");
    wire::send(console.node.port, &plan("P-1", "Prostate"));
    let waiting = || console.install.list("deliveries list");
    eventually("a queued report", || waiting().pop());

    let row = rows(&admin, "destinations").remove(0);
    assert_says(
        &submit(&admin, "destinations/test", &[("row", &row)]),
        "failed",
    );
    let address = format!("127.0.0.1:{port}");
    let renamed = [
        ("row", &*row),
        ("name", "chart"),
        ("ae_title", "PACS"),
        ("address", &address),
    ];
    assert_says(
        &submit(&admin, "destinations/edit", &renamed),
        "1 plan were moved",
    );
    assert_eq!(waiting().len(), 1);
    assert_eq!(waiting()[0]["destination"], "chart");

    let folder = [
        ("kind", "folder"),
        ("name", "documents"),
        ("path", "reports"),
    ];
    submit(&admin, "destinations/edit", &folder);
    let [chart, documents] = rows(&admin, "destinations").try_into().unwrap();
    let tested = submit(&admin, "destinations/test", &[("row", &documents)]);
    assert_says(&tested, "can be written");

    let without_heir = submit(&admin, "destinations/remove", &[("row", &chart)]);
    assert_says(&without_heir, "1 waiting report will be dropped");
    confirm(
        &admin,
        "destinations/remove",
        &[("row", &chart), ("heir", "documents")],
    );
    console.install.settled();
    assert_eq!(files_in(&console.install.path("shares/reports")).len(), 1);
}

#[test]
fn an_archive_and_an_inbox_are_added_and_tested() {
    let install = Install::new(WITH_ROOT);
    std::fs::create_dir_all(install.path("shares/qa")).unwrap();
    let console = Console::start(install);
    let admin = console.as_role("admin");

    let address = format!("127.0.0.1:{}", free_port());
    let archive = [("name", "old"), ("ae_title", "PACS"), ("address", &address)];
    submit(&admin, "archives/edit", &archive);
    let tested = submit(
        &admin,
        "archives/test",
        &[("row", &rows(&admin, "archives")[0])],
    );
    assert_says(&tested, "The test of old failed");

    let inbox = [
        ("kind", "results"),
        ("path", "qa"),
        ("dose_threshold", "10,0 %"),
    ];
    submit(&admin, "inboxes/edit", &inbox);
    assert_says(&console.install.read("psqa.toml"), "dose_threshold = 10\n");
    let tested = submit(
        &admin,
        "inboxes/test",
        &[("row", &rows(&admin, "inboxes")[0])],
    );
    assert_says(&tested, "It is empty");
    let within = submit(
        &admin,
        "inboxes/edit",
        &[("kind", "logs"), ("path", "qa/logs")],
    );
    assert_says(&within, "overlaps");
}
