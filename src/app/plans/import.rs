//! Importing past plans, to learn from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::app::base::{App, Blob, IfNoStore, Op, Result, audit, sign};
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::plan::{Declined, Identity, Plan, Reading};
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::qa::verdict;
use crate::store::format::{Arrival, PLANS, PlanRecord};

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
    /// One for each file.
    type Reply = Vec<Imported>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::Make
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let settings = app.settings();

        // The files are written before the change is opened, so that the node is not kept waiting.
        let mut outcomes = Vec::new();
        let mut new_plans = BTreeMap::new();
        for Blob(file) in &self.files {
            let reading = rtplan::read(file);
            if let Err(
                why @ (Declined::Damaged(_) | Declined::OverLimit { .. } | Declined::NotAPlan),
            ) = &reading.plan
            {
                outcomes.push(Imported::Refused(why.to_string()));
            } else if new_plans.contains_key(&reading.id)
                || app.store.get(PLANS, reading.id)?.is_some()
            {
                outcomes.push(Imported::AlreadyStored);
            } else {
                let arrival = Arrival {
                    object: app.store.objects.put(file)?,
                    sender: None,
                    received_at: now,
                };
                new_plans.insert(reading.id, PlanRecord::new(&reading, &arrival));
                outcomes.push(Imported::New(why_unusable(&reading, &settings.clinic)));
            }
        }

        let mut new_plans: Vec<PlanRecord> = new_plans.into_values().collect();
        new_plans.sort_by_key(|record| record.plan_date);
        let mut change = app.store.change();
        for record in &mut new_plans {
            if change.get(PLANS, record.id)?.is_none() {
                record.order = app.store.next_place()?.to_string();
                change.put_plan(record)?;
            }
        }
        if !new_plans.is_empty() {
            let detail = format!("{} new", new_plans.len());
            audit(&mut change, &signature, "imported plans", "", detail)?;
        }
        app.commit(change)?;
        Ok(outcomes)
    }
}

fn why_unusable(reading: &Reading, clinic: &Clinic) -> Option<String> {
    match &reading.plan {
        Ok(plan) => machine_to_learn_for(&reading.identity, plan, clinic).err(),
        Err(declined) => Some(declined.to_string()),
    }
}

/// The settings' name for the plan's machine, or why no model can learn from the plan.
pub fn machine_to_learn_for(
    identity: &Identity,
    plan: &Plan,
    clinic: &Clinic,
) -> Result<MachineName, String> {
    let (_, name) =
        verdict::single_course(identity, plan, clinic).map_err(|reason| reason.code.in_words())?;
    match clinic.machine(name) {
        Some(machine) => Ok(machine.name.clone()),
        None => Err(format!("the machine {name:?} is not in the settings")),
    }
}
