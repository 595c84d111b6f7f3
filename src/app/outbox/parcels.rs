//! Takes the next report or QA record from a destination's queue, and makes it ready to go.

use super::batches::render_batch;
use super::contents::{Contents, Subject};
use super::folders::make_folder_at_first_use;
use super::order::{next_delivery, pending_predecessors};
use super::outcomes::record_outcome;
use crate::app::base::{App, OpError, Refusal, Result};
use crate::app::consequences::{correct_report, still_clears};
use crate::app::qa_records::{note_if_outdated, note_outdated_records};
use crate::app::reporting::queue;
use crate::domain::time::Moment;
use crate::formats::report::Issue;
use crate::net::destinations::{Outcome, Parcel};
use crate::qa::verdict::Verdict;
use crate::store::StoreError;
use crate::store::format::{DELIVERIES, Delivery, DeliveryKey, DeliveryState};
use crate::system::settings::Route;

/// A report that was being rendered at this many crashes is set aside. Fewer could be power cuts.
const MOST_RENDERINGS: u32 = 3;

/// None if the queue has nothing that may go now. When this returns, the parcel's departure is on
/// disk, and so is the outcome of the one before: the two share a sync.
pub fn next_parcel(app: &App, destination: &str, now: Moment) -> Result<Option<Parcel>> {
    let parcel = first_that_may_go(app, destination, now);
    app.store.sync()?;
    parcel
}

fn first_that_may_go(app: &App, destination: &str, now: Moment) -> Result<Option<Parcel>> {
    note_outdated_records(app, now)?;
    while let Some(delivery) = next_delivery(app, destination)? {
        match prepare(app, &delivery, now) {
            Ok(Some(parcel)) => return Ok(Some(parcel)),
            Ok(None) => {}
            // One report that cannot be made must not hold up the others.
            Err(error) if is_fault_of_one_report(&error) => {
                record_outcome(
                    app,
                    &delivery.key(),
                    Outcome::Failed(error.to_string()),
                    now,
                )?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

fn is_fault_of_one_report(error: &OpError) -> bool {
    match error {
        OpError::Refused(_) | OpError::Failed(_) | OpError::Store(StoreError::Damaged(_)) => true,
        OpError::Store(_) => false,
    }
}

/// None if the queue needs another look: the report has left it, or has only now been rendered.
fn prepare(app: &App, delivery: &Delivery, now: Moment) -> Result<Option<Parcel>> {
    let key = delivery.key();
    let contents = Contents::of(&app.store, delivery)?;
    if !still_holds(app, delivery, &contents, now)? {
        return Ok(None);
    }
    if delivery.unfinished_renderings >= MOST_RENDERINGS {
        return Err(Refusal::RenderingEndsTheNode {
            times: MOST_RENDERINGS,
        }
        .into());
    }

    let settings = app.settings();
    let route = settings
        .destination(&delivery.destination)
        .map(|destination| &destination.route);
    if route.is_some_and(|route| !delivery.form.fits(route)) {
        return Err(Refusal::DestinationChanged.into());
    }
    if let Some(Route::Folder(folder)) = route {
        make_folder_at_first_use(app, &folder.path, now)?;
    }
    if delivery.is_correction {
        withdraw_predecessors(app, &delivery.destination, &contents.predecessors, now)?;
    }

    let Some(object) = delivery.object else {
        render_batch(app, &key)?;
        return Ok(None);
    };
    let bytes = app.store.objects.get_unpacked(object)?;
    if !note_departure(app, &key, route)? {
        return Ok(None);
    }
    Ok(Some(Parcel {
        key,
        format: delivery.format,
        bytes,
        kind: delivery.kind,
        is_notice: contents.is_notice(),
        document: contents.document,
        is_repeat: !delivery.is_only_rendered,
        supersedes: contents
            .predecessors
            .iter()
            .map(|issue| issue.uuid)
            .collect(),
        issue: contents.issue,
    }))
}

/// The last gate. It holds even if the node died between a new fact and its consequences. False if
/// the delivery has been withdrawn.
fn still_holds(app: &App, delivery: &Delivery, contents: &Contents, now: Moment) -> Result<bool> {
    let is_pending = || -> Result<bool> {
        let stored = app.store.get(DELIVERIES, delivery.key())?;
        Ok(stored.is_some_and(|stored| stored.state == DeliveryState::Pending))
    };
    match &contents.subject {
        Subject::Report(assessment) => {
            if assessment.verdict != Verdict::LowRisk || still_clears(app, assessment, now)? {
                return Ok(true);
            }
            correct_report(app, delivery.plan, now)?;
            if is_pending()? {
                return Err(Refusal::ClearanceLost.into());
            }
            Ok(false)
        }
        Subject::Record(_) => {
            note_if_outdated(app, delivery.plan, now)?;
            is_pending()
        }
    }
}

/// From here on the report may arrive, and whoever supersedes it must be able to see that. False if
/// it has been withdrawn or erased meanwhile.
fn note_departure(app: &App, key: &DeliveryKey, route: Option<&Route>) -> Result<bool> {
    let mut change = app.store.change();
    let Some(mut delivery) = change.get(DELIVERIES, key)? else {
        return Ok(false);
    };
    if delivery.state != DeliveryState::Pending {
        return Ok(false);
    }
    let route = route.map(Route::to_string);
    if delivery.is_only_rendered || delivery.route != route {
        delivery.is_only_rendered = false;
        delivery.route = route;
        change.put(DELIVERIES, key, &delivery)?;
        change.commit_unsynced()?;
    }
    Ok(true)
}

fn withdraw_predecessors(
    app: &App,
    destination: &str,
    predecessors: &[Issue],
    now: Moment,
) -> Result<()> {
    let mut change = app.store.change();
    for older in pending_predecessors(&app.store, destination, predecessors)? {
        queue::withdraw(&mut change, older, queue::SUPERSEDED, now)?;
    }
    app.commit(change)
}
