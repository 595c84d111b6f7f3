//! Testing an inbox, whose share may hang.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::app::inboxes::{Contents, Pulse, look_into};
use crate::store::format::OutageCause;
use crate::system::settings::Inbox;

const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// What the inbox holds. It gives up on a share that stops answering.
pub fn look_into_inbox(inbox: &Inbox) -> Result<Contents, OutageCause> {
    let pulse = Pulse::default();
    let (sender, receiver) = mpsc::channel();
    thread::spawn({
        let (inbox, pulse) = (inbox.clone(), pulse.clone());
        move || sender.send(look_into(&inbox, &pulse))
    });
    loop {
        match receiver.recv_timeout(LOOK_INTERVAL) {
            Ok(found) => return found,
            Err(RecvTimeoutError::Timeout) if pulse.waiting_for() < LONGEST_WAIT => {}
            Err(_) => return Err(OutageCause::NoAnswer),
        }
    }
}
