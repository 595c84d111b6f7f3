//! A person stops a model: by hand, or by recording an upgrade or repair.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::checking;
use crate::app::base::{App, News, Op, Refusal, Result, audit, find_model, sign_with_reason};
use crate::app::consequences::review_models;
use crate::app::facts::{ModelFacts, Outlook, StoredModel};
use crate::app::reporting::decide;
use crate::domain::clinic::Clinic;
use crate::domain::names::{DeviceName, MachineName, is_same_product};
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Act, Changed, Signature, Stage, Stop};
use crate::qa::routine::is_predicting;
use crate::store::format::{MEASUREMENTS, MODELS, ModelRecord};
use crate::store::{Change, Records};

#[derive(Default, Serialize, Deserialize)]
pub struct Suspend {
    pub id: String,
    /// All, if none is named.
    pub machines: Vec<MachineName>,
    pub by: String,
    pub why: String,
}

impl Op for Suspend {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let record = find_model(&app.store, &self.id)?;
        let outlook = Outlook::of(app)?;
        let mut machines = Vec::new();
        if !self.machines.is_empty() {
            let mut facts = ModelFacts::load(app, record.id)?;
            let dossiers = facts.take_dossiers();
            for dossier in checking::choose(&dossiers, &self.machines, outlook.clinic())? {
                machines.push(dossier.name.clone());
            }
        }
        check_is_not_replaced(&outlook, &record, &machines)?;

        let mut suspend = |machine: Option<MachineName>| {
            let detail = machine
                .as_ref()
                .map(|name| format!("on {name}"))
                .unwrap_or_default();
            audit(&mut change, &signature, "suspended", record.id, detail)?;
            decide(
                &mut change,
                Some(record.id),
                &signature,
                Act::Suspended {
                    machine,
                    stop: Stop::ByHand,
                },
            )
        };
        if machines.is_empty() {
            suspend(None)?;
        }
        for machine in machines {
            suspend(Some(machine))?;
        }
        app.commit(change)?;

        let mut news = review_models(app, now)?;
        // A model that is not in use raises no alert.
        if news.is_empty() {
            news.push(News::Suspended(record.id));
        }
        Ok(news)
    }
}

/// Whoever suspends a model means to stop the clearing, and may not know that a colleague has just
/// replaced it. `named` is empty for all machines.
fn check_is_not_replaced(
    outlook: &Outlook,
    record: &ModelRecord,
    named: &[MachineName],
) -> Result<()> {
    let mut retired_on = Vec::new();
    for machine in &outlook.summary_of(record)?.machines {
        if !named.is_empty() && !named.contains(&machine.name) {
            continue;
        }
        if machine.stage != Stage::Retired {
            return Ok(());
        }
        retired_on.push(&machine.name);
    }
    for other in &outlook.models {
        for &machine in &retired_on {
            if other.stage_on(machine) == Some(Stage::Live) {
                return Err(Refusal::Replaced {
                    model: record.id,
                    machine: machine.clone(),
                    by: other.record.id,
                }
                .into());
            }
        }
    }
    Ok(())
}

/// An upgrade or repair. It holds for retired models too, and for those that are trained later.
#[derive(Default, Serialize, Deserialize)]
pub struct RecordEvent {
    pub machines: Vec<MachineName>,
    pub device: Option<DeviceName>,
    pub planning_system: Option<String>,
    pub by: String,
    pub why: String,
}

impl Op for RecordEvent {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let events = self.changes(app)?;

        let mut change = app.store.change();
        let mut news = Vec::new();
        for changed in events {
            news.extend(record_event(&mut change, changed, &signature)?);
        }
        app.commit(change)?;
        news.extend(review_models(app, now)?);
        Ok(news)
    }
}

