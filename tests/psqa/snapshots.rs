//! What users see and store, pinned in `tests/snapshots/`: wording and layout, never a computed
//! value.
//!
//! After a change that is meant, run `UPDATE_EXPECT=1 cargo test snapshots` and read the
//! difference.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use expect_test::expect_file;
use psqa::learn::simulate::Design;
use regex::Regex;
use serde_json::Value;

use crate::need;
use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::web::Http;
use crate::support::{Install, MACHINE, in_project, peers, run, text};

fn check(name: &str, found: &str) {
    expect_file![in_project(&format!("tests/snapshots/{name}.txt"))].assert_eq(found);
}

/// Without the ids, times and numbers, which change from run to run or belong in other tests.
fn masked(text: &str) -> String {
    static MASKS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let masks = [
            (r"(/[\w.-]+)*/\.tmp\w+", "DIR"),
            (r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "UUID"),
            (r"\b[0-9a-f]{12,64}\b", "ID"),
            (r"/[0-9a-f]{2}/ID", "/ID"),
            (r"[-+]?\d+([-+.:,T]\d+)*Z?", "#"),
            (r"[ \t]+", " "),
            (r"-{3,}|─{2,}", "--"),
            (r" \n", "\n"),
        ];
        masks
            .map(|(pattern, mask)| (Regex::new(pattern).unwrap(), mask))
            .into()
    });
    let mut text = text.to_string();
    for (pattern, mask) in MASKS.iter() {
        text = pattern.replace_all(&text, *mask).into_owned();
    }
    let mut lines: Vec<&str> = text.lines().collect();
    lines.dedup();
    lines.join("\n") + "\n"
}

/// Adds a line for each path in the JSON, with the type that is found there.
fn add_paths(value: &Value, path: &str, paths: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                add_paths(field, &format!("{path}.{name}"), paths);
            }
            return;
        }
        Value::Array(items) => {
            for item in items {
                add_paths(item, &format!("{path}[]"), paths);
            }
            "list"
        }
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "text",
    };
    // A hundred metrics are pinned once, by the header of `psqa metrics`.
    if !path.contains(".metrics[].") {
        paths.insert(format!("{path}: {kind}\n"));
    }
}

fn shape(name: &str, value: &Value) -> String {
    let mut paths = BTreeSet::new();
    add_paths(value, "", &mut paths);
    format!("\n## {name}\n{}", String::from_iter(paths))
}

/// A clinic with a live model, a cleared plan, a flagged plan, a void and a waiting result.
struct Scene {
    install: Install,
    cleared: String,
    flagged: String,
    model: String,
}

impl Scene {
    fn new() -> Self {
        let mut clinic = Clinic::live("");
        let [cleared, flagged] = [Design::SIMPLE, Design::COMPLEX].map(|design| {
            let plan = clinic.new_plan(Some(design));
            clinic.install.write("plan.dcm", file(&plan));
            clinic.send(&plan).id.short()
        });
        let Clinic { install, app, .. } = clinic;
        drop(app);
        let sheet = "patient_id,plan_label,date,device,criterion,gpr\n\
                     Nobody,A,2024-01-08,SimArray,3%/2mm,97\n";
        install.write("sheet.csv", sheet);
        let model = TRAINED.models[0].short();
        Self {
            install,
            cleared,
            flagged,
            model,
        }
    }

    fn with_ids(&self, line: &str) -> String {
        let line = line
            .replace("CLEARED", &self.cleared)
            .replace("FLAGGED", &self.flagged);
        let line = line
            .replace("MODEL", &self.model)
            .replace("OTHER", &TRAINED.models[1].short());
        if line.contains("RESULT") {
            let results = self.install.list("measurements list");
            let failure = results.iter().find(|result| result["gpr"] == 71.0).unwrap();
            return line.replace("RESULT", failure["id"].as_str().unwrap());
        } else if line.contains("WAITING") {
            let waiting = self.install.list("measurements waiting");
            return line.replace("WAITING", waiting[0]["id"].as_str().unwrap());
        }
        line
    }

    fn transcript(&self, script: &str) -> String {
        let mut transcript = String::new();
        for line in script.lines().map(str::trim) {
            let ran = self.install.run(&self.with_ids(line));
            let output = masked(&format!("{}{}", ran.out, ran.err));
            transcript += &format!("\n$ psqa {line}\n{output}exit {}\n", ran.code);
        }
        transcript
    }
}

const A_DAYS_WORK: &str = "plans show CLEARED
    plans show FLAGGED --recompute
    plans show 0000000
    plans show CLEARED --report 9
    plans list --limit 2
    plans sign-off FLAGGED --by P --why Seen --report 7
    plans sign-off FLAGGED --by P --why Seen
    plans resend CLEARED --by P
    measurements import sheet.csv --by P
    measurements waiting
    measurements add CLEARED --device SimArray --criterion 3%/2mm --gpr 71 --date 2024-01-09 --by P
    measurements add CLEARED --device SimArray --criterion 3%/2mm --gpr 71 --date 2024-01-09 --by P
    measurements add FLAGGED --device Other --criterion 3%/2mm --gpr 92 --date 2024-01-09 --by P
    qa status
    measurements void RESULT --kind wrong-plan --by P --why Mixed-up
    measurements void RESULT --by P --why Twice
    measurements restore RESULT --by P --why Right
    measurements void RESULT --kind set-up --by P --why Tilted
    measurements assign WAITING FLAGGED --by P
    plans order FLAGGED --by P --why New-site
    plans reassess CLEARED --by P
    qa daily
    qa monthly --by P
    qa event --machine Nowhere --by P --why Service
    qa event --machine TrueBeam1 --by P --why Service
    models revalidate MODEL --by P
    models activate OTHER --by P
    models activate OTHER --shadow --by P
    models suspend OTHER --by P --why Doubts
    models activate MODEL --by P
    models list
    models show MODEL
    deliveries move old new --by P
    deliveries drop old --by P --why Gone
    test-alert
    users remove nobody
    train --machine TrueBeam1 --device Other --by P
    qa status
    verify";

