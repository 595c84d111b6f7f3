//! The console's upload page accounts for the columns as the command line does.

use super::reports::delta4;
use super::{stored, with_plans};
use crate::support::web::Http;
use crate::support::{Install, Node, id};

/// Uploads a sheet whose fourth column looks like a beam, and gives the page that follows.
fn upload(http: &Http, ignore: &str) -> String {
    let sheet =
        "MRN,Plan,Date,<i>Feld,Device,GPR 3%/2mm,Initials\n123,Prostate,2024-02-13,6X,A,97,AB\n";
    upload_file(http, sheet.as_bytes(), ignore)
}

fn upload_file(http: &Http, file: &[u8], ignore: &str) -> String {
    let part = |name: &str, value: &[u8]| {
        let head = format!("--X\r\nContent-Disposition: form-data; {name}\r\n\r\n");
        [head.as_bytes(), value, b"\r\n"].concat()
    };
    let body = [
        part("name=\"form_token\"", http.form_token.as_bytes()),
        part("name=\"ignore\"", ignore.as_bytes()),
        part("name=\"file\"; filename=\"qa\"", file),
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

fn log_in(install: &Install) -> (Node, Http) {
    let password = install.run("users add anna --role physicist").ok();
    let node = install.serve();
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
    (node, http)
}

/// Presses the button under the dry run.
fn confirm(http: &Http, page: &str) {
    let ticket = page
        .split("name=\"ticket\" value=\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    http.post("/upload/import", &[("ticket", ticket)]);
}

#[test]
fn a_doubtful_column_is_shown_and_must_be_ignored_before_the_import() {
    let install = with_plans("[web]\nlisten = '127.0.0.1:0'\n");
    let (_node, http) = log_in(&install);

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
    confirm(&http, &page);
    assert_eq!(
        stored(&install),
        ["1.2.0 null 2024-02-13T00:00:00 A 3%/2mm global 10.0 97.0"]
    );
}

#[test]
fn a_report_is_uploaded_and_its_plans_page_links_to_it() {
    let install = with_plans("[web]\nlisten = '127.0.0.1:0'\n");
    let (_node, http) = log_in(&install);
    let report = delta4("14.03.2024");
    assert!(upload_file(&http, &report[..900], "").contains("cut short"));
    confirm(&http, &upload_file(&http, &report, ""));

    let result = &install.list("measurements list")[0];
    let plan = format!("/plans/{}", result["plan"].as_str().unwrap());
    let link = format!("{plan}/qa-report.pdf?result={}", id(result));
    assert!(http.get(&plan).body.contains(&link));
    let reply = http.get(&link);
    assert_eq!(reply.headers["content-type"], "application/pdf");
    assert_eq!(reply.body, String::from_utf8_lossy(&report));
}
