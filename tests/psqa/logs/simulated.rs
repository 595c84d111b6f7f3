//! The simulator's logs, of its own plans and of the public ones.

use std::fs;

use chrono::{NaiveDate, NaiveDateTime};
use clap::ValueEnum;
use psqa::app::logs::{CheckedField, Checker};
use psqa::formats::dicom::rtplan;
use psqa::formats::trajectory::{self, Version, WrittenLog};
use psqa::learn::simulate::{DeliveredBeam, DeliveryFault, SimulatedPlan, Site};
use psqa::qa::logs::{BeamContent, Outcome, Tolerances, check_field};

use super::files::{delivered, shortened};
use crate::need;
use crate::support::clinic::file;
use crate::support::{Install, data, files_in};

fn short_plan() -> SimulatedPlan {
    let site = Site {
        control_points: 46,
        ..Site::new(1)
    };
    shortened(site.plan(0, NaiveDate::default()))
}

fn written(plan: &SimulatedPlan, beams: &[DeliveredBeam], version: Version) -> WrittenLog {
    trajectory::write(&plan.identity, beams, version, NaiveDateTime::default()).unwrap()
}

fn check(plan: &SimulatedPlan, logs: &[WrittenLog]) -> Vec<CheckedField> {
    let beams = rtplan::read_each_beam(&file(plan)).unwrap();
    let mut checker = Checker::new(beams, Tolerances::default());
    for log in logs {
        checker.check("", &log.bytes, &log.file);
    }
    checker.findings.fields
}

fn results(fields: &[CheckedField]) -> Vec<(Option<i32>, Outcome)> {
    let fields = fields.iter();
    fields
        .map(|field| (field.beam_number, field.result))
        .collect()
}

#[test]
fn in_every_version_automated_fields_are_split_and_each_fault_is_pinned_on_its_own() {
    let plan = short_plan();
    let beams = &plan.plan.groups[0].beams;
    for &version in Version::value_variants() {
        for fault in DeliveryFault::value_variants()
            .iter()
            .copied()
            .map(Some)
            .chain([None])
        {
            let both = [
                delivered(&beams[0], None, 1),
                delivered(&beams[1], fault, 2),
            ];
            let found = check(&plan, &[written(&plan, &both, version)]);
            let second = fault.map_or(Outcome::AsPlanned, |_| Outcome::Deviates);
            let expected = [(Some(1), Outcome::AsPlanned), (Some(2), second)];
            assert_eq!(results(&found), expected, "{fault:?} {found:#?}");
            assert!((found[0].mu.unwrap() - 20.0).abs() < 0.001);
        }
    }
}

#[test]
fn version_4_names_its_plan_within() {
    let plan = short_plan();
    let beam = delivered(&plan.plan.groups[0].beams[0], None, 1);
    let log = written(&plan, &[beam], Version::Four);
    let read = trajectory::read(&log.bytes, &Default::default()).unwrap();
    assert_eq!(
        read.stated.plan_uid,
        Some(plan.identity.sop_instance_uid.clone())
    );
    assert_eq!(
        read.stated.patient_id,
        Some(plan.identity.patient_id.clone())
    );
    assert_eq!(read.fields[0].energy_mv, Some(6.0));
}

/// Nothing but the MU tells a static field's parts from each other, or from a field of other MU.
#[test]
fn a_static_field_is_joined_but_one_of_fewer_mu_deviates() {
    let mut plan = short_plan();
    let beam = &mut plan.plan.groups[0].beams[0];
    beam.control_points.truncate(1);
    beam.control_points[0].rotation = psqa::domain::plan::Rotation::None;
    beam.control_points.push(beam.control_points[0].clone());
    beam.control_points[1].cumulative_weight = 1.0;
    let beam = beam.clone();

    let [first, rest] = delivered(&beam, None, 1).interrupted(0.3);
    let [second, third] = rest.interrupted(0.5);
    let parts = [third, first, second].map(|part| written(&plan, &[part], Version::Four));
    assert_eq!(
        results(&check(&plan, &parts)),
        [(Some(1), Outcome::AsPlanned); 3]
    );
    assert_eq!(
        results(&check(&plan, &parts[..2])),
        [(Some(1), Outcome::NotChecked); 2]
    );

    let whole = written(&plan, &[delivered(&beam, None, 1)], Version::Three);
    plan.plan.groups[0].beams[0].mu *= 1.03;
    assert_eq!(
        results(&check(&plan, &[whole])),
        [(Some(1), Outcome::Deviates)]
    );
}

/// They have step-and-shoot beams, sliding windows, tracking jaws and arcs with the beam off.
#[test]
fn no_true_delivery_of_a_public_plan_alarms() {
    let mut checked = 0;
    for path in files_in(&need!(data("plans"))) {
        let file = fs::read(&path).unwrap();
        let beams = rtplan::read_each_beam(&file).unwrap_or_default();
        let treatment = beams.into_iter().find_map(|beam| match beam.content {
            BeamContent::Treatment(treatment) => Some(treatment),
            _ => None,
        });
        let Some(mut treatment) = treatment.filter(|it| it.beam.layers.len() == 1) else {
            continue;
        };
        // The simulated collimator stands at 0°.
        treatment.collimator_deg = Some(vec![0.0; treatment.beam.control_points.len()]);
        let beam = [delivered(&treatment.beam, None, 1)];
        let identity = rtplan::read_identity(&file);
        let Some(log) = trajectory::write(&identity, &beam, Version::Three, Default::default())
        else {
            continue;
        };
        let field = &trajectory::read(&log.bytes, &log.file).unwrap().fields[0];
        let check = check_field(field, Ok(&treatment), &Tolerances::default());
        assert!(check.deviations.is_empty(), "{path:?}: {check:?}");
        checked += 1;
    }
    assert!(checked >= 10, "{checked}");
}

#[test]
fn simulate_writes_logs_with_the_faults_that_are_asked_for() {
    let install = Install::empty();
    let simulate = "simulate . --plans 0 --new-plans 2 --log-fault wrong-jaw --log-version 4";
    install
        .run(&format!("{simulate} --logs 3"))
        .fails(2, "--new-plans");
    install.run(&format!("{simulate} --logs 2")).ok();
    install.run("plans import new-plans").ok();

    let ran = install.run("logs import new-logs");
    assert!(
        ran.code == 1 && ran.out.contains("Jaw X2 was programmed up to 5.0 mm"),
        "{ran:#?}"
    );
    assert!(
        ran.err
            .contains("4 fields in 4 logs: 3 as planned, 1 deviating"),
        "{ran:#?}"
    );
    let listed = install.list("logs list");
    assert_eq!(listed.len(), 1);
    assert!(listed[0]["status"] == "deviates" && listed[0]["patient_id"] == "SIM1-00001");

    let settings = install.read("psqa.toml");
    install.write(
        "lax.toml",
        format!("{settings}[logs]\njaw_mm = 6\ngamma_percent = 10\n"),
    );
    let log = "new-logs --plan new-plans/RP.SIM1-00001.dcm --config lax.toml";
    assert_eq!(
        install.list(&format!("logs check {log}"))[0]["result"],
        "as_planned"
    );
    install.write("lax.toml", format!("{settings}[logs]\njaw_mm = -1\n"));
    install
        .run(&format!("logs check {log}"))
        .fails(2, "jaw_mm in [logs]");
}
