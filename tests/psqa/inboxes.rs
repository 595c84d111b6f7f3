//! Watched folders. Most tests do the rounds themselves, so that none depends on the time.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use psqa::app::admin::audit_log::ListAudit;
use psqa::app::alerts::{Acknowledge, open_alerts};
use psqa::app::inboxes::{Pulse, Watcher};
use psqa::app::survey::SurveyHistory;
use psqa::app::{App, Op, control};
use psqa::formats::report::simulated_qa;
use psqa::formats::sheets::{Options, Sheet, Source};
use psqa::learn::simulate::Design;
use psqa::store::format::{MEASUREMENTS, WAITING};
use psqa::system::clock;
use psqa::system::settings::{Inbox, Settings};

use crate::importer::with_plans;
use crate::support::clinic::{BY, Clinic, TRAINED};
use crate::support::{Install, eventually};

const INBOX: &str = "[[inboxes]]\nkind = 'results'\npath = 'qa'\npoll_s = 0.05\n";
const HEADER: &str = "patient_id,plan_label,date,device,criterion,gpr\n";

fn row(day: u32, gpr: &str) -> String {
    format!("000123,Prostate,2024-02-{day:02},ArcCHECK,3%/2mm,{gpr}\n")
}

/// The first inbox of the settings. Its files settle at once, and need no patience.
fn without_pauses(app: &App) -> Inbox {
    Inbox {
        poll: Duration::ZERO,
        ..app.settings().inboxes[0].clone()
    }
}

fn do_round(watcher: &mut Watcher, app: &App, inbox: &Inbox) {
    watcher
        .do_round(app, inbox, &Pulse::default(), &|| false, clock::now())
        .unwrap();
}

fn alerts(app: &App) -> Vec<String> {
    let open = open_alerts(&app.store).unwrap().into_iter();
    open.map(|alert| format!("{}: {}", alert.kind, alert.text))
        .collect()
}

struct Watched {
    app: App,
    inbox: Inbox,
    watcher: Watcher,
    install: Install,
}

impl Watched {
    fn new(options: &str) -> Self {
        let install = with_plans(&format!("{INBOX}{options}"));
        fs::create_dir_all(install.path("qa/old")).unwrap();
        let settings = Settings::load(&install.path("psqa.toml")).unwrap();
        let app = control::take_store(&settings).unwrap();
        Self {
            inbox: without_pauses(&app),
            app,
            watcher: Watcher::default(),
            install,
        }
    }

    fn round(&mut self) {
        do_round(&mut self.watcher, &self.app, &self.inbox);
    }

    fn save(&mut self, name: &str, content: impl AsRef<[u8]>) {
        self.install.write(&format!("qa/{name}"), content);
        self.round();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.install.path(from), self.install.path(to)).unwrap();
    }

    fn rates(&self) -> Vec<f64> {
        let mut results = self.app.store.all(MEASUREMENTS).unwrap();
        results.sort_by(|a, b| a.order.cmp(&b.order));
        results.iter().map(|it| it.measurement.gpr).collect()
    }

    fn audit_entries(&self) -> usize {
        ListAudit::default()
            .run(&self.app, clock::now())
            .unwrap()
            .len()
    }

    fn unusable(&self) -> Vec<String> {
        let survey = SurveyHistory.run(&self.app, clock::now()).unwrap();
        let files = survey.unusable_files.into_iter();
        files
            .map(|it| format!("{}: {}", it.file.path, it.file.problem))
            .collect()
    }

    fn acknowledge(&self) {
        let all = Acknowledge {
            ids: Vec::new(),
            by: BY.into(),
            why: String::new(),
        };
        all.run(&self.app, clock::now()).unwrap();
    }

    #[track_caller]
    fn the_alert(&self) -> String {
        let mut alerts = alerts(&self.app);
        assert_eq!(alerts.len(), 1, "{alerts:#?}");
        alerts.remove(0)
    }
}

