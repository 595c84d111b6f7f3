//! What the node has met, and the settings lack: refused workstations, and plans' machines.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::changing::ChangeSettings;
use super::edit::{Action, Edit, entries};
use crate::app::base::refusals::settings::SettingsRefusal;
use crate::app::base::{App, Op, Result};
use crate::app::facts::stored_plan;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::plan::ProfileName;
use crate::domain::time::Moment;
use crate::store::format::PlanRecord;
use crate::store::{Records, search};
use crate::system::settings::editing::{Entry, Section, Value};

/// Lets in a workstation that was refused, from the one address that it called from.
#[derive(Serialize, Deserialize)]
pub struct LetIn {
    pub ae_title: String,
    pub address: IpAddr,
    pub by: String,
}

impl Op for LetIn {
    type Reply = ();

    fn run(self, app: &App, now: Moment) -> Result<()> {
        if !app.recent().lacks_sender(&self.ae_title, self.address) {
            return Err(SettingsRefusal::NotRefused.into());
        }
        let senders = entries(&app.settings(), Section::Senders)?;
        let has_title = |sender: &Entry| sender.text("ae_title").trim() == self.ae_title;
        let action = match senders.into_iter().find(has_title) {
            Some(known) => {
                let mut from = known.get("from").map(Value::items).unwrap_or_default();
                from.push(self.address.to_string());
                Action::Replace(known.id(), known.with("from", Value::List(from)))
            }
            None => Action::Add(
                Entry::default()
                    .with("ae_title", Value::text(&self.ae_title))
                    .with("from", Value::List(vec![self.address.to_string()])),
            ),
        };
        let section = Section::Senders;
        ChangeSettings::new(Edit { section, action }, self.by).run(app, now)?;
        Ok(())
    }
}

/// A machine that plans name, and the settings do not.
pub struct UnlistedMachine {
    pub name: MachineName,
    pub newest_plan: PlanRecord,
    /// What that plan's beams suggest. None if it cannot be read.
    pub profile: Option<ProfileName>,
}

pub fn unlisted_machines(records: &Records, clinic: &Clinic) -> Result<Vec<UnlistedMachine>> {
    let mut machines = Vec::new();
    for newest_plan in search::newest_plan_of_each_machine(records)? {
        let name = newest_plan.name_in_plan();
        if name.is_empty() || clinic.machine(&name).is_some() {
            continue;
        }
        let plan = stored_plan(records, &newest_plan).ok().flatten();
        let beam = plan
            .as_ref()
            .and_then(|plan| plan.groups.first()?.beams.first());
        machines.push(UnlistedMachine {
            name,
            profile: beam.map(ProfileName::matching),
            newest_plan,
        });
    }
    Ok(machines)
}
