//! The record from the command line, and in every form at real destinations.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::{says, text_of_pdf};
use crate::need;
use crate::support::aria::{Aria, patient};
use crate::support::peers::{Orthanc, check_with_dciodvfy, destination, read_report};
use crate::support::{Install, MACHINE, eventually, files_in, id, in_project, real_plan, wire};

/// Its template gives a plan's report and its record the same name.
const FOLDER: &str = "[[destinations]]\nname = 'folder'\nkind = 'folder'\npath = 'chart'\n\
                      name_template = '{patient_id}'\nformats = ['pdf', 'json']\nrecords = true\n";

fn wait_for_deliveries(install: &Install) {
    let is_done = || install.list("deliveries list").is_empty().then_some(());
    eventually("the queues to empty", is_done);
}

/// The one whose series description ends so.
fn instance(orthanc: &Orthanc, modality: &str, ending: &str) -> PathBuf {
    let mut instances = orthanc.instances().into_iter();
    let found = instances.find(|(attributes, _)| {
        let description = attributes["SeriesDescription"].as_str().unwrap();
        attributes["Modality"] == modality && description.ends_with(ending)
    });
    found.unwrap().1
}

#[test]
fn a_real_plans_record_and_its_notice_reach_every_route() {
    let plan = fs::read(need!(real_plan("b80d"))).unwrap();
    let orthanc = need!(Orthanc::start());
    let aria = Aria::start(vec![patient("P-1", "TB80D")]);
    let install = Install::empty();
    let only_records = "records = true\nreports = false\n";
    install.configure(&format!(
        "{MACHINE}{FOLDER}{}formats = ['sr', 'pdf', 'image']\n{only_records}{}{only_records}",
        destination("pacs", orthanc.dicom_port),
        aria.destination(&install)
    ));
    let node = install.serve();
    wire::send(node.port, &plan);
    let plan = id(&install.settled()[0]).to_string();
    let run = |line: &str| install.run(&line.replace("ID", &plan)).ok();
    let pdf = |options: &str| {
        run(&format!("plans show ID --pdf shown.pdf {options}"));
        fs::read(install.path("shown.pdf")).unwrap()
    };
    let in_chart = |name: &str| fs::read(install.path(&format!("chart/TB80D{name}"))).unwrap();
    assert!(pdf("") == in_chart(".pdf"));

    run("measurements add ID --device ArcCHECK --criterion 3%/2mm --gpr 97.5");
    run("plans dose-check ID --result Pass --program RadCalc --difference -1,2% --by Physicist");
    let signed = run("plans sign-off ID --by Physicist --why Fine");
    says(&signed, &["QA passed", "queued for aria, folder, pacs"]);
    wait_for_deliveries(&install);

    let record = in_chart("_QA-record.pdf");
    assert!(pdf("--report 1") == in_chart(".pdf") && pdf("") == record);
    assert!(aria.filed() == [("Patient/P-1".to_string(), record)]);
    let words = need!(text_of_pdf(&install.path("shown.pdf")));
    // As dcmdump shows them in the plan.
    says(
        &words,
        &[
            "50 Gy in 25 fractions of 2 Gy",
            "Energy 6 MV",
            "Approval status Unapproved",
        ],
    );
    says(
        &words,
        &[
            "97.5% 95% 90%",
            "-1.2% (RadCalc)",
            "Signed off by Physicist",
        ],
    );

    let report = need!(read_report(&instance(&orthanc, "SR", "QA record: passed")));
    assert_eq!(
        json!([report["verdict"], report["groups"][1]["numbers"]]),
        json!(["QA_PASSED", {"MEA_3_2G10": 97.5, "LIM_3_2G10": 90.0, "TOL_3_2G10": 95.0}])
    );

    run("measurements add ID --device ArcCHECK --criterion 3%/2mm --gpr 85 --beam 1");
    wait_for_deliveries(&install);
    let notice = need!(read_report(&instance(
        &orthanc,
        "SR",
        "QA record: OUTDATED"
    )));
    assert_eq!(notice["predecessors"][0][1], report["uid"]);
    assert_eq!(
        (aria.filed().len(), files_in(&install.path("chart")).len()),
        (2, 6)
    );
    let words = need!(text_of_pdf(
        &install.path("chart/TB80D_QA-record-OUTDATED.pdf")
    ));
    assert!(words.contains("a new result has come in") && !words.contains("97.5"));

    let instances = orthanc.instances();
    assert_eq!(instances.len(), 6);
    for (attributes, file) in instances {
        assert_eq!(attributes["PatientID"], "TB80D");
        need!(check_with_dciodvfy(&file));
    }
    says(
        &run("plans show ID"),
        &["Not signed off: a measurement has failed"],
    );
    says(&run("plans show ID --record 1"), &["OUTDATED"]);
    run("verify");
}

#[test]
fn a_sign_off_of_an_earlier_release_gives_a_record() {
    let install = Install::empty();
    let sample = fs::File::open(in_project("testdata/format-2.tar.gz")).unwrap();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(sample));
    archive.unpack(install.folder()).unwrap();
    let plan = install.list("plans list").remove(36);
    let shown = install.json(&format!("plans show {} --pdf record.pdf", id(&plan)));
    assert_eq!(shown["qa_record"]["sign_off"]["by"], shown["review"]["by"]);
    assert_eq!(shown["qa_record"]["outcome"], "qa_not_measured");
}
