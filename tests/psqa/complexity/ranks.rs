//! Which plans another is ranked among.

use std::fs;

use dicom_core::value::DataSetSequence;
use dicom_core::{DataElement, Tag, VR};
use dicom_dictionary_std::tags;
use dicom_object::InMemDicomObject;
use psqa::app::Blob;
use psqa::app::plans::{AssessFile, Reassess, ShowPlan};
use psqa::domain::gamma::Criterion;
use psqa::domain::plan::Rotation;
use psqa::formats::dicom::rtplan;
use psqa::formats::sheets::Entry;
use serde_json::json;

use super::{arc, arcs, complexity_of, edited_arc, id_of, import};
use crate::need;
use crate::support::clinic::{BY, Clinic, SECOND_MACHINE, is, outcome};
use crate::support::{Install, MACHINE, id, in_project, real_plan};

const SITES: &str = "[[treatment_sites]]\nname = 'Prostate'\nlabel_contains = ['prost', 'PR_']\n\
                     [[treatment_sites]]\nname = 'Lung'\nlabel_contains = 'lung'\n";

fn rank_and_among(clinic: &Clinic, file: Vec<u8>) -> Option<(f64, usize)> {
    complexity_of(clinic, file).map(|complexity| (complexity.rank, complexity.among))
}

#[test]
fn a_plan_is_ranked_once_twenty_others_are_imported_or_received() {
    let clinic = Clinic::empty();
    import(&clinic, arcs(20..39, "Plan"));
    assert_eq!(rank_and_among(&clinic, arc(24.5, "Plan")), None);

    clinic.take_in(&arc(39.0, "Plan"));
    // The 15 with gaps from 25 to 39 mm are simpler.
    let complexity = complexity_of(&clinic, arc(24.5, "Plan")).unwrap();
    assert_eq!((complexity.rank, complexity.among), (0.75, 20));
    let gap = &complexity.usual[1];
    assert_eq!(
        format!("{} {} {:.2?}", gap.metric, gap.value, gap.spread.range),
        "gap_median_mm 24.5 [20.95, 38.05]"
    );
}

#[test]
fn revisions_copies_and_verification_plans_add_nothing() {
    let clinic = Clinic::empty();
    import(&clinic, arcs(20..40, "Plan"));
    clinic.take_in(&arc(50.0, "Plan"));
    let revision = edited_arc(20.0, |_, plan| plan.groups[0].beams[0].mu += 1.0);
    let copy = edited_arc(21.0, |identity, plan| {
        identity.sop_instance_uid = "1.3".into();
        plan.groups[0].beams[0].mu *= 1.1;
    });
    let on_a_phantom = edited_arc(22.0, |identity, _| identity.patient_id = "QA".into());
    let verification = edited_arc(60.0, |identity, _| identity.verification = true);
    import(&clinic, vec![revision, copy, on_a_phantom, verification]);
    let replan = |gap_mm| {
        edited_arc(gap_mm, |identity, _| {
            identity.patient_id = "P50".into();
            identity.plan_label = "Plan".into();
        })
    };
    clinic.take_in(&replan(51.0));

    assert_eq!(rank_and_among(&clinic, arc(5.0, "Plan")), Some((1.0, 21)));
    // No plan is set against its own copies, or against the plan that it replaces.
    assert_eq!(rank_and_among(&clinic, arc(21.0, "Plan")).unwrap().1, 20);
    assert_eq!(rank_and_among(&clinic, replan(52.0)), Some((0.0, 20)));

    // What was kept in memory is what the store holds.
    let clinic = clinic.restart_with(MACHINE);
    assert_eq!(rank_and_among(&clinic, arc(5.0, "Plan")), Some((1.0, 21)));
}

#[test]
fn only_plans_of_the_same_machine_type_and_technique_count() {
    let clinac = "[[machines]]\nname = 'Clinac1'\nprofile = 'clinac'\n";
    let clinic = Clinic::empty().restart_with(&[MACHINE, SECOND_MACHINE, clinac].concat());
    import(&clinic, arcs(20..40, "Plan"));
    let on = |machine: &str| {
        let file = edited_arc(5.0, |_, plan| {
            plan.groups[0].beams[0].machine_name = machine.into();
        });
        rank_and_among(&clinic, file)
    };
    assert_eq!([on("TrueBeam2"), on("Clinac1")], [Some((1.0, 20)), None]);

    let sliding_window = edited_arc(5.0, |_, plan| {
        for point in &mut plan.groups[0].beams[0].control_points {
            point.gantry_deg = 0.0;
            point.rotation = Rotation::None;
        }
    });
    assert_eq!(rank_and_among(&clinic, sliding_window), None);
}

#[test]
fn a_site_with_enough_plans_is_ranked_apart_even_if_its_rule_came_later() {
    let clinic = Clinic::empty();
    import(
        &clinic,
        [arcs(10..30, "1 PROSTATE"), arcs(30..35, "Lung L")].concat(),
    );
    assert_eq!(rank_and_among(&clinic, arc(29.5, "pr_2")), Some((0.2, 25)));

    let clinic = clinic.restart_with(&[MACHINE, SITES].concat());
    let prostate = complexity_of(&clinic, arc(29.5, "pr_2")).unwrap();
    let lung = complexity_of(&clinic, arc(29.5, "lung")).unwrap();
    assert_eq!(
        [prostate, lung].map(|found| json!([found.rank, found.among, found.treatment_site])),
        [json!([0.0, 20, "Prostate"]), json!([0.2, 25, null])]
    );
}

