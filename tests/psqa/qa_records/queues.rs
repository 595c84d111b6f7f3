//! A signed record is frozen, and no destination is left with an outdated one and no word of it.

use psqa::app::admin::keep_house;
use psqa::app::alerts::open_alerts;
use psqa::app::logs::ImportLogs;
use psqa::app::outbox::{ListUndelivered, MoveQueue, Resend, ResendRecord};
use psqa::app::qa_records::{ReviewSeenPlan, ShowRecord};
use psqa::learn::simulate::DeliveryFault;
use psqa::net::destinations::Outcome;
use psqa::qa::record::{DoseOutcome, Outdating};
use serde_json::json;

use super::{
    CHART, Sent, attempt, clinic_with, deliver, dose_check, measure, outcomes, record_of, replan,
    review, says, send, send_again, sign_off, void_last_result, words_of,
};
use crate::logs::files;
use crate::support::MACHINE;
use crate::support::clinic::{BY, Clinic, refused};

fn passed_and_signed(clinic: &mut Clinic) -> Sent {
    let sent = send(clinic);
    measure(clinic, &sent, 98.0);
    sign_off(clinic, &sent);
    sent
}

fn deliver_beam(clinic: &Clinic, sent: &Sent, fault: Option<DeliveryFault>) {
    let log = files::log_of(&sent.plan, 0, fault, clinic.now.naive_local());
    let (logs, by) = (vec![files::sent(&log)], BY.into());
    clinic.run(ImportLogs { logs, by }).unwrap();
}

type Event = fn(&mut Clinic, &Sent);

const LATER_EVENTS: [(Outdating, Event); 7] = [
    (Outdating::DeviatingLog, |clinic, sent| {
        deliver_beam(clinic, sent, Some(DeliveryFault::StuckLeaf));
    }),
    (Outdating::Result, |clinic, sent| {
        measure(clinic, sent, 85.0)
    }),
    (Outdating::Void, |clinic, sent| {
        void_last_result(clinic, sent)
    }),
    (Outdating::Order, |clinic, sent| {
        clinic.run(review(sent, true)).unwrap();
    }),
    (Outdating::DoseCheck, |clinic, sent| {
        clinic.run(dose_check(sent, DoseOutcome::Passed)).unwrap();
    }),
    (Outdating::Replan, replan),
    (Outdating::Report, |clinic, sent| {
        send_again(clinic, sent, |identity| {
            identity.plan_name = "Renamed".into()
        });
    }),
];

#[test]
fn only_a_signed_record_of_a_plan_within_its_limits_says_passed() {
    let mut clinic = clinic_with(CHART);
    let cases: [(&[f64], &str); 5] = [
        (&[95.0], "qa_passed"),
        (&[94.99], "qa_passed_low"),
        (&[89.99], "qa_failed"),
        (&[85.0, 99.0], "qa_failed"),
        (&[], "qa_not_measured"),
    ];
    for (rates, outcome) in cases {
        let sent = send(&mut clinic);
        for &rate in rates {
            measure(&mut clinic, &sent, rate);
        }
        let says_passed = || words_of(&record_of(&clinic, &sent, None)).contains("passed");
        assert!(!says_passed() && outcomes(&clinic).is_empty());

        sign_off(&clinic, &sent);
        assert_eq!(outcomes(&clinic), [outcome]);
        assert_eq!(says_passed(), outcome.starts_with("qa_passed"));
        let words = words_of(&record_of(&clinic, &sent, None));
        says(&words, &["Missing: no independent dose calculation"]);
        for rate in rates {
            says(&words, &[&rate.to_string(), "95%", "90%"]);
        }
    }
}

#[test]
fn whatever_outdates_a_delivered_record_sends_one_notice_after_it() {
    let mut clinic = clinic_with(CHART);
    for (cause, event) in LATER_EVENTS {
        let sent = passed_and_signed(&mut clinic);
        let signed = deliver(&clinic, "chart").remove(0);
        event(&mut clinic, &sent);

        let first = record_of(&clinic, &sent, Some(1));
        assert_eq!(first.outdated.as_ref().map(|why| why.cause), Some(cause));
        assert_eq!(first.record.results.len(), 1);
        assert!(first.record.results[0].void.is_none());
        for document in [first, record_of(&clinic, &sent, None)] {
            let words = words_of(&document);
            assert!(words.contains("is outdated") && !words.contains("passed"));
        }

        let notices = deliver(&clinic, "chart");
        assert_eq!(notices.len(), 1, "{cause}");
        let notice = &notices[0];
        assert_eq!(
            json!([notice["outcome"], notice["passed"], notice["supersedes"]]),
            json!(["qa_outdated", false, [signed["record_id"]]])
        );
    }
}

#[test]
fn a_log_as_planned_changes_nothing_and_one_that_deviates_ends_the_pass() {
    let mut clinic = clinic_with(CHART);
    let sent = passed_and_signed(&mut clinic);
    deliver_beam(&clinic, &sent, None);
    assert_eq!(outcomes(&clinic), ["qa_passed"]);

    clinic.wait(chrono::TimeDelta::days(1));
    deliver_beam(&clinic, &sent, Some(DeliveryFault::StuckLeaf));
    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_log_deviates"]);
}

