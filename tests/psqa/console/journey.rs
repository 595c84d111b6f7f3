//! A clinic's whole way, from an empty installation to its first low-risk report in the PACS. After
//! `psqa serve` there is no command: all is done in Chromium, or sent by the planning system.

use std::io::{Cursor, Write};

use chrono::{Days, NaiveDate};
use psqa::domain::gamma::{Criterion, Subject};
use psqa::learn::simulate::{Design, SimulatedPlan, Site};
use psqa::system::clock;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::tour;
use crate::need;
use crate::support::clinic::file;
use crate::support::peers::{Orthanc, read_report, storescu};
use crate::support::web::Browser;
use crate::support::{Install, Node, eventually, text};

const PASSWORD: &str = "correct horse battery";
const HISTORY: usize = 400;
/// Going live takes this many plans that were predicted before they were measured.
const IN_SHADOW: usize = 20;

struct Journey {
    browser: Browser,
    orthanc: Orthanc,
    /// Makes and measures the plans.
    site: Site,
    today: NaiveDate,
    url: String,
    node: Node,
    install: Install,
}

#[test]
fn in_chromium_an_empty_installation_gets_to_a_low_risk_report_in_orthanc() {
    let journey = need!(Journey::start());
    journey.make_the_first_admin();
    need!(journey.let_the_planning_system_in());
    journey.add_the_machine_and_the_pacs();
    journey.import_the_history();
    journey.train_commission_and_shadow();
    need!(journey.go_live());
    journey.open("/setup");
    journey.browser.wait_for("All is set up");

    let report = need!(journey.first_low_risk_report());
    assert!(report.contains("Low predicted risk"), "{report}");

    let seen = tour::take(&journey.browser, &journey.url, "live");
    for page in ["/plans/", "/models/", "/jobs/", "/period", "/admin/audit"] {
        assert!(seen.contains(page), "{page} is not among {seen:?}");
    }
}

impl Journey {
    fn start() -> Result<Self, String> {
        let (browser, orthanc) = (Browser::start()?, Orthanc::start()?);
        let install = Install::empty();
        let init = "init . --listen 127.0.0.1:4104 --console 127.0.0.1:0 --self-signed";
        install.run(init).ok();
        let mut node = install.serve();

        let log = install.path("node.log");
        let link = node.process.wait_for(&log, "works once: ");
        browser.open(&link);
        Ok(Self {
            browser,
            orthanc,
            // Coarse arcs keep the test quick.
            site: Site {
                control_points: 46,
                ..Site::new(3)
            },
            today: clock::now().date_naive(),
            url: link.split("/first-admin").next().unwrap().into(),
            node,
            install,
        })
    }

    fn make_the_first_admin(&self) {
        let browser = &self.browser;
        browser.type_in("[name=name]", "admin");
        browser.type_in("[name=password]", PASSWORD);
        browser.type_in("[name=password_again]", PASSWORD);
        browser.click("form.login button");
        browser.wait_for("0 of 8 steps");
        tour::take(browser, &self.url, "empty");
    }

    fn let_the_planning_system_in(&self) -> Result<(), String> {
        let first = [self.plan_of_today(1000, None)];
        assert!(!self.export(&first)?);
        self.open("/settings/senders");
        self.browser.click("button.let-in");
        self.browser.wait_for("may now send");
        assert!(self.export(&first)?);
        self.wait_on("/", &first[0].identity.patient_id);
        Ok(())
    }

    fn add_the_machine_and_the_pacs(&self) {
        let browser = &self.browser;
        self.open("/settings/machines");
        browser.click("option[value=truebeam]");
        browser.click("button.add-machine");
        browser.wait_for("Added the machine TrueBeam1");

        self.open("/settings/destinations");
        browser.click("a.add");
        browser.type_in("[name=name]", "pacs");
        browser.type_in("[name=ae_title]", "PACS");
        let address = format!("127.0.0.1:{}", self.orthanc.dicom_port);
        browser.type_in("[name=address]", &address);
        browser.click("#save");
        browser.click("button.test");
        browser.wait_for("answers");
    }

    fn import_the_history(&self) {
        let yesterday = self.today - Days::new(1);
        let mut plans = Vec::new();
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for index in 0..HISTORY {
            let date = Site::history_date(index, HISTORY, yesterday);
            let plan = as_if_real(self.site.plan(index, date));
            let name = format!("export/RP{index}.dcm");
            let options = SimpleFileOptions::default().compression_level(Some(1));
            archive.start_file(name, options).unwrap();
            archive.write_all(&file(&plan)).unwrap();
            plans.push(plan);
        }
        let archive = archive.finish().unwrap().into_inner();
        let archive = self.install.write("plans.zip", archive);

        self.open("/jobs/import");
        self.browser.type_in("[name=file]", text(&archive));
        self.browser.click("#start");
        self.browser.wait_for("400 plans imported");
        self.upload_results_of(&plans);
        self.browser.wait_for("1200 new results stored");
        self.wait_on("/setup", "of which 400 are measured");
    }

