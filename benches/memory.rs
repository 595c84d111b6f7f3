//! The program's peak memory on inputs at its limits, alone and many at once, and in importing the
//! results of 3,000 and of 30,000 plans. It needs Linux.
//!
//! `cargo bench --bench memory -- WORD` runs only one of `results`, `tables` and `node`.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::fmt::Write as _;
use std::io::{Cursor, Write as _};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use chrono::{Days, NaiveDate, NaiveDateTime};
use psqa::app::plans::ImportPlans;
use psqa::app::{Blob, Op, control};
use psqa::domain::plan::{Identity, Plan};
use psqa::domain::random;
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, Version};
use psqa::learn::simulate::{DeliveredBeam, Site};
use psqa::system::clock;
use psqa::system::settings::Settings;
use support::web::Http;
use support::{Install, MACHINE, Node, Process, eventually, psqa, wire};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

const MIB: usize = 1 << 20;
const CAP_MB: f64 = 512.0 * MIB as f64 / 1e6;
const AT_ONCE: usize = 10;
const LOGINS: usize = 100;
const MOST_ROWS: usize = 200_000;
const MOST_UPLOADED_ROWS: usize = 50_000;
const CRITERIA: [&str; 3] = ["3%/3mm", "3%/2mm", "2%/2mm"];
const HEADER: &str = "patient_id,plan_label,date,device,criterion,gpr";
const WEB: &str = "[web]\nlisten = '127.0.0.1:0'\n";

fn main() -> Result<()> {
    let only = env::args().skip(1).find(|word| !word.starts_with('-'));
    let is_wanted = |name: &str| only.as_deref().is_none_or(|only| only == name);
    if is_wanted("results") {
        compare_imports()?;
    }
    if is_wanted("tables") {
        tables_at_the_limits()?;
    }
    if is_wanted("node") {
        node_under_large_inputs()?;
    }
    Ok(())
}

fn report(case: &str, peak_mb: f64) {
    println!(
        "{case}: {peak_mb:.0} MB, {:.2} of 512 MiB",
        peak_mb / CAP_MB
    );
}

/// The most memory that the process has held so far. None once it has ended.
fn peak_mb(process: &Process) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.child.id())).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    let peak_kib: f64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(peak_kib * 1024.0 / 1e6)
}

/// Runs a command to its end, and checks that it has said these words.
fn peak_of_command(install: &Install, line: &str, saying: &str) -> Result<f64> {
    let mut command = psqa(line.split(' '));
    command.current_dir(install.folder());
    let mut process = Process::start(&mut command, &install.path("command.log"));
    let mut peak = 0.0;
    while process.child.try_wait()?.is_none() {
        peak = peak_mb(&process).unwrap_or(peak);
        thread::sleep(Duration::from_millis(2));
    }
    let said = install.read("command.log");
    let start: String = said.chars().take(1000).collect();
    ensure!(said.contains(saying), "{line}: {start}");
    Ok(peak)
}

fn first_day() -> NaiveDate {
    NaiveDate::from_ymd_opt(2005, 1, 3).unwrap_or_default()
}

fn simulated_plan(control_points: usize) -> (Identity, Plan) {
    let site = Site {
        control_points,
        ..Site::new(1)
    };
    let simulated = site.plan(0, first_day());
    let mut identity = simulated.identity;
    identity.plan_label = "Prostate".into();
    (identity, simulated.plan)
}

/// Three for each plan, and ten plans a day.
fn result_rows(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|row| {
        let plan = row / CRITERIA.len();
        let day = first_day() + Days::new(plan as u64 / 10);
        let criterion = CRITERIA[row % CRITERIA.len()];
        let rate = 88 + plan % 12;
        format!("P{plan},Prostate,{day},ArcCHECK,{criterion},{rate}.5")
    })
}

/// Each line has `more_cells` of this many letters, in columns that are left out.
fn table(rows: usize, more_cells: usize, letters: usize) -> String {
    let mut text = String::from(HEADER);
    for column in 0..more_cells {
        let _ = write!(text, ",room {}", char::from(b'a' + column as u8));
    }
    let filling = format!(",{}", "w".repeat(letters)).repeat(more_cells);
    for row in result_rows(rows) {
        let _ = write!(text, "\n{row}{filling}");
    }
    text + "\n"
}

fn compare_imports() -> Result<()> {
    let few = import_results_of(3000)?;
    let many = import_results_of(30_000)?;
    println!(
        "importing results: {few:.0} MB for 3,000 plans, {many:.0} MB for 30,000; ratio {:.2}",
        many / few
    );
    Ok(())
}

