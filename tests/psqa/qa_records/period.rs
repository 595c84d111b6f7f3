//! The period's report, in a clinic without a model.

use chrono::TimeDelta;
use psqa::app::Blob;
use psqa::app::models::RecordEvent;
use psqa::app::period::ReportPeriod;
use psqa::app::plans::ImportPlans;
use psqa::formats::report::{period, text};
use psqa::learn::simulate::Design;
use psqa::qa::period::{Figures, Period};

use super::{
    Sent, clinic_with, measure, replan, says, send, send_this, sign_off, text_of_pdf,
    void_last_result,
};
use crate::need;
use crate::support::clinic::{BY, Clinic, SECOND_MACHINE, file};

const PROSTATE: &str = "[[treatment_sites]]\nname = 'Prostate'\nlabel_contains = ['prost']\n";

fn report(clinic: &Clinic, first_day: &str, last_day: &str) -> Period {
    let request = ReportPeriod {
        first_day: first_day.parse().unwrap(),
        last_day: last_day.parse().unwrap(),
    };
    clinic.run(request).unwrap()
}

fn send_prostate(clinic: &mut Clinic) -> Sent {
    let mut plan = clinic.new_plan(Some(Design::SIMPLE));
    plan.identity.plan_label = "Prost 1".into();
    send_this(clinic, plan)
}

#[test]
fn each_fact_counts_on_its_own_day_machine_and_treatment_site() {
    // The clock starts on 8 January.
    let mut clinic = clinic_with(&format!("{SECOND_MACHINE}{PROSTATE}"));
    let late = send_prostate(&mut clinic);
    clinic.wait(TimeDelta::days(1));
    measure(&mut clinic, &late, 85.0);
    let [mistyped, waived, replaced] = [(); 3].map(|()| send(&mut clinic));
    measure(&mut clinic, &mistyped, 9.8);
    void_last_result(&clinic, &mistyped);
    measure(&mut clinic, &mistyped, 98.0);
    sign_off(&clinic, &waived);
    replan(&mut clinic, &replaced);
    let event = RecordEvent {
        machines: vec!["TrueBeam2".into()],
        device: None,
        planning_system: None,
        by: BY.into(),
        why: "New leaf motor".into(),
    };
    clinic.run(event).unwrap();
    clinic.wait(TimeDelta::days(1));
    measure(&mut clinic, &late, 97.0);

    let found = report(&clinic, "2024-01-09", "2024-01-09");
    let expected = Figures {
        plans: 4,
        measured: 1,
        waived: 1,
        replaced: 1,
        to_measure: 1,
        signed_records: 1,
        failures: 1,
        ..Figures::default()
    };
    let [first, second] = &found.machines[..] else {
        panic!("{found:?}");
    };
    assert_eq!((&found.figures, &first.figures), (&expected, &expected));
    let prostate = Some("Prostate".into());
    let (_, prostate) = first
        .by_site
        .iter()
        .find(|(site, _)| *site == prostate)
        .unwrap();
    assert_eq!((prostate.plans, prostate.failures), (0, 1));
    assert_eq!(first.charts[0].rates, [85.0, 98.0]);
    assert_eq!((first.happenings.len(), second.happenings.len()), (0, 1));

    let words = text::blocks(&period::article(&found).blocks);
    says(
        &words,
        &[
            "Repeated on 2024-01-10: 97%, passed",
            "9.8% at 3%/2mm, failing",
            "Upgrade or repair of TrueBeam2: New leaf motor",
        ],
    );
    assert!(!words.contains(&late.plan.identity.patient_id));

    // The repeat is in no chart, and the failure in no other period.
    assert!(report(&clinic, "2024-01-10", "2024-01-31").machines[0].is_idle());
    let before = report(&clinic, "2023-01-01", "2024-01-08").figures;
    assert_eq!((before.plans, before.measured, before.failures), (1, 1, 0));
}

#[test]
fn the_command_writes_a_pdf_or_html_with_tg_218s_limits() {
    let mut clinic = clinic_with("");
    for rate in [[98.0, 96.0]; 10].concat() {
        let sent = send(&mut clinic);
        measure(&mut clinic, &sent, rate);
    }
    let Clinic { app, install, .. } = clinic;
    drop(app);

    let days = "--from 2024-01-01 --to 31.1.2024";
    let ran = install.run(&format!("qa report january.PDF {days}"));
    says(&ran.ok(), &["20 plans, no failure"]);
    install.run(&format!("qa report january.html {days}")).ok();
    // The mean is 97 and each moving range 2, so the tolerance is 97 - 2.66 * 2 = 91.68. The
    // variance is 20/19, so the action limit is 100 - 3 * sqrt(20/19 + 9) = 90.49.
    let phrases = ["91.7% / 90.5%", "95% / 90%", "Physicist for TrueBeam1"];
    says(&install.read("january.html"), &phrases);
    says(&need!(text_of_pdf(&install.path("january.PDF"))), &phrases);

    let wrong = |line: &str, why: &str| install.run(line).fails(2, why);
    wrong(&format!("qa report january.docx {days}"), ".pdf or .html");
    wrong(
        "qa report a.pdf --from 2024-02-01 --to 2024-01-01",
        "before the first",
    );
    wrong(
        "qa report a.pdf --from 01/02/2024 --to 2024-03-01",
        "not a date",
    );
}

#[test]
fn an_imported_plan_counts_when_it_was_first_measured() {
    let clinic = clinic_with("");
    let plan = clinic.site.plan(1000, "2023-05-30".parse().unwrap());
    let (files, by) = (vec![Blob(file(&plan))], BY.into());
    clinic.run(ImportPlans { files, by }).unwrap();
    let mut entry = clinic.entries(&plan, 0).remove(1);
    entry.date = "2023-06-01T10:00:00".parse().unwrap();
    clinic.enter(vec![entry]);

    let then = report(&clinic, "2023-06-01", "2023-06-30").figures;
    assert_eq!((then.plans, then.imported, then.measured), (1, 1, 1));
    assert_eq!(report(&clinic, "2024-01-01", "2024-01-31").figures.plans, 0);
}
