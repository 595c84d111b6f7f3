//! The listener's host. It answers from the first moment, while a large store is still being opened.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::app::Ops;
use crate::app::admin::Refusal;
use crate::formats::dicom::file::Envelope;
use crate::net::scp::{Door, Host};
use crate::system::clock;
use crate::system::settings::Settings;

pub struct Reception {
    pub first_settings: Arc<Settings>,
    /// None if the store could not be opened.
    pub ops: OnceLock<Option<Arc<Ops>>>,
}

impl Reception {
    fn ops_if_open(&self) -> Option<&Ops> {
        self.ops.get()?.as_deref()
    }
}

impl Host for Reception {
    fn door(&self) -> Door {
        let settings = self
            .ops_if_open()
            .map_or_else(|| self.first_settings.clone(), Ops::settings);
        Door {
            ae_title: settings.node.ae_title.clone(),
            senders: settings.senders.clone(),
            idle_timeout: Duration::from_secs(settings.node.idle_timeout_s.get().into()),
        }
    }

    fn wants(object: &Envelope) -> bool {
        object.may_hold_plan()
    }

    fn note_refusal(&self, calling: &str, address: SocketAddr, advice: &str) {
        let address = address.ip().to_canonical();
        if let Some(ops) = self.ops_if_open() {
            ops.note_refusal(Refusal {
                at: clock::now(),
                ae_title: calling.into(),
                address,
                advice: advice.into(),
            });
        }
    }

    fn save(&self, object: &Envelope, sender: &str) -> Result<(), String> {
        let ops = self
            .ops
            .wait()
            .as_ref()
            .ok_or("the data directory could not be opened")?;
        ops.receive(object, sender, clock::now())
            .map_err(|error| error.to_string())
    }
}
