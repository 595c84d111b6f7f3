//! Running the settings' command for each new alert, until it succeeds.

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tracing::{error, warn};

use super::catalogue;
use crate::app::base::{App, Op, Refusal, Result, UnstoredAlert, failed};
use crate::domain::time::{Moment, Place};
use crate::store::format::{ALERTS, Alert, AlertKind, UNANNOUNCED};
use crate::system::settings::Settings;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
const COMMAND_POLL: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("it cannot be run: {0}")]
    CannotRun(#[from] io::Error),
    #[error("it was stopped after {} s", COMMAND_TIMEOUT.as_secs())]
    TimedOut,
    #[error("it ended with {0}")]
    Failed(ExitStatus),
}

/// Runs the command for each alert that it has not yet taken. One for which it fails stays for the
/// next call.
pub fn announce_alerts(app: &App) -> Result<()> {
    let unstored = std::mem::take(&mut app.recent().unstored_alerts);
    for alert in unstored {
        announce_or_keep(app, alert);
    }

    let stored: Vec<_> = app.store.entries(UNANNOUNCED).collect();
    for entry in stored {
        let (place, alert) = entry?;
        // If we could not note that it is announced, it would be announced again and again.
        app.store.check_writable()?;
        match run_alert_command(&app.settings(), &alert.kind, &alert.text) {
            Ok(()) => {
                let mut change = app.store.change();
                change.remove(UNANNOUNCED, place);
                app.commit(change)?;
            }
            // The command ran, and may have refused only this alert, so the others get their turn.
            Err(problem @ CommandError::Failed(_)) => {
                note_failed_command(app, place, &alert, &problem)?
            }
            Err(problem) => return note_failed_command(app, place, &alert, &problem),
        }
    }
    Ok(())
}

pub fn count_unannounced(app: &App) -> usize {
    app.store.count(UNANNOUNCED) + app.recent().unstored_alerts.len()
}

/// For when the store itself is the trouble.
pub(super) fn announce_unstored(app: &App, kind: AlertKind, text: &str) {
    warn!("alert: {text}");
    announce_or_keep(
        app,
        UnstoredAlert {
            kind,
            text: text.into(),
        },
    );
    app.wake_tasks();
}

fn announce_or_keep(app: &App, alert: UnstoredAlert) {
    if run_alert_command(&app.settings(), alert.kind.as_str(), &alert.text).is_err() {
        app.recent().unstored_alerts.push(alert);
    }
}

fn note_failed_command(
    app: &App,
    place: Place,
    alert: &Alert,
    problem: &CommandError,
) -> Result<()> {
    let mut change = app.store.change();
    // An acknowledged alert has reached a person in another way.
    let stored = change.get(ALERTS, alert.id)?;
    if stored.is_some_and(|stored| stored.acknowledged.is_some()) {
        change.remove(UNANNOUNCED, place);
    }
    // This one is stored but not announced, since the command is what does not work.
    let failure = catalogue::alert_command_failed(alert, problem);
    if change.get(ALERTS, failure.id)?.is_none() {
        change.put_alert(&failure)?;
    }
    app.commit(change)
}

/// Succeeds if the settings name no command.
pub fn run_alert_command(settings: &Settings, kind: &str, text: &str) -> Result<(), CommandError> {
    let Some((program, arguments)) = settings.alerts.command.split_first() else {
        return Ok(());
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("PSQA_ALERT_KIND", kind)
        .env("PSQA_ALERT_TEXT", text);
    let outcome = run_with_timeout(&mut command);
    if let Err(problem) = &outcome {
        error!("the alert command {program:?} failed: {problem}");
    }
    outcome
}

fn run_with_timeout(command: &mut Command) -> Result<(), CommandError> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let started = Instant::now();
    while started.elapsed() < COMMAND_TIMEOUT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(CommandError::Failed(status)),
            None => std::thread::sleep(COMMAND_POLL),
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

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let settings = app.settings();
        if settings.alerts.command.is_empty() {
            return Err(Refusal::NoAlertCommand.into());
        }
        run_alert_command(&settings, AlertKind::Test.as_str(), catalogue::TEST).map_err(|problem| {
            failed(format!(
                "the alert command failed: {problem}; the node's log has what it said"
            ))
        })
    }
}