const LISTINGS: [&str; 10] = [
    "plans list",
    "measurements list",
    "measurements waiting",
    "measurements read sheet.csv",
    "models list",
    "deliveries list",
    "users list",
    "audit",
    "metrics plan.dcm",
    "qa status",
];

#[test]
fn help() {
    let install = Install::empty();
    let mut all = String::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = install.run(&format!("{command} --help")).ok();
        let listed = help.split("Commands:\n").nth(1).unwrap_or_default();
        for line in listed.lines().take_while(|line| !line.is_empty()) {
            let name = line.strip_prefix("  ").unwrap().split(' ').next().unwrap();
            if !["", "help"].contains(&name) {
                commands.push(format!("{command} {name}"));
            }
        }
        all += &format!("\n$ psqa{command} --help\n{help}");
    }
    check("help", &all);
}

#[test]
fn commands_and_stored_records() {
    let scene = Scene::new();
    let install = &scene.install;
    check("commands", &scene.transcript(A_DAYS_WORK));

    // So that no listing is empty.
    install.write(
        "sheet.csv",
        install.read("sheet.csv").replace("Nobody", "Another"),
    );
    install.run("measurements import sheet.csv --by P");
    install.run("users add viewer --role viewer").ok();
    let destination = "[[destinations]]\nname = 'chart'\nkind = 'folder'\npath = 'out'\n";
    install.configure(&format!("{MACHINE}{destination}"));
    install
        .run(&scene.with_ids("plans resend FLAGGED --by P"))
        .ok();

    let mut headers = String::new();
    let mut shapes = String::new();
    for line in LISTINGS {
        let csv = install.run(&format!("{line} --format csv")).out;
        headers += &format!("{line}: {}\n", csv.lines().next().unwrap_or_default());
    }
    for line in
        LISTINGS
            .into_iter()
            .chain(["plans show CLEARED", "models show MODEL", "assess plan.dcm"])
    {
        shapes += &shape(line, &install.json(&scene.with_ids(line)));
    }
    check("csv-headers", &headers);
    check("json", &shapes);
    check("records", &stored_records(install));
}

fn stored_records(install: &Install) -> String {
    let index = sled::open(install.path("data/index")).unwrap();
    let mut paths = BTreeSet::new();
    for entry in index.iter() {
        let (key, record) = entry.unwrap();
        let key = String::from_utf8_lossy(&key);
        // The search terms hold the plans' own words.
        let key = if key.starts_with("terms/word:") {
            "terms/word:".into()
        } else {
            masked(&key)
        };
        let record = serde_json::from_slice(&record).unwrap_or(Value::Null);
        add_paths(&record, &format!("{} ", key.trim_end()), &mut paths);
    }
    String::from_iter(paths)
}

#[test]
fn console_and_report() {
    let scene = Scene::new();
    let install = &scene.install;
    let port = peers::free_port();
    let pacs = need!(peers::Pacs::start(port, &[]));
    let destination = peers::destination("pacs", port);
    install.configure(&format!(
        "{MACHINE}{destination}[web]\nlisten = '127.0.0.1:0'\n"
    ));
    let password = install.run("users add admin --role admin").ok();
    install
        .run(&scene.with_ids("plans resend FLAGGED --by P"))
        .ok();
    install.run("qa daily");
    let mut node = install.serve();
    let url = node
        .process
        .wait_for(&install.path("node.log"), "console is at ");
    install.settled();

    let mut console = Http::new(&url, None);
    console.log_in("admin", password.trim());
    let pictures = Regex::new(r"(?s)<svg.*?</svg>|<script.*?</script>").unwrap();
    let (rows, tags) = (
        Regex::new("</(p|tr|li|h.|form)>").unwrap(),
        Regex::new("<[^>]*>").unwrap(),
    );
    let mut pages = String::new();
    for path in [
        "/?view=to_measure",
        "/plans/FLAGGED",
        "/models",
        "/upload",
        "/account",
        "/nowhere",
    ] {
        let html = console.get(&scene.with_ids(path)).body;
        let html = pictures.replace_all(&html, "");
        let lines = rows.replace_all(&html, "\n");
        pages += &format!("\n## {path}\n{}", masked(&tags.replace_all(&lines, " ")));
    }
    check("console", &pages);

    let files = pacs.files();
    let report = files.iter().find(|path| text(path).contains("SR")).unwrap();
    let tree = run(need!(peers::tool("dsrdump"))
        .args(["+Pc", "+Pl"])
        .arg(report))
    .out;
    let number = Regex::new(r#"="[^"]*""#).unwrap();
    check("sr-tree", &masked_values(&number, &tree));
}

/// The codes stay, and only the values go.
fn masked_values(value: &Regex, tree: &str) -> String {
    let (header, items) = tree.split_at(tree.find("<CONTAINER").unwrap());
    let items = value.replace_all(items, |found: &regex::Captures| {
        masked(&found[0]).trim_end().to_string()
    });
    format!("{}{items}", masked(header))
}
