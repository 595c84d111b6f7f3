//! What the console must never do to the settings.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::super::{Console, WEB};
use super::{assert_says, audited, confirm, rows, submit};
use crate::support::aria::{Aria, SECRET};
use crate::support::{Install, eventually, files_in, text};

#[test]
fn nobodys_change_is_overwritten_be_it_from_the_console_or_an_editor() {
    let console = Console::start(Install::new(WEB));
    let (install, admin) = (&console.install, console.as_role("admin"));
    let row = rows(&admin, "senders").remove(0);
    let change = |row: &str, from| {
        let fields = [("row", row), ("ae_title", "ECLIPSE"), ("from", from)];
        submit(&admin, "senders/edit", &fields)
    };

    // An editor's change to another entry is kept, though the node has not yet seen it.
    let edited = install.read("psqa.toml") + "[alerts]\ncommand = ['true', 'hunter2']\n";
    install.write("psqa.toml", edited);
    assert_says(&change(&row, "192.0.2.1"), "Saved");
    let saved = install.read("psqa.toml");
    assert!(saved.contains("hunter2") && saved.contains("192.0.2.1"));
    assert_eq!(
        audited(&console)[0],
        "psqa: alerts: added command = (not shown)"
    );

    let stale = change(&row, "192.0.2.2");
    assert_says(&stale, "since you opened the page");
    assert_says(&stale, "value=\"192.0.2.2\"");
    assert_says(
        &submit(&admin, "senders/remove", &[("row", &row)]),
        "Not done",
    );
    assert_eq!(install.read("psqa.toml"), saved);

    let unfinished = format!("{saved}note = 'hunter3\n");
    install.write("psqa.toml", &unfinished);
    assert_says(
        &change(&rows(&admin, "senders")[0], "192.0.2.3"),
        "not in force",
    );
    assert_eq!(install.read("psqa.toml"), unfinished);
    let overview = admin.get("/settings").body;
    assert_says(&overview, "The old settings stay in force");
    assert!(!overview.contains("hunter"));

    install.write(
        "psqa.toml",
        saved.replace("['true', 'hunter2']", "'true hunter2'"),
    );
    let overview = eventually("the node to refuse the command", || {
        Some(admin.get("/settings").body).filter(|page| page.contains("alerts.command"))
    });
    assert!(!overview.contains("hunter"));
}

#[test]
fn changes_that_are_made_at_once_all_land() {
    let console = Console::start(Install::new(WEB));
    let admin = console.as_role("admin");
    std::thread::scope(|threads| {
        for title in ["A", "B", "C", "D", "E", "F"] {
            let fields = [("ae_title", title), ("from", "192.0.2.1")];
            let admin = &admin;
            threads.spawn(move || admin.post("/settings/senders/edit", &fields));
        }
    });
    assert_eq!(rows(&admin, "senders").len(), 7);
    assert_eq!(audited(&console).len(), 6);
}

#[test]
fn folders_and_files_must_lie_under_the_roots_and_no_form_sets_another_key() {
    let outside = "[[destinations]]\nname = 'old'\nkind = 'folder'\npath = 'elsewhere'\n";
    let console = Console::start(Install::new(&format!("{outside}{WEB}")));
    let (install, admin) = (&console.install, console.as_role("admin"));
    for folder in ["shares", "elsewhere"] {
        fs::create_dir(install.path(folder)).unwrap();
    }
    symlink(install.path("elsewhere"), install.path("shares/link")).unwrap();
    let add = |path: &str| {
        let fields = [("kind", "folder"), ("name", "new"), ("path", path)];
        submit(&admin, "destinations/edit", &fields)
    };
    assert_says(&add(text(&install.path("shares/new"))), "allows none");

    install.write(
        "psqa.toml",
        install.read("psqa.toml") + "folder_roots = ['shares']\n",
    );
    eventually("the roots", || audited(&console).pop());
    let before = install.read("psqa.toml");
    assert_says(&add(text(&install.path("elsewhere"))), "must lie under");
    assert_says(&add("../elsewhere"), "write it without");
    assert_says(&add("link/new"), "through a link");
    let key = install.path("elsewhere/key.pem");
    let archive = [("name", "a"), ("ae_title", "A"), ("address", "127.0.0.1:9")];
    let with_key = [&archive[..], &[("tls_ca_file", text(&key))]].concat();
    assert_says(
        &submit(&admin, "archives/edit", &with_key),
        "must lie under",
    );
    assert_eq!(install.read("psqa.toml"), before);

    // A folder that the file has set may stay.
    let row = rows(&admin, "destinations").remove(0);
    let fields = [
        ("row", &*row),
        ("name", "old"),
        ("path", "elsewhere"),
        ("records", "yes"),
    ];
    submit(
        &admin,
        "destinations/edit",
        &[&fields[..], &[("command", "true")]].concat(),
    );
    let expected = before.replace("'elsewhere'\n", "'elsewhere'\nrecords = true\n");
    assert_eq!(install.read("psqa.toml"), expected);
}

