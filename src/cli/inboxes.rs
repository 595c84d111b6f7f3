//! What `check` says of the inboxes.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::output::say_lines;
use crate::app::inboxes::{Contents, Pulse, look_into};
use crate::store::format::OutageCause;
use crate::system::settings::{Inbox, Settings};
use crate::words;

const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Whether every inbox can be listed.
pub fn check(settings: &Settings) -> Result<bool> {
    let mut all_work = true;
    for inbox in &settings.inboxes {
        let found = look_unless_it_hangs(inbox);
        say_lines(&words::inboxes::contents(&inbox.path, &found))?;
        all_work &= found.is_ok();
    }
    Ok(all_work)
}

fn look_unless_it_hangs(inbox: &Inbox) -> Result<Contents, OutageCause> {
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
