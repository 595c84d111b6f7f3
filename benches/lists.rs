//! The worklist and the audit log with 500 plans of two months, and with 50,000 of fifteen years,
//! in one run. PSQA_PLANS sets the larger number.
//!
//! The plans are copies of one plan's record, under other ids, names, days and states.

#[path = "../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

use std::time::Instant;

use anyhow::{Result, ensure};
use chrono::TimeDelta;
use psqa::app::admin::audit_log::{AuditPage, ListAuditChoices};
use psqa::app::plans::{CountWork, ListUnknownMachines, Worklist};
use psqa::domain::digest::Digest;
use psqa::domain::plan::PlanId;
use psqa::domain::stats::median;
use psqa::domain::time::Days;
use psqa::store::format::indexes::AUDIT_TERMS;
use psqa::store::format::{AUDIT, AuditEntry, View};
use support::clinic::Clinic;
use support::from_environment;

const FEW: usize = 500;
const ROUNDS: usize = 21;
const PLANS_PER_CHANGE: usize = 500;
/// So that 50,000 plans take fifteen years.
const BETWEEN_PLANS: TimeDelta = TimeDelta::minutes(158);
const NAMES: [&str; 5] = ["Müller", "García", "O'Brien", "Smith", "Nguyen"];
const LABELS: [&str; 3] = ["Prostate", "Lung", "Brain"];

/// Runs a request, and gives whether it found anything.
type Request = Box<dyn Fn(&Clinic) -> bool>;

fn main() -> Result<()> {
    let many = from_environment("PSQA_PLANS", 50_000);
    let clinics = [clinic_with(FEW)?, clinic_with(many)?];
    for (name, request) in requests(&clinics[0]) {
        let mut times_ms = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (clinic, times_ms) in clinics.iter().zip(&mut times_ms) {
                let start = Instant::now();
                ensure!(request(clinic), "{name} finds nothing");
                times_ms.push(1e3 * start.elapsed().as_secs_f64());
            }
        }
        let [small, large] = times_ms.map(median);
        let ratio = large / small;
        println!("{name}: {small:.2} ms with {FEW}, {large:.2} ms with {many}; ratio {ratio:.2}");
    }
    Ok(())
}

fn id_of(number: usize) -> PlanId {
    PlanId(Digest::of(&number.to_le_bytes()))
}

/// The plans are numbered from the newest back, so that both clinics have the same newest ones.
fn clinic_with(plans: usize) -> Result<Clinic> {
    let mut clinic = Clinic::empty();
    let plan = clinic.new_plan(None);
    clinic.send(&plan);
    let mut record = clinic.show(&plan).record;

    let store = &clinic.app.store;
    let oldest_first = Vec::from_iter((0..plans).rev());
    for numbers in oldest_first.chunks(PLANS_PER_CHANGE) {
        let mut change = store.change();
        for &number in numbers {
            record.id = id_of(number);
            record.lineage = record.id.0;
            record.order = store.next_place()?.to_string();
            record.received_at = clinic.now - BETWEEN_PLANS * i32::try_from(number)?;
            record.patient_id = format!("RT-{:07}", 100_003 + 7 * number);
            record.patient_name = format!("{}^Alex", NAMES[number % NAMES.len()]);
            record.plan_label = LABELS[number % LABELS.len()].into();
            record.machine = Some(["TrueBeam1", "Old linac"][number % 2].into());
            record.awaits_measurement = number < 20;
            record.has_failed = number % 9 == 0;
            change.put_plan(&record)?;

            let entry = AuditEntry {
                at: record.received_at,
                by: NAMES[number % NAMES.len()].into(),
                action: ["signed off", "imported measurements"][number % 2].into(),
                subject: record.id.to_string(),
                detail: String::new(),
            };
            let place = change.push(AUDIT, &entry)?;
            for term in entry.terms() {
                change.put(AUDIT_TERMS, (term, place.to_string()), &())?;
            }
        }
        change.commit()?;
    }
    Ok(clinic)
}

fn requests(clinic: &Clinic) -> Vec<(&'static str, Request)> {
    let days_ago = |days| Some(clinic.now.date_naive() - TimeDelta::days(days));
    let a_week = Days {
        from: days_ago(40),
        to: days_ago(34),
    };
    let until_last_week = Days {
        from: None,
        to: days_ago(7),
    };
    let plans = |view, search: &str, machine: Option<&str>, days| -> Request {
        let query = Worklist {
            view,
            search: search.into(),
            machine: machine.map(String::from),
            days,
            ..Worklist::default()
        };
        Box::new(move |clinic| !clinic.run(query.clone()).unwrap().plans.is_empty())
    };
    let entries = |by: Option<&str>, about: Option<&str>, days| -> Request {
        let query = AuditPage {
            by: by.map(String::from),
            about: about.map(String::from),
            days,
            ..AuditPage::default()
        };
        Box::new(move |clinic| !clinic.run(query.clone()).unwrap().entries.is_empty())
    };
    let counts: Request = Box::new(|clinic| {
        clinic.run(CountWork).unwrap().open_failures > 0
            && !clinic.run(ListUnknownMachines).unwrap().is_empty()
            && !clinic.run(ListAuditChoices).unwrap().people.is_empty()
    });

    let (all, ever) = (View::All, Days::default());
    vec![
        ("the counts and the choices", counts),
        ("failed plans", plans(View::Failed, "", None, ever)),
        ("a common name", plans(all, "muller", None, ever)),
        ("an id's number", plans(all, "100703", None, ever)),
        ("a short id", plans(all, &id_of(400).short(), None, ever)),
        (
            "a week on a machine",
            plans(all, "", Some("Old linac"), a_week),
        ),
        (
            "all years until last week",
            plans(all, "", None, until_last_week),
        ),
        (
            "the audit log of a person and a week",
            entries(Some("Smith"), None, a_week),
        ),
        (
            "the audit log of a patient",
            entries(None, Some("100703"), ever),
        ),
    ]
}
