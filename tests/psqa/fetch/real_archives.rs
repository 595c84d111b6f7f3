//! Against Orthanc, and `dcmqrscp` with all its checks on.

use dicom_dictionary_std::uids;
use psqa::formats::dicom::rtplan;

use super::{ALSO_A_SENDER, Site, edited_plan, plan};
use crate::need;
use crate::support::archives::{KnownNode, RealArchive};
use crate::support::{MACHINE, patched};

type Start = fn(&[KnownNode]) -> Result<RealArchive, String>;

/// The example's study is from 2024, whatever the plan's date.
fn dated(number: usize, patient_id: &str, date: &str) -> Vec<u8> {
    edited_plan(number, patient_id, |identity| {
        identity.plan_date = date.parse().ok()
    })
}

fn in_series_1(number: usize, patient_id: &str, is_verification: bool) -> Vec<u8> {
    edited_plan(number, patient_id, |identity| {
        identity.study_instance_uid = "2.25.11".into();
        identity.series_instance_uid = "2.25.21".into();
        identity.verification = is_verification;
    })
}

/// A plan's bytes under the class and modality of a dose, in plan 1's study.
fn dose() -> Vec<u8> {
    let mut file = edited_plan(9, "A1", |identity| {
        identity.study_instance_uid = "2.25.11".into()
    });
    for _ in 0..2 {
        file = patched(&file, uids::RT_PLAN_STORAGE, uids::RT_DOSE_STORAGE);
    }
    patched(&file, "RTPLAN", "RTDOSE")
}

fn fetches_by_patient_and_by_date(start: Start) {
    let site = Site::new();
    let archive = need!(start(&[("PSQA", site.port)]));
    archive.load(&[
        plan(1, "A1"),
        in_series_1(2, "A1", false),
        in_series_1(3, "A1", true),
        dose(),
        plan(4, "Å1"),
        dated(5, "A10", "2025-06-01"),
        dated(6, "B", "2025-05-31"),
        dated(7, "B", "2025-07-01"),
    ]);
    site.use_archive(archive.port, ALSO_A_SENDER);
    assert!(
        site.install
            .run("check")
            .ok()
            .contains("archive pacs: answers")
    );

    // No node runs.
    assert!(
        site.fetch("--patient A1 Å1")
            .ok()
            .contains("4 new, 0 stored already")
    );
    site.assert_has(&["P1", "P2", "P3", "P4"], &[]);

    let _node = site.serve();
    let june = "--since 2025-06-01 --until 2025-06-30";
    assert!(site.fetch(june).ok().contains("1 new"));
    assert!(site.fetch(june).ok().contains("0 new"));
    site.assert_has(&["P1", "P2", "P3", "P4", "P5"], &[]);

    let ran = site.fetch("--patient A1 B A* nobody");
    assert!(ran.out.contains("2 new, 3 stored already"), "{ran:#?}");
    assert!(ran.out.contains("patient \"A*\": an id that"), "{ran:#?}");
    ran.fails(1, "patient \"nobody\": the archive has no plan");
    site.assert_has(&["P1", "P2", "P3", "P4", "P5", "P6", "P7"], &[]);
    assert_eq!(site.doubts(), 0);
    assert!(!site.install.read("node.log").contains("A10"));
}

#[test]
fn orthanc_gives_plans_by_patient_and_by_date() {
    fetches_by_patient_and_by_date(RealArchive::orthanc);
}

#[test]
fn a_strict_archive_gives_plans_by_patient_and_by_date() {
    fetches_by_patient_and_by_date(RealArchive::strict_dcmqrscp);
}

#[test]
fn waiting_results_get_their_plans_though_the_sheet_has_lost_the_zeros() {
    let site = Site::new();
    let archive = need!(RealArchive::orthanc(&[("PSQA", site.port)]));
    let halcyon = edited_plan(2, "RT7", |identity| {
        identity.sop_class_uid = "1.2.246.352.70.1.70".into()
    });
    assert!(
        rtplan::read_identity(&halcyon)
            .sop_class_uid
            .starts_with("1.2.246")
    );
    archive.load(&[plan(1, "0004711"), halcyon, plan(3, "14711")]);
    site.use_archive(archive.port, MACHINE);
    site.install.write(
        "qa.csv",
        "patient_id,plan_label,date,device,criterion,gpr\n\
         4711,P1,2024-02-01,ArcCHECK,3%/2mm,97.5\n\
         rt7,P2,2024-02-01,ArcCHECK,3%/2mm,88.0\n",
    );
    site.install.run("measurements import qa.csv");
    assert_eq!(site.install.list("measurements waiting").len(), 2);

    site.fetch("--waiting").ok();
    site.assert_has(&["P1", "P2"], &[]);
    assert_eq!(site.install.list("measurements list").len(), 2);
}

#[test]
fn an_archive_that_does_not_know_us_is_told_what_to_add() {
    let site = Site::new();
    let advice = format!(
        "the AE title PSQA with the address 127.0.0.1 and port {}",
        site.port
    );

    let strict = need!(RealArchive::strict_dcmqrscp(&[("OTHER", site.port)]));
    strict.load(&[plan(1, "A1")]);
    site.use_archive(strict.port, "");
    site.fetch("--patient A1").fails(1, &advice);

    let orthanc = need!(RealArchive::orthanc(&[]));
    site.use_archive(orthanc.port, "");
    site.install
        .run("check")
        .fails(1, "lets the AE title PSQA query");
    site.fetch("--patient A1")
        .fails(1, "lets the AE title PSQA query");
}
