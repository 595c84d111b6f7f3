//! The README's command, with real tools on both sides of it.

use serde_json::Value;

use crate::need;
use crate::support::peers::{Orthanc, python, read_report, storescu};
use crate::support::{Install, MACHINE, Process, codes, files_in, id, psqa, real_plan, run, text};

#[test]
fn real_plans_go_in_over_dicom_and_predictions_arrive_in_orthanc() {
    let install = Install::empty();
    let orthanc = Orthanc::start();
    let forward = orthanc.iter().flat_map(|orthanc| {
        [
            "--forward".into(),
            format!("PACS@127.0.0.1:{}", orthanc.dicom_port),
        ]
    });
    let log = install.path("demo.log");
    let mut demo = Process::start(
        psqa(["demo", "--stay", "--dir", text(install.folder())]).args(forward),
        &log,
    );
    let port: u16 = demo
        .wait_for(&log, "storescu -aet ECLIPSE -aec PSQA 127.0.0.1 ")
        .trim_end_matches(" plan.dcm")
        .parse()
        .unwrap();

    let own = install.list("plans list --limit 2");
    assert_eq!(
        [
            &own[0]["plan_label"],
            &own[0]["verdict"],
            &own[1]["plan_label"],
            &own[1]["verdict"]
        ],
        ["Simple", "low_risk", "Complex", "measure"]
    );
    assert_eq!(files_in(&install.path("pacs")).len(), 2);
    assert!(
        install
            .read("commissioning.html")
            .contains("SIMULATED: Passes commissioning")
    );
    let why = install
        .run(&format!("plans show {} --recompute", id(&own[0])))
        .ok();
    assert!(
        [
            "Why not measured",
            "the same result",
            "commissioned",
            "activated"
        ]
        .iter()
        .all(|words| why.contains(words)),
        "{why}"
    );
    let logs_of = |plan| install.json(&format!("logs show {}", id(plan)))["result"].take();
    assert_eq!(
        [logs_of(&own[0]), logs_of(&own[1])],
        ["as_planned", "deviates"]
    );
    beats_the_median_and_stays_in_the_demo(&install);

    let orthanc = need!(orthanc);
    let plans = [need!(real_plan("947b")), need!(real_plan("3e81"))];
    need!(storescu(port, &[], &plans[..1])).ok();
    run(need!(python()).args([
        "-m",
        "pynetdicom",
        "storescu",
        "127.0.0.1",
        &port.to_string(),
        text(&plans[1]),
        "-aec",
        "PSQA",
        "-cx",
    ]))
    .ok();
    let listed = install.settled();
    let instances = orthanc.instances();
    assert_eq!(instances.len(), 4);
    for (path, listed) in plans.iter().zip(&listed[listed.len() - 2..]) {
        let plan = dicom_object::open_file(path).unwrap();
        let of_plan = |name| {
            plan.element_by_name(name)
                .unwrap()
                .to_str()
                .unwrap()
                .to_string()
        };
        let (attributes, file) = instances
            .iter()
            .find(|(attributes, _)| attributes["PatientID"] == of_plan("PatientID"))
            .unwrap();
        assert_eq!(
            [&attributes["StudyInstanceUID"], &attributes["PatientName"]],
            [&of_plan("StudyInstanceUID"), &of_plan("PatientName")]
        );
        let report = need!(read_report(file));
        assert_eq!(
            report["evidence"],
            serde_json::json!([[of_plan("SOPClassUID"), of_plan("SOPInstanceUID")]])
        );
        assert!(
            report["verdict"] == "MEASURE"
                && report["description"]
                    .as_str()
                    .unwrap()
                    .contains("SIMULATED")
                && codes(listed).contains(&"simulated_model")
        );
        has_the_numbers(
            &report,
            &install.json(&format!("plans show {}", id(listed))),
        );
    }
}

fn has_the_numbers(report: &Value, assessment: &Value) {
    let groups = report["groups"].as_array().unwrap();
    assert_eq!(groups.len(), 3);
    for (index, criterion) in ["3_3", "3_2", "2_2"].into_iter().enumerate() {
        let prediction = &assessment["predictions"][index];
        assert_eq!(
            [
                &groups[0]["numbers"][format!("GPR_{criterion}G10")],
                &groups[0]["numbers"][format!("LOW_{criterion}G10")]
            ],
            [&prediction["gpr"], &prediction["lower"]]
        );
        assert!(
            (50.0..=100.0).contains(&prediction["gpr"].as_f64().unwrap())
                && prediction["lower"].as_f64() < prediction["gpr"].as_f64()
        );
    }
    let second_beam = &assessment["metrics"][0]["beams"][1]["values"];
    assert_eq!(
        [
            &groups[2]["numbers"]["130797"],
            &groups[2]["numbers"]["MCS"]
        ],
        [&second_beam["mu"], &second_beam["mcs"]]
    );
    assert_eq!(groups[0]["numbers"].as_object().unwrap().len(), 82 + 3 * 5);
}

fn beats_the_median_and_stays_in_the_demo(install: &Install) {
    let model = install.json(&format!(
        "models show {}",
        id(&install.list("models list")[0])
    ));
    assert_eq!(
        (
            &model["algorithm"],
            model["card"]["features"].as_array().unwrap().len()
        ),
        (&"ACLR".into(), 54)
    );
    let targets = model["card"]["targets"].as_array().unwrap();
    let share = |target: &Value| {
        target["test"]["errors"]["mae"].as_f64().unwrap()
            / target["test"]["median_errors"]["mae"].as_f64().unwrap()
    };
    assert!(
        targets.len() == 3 && targets.iter().all(|target| share(target) <= 0.75),
        "{:?}",
        targets.iter().map(share).collect::<Vec<_>>()
    );

    install
        .run(&format!("models export {} demo.model", id(&model)))
        .ok();
    let clinic = Install::new(MACHINE);
    clinic
        .run(&format!(
            "models import {}",
            text(&install.path("demo.model"))
        ))
        .fails(1, "simulated");
    clinic.run("demo --dir .").fails(1, "the demo did not make");
    install.run("demo --dir .").fails(1, "already running");
}