#[test]
fn a_plan_states_its_site_by_a_code_a_text_or_the_retired_attribute() {
    let site_in = |elements: &[DataElement<InMemDicomObject>]| {
        let mut object = dicom_object::from_reader(arc(20.0, "Plan").as_slice()).unwrap();
        for element in elements {
            object.put(element.clone());
        }
        let mut file = Vec::new();
        object.write_all(&mut file).unwrap();
        rtplan::read(&file).stated_site().map(ToString::to_string)
    };
    let meaning = DataElement::new(tags::CODE_MEANING, VR::LO, "Breast");
    let code = DataSetSequence::from(vec![InMemDicomObject::from_element_iter([meaning])]);
    let stated = [
        DataElement::new(tags::TREATMENT_SITE_CODE_SEQUENCE, VR::SQ, code),
        DataElement::new(tags::TREATMENT_SITE, VR::LO, " Left breast"),
        DataElement::new(Tag(0x300A, 0x000B), VR::LO, "Chest wall\\Nodes"),
    ];
    assert_eq!(
        json!([0, 1, 2, 3].map(|first| site_in(&stated[first..]))),
        json!(["Breast", "Left breast", "Chest wall", null])
    );

    let real = rtplan::read(&fs::read(need!(real_plan("410f"))).unwrap());
    assert_eq!(real.stated_site().unwrap().as_str(), "Pancreas");
}

#[test]
fn a_rule_that_would_fit_every_label_is_refused() {
    let install = Install::new("[[treatment_sites]]\nname = 'Lung'\nlabel_contains = ['lung', '']");
    install.run("check").fails(2, "the treatment site \"Lung\"");
}

#[test]
fn only_plans_that_passed_set_the_example() {
    let mut clinic = Clinic::empty();
    import(&clinic, arcs(20..40, "Plan"));
    let template = {
        let plan = clinic.new_plan(None);
        clinic.entries(&plan, 0).remove(0)
    };
    let result = |gap_mm: u32, gpr: f64| Entry {
        psqa_id: id_of(&arc(gap_mm.into(), "Plan")),
        tolerance: Criterion::defaults()[1].0.tolerance,
        gpr,
        ..template.clone()
    };
    let passed_gaps = |clinic: &Clinic| {
        let complexity = complexity_of(clinic, arc(5.0, "Plan")).unwrap();
        let spread = complexity.usual[1].cleared_or_passed;
        (complexity.cleared_or_passed, spread.map(|gaps| gaps.median))
    };
    assert_eq!(passed_gaps(&clinic), (0, None));

    let passes = (30..35).map(|gap_mm| result(gap_mm, 99.0));
    clinic.enter(passes.chain([result(20, 80.0), result(21, 85.0)]).collect());
    assert_eq!(passed_gaps(&clinic), (5, Some(32.0)));
}

#[test]
fn a_changed_rank_alone_causes_no_new_report() {
    let clinic = Clinic::empty();
    let plan = arc(5.0, "Plan");
    clinic.take_in(&plan);
    import(&clinic, arcs(20..40, "Plan"));
    assert_eq!(rank_and_among(&clinic, plan.clone()), Some((1.0, 20)));

    clinic.take_in(&plan);
    let again = Reassess {
        id: id_of(&plan),
        by: BY.into(),
    };
    clinic.run(again).unwrap();
    let show = ShowPlan {
        id: id_of(&plan),
        recompute: true,
        ..ShowPlan::default()
    };
    let details = clinic.run(show).unwrap();
    assert_eq!(details.record.reports.len(), 1);
    assert_eq!(details.reproduced, Some(true));
}

#[test]
fn the_simplest_plan_of_all_is_not_cleared_by_its_rank() {
    let clinic = Clinic::empty();
    import(&clinic, arcs(5..25, "Plan"));
    let assessment = clinic.run(AssessFile(Blob(arc(60.0, "Plan")))).unwrap();
    assert_eq!(assessment.context.complexity.as_ref().unwrap().rank, 0.0);
    is(outcome(&assessment), "not_assessed", &["no_model"]);
}

#[test]
fn the_plans_of_an_upgraded_data_directory_count() {
    for format in 1..=psqa::store::format::FORMAT {
        let install = Install::empty();
        let archive = fs::File::open(in_project(&format!("testdata/format-{format}.tar.gz")));
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive.unwrap()));
        archive.unpack(install.folder()).unwrap();

        // It holds 37 plans. This one, the last, is a copy of another.
        let plans = install.list("plans list");
        let shown = install.json(&format!("plans show {}", id(&plans[36])));
        let file = shown["stored_file"].as_str().unwrap();
        let complexity = &install.json(&format!("assess {file}"))["complexity"];
        assert_eq!(complexity["among"], 35, "format {format}");
        assert!(complexity["cleared_or_passed"].as_u64() > Some(0));
    }
}
