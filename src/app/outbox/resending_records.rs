//! Sending a plan's QA record again, or the notice that it is outdated.

use serde::{Deserialize, Serialize};

use crate::app::base::refusals::qa_records::QaRecordRefusal;
use crate::app::base::{App, Op, Result, audit, find_plan, plan_record, sign};
use crate::app::qa_records::{
    asks_for_record, deliveries_of_record, issued_records, note_if_outdated,
};
use crate::app::reporting::queue;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::clearance::Signature;
use crate::store::format::{Delivery, DeliveryState, Form};

/// If a delivery of it has failed, those that succeeded are not repeated. Otherwise it goes
/// wherever it has gone, and to the destinations that have come to ask for records since.
#[derive(Serialize, Deserialize)]
pub struct ResendRecord {
    pub id: String,
    pub destination: Option<String>,
    pub by: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Which {
    Failed,
    All,
}

impl Op for ResendRecord {
    type Reply = ();

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let plan = find_plan(&app.store, &self.id)?.id;
        for which in [Which::Failed, Which::All] {
            if resend_record(app, plan, self.destination.as_deref(), which, &signature)? > 0 {
                return Ok(());
            }
        }
        Err(QaRecordRefusal::NothingToSend.into())
    }
}

/// Queues the plan's latest record or notice, for the destination `only` or else for all. Gives the
/// number of deliveries.
pub(super) fn resend_record(
    app: &App,
    plan: PlanId,
    only: Option<&str>,
    which: Which,
    signature: &Signature,
) -> Result<usize> {
    let now = signature.at;
    note_if_outdated(app, plan, now)?;
    let mut change = app.store.change();
    let Some(latest) = issued_records(&app.store, plan)?.pop() else {
        return Ok(0);
    };
    let record = plan_record(&app.store, plan)?;
    let earlier = deliveries_of_record(&app.store, plan, &latest)?;
    let settings = app.settings();

    let mut queued = 0;
    for destination in &settings.destinations {
        let name = &destination.name;
        let there = Vec::from_iter(earlier.iter().filter(|old| old.destination == *name));
        let is_asked_for = !latest.is_notice() && asks_for_record(destination, &settings, &record);
        let gets_it = match which {
            Which::Failed => there.iter().any(|old| old.has_failed()),
            Which::All => is_asked_for || !there.is_empty(),
        };
        if !gets_it || only.is_some_and(|only| only != name) {
            continue;
        }

        let held = there.iter().find_map(|old| old.replaces_all_clear.clone());
        for &format in &destination.formats {
            let has_it = there
                .iter()
                .any(|old| old.format == format && old.state == DeliveryState::Delivered);
            if has_it && which == Which::Failed {
                continue;
            }
            let form = Form::of(format, &destination.route);
            let held = held.clone().filter(|_| !has_it);
            let delivery = Delivery::of_record(plan, latest.issue.uuid, name, form, held, now);
            queue::enqueue_again(&mut change, delivery, &destination.route)?;
            queued += 1;
        }
    }
    if queued > 0 {
        let action = "resent the QA record";
        audit(
            &mut change,
            signature,
            action,
            plan,
            only.unwrap_or_default(),
        )?;
    }
    app.commit(change)?;
    Ok(queued)
}
