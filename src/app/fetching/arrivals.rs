//! Sorts each plan that comes to the listener: queues it, holds it as fetched, or refuses it.

use super::holding::{hold, hold_later};
use super::list;
use super::lock::FetchLock;
use super::settling::settle_leftovers;
use crate::app::base::{App, Result, UnheldCopy, failed};
use crate::app::plans::{check_room_to_receive, receive};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::dicom::file::Envelope;
use crate::net::listener::Origin;
use crate::store::Records;
use crate::store::format::Asked;
use crate::system::settings::{Archive, Settings};

#[derive(Debug, PartialEq)]
pub enum Taken {
    Queued,
    Held,
    /// It is surely history. The caller should now have `hold_the_rest` run in the background.
    ToBeHeld,
    /// It comes from an archive that is no sender, and nobody asked for it.
    Refused,
}

/// The request of ours that a plan may answer.
struct Request<'a> {
    archive: &'a Archive,
    key: Digest,
    /// None if only its originator shows that it was moved for us.
    asked: Option<Asked>,
}

/// When this returns, a plan that may be an export is on disk.
pub fn take_in(app: &App, plan: &Envelope, origin: &Origin, now: Moment) -> Result<Taken> {
    let settings = app.settings();
    match request_for(&app.store, &settings, plan, origin, now)? {
        Some(request) => take_copy(app, plan, origin, &request, now),
        None if origin.is_sender => {
            receive(app, plan, &origin.ae_title, now)?;
            Ok(Taken::Queued)
        }
        None => Ok(Taken::Refused),
    }
}

fn names_us(origin: &Origin, settings: &Settings) -> bool {
    origin.move_originator == settings.node.ae_title.as_str()
}

/// Whether a sender says that it was asked by somebody else, such as a planning script. Some
/// archives put their own title there, which says nothing.
fn is_for_another(origin: &Origin, archive: &Archive, settings: &Settings) -> bool {
    let says_nothing = ["", origin.ae_title.as_str(), archive.peer.ae_title.as_str()];
    origin.is_sender
        && !names_us(origin, settings)
        && !says_nothing.contains(&origin.move_originator.as_str())
}

fn request_for<'a>(
    records: &Records,
    settings: &'a Settings,
    plan: &Envelope,
    origin: &Origin,
    now: Moment,
) -> Result<Option<Request<'a>>> {
    let is_moved_for_us = origin.is_sender && names_us(origin, settings);
    let mut unlisted = None;
    for archive in &settings.archives {
        let has_its_title = archive.caller.ae_title.as_str() == origin.ae_title;
        if !(has_its_title || is_moved_for_us) || is_for_another(origin, archive, settings) {
            continue;
        }
        let key = Asked::key(&archive.name, &plan.sop_instance_uid);
        let asked = list::current(records, key, now)?;
        let request = Request {
            archive,
            key,
            asked,
        };
        if request.asked.is_some() {
            return Ok(Some(request));
        }
        if has_its_title && is_moved_for_us {
            unlisted = Some(request);
        }
    }
    Ok(unlisted)
}

fn take_copy(
    app: &App,
    plan: &Envelope,
    origin: &Origin,
    request: &Request,
    now: Moment,
) -> Result<Taken> {
    check_room_to_receive(app, plan, now)?;
    let settings = app.settings();
    let names_us_as_originator = names_us(origin, &settings);
    let may_be_an_export = origin.is_sender && !names_us_as_originator;
    let period = request.asked.as_ref().map(|asked| asked.period);
    let copy = UnheldCopy {
        file: plan.to_file().map_err(failed)?,
        asked: request.key,
        archive: request.archive.name.clone(),
        period: period.unwrap_or_default(),
        received_at: now,
        possible_exporter: may_be_an_export.then(|| origin.ae_title.clone()),
        names_us_as_originator,
    };

    if !may_be_an_export && is_awaited(app, request.key, now)? {
        hold_later(app, copy)?;
        return Ok(Taken::ToBeHeld);
    }
    hold(app, copy)?;
    // Asked only now, since its batch may have been settled meanwhile.
    if !is_awaited(app, request.key, now)? {
        settle_leftovers(app, now)?;
    }
    Ok(Taken::Held)
}

/// Whether a running fetch is going to settle the copies of this plan.
fn is_awaited(app: &App, key: Digest, now: Moment) -> Result<bool> {
    let is_open = list::current(&app.store, key, now)?.is_some_and(|asked| asked.is_open);
    Ok(is_open && FetchLock::is_held(&app.settings().data_dir)?)
}
