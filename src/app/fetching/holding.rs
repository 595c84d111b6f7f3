//! Reads a fetched copy and writes it to disk, without waiting for the store's writer.

use crate::app::base::{App, Result, UnheldCopy};
use crate::app::plans::why_unreadable;
use crate::domain::digest::Digest;
use crate::domain::plan::Reading;
use crate::formats::dicom::rtplan;
use crate::store::Records;
use crate::store::format::{Arrival, Content, FetchedCopy, PLANS, Period, PlanRecord};

/// Past this, the archive has to wait for the disk.
const MOST_UNHELD_BYTES: usize = 4 << 20;

/// Lets the archive go on to its next plan while this one is written by [`hold_the_rest`]. It is
/// only for a copy that cannot be an export: if a crash loses that, the next fetch gets it again.
pub fn hold_later(app: &App, copy: UnheldCopy) -> Result<()> {
    if app.unheld_copies.push(copy) > MOST_UNHELD_BYTES {
        hold_the_rest(app)?;
    }
    Ok(())
}

/// When this returns, all copies that have come are on disk.
pub fn hold_the_rest(app: &App) -> Result<()> {
    app.unheld_copies.drain(|copy| hold(app, copy))
}

pub fn hold(app: &App, copy: UnheldCopy) -> Result<()> {
    let reading = rtplan::read(&copy.file);
    let arrival = Arrival {
        object: Digest::of(&copy.file),
        sender: None,
        received_at: copy.received_at,
    };
    let content = content_of(&app.store, &reading, &arrival, copy.period)?;

    let needs_its_bytes = copy.possible_exporter.is_some() || matches!(content, Content::New(_));
    let record = FetchedCopy {
        asked: copy.asked,
        archive: copy.archive,
        plan: reading.id,
        content,
        object: needs_its_bytes.then_some(arrival.object),
        received_at: copy.received_at,
        possible_exporter: copy.possible_exporter,
        names_us_as_originator: copy.names_us_as_originator,
    };
    Ok(app
        .store
        .hold(&record, needs_its_bytes.then_some(&copy.file))?)
}

fn content_of(
    records: &Records,
    reading: &Reading,
    arrival: &Arrival,
    period: Period,
) -> Result<Content> {
    if let Some(why) = why_unreadable(reading) {
        return Ok(Content::Unreadable(why.to_string()));
    }
    if records.get(PLANS, reading.id)?.is_some() {
        return Ok(Content::StoredAlready);
    }
    Ok(match reading.identity.plan_date {
        Some(date) if !period.contains(date) => Content::OutsidePeriod(date),
        _ => Content::New(Box::new(PlanRecord::for_history(reading, arrival))),
    })
}
