//! What the listener needs from the program that runs it.

use std::net::SocketAddr;
use std::time::Duration;

use crate::formats::dicom::file::Envelope;
use crate::system::settings::{AeTitle, Sender};

/// Who may connect, under which called title, and how long they may stay silent.
pub struct Door {
    pub ae_title: AeTitle,
    pub senders: Vec<Sender>,
    pub idle_timeout: Duration,
}

pub trait Host: Send + Sync + 'static {
    /// Asked anew for each connection, so that changed settings apply at once.
    fn door(&self) -> Door;

    /// Decides from an object's first bytes. The rest of an unwanted object is never held.
    fn wants(object: &Envelope) -> bool;

    /// Runs on a blocking thread, and returns once the object is durable.
    fn save(&self, object: &Envelope, sender: &str) -> Result<(), String>;

    /// Hears of each sender that is refused for good, with advice for the administrator.
    fn note_refusal(&self, _calling: &str, _address: SocketAddr, _advice: &str) {}
}
