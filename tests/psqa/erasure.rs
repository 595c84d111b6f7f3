//! Erasing a patient: what goes, what stays, and what is refused.

mod retention;
mod standing;

use std::fs;
use std::time::Duration;

use psqa::app::erasure::{ErasePatient, Erased};
use psqa::app::inboxes::{Pulse, Watcher};
use psqa::app::logs::{ImportLogs, ListLogs};
use psqa::app::outbox::{next_parcel, record_outcome};
use psqa::app::plans::{assess_next, receive};
use psqa::app::qa_records::ReviewPlan;
use psqa::app::results::{ListMeasurements, ListWaiting};
use psqa::formats::dicom::file::Envelope;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::net::destinations::Outcome;
use psqa::store::format::erasure::{DueErasure, ERASURES_DUE};
use psqa::store::format::{AUDIT, JOBS, PLANS, UNUSABLE_FILES};
use psqa::store::{FilesInUse, backup};
use psqa::system::settings::Inbox;

use crate::formats::stored_in_format;
use crate::importer::reports::delta4;
use crate::logs::files::{log_of, sent, shortened};
use crate::support::clinic::{BY, Clinic, file, refused};
use crate::support::{Install, MACHINE, example, files_holding, files_in, id, wire};

const ID: &str = "004711081577";
const NAME: &str = "Quellhorst^Ysolde";
/// As a sheet or a person would write them.
const TRACES: [&str; 3] = ["4711081577", "quellhorst", "ysolde"];
const CHART: &str = "[[destinations]]\nname = 'chart'\nkind = 'folder'\npath = 'chart'\n\
                     formats = ['json']\nrecords = true\n";
const HEADER: &str = "patient_id,name,plan_label,date,device,criterion,gpr\n";

#[track_caller]
fn assert_no_trace(install: &Install) {
    for trace in TRACES {
        let files = files_holding(&install.path("data"), trace);
        assert!(files.is_empty(), "{trace} is in {files:?}");
    }
}

fn erase(clinic: &Clinic, patient: &str) -> Result<Erased, String> {
    clinic.run(ErasePatient {
        patient: patient.into(),
        by: BY.into(),
        why: "Request 17".into(),
    })
}

fn their_plan(clinic: &mut Clinic) -> SimulatedPlan {
    let mut plan = clinic.new_plan(Some(Design::SIMPLE));
    plan.identity.patient_id = ID.into();
    plan.identity.patient_name = NAME.into();
    plan
}

fn deliver_all(clinic: &Clinic) {
    while let Some(parcel) = next_parcel(&clinic.app, "chart", clinic.now).unwrap() {
        let delivered = Outcome::Delivered("filed".into());
        record_outcome(&clinic.app, &parcel.key, delivered, clinic.now).unwrap();
    }
}

fn assert_whole(clinic: &Clinic) {
    let inventory = backup::inventory(&clinic.app.store).unwrap();
    assert_eq!(inventory.damage_to_records, None);
    let damage = backup::damage(&clinic.install.path("data"), &inventory.objects);
    assert_eq!(damage, [""; 0]);
}

fn plan_file(patient: &str, name: &str, label: &str, uid: &str) -> Vec<u8> {
    example("simple", |identity, _| {
        identity.patient_id = patient.into();
        identity.patient_name = name.into();
        identity.plan_label = label.into();
        identity.sop_instance_uid = uid.into();
        identity.plan_date = None;
    })
}

/// As a power cut leaves it, before the sender has its answer.
fn take_in_damaged(clinic: &Clinic, file: &[u8]) {
    receive(
        &clinic.app,
        &Envelope::open(file).unwrap(),
        "TPS",
        clinic.now,
    )
    .unwrap();
    let job = clinic.app.store.all(JOBS).unwrap().remove(0);
    let path = clinic.app.store.objects.path(job.object);
    fs::write(&path, &fs::read(&path).unwrap()[..file.len() / 2]).unwrap();
    assert!(assess_next(&clinic.app, clinic.now).unwrap());
}

fn erase_by_command(install: &Install, patient: &str) -> crate::support::Ran {
    let why = format!("Request of Ysolde Quellhorst ({patient})");
    install.run_with(&[
        "plans",
        "erase",
        "--patient",
        patient,
        "--by",
        BY,
        "--why",
        &why,
    ])
}

