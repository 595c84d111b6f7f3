//! The web console and its API, on a running node.

mod access;
mod forms;
mod jobs;
mod journey;
mod lists;
mod records;
mod results;
mod settings;
mod tour;

use std::fs;

use serde_json::{Value, json};

use self::lists::visiting::{confirm, submit};
use crate::need;
use crate::support::certificates::Certificates;
use crate::support::web::{Browser, Http};
use crate::support::{
    Install, MACHINE, Node, SENDER, eventually, example, files_in, id, peers, run, text, wire,
};

const WEB: &str = "[web]\nlisten = '127.0.0.1:0'\n";
const ENTER: &str = "\u{e007}";
const RIGHT: &str = "\u{e014}";
const MARKUP: &str = "<img>";

struct Console {
    url: String,
    node: Node,
    install: Install,
}

impl Console {
    fn start(install: Install) -> Self {
        let node = install.serve();
        let url = install
            .read("node.log")
            .split("console is at ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .to_string();
        Self { url, node, install }
    }

    fn new() -> Self {
        Self::start(Install::new(&format!("{MACHINE}{WEB}")))
    }

    /// Gives its password. The account is named after its role.
    fn account(&self, role: &str) -> String {
        self.install
            .run(&format!("users add {role} --role {role}"))
            .ok()
            .trim()
            .into()
    }

    fn as_role(&self, role: &str) -> Http {
        let mut http = Http::new(&self.url, None);
        assert_eq!(http.log_in(role, &self.account(role)).status, 303);
        http
    }

    fn send(&self, plan: &[u8]) -> String {
        wire::send(self.node.port, plan);
        id(self.install.settled().last().unwrap()).into()
    }
}

fn plan(patient: &str, label: &str) -> Vec<u8> {
    example("simple", |identity, _| {
        (
            identity.patient_id,
            identity.patient_name,
            identity.plan_label,
        ) = (patient.into(), format!("SIMULATED^{MARKUP}"), label.into())
    })
}

#[test]
fn in_chromium_a_sent_plan_appears_and_takes_a_measurement() {
    let browser = need!(Browser::start());
    let console = Console::start(Install::new(&format!(
        "{MACHINE}qa_device = 'ArcCHECK'\n{WEB}"
    )));
    let password = console.account("physicist");
    browser.open(&console.url);
    browser.type_in("[name=name]", "physicist");
    browser.type_in("[name=password]", &format!("{password}{ENTER}"));
    browser.wait_for("No plans yet");
    browser.script("window.notReloaded = true");
    need!(peers::storescu(
        console.node.port,
        &[],
        &[console.install.write("plan.dcm", plan("P-1", "Prostate"))]
    ))
    .ok();
    assert!(browser.wait_for("To measure\t").contains(MARKUP));
    assert_eq!(
        browser.script("return [window.notReloaded, document.images.length]"),
        json!([true, 0])
    );

    browser.click("#worklist a");
    browser.wait_for("Aperture and pace");
    let outline = || browser.script("return document.getElementById('opening').getAttribute('d')");
    let first = outline();
    browser.type_in("#control-point", &RIGHT.repeat(5));
    assert_ne!(outline(), first);
    browser.type_in("[name^='gpr||3%/2mm']", &format!("97,5{ENTER}"));
    browser.wait_for("Saved 1 result");
    let stored = &console.install.list("measurements list")[0];
    assert_eq!(
        json!([
            stored["gpr"],
            stored["criterion"],
            stored["device"],
            stored["recorded_by"]
        ]),
        json!([97.5, "3%/2mm", "ArcCHECK", "physicist"])
    );
    browser.open(&format!("{}?view=to_measure", console.url));
    browser.wait_for("Nothing is waiting");

    // A file is stored only after its dry run.
    let file = format!(
        "patient_id;plan_label;date;device;criterion;gpr\n\
         P-1;Prostate;{0};Delta4;3%/3mm;99,1\n\
         P-2;Lung;{0};Delta4;3%/3mm;98\n",
        stored["date"].as_str().unwrap()
    );
    browser.open(&format!("{}upload", console.url));
    browser.type_in(
        "[name=file]",
        text(&console.install.write("results.csv", file)),
    );
    browser.click("form[action='/upload'] button");
    assert!(
        browser
            .wait_for("1 result will be stored")
            .contains("No stored plan has this patient id")
    );
    assert_eq!(console.install.list("measurements list").len(), 1);
    browser.click("#import");
    browser.wait_for("Imported 1 result");
    assert_eq!(console.install.list("measurements list").len(), 2);
}

#[test]
fn a_viewer_sees_a_physicists_sign_off_but_no_form_and_only_until_removed() {
    let console = Console::new();
    let id = console.send(&plan("P-1", "Prostate"));
    let viewer = console.as_role("viewer");
    let physicist = console.as_role("physicist");
    let audit = console.install.list("audit");
    assert!(
        !viewer
            .get(&format!("/plans/{id}"))
            .body
            .contains("Save results")
    );
    assert_eq!(console.install.list("audit"), audit);

    let page = physicist.get(&format!("/plans/{id}")).body;
    let review = format!("/plans/{id}/review");
    let typed = [("decision", "sign_off"), ("why", "Standard plan")];
    let question = submit(&physicist, &page, &review, "", &typed);
    confirm(&physicist, &review, &question);
    assert_eq!(
        console
            .install
            .list("audit")
            .last()
            .map(|entry| json!([entry["by"], entry["action"]])),
        Some(json!(["physicist", "signed off"]))
    );
    assert!(
        viewer
            .get("/?view=to_measure")
            .body
            .contains("Nothing is waiting")
    );
    console.install.run("users remove viewer").ok();
    assert_eq!(viewer.get("/").status, 303);
}

#[test]
fn five_wrong_passwords_lock_the_name_and_a_new_password_ends_logins() {
    let console = Console::new();
    let (password, mut http) = (console.account("admin"), Http::new(&console.url, None));
    http.log_in("admin", &password);
    console.install.run("users reset admin").ok();
    assert_eq!(http.get("/").status, 303);
    let password = console.account("viewer");
    assert_eq!(
        [(); 5].map(|()| http.log_in("viewer", "wrong").status),
        [401; 5]
    );
    assert_eq!(http.log_in("viewer", &password).status, 429);
    assert_eq!(
        http.log_in(
            "viewer",
            console.install.run("users reset viewer").ok().trim()
        )
        .status,
        303
    );
}

#[test]
fn the_api_takes_a_token_and_monitoring_names_no_patient() {
    let console = Console::new();
    let ids = [
        ("0042", "Prostate boost"),
        ("0043", "Prostate"),
        ("7", "Lung"),
    ]
    .map(|(patient, label)| console.send(&plan(patient, label)));
    let sign_off = format!("plans sign-off {} --by A --why Abandoned", ids[0]);
    let viewer = console.as_role("viewer");
    let token = console.install.run("users token viewer").ok();
    let ask = |path: &str, token: &str| {
        viewer.send(
            viewer
                .client
                .get(format!("{}{path}", viewer.url))
                .bearer_auth(token.trim()),
        )
    };
    let found = |query: &str| {
        let page: Value =
            serde_json::from_str(&ask(&format!("/api/plans?{query}"), &token).body).unwrap();
        page["plans"]
            .as_array()
            .unwrap()
            .iter()
            .map(|plan| ids.iter().position(|own| own == id(plan)).unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [
            "",
            "search=PROS",
            "search=42",
            "search=boo+pro",
            "verdict=low_risk",
            "machine=truebeam1&view=to_measure"
        ]
        .map(found),
        [
            vec![2, 1, 0],
            vec![1, 0],
            vec![0],
            vec![0],
            vec![],
            vec![2, 1, 0]
        ]
    );
    console.install.run(&sign_off).ok();
    assert_eq!(
        serde_json::from_str::<Value>(&ask(&format!("/api/plans/{}", ids[0]), &token).body)
            .unwrap(),
        console.install.json(&format!("plans show {}", ids[0]))
    );
    assert_eq!(
        [
            "/api/qa",
            "/api/models",
            "/api/audit",
            "/api/plans/0123456789"
        ]
        .map(|path| ask(path, &token).status),
        [200, 200, 403, 404]
    );
    assert_eq!(
        [
            ask("/api/plans", "wrong").status,
            viewer.get("/api/plans").status
        ],
        [401, 401]
    );
    assert_eq!(
        ask("/api/other", &token).body,
        r#"{"error":"there is no such page"}"#
    );
    console.install.run("users reset viewer").ok();
    assert_eq!(ask("/api/plans", &token).status, 401);

    let nobody = Http::new(&console.url, None);
    let metrics = nobody.get("/metrics").body;
    assert!(
        metrics.contains("psqa_reports_total{verdict=\"not_assessed\"} 3")
            && !metrics.contains("Prostate"),
        "{metrics}"
    );
    assert_eq!(nobody.get("/healthz").body, "ok\n");
}

#[test]
fn the_worklist_pages_through_every_plan_once() {
    let console = Console::new();
    (0..120).for_each(|index| {
        wire::send(
            console.node.port,
            &plan(&format!("P{index}"), ["Lung", "Lungs", "Brain"][index % 3]),
        )
    });
    let (newest_first, viewer) = (
        console
            .install
            .settled()
            .into_iter()
            .rev()
            .collect::<Vec<_>>(),
        console.as_role("viewer"),
    );
    // It starts every other patient's id, and more than a search looks at.
    console.send(&plan("P", "Neck"));
    assert!(
        viewer
            .get("/?search=P&view=all")
            .body
            .contains("<strong>P</strong>")
    );
    let newest_first = [vec![console.install.settled().pop().unwrap()], newest_first].concat();
    for search in ["", "Lung"] {
        let (mut next, mut seen) = (Some(format!("/?search={search}")), Vec::new());
        while let Some(path) = next {
            let page = viewer.get(&path).body;
            seen.extend(
                page.split("href=\"/plans/")
                    .skip(1)
                    .map(|rest| rest[..64].to_string()),
            );
            next = page
                .split_once("\">Older plans")
                .map(|(before, _)| before.rsplit('"').next().unwrap().replace("&amp;", "&"));
        }
        assert_eq!(
            seen,
            newest_first
                .iter()
                .filter(|plan| plan["plan_label"].as_str().unwrap().starts_with(search))
                .map(id)
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn over_tls_the_cookie_is_secure() {
    let install = Install::new(&format!(
        "{WEB}tls_certificate = 'own.pem'\ntls_key = 'own.key'"
    ));
    let Certificates {
        authority,
        certificate,
        key,
    } = Certificates::new();
    install.run("check").fails(2, "own.pem");
    install.write("own.pem", certificate);
    install.write("own.key", key);
    let console = Console::start(install);
    let reply =
        Http::new(&console.url, Some(&authority)).log_in("viewer", &console.account("viewer"));
    assert!(
        console.url.starts_with("https:")
            && reply.headers["set-cookie"]
                .to_str()
                .unwrap()
                .ends_with("HttpOnly; SameSite=Strict; Secure")
    );
}

#[test]
fn changed_settings_apply_without_a_restart_and_wrong_ones_do_not() {
    let console = Console::new();
    let (admin, install) = (console.as_role("admin"), &console.install);
    let echo = || {
        Ok::<_, String>(
            run(peers::tool("echoscu")?.args([
                "-aet",
                "MONACO",
                "-aec",
                "PSQA",
                "127.0.0.1",
                &console.node.port.to_string(),
            ]))
            .code,
        )
    };
    assert_ne!(need!(echo()), 0);
    assert!(admin.get("/settings/senders").body.contains("MONACO"));

    fs::create_dir(install.path("out")).unwrap();
    install.configure(&format!(
        "{MACHINE}{WEB}{}[[destinations]]\nname = 'share'\nkind = 'folder'\npath = 'out'",
        SENDER.replace("ECLIPSE", "MONACO")
    ));
    eventually("the new sender to be let in", || {
        (echo() == Ok(0)).then_some(())
    });
    assert!(admin.get("/admin").body.contains("share"));

    install.write(
        "psqa.toml",
        install
            .read("psqa.toml")
            .replace("[web]", "[web]\nidle_minutes = 5"),
    );
    install.run("qa status").fails(1, "Restart the node");

    install.configure("[[machines]]\nname = 'Typo'\nprofil = 'truebeam'");
    eventually("the refusal to show", || {
        admin
            .get("/admin")
            .body
            .contains("old settings stay in force")
            .then_some(())
    });
    assert_eq!(echo(), Ok(0));
    wire::send(console.node.port, &plan("P-1", "Prostate"));
    eventually("the report", || {
        files_in(&install.path("out"))
            .into_iter()
            .find(|path| text(path).ends_with(".pdf"))
    });
}

#[test]
fn silent_connections_to_the_console_leave_files_for_dicom() {
    let install = Install::new(&format!("{MACHINE}{WEB}"));
    let node = install.serve_after("ulimit -n 400");
    let log = install.read("node.log");
    let address = log
        .split("http://")
        .nth(1)
        .unwrap()
        .split('/')
        .next()
        .unwrap();
    let silent: Vec<_> = (0..450)
        .map(|_| std::net::TcpStream::connect(address).unwrap())
        .collect();
    assert_eq!(std::io::Read::read(&mut &silent[449], &mut [0]).unwrap(), 0);
    wire::send(node.port, &plan("P-1", "Prostate"));
    assert_eq!(install.settled().len(), 1);
    assert_eq!(std::io::Read::read(&mut &silent[0], &mut [0]).unwrap(), 0);
    assert!(!install.read("node.log").contains("Too many open files"));
}
