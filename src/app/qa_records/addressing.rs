//! Which destinations get a signed record or a notice, and what becomes of the earlier ones.

use std::collections::BTreeMap;

use crate::app::base::Result;
use crate::app::reporting::{present_name, queue};
use crate::domain::plan::{Identity, PlanId};
use crate::domain::time::Moment;
use crate::store::format::qa_records::IssuedRecord;
use crate::store::format::{DELIVERIES, Delivery, DeliveryState, Form, HeldAllClear, PlanRecord};
use crate::store::{Change, Records};
use crate::system::settings::{Destination, Format, Settings};

/// What a destination has of a plan's signed records, or may have, with nothing to take it back.
#[derive(Default)]
struct Holding(BTreeMap<Format, Delivery>);

impl Holding {
    fn forms(&self) -> Vec<Form> {
        self.0.values().map(|delivery| delivery.form).collect()
    }

    fn all_clear(&self) -> Option<HeldAllClear> {
        let delivery = self.0.values().next()?;
        Some(HeldAllClear {
            route: delivery.route.clone(),
        })
    }
}

/// One for each destination and format, whatever has become of it.
pub fn deliveries_of_record(
    records: &Records,
    plan: PlanId,
    issued: &IssuedRecord,
) -> Result<Vec<Delivery>> {
    let start = format!("{plan}/{}/", issued.issue.uuid);
    let entries = records.entries_starting_with(DELIVERIES, &start);
    entries.map(|entry| Ok(entry?.1)).collect()
}

/// A signed record goes to the destinations that ask for records. Both it and a notice go to every
/// destination that holds an earlier record, whatever the settings say by now.
pub(super) fn queue_record(
    change: &mut Change,
    settings: &Settings,
    plan: &PlanRecord,
    earlier: &[IssuedRecord],
    new: &IssuedRecord,
) -> Result<()> {
    let now = new.issue.at;
    let mut recipients = withdraw_earlier(change, settings, plan, earlier, now)?;
    for destination in &settings.destinations {
        if !new.is_notice() && asks_for_record(destination, settings, plan) {
            recipients.entry(destination.name.clone()).or_default();
        }
    }

    for (name, holding) in recipients {
        // What is owed to a destination that has left the settings waits for it, with an alert.
        let destination = settings.destination(&name);
        for form in destination.map_or_else(|| holding.forms(), forms_of) {
            let held = holding.all_clear();
            let delivery = Delivery::of_record(plan.id, new.issue.uuid, &name, form, held, now);
            queue::enqueue(change, delivery)?;
        }
    }
    Ok(())
}

/// Takes the earlier records and notices out of every queue. Gives the destinations that still
/// hold a record, by name.
fn withdraw_earlier(
    change: &mut Change,
    settings: &Settings,
    plan: &PlanRecord,
    earlier: &[IssuedRecord],
    now: Moment,
) -> Result<BTreeMap<String, Holding>> {
    let records = change.committed();
    let mut holdings: BTreeMap<String, Holding> = BTreeMap::new();
    for issued in earlier {
        for delivery in deliveries_of_record(records, plan.id, issued)? {
            let name = present_name(records, settings, &delivery.destination)?;
            let Holding(held) = holdings.entry(name).or_default();
            let is_delivered = delivery.state == DeliveryState::Delivered;
            if !issued.is_notice() && delivery.may_have_arrived() {
                held.insert(delivery.format, delivery.clone());
            } else if issued.is_notice() && is_delivered {
                held.remove(&delivery.format);
            }
            if !is_delivered && !delivery.withdrawn {
                queue::withdraw(change, delivery, queue::SUPERSEDED, now)?;
            }
        }
    }
    holdings.retain(|_, Holding(held)| !held.is_empty());
    Ok(holdings)
}

fn forms_of(destination: &Destination) -> Vec<Form> {
    let form = |&format: &Format| Form::of(format, &destination.route);
    destination.formats.iter().map(form).collect()
}

/// Without a patient id a record could be misfiled, so no destination gets it.
pub fn asks_for_record(destination: &Destination, settings: &Settings, plan: &PlanRecord) -> bool {
    let identity = Identity {
        patient_id: plan.patient_id.clone(),
        ..Identity::default()
    };
    let machine = plan.machine.as_ref();
    let machine = machine.map(|name| settings.clinic.machine_name(name));
    identity.has_readable_patient_id() && destination.wants_records_of(machine)
}