#[test]
fn a_result_comes_once_whatever_happens_to_its_file() {
    let mut qa = Watched::new("");
    let first = format!("{HEADER}{}", row(1, "98.1"));
    qa.save("a.csv", &first);
    assert_eq!(qa.rates(), [98.1]);
    let audit_entries = qa.audit_entries();

    qa.rename("qa/a.csv", "qa/b.CSV");
    qa.save("old/copy.csv", &first);
    for name in [
        "~$b.xlsx",
        ".b.csv",
        "b.csv.part",
        "b.problems.csv",
        "b.dcm",
    ] {
        qa.save(name, format!("{HEADER}{}", row(9, "50.0")));
    }
    assert_eq!(qa.audit_entries(), audit_entries);

    // After a restart, a round without news commits nothing.
    qa.watcher = Watcher::default();
    let changes = qa.app.changes();
    qa.round();
    assert!(!changes.has_changed().unwrap());

    // The sheet grows, with a repeat of the same day too.
    qa.save(
        "b.CSV",
        format!("{first}{}{}", row(1, "99.0"), row(2, "97.0")),
    );
    assert_eq!(qa.rates(), [98.1, 99.0, 97.0]);
    assert_eq!(qa.audit_entries(), audit_entries + 1);
    assert_eq!(alerts(&qa.app), [""; 0]);
}

#[test]
fn another_device_in_the_settings_does_not_bring_the_old_rows_again() {
    let mut qa = Watched::new("device = 'ArcCHECK'");
    let without_device = |text: String| text.replace("device,", "").replace("ArcCHECK,", "");
    let first = without_device(format!("{HEADER}{}", row(1, "98.1")));
    qa.save("a.csv", &first);
    qa.inbox.options.device = Some("Delta4".into());
    qa.save("a.csv", first + &without_device(row(2, "97.0")));
    assert_eq!(qa.rates(), [98.1, 97.0]);
}

#[test]
fn a_file_is_left_alone_until_it_has_settled_whatever_its_date() {
    let mut qa = Watched::new("");
    qa.inbox.poll = Duration::from_secs(3600);
    let path = qa
        .install
        .write("qa/a.csv", HEADER.to_string() + &row(1, "98.1"));
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    qa.round();
    qa.round();
    assert_eq!(qa.rates(), [0.0; 0]);
}

#[test]
fn half_a_rate_is_never_stored_but_a_last_line_needs_no_end() {
    let mut qa = Watched::new("");
    let whole = format!("{HEADER}{}{}", row(1, "98.1"), row(2, "95.2"));
    qa.save("a.csv", whole.strip_suffix("5.2\n").unwrap());
    assert_eq!(qa.rates(), [98.1]);
    assert!(qa.unusable()[0].contains("within the rate on line 3"));

    qa.save("a.csv", whole.trim_end());
    assert_eq!(qa.rates(), [98.1, 95.2]);
    assert!(qa.unusable().is_empty() && qa.app.store.count(WAITING) == 0);
}

#[test]
fn an_unusable_file_is_shown_and_tried_again_with_other_options() {
    let mut qa = Watched::new("");
    qa.save(
        "Smith.csv",
        HEADER.replace("gpr", "Outcome") + &row(1, "71.0"),
    );
    let alert = qa.the_alert();
    assert!(alert.starts_with("inbox_file_unusable") && !alert.contains("Smith"));
    assert!(qa.unusable()[0].starts_with("Smith.csv: "));

    qa.acknowledge();
    qa.rename("qa/Smith.csv", "qa/old/Jones.csv");
    qa.round();
    let changes = qa.app.changes();
    qa.round();
    assert!(!changes.has_changed().unwrap() && alerts(&qa.app).is_empty());
    assert_eq!(qa.unusable().len(), 1);

    qa.install
        .configure(&format!("{INBOX}column = ['gpr=Outcome']"));
    qa.app
        .use_settings(Settings::load(&qa.install.path("psqa.toml")).unwrap());
    qa.inbox = without_pauses(&qa.app);
    qa.round();
    assert_eq!(qa.rates(), [71.0]);
    assert!(qa.unusable().is_empty());
}