#[test]
fn no_byte_of_the_patient_is_left_with_or_without_a_node() {
    for keeps_the_node in [true, false] {
        let install = Install::new(&format!("{MACHINE}{CHART}"));
        let node = install.serve();
        wire::send(node.port, &plan_file("7", "Other", "Lung", "2.25.7"));
        let theirs = plan_file(ID, NAME, "Prostate", "2.25.1");
        wire::send(node.port, &theirs);
        // Each later one has other bytes and the same report, so the first of them is a leftover.
        for length in [2, 4] {
            let reviewer = vec![0x0E, 0x30, 0x08, 0, length, 0, 0, 0];
            let again = [theirs.clone(), reviewer, vec![b'x'; length.into()]].concat();
            wire::send(node.port, &again);
        }
        let plans = install.settled();
        let (other, plan) = (id(&plans[0]), id(&plans[1]));
        let rows = "4711081577,Quellhorst,Prostate,2024-02-01,ArcCHECK,3%/2mm,98.5\n\
                    4711081577,Quellhorst,Boost,2024-02-01,ArcCHECK,3%/2mm,97.5\n\
                    7,Other,Lung,2024-02-01,ArcCHECK,3%/2mm,99\n\
                    8,after Mrs Quellhorst,Neck,2024-02-01,ArcCHECK,3%/2mm,96\n";
        install.write("Quellhorst.csv", format!("{HEADER}{rows}"));
        install.run("measurements import Quellhorst.csv");
        for line in [
            format!("plans sign-off {plan} --by A --why Told-Ysolde-today"),
            format!("plans order {other} --by A --why Mixed-up-with-{ID}"),
            format!("plans sign-off {other} --by A --why Not-QUELLHORST's"),
        ] {
            install.run(&line).ok();
        }
        install.settled();
        let _node = keeps_the_node.then_some(node);
        install.write("data/partial/.psqa-of-a-killed-backup", NAME);
        fs::create_dir_all(install.path("data/run/job-inputs/1")).unwrap();
        install.write("data/run/job-inputs/1/0", NAME);

        let preview = install.run(&format!(
            "plans erase --patient {ID} --by A --why B --dry-run"
        ));
        assert!(preview.ok().contains("1 waiting result"));
        assert_eq!(install.list("plans list").len(), 2);
        let told = erase_by_command(&install, ID).ok();
        assert!(told.contains("What was delivered to chart"), "{told}");
        assert_no_trace(&install);

        assert_eq!(id(&install.list("plans list")[0]), other);
        let lengths = ["plans list", "measurements list", "measurements waiting"];
        assert_eq!(lengths.map(|list| install.list(list).len()), [1, 1, 1]);
        let audit = install.run("audit --format csv").ok();
        assert!(audit.contains("erased a patient") && audit.contains("Mixed-up-with-[erased]"));
        assert!(!audit.contains("today"), "{audit}");
        let record = install.run(&format!("plans show {other} --record 1")).ok();
        assert!(record.contains("Not-[erased]'s"), "{record}");
        install.run(&format!("plans show {other} --recompute")).ok();
        install.run(&format!("plans resend {other} --record")).ok();
        install
            .run("qa report year.html --from 2024-01-01 --to 2099-01-01")
            .ok();
        assert!(install.read("year.html").contains("1 erased plan"));
        install.run("backup backup.tar").ok();
        assert!(
            erase_by_command(&install, ID)
                .ok()
                .contains("was erased on")
        );
        assert_no_trace(&install);
    }
}

