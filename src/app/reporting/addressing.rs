//! Which destinations get a report, and what becomes of the reports that it supersedes.

use std::collections::BTreeMap;

use super::{corrections, queue};
use crate::app::alerts::catalogue::{self, Obstacle};
use crate::app::alerts::raise;
use crate::app::base::Result;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::report::Issue;
use crate::qa::verdict::{Assessment, Verdict};
use crate::store::format::{
    Delivery, DeliveryState, Form, HeldAllClear, MOVED_DESTINATIONS, Report,
};
use crate::store::{Change, Records};
use crate::system::settings::{Format, Settings};

/// What a new report takes over from those that it supersedes.
#[derive(Default)]
pub struct Succession {
    pub predecessors: Vec<Issue>,
    /// By the destination's name.
    recipients: BTreeMap<String, Recipient>,
}

/// A destination for which a superseded report was queued.
#[derive(Default)]
struct Recipient {
    forms: BTreeMap<Format, Form>,
    was_waiting: bool,
    all_clear: Option<HeldAllClear>,
}

impl Succession {
    /// Notes that the new report will replace `previous`. A replan can replace two plans' reports.
    pub fn supersede(
        &mut self,
        change: &mut Change,
        settings: &Settings,
        plan: PlanId,
        previous: &Report,
        now: Moment,
    ) -> Result<()> {
        let records = change.committed();
        let deliveries = records.deliveries_of(plan, previous)?;
        self.predecessors.push(previous.issue.clone());
        // A destination that never got the previous report still holds the one before it.
        if deliveries
            .iter()
            .any(|delivery| delivery.state != DeliveryState::Delivered)
        {
            self.predecessors
                .extend(previous.predecessors.iter().cloned());
        }

        for delivery in deliveries {
            let name = present_name(records, settings, &delivery.destination)?;
            let recipient = self.recipients.entry(name).or_default();
            recipient.forms.insert(delivery.format, delivery.form);
            recipient.was_waiting |= delivery.state == DeliveryState::Pending;
            if recipient.all_clear.is_none() {
                recipient.all_clear = corrections::all_clear_left_by(&delivery, previous.verdict);
            }
            // An all-clear that no longer holds must not go out, even if its correction would
            // follow.
            if previous.verdict == Verdict::LowRisk && delivery.state != DeliveryState::Delivered {
                queue::withdraw(change, delivery, queue::SUPERSEDED, now)?;
            }
        }
        Ok(())
    }

    /// The report goes to the destinations that want it, and wherever its predecessors went.
    pub fn queue_new_report(
        &self,
        change: &mut Change,
        settings: &Settings,
        assessment: &Assessment,
        report: &Report,
        now: Moment,
    ) -> Result<()> {
        let plan = assessment.id;
        // Without a patient id it could be misfiled, so it goes nowhere.
        if !assessment.identity.has_readable_patient_id() {
            return self.alert_on_all_clears_left(change, plan, report, now);
        }
        for destination in &settings.destinations {
            let recipient = self.recipients.get(&destination.name);
            if recipient.is_none()
                && !destination.wants(assessment.machine.as_ref(), report.verdict)
            {
                continue;
            }
            let all_clear = recipient.and_then(|recipient| recipient.all_clear.clone());
            for &format in &destination.formats {
                let form = Form::of(format, &destination.route);
                queue::enqueue(
                    change,
                    Delivery::new(
                        plan,
                        report,
                        &destination.name,
                        form,
                        all_clear.clone(),
                        now,
                    ),
                )?;
            }
        }
        self.queue_for_removed_destinations(change, settings, plan, report, now)
    }

    fn alert_on_all_clears_left(
        &self,
        change: &mut Change,
        plan: PlanId,
        report: &Report,
        now: Moment,
    ) -> Result<()> {
        for (name, recipient) in &self.recipients {
            if recipient.all_clear.is_some() {
                let alert = catalogue::correction_undelivered(
                    plan,
                    report.issue.uuid,
                    name,
                    Obstacle::NoPatientId,
                    now,
                );
                raise(change, alert)?;
            }
        }
        Ok(())
    }

    /// What is owed to a destination that has left the settings waits until it returns, or until
    /// its queue is moved or dropped.
    fn queue_for_removed_destinations(
        &self,
        change: &mut Change,
        settings: &Settings,
        plan: PlanId,
        report: &Report,
        now: Moment,
    ) -> Result<()> {
        for (name, recipient) in &self.recipients {
            let is_owed = recipient.was_waiting || recipient.all_clear.is_some();
            if !is_owed || settings.destination(name).is_some() {
                continue;
            }
            for &form in recipient.forms.values() {
                let delivery =
                    Delivery::new(plan, report, name, form, recipient.all_clear.clone(), now);
                corrections::alert(change, &delivery, Obstacle::Removed, now)?;
                queue::enqueue(change, delivery)?;
            }
        }
        Ok(())
    }
}

/// The destination that now stands for this one: itself, unless its queue was moved.
pub fn present_name(records: &Records, settings: &Settings, destination: &str) -> Result<String> {
    let name = destination.to_string();
    if settings.destination(destination).is_some() {
        return Ok(name);
    }
    Ok(records.get(MOVED_DESTINATIONS, &name)?.unwrap_or(name))
}
