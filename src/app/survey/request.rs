//! The request behind `psqa history`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::counts::{CriterionCount, MachineCounts, Measured};
use super::steps::{self, ModelOnMachine, Step};
use super::waiting::{self, WaitingGroup};
use crate::app::base::{App, IfNoStore, Op, Result};
use crate::app::facts::Outlook;
use crate::app::inboxes::{self, InboxStatus, UnusableInInbox};
use crate::domain::clinic::Clinic;
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::Moment;
use crate::learn::model::Level;
use crate::learn::train::needs::Needs;
use crate::store::format::indexes::STOCK;
use crate::store::format::stock::{Heading, PlanCount};

#[derive(Serialize, Deserialize)]
pub struct SurveyHistory;

#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    /// One for each machine and device.
    pub machines: Vec<MachineHistory>,
    /// These two are not among the machines' plans, since no model learns from them.
    pub verification_plans: usize,
    pub unreadable_plans: usize,
    pub waiting: Vec<WaitingGroup>,
    pub inboxes: Vec<InboxStatus>,
    pub unusable_files: Vec<UnusableInInbox>,
    /// Set while no machine is known, from the settings or from a plan.
    pub first_step: Option<Step>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MachineHistory {
    pub machine: MachineName,
    pub in_settings: bool,
    /// None if the machine has no result, no model and no `qa_device`.
    pub device: Option<DeviceName>,
    /// The machine's, measured or not.
    pub plans: usize,
    pub measured_plans: usize,
    pub results: usize,
    pub criteria: Vec<CriterionCount>,
    /// The one that a model would learn from.
    pub level: Level,
    pub needs: Needs,
    pub model: Option<ModelOnMachine>,
    pub step: Step,
}

impl Op for SurveyHistory {
    type Reply = Survey;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let records = &app.store;
        let outlook = Outlook::of(app)?;
        let mut stock = Stock::default();
        for count in records.all(STOCK)? {
            stock.add(count, outlook.clinic());
        }
        stock.add_what_has_no_results(&outlook);
        let waiting = waiting::groups(records, outlook.clinic())?;

        let mut machines = Vec::new();
        for (name, counts) in &stock.machines {
            let history = |device| machine_history(&outlook, name, counts, device, &waiting, now);
            if counts.devices.is_empty() {
                machines.push(history(None));
            }
            machines.extend(counts.devices.keys().map(Some).map(history));
        }

        let settings = &outlook.settings;
        let first_step = if waiting.is_empty() {
            Step::AddMachine
        } else {
            steps::to_gather_more(&Vec::from_iter(&waiting))
        };
        Ok(Survey {
            first_step: machines.is_empty().then_some(first_step),
            machines,
            verification_plans: stock.verification_plans,
            unreadable_plans: stock.unreadable_plans,
            waiting,
            inboxes: inboxes::statuses(records, &settings.inboxes)?,
            unusable_files: inboxes::unusable_files(records, &settings.inboxes)?,
        })
    }
}

/// What the store has counted.
#[derive(Default)]
struct Stock {
    /// By the settings' name, or else by that in the plans.
    machines: BTreeMap<MachineName, MachineCounts>,
    verification_plans: usize,
    unreadable_plans: usize,
}

impl Stock {
    fn add(&mut self, count: PlanCount, clinic: &Clinic) {
        let plans = count.plans;
        match count.heading {
            Heading::Verification => self.verification_plans += plans,
            Heading::Unreadable => self.unreadable_plans += plans,
            Heading::OnMachine(machine) => self.machine(&machine, clinic).plans += plans,
            Heading::Measured {
                machine,
                device,
                results,
                kinds,
            } => {
                let measured = self.machine(&machine, clinic).on(device);
                measured.results += plans * results;
                measured.plans_by_kinds.push((kinds, plans));
            }
            Heading::WorstRate {
                machine,
                device,
                kind,
                gpr,
            } => {
                let measured = self.machine(&machine, clinic).on(device);
                measured.plans_by_worst_rate.push((kind, gpr, plans));
            }
        }
    }

    fn machine(&mut self, name_in_plan: &MachineName, clinic: &Clinic) -> &mut MachineCounts {
        let name = clinic.machine_name(name_in_plan);
        self.machines.entry(name.clone()).or_default()
    }

    /// Every machine of the settings is listed, with its own device and those of its models.
    fn add_what_has_no_results(&mut self, outlook: &Outlook) {
        for machine in &outlook.clinic().machines {
            let scopes = outlook.models.iter().map(|model| &model.record.scope);
            let of_models = scopes
                .filter(|scope| scope.machine(&machine.name).is_some())
                .map(|scope| &scope.device);
            let counts = self.machines.entry(machine.name.clone()).or_default();
            for device in of_models.chain(&machine.qa_device) {
                counts.devices.entry(device.clone()).or_default();
            }
        }
    }
}

fn machine_history(
    outlook: &Outlook,
    machine: &MachineName,
    counts: &MachineCounts,
    device: Option<&DeviceName>,
    waiting: &[WaitingGroup],
    now: Moment,
) -> MachineHistory {
    let nothing = Measured::default();
    let measured = device.map_or(&nothing, |device| &counts.devices[device]);
    let counted = measured.count(machine, outlook.clinic());
    let model = device.and_then(|device| ModelOnMachine::furthest(outlook, machine, device, now));

    let may_be_its_own = |group: &&WaitingGroup| {
        group.device.is_empty() || device.is_none_or(|device| *device == group.device)
    };
    let waiting: Vec<&WaitingGroup> = waiting.iter().filter(may_be_its_own).collect();
    let in_settings = outlook.clinic().machine(machine).is_some();
    let step = if in_settings {
        steps::next(&counted, model.as_ref(), &waiting)
    } else {
        Step::AddMachine
    };

    MachineHistory {
        machine: machine.clone(),
        in_settings,
        device: device.cloned(),
        plans: counts.plans,
        measured_plans: measured.plans_with(|_| true),
        results: measured.results,
        criteria: counted.criteria,
        level: counted.level,
        needs: counted.needs,
        model,
        step,
    }
}
