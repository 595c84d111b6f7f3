//! Kills and power cuts at random moments, while plans pour in, the PACS comes and goes, and
//! commands, background jobs, an inbox and erasures are at work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use psqa::app::jobs;
use psqa::app::{App, control};
use psqa::domain::random;
use psqa::formats::dicom::file::Envelope;
use psqa::net::sender::Association;
use psqa::store::format::background::{BACKGROUND_JOBS, Ending, JobId};
use psqa::system::clock;
use psqa::system::settings::Settings;
use rand::RngExt;
use serde_json::Value;

use crate::need;
use crate::support::disk::Disk;
use crate::support::peers::{Pacs, destination, free_port, tool};
use crate::support::{
    Install, MACHINE, Process, codes, eventually, example, files_holding, files_in,
    from_environment, psqa, text, wire,
};

/// An erasure copies the whole index, so a store that grew through thousands of kills would take
/// hours. Each is checked and thrown away after so many.
const KILLS_PER_STORE: usize = 25;
const INBOX: &str = "[[inboxes]]\nkind = 'results'\npath = 'qa'\npoll_s = 0.05\n";
const HEADER: &str = "patient_id,plan_label,date,device,criterion,gpr\n";

fn uid_of(patient: &str) -> String {
    let digits = patient.bytes().map(|byte| byte.to_string());
    format!("2.25.{}", String::from_iter(digits))
}

fn plan_of(patient: &str) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = patient.into();
        identity.patient_name = "SIMULATED".into();
        identity.plan_label = "Prostate".into();
        identity.plan_date = None;
        identity.sop_instance_uid = uid_of(patient);
    })
}

fn row_of(patient: &str) -> String {
    format!("{patient},Prostate,2024-02-01,ArcCHECK,3%/2mm,98.5\n")
}

/// Sends new plans until the node is gone, and notes each that got Success.
pub fn send_until_killed(port: u16, round: usize, accepted: &mut Vec<String>) -> Option<()> {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let sample = plan_of("P");
        let sample = Envelope::open(&sample).unwrap();
        let peer = format!("PSQA@127.0.0.1:{port}").parse().unwrap();
        let title = "ECLIPSE".to_string().try_into().unwrap();
        let context = (&*sample.sop_class_uid, &[&*sample.transfer_syntax][..]);
        let mut association = Association::open(&title, &peer, &[context]).await.ok()?;
        for number in 0.. {
            let patient = format!("P{round}-{number}");
            let plan = plan_of(&patient);
            let body = Envelope::open(&plan).unwrap().body;
            let uid = uid_of(&patient);
            let receipt = association.store(&sample.sop_class_uid, &uid, body).await;
            if receipt.ok()?.status.is_stored() {
                accepted.push(patient);
            }
            // With no pause, assessing would give way to reception until the kill.
            if number % 4 == 3 {
                thread::sleep(Duration::from_millis(50));
            }
        }
        None
    })
}

/// What the program has promised, or was asked for, by patient id.
#[derive(Default)]
struct Promises {
    accepted: Vec<String>,
    imported: Vec<String>,
    imported_results: Vec<String>,
    in_the_inbox: Vec<String>,
    uploaded: Vec<(JobId, String)>,
    /// They were accepted, and their erasure has not been confirmed.
    to_erase: BTreeSet<String>,
    erased: BTreeSet<String>,
}

/// One store through its kills.
struct Series<'a> {
    install: &'a Install,
    promises: Promises,
    sheet: String,
}

#[derive(Default, Debug)]
struct Tally {
    plans_accepted: usize,
    plans_reported: usize,
    set_aside: usize,
    plans_imported: usize,
    results: usize,
    jobs_done: usize,
    jobs_cut_off: usize,
    erasures_confirmed: usize,
    erasures_finished_after_a_kill: usize,
}

