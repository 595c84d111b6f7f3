//! A clinic of any age. One model has been live all along, with its monthly checks and yearly
//! revalidations, and every plan that it did not clear was measured.
//!
//! A few plans take the real way in. The rest are copies of their records, under other ids, names
//! and days, since assessing 50,000 plans would take many minutes.

use anyhow::{Context, Error, Result, ensure};
use chrono::TimeDelta;
use psqa::app::alerts::Acknowledge;
use psqa::app::models::{DailyCheck, Revalidate};
use psqa::domain::digest::Digest;
use psqa::domain::plan::PlanId;
use psqa::domain::time::{Moment, Stamp};
use psqa::learn::model::ModelId;
use psqa::learn::simulate::Design;
use psqa::qa::clearance::{Act, CheckKind, Decision, Frozen, Signature};
use psqa::qa::verdict::Verdict;
use psqa::store::Change;
use psqa::store::format::indexes::AUDIT_TERMS;
use psqa::store::format::{
    AUDIT, Alert, AlertKind, AuditEntry, CURRENT, Clearance, DECISIONS, DRAWS, DecisionKey, LABELS,
    MEASURED_KIN, MeasurementRecord, PLANS, PREDICTIONS, PlanRecord,
};
use psqa::system::clock;

use crate::FEW_SINCE_VALIDATION;
use crate::support::Install;
use crate::support::clinic::{BY, Clinic, TRAINED, file};

/// So that 50,000 plans take fifteen years.
const BETWEEN_PLANS: TimeDelta = TimeDelta::minutes(158);
const PLANS_PER_MONTH: usize = 275;
const PLANS_PER_ALERT: usize = 25;
const PLANS_PER_MISS: usize = 1000;
const PLANS_PER_CHANGE: usize = 2000;
const STARTS: usize = 8;
const PATTERNS: usize = 60;
const VALIDATION_PLANS: usize = 20;
const NAMES: [&str; 5] = ["Müller", "García", "O'Brien", "Smith", "Nguyen"];
const SITES: [&str; 3] = ["Prostate", "Lung", "Brain"];

pub struct Filled {
    pub install: Install,
    pub model: ModelId,
    /// Two that took the real way in, and are measured.
    pub real_plans: [PlanId; 2],
    /// The latest that were cleared and are not measured, newest first.
    pub cleared: Vec<PlanRecord>,
    /// Files of new plans that the model will clear, one for each start of the node.
    pub to_clear: Vec<Vec<u8>>,
}

/// What is stored of a real plan.
struct Pattern {
    record: PlanRecord,
    frozen: Frozen,
    results: Vec<MeasurementRecord>,
}

struct Copier {
    model: ModelId,
    patterns: Vec<Pattern>,
    /// The end-to-end test.
    check: Decision,
    /// Copies are numbered from the newest back, so that all clinics have the same newest ones.
    left: usize,
    cleared: Vec<PlanRecord>,
}

pub fn patient_id(number: usize) -> String {
    format!("RT-{:07}", 100_003 + 7 * number)
}