impl RecordEvent {
    /// Each model that predicts on a machine now, and that the event would suspend there. It is
    /// refused as the event itself would be.
    pub fn would_suspend(&self, app: &App, now: Moment) -> Result<Vec<(ModelId, MachineName)>> {
        sign_with_reason(&self.by, &self.why, now)?;
        let events = self.changes(app)?;
        let outlook = Outlook::of(app)?;
        let mut suspended = Vec::new();
        for StoredModel { record, summary } in &outlook.models {
            for standing in outlook.standings(summary, now) {
                let in_settings = outlook.clinic().machine_name(&standing.machine);
                let names = [standing.machine.clone(), in_settings.clone()];
                let concerns = |changed: &Changed| changed.concerns(&record.scope, &names);
                if is_predicting(&standing) && events.iter().any(concerns) {
                    suspended.push((record.id, standing.machine));
                }
            }
        }
        Ok(suspended)
    }

    fn changes(&self, app: &App) -> Result<Vec<Changed>> {
        let clinic = &app.settings().clinic;
        // A misspelt name would stop nothing, so each must be known.
        let mut events = Vec::new();
        for name in &self.machines {
            events.push(changed_machine(clinic, name)?);
        }
        if let Some(name) = &self.device {
            events.push(changed_device(&app.store, clinic, name)?);
        }
        if let Some(name) = &self.planning_system {
            events.push(changed_planning_system(&app.store, name)?);
        }
        if events.is_empty() {
            return Err(Refusal::NothingChanged.into());
        }
        Ok(events)
    }
}

fn record_event(change: &mut Change, changed: Changed, signature: &Signature) -> Result<Vec<News>> {
    audit(change, signature, "event", &changed, "")?;
    let models = change.committed().all(MODELS)?;
    let mut stops_a_model = false;
    for record in &models {
        let names = record.scope.machine_names();

        if changed.concerns(&record.scope, &names) {
            audit(
                change,
                signature,
                "suspended",
                record.id,
                format!("by an event for {changed}"),
            )?;
            stops_a_model = true;
        }
    }
    let mut news = vec![News::EventRecorded(changed.clone())];
    if !models.is_empty() && !stops_a_model {
        news.push(News::EventStopsNoModel(changed.clone()));
    }
    decide(change, None, signature, Act::Event(changed))?;
    Ok(news)
}

/// The machine under all of its names.
fn changed_machine(clinic: &Clinic, name: &MachineName) -> Result<Changed> {
    match clinic.machine(&name.as_str().trim().into()) {
        Some(machine) => Ok(Changed::Machine(machine.names().cloned().collect())),
        None => {
            let known = clinic
                .machines
                .iter()
                .map(|machine| machine.name.to_string())
                .collect();
            Err(Refusal::UnknownMachine {
                name: name.to_string(),
                known,
            }
            .into())
        }
    }
}

fn changed_device(records: &Records, clinic: &Clinic, name: &DeviceName) -> Result<Changed> {
    let mut known = Vec::new();
    for model in records.all(MODELS)? {
        known.push(model.scope.device);
    }
    for machine in &clinic.machines {
        known.extend(machine.qa_device.clone());
    }
    // Once a device is known, another that only a result names is most likely a typing error.
    if known.is_empty() {
        for entry in records.entries(MEASUREMENTS) {
            known.push(entry?.1.measurement.device);
        }
    }
    // Each spelling is listed.
    known.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    known.dedup_by(|a, b| a.as_str() == b.as_str());
    match known.iter().find(|device| *device == name) {
        Some(device) => Ok(Changed::QaDevice(device.clone())),
        None => Err(Refusal::UnknownDevice {
            name: name.to_string(),
            known: known.iter().map(DeviceName::to_string).collect(),
        }
        .into()),
    }
}

/// `name` may end in a version, as it does in `models show`.
fn changed_planning_system(records: &Records, name: &str) -> Result<Changed> {
    let mut known = BTreeSet::new();
    for model in records.all(MODELS)? {
        known.extend(
            model
                .scope
                .planning_systems
                .into_iter()
                .map(|system| system.name),
        );
    }
    let without_version = name
        .trim()
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    for system in &known {
        if is_same_product(system, name) || is_same_product(system, without_version) {
            return Ok(Changed::PlanningSystem(system.clone()));
        }
    }
    if known.is_empty() && !name.trim().is_empty() {
        return Ok(Changed::PlanningSystem(name.trim().into()));
    }
    Err(Refusal::UnknownPlanningSystem {
        name: name.into(),
        known: known.into_iter().collect(),
    }
    .into())
}
