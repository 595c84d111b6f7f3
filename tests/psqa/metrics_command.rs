//! `psqa metrics` as people script against it.

use psqa::metrics::catalogue;

use crate::support::{Install, csv_rows, example};

fn folder() -> Install {
    let install = Install::empty();
    std::fs::create_dir_all(install.path("plans/deeper")).unwrap();
    install.write(
        "plans/deeper/no-extension",
        example("simple", |identity, _| {
            identity.plan_label = "=1+1,\"x\"".into()
        }),
    );
    install.write("plans/notes.txt", "not a plan");
    install
}

#[test]
fn csv_has_the_plan_then_its_beams_and_keeps_labels_as_text() {
    let out = folder().run("metrics plans --format csv").ok();
    let ids: Vec<&str> = catalogue::all().iter().map(|metric| metric.id).collect();
    assert_eq!(
        out.lines().next().unwrap(),
        format!(
            "file,plan_label,fraction_group,beam_number,profile,{}",
            ids.join(",")
        )
    );
    let rows = csv_rows(&out);
    assert_eq!(
        rows.iter()
            .map(|row| row["beam_number"].as_str())
            .collect::<Vec<_>>(),
        ["", "1", "2"]
    );
    assert_eq!(
        [
            &rows[0]["plan_label"],
            &rows[0]["dose_per_fraction_gy"],
            &rows[1]["dose_per_fraction_gy"]
        ],
        ["'=1+1,\"x\"", "2.0", ""]
    );
}

#[test]
fn a_declined_file_is_named_and_the_others_are_still_done() {
    let install = folder();
    install.write("plans/cut.dcm", &example("complex", |_, _| {})[..5000]);
    assert_eq!(install.list("metrics plans").len(), 3);
    install
        .run("metrics plans")
        .fails(1, "cut.dcm: declined: the file is damaged");
    install
        .run("metrics plans/notes.txt")
        .fails(1, "No DICOM RT Plan");
    install
        .run("metrics plans/deeper nowhere")
        .fails(1, "nowhere");
}

#[test]
fn a_named_file_that_is_no_plan_is_named_and_one_in_a_folder_is_only_counted() {
    let install = folder();
    let named = install.run("metrics plans/deeper plans/notes.txt");
    assert!(
        named
            .err
            .contains("plans/notes.txt: passed over: the file is not a DICOM RT Plan"),
        "{}",
        named.err
    );
    named.ok();
    assert!(!install.run("metrics plans").err.contains("notes.txt"));
}

#[test]
fn the_profile_is_matched_unless_the_settings_or_the_user_name_one() {
    let install = folder();
    install.configure(
        "[[machines]]\n\
         name = 'TB'\n\
         aliases = ['truebeam1']\n\
         profile = 'agility'\n\
         gantry_speed_deg_per_s = 0.5",
    );
    let first = |options: &str| install.list(&format!("metrics plans {options}")).remove(0);
    assert_eq!(
        [
            first(""),
            first("--config psqa.toml"),
            first("--config psqa.toml --profile clinac")
        ]
        .map(|row| row["profile"].clone()),
        ["truebeam", "agility", "clinac"]
    );
    assert!(
        (first("--config psqa.toml")["delivery_time_s"]
            .as_f64()
            .unwrap()
            - 2.0 * 358.0 / 0.5)
            .abs()
            < 1e-6
    );
    assert!(
        install
            .run("metrics plans")
            .ok()
            .contains("profile truebeam")
    );
    install
        .run("metrics plans --profile edge")
        .fails(2, "choose one of");
}
