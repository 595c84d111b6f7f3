//! Renders and stores the next reports of a queue together, so that they share their waits for the
//! disk. In a long queue, the next batch is rendered while one is being sent.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::contents::Contents;
use super::order::has_just_begun_sending;
use super::rendering::Renderer;
use crate::app::base::{App, Result, failed};
use crate::domain::digest::Digest;
use crate::store::format::{DELIVERIES, Delivery, DeliveryKey, Form};
use crate::store::{Change, Objects, Records};
use crate::system::large_inputs;

/// Eight reports in three formats.
const MOST_DELIVERIES: usize = 24;
/// No further report is begun after this time, so that a correction is not kept waiting.
const LONGEST_BATCH: Duration = Duration::from_millis(100);
/// Each takes up to 10 MB, for an image.
const MOST_THREADS: usize = 4;
/// One batch is rendered at a time, so that their memory does not add up, and so that a crash is
/// blamed on the right one.
static RENDERING: Mutex<()> = Mutex::new(());

/// Gives `first` its object, and some of those behind it theirs. An error is about `first` or the
/// store: another delivery that fails here is tried again when its turn comes.
pub(super) fn render_batch(app: &App, first: &DeliveryKey) -> Result<()> {
    let _turn = RENDERING.lock().unwrap_or_else(PoisonError::into_inner);
    let _adding = app.store.adding_files();
    // Read only now, since it may have been rendered ahead during the wait.
    match app.store.get(DELIVERIES, first)? {
        Some(first) if first.object.is_none() => render(app, &batch_from(&app.store, first)?),
        _ => Ok(()),
    }
}

/// Renders a batch, unless a whole one is ready to go. A delivery that fails here is tried again
/// when its turn comes.
pub fn render_ahead(app: &App, destination: &str) -> Result<()> {
    // In that time the sender would take them for reports that were in hand at a crash, and so let
    // later ones overtake them.
    if has_just_begun_sending(app) || has_a_batch_ready(&app.store, destination)? {
        return Ok(());
    }
    let _turn = RENDERING.lock().unwrap_or_else(PoisonError::into_inner);
    let _adding = app.store.adding_files();
    let mut batch = untried_among(&app.store, destination, 2 * MOST_DELIVERIES)?;
    batch.truncate(MOST_DELIVERIES);
    if batch.is_empty() {
        return Ok(());
    }
    render(app, &batch)
}

/// Also if the queue is shorter, and all ready. They are rendered in order, so the last one tells.
fn has_a_batch_ready(records: &Records, destination: &str) -> Result<bool> {
    let Some(entry) = records.queue_of(destination).take(MOST_DELIVERIES).last() else {
        return Ok(true);
    };
    let (_, key) = entry?;
    let last = records.get(DELIVERIES, key)?;
    Ok(last.is_some_and(|last| last.object.is_some()))
}

/// The caller holds [`RENDERING`], and is adding files.
fn render(app: &App, batch: &[Delivery]) -> Result<()> {
    // A panic can be caught. Running out of memory cannot, so the attempt is counted on disk first.
    let mut change = app.store.change();
    for delivery in batch {
        update(&mut change, delivery, |stored| {
            stored.unfinished_renderings += 1;
        })?;
    }
    change.commit_unsynced()?;
    app.store.sync()?;

    let stored = render_and_store(app, batch);
    let objects = stored.as_deref().unwrap_or_default();
    let mut change = app.store.change();
    for (index, delivery) in batch.iter().enumerate() {
        update(&mut change, delivery, |stored| {
            // The node lives, so there was no crash.
            stored.unfinished_renderings = 0;
            if let Some(&object) = objects.get(index)
                && stored.object.is_none()
                && stored.form == delivery.form
            {
                stored.object = Some(object);
                stored.is_only_rendered = true;
            }
        })?;
    }
    change.commit_unsynced()?;
    stored.map(drop)
}

