//! A cleared plan needs its independent dose calculation.

use psqa::app::Blob;
use psqa::app::admin::keep_house;
use psqa::app::models::{ShowModel, Suspend};
use psqa::app::outbox::next_parcel;
use psqa::app::period::ReportPeriod;
use psqa::app::plans::{AssessFile, Reassess};
use psqa::app::qa_records::RecordDoseCheck;
use psqa::formats::report::{commissioning, period, text};
use psqa::learn::simulate::Design;
use psqa::qa::period::Catch;
use psqa::qa::record::DoseOutcome;
use psqa::qa::verdict::Verdict;

use super::{
    CHART, dose_check, measure, outcomes, record_of, says, send, send_again, send_this, sign_off,
    void_last_result, words_of,
};
use crate::need;
use crate::support::clinic::{BY, Clinic, TRAINED, refused};
use crate::support::peers::{destination, read_report};

#[test]
fn its_record_says_when_the_calculation_is_missing_and_when_the_model_is_in_doubt() {
    let mut clinic = Clinic::live(CHART);
    let sent = send(&mut clinic);
    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_dose_missing"]);
    assert!(!record_of(&clinic, &sent, None).is_in_order());

    clinic.run(dose_check(&sent, DoseOutcome::Passed)).unwrap();
    assert_eq!(outcomes(&clinic), ["qa_outdated"]);
    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_low_risk"]);
    let words = words_of(&record_of(&clinic, &sent, None));
    says(
        &words,
        &["-1.2% (RadCalc)", "predicted a low risk", "Lower bound"],
    );
    assert!(!words.contains("passed"));

    let suspend = Suspend {
        id: TRAINED.models[0].to_string(),
        machines: Vec::new(),
        by: BY.into(),
        why: "Doubt".into(),
    };
    clinic.run(suspend).unwrap();
    keep_house(&clinic.app, clinic.now).unwrap();
    assert_eq!(outcomes(&clinic), ["qa_outdated"]);
}

#[test]
fn its_structured_report_tells_predicted_from_measured_rates() {
    let pacs = destination("pacs", 9) + "records = true\nreports = false\n";
    let mut clinic = Clinic::live(&pacs);
    let sent = send(&mut clinic);
    measure(&mut clinic, &sent, 96.0);
    void_last_result(&clinic, &sent);
    measure(&mut clinic, &sent, 99.0);
    sign_off(&clinic, &sent);

    let parcel = next_parcel(&clinic.app, "pacs", clinic.now).unwrap();
    let file = clinic.install.write("record.dcm", parcel.unwrap().bytes);
    let report = need!(read_report(&file));
    let [_, measured, predicted] = &report["groups"].as_array().unwrap()[..] else {
        panic!("{report}");
    };
    let assessment = clinic.show(&sent.plan).assessment.unwrap();
    assert_eq!(measured["numbers"]["MEA_3_2G10"], 99.0);
    assert_eq!(
        predicted["numbers"]["GPR_3_2G10"],
        assessment.predictions[1].gpr
    );
    says(
        report["text"].as_str().unwrap(),
        &["96.0% for the plan was voided", "is missing"],
    );
}

#[test]
fn a_failed_calculation_takes_back_the_all_clear_for_good() {
    let mut clinic = Clinic::live(CHART);
    let sent = send(&mut clinic);
    let verdict = |clinic: &Clinic| clinic.show(&sent.plan).record.verdict().unwrap();
    assert_eq!(verdict(&clinic), Verdict::LowRisk);
    let far_off = RecordDoseCheck {
        difference_percent: Some(-5.1),
        ..dose_check(&sent, DoseOutcome::Passed)
    };
    refused(clinic.run(far_off), "only with a note");

    clinic.run(dose_check(&sent, DoseOutcome::Failed)).unwrap();
    assert_eq!(verdict(&clinic), Verdict::Measure);
    measure(&mut clinic, &sent, 99.0);
    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_dose_failed"]);

    let passed = || dose_check(&sent, DoseOutcome::Passed);
    refused(clinic.run(passed()), "what has changed");
    let why = "The couch was left out".into();
    clinic.run(RecordDoseCheck { why, ..passed() }).unwrap();
    let (id, by) = (sent.id.to_string(), BY.into());
    clinic.run(Reassess { id, by }).unwrap();
    assert_eq!(verdict(&clinic), Verdict::Measure);
    sign_off(&clinic, &sent);
    let words = words_of(&record_of(&clinic, &sent, None));
    says(
        &words,
        &["QA passed", "Earlier: FAILED", "had cleared the plan"],
    );

    let copy = send_again(&clinic, &sent, |identity| {
        identity.sop_instance_uid += ".2";
        identity.plan_label = "Copy".into();
    });
    let of_copy = clinic.run(AssessFile(Blob(copy))).unwrap();
    assert_eq!(of_copy.verdict, Verdict::Measure);
}

#[test]
fn the_periods_report_tells_saved_measurements_and_caught_from_missed_failures() {
    let mut clinic = Clinic::live("");
    let went_live = clinic.now.date_naive();
    clinic.wait(chrono::TimeDelta::days(1));
    let [checked, _unchecked, missed] = [(); 3].map(|()| send(&mut clinic));
    let complex = clinic.new_plan(Some(Design::COMPLEX));
    let caught = send_this(&mut clinic, complex);
    clinic
        .run(dose_check(&checked, DoseOutcome::Passed))
        .unwrap();
    measure(&mut clinic, &caught, 80.0);
    measure(&mut clinic, &missed, 88.0);

    let of_day = |day| {
        let request = ReportPeriod {
            first_day: day,
            last_day: day,
        };
        clinic.run(request).unwrap()
    };
    let today = of_day(clinic.now.date_naive());
    let failures = today.machines[0].failures.iter();
    let catches = Vec::from_iter(failures.map(|plan| plan.catch));
    assert_eq!(catches, [Catch::Caught, Catch::Missed]);
    says(
        &text::blocks(&period::article(&today).blocks),
        &[
            "4 plans, 2 failures, 1 missed",
            "Measurements saved: 2 (50%)",
            "missing for 1 cleared plan.",
            "TrueBeam1: 1 missed failure; 2 failures with no follow-up on record",
        ],
    );
    says(
        &text::blocks(&period::article(&of_day(went_live)).blocks),
        &["end-to-end test", "Passed, on 20 plans", "went live"],
    );
}

#[test]
fn commissioning_breaks_its_figures_down_by_treatment_site() {
    let clinic = Clinic::trained("[[treatment_sites]]\nname = 'Thorax'\nlabel_contains = 'lung'\n");
    let model = TRAINED.models[0];
    let evidence = clinic.evidence(model);
    let judgement = &evidence.judgements[0];
    let by_site = judgement.by_subgroup.iter();
    let by_site = Vec::from_iter(by_site.filter(|(name, _)| name.starts_with("Treatment site")));
    assert!(by_site.len() > 1 && by_site.iter().any(|(name, _)| name.ends_with("Thorax")));
    let plans: usize = by_site.iter().map(|(_, results)| results.plans).sum();
    assert_eq!(plans, judgement.pooled.as_ref().unwrap().plans);

    let details = clinic.run(ShowModel(model.to_string())).unwrap();
    let article = commissioning::article(&commissioning::Signed {
        commissioning: &evidence,
        card: &details.card,
        by: BY,
        at: clinic.now,
    });
    says(
        &text::blocks(&article.blocks),
        &["\nTreatment site ", "\nThorax "],
    );
}
