//! What `check` says of the inboxes.

use anyhow::Result;

use super::output::say_lines;
use crate::app::admin::settings::look_into_inbox;
use crate::system::settings::Settings;
use crate::words;

/// Whether every inbox can be listed.
pub fn check(settings: &Settings) -> Result<bool> {
    let mut all_work = true;
    for inbox in &settings.inboxes {
        let found = look_into_inbox(inbox);
        say_lines(&words::inboxes::contents(&inbox.path, &found))?;
        all_work &= found.is_ok();
    }
    Ok(all_work)
}