#[test]
fn a_row_that_cannot_be_read_and_a_corrected_cell_each_raise_one_alert() {
    let mut qa = Watched::new("");
    let sheet = format!("{HEADER}{}{}", row(1, "89.1"), row(2, "FAIL"));
    qa.save("a.csv", &sheet);
    assert!(qa.the_alert().contains("rows that cannot be read"));
    qa.acknowledge();

    let corrected = sheet.replace("89.1", "98.1");
    qa.save("a.csv", &corrected);
    assert!(qa.the_alert().contains("(now 98.1%)"));
    qa.acknowledge();

    qa.save("a.csv", corrected + &row(3, "97.0"));
    assert_eq!(qa.rates(), [89.1, 98.1, 97.0]);
    assert!(alerts(&qa.app).is_empty() && qa.app.store.count(WAITING) == 1);
}

#[test]
fn loops_huge_files_and_broken_links_are_named_and_hold_up_nothing() {
    let mut qa = Watched::new("");
    symlink("..", qa.install.path("qa/old/up")).unwrap();
    symlink("nowhere", qa.install.path("qa/lost")).unwrap();
    let huge = fs::File::create(qa.install.path("qa/huge.csv")).unwrap();
    huge.set_len(1 << 30).unwrap();
    qa.install.write("qa/scan.pdf", "%PDF-1.4\n%%EOF\n");
    qa.save("a.csv", format!("{HEADER}{}", row(1, "98.1")));

    assert_eq!(qa.rates(), [98.1]);
    let expected = [
        "huge.csv: it is over the limit",
        "lost: cannot open it",
        "old/up: it is a link",
        "scan.pdf: ",
    ];
    let unusable = qa.unusable();
    assert_eq!(unusable.len(), expected.len(), "{unusable:#?}");
    for (line, start) in unusable.iter().zip(expected) {
        assert!(line.starts_with(start), "{line}");
    }
    qa.the_alert();
}

#[test]
fn a_share_that_is_gone_or_left_an_empty_mount_point_raises_one_alert() {
    for leaves_mount_point in [false, true] {
        let mut qa = Watched::new("");
        (0..4).for_each(|_| qa.round());
        qa.save("a.csv", format!("{HEADER}{}", row(1, "98.1")));
        qa.rename("qa", "away");
        if leaves_mount_point {
            fs::create_dir(qa.install.path("qa")).unwrap();
        }
        qa.round();
        assert!(alerts(&qa.app).is_empty());
        (0..3).for_each(|_| qa.round());
        assert!(qa.the_alert().starts_with("inbox_gone"));

        qa.acknowledge();
        qa.watcher = Watcher::default();
        (0..4).for_each(|_| qa.round());
        qa.rename("away", "qa");
        qa.save("b.csv", format!("{HEADER}{}", row(2, "97.0")));
        assert_eq!(qa.rates(), [98.1, 97.0]);
        let survey = SurveyHistory.run(&qa.app, clock::now()).unwrap();
        assert!(survey.inboxes[0].outage.is_none() && alerts(&qa.app).is_empty());
    }
}

