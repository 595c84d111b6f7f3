//! What the metrics cannot see is read from the file, and ordinary plans have none of it.

use std::collections::BTreeSet;

use dicom_core::{PrimitiveValue, Tag};
use dicom_dictionary_std::tags;
use psqa::domain::plan::{NeverCleared, Plan, SetupTrait, Technique};
use psqa::formats::dicom::file::EXPLICIT_VR_BIG_ENDIAN;
use psqa::formats::dicom::rtplan;
use psqa::learn::simulate::Site;

use super::delivery::with_gantry;
use super::editing::{
    BEAM, Object, Place, edit, encoded, encoded_as, item, items, point, read, set, set_items,
    simple_plan,
};
use crate::need;
use crate::support::{data, files_in};

/// Its traits, but for one isocentre and the number of beams.
fn unusual(plan: &Plan) -> Vec<SetupTrait> {
    let is_usual = |setup_trait: &SetupTrait| {
        matches!(
            setup_trait,
            SetupTrait::Beams(_) | SetupTrait::Isocentres(1)
        )
    };
    plan.setup_traits()
        .into_iter()
        .filter(|setup_trait| !is_usual(setup_trait))
        .collect()
}

fn with_value(place: Place, tag: Tag, value: impl Into<PrimitiveValue>) -> Object {
    let mut plan = simple_plan();
    set(&mut plan, place, tag, value);
    plan
}

fn with_item(place: Place, sequence: Tag, values: &[(Tag, &str)]) -> Object {
    let mut plan = simple_plan();
    set_items(&mut plan, place, sequence, vec![item(values)]);
    plan
}

#[track_caller]
fn check(plan: Object, expected: &[SetupTrait]) {
    assert_eq!(unusual(&read(&plan)), expected);
}

#[test]
fn simulated_plans_have_two_beams_and_one_isocentre() {
    for index in 0..40 {
        let simulated = Site::new(1).plan(index, Default::default());
        let file = rtplan::write(&simulated.identity, &simulated.plan).unwrap();
        for plan in [simulated.plan, rtplan::read(&file).plan.unwrap()] {
            assert_eq!(
                plan.setup_traits(),
                BTreeSet::from([SetupTrait::Beams(2), SetupTrait::Isocentres(1)])
            );
            assert!(plan.setup.never_cleared.is_empty());
        }
    }
}

#[test]
fn an_axis_that_moves_is_a_trait() {
    check(
        with_value(&point(5), tags::BEAM_LIMITING_DEVICE_ANGLE, "10"),
        &[SetupTrait::CollimatorTurns],
    );
    // The last is a misspelling of CC.
    for direction in ["CW", "CC", "CCW"] {
        let tag = tags::BEAM_LIMITING_DEVICE_ROTATION_DIRECTION;
        check(
            with_value(&point(0), tag, direction),
            &[SetupTrait::CollimatorTurns],
        );
    }
    check(
        with_value(&point(5), tags::BEAM_LIMITING_DEVICE_ANGLE, "359.99"),
        &[],
    );
    for tag in [tags::PATIENT_SUPPORT_ANGLE, tags::TABLE_TOP_ECCENTRIC_ANGLE] {
        check(
            with_value(&point(5), tag, "10"),
            &[SetupTrait::CouchTurns, SetupTrait::NotCoplanar],
        );
    }
    for tag in [
        tags::TABLE_TOP_VERTICAL_POSITION,
        tags::TABLE_TOP_LONGITUDINAL_POSITION,
        tags::TABLE_TOP_LATERAL_POSITION,
    ] {
        // The first control point leaves it empty, so this one is a shift.
        check(with_value(&point(5), tag, "20"), &[SetupTrait::TableMoves]);
        let mut standing = with_value(&point(0), tag, "20");
        set(&mut standing, &point(5), tag, "20");
        check(standing, &[]);
    }
    check(
        with_value(&point(5), tags::ISOCENTER_POSITION, "0\\0\\3"),
        &[SetupTrait::TableMoves],
    );
    let jaws = [
        (tags::RT_BEAM_LIMITING_DEVICE_TYPE, "ASYMY"),
        (tags::LEAF_JAW_POSITIONS, "-10\\10"),
    ];
    check(
        with_item(
            &point(5),
            tags::BEAM_LIMITING_DEVICE_POSITION_SEQUENCE,
            &jaws,
        ),
        &[SetupTrait::JawsMove],
    );
}