#[test]
fn only_the_exact_id_is_erased_and_similar_ones_are_named() {
    let install = Install::new(MACHINE);
    fs::create_dir(install.path("plans")).unwrap();
    let patients = ["01234", "1234", "012345", "ab-1234", "AB-1234", "PHANTOM"];
    for (number, patient) in patients.into_iter().enumerate() {
        let label = if patient == "PHANTOM" {
            "QA 01234"
        } else {
            "Prostate"
        };
        let plan = plan_file(patient, "SIMULATED", label, &format!("2.25.{number}"));
        install.write(&format!("plans/{number}.dcm"), plan);
    }
    install.run("plans import plans").ok();
    let rows = ["01234", "1234", "012345", "AB-1234"].map(|patient| {
        format!(
            "{patient},,Boost,2024-02-01,ArcCHECK,3%/2mm,9{}\n",
            patient.len()
        )
    });
    install.write("sheet.csv", HEADER.to_owned() + &rows.concat());
    install.run("measurements import sheet.csv");

    erase_by_command(&install, "123").fails(1, "nothing is stored for the patient id \"123\"");
    erase_by_command(&install, "001234").fails(1, "there is \"01234\", \"1234\"");
    erase_by_command(&install, "Ab-1234").fails(1, "there is \"AB-1234\", \"ab-1234\"");
    erase_by_command(&install, " ").fails(1, "give the patient's id");
    assert_eq!(install.list("plans list").len(), 6);

    let told = erase_by_command(&install, "01234").ok();
    assert!(told.contains("The similar id \"1234\" stays"), "{told}");
    assert!(told.contains("its label names this patient"), "{told}");
    let ids_in = |list| {
        let items = install.list(list).into_iter();
        let mut ids = Vec::from_iter(items.map(|it| it["patient_id"].as_str().unwrap().to_owned()));
        ids.sort();
        ids
    };
    assert_eq!(
        ids_in("plans list"),
        ["012345", "1234", "AB-1234", "PHANTOM", "ab-1234"]
    );
    assert_eq!(
        ids_in("measurements waiting"),
        ["012345", "1234", "AB-1234"]
    );
}

#[test]
fn a_queued_plan_and_a_kept_qa_report_go_too() {
    let clinic = Clinic::empty();
    let plan = plan_file("000123", NAME, "Prostate", "2.25.1");
    let envelope = psqa::formats::dicom::file::Envelope::open(&plan).unwrap();
    psqa::app::plans::receive(&clinic.app, &envelope, "ECLIPSE", clinic.now).unwrap();
    let Clinic { app, install, .. } = clinic;
    drop(app);
    install.write("report.pdf", delta4("14.03.2024"));
    install.run("measurements import report.pdf");
    assert!(!install.list("measurements waiting").is_empty());

    assert!(
        erase_by_command(&install, "000123")
            .ok()
            .contains("1 plan in the queue")
    );
    assert_no_trace(&install);
    let shards = files_in(&install.path("data/objects"));
    assert!(shards.iter().all(|shard| files_in(shard).is_empty()));
    install.run("verify").ok();
}

#[test]
fn watched_sheets_and_logs_do_not_bring_the_patient_back_but_a_plan_does() {
    let inboxes = "[[inboxes]]\nkind = 'results'\npath = 'qa'\n\
                   [[inboxes]]\nkind = 'logs'\npath = 'logs'\n";
    let mut clinic = Clinic::empty().restart_with(&format!("{MACHINE}{inboxes}"));
    let plan = shortened(their_plan(&mut clinic));
    clinic.send(&plan);
    let mut unsent = shortened(their_plan(&mut clinic));
    unsent.identity.plan_label = "Unsent".into();
    let label = &plan.identity.plan_label;
    let row = |label: &str, gpr| {
        format!("4711081577,Quellhorst,{label},2024-01-08,ArcCHECK,3%/2mm,{gpr}\n")
    };
    let mut sheet = HEADER.to_owned() + &row(label, 98.5) + &row("Boost", 97.5);
    for folder in ["qa", "logs"] {
        fs::create_dir(clinic.install.path(folder)).unwrap();
    }
    let save_and_watch = |clinic: &Clinic, sheet: &str, minute: i64| {
        clinic.install.write("qa/sheet.csv", sheet);
        clinic
            .install
            .write("qa/Quellhorst.pdf", format!("%PDF, broken {sheet}"));
        let time = clinic.now.naive_local() + chrono::TimeDelta::minutes(minute);
        for log in [&plan, &unsent].map(|plan| log_of(plan, 0, None, time)) {
            let name = &log.file.name;
            clinic.install.write(&format!("logs/{name}"), &log.bytes);
            let cut_off = format!("logs/{}", name.replacen('_', "_Cut_", 1));
            clinic.install.write(&cut_off, &log.bytes[..5000]);
        }
        for inbox in &clinic.app.settings().inboxes {
            let poll = Duration::ZERO;
            let inbox = Inbox {
                poll,
                ..inbox.clone()
            };
            let pulse = Pulse::default();
            let round =
                Watcher::default().do_round(&clinic.app, &inbox, &pulse, &|| false, clinic.now);
            round.unwrap();
        }
    };
    let results = |clinic: &Clinic| {
        let stored = clinic.run(ListMeasurements::default()).unwrap();
        [stored.len(), clinic.run(ListWaiting).unwrap().len()]
    };
    save_and_watch(&clinic, &sheet, 1);
    assert_eq!(results(&clinic), [1, 1]);
    assert!(clinic.run(ListLogs).unwrap().unmatched.len() > 1);
    assert!(clinic.app.store.count(UNUSABLE_FILES) > 1);

    erase(&clinic, ID).unwrap();
    assert_no_trace(&clinic.install);
    sheet += &row(label, 71.0);
    sheet += "7,Other,Lung,2024-01-08,ArcCHECK,3%/2mm,99\n";
    save_and_watch(&clinic, &sheet, 2);
    let logs = vec![sent(&log_of(&plan, 0, None, clinic.now.naive_local()))];
    clinic
        .run(ImportLogs {
            logs,
            by: BY.into(),
        })
        .unwrap();
    assert_eq!(results(&clinic), [0, 1]);
    assert_no_trace(&clinic.install);

    // The failure that was left out still speaks against it.
    assert!(clinic.send(&plan).basis.ordered.is_some());
    save_and_watch(&clinic, &(sheet + "\n"), 3);
    let stored = clinic.run(ListMeasurements::default()).unwrap();
    assert!(
        stored
            .iter()
            .any(|result| result.record.measurement.gpr == 71.0)
    );
    assert_whole(&clinic);
}

