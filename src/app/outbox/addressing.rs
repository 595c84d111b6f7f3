//! Which destinations get a report, and what becomes of the reports that it supersedes.

use std::collections::BTreeMap;

use super::corrections::{self, all_clear_left_by};
use super::order::{SUPERSEDED, withdraw};
use crate::app::{Ops, Result};
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::report::Issue;
use crate::qa::verdict::{Assessment, Verdict};
use crate::store::{
    Change, Delivery, DeliveryState, Form, HeldAllClear, MOVED_DESTINATIONS, Report,
};
use crate::system::settings::Format;

/// What a new report takes over from those that it supersedes.
#[derive(Default)]
pub(in crate::app) struct Succession {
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

impl Ops {
    /// Notes that a new report will replace `previous`. A replan can replace the reports of two plans.
    pub(in crate::app) fn supersede(
        &self,
        change: &mut Change,
        plan: PlanId,
        previous: &Report,
        succession: &mut Succession,
        now: Moment,
    ) -> Result<()> {
        let deliveries = self.deliveries_of(plan, previous)?;
        succession.predecessors.push(previous.issue.clone());
        // A destination that never got the previous report still holds the one before it.
        if deliveries
            .iter()
            .any(|delivery| delivery.state != DeliveryState::Delivered)
        {
            succession
                .predecessors
                .extend(previous.predecessors.iter().cloned());
        }
        for delivery in deliveries {
            let recipient = succession
                .recipients
                .entry(self.present_name(&delivery.destination)?)
                .or_default();
            recipient.forms.insert(delivery.format, delivery.form);
            recipient.was_waiting |= delivery.state == DeliveryState::Pending;
            if recipient.all_clear.is_none() {
                recipient.all_clear = all_clear_left_by(&delivery, previous.verdict);
            }
            // An all-clear that no longer holds must not go out, even if its correction would follow.
            if previous.verdict == Verdict::LowRisk && delivery.state != DeliveryState::Delivered {
                withdraw(change, delivery, SUPERSEDED, now)?;
            }
        }
        Ok(())
    }

    /// It goes to the destinations that want it, and wherever the reports that it supersedes went.
    pub(in crate::app) fn queue_new_report(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        report: &Report,
        succession: &Succession,
        now: Moment,
    ) -> Result<()> {
        if !assessment.identity.has_readable_patient_id() {
            for (name, recipient) in &succession.recipients {
                if recipient.all_clear.is_some() {
                    corrections::alert_without_patient_id(
                        change,
                        assessment.id,
                        report,
                        name,
                        now,
                    )?;
                }
            }
            return Ok(());
        }
        let settings = self.settings();
        for destination in &settings.destinations {
            let recipient = succession.recipients.get(&destination.name);
            if recipient.is_none()
                && !destination.wants(assessment.machine.as_deref(), report.verdict)
            {
                continue;
            }
            for &format in &destination.formats {
                let form = Form::of(format, &destination.route);
                let all_clear = recipient.and_then(|recipient| recipient.all_clear.clone());
                self.enqueue(
                    change,
                    Delivery::new(
                        assessment.id,
                        report,
                        &destination.name,
                        form,
                        all_clear,
                        now,
                    ),
                )?;
            }
        }
        // What is owed to a destination that has left the settings waits until it returns, or is moved or dropped.
        for (name, recipient) in &succession.recipients {
            let is_owed = recipient.was_waiting || recipient.all_clear.is_some();
            if !is_owed || settings.destination(name).is_some() {
                continue;
            }
            for &form in recipient.forms.values() {
                let delivery = Delivery::new(
                    assessment.id,
                    report,
                    name,
                    form,
                    recipient.all_clear.clone(),
                    now,
                );
                corrections::alert_on_removed_destination(change, &delivery, now)?;
                self.enqueue(change, delivery)?;
            }
        }
        Ok(())
    }

    /// The destination that now stands for this one, which is itself unless its queue was moved.
    pub(super) fn present_name(&self, destination: &str) -> Result<String> {
        if self.settings().destination(destination).is_some() {
            return Ok(destination.into());
        }
        Ok(self
            .store
            .get(MOVED_DESTINATIONS, destination)?
            .unwrap_or(destination.into()))
    }
}
