//! The same plan written another legal way gives the same numbers; a wrong one is declined.

use dicom_core::{DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::tags::{
    BEAM_LIMITING_DEVICE_POSITION_SEQUENCE, BEAM_LIMITING_DEVICE_SEQUENCE, BEAM_METERSET,
    BEAM_NUMBER, BEAM_SEQUENCE, CONTROL_POINT_SEQUENCE, CUMULATIVE_METERSET_WEIGHT,
    FRACTION_GROUP_SEQUENCE, GANTRY_ANGLE, LEAF_JAW_POSITIONS, LEAF_POSITION_BOUNDARIES,
    MANUFACTURER, MANUFACTURER_MODEL_NAME, NOMINAL_BEAM_ENERGY, NUMBER_OF_CONTROL_POINTS,
    NUMBER_OF_LEAF_JAW_PAIRS, PRIMARY_DOSIMETER_UNIT, RADIATION_TYPE, REFERENCED_BEAM_NUMBER,
    REFERENCED_BEAM_SEQUENCE, RT_BEAM_LIMITING_DEVICE_TYPE, RT_PLAN_DATE, TREATMENT_DELIVERY_TYPE,
};
use dicom_object::InMemDicomObject;
use psqa::domain::plan::ProfileName;
use psqa::formats::dicom::rtplan;
use psqa::metrics;

use crate::need;
use crate::support::peers::{script, tool};
use crate::support::{Install, in_project, real_plan, run};

#[test]
fn every_transfer_syntax_with_or_without_a_header_is_the_same_plan() {
    let folder = Install::empty();
    for source in [
        in_project("testdata/complex.dcm"),
        need!(real_plan("3e81")),
        need!(real_plan("9c74")),
    ] {
        let original = rtplan::read(&std::fs::read(&source).unwrap());
        assert!(original.plan.is_ok());
        for options in [
            "+ti -e",
            "+te",
            "+te -e +g",
            "+tb",
            "+tb -e",
            "+td",
            "+ti -F",
            "+te -F",
            "+tb -F",
            "+te +p 256 256",
        ] {
            run(need!(tool("dcmconv"))
                .args(options.split(' '))
                .args([&source, &folder.path("out.dcm")]))
            .ok();
            let converted = rtplan::read(&std::fs::read(folder.path("out.dcm")).unwrap());
            assert!(
                (converted.id, &converted.identity, &converted.plan)
                    == (original.id, &original.identity, &original.plan),
                "{source:?} {options}"
            );
        }
    }
}

#[test]
fn names_arrive_unharmed_from_each_character_set() {
    let folder = Install::empty();
    for (character_set, name) in [
        ("ISO_IR 101", "Dvořák^Łukasz"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("ISO_IR 126", "Διονυσιος"),
        ("ISO_IR 127", "قباني^لنزار"),
        ("ISO_IR 138", "שרון^דבורה"),
        ("ISO_IR 148", "Çavuşoğlu^Işıl"),
        ("ISO_IR 166", "นามสกุล"),
        ("GB18030", "Wang^XiaoDong=王^小東"),
        (
            "\\ISO 2022 IR 87\\ISO 2022 IR 159",
            "Mori^Ogai=森^鷗外=もり^おうがい",
        ),
        ("\\ISO 2022 IR 149", "Hong^Gildong=洪^吉洞=홍^길동"),
    ] {
        run(need!(script("with_name"))
            .args([&in_project("testdata/simple.dcm"), &folder.path("out.dcm")])
            .args([character_set, name]))
        .ok();
        assert_eq!(
            rtplan::read_plan(&std::fs::read(folder.path("out.dcm")).unwrap())
                .unwrap()
                .0
                .patient_name,
            name
        );
    }
}

/// Each sequence, and the item of it to enter.
type Path<'a> = &'a [(Tag, usize)];

fn set(object: &mut InMemDicomObject, path: Path, tag: Tag, value: &str) {
    match path {
        [] => drop(object.put(DataElement::new(tag, VR::LO, PrimitiveValue::from(value)))),
        [(sequence, index), rest @ ..] => {
            assert!(object.update_value(*sequence, |items| set(
                &mut items.items_mut().unwrap()[*index],
                rest,
                tag,
                value
            )));
        }
    }
}

fn with(path: Path, tag: Tag, value: &str) -> Result<metrics::MetricValues, String> {
    let (mut object, mut file) = (
        dicom_object::open_file(in_project("testdata/simple.dcm")).unwrap(),
        Vec::new(),
    );
    set(&mut object, path, tag, value);
    object.write_all(&mut file).unwrap();
    let metrics = rtplan::read_plan(&file)
        .and_then(|(_, plan)| metrics::of_plan(&plan, |_| ProfileName::Generic.limits()));
    metrics
        .map(|mut groups| groups.remove(0).plan)
        .map_err(|declined| declined.to_string())
}

const BEAM: (Tag, usize) = (BEAM_SEQUENCE, 1);
const LISTING: [(Tag, usize); 2] = [(FRACTION_GROUP_SEQUENCE, 0), (REFERENCED_BEAM_SEQUENCE, 1)];
const MLC: [(Tag, usize); 2] = [BEAM, (BEAM_LIMITING_DEVICE_SEQUENCE, 2)];
const FIRST: [(Tag, usize); 2] = [BEAM, (CONTROL_POINT_SEQUENCE, 0)];
const FIFTH: [(Tag, usize); 2] = [BEAM, (CONTROL_POINT_SEQUENCE, 5)];
const LEAVES: [(Tag, usize); 3] = [
    BEAM,
    (CONTROL_POINT_SEQUENCE, 5),
    (BEAM_LIMITING_DEVICE_POSITION_SEQUENCE, 0),
];

#[test]
fn one_wrong_value_declines_the_whole_plan_and_says_where() {
    let leaves = |left: &str| [[left; 60], ["0"; 60]].concat().join("\\");
    let cases: [(Path, Tag, &str, &str); 22] = [
        (&LISTING, BEAM_METERSET, "", "beam 2 has no MU"),
        (&LISTING, BEAM_METERSET, "-5", "impossible meterset"),
        (&LISTING, BEAM_METERSET, "NaN", "BeamMeterset"),
        (
            &LISTING,
            REFERENCED_BEAM_NUMBER,
            "9",
            "beam 9 is listed in a fraction group, but is missing",
        ),
        (&[BEAM], BEAM_NUMBER, "1", "listed twice"),
        (&[BEAM], RADIATION_TYPE, "ELECTRON", "electron"),
        (&[BEAM], PRIMARY_DOSIMETER_UNIT, "MINUTE", "not in MU"),
        (
            &[BEAM],
            NUMBER_OF_CONTROL_POINTS,
            "25",
            "declares 25 control points, but holds 24",
        ),
        (&MLC, NUMBER_OF_LEAF_JAW_PAIRS, "59", "do not fit"),
        (
            &MLC,
            LEAF_POSITION_BOUNDARIES,
            &["0"; 61].join("\\"),
            "do not increase",
        ),
        (&FIRST, GANTRY_ANGLE, "", "does not state the gantry angle"),
        (
            &FIRST,
            BEAM_LIMITING_DEVICE_POSITION_SEQUENCE,
            "",
            "does not state the X jaws",
        ),
        (
            &FIRST,
            CUMULATIVE_METERSET_WEIGHT,
            "0.001",
            "do not rise from 0",
        ),
        (&FIFTH, NOMINAL_BEAM_ENERGY, "18", "energy"),
        (
            &FIFTH,
            CUMULATIVE_METERSET_WEIGHT,
            "0",
            "do not rise from 0",
        ),
        (&FIFTH, CUMULATIVE_METERSET_WEIGHT, "", "are missing"),
        (
            &LEAVES,
            LEAF_JAW_POSITIONS,
            "0\\1",
            "2 positions for MLCX at control point 5, where 120 belong",
        ),
        (
            &LEAVES,
            LEAF_JAW_POSITIONS,
            &leaves("0.6"),
            "crossed leaves in pair 1 at control point 5",
        ),
        (
            &LEAVES,
            LEAF_JAW_POSITIONS,
            &leaves("-1e300"),
            "no collimator reaches",
        ),
        (
            &LEAVES,
            RT_BEAM_LIMITING_DEVICE_TYPE,
            "MLCY",
            "does not declare",
        ),
        (&[], MANUFACTURER, "TomoTherapy Incorporated", "helical"),
        (&[], MANUFACTURER_MODEL_NAME, "GammaPlan", "Gamma Knife"),
    ];
    for (path, tag, value, reason) in cases {
        let declined = with(path, tag, value).unwrap_err();
        assert!(declined.contains(reason), "{tag}: {declined}");
    }
}

#[test]
fn what_no_metric_needs_is_forgiven_and_only_treatment_beams_with_mu_count() {
    let original = with(&[], RT_PLAN_DATE, "yesterday").unwrap();
    assert_eq!(
        with(&MLC[..1], TREATMENT_DELIVERY_TYPE, "").unwrap(),
        original
    );
    assert_eq!(
        with(
            &[BEAM, (BEAM_LIMITING_DEVICE_SEQUENCE, 0)],
            RT_BEAM_LIMITING_DEVICE_TYPE,
            "X"
        )
        .unwrap(),
        original
    );
    for one_beam in [
        with(&[BEAM], TREATMENT_DELIVERY_TYPE, "TRMT_PORTFILM"),
        with(&LISTING, BEAM_METERSET, "0"),
    ] {
        assert_eq!(one_beam.unwrap().get("mu"), original.get("beam1_mu"));
    }
}