/// A report that was in a batch at a crash is rendered alone from then on, so that the one that
/// caused it is found out.
fn batch_from(records: &Records, first: Delivery) -> Result<Vec<Delivery>> {
    if first.unfinished_renderings > 0 || first.is_correction {
        return Ok(vec![first]);
    }
    let mut batch = untried_among(records, &first.destination, MOST_DELIVERIES)?;
    batch.retain(|other| other.key() != first.key());
    batch.insert(0, first);
    Ok(batch)
}

/// Of the queue's first `count` deliveries, those that are neither rendered nor were at a crash.
fn untried_among(records: &Records, destination: &str, count: usize) -> Result<Vec<Delivery>> {
    let mut untried = Vec::new();
    for entry in records.queue_of(destination).take(count) {
        let (_, key) = entry?;
        // One that cannot be read fails when its turn comes.
        if let Ok(Some(delivery)) = records.get(DELIVERIES, &key)
            && delivery.object.is_none()
            && delivery.unfinished_renderings == 0
        {
            untried.push(delivery);
        }
    }
    Ok(untried)
}

/// Does nothing if the delivery has been erased meanwhile.
fn update(
    change: &mut Change,
    delivery: &Delivery,
    edit: impl FnOnce(&mut Delivery),
) -> Result<()> {
    if let Some(mut stored) = change.get(DELIVERIES, delivery.key())? {
        edit(&mut stored);
        change.put(DELIVERIES, delivery.key(), &stored)?;
    }
    Ok(())
}

/// What came of rendering one report in its forms.
struct Rendered {
    /// For its deliveries, up to the first that failed.
    files: Vec<Vec<u8>>,
    outcome: Result<()>,
}

/// The objects of the batch's first deliveries: at least one, and as many as were done in a row.
fn render_and_store(app: &App, batch: &[Delivery]) -> Result<Vec<Digest>> {
    let reports = Vec::from_iter(batch.chunk_by(|delivery, next| delivery.report == next.report));
    let mut files = Vec::new();
    for rendered in render_side_by_side(app, &reports) {
        files.extend(rendered.files);
        match rendered.outcome {
            Ok(()) => {}
            Err(error) if files.is_empty() => return Err(error),
            Err(_) => break,
        }
    }
    Ok(app.store.objects.put_all(&files)?)
}

/// As many of the reports as there is time for, from the first on.
fn render_side_by_side(app: &App, reports: &[&[Delivery]]) -> Vec<Rendered> {
    let started = Instant::now();
    let results = Vec::from_iter(reports.iter().map(|_| OnceLock::new()));
    let next = AtomicUsize::new(0);
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(report) = reports.get(index) else {
                break;
            };
            results[index].get_or_init(|| render_report(app, report));
            if started.elapsed() > LONGEST_BATCH {
                break;
            }
        }
    };

    // Not rayon's threads, which a training may keep busy for minutes.
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..cores.min(MOST_THREADS).min(reports.len()) {
            scope.spawn(work);
        }
        work();
    });
    results
        .into_iter()
        .map_while(OnceLock::into_inner)
        .collect()
}

fn render_report(app: &App, deliveries: &[Delivery]) -> Rendered {
    let mut files = Vec::new();
    let attempt = AssertUnwindSafe(|| render_forms(app, deliveries, &mut files));
    let outcome = catch_unwind(attempt).unwrap_or_else(|_panic| {
        Err(failed(
            "it is set aside, because the program failed on it; please report this",
        ))
    });
    Rendered { files, outcome }
}

fn render_forms(app: &App, deliveries: &[Delivery], files: &mut Vec<Vec<u8>>) -> Result<()> {
    let settings = app.settings();
    let contents = Contents::of(&app.store, &deliveries[0])?;
    let _turn = large_inputs::take_turn_for(app.store.objects.size(contents.plan_file));
    let renderer = Renderer::new(&app.store, &settings, &contents)?;
    for delivery in deliveries {
        let bytes = renderer.render(delivery.form)?;
        files.push(match delivery.form {
            // It is two megabytes, nearly all white.
            Form::SecondaryCapture => Objects::packed(&bytes).map_err(failed)?,
            _ => bytes,
        });
    }
    Ok(())
}
