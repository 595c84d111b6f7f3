//! What the listener needs from the program that runs it.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tokio::net::lookup_host;

use crate::formats::dicom::file::Envelope;
use crate::system::settings::{AeTitle, Archive, Sender};

/// Who may connect, under which called title, and how long they may stay silent.
pub struct Door {
    pub ae_title: AeTitle,
    pub senders: Vec<Sender>,
    pub archives: Vec<Archive>,
    pub idle_timeout: Duration,
}

/// Where an object comes from.
pub struct Origin {
    pub ae_title: String,
    /// Otherwise it is only an archive, and may send only what we asked for.
    pub is_sender: bool,
    /// Who asked for the object to be sent here; empty if the caller does not say.
    pub move_originator: String,
}

/// Why the host has not saved an object.
pub enum NotSaved {
    NotAskedFor,
    Failed(String),
}

impl Door {
    pub(super) fn admits_sender(&self, calling: &str, address: IpAddr) -> bool {
        self.senders
            .iter()
            .any(|sender| sender.admits(calling, address))
    }

    pub(super) fn has_sender_called(&self, calling: &str) -> bool {
        let mut titles = self.senders.iter().map(|sender| &sender.ae_title);
        titles.any(|title| title.as_str() == calling)
    }

    /// An archive may call from its own host, and from the addresses that the settings add.
    pub(super) async fn admits_archive(&self, calling: &str, address: IpAddr) -> bool {
        for archive in &self.archives {
            if archive.caller.ae_title.as_str() != calling {
                continue;
            }
            if archive.caller.admits(calling, address) {
                return true;
            }
            if let Ok(mut own) = lookup_host(archive.peer.address.as_str()).await
                && own.any(|own| own.ip().to_canonical() == address.to_canonical())
            {
                return true;
            }
        }
        false
    }
}

pub trait Host: Send + Sync + 'static {
    /// Asked anew for each connection, so that changed settings apply at once.
    fn door(&self) -> Door;

    /// Decides from an object's first bytes. The rest of an unwanted object is never held.
    fn wants(object: &Envelope) -> bool;

    /// Runs on a blocking thread, and returns once the object is durable, or can be had again.
    fn save(&self, object: &Envelope, origin: &Origin) -> Result<(), NotSaved>;

    /// Hears of each sender that is refused for good, with advice for the administrator.
    /// `is_unlisted` if all that is wrong is that the settings lack it.
    fn note_refusal(&self, _calling: &str, _from: SocketAddr, _advice: &str, _is_unlisted: bool) {}

    fn note_admission(&self, _calling: &str, _from: SocketAddr) {}

    /// Hears of the end of each admitted association, and how many objects it has saved from it.
    fn note_end(&self, _saved: usize) {}
}
