//! Sending a request.

use std::io;
use std::time::{Duration, Instant};

use tracing::{error, warn};

use super::requests::Request;
use super::wire::{SentError, connect, read_line, write_line};
use crate::app::admin::wait_for_whole_settings;
use crate::app::alerts::announce_alerts;
use crate::app::base::{App, IfNoStore, Op, OpError};
use crate::store::{Installation, StoreError};
use crate::system::clock;
use crate::system::platform::LocalStream;
use crate::system::settings::Settings;

/// How long to wait for another command to let go of the store.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
const BUSY_POLL: Duration = Duration::from_millis(25);
/// Commands often meet for a moment, which is not worth a word.
const SILENT_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error(transparent)]
    Op(#[from] OpError),
    /// This is never a reason to open the store directly: the node may yet carry the request out.
    #[error(
        "the node did not answer ({0}); see its log, and check whether the request took effect"
    )]
    NoAnswer(io::Error),
    #[error("a node is already running on this data directory")]
    AlreadyRunning,
}

impl From<StoreError> for ControlError {
    fn from(error: StoreError) -> Self {
        Self::Op(error.into())
    }
}

/// Who sends the requests of a job.
#[derive(Clone, Copy)]
pub enum Client<'a> {
    /// A command, which does not hold the store between two requests.
    Command(&'a Settings),
    /// The process that has the store open.
    Node(&'a App),
}

impl Client<'_> {
    pub fn call<O: Op + Into<Request>>(self, op: O) -> Result<O::Reply, ControlError> {
        match self {
            Self::Command(settings) => call(settings, op),
            Self::Node(app) => Ok(op.run(app, clock::now())?),
        }
    }
}

/// Through the node if one is running; otherwise on the store, which is held only for this call.
pub fn call<O: Op + Into<Request>>(settings: &Settings, op: O) -> Result<O::Reply, ControlError> {
    if op.if_no_store() != IfNoStore::Make && Installation::read(&settings.data_dir)?.is_none() {
        return call_without_store(settings, op);
    }
    match reach(settings)? {
        Access::Node(stream) => {
            write_line(&stream, &op.into()).map_err(ControlError::NoAnswer)?;
            let reply: Result<O::Reply, SentError> =
                read_line(&stream).map_err(ControlError::NoAnswer)?;
            Ok(reply.map_err(OpError::from)?)
        }
        Access::Store(app) => {
            let reply = op.run(&app, clock::now());
            // No node is there to pass on the alerts that the request has raised.
            announce_alerts(&app)?;
            Ok(reply?)
        }
    }
}

fn call_without_store<O: Op>(settings: &Settings, op: O) -> Result<O::Reply, ControlError> {
    let absent = StoreError::Absent(settings.data_dir.clone());
    if op.if_no_store() != IfNoStore::AsIfEmpty {
        return Err(absent.into());
    }
    let Ok(empty_folder) = tempfile::tempdir() else {
        return Err(absent.into());
    };
    error!("{absent}");
    let app = App::open(Settings {
        data_dir: empty_folder.path().into(),
        ..settings.clone()
    })?;
    Ok(op.run(&app, clock::now())?)
}

enum Access {
    Node(LocalStream),
    Store(Box<App>),
}

fn reach(settings: &Settings) -> Result<Access, OpError> {
    let started = Instant::now();
    let mut has_told = false;
    loop {
        if let Ok(stream) = connect(&settings.data_dir) {
            return Ok(Access::Node(stream));
        }
        match App::open(settings.clone()) {
            Ok(app) => {
                wait_for_whole_settings(&app, clock::now())?;
                return Ok(Access::Store(Box::new(app)));
            }
            Err(StoreError::Busy) if started.elapsed() < BUSY_TIMEOUT => {
                if !has_told && started.elapsed() > SILENT_WAIT {
                    warn!(
                        "waiting up to {} s for another psqa process, which holds {}; it may be a \
                         command that was stopped with Ctrl-Z",
                        BUSY_TIMEOUT.as_secs(),
                        settings.data_dir.display()
                    );
                    has_told = true;
                }
                std::thread::sleep(BUSY_POLL)
            }
            Err(error) => return Err(error.into()),
        }
    }
}

pub fn check_no_node_runs(settings: &Settings) -> Result<(), ControlError> {
    match connect(&settings.data_dir) {
        Ok(_) => Err(ControlError::AlreadyRunning),
        Err(_) => Ok(()),
    }
}

/// The store, for a node that is about to start.
pub fn take_store(settings: &Settings) -> Result<App, ControlError> {
    match reach(settings)? {
        Access::Node(_) => Err(ControlError::AlreadyRunning),
        Access::Store(app) => Ok(*app),
    }
}