impl Series<'_> {
    fn open_store(&self) -> App {
        let settings = Settings::load(&self.install.path("psqa.toml")).unwrap();
        control::take_store(&settings).unwrap()
    }

    fn start_command(&self, name: &str, line: &str) -> Process {
        let mut command = psqa(line.split_whitespace());
        let log = self.install.path(&format!("{name}.log"));
        Process::start(command.current_dir(self.install.folder()), &log)
    }

    /// As the console does. The node takes it up as it starts.
    fn queue_job(&mut self, round: usize) {
        let patient = format!("J{round}");
        let app = self.open_store();
        let mut spool = jobs::new_spool(&app).unwrap();
        spool.start_file("a");
        spool.append(&plan_of(&patient)).unwrap();
        let job = jobs::queue_plan_files(&app, &spool.into_files(), "Test", clock::now());
        self.promises.uploaded.push((job.unwrap(), patient));
    }

    fn write_in_the_inbox(&mut self, patient: &str) {
        self.sheet += &row_of(patient);
        self.install.write("qa/results.csv", &self.sheet);
    }

    /// How long an erasure takes here when nothing kills it. The node's lives are measured in that,
    /// so that on any machine some work is cut off and some is not.
    fn time_an_erasure(&mut self) -> Duration {
        let (node, patient) = (self.install.serve(), "GONEFIRST");
        wire::send(node.port, &plan_of(patient));
        let started = Instant::now();
        let line = format!("plans erase --patient {patient} --by Test --why {patient}");
        self.install.run(&line).ok();
        self.promises.erased.insert(patient.into());
        started.elapsed()
    }

    /// The commands outlive the node a little, and so go on with the store by themselves.
    fn kill_once(&mut self, round: usize, node_life: Duration, commands_extra: Duration) {
        let node = self.install.serve();
        let doomed = format!("GONE{round}X");
        wire::send(node.port, &plan_of(&doomed));
        self.write_in_the_inbox(&doomed);
        self.promises.to_erase.insert(doomed);
        if let Some(patient) = self.promises.accepted.last().cloned()
            && !self.promises.in_the_inbox.contains(&patient)
        {
            self.write_in_the_inbox(&patient);
            self.promises.in_the_inbox.push(patient);
        }

        let past = format!("H{round}");
        let import = if round.is_multiple_of(2) {
            self.install.write("past.dcm", plan_of(&past));
            "plans import past.dcm --by Test"
        } else {
            let patient = self.promises.imported.last().unwrap_or(&past);
            self.install
                .write("past.csv", HEADER.to_owned() + &row_of(patient));
            "measurements import past.csv --by Test"
        };
        let import = self.start_command("import", import);
        // Every other erasure is of the plan that has only just come.
        let erasing = match round % 4 {
            0 => self.promises.to_erase.first().cloned(),
            2 => Some(format!("GONE{round}X")),
            _ => None,
        };
        let erasure = erasing.map(|patient| {
            let line = format!("plans erase --patient {patient} --by Test --why {patient}");
            (self.start_command("erase", &line), patient)
        });

        thread::scope(|scope| {
            let (port, accepted) = (node.port, &mut self.promises.accepted);
            scope.spawn(move || send_until_killed(port, round, accepted));
            thread::sleep(node_life);
            drop(node);
        });
        thread::sleep(commands_extra);

        let promises = &mut self.promises;
        if has_succeeded(import) {
            match round.is_multiple_of(2) {
                true => promises.imported.push(past),
                false => promises
                    .imported_results
                    .extend(promises.imported.last().cloned()),
            }
        }
        if let Some((command, patient)) = erasure
            && has_succeeded(command)
        {
            promises.to_erase.remove(&patient);
            promises.erased.insert(patient);
        }
    }

    /// With the node and the PACS running.
    fn check(&self, pacs_files: impl Fn() -> Vec<PathBuf>, tally: &mut Tally) {
        let (install, promises) = (self.install, &self.promises);
        let node = install.serve();
        let results = eventually("the inbox's results", || {
            let results = count_by_patient(&install.list("measurements list"));
            let mut awaited = promises.in_the_inbox.iter();
            awaited
                .all(|it| results.contains_key(it))
                .then_some(results)
        });
        let plans = eventually("the queues to empty", || settled(install));
        let stored = count_by_patient(&plans);
        install.run("verify").ok();
        drop(node);

        let mut reports = BTreeMap::<String, usize>::new();
        for file in pacs_files() {
            let report = dicom_object::open_file(file).unwrap();
            let patient = report.element_by_name("PatientID").unwrap();
            *reports.entry(patient.to_str().unwrap().into()).or_default() += 1;
        }
        for patient in &promises.accepted {
            assert_eq!(reports.get(patient), Some(&1), "{patient}");
        }
        for plan in plans.iter().filter(|plan| !plan["verdict"].is_null()) {
            assert!(plan["superseded"] == false && plan["deliveries"][0]["state"] == "delivered");
            assert_eq!(reports[plan["patient_id"].as_str().unwrap()], 1);
            tally.plans_reported += 1;
            tally.set_aside += usize::from(codes(plan) == ["internal_error"]);
        }
        for patient in promises.accepted.iter().chain(&promises.imported) {
            assert_eq!(stored.get(patient), Some(&1), "{patient}");
        }
        for patient in promises
            .in_the_inbox
            .iter()
            .chain(&promises.imported_results)
        {
            assert_eq!(results.get(patient), Some(&1), "{patient}");
        }

        // An erasure that was not confirmed has happened in full, or not at all.
        let vanished = promises.to_erase.iter();
        let vanished = Vec::from_iter(vanished.filter(|it| !stored.contains_key(*it)));
        for &patient in vanished.iter().chain(&Vec::from_iter(&promises.erased)) {
            let files = files_holding(&install.path("data"), patient);
            assert!(files.is_empty(), "{patient} is in {files:?}");
        }
        let audit = install.run("audit").ok();
        assert_eq!(
            audit.matches("erased a patient").count(),
            vanished.len() + promises.erased.len()
        );

        let app = self.open_store();
        for (job, patient) in &promises.uploaded {
            let job = app.store.get(BACKGROUND_JOBS, job).unwrap().unwrap();
            match job.end.map(|end| end.outcome.ending) {
                Some(Ending::Done) => {
                    assert_eq!(stored.get(patient), Some(&1), "{patient}");
                    tally.jobs_done += 1;
                }
                Some(Ending::CutOff) => tally.jobs_cut_off += 1,
                other => panic!("the job of {patient} ended as {other:?}"),
            }
        }
        tally.plans_accepted += promises.accepted.len();
        tally.plans_imported += promises.imported.len();
        tally.results += results.len();
        tally.erasures_confirmed += promises.erased.len();
        tally.erasures_finished_after_a_kill += vanished.len();
    }
}

