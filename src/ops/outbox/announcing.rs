//! Running the settings' command for each new alert.

use std::{
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use tracing::{error, warn};

use crate::{
    ops::{Ops, Result},
    store::UNANNOUNCED,
};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

impl Ops {
    /// Runs the settings' command once for each new alert.
    pub fn announce_alerts(&self) -> Result<()> {
        while let Some((key, alert)) = self.store.entries(UNANNOUNCED, "").next().transpose()? {
            // Otherwise it would be announced again and again.
            self.store.check_writable()?;
            self.announce(&alert.kind, &alert.text);
            let mut change = self.store.change();
            change.remove(UNANNOUNCED, key);
            change.commit()?;
        }
        Ok(())
    }

    /// For when the store itself is the trouble.
    pub fn announce_unstored(&self, kind: &str, text: &str) {
        warn!("alert: {text}");
        self.announce(kind, text);
    }

    fn announce(&self, kind: &str, text: &str) {
        if let Some((program, arguments)) = self.settings().alerts.command.split_first()
            && let Err(problem) =
                run(Command::new(program).args(arguments).env("PSQA_ALERT_KIND", kind).env("PSQA_ALERT_TEXT", text))
        {
            error!("the alert command {program:?} failed: {problem}");
        }
    }
}

fn run(command: &mut Command) -> std::io::Result<()> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let started = Instant::now();
    while started.elapsed() < COMMAND_TIMEOUT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(std::io::Error::other(status.to_string())),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    child.kill().and_then(|()| child.wait()).and(Err(std::io::ErrorKind::TimedOut.into()))
}