pub fn clinic_with(plans: usize, since_validation: usize) -> Result<Filled> {
    let copies = plans - PATTERNS - 2 * VALIDATION_PLANS;
    let model = TRAINED.models[0];
    let mut clinic = Clinic {
        now: clock::now() - TimeDelta::hours(1) - BETWEEN_PLANS * i32::try_from(copies)?,
        ..Clinic::trained("[web]\nlisten = '127.0.0.1:0'\n")
    };
    clinic.go_live(model);

    let mut copier = Copier {
        model,
        patterns: patterns(&mut clinic, model)?,
        check: last_check(&clinic)?,
        left: copies,
        cleared: Vec::new(),
    };
    copier.copy_until(&mut clinic, since_validation)?;
    clinic.send_and_measure(VALIDATION_PLANS);
    let revalidate = Revalidate {
        id: model.to_string(),
        by: BY.into(),
        why: "Reviewed".into(),
        ..Revalidate::default()
    };
    clinic.check(revalidate).map_err(Error::msg)?;
    copier.copy_until(&mut clinic, 0)?;

    // The daily check works the model's summary out anew, now with the copies.
    clinic.run(DailyCheck).map_err(Error::msg)?;
    let acknowledge_all = Acknowledge {
        ids: Vec::new(),
        by: BY.into(),
        why: String::new(),
    };
    clinic.run(acknowledge_all).map_err(Error::msg)?;
    ensure!(clinic.state(model) == "live");

    let Act::Checked(validation) = copier.check.act else {
        unreachable!()
    };
    copier.cleared.reverse();
    let to_clear = (0..STARTS).map(|_| file(&clinic.new_plan(Some(Design::SIMPLE))));
    Ok(Filled {
        to_clear: to_clear.collect(),
        install: clinic.install,
        model,
        real_plans: [validation.plans[0], validation.plans[1]],
        cleared: copier.cleared,
    })
}

fn patterns(clinic: &mut Clinic, model: ModelId) -> Result<Vec<Pattern>> {
    let mut patterns = Vec::new();
    for _ in 0..PATTERNS {
        let plan = clinic.new_plan(None);
        let assessment = clinic.send(&plan);
        if assessment.verdict != Verdict::LowRisk {
            clinic.measure(&[plan], 0);
        }
        let (store, id) = (&clinic.app.store, assessment.id);
        let Some(frozen) = store.get(PREDICTIONS, (model, id))? else {
            continue;
        };
        let pattern = Pattern {
            record: store.get(PLANS, id)?.context("no record")?,
            frozen,
            results: store.results_of(id)?,
        };
        // A miss that came back with every round of copies would suspend the model.
        if pattern.frozen.flagged || !pattern.record.has_failed {
            patterns.push(pattern);
        }
    }
    Ok(patterns)
}

fn last_check(clinic: &Clinic) -> Result<Decision> {
    let decisions = clinic.app.store.decisions()?;
    let is_check = |decision: &&Decision| matches!(decision.act, Act::Checked(_));
    decisions
        .iter()
        .rfind(is_check)
        .cloned()
        .context("no check")
}

impl Copier {
    /// Stores copies until only `left` remain to be stored.
    fn copy_until(&mut self, clinic: &mut Clinic, left: usize) -> Result<()> {
        let has_revalidations = left > 0;
        while self.left > left {
            let mut change = clinic.app.store.change();
            for _ in 0..PLANS_PER_CHANGE.min(self.left - left) {
                self.left -= 1;
                clinic.now += BETWEEN_PLANS;
                self.copy_plan(&mut change, clinic.now)?;
                if self.left.is_multiple_of(PLANS_PER_ALERT) {
                    add_acknowledged_alert(&mut change, self.left, clinic.now)?;
                }
                // Half a month ago, so that the next is not yet due.
                if self.left % PLANS_PER_MONTH == PLANS_PER_MONTH / 2 {
                    let is_yearly =
                        has_revalidations && (self.left / PLANS_PER_MONTH).is_multiple_of(12);
                    self.copy_check(&mut change, is_yearly, clinic.now)?;
                }
            }
            change.commit()?;
        }
        Ok(())
    }

