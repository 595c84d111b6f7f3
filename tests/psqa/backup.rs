//! Backups and damage.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use psqa::app::admin::TakeSnapshot;
use psqa::app::control;
use psqa::system::settings::Settings;

use crate::support::clinic::{Clinic, TRAINED, file};
use crate::support::{
    Install, MACHINE, codes, eventually, files_in, id, patched, psqa, text, wire,
};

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
    install.configure(&format!(
        "{MACHINE}[[destinations]]\nname = 'share'\nkind = 'folder'\npath = 'reports'\nformats = ['json']\n"
    ));
    let node = install.serve();
    wire::send(node.port, &plan);
    assert!(codes(install.settled().last().unwrap()).contains(&"model_suspended"));
    let reports = files_in(&install.path("reports"));
    assert_eq!(reports.len(), 1);
    assert!(
        fs::read_to_string(&reports[0])
            .unwrap()
            .contains("model_suspended")
    );
    install.run("qa daily").fails(1, "restore it from a backup");
}

#[test]
fn a_killed_restore_is_never_taken_for_a_clinic_and_can_be_run_again() {
    let Clinic { install, app, .. } = Clinic::trained("");
    drop(app);
    install.run("backup whole.tar").ok();
    let whole = fs::read(install.path("whole.tar")).unwrap();

    // The backup comes through a pipe, which holds the restore still half way.
    let restored = Install::new(MACHINE);
    let mut restore = psqa(["restore", "/dev/stdin"]);
    let restore = restore.current_dir(restored.folder()).stdin(Stdio::piped());
    let mut restore = restore.spawn().unwrap();
    let mut pipe = restore.stdin.take().unwrap();
    pipe.write_all(&whole[..whole.len() / 2]).unwrap();
    restored.write("whole.tar", &whole);
    restored
        .run("restore whole.tar")
        .fails(1, "another psqa process");
    restore.kill().and(restore.wait()).unwrap();

    restored.write("wrong.tar", "no backup");
    restored
        .run("restore wrong.tar")
        .fails(1, "not a whole psqa backup");
    for command in ["serve", "verify", "plans list", "users add a"] {
        restored.run(command).fails(1, "was cut off");
    }
    restored.run("restore whole.tar").ok();
    assert_eq!(restored.json("audit"), install.json("audit"));
}

#[test]
fn a_backup_has_no_name_until_it_is_whole() {
    let Clinic { install, app, .. } = Clinic::trained("");
    drop(app);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup.tar");
    // The system kills a process that writes past this limit, here after the records' snapshot.
    let script = "ulimit -c 0; ulimit -f 10000; exec \"$0\" backup \"$1\"";
    let mut backup = Command::new("sh");
    backup.args(["-c", script, env!("CARGO_BIN_EXE_psqa"), text(&file)]);
    let status = backup.current_dir(install.folder()).status().unwrap();

    assert_eq!(status.code(), None, "it was not killed");
    assert!(files_in(folder.path()).is_empty());
    assert!(files_in(&install.path("data/partial")).is_empty());
}

#[test]
fn the_node_removes_a_snapshot_whose_command_never_took_it() {
    let install = Install::new(MACHINE);
    let _node = install.serve();
    let settings = Settings::load(&install.path("psqa.toml")).unwrap();
    drop(control::call(&settings, TakeSnapshot).unwrap());

    let partial = install.path("data/partial");
    assert_eq!(files_in(&partial).len(), 1);
    eventually("its removal", || {
        files_in(&partial).is_empty().then_some(())
    });
}
