//! Which destinations get a report, and what becomes of the reports that it supersedes.

use std::collections::BTreeSet;

use crate::{
    assess::{Assessment, Verdict},
    ops::{Ops, Result},
    plan::PlanId,
    report::Issue,
    settings::Destination,
    store::{Change, DELIVERIES, Delivery, DeliveryState, FAILED, Form, OUTBOX, Report},
    time::Moment,
};

/// What a new report takes over from those that it supersedes.
#[derive(Default)]
pub(in crate::ops) struct Succession {
    pub predecessors: Vec<Issue>,
    went_to: BTreeSet<String>,
}

impl Ops {
    /// Notes that a new report will replace `previous`. A replan can replace the reports of two plans.
    pub(in crate::ops) fn supersede(
        &self,
        change: &mut Change,
        plan: PlanId,
        previous: &Report,
        succession: &mut Succession,
        now: Moment,
    ) -> Result<()> {
        let deliveries = self.deliveries_of(plan, previous)?;
        succession.went_to.extend(deliveries.iter().map(|delivery| delivery.destination.clone()));
        succession.predecessors.push(previous.issue.clone());
        // A destination that never got the previous report still holds the one before it.
        if deliveries.iter().any(|delivery| delivery.state != DeliveryState::Delivered) {
            succession.predecessors.extend(previous.predecessors.iter().cloned());
        }
        if previous.verdict == Verdict::LowRisk {
            for delivery in deliveries {
                withdraw(change, delivery, now)?;
            }
        }
        Ok(())
    }

    /// It goes to the destinations that want it, and wherever the reports that it supersedes went.
    pub(in crate::ops) fn queue_new_report(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        report: &Report,
        succession: &Succession,
        now: Moment,
    ) -> Result<()> {
        let gets_it = |destination: &Destination| {
            succession.went_to.contains(&destination.name)
                || destination.wants(assessment.machine.as_deref(), report.verdict)
        };
        self.address(change, assessment, report, gets_it, now)?;
        Ok(())
    }

    /// Queues the report for each destination that gets it, and gives their number.
    pub(in crate::ops) fn address(
        &self,
        change: &mut Change,
        assessment: &Assessment,
        report: &Report,
        gets_it: impl Fn(&Destination) -> bool,
        now: Moment,
    ) -> Result<usize> {
        if !assessment.identity.has_readable_patient_id() {
            return Ok(0);
        }
        let settings = self.settings();
        let destinations: Vec<&Destination> =
            settings.destinations.iter().filter(|destination| gets_it(destination)).collect();
        for (destination, &format) in destinations
            .iter()
            .flat_map(|destination| destination.formats.iter().map(move |format| (destination, format)))
        {
            let mut delivery = Delivery {
                plan: assessment.id,
                report: report.issue.uuid,
                destination: destination.name.clone(),
                format,
                state: DeliveryState::Pending,
                detail: String::new(),
                attempts: 0,
                queued_at: now,
                finished_at: None,
                object: None,
                form: Form::of(format, &destination.route),
                withdrawn: false,
                outbox_key: format!("{}/{}", destination.name, self.store.next_key()?),
            };
            match change.get(DELIVERIES, delivery.key())? {
                Some(earlier) if earlier.state == DeliveryState::Pending => continue,
                Some(earlier) if earlier.form.fits(&destination.route) => {
                    delivery =
                        Delivery { object: earlier.object, form: earlier.form, attempts: earlier.attempts, ..delivery };
                }
                _ => {}
            }
            change.remove(FAILED, delivery.key());
            change.put(OUTBOX, &delivery.outbox_key, &delivery.key())?;
            change.put(DELIVERIES, delivery.key(), &delivery)?;
        }
        Ok(destinations.len())
    }

    pub(in crate::ops) fn deliveries_of(&self, plan: PlanId, report: &Report) -> Result<Vec<Delivery>> {
        Ok(self.store.all(DELIVERIES, format!("{plan}/{}/", report.issue.uuid))?)
    }
}

/// An all-clear that no longer holds must not go out, even if its correction would follow.
fn withdraw(change: &mut Change, delivery: Delivery, now: Moment) -> Result<()> {
    if delivery.state == DeliveryState::Delivered {
        return Ok(());
    }
    change.remove(OUTBOX, &delivery.outbox_key);
    change.remove(FAILED, delivery.key());
    let detail = "withdrawn: it was superseded before it went out".into();
    Ok(change.put(
        DELIVERIES,
        delivery.key(),
        &Delivery { state: DeliveryState::Failed, withdrawn: true, detail, finished_at: Some(now), ..delivery.clone() },
    )?)
}