#[test]
fn reports_come_in_one_batch_and_stay_with_their_results() {
    let mut qa = Watched::new("");
    let table = format!("{HEADER}{}{}", row(13, "98.0"), row(14, "97.0"));
    let source = Source {
        bytes: table.as_bytes(),
        encoding: None,
        sheet: None,
    };
    let fonts = psqa::app::outbox::rendering::fonts(&qa.app.settings()).unwrap();
    let mut reports = Vec::new();
    for row in Sheet::read(&source, &Options::default()).unwrap().rows {
        let (line, entry) = (row.line, row.entry());
        reports.push(simulated_qa::pdf(&entry.unwrap(), &fonts).unwrap());
        qa.install
            .write(&format!("qa/{line}.pdf"), reports.last().unwrap());
    }
    let audit_entries = qa.audit_entries();
    qa.round();
    qa.save("old/copy.pdf", &reports[0]);

    assert_eq!(qa.rates(), [98.0, 97.0]);
    assert_eq!(qa.audit_entries(), audit_entries + 1);
    for result in qa.app.store.all(MEASUREMENTS).unwrap() {
        assert!(reports.contains(&qa.app.store.objects.get(result.pdf.unwrap()).unwrap()));
    }
}

#[test]
fn a_missed_failure_and_a_result_that_tests_no_model_reach_a_person() {
    let mut clinic = Clinic::live(INBOX);
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    clinic.send(&plan);
    let uid = &plan.identity.sop_instance_uid;
    let day = clinic.now.date_naive();
    fs::create_dir(clinic.install.path("qa")).unwrap();
    clinic.install.write(
        "qa/a.csv",
        format!(
            "sop_instance_uid,date,device,criterion,gpr\n\
             {uid},{day},SimArray,3%/2mm,71.0\n{uid},{day},SimAray,3%/2mm,99.0\n"
        ),
    );
    let model = TRAINED.models[0];
    let inbox = without_pauses(&clinic.app);
    do_round(&mut Watcher::default(), &clinic.app, &inbox);

    let alerts = alerts(&clinic.app).join("\n");
    let missed = format!("missed_failure: Model {}", model.short());
    assert!(
        alerts.contains(&missed) && alerts.contains("test no model"),
        "{alerts}"
    );
}

#[test]
fn the_node_follows_the_settings_and_check_looks_at_each_inbox() {
    let install = with_plans("");
    let _node = install.serve();
    install.configure(INBOX);
    install.run("check").fails(1, "qa: cannot be read");

    fs::create_dir(install.path("qa")).unwrap();
    install.write("qa/a.csv", format!("{HEADER}{}", row(1, "98.1")));
    install.write("qa/Smith.txt", "Nothing of ours\n");
    install.write("qa/plan.dcm", "");
    let checked = install.run("check").ok();
    assert!(
        checked.contains("2 sheets and reports, 1 other"),
        "{checked}"
    );

    eventually("both files", || {
        let is_told = install.run("qa status").out.contains("1 file in the inbox");
        (is_told && install.list("measurements list").len() == 1).then_some(())
    });
    assert!(install.run("history").ok().contains("Smith.txt"));
    assert!(!install.read("node.log").contains("Smith"));
}

#[test]
fn a_corrected_date_or_device_names_the_result_that_it_leaves_behind() {
    let mut watched = Watched::new("");
    let sheet = |rows: &[String]| format!("{HEADER}{}", rows.concat());
    watched.save("log.csv", sheet(&[row(5, "97.1"), row(6, "84")]));
    let results = watched.app.store.all(MEASUREMENTS).unwrap();
    let failure = results
        .iter()
        .find(|result| result.measurement.gpr == 84.0)
        .unwrap();

    watched.save("log.csv", sheet(&[row(5, "97.1"), row(7, "84")]));
    let alert = watched.the_alert();
    assert!(
        alert.ends_with(&format!(": {}.", failure.id.short())),
        "{alert}"
    );
    watched.acknowledge();

    watched.save(
        "log.csv",
        sheet(&[row(5, "97.1").replace("ArcCHECK", "Delta4"), row(7, "84")]),
    );
    assert!(watched.the_alert().contains("1 rows of a watched sheet"));
    watched.acknowledge();

    // Neither clearing the sheet out nor adding to it is an edit.
    watched.save("log.csv", sheet(&[row(7, "84")]));
    watched.save("log.csv", sheet(&[row(7, "84"), row(8, "96")]));
    assert!(alerts(&watched.app).is_empty());
}
