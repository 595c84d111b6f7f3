//! Backups and damage.

use std::fs;

use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::{Install, MACHINE, codes, eventually, id, patched, text, wire};

#[test]
fn a_backup_of_a_running_node_restores_whole_and_goes_on_in_order() {
    let Clinic { install, app, .. } = Clinic::live("");
    drop(app);
    let node = install.serve();
    let everything = |install: &Install| {
        ["plans list", "models list", "measurements list", "audit"]
            .map(|listing| install.json(listing))
    };
    let (before, restored) = (everything(&install), Install::new(MACHINE));
    let file = restored.path("backup.tar");
    install.run_with(&["backup", text(&file)]).ok();
    install
        .run_with(&["backup", text(&file)])
        .fails(1, "never replaced");
    install
        .run_with(&["restore", text(&file)])
        .fails(1, "is not empty");
    drop(node);

    let whole = fs::read(&file).unwrap();
    for (damaged, saying) in [
        (&whole[..5000], "not a whole psqa backup"),
        (
            &patched(&whole, "Physicist", "Physicisx")[..],
            "records have changed",
        ),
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
        audit[..audit.len() - 1] == before[3].as_array().unwrap()[..]
            && audit[audit.len() - 1]["subject"] == "newest"
    );

    let [changed, missing] = [0, 1].map(|index| {
        restored.json(&format!("plans show {}", id(&before[0][index])))["stored_file"]
            .as_str()
            .unwrap()
            .to_string()
    });
    fs::write(changed, "other")
        .and(fs::remove_file(missing))
        .unwrap();
    ["has changed", "is missing", "2 damaged or missing"]
        .iter()
        .for_each(|saying| restored.run("verify").fails(1, saying));
}

#[test]
fn a_record_that_the_index_lost_is_noticed_and_stops_all_clearing() {
    let mut clinic = Clinic {
        now: psqa::system::clock::now() - chrono::TimeDelta::hours(1),
        ..Clinic::trained("")
    };
    clinic.go_live(TRAINED.models[0]);
    let plan = file(&clinic.new_plan(Some(psqa::learn::simulate::Design::SIMPLE)));
    let Clinic { install, app, .. } = clinic;
    drop(app);
    let index = eventually("the index", || sled::open(install.path("data/index")).ok());
    index
        .remove(
            index
                .scan_prefix("measurements/")
                .keys()
                .next()
                .unwrap()
                .unwrap(),
        )
        .and(index.flush())
        .unwrap();
    drop(index);
    install
        .run("verify")
        .fails(1, "some records of the index are missing");
    wire::send(install.serve().port, &plan);
    let _node = install.serve();
    assert!(codes(install.settled().last().unwrap()).contains(&"model_suspended"));
    install.run("qa daily").fails(1, "restore it from a backup");
}
