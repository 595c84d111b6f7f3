//! From an archive and a folder of results to a live model, by the commands in the guides.

use std::fs;
use std::time::Duration;

use crate::need;
use crate::support::archives::{RealArchive, archive};
use crate::support::peers::destination;
use crate::support::wire::{scripted_pacs, send};
use crate::support::{
    Install, clinic, codes, eventually, files_in, id, in_project, psqa, run, text,
};

/// The guide's `psqa` lines, from its `sh` blocks.
fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(in_project(page)).unwrap();
    let blocks = text
        .split("```sh\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().lines());
    blocks
        .filter_map(|line| line.strip_prefix("psqa "))
        .map(|line| line.split(" #").next().unwrap().to_string())
        .collect()
}

/// Adds to the settings, which a running node then takes.
fn add_settings(install: &Install, more: &str) {
    install.write("psqa.toml", install.read("psqa.toml") + more);
}

/// No plan is exported and no result is typed: the plans lie only in Orthanc, and the results only
/// in a folder, a third of them as PDF reports and the rest in a sheet.
#[test]
fn the_guides_lead_from_an_archive_to_a_live_model() {
    let install = Install::empty();
    install
        .run("simulate . --plans 320 --new-plans 20 --reports")
        .ok();
    fs::create_dir(install.path("qa")).unwrap();
    for name in ["reports", "measurements.csv"] {
        fs::rename(install.path(name), install.path("qa").join(name)).unwrap();
    }
    let (port, received) =
        scripted_pacs(&[dicom_dictionary_std::uids::ENHANCED_SR_STORAGE], vec![]);
    add_settings(&install, &destination("pacs", port));
    add_settings(
        &install,
        "[[inboxes]]\nkind = 'results'\npath = 'qa'\npoll_s = 0.3\n",
    );
    let node = install.serve();

    let orthanc = need!(RealArchive::orthanc(&[("PSQA", node.port)]));
    let plans = files_in(&install.path("plans"));
    let plans: Vec<Vec<u8>> = plans.iter().map(|path| fs::read(path).unwrap()).collect();
    orthanc.load(&plans);
    add_settings(&install, &archive(orthanc.port).replace("'pacs'", "'aria'"));
    eventually("the inbox to be read", || {
        std::thread::sleep(Duration::from_millis(300));
        (install.list("measurements waiting").len() == 960).then_some(())
    });

    let mut model = String::new();
    for command in commands("docs/training.md") {
        let out = install.run(&command.replace("MODEL", &model)).ok();
        if command.starts_with("train") {
            model = out.lines().last().unwrap().into();
        }
    }
    assert_eq!(
        (model.len(), install.list("measurements list").len()),
        (64, 960)
    );
    assert!(
        install
            .run("plans import plans")
            .ok()
            .starts_with("0 plans imported, 320 already stored")
    );
    assert!(
        install
            .run("measurements import qa/measurements.csv")
            .ok()
            .contains("0 imported, 639 already stored")
    );
    let imported = install.list("plans list --limit 1").remove(0);
    ["resend", "reassess"].iter().for_each(|verb| {
        install
            .run(&format!("plans {verb} {}", id(&imported)))
            .fails(1, "only imported")
    });
    assert!(received.lock().unwrap().is_empty());

    for command in commands("docs/commissioning.md") {
        if command.contains("new-measurements.csv") {
            files_in(&install.path("new-plans"))
                .iter()
                .for_each(|path| send(node.port, &fs::read(path).unwrap()));
            install.settled();
            install.run("measurements import new-reports").ok();
        }
        install
            .run(
                &command
                    .replace("MODEL", &model)
                    .replace("\"Deviations reviewed\"", "Reviewed"),
            )
            .ok();
    }
    assert_eq!(
        (
            install.list("models list")[0]["state"].as_str(),
            received.lock().unwrap().len()
        ),
        (Some("live"), 20)
    );
    let actions: Vec<_> = install
        .list("audit")
        .iter()
        .map(|entry| entry["action"].as_str().unwrap().to_string())
        .collect();
    assert!(
        [
            "fetched plans",
            "imported measurements",
            "trained",
            "commissioned",
            "put in shadow",
            "activated"
        ]
        .iter()
        .all(|action| actions.contains(&action.to_string())),
        "{actions:?}"
    );
    let complex = psqa::learn::simulate::Site::new(9).designed_plan(
        0,
        Default::default(),
        psqa::learn::simulate::Design::COMPLEX,
    );
    install.write("complex.dcm", clinic::file(&complex));
    assert!(
        install
            .run("assess complex.dcm")
            .ok()
            .contains("What lowered the prediction most")
    );
}

