//! The public logs, and the one that has a public plan.

use std::fs;
use std::sync::LazyLock;

use psqa::domain::plan::{Axis, Beam, BeamSetup, ControlPoint, ProfileName, Rotation};
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, LogFile};
use psqa::metrics;
use psqa::qa::logs::{BeamContent, Field, Tolerances, Treatment, Unchecked, check_field};
use serde_json::Value;

use super::files::{Editable, real_log, with_crc};
use crate::need;
use crate::support::{Install, MACHINE, data, example, id};

const NAME: &str = "QA_TB_MORNING_2.Morning QA_4.T3MLCSpeed_20150318072854";
const NOTES: &str = "logs/QA_TB_MORNING_2.Morning QA_4.T3MLCSpeed_20150318072855.txt";

static LOG: LazyLock<Result<Vec<u8>, String>> = LazyLock::new(|| real_log(NAME));

/// With the plan as plan.dcm.
fn with_the_plan() -> Result<(Install, Editable), String> {
    let install = Install::new(MACHINE);
    install.write(
        "plan.dcm",
        fs::read(data("logs/speed_test_plan.dcm")?).unwrap(),
    );
    Ok((install, Editable::new(&LOG.clone()?)))
}

/// The exit code, and an item for each log.
fn check(install: &Install, logs: &[Vec<u8>]) -> (i32, Vec<Value>) {
    let mut line = String::from("logs check --plan plan.dcm --format json");
    for (number, log) in logs.iter().enumerate() {
        install.write(&format!("{number}.bin"), log);
        line += &format!(" {number}.bin");
    }
    let ran = install.run(&line);
    let items = serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:#?}"));
    (ran.code, items)
}

fn results(items: &[Value]) -> Vec<&str> {
    let results = items.iter().map(|item| item["result"].as_str().unwrap());
    results.collect()
}

fn assert_says(item: &Value, result: &str, words: &str) {
    let says = item["reasons"].to_string().contains(words);
    assert!(item["result"] == result && says, "{words}: {item:#}");
}

fn only_field(bytes: &[u8]) -> Field {
    let mut log = trajectory::read(bytes, &LogFile::default()).unwrap();
    assert_eq!(log.fields.len(), 1);
    log.fields.remove(0)
}

