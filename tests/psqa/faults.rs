//! Kills, backups, damage and mutated input: nothing is lost, and nothing panics.

use std::{collections::BTreeMap, fs, time::Duration};

use psqa::{
    dicom::{file::Envelope, rtplan},
    import,
    net::scu::Association,
    random,
};
use rand::RngExt;
use serde_json::json;

use crate::{
    need,
    support::{clinic::Clinic, peers::*, *},
};

fn from_environment(name: &str, quick: usize) -> usize {
    std::env::var(name).map_or(quick, |count| count.parse().unwrap())
}

fn numbered_plan(number: usize) -> Vec<u8> {
    example("simple", |identity, _| {
        (identity.patient_id, identity.sop_instance_uid) = (format!("P{number}"), format!("2.25.{}", number + 1))
    })
}

/// Sends new plans until the node is gone, and notes each that got Success.
fn send_until_killed(port: u16, next: &mut usize, accepted: &mut Vec<usize>) -> Option<()> {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (sample, peer) = (numbered_plan(0), format!("PSQA@127.0.0.1:{port}").parse().unwrap());
        let sample = Envelope::open(&sample).unwrap();
        let title = "ECLIPSE".to_string().try_into().unwrap();
        let mut association =
            Association::open(&title, &peer, &[(&sample.sop_class_uid, &[&sample.transfer_syntax])]).await.ok()?;
        loop {
            *next += 1;
            let plan = numbered_plan(*next);
            let receipt = association
                .store(&sample.sop_class_uid, &format!("2.25.{}", *next + 1), Envelope::open(&plan).unwrap().body)
                .await
                .ok()?;
            accepted.extend(receipt.status.is_stored().then_some(*next));
        }
    })
}

#[test]
fn after_kills_under_load_every_accepted_plan_has_exactly_one_report() {
    need!(tool("storescp"));
    let (port, inbox, mut random) = (free_port(), tempfile::tempdir().unwrap(), random::stream(1, "kills", 0));
    let start_pacs = || Pacs::start(port, &["+B", "-od", text(inbox.path())]).unwrap();
    let (install, kills) =
        (Install::new(&format!("{MACHINE}{}", destination("pacs", port))), from_environment("PSQA_KILLS", 12));
    let (mut next, mut accepted, mut pacs) = (0, Vec::new(), None);
    for _ in 0..kills {
        let node = install.serve();
        pacs = if random.random_bool(0.6) { pacs.or_else(|| Some(start_pacs())) } else { None };
        std::thread::scope(|scope| {
            let (port, next, accepted) = (node.port, &mut next, &mut accepted);
            scope.spawn(move || send_until_killed(port, next, accepted));
            std::thread::sleep(Duration::from_millis(random.random_range(5..120)));
            drop(node);
        });
    }
    let (_pacs, _node) = (pacs.unwrap_or_else(start_pacs), install.serve());
    let plans = install.settled();
    let mut reports = BTreeMap::<String, usize>::new();
    for file in files_in(inbox.path()) {
        let report = dicom_object::open_file(file).unwrap();
        *reports.entry(report.element_by_name("PatientID").unwrap().to_str().unwrap().into()).or_default() += 1;
    }
    assert!(!accepted.is_empty() && accepted.iter().all(|number| reports.get(&format!("P{number}")) == Some(&1)));
    assert!(
        plans.len() == reports.len()
            && plans.iter().all(|plan| plan["superseded"] == false && plan["deliveries"][0]["state"] == "delivered")
    );
    install.run("verify").ok();
    let set_aside = plans.iter().filter(|plan| codes(plan) == ["internal_error"]).count();
    println!(
        "{kills} kills, {} plans accepted, {} reported, {set_aside} of them set aside",
        accepted.len(),
        plans.len()
    );
}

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

