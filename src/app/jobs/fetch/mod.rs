//! Fetching past plans from an archive, as history.
//!
//! `search` walks from studies down to plans, and `moving` has the archive send them in batches.
//! Both use one `connection`. Each batch is stored as it comes, so a second run moves only what the
//! first did not. Somebody must be listening on the node's address meanwhile.

mod connection;
mod moving;
mod outcome;
mod patients;
mod search;

use super::progress::Progress;
use crate::app::base::{OpError, Refusal, failed};
use crate::app::control::{Client, ControlError};
use crate::app::fetching::{BeginFetch, EndFetch, FetchLock};
use crate::app::results::{ListWaiting, MatchWaiting};
use crate::store::format::Period;
use crate::system::settings::{Archive, Settings};
use connection::Connection;
use moving::Mover;
use outcome::Interruption;
use patients::Patient;

pub use outcome::{Cause, Fetched, Halt, Miss, Subject};

pub struct FetchChoice {
    /// Its name in the settings.
    pub archive: String,
    pub whose: Whose,
    /// It applies to the plans' own dates. A plan without a date is fetched.
    pub period: Period,
    pub by: String,
}

pub enum Whose {
    /// By their ids, exactly as the archive has them.
    Patients(Vec<String>),
    /// The patients whose results wait.
    Waiting,
    Everyone,
}

pub fn find_archive<'a>(settings: &'a Settings, name: &str) -> Result<&'a Archive, OpError> {
    let archives = &settings.archives;
    let found = archives.iter().find(|archive| archive.name == name);
    found.ok_or_else(|| {
        let known = archives
            .iter()
            .map(|archive| archive.name.clone())
            .collect();
        Refusal::UnknownArchive {
            name: name.into(),
            known,
        }
        .into()
    })
}

/// Returns when the plans are stored. A fetch that is cancelled, or that the archive brings to a
/// halt, still says what it got. It blocks, so it must not run on an async task.
pub fn fetch(
    client: Client,
    settings: &Settings,
    choice: &FetchChoice,
    progress: &dyn Progress,
) -> Result<Fetched, ControlError> {
    let archive = find_archive(settings, &choice.archive)?;
    let _lock = FetchLock::take(&settings.data_dir)?;
    let listener = client.call(BeginFetch {
        archive: archive.name.clone(),
        by: choice.by.clone(),
    })?;
    let mut fetched = Fetched::new(settings.node.ae_title.to_string(), listener);
    let patients = match &choice.whose {
        Whose::Patients(ids) => Some(patients::named(ids)),
        Whose::Waiting => Some(waiting_patients(client, &mut fetched)?),
        Whose::Everyone => None,
    };

    let connection = Connection::new(&settings.node.ae_title, archive, progress).map_err(failed)?;
    let mut mover = Mover::new(client, connection, choice.period, fetched);
    let ending = match patients {
        Some(patients) => search::for_patients(&mut mover, &patients, progress),
        None => search::for_everyone(&mut mover, progress),
    };
    let ending = ending.and_then(|()| mover.move_the_rest());
    let mut fetched = mover.finish();
    progress.finish();
    match ending {
        Ok(()) => {}
        Err(Interruption::Halt(halt)) => fetched.halt = Some(halt),
        Err(Interruption::Control(error)) => return Err(error),
    }

    client.call(EndFetch {
        archive: archive.name.clone(),
        by: choice.by.clone(),
        new_plans: fetched.new,
    })?;
    // After half a fetch, a result could match one plan where it should match two.
    if fetched.halt.is_none() {
        fetched.news = client.call(MatchWaiting)?;
    }
    Ok(fetched)
}

fn waiting_patients(client: Client, fetched: &mut Fetched) -> Result<Vec<Patient>, ControlError> {
    let waiting = client.call(ListWaiting)?;
    fetched.no_result_waits = waiting.is_empty();
    let mut cells = Vec::new();
    for result in waiting {
        if result.row.patient_id.trim().is_empty() {
            fetched.results_without_patient += 1;
        } else {
            cells.push(result.row.patient_id);
        }
    }
    Ok(patients::from_sheets(&cells))
}