#[test]
fn an_erasure_that_was_cut_off_finishes_when_the_store_is_next_opened() {
    let mut clinic = Clinic::empty();
    let plan = their_plan(&mut clinic);
    let id = clinic.send(&plan).id.to_string();
    let order = ReviewPlan {
        id,
        orders_measurement: true,
        report: None,
        by: BY.into(),
        why: "Ysolde moved".into(),
    };
    clinic.run(order).unwrap();

    // All that a kill right after the commit leaves, with half a copy of the index.
    let record = clinic.show(&plan).record;
    let mut change = clinic.app.store.change();
    psqa::store::erasure::remove_plan(&mut change, &record).unwrap();
    let due = DueErasure {
        ids: [ID.into()].into(),
        names: [NAME.into()].into(),
        ..DueErasure::default()
    };
    change.push(ERASURES_DUE, &due).unwrap();
    change.commit().unwrap();
    let Clinic { app, install, .. } = clinic;
    drop(app);
    fs::create_dir(install.path("data/index/1")).unwrap();
    install.write("data/index/1/db", NAME);

    install.run("verify").ok();
    assert_no_trace(&install);
}

#[test]
fn nothing_is_erased_under_a_backup() {
    let mut clinic = Clinic::empty();
    let plan = their_plan(&mut clinic);
    assert!(clinic.take_in(&file(&plan)));
    let audited = clinic.app.store.count(AUDIT);
    let backup = FilesInUse::take(&clinic.install.path("data")).unwrap();
    refused(erase(&clinic, ID), "a backup");
    assert_eq!(clinic.app.store.count(AUDIT), audited);
    drop(backup);
    erase(&clinic, ID).unwrap();
    assert_whole(&clinic);
}

#[test]
fn a_data_directory_of_each_format_can_lose_its_patients() {
    for format in 1..=psqa::store::format::FORMAT {
        let install = stored_in_format(format);
        // As they stand in JSON, since a short id is also in many a number.
        for patient in ["F36", "F12"] {
            let quoted = format!("\"{patient}\"");
            assert!(!files_holding(&install.path("data"), &quoted).is_empty());
            erase_by_command(&install, patient).ok();
            assert!(files_holding(&install.path("data"), &quoted).is_empty());
        }
        install.run("verify").ok();
        assert_eq!(install.list("plans list").len(), 35);
        let model = &install.list("models list")[0];
        install
            .run(&format!("models show {} --report report.pdf", id(model)))
            .ok();
    }
}

#[test]
fn a_plan_that_was_set_aside_as_damaged_goes_with_the_patient_whom_its_file_names() {
    for is_sent_again in [false, true] {
        let clinic = Clinic::empty();
        let theirs = plan_file(ID, NAME, "Prostate", "2.25.1");
        take_in_damaged(&clinic, &theirs);
        take_in_damaged(&clinic, &plan_file("7", "Other", "Lung", "2.25.7"));
        if is_sent_again {
            clinic.take_in(&theirs);
        }
        assert!(!files_holding(&clinic.install.path("data"), ID).is_empty());

        erase(&clinic, ID).unwrap();
        assert_no_trace(&clinic.install);
        assert_eq!(clinic.app.store.count(PLANS), 1);
    }
}