    fn train_commission_and_shadow(&self) {
        let browser = &self.browser;
        self.open("/jobs/train");
        browser.script("document.querySelectorAll('details').forEach(it => it.open = true)");
        browser.click("select[name=kind] option[value=ridge]");
        browser.click("#start");
        browser.wait_for("is trained on");
        browser.click("button.commission");
        browser.wait_for("Passes commissioning");
        browser.click("button.shadow");
        browser.click("#confirm");
        browser.wait_for("In shadow on");
    }

    /// Starts on the model's page.
    fn go_live(&self) -> Result<(), String> {
        let browser = &self.browser;
        let model = browser.script("return location.pathname");
        let indexes = HISTORY + 1..=HISTORY + IN_SHADOW;
        let plans = Vec::from_iter(indexes.map(|index| self.plan_of_today(index, None)));
        assert!(self.export(&plans)?);
        self.wait_on("/", &plans[IN_SHADOW - 1].identity.patient_id);
        self.upload_results_of(&plans);
        browser.wait_for("Imported 60 results");

        self.open(model.as_str().unwrap());
        browser.click("#to-go-live");
        browser.type_in("[name=why]", "Reviewed with the head of physics");
        browser.click("#judge");
        browser.click("#confirm");
        browser.wait_for("Live on");
        Ok(())
    }

    /// As highdicom reads it. The random sample takes a tenth of the plans, so several are sent.
    fn first_low_risk_report(&self) -> Result<String, String> {
        let simple = |index| self.plan_of_today(index, Some(Design::SIMPLE));
        let plans = Vec::from_iter((2000..2010).map(simple));
        assert!(self.export(&plans)?);
        self.wait_on("/?verdict=low_risk", "Cleared");

        let patient = "return document.querySelector('#worklist td.patient').innerText";
        let patient = self.browser.script(patient).to_string();
        let (_, report) = eventually("the report in Orthanc", || {
            let mut instances = self.orthanc.instances().into_iter();
            instances.find(|(tags, _)| patient.contains(tags["PatientID"].as_str().unwrap()))
        });
        Ok(read_report(&report)?.to_string())
    }

    fn upload_results_of(&self, plans: &[SimulatedPlan]) {
        let criteria = Criterion::defaults().map(|(criterion, _)| criterion);
        let mut sheet = String::from("patient_id;plan_label;date;device;criterion;gpr\n");
        for plan in plans {
            let mut rates = self.site.measure(plan, &criteria, 0);
            rates.retain(|rate| rate.subject == Subject::Plan);
            for rate in rates {
                let (patient, label) = (&plan.identity.patient_id, &plan.identity.plan_label);
                let (date, tolerance, gpr) = (plan.date, rate.criterion.tolerance, rate.gpr);
                sheet += &format!("{patient};{label};{date};ArcCHECK;{tolerance};{gpr:.1}\n");
            }
        }
        let sheet = self.install.write("results.csv", sheet);

        let browser = &self.browser;
        self.open("/upload");
        browser.type_in("[name=file]", text(&sheet));
        browser.click("form[action='/upload'] button");
        browser.click("#import");
    }

    fn plan_of_today(&self, index: usize, design: Option<Design>) -> SimulatedPlan {
        as_if_real(match design {
            Some(design) => self.site.designed_plan(index, self.today, design),
            None => self.site.plan(index, self.today),
        })
    }

    /// Sends the plans with DCMTK, and gives whether the node took them.
    fn export(&self, plans: &[SimulatedPlan]) -> Result<bool, String> {
        let mut files = Vec::new();
        for (index, plan) in plans.iter().enumerate() {
            files.push(self.install.write(&format!("{index}.dcm"), file(plan)));
        }
        Ok(storescu(self.node.port, &[], &files)?.code == 0)
    }

    fn open(&self, path: &str) {
        self.browser.open(&format!("{}{path}", self.url));
    }

    /// Opens the page again until it shows these words.
    fn wait_on(&self, path: &str, words: &str) {
        eventually(words, || {
            self.open(path);
            self.browser.text().contains(words).then_some(())
        });
    }
}

/// A clinic's node rightly trains no model on plans that say that they are simulated.
fn as_if_real(mut plan: SimulatedPlan) -> SimulatedPlan {
    plan.plan.planning_system.name = "Planner".into();
    plan
}
