//! Backups, damage, and data directories of earlier formats.

use std::fs;

use psqa::dicom::rtplan;
use serde_json::json;

use crate::support::{clinic::*, *};

#[test]
fn a_backup_of_a_running_node_restores_whole_and_goes_on_in_order() {
    let Clinic { install, ops, .. } = Clinic::live("");
    drop(ops);
    let node = install.serve();
    let everything = |install: &Install| {
        ["plans list", "models list", "measurements list", "audit"].map(|listing| install.json(listing))
    };
    let (before, restored) = (everything(&install), Install::new(MACHINE));
    let file = restored.path("backup.tar");
    install.run_with(&["backup", text(&file)]).ok();
    install.run_with(&["backup", text(&file)]).fails(1, "never replaced");
    install.run_with(&["restore", text(&file)]).fails(1, "is not empty");
    drop(node);

    let whole = fs::read(&file).unwrap();
    for (damaged, saying) in [
        (&whole[..5000], "not a whole psqa backup"),
        (&patched(&whole, "Physicist", "Physicisx")[..], "records have changed"),
    ] {
        restored.write("damaged.tar", damaged);
        restored.run("restore damaged.tar").fails(1, saying);
    }
    fs::create_dir_all(restored.path("data/.psqa-interrupted/index")).unwrap();
    restored.run("restore backup.tar").ok();
    assert!(everything(&restored) == before);
    restored.run("users add newest").ok();
    let audit = restored.list("audit");
    assert!(
        audit[..audit.len() - 1] == before[3].as_array().unwrap()[..] && audit[audit.len() - 1]["subject"] == "newest"
    );

    let [changed, missing] = [0, 1].map(|index| {
        restored.json(&format!("plans show {}", id(&before[0][index])))["stored_file"].as_str().unwrap().to_string()
    });
    fs::write(changed, "other").and(fs::remove_file(missing)).unwrap();
    ["has changed", "is missing", "2 damaged or missing"]
        .iter()
        .for_each(|saying| restored.run("verify").fails(1, saying));
}

/// Never make these files anew: they stand for what users have stored.
fn stored_in_format(format: u32) -> Install {
    let (install, file) = (Install::empty(), fs::File::open(in_project(&format!("testdata/format-{format}.tar.gz"))));
    tar::Archive::new(flate2::read::GzDecoder::new(file.unwrap())).unpack(install.0.path()).unwrap();
    install
}

#[test]
fn a_data_directory_of_each_format_opens_whole() {
    let installs: Vec<Install> = (1..=psqa::store::FORMAT).map(stored_in_format).collect();
    installs.iter().for_each(check_sample);
    let ordered = installs[1].list("plans list").remove(36);
    installs[1].run(&format!("plans reassess {}", id(&ordered))).ok();
    assert!(ordered["signed_off"] == true && codes(&installs[1].list("plans list")[36]).contains(&"ordered"));
}

fn check_sample(install: &Install) {
    install.run("verify").ok();
    let [plans, measurements, models, users] =
        ["plans", "measurements", "models", "users"].map(|kind| install.list(&format!("{kind} list")));
    assert_eq!([plans.len(), measurements.len(), models.len(), users.len()], [37, 36, 1, 1]);
    assert_eq!(measurements.iter().filter(|own| !own["voided"].is_null()).count(), 1);
    let sent = install.json(&format!("plans show {}", id(&plans[36])));
    assert_eq!(
        json!([sent["patient_id"], sent["verdict"], sent["predictions"][0]["model"], sent["deliveries"][0]["state"]]),
        json!(["F36", "measure", models[0]["id"], "pending"])
    );
    install.run(&format!("models show {} --report report.pdf", id(&models[0]))).ok();
    install.run(&format!("plans show {} --pdf plan.pdf", id(&sent))).ok();
    assert!(install.run("audit").ok().contains("put in shadow"));
}

#[test]
fn a_record_that_the_index_lost_is_noticed_and_stops_all_clearing() {
    let mut clinic = Clinic { now: psqa::clock::now() - chrono::TimeDelta::hours(1), ..Clinic::trained("") };
    clinic.go_live(TRAINED.models[0]);
    let plan = file(&clinic.new_plan(Some(psqa::simulate::Design::SIMPLE)));
    let Clinic { install, ops, .. } = clinic;
    drop(ops);
    let index = eventually("the index", || sled::open(install.path("data/index")).ok());
    index.remove(index.scan_prefix("measurements/").keys().next().unwrap().unwrap()).and(index.flush()).unwrap();
    drop(index);
    install.run("verify").fails(1, "some records of the index are missing");
    wire::send(install.serve().port, &plan);
    let _node = install.serve();
    assert!(codes(install.settled().last().unwrap()).contains(&"model_suspended"));
    install.run("qa daily").fails(1, "restore it from a backup");
}

#[test]
fn results_and_orders_of_format_1_still_bind_copies_of_their_plans() {
    let install = stored_in_format(1);
    let copy_of = |index: usize| {
        let stored =
            install.json(&format!("plans show {}", id(&install.list("plans list")[index])))["stored_file"].clone();
        let (mut identity, plan) = rtplan::read_plan(&fs::read(stored.as_str().unwrap()).unwrap()).unwrap();
        identity.sop_instance_uid = "2.25.7".into();
        install.write("copy.dcm", rtplan::write(&identity, &plan).unwrap());
        install.json("assess copy.dcm")["basis"].clone()
    };
    // The sample has no order, so one is added as format 1 kept it: in the audit log alone, once signed off.
    let index = sled::open(install.path("data/index")).unwrap();
    let sent = index.scan_prefix("current/").values().next().unwrap().unwrap();
    let subject: String = serde_json::from_slice(&sent).unwrap();
    let order = json!({"at": "2026-01-05T09:00:00+01:00", "by": BY, "action": "ordered a measurement", "subject": subject, "detail": "New site"});
    index.insert("audit/ffffffffffffffff", order.to_string().as_bytes()).and(index.flush()).unwrap();
    drop(index);
    assert_eq!(copy_of(36)["ordered"], "New site");
    assert_eq!(copy_of(5)["related_measured"].as_array().unwrap().len(), 1);
}
