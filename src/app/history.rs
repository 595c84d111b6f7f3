//! Past plans: importing them, and gathering the measured ones to learn from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::reporting::Arrival;
use super::{Blob, IfNoStore, Op, Ops, Result, audit, refused, sign};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::domain::voids::VoidKind;
use crate::formats::dicom::rtplan;
use crate::learn::train::{Case, History, PastVoid, Rate};
use crate::metrics;
use crate::qa::clearance::{Attempt, Sampling, results};
use crate::qa::verdict;
use crate::store::terms::put_plan;
use crate::store::{PLANS, PlanRecord};
use crate::system::settings::known_machines;

/// Stores plans and nothing else: they get no report, then or later.
#[derive(Serialize, Deserialize)]
pub struct ImportPlans {
    pub files: Vec<Blob>,
    pub by: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Imported {
    /// With the reason, if no model can learn from it.
    New(Option<String>),
    AlreadyStored,
    Refused(String),
}

impl Op for ImportPlans {
    type Reply = Vec<Imported>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::Make
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let settings = ops.settings();
        let (mut outcomes, mut records) = (Vec::new(), BTreeMap::new());
        // Files are written before the lock is taken, so that the node is not kept waiting.
        for Blob(file) in &self.files {
            let reading = rtplan::read(file);
            outcomes.push(match &reading.plan {
                Err(declined)
                    if matches!(
                        declined.code(),
                        "damaged_file" | "over_limit" | "not_a_plan"
                    ) =>
                {
                    Imported::Refused(declined.to_string())
                }
                _ if records.contains_key(&reading.id)
                    || ops.store.get(PLANS, reading.id)?.is_some() =>
                {
                    Imported::AlreadyStored
                }
                plan => {
                    let arrival = Arrival {
                        object: ops.store.objects.put(file)?,
                        sender: None,
                        received_at: now,
                    };
                    records.insert(reading.id, PlanRecord::new(&reading, &arrival));
                    let usable = plan
                        .as_ref()
                        .map_err(ToString::to_string)
                        .and_then(|plan| course(&reading.identity, plan, &settings.clinic));
                    Imported::New(usable.err())
                }
            });
        }
        let mut change = ops.store.change();
        let mut records: Vec<PlanRecord> = records.into_values().collect();
        records.sort_by_key(|record| record.plan_date);
        for record in &mut records {
            if change.get(PLANS, record.id)?.is_none() {
                record.order = ops.store.next_key()?;
                put_plan(&mut change, record)?;
            }
        }
        if !records.is_empty() {
            audit(
                &mut change,
                &signature,
                "imported plans",
                "",
                format!("{} new", records.len()),
            )?;
        }
        ops.commit(change)?;
        Ok(outcomes)
    }
}

/// The plan's machine, or why no model can learn from it.
fn course(
    identity: &crate::domain::plan::Identity,
    plan: &crate::domain::plan::Plan,
    clinic: &Clinic,
) -> Result<String, String> {
    let (_, name) = verdict::single_course(identity, plan, clinic)
        .map_err(|reason| reason.code.replace('_', " "))?;
    clinic
        .machine(name)
        .map(|machine| machine.name.clone())
        .ok_or(format!("the machine {name:?} is not in the settings"))
}

#[derive(Serialize, Deserialize)]
pub struct FetchHistory {
    /// Empty for all.
    pub machines: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Fetched {
    pub history: History,
    /// The settings under which the metrics were computed.
    pub clinic: Clinic,
    pub purpose: Purpose,
}

impl Op for FetchHistory {
    type Reply = Fetched;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    /// Metrics are computed afresh from the stored bytes, so that they follow today's formulas and limits.
    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let clinic = ops.settings().clinic.clone();
        let machines = known_machines(&self.machines, &clinic).map_err(refused)?;
        let (outlook, mut plans) = (ops.outlook()?, Vec::new());
        for entry in ops.store.entries(PLANS, "") {
            let (_, record) = entry?;
            let machine = record
                .machine
                .as_deref()
                .and_then(|name| clinic.machine(name));
            if machines.is_empty() || machine.is_none_or(|machine| machines.contains(&machine.name))
            {
                plans.push((ops.attempts(&outlook, &record)?, record));
            }
        }
        let is_measured = |attempts: &[Attempt]| attempts.iter().any(Attempt::counts);
        let sampling = Sampling::of(
            plans
                .iter()
                .map(|(attempts, record)| (record.selection, is_measured(attempts))),
        );
        let mut history = History::default();
        for (attempts, record) in &plans {
            if is_measured(attempts) {
                match ops.case(
                    record,
                    &results::in_order_made(attempts),
                    sampling.weight(record.selection),
                    &clinic,
                ) {
                    Ok(case) => history.cases.push(case),
                    Err(reason) => *history.left_out.entry(reason).or_default() += 1,
                }
            }
            for result in attempts.iter().filter_map(Attempt::as_voided) {
                history.voids.push(PastVoid {
                    name_in_plan: record.name_in_plan(),
                    result,
                });
            }
            let mut typos = results::unreplaced_failures(attempts);
            typos.retain(|attempt| attempt.is_voided_as(VoidKind::Typo));
            if !typos.is_empty() {
                history
                    .voided_failures
                    .extend(ops.case(record, &typos, 1.0, &clinic).ok());
            }
        }
        history.cases.sort_by_key(|case| (case.date, case.plan));
        Ok(Fetched {
            history,
            clinic,
            purpose: ops.store.installation.purpose,
        })
    }
}

impl Ops {
    fn case(
        &self,
        record: &PlanRecord,
        attempts: &[&Attempt],
        weight: f64,
        clinic: &Clinic,
    ) -> Result<Case, String> {
        let file = self
            .store
            .objects
            .get(record.object)
            .map_err(|_| "the stored file is damaged")?;
        let declined = |declined: crate::domain::plan::Declined| declined.code().replace('_', " ");
        let (identity, plan) = rtplan::read_plan(&file).map_err(declined)?;
        let machine = course(&identity, &plan, clinic)?;
        let metrics = metrics::of_plan(&plan, |beam| clinic.profile_for(beam))
            .map_err(declined)?
            .swap_remove(0);
        let firsts = attempts.iter().enumerate().filter(|(index, attempt)| {
            !attempts[..*index]
                .iter()
                .any(|earlier| earlier.repeats(attempt))
        });
        let rate = |(_, Attempt { measurement, .. }): (usize, &&Attempt)| Rate {
            device: measurement.device.clone(),
            subject: measurement.subject,
            criterion: measurement.criterion,
            gpr: measurement.gpr,
        };
        Ok(Case {
            plan: record.id,
            patient: if identity.has_readable_patient_id() {
                Digest::of(identity.patient_id.as_bytes())
            } else {
                record.lineage
            },
            date: attempts[0].measurement.date,
            entered: attempts[0].entered.place,
            is_always_measured: !plan.setup.never_cleared.is_empty()
                || clinic
                    .always_measure
                    .iter()
                    .any(|rule| rule.applies(&machine, &identity.plan_label, &plan.groups[0])),
            all_were_measured: record.selection.is_of_a_time_without_clearing(),
            machine,
            name_in_plan: record.name_in_plan(),
            setup_traits: plan.setup_traits(),
            beam_kinds: plan.beams().map(|beam| beam.kind()).collect(),
            planning_system: plan.planning_system,
            metrics,
            rates: firsts.map(rate).collect(),
            weight,
        })
    }
}
