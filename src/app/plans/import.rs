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
use crate::store::Change;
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
        let _adding = app.store.adding_files();
        let mut outcomes = Vec::new();
        let mut new_plans = BTreeMap::new();
        for Blob(file) in &self.files {
            let reading = rtplan::read(file);
            if let Some(why) = why_unreadable(&reading) {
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
                new_plans.insert(reading.id, PlanRecord::for_history(&reading, &arrival));
                outcomes.push(Imported::New(why_unusable(&reading, &settings.clinic)));
            }
        }

        let count = new_plans.len();
        let mut change = app.store.change();
        add_to_history(&mut change, new_plans.into_values().collect())?;
        if count > 0 {
            let detail = format!("{count} new");
            audit(&mut change, &signature, "imported plans", "", detail)?;
        }
        app.commit(change)?;
        Ok(outcomes)
    }
}

/// None if the file can be kept as history.
pub fn why_unreadable(reading: &Reading) -> Option<&Declined> {
    match &reading.plan {
        Err(why @ (Declined::Damaged(_) | Declined::OverLimit { .. } | Declined::NotAPlan)) => {
            Some(why)
        }
        _ => None,
    }
}

/// Stores the records in the order of the plans' dates. A plan that is stored already stays as it
/// is.
pub fn add_to_history(change: &mut Change, mut plans: Vec<PlanRecord>) -> Result<()> {
    plans.sort_by_key(|record| record.plan_date);
    for mut record in plans {
        if change.get(PLANS, record.id)?.is_none() {
            record.order = change.committed().next_place()?.to_string();
            change.put_plan(&record)?;
        }
    }
    Ok(())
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
    let (_, name) = verdict::only_group_and_machine(identity, plan, clinic)
        .map_err(|reason| reason.code.in_words())?;
    match clinic.machine(name) {
        Some(machine) => Ok(machine.name.clone()),
        None => Err(format!("the machine {name:?} is not in the settings")),
    }
}
