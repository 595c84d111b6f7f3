//! Sending a report again.

use serde::{Deserialize, Serialize};

use crate::app::plans::PlanSummary;
use crate::app::{Op, Ops, Result, audit, refused, sign};
use crate::domain::time::Moment;
use crate::store::{Change, DELIVERIES, Delivery, DeliveryState, FAILED, Form};
use crate::system::settings::Route;

/// If a delivery of the report has failed, those that succeeded are not repeated: that would file the report twice.
#[derive(Serialize, Deserialize)]
pub struct Resend {
    pub id: String,
    /// All that want it, if none is named.
    pub destination: Option<String>,
    pub by: String,
}

impl Op for Resend {
    type Reply = PlanSummary;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let mut change = ops.store.change();
        let (record, report) = ops.current_plan(&self.id)?;
        let assessment = ops.assessment_in(&report)?;
        if !assessment.identity.has_readable_patient_id() {
            return Err(refused(
                "this plan has no readable patient id, so its report could be misfiled. Correct the id and send the plan again",
            ));
        }
        let mut earlier = Vec::new();
        for delivery in ops.deliveries_of(record.id, &report)? {
            earlier.push(Delivery {
                destination: ops.present_name(&delivery.destination)?,
                ..delivery
            });
        }
        let settings = ops.settings();
        let mut destinations = Vec::new();
        for destination in &settings.destinations {
            let went_there = earlier
                .iter()
                .any(|delivery| delivery.destination == destination.name);
            let gets_it = match &self.destination {
                Some(name) => destination.name == *name,
                None => {
                    went_there || destination.wants(assessment.machine.as_deref(), report.verdict)
                }
            };
            if gets_it {
                destinations.push(destination);
            }
        }
        if destinations.is_empty() {
            return Err(refused(
                "no such destination takes this report; see [[destinations]] in the settings",
            ));
        }
        earlier.retain(|delivery| {
            destinations
                .iter()
                .any(|destination| destination.name == delivery.destination)
        });
        let mends_a_failure = earlier.iter().any(has_failed);

        for destination in destinations {
            let sent_there = || {
                earlier
                    .iter()
                    .filter(|delivery| delivery.destination == destination.name)
            };
            let all_clear = sent_there()
                .filter(|delivery| delivery.state != DeliveryState::Delivered)
                .find_map(|delivery| delivery.replaces_all_clear.clone());
            for &format in &destination.formats {
                let has_it = sent_there().any(|delivery| {
                    delivery.format == format && delivery.state == DeliveryState::Delivered
                });
                if has_it && mends_a_failure {
                    continue;
                }
                let form = Form::of(format, &destination.route);
                let delivery = Delivery::new(
                    record.id,
                    &report,
                    &destination.name,
                    form,
                    all_clear.clone(),
                    now,
                );
                ops.enqueue_again(&mut change, delivery, &destination.route)?;
            }
        }
        audit(
            &mut change,
            &signature,
            "resent",
            record.id,
            self.destination.unwrap_or_default(),
        )?;
        ops.commit(change)?;
        ops.summary(&record, Some(&report))
    }
}

fn has_failed(delivery: &Delivery) -> bool {
    delivery.state == DeliveryState::Failed && !delivery.withdrawn
}

impl Ops {
    /// Queues a report that may have been queued there before, in which case the same bytes go again.
    pub(super) fn enqueue_again(
        &self,
        change: &mut Change,
        mut delivery: Delivery,
        route: &Route,
    ) -> Result<()> {
        if let Some(earlier) = change.get(DELIVERIES, delivery.key())? {
            if earlier.state == DeliveryState::Pending {
                if delivery.replaces_all_clear.is_none() || earlier.replaces_all_clear.is_some() {
                    return Ok(());
                }
                // It is waiting already, and now turns out to replace an all-clear.
                let Delivery {
                    replaces_all_clear,
                    is_correction,
                    ..
                } = delivery;
                return self.enqueue(
                    change,
                    Delivery {
                        replaces_all_clear,
                        is_correction,
                        ..earlier
                    },
                );
            }
            delivery.attempts = earlier.attempts;
            delivery.route = earlier.route;
            if earlier.form.fits(route) {
                delivery.object = earlier.object;
                delivery.form = earlier.form;
            }
        }
        change.remove(FAILED, delivery.key());
        self.enqueue(change, delivery)
    }
}
