//! Running the settings' command for each new alert, until it succeeds.

use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tracing::{error, warn};

use crate::app::{Op, Ops, Result, refused};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::{ALERTS, Alert, UNANNOUNCED};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("it cannot be run: {0}")]
    CannotRun(#[from] io::Error),
    #[error("it was stopped after {} s", COMMAND_TIMEOUT.as_secs())]
    TimedOut,
    #[error("it ended with {0}")]
    Failed(std::process::ExitStatus),
}

/// One that could not be stored, and for which the command has failed.
#[derive(Debug, Clone)]
pub struct UnstoredAlert {
    kind: String,
    text: String,
}

impl Ops {
    /// Runs the command for each alert that it has not yet taken. One for which it fails stays for the next call.
    pub fn announce_alerts(&self) -> Result<()> {
        let unstored = std::mem::take(&mut self.recent().unstored_alerts);
        for alert in unstored {
            self.announce_or_keep(alert);
        }
        for entry in self.store.entries(UNANNOUNCED, "").collect::<Vec<_>>() {
            let (key, alert) = entry?;
            // Otherwise it would be announced again and again.
            self.store.check_writable()?;
            match self.run_alert_command(&alert.kind, &alert.text) {
                Ok(()) => {
                    let mut change = self.store.change();
                    change.remove(UNANNOUNCED, key);
                    self.commit(change)?;
                }
                // That may be for this alert alone, so the others get their turn.
                Err(problem @ CommandError::Failed(_)) => {
                    self.note_failed_command(&key, &alert, &problem)?
                }
                Err(problem) => return self.note_failed_command(&key, &alert, &problem),
            }
        }
        Ok(())
    }

    pub fn count_unannounced(&self) -> Result<usize> {
        let stored = self.store.all(UNANNOUNCED, "")?.len();
        Ok(stored + self.recent().unstored_alerts.len())
    }

    /// For when the store itself is the trouble.
    pub fn announce_unstored(&self, kind: &str, text: &str) {
        warn!("alert: {text}");
        self.announce_or_keep(UnstoredAlert {
            kind: kind.into(),
            text: text.into(),
        });
        self.changes.send_replace(());
    }

    fn announce_or_keep(&self, alert: UnstoredAlert) {
        if self.run_alert_command(&alert.kind, &alert.text).is_err() {
            self.recent().unstored_alerts.push(alert);
        }
    }

    fn note_failed_command(&self, key: &str, alert: &Alert, problem: &CommandError) -> Result<()> {
        let mut change = self.store.change();
        // It has reached a person in another way.
        if change
            .get(ALERTS, alert.id)?
            .is_some_and(|stored| stored.acknowledged.is_some())
        {
            change.remove(UNANNOUNCED, key);
        }
        // This one shows in `qa status` and the console only, since the command is what does not work.
        let kind = "alert_command_failed";
        let id = Digest::of_parts([kind, &alert.at.date_naive().to_string()]);
        if change.get(ALERTS, id)?.is_none() {
            let text = format!(
                "The alert command failed: {problem}. The node keeps trying. See its log, and run `psqa test-alert`."
            );
            change.put(
                ALERTS,
                id,
                &Alert {
                    id,
                    kind: kind.into(),
                    text,
                    acknowledged: None,
                    ..alert.clone()
                },
            )?;
        }
        self.commit(change)
    }

    /// Succeeds if the settings name no command.
    pub fn run_alert_command(&self, kind: &str, text: &str) -> Result<(), CommandError> {
        let settings = self.settings();
        let Some((program, arguments)) = settings.alerts.command.split_first() else {
            return Ok(());
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("PSQA_ALERT_KIND", kind)
            .env("PSQA_ALERT_TEXT", text);
        run(&mut command)
            .inspect_err(|problem| error!("the alert command {program:?} failed: {problem}"))
    }
}

fn run(command: &mut Command) -> Result<(), CommandError> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let started = Instant::now();
    while started.elapsed() < COMMAND_TIMEOUT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(CommandError::Failed(status)),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
    child.kill()?;
    child.wait()?;
    Err(CommandError::TimedOut)
}

/// A running node runs the command itself, and so within the limits of its systemd unit.
#[derive(Serialize, Deserialize)]
pub struct TestAlert;

impl Op for TestAlert {
    type Reply = ();

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        if ops.settings().alerts.command.is_empty() {
            return Err(refused("the settings name no `command` under [alerts]"));
        }
        ops.run_alert_command("test", "This is a test of psqa's alerts. Nothing is wrong.")
            .map_err(|problem| {
                refused(format!(
                    "the alert command failed: {problem}; the node's log has what it said"
                ))
            })
    }
}
