//! The console's upload page accounts for the columns as the command line does.

use super::{stored, with_plans};
use crate::support::web::Http;

/// Uploads a sheet whose fourth column looks like a beam, and gives the page that follows.
fn upload(http: &Http, ignore: &str) -> String {
    let sheet =
        "MRN,Plan,Date,<i>Feld,Device,GPR 3%/2mm,Initials\n123,Prostate,2024-02-13,6X,A,97,AB\n";
    let part = |name: &str, value: &str| {
        format!("--X\r\nContent-Disposition: form-data; {name}\r\n\r\n{value}\r\n")
    };
    let body = [
        part("name=\"form_token\"", &http.form_token),
        part("name=\"ignore\"", ignore),
        part("name=\"file\"; filename=\"qa.csv\"", sheet),
        "--X--\r\n".into(),
    ];
    let request = http.client.post(format!("{}/upload", http.url));
    let reply = http.send(
        request
            .header("content-type", "multipart/form-data; boundary=X")
            .body(body.concat()),
    );
    assert_eq!(reply.status, 303, "{}", reply.body);
    http.get("/upload").body
}

#[test]
fn a_doubtful_column_is_shown_and_must_be_ignored_before_the_import() {
    let install = with_plans("[web]\nlisten = '127.0.0.1:0'\n");
    let password = install.run("users add anna --role physicist").ok();
    let _node = install.serve();
    let log = install.read("node.log");
    let mut http = Http::new(
        log.split("console is at ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap(),
        None,
    );
    http.log_in("anna", password.trim());

    let page = upload(&http, "");
    assert!(
        page.contains("<td>&lt;i&gt;Feld</td><td>left out, but it looks like a beam</td>"),
        "{page}"
    );
    assert!(!page.contains("name=\"ticket\"") && !page.contains("<i>"));

    let page = upload(&http, "<i>Feld");
    assert!(
        page.contains("<td>gpr (3%/2mm)</td>")
            && page.contains("<td>Initials</td><td>left out</td>"),
        "{page}"
    );
    let ticket = page
        .split("name=\"ticket\" value=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    http.post("/upload/import", &[("ticket", ticket)]);
    assert_eq!(
        stored(&install),
        ["1.2.0 null 2024-02-13T00:00:00 A 3%/2mm global 10.0 97.0"]
    );
}