    fn copy_plan(&mut self, change: &mut Change, now: Moment) -> Result<()> {
        let number = self.left;
        let pattern = self.pattern_for(number);
        let hash = |what: &str| Digest::of_parts([what, &number.to_string()]);
        let stamp = Stamp {
            place: change.committed().next_place()?,
            at: now,
        };
        let id = PlanId(hash("plan"));
        let record = PlanRecord {
            id,
            lineage: hash("lineage"),
            likeness: Some(hash("likeness")),
            order: stamp.place.to_string(),
            received_at: now,
            patient_id: patient_id(number),
            patient_name: format!("{}^Alex", NAMES[number % NAMES.len()]),
            plan_label: SITES[number % SITES.len()].into(),
            plan_date: Some(now.date_naive()),
            sop_instance_uid: format!("2.25.{number}"),
            ..pattern.record.clone()
        };
        let frozen = Frozen {
            plan: id,
            stamp,
            apertures: Some(hash("apertures")),
            ..pattern.frozen.clone()
        };

        change.put_plan(&record)?;
        change.put(PREDICTIONS, (self.model, id), &frozen)?;
        change.put(CURRENT, record.lineage, &id)?;
        change.put(LABELS, record.label_key().context("no label")?, &id)?;
        for kin in record.kin_and_replans() {
            change.put(DRAWS, kin, &0.5)?;
        }
        if !pattern.results.is_empty() {
            return copy_results(change, &pattern.results, &record, is_miss(number));
        }

        let machine = record.name_in_plan();
        change.put_clearance(self.model, id, &Clearance { machine, stamp })?;
        if number < FEW_SINCE_VALIDATION {
            self.cleared.push(record);
        }
        Ok(())
    }

    fn pattern_for(&self, number: usize) -> &Pattern {
        let is_sampled = |pattern: &&Pattern| !pattern.frozen.flagged && pattern.record.measured;
        let sampled = self.patterns.iter().find(is_sampled);
        let next = &self.patterns[number % self.patterns.len()];
        sampled.filter(|_| is_miss(number)).unwrap_or(next)
    }

    fn copy_check(&self, change: &mut Change, is_yearly: bool, now: Moment) -> Result<()> {
        let mut decision = self.check.clone();
        decision.place = change.committed().next_place()?;
        decision.signature.at = now;
        if let Act::Checked(check) = &mut decision.act {
            check.kind = CheckKind::Revalidation;
            if !is_yearly {
                // Three new plans and three reference plans, under three criteria.
                check.kind = CheckKind::Monthly;
                check.plans.truncate(3);
                check.rests_on.truncate(18);
            }
        }
        Ok(change.put(DECISIONS, DecisionKey::at(decision.place), &decision)?)
    }
}

fn is_miss(number: usize) -> bool {
    number % PLANS_PER_MISS == PLANS_PER_MISS - 1
}

fn copy_results(
    change: &mut Change,
    results: &[MeasurementRecord],
    plan: &PlanRecord,
    is_miss: bool,
) -> Result<()> {
    for result in results {
        let mut result = result.clone();
        result.measurement.plan = plan.id;
        result.measurement.date = plan.received_at.naive_local();
        if is_miss && let Some(limit) = result.limits.action {
            result.measurement.gpr = limit.0 - 0.5;
        }
        result.id = result.measurement.id();
        result.order = change.committed().next_place()?.to_string();
        result.recorded_at = plan.received_at;
        change.put_result(&result)?;
    }
    for key in plan.kin().chain(plan.patient_key()) {
        change.put(MEASURED_KIN, (key, plan.id), &plan.id)?;
    }

    let entry = AuditEntry {
        at: plan.received_at,
        by: plan.patient_name.replace("^Alex", ""),
        action: "imported measurements".into(),
        subject: plan.id.to_string(),
        detail: String::new(),
    };
    let place = change.push(AUDIT, &entry)?;
    for term in entry.terms() {
        change.put(AUDIT_TERMS, (term, place.to_string()), &())?;
    }
    Ok(())
}

fn add_acknowledged_alert(change: &mut Change, number: usize, now: Moment) -> Result<()> {
    Ok(change.put_alert(&Alert {
        id: Alert::id_of(AlertKind::Test, number),
        at: now,
        kind: AlertKind::Test.as_str().into(),
        text: "This is a test of the alert command.".into(),
        acknowledged: Some(Signature {
            by: BY.into(),
            at: now,
            why: String::new(),
        }),
        model: None,
    })?)
}