/// Never make this file anew: it stands for what users have stored.
#[test]
fn a_data_directory_of_format_1_opens_whole() {
    let install = Install::empty();
    tar::Archive::new(flate2::read::GzDecoder::new(fs::File::open(in_project("testdata/format-1.tar.gz")).unwrap()))
        .unpack(install.0.path())
        .unwrap();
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

/// Seeded mutations of valid input, which mostly stay close enough to it to get past the first checks.
fn mutations(name: &'static str, valid: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    const PIECES: [&[u8]; 12] = [
        b"\0\0\0\0",
        b"\xff\xff\xff\xff",
        b"\xfe\xff\0\xe0",
        b"\\",
        b"-",
        b"1e308",
        b"NaN",
        b"0",
        b"9",
        b"\"",
        b"\xc3",
        b",\n",
    ];
    (0..from_environment("PSQA_MUTATIONS", 1500)).map(move |index| {
        let (mut bytes, mut random) = (valid.clone(), random::stream(1, name, index));
        for _ in 0..random.random_range(1..4) {
            // Most structure lies near the start.
            let at = (random.random::<f64>().powi(3) * bytes.len() as f64) as usize;
            let piece = PIECES[random.random_range(0..PIECES.len())];
            match random.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 => drop(bytes.splice(at..at, piece.iter().copied())),
                2 | 3 => bytes[at] ^= 1 << random.random_range(0..8),
                _ => bytes[at..].iter_mut().zip(piece).for_each(|(old, new)| *old = *new),
            }
        }
        bytes
    })
}

#[test]
fn a_mutated_plan_is_declined_or_has_finite_metrics() {
    let mut computed = 0;
    for bytes in mutations("plan", numbered_plan(1)) {
        if let Ok(Ok(groups)) = rtplan::read(&bytes)
            .plan
            .map(|plan| psqa::metrics::of_plan(&plan, |beam| psqa::plan::ProfileName::matching(beam).limits()))
        {
            assert!(psqa::metrics::features::ACLR.iter().filter_map(|id| groups[0].plan.get(id)).all(f64::is_finite));
            computed += 1;
        }
    }
    assert!(computed > 100, "{computed}");
}

#[test]
fn a_mutated_table_is_refused_or_has_possible_rates() {
    let valid = "patient_id,plan_label,beam,date,device,criterion,normalisation,threshold,gpr\n7,Lung,#1,13/01/2024 10:30,D,3%/2mm,local,10%,97.5\n8,\"A, B\",,2024-01-02,D,2/2,global,0.1,88 %\n";
    let read = |bytes: Vec<u8>| {
        import::Sheet::read(&import::Source { bytes: &bytes, encoding: None, sheet: None }, &import::Options::default())
            .ok()
    };
    let rates: Vec<f64> = mutations("table", valid.into())
        .filter_map(read)
        .flat_map(|sheet| sheet.entries)
        .filter_map(|(_, entry)| Some(entry.ok()?.gpr))
        .collect();
    assert!(rates.len() > 100 && rates.iter().all(|rate| (0.0..=100.0).contains(rate)));
}

#[test]
fn a_mutated_command_is_refused_or_can_be_answered() {
    use psqa::dicom::dimse::{Command, Status};
    let valid = wire::store_command(&Envelope::open(&numbered_plan(1)).unwrap());
    let answered = mutations("command", valid)
        .filter_map(|bytes| Command::parse(&bytes))
        .filter(|command| command.response(Status::SUCCESS, "").to_bytes().is_ok());
    assert!(answered.count() > 100);
}

#[test]
fn mutated_fragments_give_messages_only_in_an_accepted_context() {
    use psqa::dicom::reassembly::{Assembler, Context, Fragment};
    let (plan, mut messages) = (numbered_plan(1), 0);
    let object = Envelope::open(&plan).unwrap();
    let context = Context {
        id: 1,
        abstract_syntax: object.sop_class_uid.clone(),
        transfer_syntax: object.transfer_syntax.clone(),
    };
    let command = wire::store_command(&object);
    let parts = [&command[..20], &command[20..], &object.body[..100], &object.body[100..]];
    // Each three bytes are a fragment: its context, its two flags, and its part.
    for script in mutations("fragments", vec![1, 1, 0, 1, 3, 1, 1, 0, 2, 1, 2, 3]) {
        let mut assembler = Assembler::new(vec![context.clone()], |object| object.holds_plan());
        let outcomes = script.chunks_exact(3).map(|own| {
            assembler.push(Fragment {
                context_id: own[0],
                is_command: own[1] & 1 > 0,
                is_last: own[1] & 2 > 0,
                bytes: parts[usize::from(own[2] % 4)],
            })
        });
        messages +=
            outcomes.map_while(Result::ok).flatten().inspect(|message| assert_eq!(message.context.id, 1)).count();
    }
    assert!(messages > 10, "{messages}");
}