#[test]
fn a_record_that_is_outdated_in_the_queue_goes_nowhere() {
    let mut clinic = clinic_with(CHART);
    for (cause, event) in LATER_EVENTS {
        let sent = passed_and_signed(&mut clinic);
        event(&mut clinic, &sent);
        assert!(outcomes(&clinic).is_empty(), "{cause}");
    }
}

#[test]
fn an_attempt_without_an_answer_is_followed_by_a_notice_before_the_backlog() {
    let mut clinic = clinic_with(CHART);
    let sent = passed_and_signed(&mut clinic);
    attempt(&clinic, "chart", Outcome::Retry("no answer".into()));
    passed_and_signed(&mut clinic);
    measure(&mut clinic, &sent, 85.0);
    assert_eq!(outcomes(&clinic), ["qa_outdated", "qa_passed"]);

    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_failed"]);
}

#[test]
fn a_new_sign_off_takes_the_place_of_a_notice_that_still_waits() {
    let mut clinic = clinic_with(CHART);
    let sent = passed_and_signed(&mut clinic);
    outcomes(&clinic);
    // It no longer asks for records, and still has to learn of this one.
    let mut clinic = clinic.restart_with(&format!(
        "{MACHINE}{}",
        CHART.replace("records = true\nreports = false", "verdicts = ['low_risk']")
    ));
    measure(&mut clinic, &sent, 85.0);
    keep_house(&clinic.app, clinic.now).unwrap();
    sign_off(&clinic, &sent);
    assert_eq!(outcomes(&clinic), ["qa_failed"]);
}

#[test]
fn a_notice_for_a_removed_destination_raises_an_alert_and_can_be_moved() {
    let mut clinic = clinic_with(CHART);
    let sent = passed_and_signed(&mut clinic);
    outcomes(&clinic);
    let renamed = CHART.replace("name = 'chart'", "name = 'new'");
    let mut clinic = clinic.restart_with(&format!("{MACHINE}{renamed}"));
    measure(&mut clinic, &sent, 85.0);
    keep_house(&clinic.app, clinic.now).unwrap();
    let alerts = open_alerts(&clinic.app.store).unwrap();
    let alert = alerts.iter().find(|alert| alert.kind == "record_outdated");
    says(&alert.unwrap().text, &["chart may still show it"]);

    let move_queue = MoveQueue {
        from: "chart".into(),
        to: "new".into(),
        by: BY.into(),
        why: String::new(),
    };
    clinic.run(move_queue).unwrap();
    assert_eq!(deliver(&clinic, "new")[0]["outcome"], "qa_outdated");
}

#[test]
fn a_refused_record_is_listed_and_goes_again_with_the_same_bytes() {
    let both = CHART.replace("reports = false", "");
    let mut clinic = clinic_with(&both);
    let sent = send(&mut clinic);
    assert_eq!(deliver(&clinic, "chart")[0]["verdict"], "not_assessed");
    let resend_record = || ResendRecord {
        id: sent.id.to_string(),
        destination: None,
        by: BY.into(),
    };
    refused(clinic.run(resend_record()), "no signed QA record");

    sign_off(&clinic, &sent);
    let first = attempt(&clinic, "chart", Outcome::Failed("refused".into())).unwrap();
    assert!(first.get("verdict").is_none() && first["kind"] == "qa_record");
    assert_eq!(clinic.run(ListUndelivered).unwrap().len(), 1);

    let resend = Resend {
        id: sent.id.to_string(),
        destination: Some("chart".into()),
        by: BY.into(),
    };
    clinic.run(resend).unwrap();
    let again = deliver(&clinic, "chart");
    assert_eq!(again, [first]);
    assert!(clinic.run(ListUndelivered).unwrap().is_empty());

    clinic.run(resend_record()).unwrap();
    assert_eq!(deliver(&clinic, "chart"), again);
}

#[test]
fn a_record_keeps_to_its_destinations_machines_and_the_limits_it_was_signed_under() {
    let second = "[[machines]]\nname = 'Other'\nprofile = 'truebeam'\n";
    let mut clinic = clinic_with(&format!("{second}{CHART}machines = ['Other']\n"));
    let sent = passed_and_signed(&mut clinic);
    assert!(outcomes(&clinic).is_empty());

    let signed = words_of(&record_of(&clinic, &sent, None));
    let stricter = "[[criteria]]\nname = '3%/2mm'\naction_limit = 97.0\n";
    let clinic = clinic.restart_with(&format!("{MACHINE}{stricter}"));
    assert_eq!(words_of(&record_of(&clinic, &sent, None)), signed);
}

#[test]
fn a_review_is_refused_if_anything_has_happened_since_the_page_was_made() {
    let mut clinic = clinic_with(CHART);
    for (cause, event) in LATER_EVENTS {
        let sent = send(&mut clinic);
        measure(&mut clinic, &sent, 98.0);
        let id = sent.id.to_string();
        let seen = clinic.run(ShowRecord { id, number: None }).unwrap().seen;
        event(&mut clinic, &sent);
        for orders in [false, true] {
            let review = review(&sent, orders);
            let why = match cause {
                Outdating::Replan => "superseded".into(),
                _ => cause.to_string(),
            };
            refused(clinic.run(ReviewSeenPlan { review, seen }), &why);
        }
    }
    assert!(outcomes(&clinic).is_empty());
}
