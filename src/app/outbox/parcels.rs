//! Takes the next report or QA record from a destination's queue, and makes it ready to go.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use super::contents::{Contents, Subject};
use super::folders::make_folder_at_first_use;
use super::order::{next_delivery, pending_predecessors};
use super::outcomes::record_outcome;
use super::rendering::Renderer;
use crate::app::base::{App, OpError, Refusal, Result, failed};
use crate::app::consequences::{correct_report, still_clears};
use crate::app::facts;
use crate::app::qa_records::{note_if_outdated, note_outdated_records};
use crate::app::reporting::queue;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::report::Issue;
use crate::net::destinations::{Outcome, Parcel};
use crate::qa::verdict::Verdict;
use crate::store::StoreError;
use crate::store::format::{DELIVERIES, Delivery, DeliveryKey, DeliveryState};
use crate::system::settings::Route;

/// A report that was being rendered at this many crashes is set aside. Fewer could be power cuts.
const MOST_RENDERINGS: u32 = 3;
/// One report is rendered at a time, so that their memory does not add up, and so that a crash is
/// blamed on the right one.
static RENDERING: Mutex<()> = Mutex::new(());

/// None if the queue has nothing that may go now.
pub fn next_parcel(app: &App, destination: &str, now: Moment) -> Result<Option<Parcel>> {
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

/// None if the report has left the queue.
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

    let (object, bytes) = match delivery.object {
        Some(object) => (object, app.store.objects.get(object)?),
        None => render_and_store(app, delivery, &contents)?,
    };
    if !note_departure(app, &key, object, route)? {
        return Ok(None);
    }
    Ok(Some(Parcel {
        key,
        format: delivery.format,
        bytes,
        kind: delivery.kind,
        is_notice: contents.is_notice(),
        document: contents.document,
        is_repeat: delivery.object.is_some(),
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
        Ok(facts::delivery(&app.store, &delivery.key())?.state == DeliveryState::Pending)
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
/// it has been withdrawn meanwhile.
fn note_departure(
    app: &App,
    key: &DeliveryKey,
    object: Digest,
    route: Option<&Route>,
) -> Result<bool> {
    let mut change = app.store.change();
    let mut delivery = facts::delivery(&app.store, key)?;
    if delivery.state != DeliveryState::Pending {
        return Ok(false);
    }
    let route = route.map(Route::to_string);
    if delivery.object != Some(object) || delivery.route != route {
        delivery.object = Some(object);
        delivery.route = route;
        delivery.unfinished_renderings = 0;
        change.put(DELIVERIES, key, &delivery)?;
        change.commit()?;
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

/// A panic can be caught. Running out of memory cannot, so the attempt is counted on disk first.
fn render_and_store(
    app: &App,
    delivery: &Delivery,
    contents: &Contents,
) -> Result<(Digest, Vec<u8>)> {
    let _turn = RENDERING.lock().unwrap_or_else(PoisonError::into_inner);
    set_unfinished_renderings(app, &delivery.key(), delivery.unfinished_renderings + 1)?;
    let attempt = || {
        let bytes = Renderer::new(&app.store, &app.settings(), contents)?.render(delivery.form)?;
        Ok((app.store.objects.put(&bytes)?, bytes))
    };
    let outcome = match catch_unwind(AssertUnwindSafe(attempt)) {
        Ok(outcome) => outcome,
        Err(_panic) => Err(failed(
            "it is set aside, because the program failed on it; please report this",
        )),
    };
    if outcome.is_err() {
        // The node lives, so this was no crash.
        set_unfinished_renderings(app, &delivery.key(), 0)?;
    }
    outcome
}

fn set_unfinished_renderings(app: &App, key: &DeliveryKey, count: u32) -> Result<()> {
    let mut change = app.store.change();
    let mut delivery = facts::delivery(&app.store, key)?;
    delivery.unfinished_renderings = count;
    change.put(DELIVERIES, key, &delivery)?;
    Ok(change.commit()?)
}
