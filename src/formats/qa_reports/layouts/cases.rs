//! Made-up reports in each layout, with the variations that the programs allow.

use crate::formats::qa_reports::error::{Fault, ReportError};
use crate::formats::qa_reports::examples::{DELTA4, SNC_6, VERISOFT, printed};
use crate::formats::qa_reports::{Analysis, read};

fn only_analysis(pages: &[&str]) -> Analysis {
    let [analysis] = read(&printed(pages, ""))
        .unwrap()
        .analyses
        .try_into()
        .unwrap();
    analysis
}

fn criterion(analysis: &Analysis) -> [&str; 4] {
    [
        &analysis.dose_difference,
        &analysis.distance,
        &analysis.dose_threshold,
        &analysis.normalisation,
    ]
}

fn rates(analysis: &Analysis) -> Vec<(&str, &str)> {
    let rates = analysis.rates.iter();
    rates.map(|rate| (&*rate.beam, &*rate.percent)).collect()
}

#[test]
fn delta4_gives_the_gamma_column_of_every_beam_on_every_page() {
    let analysis = only_analysis(&DELTA4);
    let expected = [
        ("", "93,4%"),
        ("Arc 1", "88,0%"),
        ("Arc 2 long", "100,0%"),
        ("Arc 3", ""),
    ];
    assert_eq!(rates(&analysis), expected);
    assert_eq!(criterion(&analysis), ["2,5", "1,5", "20%", "local"]);
    assert_eq!(analysis.patient_id, "004711");
    assert_eq!(analysis.plan_label, "Lung SBRT");
    assert_eq!(analysis.date, "14.03.2024 17:05");
}

#[test]
fn snc_patient_6_takes_no_value_from_the_plots_beside_it() {
    let analysis = only_analysis(&[SNC_6]);
    assert_eq!(rates(&analysis), [("", "87.5")]);
    assert_eq!(criterion(&analysis), ["2", "1.0", "5.0", "local"]);
    assert_eq!(analysis.patient_id, "");
    assert_eq!(analysis.device, "SRS MapCHECK");
    assert_eq!(analysis.date, "3/4/2018");
    assert_eq!(analysis.notes, ["Field 2"]);
}

#[test]
fn verisoft_is_read_across_pages() {
    let analysis = only_analysis(&VERISOFT);
    assert_eq!(rates(&analysis), [("", "95,8")]);
    assert_eq!(criterion(&analysis), ["3,0", "2,0", "10,0 %", "local"]);
    assert_eq!(analysis.method, "Gamma 3D");
    assert_eq!(analysis.patient_id, "77");
    assert_eq!(analysis.possible_labels, ["RD.1.2.3", "Breast L"]);
    assert_eq!(analysis.date, "2022-05-06 08:09:10");

    let lenient = VERISOFT[1].replace("= 1,0", "= 1,5");
    assert_eq!(
        only_analysis(&[VERISOFT[0], &lenient]).method,
        "Index up to 1,5"
    );
}

#[test]
fn a_page_may_be_turned_or_scaled() {
    for pages in [&DELTA4[..], &[SNC_6], &VERISOFT] {
        for start in ["0 1 -1 0 900 0 cm", "0 -2 2 0 0 0 cm", "-.5 0 0 -.5 9 9 cm"] {
            assert_eq!(read(&printed(pages, start)), read(&printed(pages, "")));
        }
    }
}

#[test]
fn each_of_several_joined_reports_is_read() {
    let second = SNC_6.replace("150", "12").replace("87.5", "99.0");
    let report = read(&printed(&["Cover sheet", SNC_6, &second], "")).unwrap();
    let found: Vec<_> = report
        .analyses
        .iter()
        .map(|it| (it.page, rates(it)[0].1))
        .collect();
    assert_eq!(found, [(2, "87.5"), (3, "99.0")]);
}

#[test]
fn whatever_leaves_a_doubt_is_refused() {
    let refusal = |pages: &[&str]| read(&printed(pages, "")).unwrap_err();
    let fault = |pages: &[&str]| match refusal(pages) {
        ReportError::NotAsExpected { fault, .. } => fault,
        other => panic!("{other}"),
    };
    assert_eq!(refusal(&[""]), ReportError::NoText);
    let long_label = DELTA4[0].replace("Lung SBRT", &"x".repeat(251));
    assert!(matches!(
        refusal(&[&long_label, DELTA4[1]]),
        ReportError::OverLimit(_)
    ));
    assert!(matches!(
        refusal(&["Gamma 99.1%"]),
        ReportError::UnknownLayout(_)
    ));
    assert!(matches!(
        refusal(&[SNC_6, DELTA4[0]]),
        ReportError::SeveralPrograms(..)
    ));
    assert!(matches!(fault(&[DELTA4[0]]), Fault::Missing(_)));
    assert_eq!(
        fault(&[&SNC_6.replace("87.5", "97.5")]),
        Fault::RateAgainstCounts
    );
    assert_eq!(
        fault(&[VERISOFT[0], VERISOFT[1], VERISOFT[1]]),
        Fault::Repeated("Result")
    );
}