#[test]
fn a_mutated_model_is_refused_or_predicts_for_every_criterion() {
    let clinic = Clinic::trained("");
    let file = clinic.run(psqa::ops::models::FetchObject(clinic::TRAINED.models[0].0)).unwrap().0;
    let body = file.splitn(2, |&byte| byte == b'\n').nth(1).unwrap().to_vec();
    let mut loaded = 0;
    for body in mutations("model", body) {
        let header = json!({"psqa_model_format": 1, "checksum": psqa::digest::Digest::of(&body)}).to_string();
        if let Ok(model) = psqa::model::Model::from_bytes(&[header.as_bytes(), b"\n", &body].concat()) {
            let features: Vec<f64> = model.card.features.iter().map(|feature| feature.median()).collect();
            model.familiarity.check(&features);
            assert_eq!(model.predictor.rates(&[&features])[0].len(), model.card.targets.len());
            loaded += 1;
        }
    }
    assert!(loaded > 10, "{loaded}");
}

/// The node gets a small disk of its own, in a private mount namespace.
#[test]
fn a_full_disk_gives_a_refusal_and_an_alert_until_there_is_room() {
    let (install, in_namespace) = (Install::new(MACHINE), |script: &str| {
        let mut command = std::process::Command::new("unshare");
        command.args([
            "-rm",
            "sh",
            "-c",
            &format!("mount -t tmpfs -o size=48m none data && {script}"),
            env!("CARGO_BIN_EXE_psqa"),
        ]);
        command
    });
    fs::create_dir(install.path("data")).unwrap();
    if !in_namespace("true").current_dir(install.0.path()).output().is_ok_and(|output| output.status.success()) {
        // No package can install this, so CI may skip it too.
        return std::io::Write::write_all(
            &mut std::io::stderr(),
            b"SKIPPED the full disk: mount namespaces are not allowed\n",
        )
        .unwrap();
    }
    let log = install.path("node.log");
    let mut node = Process::start(
        in_namespace("exec \"$0\" serve").current_dir(install.0.path()).env("PSQA__NODE__LISTEN", "127.0.0.1:0"),
        &log,
    );
    let port = node.wait_for(&log, "listening on 127.0.0.1:").parse().unwrap();
    let data = format!("/proc/{}/root{}", node.0.id(), text(&install.path("data")));
    let (outside, filler) = (Install::empty(), format!("{data}/filler"));
    outside.write("psqa.toml", format!("data_dir = '{data}'\n[node]"));
    let is_stored = |number| {
        let plan = numbered_plan(number);
        let object = Envelope::open(&plan).unwrap();
        wire::Sender::open_for(port, &object).store(&object).is_stored()
    };
    assert!(is_stored(1) && outside.settled().len() == 1);
    outside.run("qa status").fails(1, "MB free");
    fs::write(&filler, vec![1; 48 << 20]).unwrap_err();
    assert!(!is_stored(2) && !is_stored(3));
    fs::remove_file(filler).unwrap();
    assert!(is_stored(4));
    assert_eq!(outside.settled().iter().map(|plan| plan["patient_id"].clone()).collect::<Vec<_>>(), ["P1", "P4"]);
}

#[test]
fn over_tls_a_plan_comes_from_dcmtk_and_its_report_goes_back() {
    let install = Install::empty();
    let names = ["ca.pem", "own.pem", "own.key", "other-ca.pem", "other.pem", "other.key"];
    let pems = [aria::certificates(), aria::certificates()].concat();
    let files: Vec<_> = names.iter().zip(pems).map(|(name, pem)| install.write(name, pem)).collect();
    let as_peer = |own: usize| ["+tls", text(&files[own + 1]), text(&files[own]), "+cf", text(&files[0])];
    let (port, own) = (free_port(), "tls_certificate = 'own.pem'\ntls_key = 'own.key'\n");
    let pacs = need!(Pacs::start(port, &as_peer(1)));
    let settings = |trusted: &str| {
        format!(
            "data_dir = 'data'\n[node]\n{own}tls_ca_file = 'ca.pem'\n{SENDER}{}{own}tls_ca_file = '{trusted}'",
            destination("pacs", port)
        )
    };
    install.write("psqa.toml", settings("other-ca.pem"));
    install.run("check").fails(1, "certificate");
    install.write("psqa.toml", settings("ca.pem"));
    let (node, plan) = (install.serve(), [in_project("testdata/simple.dcm")]);
    for stranger in [&[][..], &as_peer(4), &["+tla", "+cf", text(&files[0])]] {
        assert_ne!(need!(storescu(node.port, stranger, &plan)).code, 0, "{stranger:?}");
    }
    need!(storescu(node.port, &as_peer(1), &plan)).ok();
    assert_eq!((install.settled().len(), pacs.files().len()), (1, 1));
}
