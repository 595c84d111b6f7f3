//! Tells the DICOM listener whom to admit, and hands on the plans that it receives.
//!
//! It answers from the first moment, while a large store is still being opened. A plan that comes
//! in that time is acknowledged only once the store has it.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::task::spawn_blocking;
use tracing::error;

use crate::app::fetching::{Taken, hold_the_rest, take_in};
use crate::app::plans::note_end_of_association;
use crate::app::{App, RefusedSender};
use crate::formats::dicom::file::Envelope;
use crate::net::listener::{Door, Host, NotSaved, Origin};
use crate::system::clock;
use crate::system::settings::Settings;
use crate::words;

pub struct Reception {
    /// In force until the store is open.
    first_settings: Arc<Settings>,
    /// Unset while the store is being opened. None if that failed.
    app: OnceLock<Option<Arc<App>>>,
}

impl Reception {
    pub fn new(settings: Settings) -> Self {
        Self {
            first_settings: Arc::new(settings),
            app: OnceLock::new(),
        }
    }

    /// Lets the waiting plans into the store, or refuses them if it could not be opened.
    pub fn end_waiting(&self, app: Option<Arc<App>>) {
        self.app.get_or_init(|| app);
    }

    fn app_if_open(&self) -> Option<&App> {
        self.app.get()?.as_deref()
    }
}

impl Host for Reception {
    fn door(&self) -> Door {
        let settings = match self.app_if_open() {
            Some(app) => app.settings(),
            None => self.first_settings.clone(),
        };
        Door {
            ae_title: settings.node.ae_title.clone(),
            senders: settings.senders.clone(),
            archives: settings.archives.clone(),
            idle_timeout: Duration::from_secs(settings.node.idle_timeout_s.get().into()),
        }
    }

    fn wants(object: &Envelope) -> bool {
        object.may_hold_plan()
    }

    fn note_refusal(&self, calling: &str, address: SocketAddr, advice: &str, is_unlisted: bool) {
        if let Some(app) = self.app_if_open() {
            app.recent().note_refusal(RefusedSender {
                at: clock::now(),
                ae_title: calling.into(),
                address: address.ip().to_canonical(),
                advice: advice.into(),
                is_unlisted,
            });
        }
    }

    fn note_admission(&self, calling: &str, address: SocketAddr) {
        if let Some(app) = self.app_if_open() {
            let address = address.ip().to_canonical();
            app.recent().note_admission(calling, address, clock::now());
        }
    }

    fn note_end(&self, saved: usize) {
        if let Some(app) = self.app_if_open() {
            note_end_of_association(app, saved);
        }
    }

    fn save(&self, object: &Envelope, origin: &Origin) -> Result<(), NotSaved> {
        let Some(app) = self.app.wait() else {
            return Err(NotSaved::Failed(
                "the data directory could not be opened".into(),
            ));
        };
        match take_in(app, object, origin, clock::now()) {
            Ok(Taken::Queued | Taken::Held) => Ok(()),
            Ok(Taken::ToBeHeld) => {
                hold_in_the_background(app.clone());
                Ok(())
            }
            Ok(Taken::Refused) => Err(NotSaved::NotAskedFor),
            Err(error) => Err(NotSaved::Failed(words::op_error(&error))),
        }
    }
}

/// If it fails, the fetch finds the plan missing, and asks for it again.
fn hold_in_the_background(app: Arc<App>) {
    spawn_blocking(move || {
        if let Err(problem) = hold_the_rest(&app) {
            error!("cannot store a fetched plan: {}", words::op_error(&problem));
        }
    });
}