fn import_results_of(plans: usize) -> Result<f64> {
    let install = Install::new(MACHINE);
    let app = control::take_store(&Settings::load(&install.path("psqa.toml"))?)?;
    // A plan's size does not count here, and small ones are stored sooner.
    let (mut identity, plan) = simulated_plan(6);
    for first in (0..plans).step_by(500) {
        let mut files = Vec::new();
        for number in first..first + 500 {
            identity.patient_id = format!("P{number}");
            identity.sop_instance_uid = format!("2.25.{}", number + 1);
            files.push(Blob(rtplan::write(&identity, &plan)?));
        }
        let by = "Physicist".into();
        ImportPlans { files, by }.run(&app, clock::now())?;
    }
    drop(app);
    // The first opening replays all that was just written.
    install.run("plans list --limit 1").ok();

    let rows = CRITERIA.len() * plans;
    install.write("results.csv", table(rows, 0, 0));
    let saying = format!("{rows} imported");
    peak_of_command(&install, "measurements import results.csv", &saying)
}

fn tables_at_the_limits() -> Result<()> {
    let install = Install::new(MACHINE);
    let largest = table(MOST_ROWS - 1, 14, 19);
    install.write("largest.csv", &largest);
    install.write("largest.xlsx", workbook(&table(MOST_ROWS - 1, 14, 8))?);
    install.write("too-long.csv", table(999_999, 0, 0));

    let size = format!("{} MiB and 4,000,000 cells", largest.len() / MIB);
    for (case, line, saying) in [
        (
            format!("importing 200,000 rows of {size}, which all wait"),
            "measurements import largest.csv",
            "199999 with problems",
        ),
        (
            "reading a workbook of as many rows and cells".into(),
            "measurements read largest.xlsx --format csv",
            "P66666,",
        ),
        (
            "refusing 999,999 rows".into(),
            "measurements import too-long.csv",
            "over the limit of 200000 rows",
        ),
    ] {
        report(&case, peak_of_command(&install, line, saying)?);
    }
    Ok(())
}

