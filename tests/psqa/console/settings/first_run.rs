//! From `psqa init` to an admin who is logged in.

use std::os::unix::fs::PermissionsExt;

use super::assert_says;
use crate::support::certificates::Certificates;
use crate::support::web::Http;
use crate::support::{Install, Node, files_in};

const PASSWORD: &str = "correct horse battery";

/// The console's address, and the token of the link that the node has printed.
fn printed_link(install: &Install, node: &mut Node) -> (String, String) {
    let link = node
        .process
        .wait_for(&install.path("node.log"), "works once: ");
    let (url, token) = link.split_once("/first-admin?token=").unwrap();
    (url.into(), token.into())
}

fn first_admin<'a>(token: &'a str, name: &'a str, again: &'a str) -> [(&'a str, &'a str); 4] {
    [
        ("token", token),
        ("name", name),
        ("password", PASSWORD),
        ("password_again", again),
    ]
}

#[test]
fn one_step_gives_a_console_over_tls_whose_link_makes_one_admin() {
    let install = Install::empty();
    let init = "init . --listen 127.0.0.1:4104 --console 127.0.0.1:0 --self-signed --root shares";
    assert_says(&install.run(init).ok(), "fingerprint");
    assert_says(&install.run("check").ok(), "listens on 127.0.0.1:4104");
    let key = install.path("console.key").metadata().unwrap();
    assert_eq!(key.permissions().mode() & 0o777, 0o600);

    let mut node = install.serve();
    let (url, token) = printed_link(&install, &mut node);
    assert!(url.starts_with("https://127.0.0.1:"), "{url}");
    let mut http = Http::new(&url, Some(&install.read("console.pem")));
    for wrong in ["", &token[1..]] {
        assert_eq!(http.get(&format!("/first-admin?token={wrong}")).status, 403);
        let refused = http.post("/first-admin", &first_admin(wrong, "Eve", PASSWORD));
        assert_eq!(refused.status, 403);
    }

    let typo = http.post("/first-admin", &first_admin(&token, "Anna", "other"));
    assert_says(&typo.body, "passwords differ");
    assert_says(&typo.body, "value=\"Anna\"");
    assert!(!typo.body.contains(PASSWORD));

    let made = http.post("/first-admin", &first_admin(&token, " Anna ", PASSWORD));
    assert_eq!(made.headers["location"], "/setup");
    let cookie = made.headers["set-cookie"].to_str().unwrap();
    http.cookie = cookie.split(';').next().unwrap().into();
    let overview = http.get("/settings").body;
    assert_says(&overview, "Nobody may send plans yet");
    assert_says(&overview, "/shares");

    let again = http.post("/first-admin", &first_admin(&token, "Eve", PASSWORD));
    assert_eq!(again.status, 403);
    assert_eq!(install.list("users list").len(), 1);
}

#[test]
fn a_restart_ends_the_link_and_so_does_an_admin_from_the_command_line() {
    let install = Install::empty();
    install.run("init . --console 127.0.0.1:0").ok();
    let (_, earlier) = printed_link(&install, &mut install.serve());
    let mut node = install.serve();
    let (url, token) = printed_link(&install, &mut node);
    let http = Http::new(&url, None);
    let status = |token: &str| http.get(&format!("/first-admin?token={token}")).status;
    assert_eq!([status(&earlier), status(&token)], [403, 200]);

    install.run("users add Anna --role admin").ok();
    assert_eq!(status(&token), 403);
}

#[test]
fn a_mistaken_init_writes_nothing_and_a_given_certificate_is_checked() {
    let install = Install::empty();
    let certificates = Certificates::new();
    install.write("ours.pem", certificates.certificate);
    install.write("ours.key", certificates.key);
    install.write("other.key", Certificates::new().key);
    let init = |options: &str| install.run(&format!("init new --console 0.0.0.0:8443 {options}"));

    init("").fails(2, "--self-signed");
    init("--certificate ours.pem").fails(2, "--key");
    init("--certificate ours.pem --key other.key").fails(2, "other.key");
    assert!(!install.path("new").exists());

    init("--certificate ours.pem --key ours.key --data-dir kept").ok();
    assert_says(&install.run("check --config new/psqa.toml").ok(), "/kept");
    init("--self-signed").fails(1, "never replaced");
    assert_eq!(files_in(&install.path("new")).len(), 1);
}
