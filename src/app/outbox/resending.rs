//! Sending a report again.

use serde::{Deserialize, Serialize};

use super::resending_records::{Which, resend_record};
use crate::app::base::{App, Op, Refusal, Result, audit, find_plan, sign};
use crate::app::facts::{Outlook, assessment_in, current_plan};
use crate::app::plans::PlanSummary;
use crate::app::reporting::{present_name, queue};
use crate::domain::time::Moment;
use crate::qa::verdict::Assessment;
use crate::store::Records;
use crate::store::format::{Delivery, DeliveryState, Form, HeldAllClear, PlanRecord};
use crate::system::settings::Destination;

/// If a delivery of the report has failed, those that succeeded are not repeated: that would file
/// the report twice. A failed delivery of the plan's QA record is mended too.
#[derive(Serialize, Deserialize)]
pub struct Resend {
    pub id: String,
    /// If none is named: all that want the report, or have had it.
    pub destination: Option<String>,
    pub by: String,
}

/// A destination, and what has become of this report there so far.
struct Recipient<'a> {
    destination: &'a Destination,
    earlier: Vec<&'a Delivery>,
}

impl Op for Resend {
    type Reply = PlanSummary;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let only = self.destination.as_deref();
        // Even a plan that has been replaced may owe the notice that its record is outdated.
        let plan = find_plan(&app.store, &self.id)?;
        if resend_record(app, plan.id, only, Which::Failed, &signature)? > 0
            && !has_failed_report(&app.store, &plan, only)?
        {
            return PlanSummary::of(&app.store, &Outlook::of(app)?, &plan, plan.reports.last());
        }

        let mut change = app.store.change();
        let (record, report) = current_plan(&app.store, &self.id)?;
        let assessment = assessment_in(&app.store, &report)?;
        if !assessment.identity.has_readable_patient_id() {
            return Err(Refusal::NoPatientId.into());
        }

        let settings = app.settings();
        let mut earlier = app.store.deliveries_of(record.id, &report)?;
        for delivery in &mut earlier {
            delivery.destination = present_name(&app.store, &settings, &delivery.destination)?;
        }
        let recipients = self.recipients(&settings.destinations, &earlier, &assessment);
        if recipients.is_empty() {
            return Err(Refusal::NoDestinationTakesIt.into());
        }

        let mends_a_failure = recipients.iter().any(Recipient::has_a_failure);
        for recipient in &recipients {
            let Destination {
                name,
                route,
                formats,
                ..
            } = recipient.destination;
            for &format in formats {
                let has_it = recipient.earlier.iter().any(|delivery| {
                    delivery.format == format && delivery.state == DeliveryState::Delivered
                });
                if has_it && mends_a_failure {
                    continue;
                }
                let form = Form::of(format, route);
                let delivery =
                    Delivery::new(record.id, &report, name, form, recipient.all_clear(), now);
                queue::enqueue_again(&mut change, delivery, route)?;
            }
        }
        audit(
            &mut change,
            &signature,
            "resent",
            record.id,
            self.destination.unwrap_or_default(),
        )?;
        app.commit(change)?;
        PlanSummary::of(&app.store, &Outlook::of(app)?, &record, Some(&report))
    }
}

/// At this destination, or else at any.
fn has_failed_report(records: &Records, plan: &PlanRecord, only: Option<&str>) -> Result<bool> {
    let Some(report) = plan.reports.last().filter(|_| !plan.superseded) else {
        return Ok(false);
    };
    let mut deliveries = records.deliveries_of(plan.id, report)?;
    deliveries.retain(|delivery| only.is_none_or(|name| name == delivery.destination));
    Ok(deliveries.iter().any(Delivery::has_failed))
}

impl Resend {
    fn recipients<'a>(
        &self,
        destinations: &'a [Destination],
        earlier: &'a [Delivery],
        assessment: &Assessment,
    ) -> Vec<Recipient<'a>> {
        let mut recipients = Vec::new();
        for destination in destinations {
            let earlier: Vec<&Delivery> = earlier
                .iter()
                .filter(|delivery| delivery.destination == destination.name)
                .collect();
            let gets_it = match &self.destination {
                Some(name) => destination.name == *name,
                None => {
                    !earlier.is_empty()
                        || destination.wants(assessment.machine.as_ref(), assessment.verdict)
                }
            };
            if gets_it {
                recipients.push(Recipient {
                    destination,
                    earlier,
                });
            }
        }
        recipients
    }
}

impl Recipient<'_> {
    fn has_a_failure(&self) -> bool {
        self.earlier.iter().any(|delivery| delivery.has_failed())
    }

    /// The all-clear that it still holds, because this report has not reached it.
    fn all_clear(&self) -> Option<HeldAllClear> {
        let mut undelivered = self
            .earlier
            .iter()
            .filter(|delivery| delivery.state != DeliveryState::Delivered);
        undelivered.find_map(|delivery| delivery.replaces_all_clear.clone())
    }
}