#[test]
fn a_fixed_angle_or_a_second_isocentre_is_a_trait() {
    check(
        with_value(&point(0), tags::BEAM_LIMITING_DEVICE_ANGLE, "30"),
        &[],
    );
    check(
        with_value(&point(0), tags::PATIENT_SUPPORT_ANGLE, "270"),
        &[SetupTrait::NotCoplanar],
    );
    check(
        with_value(&point(0), tags::PATIENT_SUPPORT_ANGLE, "359.5"),
        &[],
    );
    check(
        with_value(&point(0), tags::TABLE_TOP_PITCH_ANGLE, 0f32),
        &[],
    );
    check(
        with_value(&point(0), tags::TABLE_TOP_PITCH_ANGLE, 2f32),
        &[SetupTrait::TableTilted],
    );
    check(
        with_value(&point(0), tags::GANTRY_PITCH_ANGLE, 20f32),
        &[SetupTrait::GantryPitches],
    );
    let rolled = encoded_as(
        &with_value(&point(0), tags::TABLE_TOP_ROLL_ANGLE, 2f32),
        EXPLICIT_VR_BIG_ENDIAN,
    );
    assert_eq!(
        unusual(&rtplan::read(&rolled).plan.unwrap()),
        [SetupTrait::TableTilted]
    );
    check(
        with_value(&point(0), tags::ISOCENTER_POSITION, "0\\0\\80"),
        &[SetupTrait::Isocentres(2)],
    );
    check(
        with_value(&point(0), tags::ISOCENTER_POSITION, "0\\0\\0.1"),
        &[],
    );
    check(
        with_value(&point(0), tags::ISOCENTER_POSITION, "0\\0"),
        &[SetupTrait::Unreadable],
    );
    check(
        with_value(&point(0), tags::PATIENT_SUPPORT_ANGLE, "left"),
        &[SetupTrait::Unreadable],
    );
}

#[test]
fn pauses_and_reversals_of_an_arc_are_traits() {
    check(with_gantry(&[("0", "NONE"), ("0", "")]), &[]);
    check(
        with_gantry(&[("181", "CW"), ("90", ""), ("179", "NONE")]),
        &[],
    );
    check(
        with_gantry(&[("0", "CW"), ("9", "NONE"), ("9", "CW"), ("20", "")]),
        &[SetupTrait::GantryPauses],
    );
    check(
        with_gantry(&[("0", "CW"), ("9", ""), ("9.01", ""), ("20", "")]),
        &[SetupTrait::GantryPauses],
    );
    check(
        with_gantry(&[("0", "CW"), ("9", "CC"), ("0", "")]),
        &[SetupTrait::GantryReverses],
    );
    check(
        with_gantry(&[("0", "NONE"), ("9", "")]),
        &[SetupTrait::GantryDirectionUnclear],
    );
    check(
        with_value(&point(1), tags::CUMULATIVE_METERSET_WEIGHT, "0"),
        &[SetupTrait::BeamPauses],
    );

    let mut standing = with_gantry(&[("0", "CW"), ("0", "")]);
    set(&mut standing, &[BEAM], tags::BEAM_TYPE, "STATIC");
    assert_eq!(
        read(&standing).groups[0].beams[0].technique(),
        Technique::Static
    );
    check(standing, &[SetupTrait::GantryDirectionUnclear]);
}

#[test]
fn what_is_in_the_beam_is_a_trait() {
    let accessory = [(tags::ACCESSORY_CODE, "1")];
    check(
        with_item(&[BEAM], tags::GENERAL_ACCESSORY_SEQUENCE, &accessory),
        &[SetupTrait::Accessory],
    );
    check(
        with_item(&[BEAM], tags::BLOCK_SEQUENCE, &accessory),
        &[SetupTrait::Block],
    );
    check(
        with_item(&[BEAM], tags::COMPENSATOR_SEQUENCE, &accessory),
        &[SetupTrait::Compensator],
    );
    check(
        with_item(&[BEAM], tags::APPLICATOR_SEQUENCE, &accessory),
        &[SetupTrait::Applicator],
    );
    let wedge = [(tags::WEDGE_TYPE, "DYNAMIC")];
    check(
        with_item(&[BEAM], tags::WEDGE_SEQUENCE, &wedge),
        &[SetupTrait::Wedge("DYNAMIC".into())],
    );
    check(
        with_value(&[BEAM], tags::NUMBER_OF_WEDGES, "1"),
        &[SetupTrait::Accessory],
    );

    let mut without_x_jaws = simple_plan();
    edit(&mut without_x_jaws, &[BEAM], |beam| {
        let others = items(beam, tags::BEAM_LIMITING_DEVICE_SEQUENCE).split_off(1);
        set_items(beam, &[], tags::BEAM_LIMITING_DEVICE_SEQUENCE, others);
    });
    check(without_x_jaws, &[SetupTrait::UndeclaredJaw]);
}

