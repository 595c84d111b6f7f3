//! A person stops a model: by hand, or by recording an upgrade or repair.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, audit, checking, refused, sign_with_reason};
use crate::domain::clinic::MachineName;
use crate::domain::gamma::device_key;
use crate::domain::time::Moment;
use crate::qa::clearance::{Act, Changed, Stage, Stop};
use crate::store::{MEASUREMENTS, MODELS, ModelRecord};

#[derive(Default, Serialize, Deserialize)]
pub struct Suspend {
    pub id: String,
    /// All, if none is named.
    pub machines: Vec<String>,
    pub by: String,
    pub why: String,
}

impl Op for Suspend {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = ops.store.change();
        let record = ops.model_record(&self.id)?;
        let mut machines = vec![None];
        if !self.machines.is_empty() {
            let mut facts = ops.facts(record.id)?;
            let dossiers = facts.dossiers();
            let chosen = checking::choose(&dossiers, &self.machines, &ops.settings().clinic)?;
            machines = chosen
                .iter()
                .map(|dossier| Some(dossier.name.clone()))
                .collect();
        }
        ops.check_is_not_replaced(&record, &machines)?;
        for machine in machines {
            let detail = machine
                .as_ref()
                .map(|name| format!("on {name}"))
                .unwrap_or_default();
            audit(&mut change, &signature, "suspended", record.id, detail)?;
            ops.decide(
                &mut change,
                Some(record.id),
                &signature,
                Act::Suspended {
                    machine,
                    stop: Stop::ByHand,
                },
            )?;
        }
        ops.commit(change)?;
        let news = ops.review_models(now)?;
        // A model that is not in use raises no alert.
        Ok(if news.is_empty() {
            vec![format!("Model {} is suspended.", record.id.short())]
        } else {
            news
        })
    }
}

/// An upgrade or repair. It holds for retired models too, and for those that are trained later.
#[derive(Default, Serialize, Deserialize)]
pub struct RecordEvent {
    pub machines: Vec<String>,
    pub device: Option<String>,
    pub planning_system: Option<String>,
    pub by: String,
    pub why: String,
}

impl Op for RecordEvent {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        // A misspelt name would stop nothing, so each must be known.
        let mut changes = Vec::new();
        for name in &self.machines {
            changes.push(ops.changed_machine(name)?);
        }
        changes.extend(
            self.device
                .map(|name| ops.changed_device(&name))
                .transpose()?,
        );
        changes.extend(
            self.planning_system
                .map(|name| ops.changed_planning_system(&name))
                .transpose()?,
        );
        if changes.is_empty() {
            return Err(refused(
                "name the machine, the QA device or the planning system that changed",
            ));
        }
        let (mut change, mut said) = (ops.store.change(), Vec::new());
        for changed in changes {
            audit(&mut change, &signature, "event", &changed, "")?;
            let (models, mut holds_a_model) = (ops.store.all(MODELS, "")?, false);
            for record in &models {
                let names: Vec<MachineName> = record
                    .scope
                    .machine_names()
                    .iter()
                    .map(|name| MachineName::new(name))
                    .collect();
                if changed.concerns(&record.scope, &names) {
                    audit(
                        &mut change,
                        &signature,
                        "suspended",
                        record.id,
                        format!("by an event for {changed}"),
                    )?;
                    holds_a_model = true;
                }
            }
            said.push(format!(
                "The event is recorded for {changed}. Only plans that are sent from now on count as evidence there."
            ));
            if !models.is_empty() && !holds_a_model {
                said.push(format!(
                    "Warning: no model knows {changed}, so this stops none. If it has had another name, add that to its aliases and record the event again."
                ));
            }
            ops.decide(&mut change, None, &signature, Act::Event(changed))?;
        }
        ops.commit(change)?;
        said.extend(ops.review_models(now)?);
        Ok(said)
    }
}

impl Ops {
    /// Whoever suspends a model means to stop the clearing, and may not know that a colleague has just replaced it.
    fn check_is_not_replaced(
        &self,
        record: &ModelRecord,
        named: &[Option<MachineName>],
    ) -> Result<()> {
        let outlook = self.outlook()?;
        let is_named = |name: &MachineName| {
            named.iter().all(Option::is_none) || named.contains(&Some(name.clone()))
        };
        let machines: Vec<_> = outlook
            .summary_of(record)?
            .machines
            .iter()
            .filter(|own| is_named(&own.name))
            .collect();
        if machines
            .iter()
            .any(|machine| machine.stage != Stage::Retired)
        {
            return Ok(());
        }
        for (other, summary) in &outlook.models {
            let is_live_on = |name| {
                summary
                    .machine(name)
                    .is_some_and(|machine| machine.stage == Stage::Live)
            };
            if let Some(machine) = machines.iter().find(|machine| is_live_on(&machine.name)) {
                return Err(refused(format!(
                    "model {} is retired on {}, where model {} is live. Suspend that one, or record an event",
                    record.id.short(),
                    machine.name,
                    other.id.short()
                )));
            }
        }
        Ok(())
    }

    fn changed_machine(&self, name: &str) -> Result<Changed> {
        let settings = self.settings();
        let Some(machine) = settings.clinic.machine(name.trim()) else {
            let known = settings
                .clinic
                .machines
                .iter()
                .map(|machine| machine.name.clone());
            return Err(refused(format!(
                "the machine {name:?} is not under [[machines]], which has {}",
                list(known)
            )));
        };
        Ok(Changed::Machine(
            machine.names().map(|name| MachineName::new(name)).collect(),
        ))
    }

    fn changed_device(&self, name: &str) -> Result<Changed> {
        let mut known: BTreeSet<String> = self
            .store
            .all(MODELS, "")?
            .into_iter()
            .map(|record| record.scope.device)
            .collect();
        known.extend(
            self.settings()
                .clinic
                .machines
                .iter()
                .filter_map(|machine| machine.qa_device.clone()),
        );
        let is_named = |device: &&String| device_key(device) == device_key(name);
        // With a model in the store, a device that only a result names is most likely a typing error.
        if known.is_empty() {
            for entry in self.store.entries(MEASUREMENTS, "") {
                known.insert(entry?.1.measurement.device);
            }
        }
        match known.iter().find(is_named) {
            Some(device) => Ok(Changed::QaDevice(device.clone())),
            None => Err(refused(format!(
                "no model is for the QA device {name:?}; the known devices are {}",
                list(known)
            ))),
        }
    }

    /// With or without its version, as `models show` gives it.
    fn changed_planning_system(&self, name: &str) -> Result<Changed> {
        let models = self.store.all(MODELS, "")?;
        let systems: BTreeSet<_> = models
            .iter()
            .flat_map(|record| &record.scope.planning_systems)
            .collect();
        let without_version = name
            .trim()
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        for system in &systems {
            if [name, without_version]
                .iter()
                .any(|name| device_key(name) == device_key(&system.name))
            {
                return Ok(Changed::PlanningSystem(system.name.clone()));
            }
        }
        if systems.is_empty() && !name.trim().is_empty() {
            return Ok(Changed::PlanningSystem(name.trim().into()));
        }
        let known: BTreeSet<String> = systems.iter().map(|system| system.name.clone()).collect();
        Err(refused(format!(
            "no model is for the planning system {name:?}; the plans name theirs {}",
            list(known)
        )))
    }
}

fn list(names: impl IntoIterator<Item = String>) -> String {
    let quoted: Vec<String> = names.into_iter().map(|name| format!("{name:?}")).collect();
    if quoted.is_empty() {
        "none".into()
    } else {
        quoted.join(", ")
    }
}