fn workbook(csv: &str) -> Result<Vec<u8>> {
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |kind: &str, target: &str| {
        format!(
            "<Relationships><Relationship Id='r1' Type='{RELATIONS}/{kind}' Target='{target}'/>\
             </Relationships>"
        )
    };
    let book = format!(
        "<workbook xmlns:r='{RELATIONS}'><sheets><sheet name='QA' sheetId='1' r:id='r1'/>\
         </sheets></workbook>"
    );
    let mut sheet = String::from("<worksheet><sheetData>");
    for line in csv.lines() {
        let cells = line.replace(',', "</v></c><c t='str'><v>");
        write!(sheet, "<row><c t='str'><v>{cells}</v></c></row>")?;
    }
    sheet += "</sheetData></worksheet>";

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "a.xml")),
        ("xl/workbook.xml", book),
        ("xl/a.xml", sheet),
    ] {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(text.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}

/// The large inputs, each made once.
struct Inputs {
    /// 63 MiB, nearly all of it padding.
    padded_plan: Vec<u8>,
    /// As many control points as fit into 63 MiB.
    dense_plan: Vec<u8>,
    /// 30 MiB, with as many results as an upload may have.
    sheet: String,
    /// 126 MiB.
    plans_zip: Vec<u8>,
    /// Nearly 80 MiB.
    log: Vec<u8>,
}

impl Inputs {
    fn new() -> Result<Self> {
        let (identity, plan) = simulated_plan(178);
        let file = rtplan::write(&identity, &plan)?;
        let envelope = Envelope::open(&file)?;
        let body = &wire::padded(&envelope, 63 * MIB - file.len());
        let padded_plan = Envelope { body, ..envelope }.to_file()?;

        let mut dense = plan.clone();
        let beams = &mut dense.groups[0].beams;
        let count = beams.len() * (63 * MIB / file.len());
        *beams = beams.iter().cycle().take(count).cloned().collect();
        for (beam, number) in beams.iter_mut().zip(1..) {
            beam.number = number;
            beam.name = format!("Arc {number}");
        }

        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for name in ["a.dcm", "b.dcm"] {
            zip.start_file(name, stored)?;
            zip.write_all(&padded_plan)?;
        }
        Ok(Self {
            dense_plan: rtplan::write(&identity, &dense)?,
            padded_plan,
            sheet: table(MOST_UPLOADED_ROWS, 14, 40),
            plans_zip: zip.finish()?.into_inner(),
            log: longest_log(&identity, &plan)?,
        })
    }
}

fn longest_log(identity: &Identity, plan: &Plan) -> Result<Vec<u8>> {
    let beam = &plan.groups[0].beams[0];
    let limits = Site::new(1).profile.limits();
    let write = |slowness: usize| {
        let mut delivered =
            DeliveredBeam::new(beam, &limits, None, &mut random::stream(1, "log", 0));
        let samples = delivered.samples.iter();
        let slowed = samples.flat_map(|sample| vec![sample.clone(); slowness]);
        delivered.samples = slowed.collect();
        let start = NaiveDateTime::default();
        trajectory::write(identity, &[delivered], Version::Four, start).map(|log| log.bytes)
    };
    let usual = write(1).context("no log")?;
    write(80 * MIB / usual.len()).context("no log")
}

/// A running node with a console.
struct Clinic {
    node: Node,
    install: Install,
    physicist: Http,
    password: String,
}

type Load = fn(&Clinic, &Inputs);

fn node_under_large_inputs() -> Result<()> {
    let inputs = Inputs::new()?;
    let loads: [(&str, Load); 5] = [
        ("ten padded plans of 63 MiB at once", send_padded_plans),
        ("a plan with 63 MiB of control points", send_dense_plan),
        ("ten uploads of 30 MiB of results at once", upload_sheets),
        ("three uploads of 126 MiB of plans at once", upload_plans),
        ("ten logs of 80 MiB at once", import_logs),
    ];
    for (case, load) in loads {
        let clinic = Clinic::start(&inputs)?;
        load(&clinic, &inputs);
        report(case, peak_mb(&clinic.node.process).context("it ended")?);
    }

    let clinic = Clinic::start(&inputs)?;
    at_once(loads.len(), |index| loads[index].1(&clinic, &inputs));
    let peak = peak_mb(&clinic.node.process).context("it ended")?;
    report("all of these at once", peak);

    let mut clinic = Clinic::start(&inputs)?;
    let after_one = peak_mb(&clinic.node.process).context("it ended")?;
    for _ in 0..LOGINS {
        clinic.physicist.get("/");
        ensure!(clinic.physicist.log_in("anna", &clinic.password).status == 303);
    }
    let peak = peak_mb(&clinic.node.process).context("it ended")?;
    let ratio = peak / after_one;
    println!("{LOGINS} logins in a row: {peak:.0} MB, {ratio:.2} times as much as one");
    Ok(())
}

impl Clinic {
    fn start(inputs: &Inputs) -> Result<Self> {
        let install = Install::new(&format!("{MACHINE}{WEB}"));
        install.write("log.bin", &inputs.log);
        let password = install.run("users add anna --role physicist").ok();
        let mut node = install.serve();
        let url = node
            .process
            .wait_for(&install.path("node.log"), "console is at ");
        let mut physicist = Http::new(&url, None);
        ensure!(physicist.log_in("anna", password.trim()).status == 303);
        Ok(Self {
            node,
            install,
            physicist,
            password: password.trim().into(),
        })
    }

    /// Gives the path of the page that follows.
    fn upload(&self, path: &str, file: &[u8]) -> String {
        let http = &self.physicist;
        let start = "--X\r\nContent-Disposition: form-data; name=";
        let head = format!(
            "{start}\"form_token\"\r\n\r\n{}\r\n{start}\"file\"; filename=\"a.csv\"\r\n\r\n",
            http.form_token
        );
        let request = http
            .client
            .post(format!("{}{path}", http.url))
            .header("content-type", "multipart/form-data; boundary=X")
            .body([head.as_bytes(), file, b"\r\n--X--\r\n"].concat());
        let reply = http.send(request);
        assert_eq!(reply.status, 303, "{}", reply.body);
        reply.headers["location"].to_str().unwrap().into()
    }
}

fn at_once(count: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for index in 0..count {
            let work = &work;
            scope.spawn(move || work(index));
        }
    });
}

fn send_padded_plans(clinic: &Clinic, inputs: &Inputs) {
    at_once(AT_ONCE, |_| {
        wire::send(clinic.node.port, &inputs.padded_plan)
    });
    clinic.install.settled();
}

fn send_dense_plan(clinic: &Clinic, inputs: &Inputs) {
    wire::send(clinic.node.port, &inputs.dense_plan);
    clinic.install.settled();
}

/// Uploads that have given way to later ones have no preview.
fn upload_sheets(clinic: &Clinic, inputs: &Inputs) {
    let preview = || {
        let page = clinic.upload("/upload", inputs.sheet.as_bytes());
        clinic.physicist.get(&page).body
    };
    at_once(AT_ONCE, |_| drop(preview()));
    assert!(preview().contains("will wait"));
}

fn upload_plans(clinic: &Clinic, inputs: &Inputs) {
    at_once(3, |_| {
        let job = clinic.upload("/jobs/import", &inputs.plans_zip);
        eventually("the job", || {
            thread::sleep(Duration::from_millis(200));
            let page = clinic.physicist.get(&job).body;
            page.contains("No report is sent for them").then_some(())
        });
    });
}

fn import_logs(clinic: &Clinic, _: &Inputs) {
    at_once(AT_ONCE, |_| {
        let ran = clinic.install.run("logs import log.bin --format json");
        assert!(ran.out.contains("\"result\""), "{ran:?}");
    });
}