#[test]
fn a_special_technique_is_a_trait() {
    let mode = [(tags::FLUENCE_MODE, "NON_STANDARD")];
    check(
        with_item(&[BEAM], tags::PRIMARY_FLUENCE_MODE_SEQUENCE, &mode),
        &[SetupTrait::UnnamedFluenceMode],
    );
    check(
        with_value(&[BEAM], tags::HIGH_DOSE_TECHNIQUE_TYPE, "SRS"),
        &[SetupTrait::HighDoseTechnique("SRS".into())],
    );
    check(
        with_value(&[BEAM], tags::SOURCE_AXIS_DISTANCE, "1435"),
        &[SetupTrait::SourceAxisDistanceMm(1435)],
    );
    let coded = with_item(
        &[BEAM],
        tags::RT_TREATMENT_TECHNIQUE_CODE_SEQUENCE,
        &[(tags::CODE_VALUE, "130107")],
    );
    check(coded, &[SetupTrait::TechniqueCode("130107".into())]);
    let fixed_ssd = with_item(
        &[],
        tags::PATIENT_SETUP_SEQUENCE,
        &[(tags::SETUP_TECHNIQUE, "FIXED_SSD")],
    );
    check(fixed_ssd, &[SetupTrait::SetupTechnique("FIXED_SSD".into())]);
    for (technique, expected) in [("GATING", vec![SetupTrait::Gating]), ("NONE", vec![])] {
        let mut plan = with_item(
            &[],
            tags::PATIENT_SETUP_SEQUENCE,
            &[(tags::SETUP_TECHNIQUE, "ISOCENTRIC")],
        );
        let motion = item(&[(tags::RESPIRATORY_MOTION_COMPENSATION_TECHNIQUE, technique)]);
        set_items(
            &mut plan,
            &[(tags::PATIENT_SETUP_SEQUENCE, 0)],
            tags::MOTION_SYNCHRONIZATION_SEQUENCE,
            vec![motion],
        );
        check(plan, &expected);
    }
}

#[test]
fn rejected_machine_qa_and_total_body_plans_are_never_cleared() {
    let total_body = NeverCleared::TotalBodyIrradiation;
    for (plan, expected) in [
        (
            with_value(&[], tags::APPROVAL_STATUS, "REJECTED"),
            NeverCleared::Rejected,
        ),
        (
            with_value(&[], tags::PLAN_INTENT, "MACHINE_QA"),
            NeverCleared::MachineQa,
        ),
        (
            with_value(&[BEAM], tags::HIGH_DOSE_TECHNIQUE_TYPE, "TBI"),
            total_body,
        ),
        (
            with_item(
                &[],
                tags::PATIENT_SETUP_SEQUENCE,
                &[(tags::SETUP_TECHNIQUE, "TBI")],
            ),
            total_body,
        ),
    ] {
        assert_eq!(read(&plan).setup.never_cleared, BTreeSet::from([expected]));
    }
}

#[test]
fn a_verification_plan_names_the_plans_that_it_verifies() {
    let verified = |intent: &str, references: &[(&str, &str)]| {
        let mut plan = with_value(&[], tags::PLAN_INTENT, intent);
        let reference = |&(relationship, uid): &(&str, &str)| {
            item(&[
                (tags::RT_PLAN_RELATIONSHIP, relationship),
                (tags::REFERENCED_SOP_INSTANCE_UID, uid),
            ])
        };
        set_items(
            &mut plan,
            &[],
            tags::REFERENCED_RT_PLAN_SEQUENCE,
            references.iter().map(reference).collect(),
        );
        let identity = rtplan::read_identity(&encoded(&plan));
        (identity.verification, identity.verified_plans.join(" "))
    };
    assert_eq!(
        verified("CURATIVE", &[("PREDECESSOR", "1.2")]),
        (false, "".into())
    );
    assert_eq!(
        verified("CURATIVE", &[("VERIFIED_PLAN", "1.2")]),
        (true, "1.2".into())
    );
    assert_eq!(
        verified("VERIFICATION", &[("PRIOR", "1.2")]),
        (true, "1.2".into())
    );
    assert_eq!(
        verified(
            "VERIFICATION",
            &[("PRIOR", "1.2"), ("VERIFIED_PLAN", "1.3")]
        ),
        (true, "1.3".into())
    );
    assert_eq!(
        verified("", &[("VERIFIED_PLAN", "1.3"), ("VERIFIED_PLAN", "1.3")]),
        (true, "1.3".into())
    );
    assert_eq!(
        verified("", &[("VERIFIED_PLAN", ""), ("VERIFIED_PLAN", "1.3")]),
        (true, "1.3".into())
    );
}

/// The expected traits were worked out with pydicom.
#[test]
fn real_plans_have_only_the_traits_that_their_files_show() {
    let mut found = Vec::new();
    for path in files_in(&need!(data("plans"))) {
        let Ok(plan) = rtplan::read(&std::fs::read(&path).unwrap()).plan else {
            continue;
        };
        let name = path.file_stem().unwrap().to_string_lossy();
        let traits = unusual(&plan);
        if !traits.is_empty() {
            found.push(format!("{} {traits:?}", &name[name.len() - 4..]));
        }
    }
    found.sort();
    let expected = [
        "0b6c [GantryReverses, BeamPauses, NotCoplanar, JawsMove]",
        "410f [SourceAxisDistanceMm(900)]",
        "9c74 [JawsMove]",
        "9e90 [JawsMove]",
        "b609 [JawsMove]",
        "e18f [GantryReverses, JawsMove]",
        "ee4f [JawsMove]",
    ];
    assert_eq!(found, expected);
}
