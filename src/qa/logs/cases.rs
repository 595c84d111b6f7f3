//! Errors worked by hand, and which plan a log is of.

use super::checking::check_field;
use super::findings::Unchecked;
use super::log::{Field, Mlc, Pose, Snapshot, Stated};
use super::matching::{Candidate, Found, find_plan};
use super::tolerances::Tolerances;
use crate::domain::digest::Digest;

#[test]
fn errors_are_the_largest_and_the_rms_and_angles_wrap() {
    // Four snapshots of 5 MU. In one of them leaf A3 is 2 mm off, and the gantry 0.4°.
    let snapshot = |step: usize| {
        let expected = Pose {
            mu: 5.0 * (step + 1) as f64,
            gantry_deg: 359.8,
            collimator_deg: 0.0,
            jaws_mm: [-50.0, 50.0, -50.0, 50.0],
        };
        let gantry_deg = if step == 1 { 0.2 } else { 359.8 };
        Snapshot {
            time_s: 0.5 * step as f64,
            control_point: 0.0,
            expected,
            actual: Pose {
                gantry_deg,
                ..expected
            },
        }
    };
    let expected_leaves_mm = [[-20.0; 40], [20.0; 40]].concat().repeat(4);
    let mut actual_leaves_mm = expected_leaves_mm.clone();
    actual_leaves_mm[80 + 40 + 2] += 2.0;
    let field = Field {
        name: String::new(),
        beam_number: None,
        energy_mv: None,
        original_mu: None,
        preset_mu: 20.0,
        mlc: Mlc::Millennium80,
        start_mu: 0.0,
        first_control_point: 0.0,
        last_control_point: 1.0,
        time_s: 2.0,
        snapshots: (0..4).map(snapshot).collect(),
        expected_leaves_mm,
        actual_leaves_mm,
    };

    let check = check_field(&field, Err(Unchecked::NoPlan), &Tolerances::default());
    let errors = &check.against_expected;
    assert_eq!([errors.leaf_mm.largest, errors.leaf_mm.rms], [2.0, 1.0]);
    assert_eq!(errors.worst_leaf.to_string(), "A3");
    assert!((errors.gantry_deg.largest - 0.4).abs() + (errors.gantry_deg.rms - 0.2).abs() < 1e-9);
    // That leaf is behind the Y jaw.
    assert_eq!(check.gamma_percent, Some(100.0));
    assert_eq!(check.deviations.len(), 1);
}

#[test]
fn a_plan_is_found_by_uid_or_else_by_names_and_never_among_several() {
    let lineage = |uid: &str| Digest::of(uid.as_bytes());
    let plans = [
        ("1", "P_7", "Lung"),
        ("2", "P_7", "Neck"),
        ("3", "P_7", "Neck"),
        ("4", "P_7", "Pelvis"),
        ("5", "P_7", "Pelvis_boost"),
        ("6", "P_7", "Lung:1"),
    ]
    .map(|(uid, patient_id, label)| Candidate {
        lineage: lineage(uid),
        sop_instance_uid: uid,
        patient_id,
        label,
        is_superseded: false,
    });
    let plan = |uid| Ok(Found::Plan(lineage(uid)));
    for (name, notes, expected) in [
        ("p_7_LUNG_Arc 1", None, plan("1")),
        ("P_7_Lung2_Arc 1", None, Err(Unchecked::NoPlan)),
        ("P_7_Lung_QA_Arc 1", None, Err(Unchecked::NoPlan)),
        ("P_7_Lung_QA_A_TX", None, Err(Unchecked::NoPlan)),
        ("P_7_Lung_1_Arc 1", None, plan("6")),
        ("P_7_Pelvis_boost_Arc 1", None, plan("5")),
        ("P_7_Lung_renamed", None, plan("1")),
        ("P_7_Neck_Arc 1", None, Err(Unchecked::SeveralPlans)),
        ("P_7_Pelvis_boost_1", None, Err(Unchecked::SeveralPlans)),
        ("P_7_Neck_Arc 1", Some(("P_7", "3")), plan("3")),
        ("P_7_Lung_Arc 1", Some(("P_7", "2")), plan("2")),
        ("P_7_Lung_Arc 1", Some(("P_8", "1")), Err(Unchecked::NoPlan)),
        (
            "P_7_Neck_Arc 1",
            Some(("P_7", "9")),
            Err(Unchecked::OtherUid),
        ),
        (
            "P_7_Lung_Arc 1",
            Some(("P_7", "9")),
            Ok(Found::Namesake(lineage("1"))),
        ),
    ] {
        let stated = Stated {
            name: name.into(),
            patient_id: notes.map(|(id, _)| id.into()),
            plan_uid: notes.map(|(_, uid)| uid.into()),
            ..Stated::default()
        };
        let found = find_plan(&stated, &["Arc 1", "A:TX"], &plans);
        assert_eq!(found, expected, "{name} {notes:?}");
    }
}