/// None while a plan is queued or a delivery pending. A plan that is set aside gets another id, so
/// the record that was made for its waiting result stays without a report, and is left out here.
fn settled(install: &Install) -> Option<Vec<Value>> {
    let all = install.list("plans list").into_iter();
    let (queued, plans): (Vec<_>, Vec<_>) = all.partition(|plan| plan["status"] == "queued");
    let was_set_aside = |queued: &Value| {
        let mut theirs = plans
            .iter()
            .filter(|it| it["patient_id"] == queued["patient_id"]);
        theirs.any(|plan| codes(plan) == ["internal_error"])
    };
    let is_pending = |plan: &Value| plan["deliveries"][0]["state"] == "pending";
    let is_settled = queued.iter().all(was_set_aside) && !plans.iter().any(is_pending);
    is_settled.then_some(plans)
}

/// Kills it if it is still running.
fn has_succeeded(mut command: Process) -> bool {
    let status = command.child.try_wait().unwrap();
    status.is_some_and(|status| status.success())
}

fn count_by_patient(items: &[Value]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for patient in items.iter().filter_map(|item| item["patient_id"].as_str()) {
        *counts.entry(patient.into()).or_default() += 1;
    }
    counts
}

fn kill_again_and_again(cuts_power: bool) {
    need!(tool("storescp"));
    let mut random = random::stream(1, "kills", 0);
    let mut tally = Tally::default();
    let rounds = Vec::from_iter(0..from_environment("PSQA_KILLS", 12));
    let port = free_port();
    for rounds in rounds.chunks(KILLS_PER_STORE) {
        let install = Install::new(&format!("{MACHINE}{INBOX}{}", destination("pacs", port)));
        let disk = match cuts_power {
            true => Some(need!(Disk::mount(install.path("data")))),
            false => None,
        };
        let pacs_folder = install.path("pacs");
        for folder in [&pacs_folder, &install.path("qa")] {
            fs::create_dir(folder).unwrap();
        }
        let start_pacs = || Pacs::start(port, &["+B", "-od", text(&pacs_folder)]).unwrap();
        let mut pacs = None;
        let mut series = Series {
            install: &install,
            promises: Promises::default(),
            sheet: HEADER.into(),
        };
        let unit = series.time_an_erasure().max(Duration::from_millis(60));
        for &round in rounds {
            pacs = match random.random_bool(0.6) {
                true => pacs.or_else(|| Some(start_pacs())),
                false => None,
            };
            if round % 4 == 1 && round != rounds[rounds.len() - 1] {
                series.queue_job(round);
            }
            let [node_life, commands_extra] =
                [0.05..3.0, 0.0..0.3].map(|range| unit.mul_f64(random.random_range(range)));
            series.kill_once(round, node_life, commands_extra);
            if let Some(disk) = &disk {
                disk.cut_power();
            }
        }
        let _pacs = pacs.unwrap_or_else(start_pacs);
        series.check(|| files_in(&pacs_folder), &mut tally);
    }
    assert!(tally.plans_accepted > 0);
    println!("{} kills: {tally:#?}", rounds.len());
}

#[test]
fn after_kills_under_load_nothing_accepted_is_lost_and_nobody_erased_is_left() {
    kill_again_and_again(false);
}

#[test]
fn after_power_cuts_under_load_nothing_accepted_is_lost_and_nobody_erased_is_left() {
    kill_again_and_again(true);
}