fn real_treatment() -> Result<Treatment, String> {
    let file = fs::read(data("logs/speed_test_plan.dcm")?).unwrap();
    match rtplan::read_each_beam(&file).unwrap().remove(7).content {
        BeamContent::Treatment(treatment) => Ok(*treatment),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_real_log_is_as_planned_against_its_real_plan() {
    let (install, log) = need!(with_the_plan());
    assert_eq!(log.bytes(), need!(LOG.clone()));
    let (code, items) = check(&install, &[log.bytes()]);
    let item = &items[0];
    assert_eq!((code, results(&items)), (0, vec!["as_planned"]), "{item:#}");
    assert_eq!(item["beam_number"], 16);
    assert!((item["mu"].as_f64().unwrap() - 120.011).abs() < 0.001);
    assert!((item["max_leaf_error_mm"].as_f64().unwrap() - 0.070).abs() < 0.001);
    assert!(item["against_plan"]["leaf_mm"]["largest"].as_f64().unwrap() < 0.11);
    assert_eq!(item["gamma_percent"], 100.0);
}

#[test]
fn each_alteration_of_the_real_plan_is_caught() {
    type Alteration = fn(&mut Treatment);
    fn move_leaf(point: &mut ControlPoint) {
        let mut leaves_mm = point.leaves_mm[0].to_vec();
        leaves_mm[60 + 29] += 2.0;
        point.leaves_mm[0] = leaves_mm.into();
    }
    fn each_point(plan: &mut Treatment, alter: fn(&mut ControlPoint)) {
        plan.beam.control_points.iter_mut().for_each(alter);
    }
    let alterations: [(Alteration, &str); 9] = [
        (
            |plan| each_point(plan, move_leaf),
            "Leaf A30 was programmed up to 2.",
        ),
        (
            |plan| move_leaf(&mut plan.beam.control_points[9]),
            "Leaf A30",
        ),
        (
            |plan| each_point(plan, |point| point.y_jaws_mm = Some([-105.0, 100.0])),
            "Jaw Y1 was programmed up to 5.0 mm",
        ),
        (|plan| plan.beam.mu *= 1.03, "120.0 MU; the plan has 123.6"),
        (|plan| plan.beam.mu *= 0.97, "120.0 MU; the plan has 116.4"),
        (
            |plan| plan.collimator_deg = Some(vec![355.0; 25]),
            "The collimator was programmed up to 5.0°",
        ),
        (
            |plan| each_point(plan, |point| point.gantry_deg += 3.0),
            "The gantry was programmed up to 3.0°",
        ),
        (
            |plan| plan.beam.control_points[12].cumulative_weight += 0.02,
            "Leaf",
        ),
        (
            |plan| plan.beam.layers[0].boundaries_mm[30] += 1.0,
            "a HD120, is not that of the plan",
        ),
    ];
    let field = only_field(&need!(LOG.clone()));
    let real = need!(real_treatment());
    for (alter, words) in alterations {
        let mut plan = real.clone();
        alter(&mut plan);
        let found = check_field(&field, Ok(&plan), &Tolerances::default()).deviations;
        assert!(found[0].to_string().contains(words), "{words}: {found:?}");
    }
}

#[test]
fn each_alteration_of_the_real_log_is_caught() {
    let (install, log) = need!(with_the_plan());
    let mut stuck = log.clone();
    for snapshot in &mut stuck.snapshots[300..450] {
        snapshot[Editable::LEAF_A30][1] -= 0.3;
    }
    let mut overdosed = log.clone();
    for snapshot in &mut overdosed.snapshots {
        snapshot[Editable::MU][1] *= 1.03;
    }
    let with = |sample, change: fn(f32) -> f32| log.clone().with(sample, change);
    let cases = [
        (
            stuck,
            "Leaf A30 was up to 3.0 mm from where the machine meant",
        ),
        (overdosed, "gave 123.6 MU where it meant to give 120.0"),
        (
            with(Editable::LEAF_A30, |cm| cm + 0.2),
            "Leaf A30 was programmed",
        ),
        (
            with(Editable::X2, |cm| cm + 0.5),
            "Jaw X2 was programmed up to 5.0",
        ),
        (with(Editable::MU, |mu| mu * 0.97), "set to 116.4 MU"),
        (with(Editable::COLLIMATOR, |deg| deg + 5.0), "collimator"),
        (with(Editable::GANTRY, |deg| deg + 2.0), "gantry"),
    ];
    let logs: Vec<Vec<u8>> = cases.iter().map(|(log, _)| log.bytes()).collect();
    let (code, items) = check(&install, &logs);
    assert_eq!((code, items.len()), (1, cases.len()));
    for (item, (_, words)) in items.iter().zip(cases) {
        assert_says(item, "deviates", words);
    }
}

#[test]
fn a_cut_empty_foreign_or_unknown_file_is_not_checked() {
    let (install, log) = need!(with_the_plan());
    let whole = log.bytes();
    let patched = |at: usize, bytes: &[u8]| {
        let mut file = whole.clone();
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    let cases = [
        (Vec::new(), "is empty"),
        (b"%PDF-1.7".to_vec(), "not a TrueBeam trajectory log"),
        (whole[..500].to_vec(), "cut off"),
        (whole[..whole.len() - 1].to_vec(), "cut off"),
        ([&whole[..], b"x"].concat(), "longer than its header"),
        (patched(90_000, b"x"), "CRC is wrong"),
        (with_crc(patched(16, b"5.0")), "version"),
        (with_crc(patched(180, &[1])), "cut it short"),
        (with_crc(patched(188, &[6])), "MLC model"),
        (patched(184, &[255, 255, 255, 1]), "cut off"),
        (
            log.with(Editable::LEAF_A30, |_| f32::NAN).bytes(),
            "no axis",
        ),
    ];
    let (code, items) = check(&install, &cases.clone().map(|(bytes, _)| bytes));
    assert_eq!((code, items.len()), (1, cases.len()));
    for (item, (_, words)) in items.iter().zip(cases) {
        assert_says(item, "not_checked", words);
    }

    let others = [need!(real_log("imaging")), need!(real_log("static_field"))];
    let (code, items) = check(&install, &others);
    assert_eq!(code, 0);
    assert_says(&items[0], "not_checked", "of an image");
    assert_says(&items[1], "not_checked", "no beam of the name");
}

#[test]
fn an_interrupted_beam_is_as_planned_only_with_all_its_parts() {
    let (install, log) = need!(with_the_plan());
    let first = log.part(0..500).bytes();
    let rest = log.part(499..1235);
    let given_mu = rest.snapshots[0][Editable::MU][0];
    let reached = rest.snapshots[0][Editable::CONTROL_POINT][0];

    // We have no real log that finishes a beam, so here is each way in which it might count.
    let mu_from_zero = rest.clone().with(Editable::MU, |mu| mu - given_mu);
    let with_preset = mu_from_zero.clone().with_preset_mu(120.0 - given_mu);
    let all_from_zero = with_preset
        .clone()
        .with(Editable::CONTROL_POINT, |at| at - reached);
    for rest in [rest, mu_from_zero, with_preset, all_from_zero] {
        let (code, items) = check(&install, &[rest.bytes(), first.clone()]);
        assert_eq!(
            (code, results(&items)),
            (0, vec!["as_planned"; 2]),
            "{items:#?}"
        );
    }

    let with_a_gap = log.part(560..1235).bytes();
    let (_, items) = check(&install, &[first.clone(), first, with_a_gap]);
    for item in &items {
        assert_says(item, "not_checked", "Only a part of the beam");
    }
}

#[test]
fn the_real_log_finds_its_stored_plan_by_uid_and_by_names() {
    for has_notes in [true, false] {
        let (install, log) = need!(with_the_plan());
        fs::create_dir(install.path("logs")).unwrap();
        install.write(&format!("logs/{NAME}.bin"), log.bytes());
        if has_notes {
            install.write(NOTES, fs::read(need!(data(NOTES))).unwrap());
        }
        install.run("plans import plan.dcm").ok();
        let items = install.list("logs import logs");
        let plan = &install.list("plans list")[0];
        assert_eq!(results(&items), ["as_planned"]);
        assert_eq!(items[0]["plan"], plan["id"]);

        // Its other seven beams have not been seen.
        let shown = install.run(&format!("logs show {}", id(plan))).ok();
        assert!(shown.contains("1 of 8 beams seen whole"), "{shown}");
    }
}

/// The MU and the leaf errors are as numpy reads them. The times are those in docs/metrics.md.
#[test]
fn real_logs_give_their_known_errors_and_last_about_as_long_as_we_estimate() {
    for (name, mu, largest_mm, time_s, estimate_s) in [
        ("picket_fence", 100.004, 0.070, 14.2, 14.0),
        ("step_and_shoot", 76.014, 0.021, 30.8, 30.3),
        ("static_field", 95.009, 0.023, 10.5, 9.5),
        ("vmat", 141.0, 0.085, 59.0, 58.3),
    ] {
        let field = only_field(&need!(real_log(name)));
        let check = check_field(&field, Err(Unchecked::NoPlan), &Tolerances::default());
        let errors = &check.against_expected;
        assert!((check.mu - mu).abs() < 0.001, "{name}: {check:?}");
        assert!(
            (errors.leaf_mm.largest - largest_mm).abs() < 0.001,
            "{name}"
        );
        assert!(check.deviations.is_empty(), "{name}: {check:?}");
        assert_eq!(check.gamma_percent, Some(100.0), "{name}");

        let times_s = [check.time_s, estimated_time_s(beam_in(&field))];
        let is_as_documented =
            (times_s[0] - time_s).abs() < 0.06 && (times_s[1] - estimate_s).abs() < 0.06;
        assert!(is_as_documented, "{name}: {times_s:?}");
    }
    // By hand: twelve intervals of 0.5 s, six of 1 s and six of 2 s.
    assert!((estimated_time_s(need!(real_treatment()).beam) - 24.0).abs() < 1e-3);
    assert!((only_field(&need!(LOG.clone())).time_s - 24.6).abs() < 0.05);
}

/// Stands in for a plan that is not public: the snapshot nearest to each control point.
fn beam_in(field: &Field) -> Beam {
    let mut control_points = Vec::new();
    for number in 0..=field.last_control_point.round() as usize {
        let distance =
            |index: &usize| (field.snapshots[*index].control_point - number as f64).abs();
        let indices = 0..field.snapshots.len();
        let nearest = indices
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap();
        let pose = field.snapshots[nearest].expected;
        let leaves_mm = &field.expected_leaves_mm[nearest * field.leaves()..][..field.leaves()];
        let [x1, x2, y1, y2] = pose.jaws_mm;
        control_points.push(ControlPoint {
            gantry_deg: pose.gantry_deg,
            rotation: Rotation::None,
            dose_rate_mu_per_min: None,
            cumulative_weight: if number == 0 { 0.0 } else { pose.mu },
            x_jaws_mm: Some([x1, x2]),
            y_jaws_mm: Some([y1, y2]),
            leaves_mm: vec![leaves_mm.iter().copied().map(f64::from).collect()],
        });
    }
    Beam {
        number: 1,
        name: field.name.clone(),
        machine_name: "TrueBeam1".into(),
        machine_model: String::new(),
        mu: field.expected_mu(),
        energy_mv: None,
        fluence_mode: String::new(),
        has_modifier: false,
        setup: BeamSetup::default(),
        leaf_axis: Axis::X,
        layers: vec![field.mlc.layer()],
        control_points,
    }
}

fn estimated_time_s(beam: Beam) -> f64 {
    let (_, mut plan) = rtplan::read_plan(&example("simple", |_, _| ())).unwrap();
    plan.groups[0].beams = vec![beam];
    let groups = metrics::of_plan(&plan, |_| ProfileName::TrueBeam.limits()).unwrap();
    let values = serde_json::to_value(&groups[0].beams[0].values).unwrap();
    values["delivery_time_s"].as_f64().unwrap()
}