#[test]
fn a_secret_is_never_shown_and_never_follows_a_changed_address() {
    let (aria, other) = (Aria::start(vec![]), Aria::start(vec![]));
    let install = Install::empty();
    install.configure(&format!("{}{WEB}", aria.destination(&install)));
    let console = Console::start(install);
    let (install, admin) = (&console.install, console.as_role("admin"));
    let save = |fhir_port: u16, token_port: u16, secret: &str| {
        let row = rows(&admin, "destinations").remove(0);
        let fhir_url = format!("https://127.0.0.1:{fhir_port}/fhir/r4");
        let token_url = format!("https://127.0.0.1:{token_port}/tokenservice/connect/token");
        let fields = [
            ("row", &*row),
            ("name", "aria"),
            ("fhir_url", &fhir_url),
            ("token_url", &token_url),
            ("client_id", "psqa"),
            ("client_password", secret),
            ("ca_file", "ca.pem"),
            ("document_type", "Physics"),
        ];
        submit(&admin, "destinations/edit", &fields)
    };
    let mut shown = save(aria.port, aria.port, "");
    assert_says(&shown, "Saved");
    for (fhir_port, token_port) in [(other.port, aria.port), (aria.port, other.port)] {
        assert_says(&save(fhir_port, token_port, ""), "enter the client secret");
    }

    shown += &save(other.port, other.port, "s3cret-of-the-other");
    shown += &save(aria.port, aria.port, SECRET);
    let [stored] = files_in(&install.path("secrets")).try_into().unwrap();
    assert_eq!(
        stored.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    let row = rows(&admin, "destinations").remove(0);
    assert_says(
        &submit(&admin, "destinations/test", &[("row", &row)]),
        "aria answers",
    );

    shown += &submit(
        &admin,
        "destinations/edit",
        &[("row", &row), ("client_password", SECRET)],
    );
    shown += &(audited(&console).concat() + &install.read("psqa.toml") + &install.read("node.log"));
    assert!(!shown.contains("s3cret"));

    confirm(&admin, "destinations/remove", &[("row", &row)]);
    assert!(!stored.exists() && install.path("secret.txt").exists());
}

#[test]
fn a_value_from_the_environment_is_shown_as_such_and_cannot_be_saved() {
    let install = Install::new(&format!("{WEB}[qa]\nsample_share = 0.1\n"));
    let mut node = install.serve_after("export PSQA__QA__SAMPLE_SHARE=0.25");
    let url = node
        .process
        .wait_for(&install.path("node.log"), "console is at ");
    let console = Console { url, node, install };
    let physicist = console.as_role("physicist");
    assert_says(
        &physicist.get("/settings/checks").body,
        "25%, set on the server",
    );

    let row = rows(&physicist, "checks").remove(0);
    let fields = [
        ("row", &*row),
        ("sample_share", "50"),
        ("monthly_grace_days", "7 days"),
    ];
    submit(&physicist, "checks/edit", &fields);
    let file = console.install.read("psqa.toml");
    assert_says(&file, "sample_share = 0.1\nmonthly_grace_days = 7\n");
}