#[test]
fn a_model_of_beams_is_repeatable_survives_export_and_says_what_it_lacks() {
    let install = Install::empty();
    install
        .run("simulate . --plans 60 --new-plans 1 --per-beam")
        .ok();
    install
        .run("train --machine TrueBeam1")
        .fails(1, "no measured plan");
    install.run("plans import plans").ok();
    install.write(
        "few.csv",
        install
            .read("measurements.csv")
            .lines()
            .take(61)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    install.run("measurements import few.csv").ok();
    install.run("train --machine TrueBeam1").fails(
        1,
        "10 plans with beam measurements on SimArray at 3%/2mm global",
    );
    install.run("measurements import measurements.csv").ok();
    install
        .run("train --machine Nowhere")
        .fails(2, "not under [[machines]]");
    install
        .run("train --machine TrueBeam1 --limit 3%/2mm:85")
        .fails(2, "must not be below");

    let train = |options: &str, threads: &str| {
        run(
            psqa(format!("train --machine TrueBeam1 --rounds 2 {options}").split_whitespace())
                .current_dir(install.folder())
                .env("RAYON_NUM_THREADS", threads),
        )
        .ok()
    };
    let (first, again, other) = (
        train("", "2"),
        train("", "3"),
        train("--model forest --limit 3%/2mm:97", "2"),
    );
    let [model, same, forest] = [&first, &again, &other].map(|out| out.lines().last().unwrap());
    assert!(model == same && model != forest);
    assert!(
        first.contains("3%/3mm is predicted but decides nothing")
            && !first.contains("counts failures by a stricter limit")
            && other.contains("18 metrics"),
        "{first}"
    );
    install
        .run(&format!(
            "models commission {model} --by Physicist --report r.html"
        ))
        .fails(1, "Too few failures to tell");

    install
        .run(&format!("models activate {forest} --shadow --by Physicist"))
        .ok();
    let assessment = install.json(&format!(
        "assess {}",
        text(&files_in(&install.path("new-plans"))[0])
    ));
    let beams: Vec<_> = assessment["predictions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["beam_number"].as_i64().unwrap())
        .collect();
    assert_eq!(
        (beams, codes(&assessment)),
        (vec![1, 1, 1, 2, 2, 2], vec!["model_in_shadow"])
    );

    install.run(&format!("models export {model} m.model")).ok();
    assert!(!install.read("m.model").contains("SIM1-"));
    let other = Install::empty();
    other.run("simulate . --plans 0 --new-plans 0").ok();
    assert_eq!(
        other
            .run(&format!("models import {}", text(&install.path("m.model"))))
            .ok()
            .trim(),
        model
    );
    other.write(
        "bad.model",
        install
            .read("m.model")
            .replacen("\"seed\":1", "\"seed\":2", 1),
    );
    other.run("models import bad.model").fails(1, "checksum");

    install
        .run(&format!(
            "measurements add {} --device Other --criterion 3/2 --gpr 99",
            id(&install.list("plans list")[0])
        ))
        .ok();
    install
        .run("train --machine TrueBeam1")
        .fails(1, "never pooled");
}

#[test]
fn with_few_failures_train_takes_stricter_limits_that_commissioning_can_judge() {
    let install = Install::empty();
    install
        .run("simulate . --plans 400 --new-plans 0 --leaf-gap-mm=-0.12")
        .ok();
    install.run("plans import plans").ok();
    install.run("measurements import measurements.csv").ok();
    let results = install.list("measurements list");
    let failing = results
        .iter()
        .filter(|own| own["criterion"] == "3%/2mm" && own["gpr"].as_f64() < Some(90.0));
    assert!(failing.count() < 35);

    let trained = install.run("train --model ridge").ok();
    assert_eq!(
        trained
            .matches("counts failures by a stricter limit")
            .count(),
        2,
        "{trained}"
    );
    let model = trained.lines().last().unwrap();
    let report = install
        .run(&format!("models commission {model} --by Physicist"))
        .out;
    assert!(
        report.contains(": Passes: it caught") && !report.contains("Too few failures"),
        "{report}"
    );
    assert!(
        install
            .run("train --model ridge --sensitivity 0.97")
            .ok()
            .contains("wanted sensitivity 0.97")
    );
}
