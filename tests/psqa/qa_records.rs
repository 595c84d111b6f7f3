//! A plan's QA record, its way to the chart, and the period's report.

mod cleared;
mod forms;
mod period;
mod queues;

use std::path::Path;

use psqa::app::outbox::{next_parcel, record_outcome};
use psqa::app::qa_records::{RecordDoseCheck, ReviewPlan, ShowRecord};
use psqa::app::results::VoidMeasurement;
use psqa::domain::plan::{Identity, PlanId};
use psqa::domain::voids::VoidKind;
use psqa::formats::dicom::rtplan;
use psqa::formats::report::record::{self, RecordDocument};
use psqa::formats::report::text::blocks;
use psqa::learn::simulate::{Design, SimulatedPlan};
use psqa::net::destinations::Outcome;
use psqa::qa::record::DoseOutcome;
use serde_json::Value;

use crate::support::clinic::{BY, Clinic};
use crate::support::peers::tool;
use crate::support::{MACHINE, run, text};

/// It takes only records, as JSON.
const CHART: &str = "[[destinations]]\nname = 'chart'\nkind = 'folder'\npath = 'chart'\n\
                     formats = ['json']\nrecords = true\nreports = false\n";

/// A plan that a clinic has received.
struct Sent {
    id: PlanId,
    plan: SimulatedPlan,
}

/// With no model.
fn clinic_with(destinations: &str) -> Clinic {
    Clinic::empty().restart_with(&format!("{MACHINE}{destinations}"))
}

fn send(clinic: &mut Clinic) -> Sent {
    let plan = clinic.new_plan(Some(Design::SIMPLE));
    send_this(clinic, plan)
}

fn send_this(clinic: &mut Clinic, plan: SimulatedPlan) -> Sent {
    let id = clinic.send(&plan).id;
    Sent { id, plan }
}

/// Sends the same beams under an edited identity. Gives the file.
fn send_again(clinic: &Clinic, sent: &Sent, edit: fn(&mut Identity)) -> Vec<u8> {
    let mut identity = sent.plan.identity.clone();
    edit(&mut identity);
    let file = rtplan::write(&identity, &sent.plan.plan).unwrap();
    assert!(clinic.take_in(&file));
    file
}

fn replan(clinic: &mut Clinic, sent: &Sent) {
    send_again(clinic, sent, |identity| identity.sop_instance_uid += ".2");
}

/// Enters a rate for the whole plan at 3%/2mm, whose limits are 95% and 90%.
fn measure(clinic: &mut Clinic, sent: &Sent, gpr: f64) {
    clinic.wait(chrono::TimeDelta::minutes(1));
    let mut entry = clinic.entries(&sent.plan, 0).remove(1);
    entry.gpr = gpr;
    clinic.enter(vec![entry]);
}

fn void_last_result(clinic: &Clinic, sent: &Sent) {
    let result = clinic.show(&sent.plan).measurements.pop().unwrap();
    let void = VoidMeasurement {
        id: result.id.to_string(),
        kind: VoidKind::Typo,
        by: BY.into(),
        why: "Misread".into(),
    };
    clinic.run(void).unwrap();
}

fn review(sent: &Sent, orders_measurement: bool) -> ReviewPlan {
    ReviewPlan {
        id: sent.id.to_string(),
        orders_measurement,
        report: None,
        by: BY.into(),
        why: "Reviewed".into(),
    }
}

fn sign_off(clinic: &Clinic, sent: &Sent) {
    clinic.run(review(sent, false)).unwrap();
}

fn dose_check(sent: &Sent, outcome: DoseOutcome) -> RecordDoseCheck {
    RecordDoseCheck {
        id: sent.id.to_string(),
        outcome,
        program: "RadCalc".into(),
        difference_percent: Some(-1.2),
        by: BY.into(),
        why: String::new(),
        seen: None,
    }
}

fn record_of(clinic: &Clinic, sent: &Sent, number: Option<usize>) -> RecordDocument {
    let id = sent.id.to_string();
    clinic.run(ShowRecord { id, number }).unwrap().document
}

fn words_of(document: &RecordDocument) -> String {
    blocks(&record::article(document, Vec::new()).blocks)
}

/// No node runs, so the tests play the courier. Gives the JSON that was tried.
fn attempt(clinic: &Clinic, destination: &str, outcome: Outcome) -> Option<Value> {
    let parcel = next_parcel(&clinic.app, destination, clinic.now).unwrap()?;
    record_outcome(&clinic.app, &parcel.key, outcome, clinic.now).unwrap();
    Some(serde_json::from_slice(&parcel.bytes).unwrap())
}

fn deliver(clinic: &Clinic, destination: &str) -> Vec<Value> {
    let delivered = || attempt(clinic, destination, Outcome::Delivered(String::new()));
    std::iter::from_fn(delivered).collect()
}

/// The outcome of each record that reaches [`CHART`].
fn outcomes(clinic: &Clinic) -> Vec<String> {
    let records = deliver(clinic, "chart").into_iter();
    Vec::from_iter(records.map(|record| record["outcome"].as_str().unwrap().into()))
}

/// As poppler reads it, on one line.
fn text_of_pdf(pdf: &Path) -> Result<String, String> {
    let found = run(tool("pdftotext")?.args(["-layout", text(pdf), "-"])).ok();
    Ok(Vec::from_iter(found.split_whitespace()).join(" "))
}

#[track_caller]
fn says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}
