//! Previewing an edit of the settings, and carrying it out.

use serde::{Deserialize, Serialize};

use super::edit::{Action, Edit};
use super::secrets::{NewSecret, check_secrets_stay, delete_unused};
use crate::app::admin::reloading::follow_settings_for_a_command;
use crate::app::base::refusals::settings::SettingsRefusal;
use crate::app::base::{App, Op, OpError, Refusal, Result, by_node, sign};
use crate::app::consequences::preview::{Consequences, rehearse};
use crate::app::consequences::{audit_settings, heed_audited_settings, heed_settings};
use crate::app::facts::Outlook;
use crate::app::outbox::{DropQueue, MoveQueue};
use crate::domain::time::Moment;
use crate::qa::clearance::{Signature, Stage};
use crate::system::settings::Settings;
use crate::system::settings::editing::{Section, Value, WriteError, replace_file};

/// What an edit would do. It is refused for the same reasons as the edit itself.
#[derive(Serialize, Deserialize)]
pub struct PreviewSettings(pub Edit);

#[derive(Serialize, Deserialize)]
pub struct Preview {
    pub has_live_model: bool,
    pub consequences: Consequences,
}

impl Op for PreviewSettings {
    type Reply = Preview;

    fn run(self, app: &App, now: Moment) -> Result<Preview> {
        follow_settings_for_a_command(app, now)?;
        let new = self.0.apply_to(&app.settings())?;
        let ((), consequences) = rehearse(app, now, |rehearsal| {
            rehearsal.use_settings(new);
            heed_settings(rehearsal, now)
        })?;

        let outlook = Outlook::of(app)?;
        let models = outlook.models.iter();
        let mut standings = models.flat_map(|model| outlook.standings(&model.summary, now));
        Ok(Preview {
            has_live_model: standings.any(|standing| standing.stage == Stage::Live),
            consequences,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct ChangeSettings {
    pub edit: Edit,
    /// A new client secret for an ARIA destination.
    pub secret: Option<String>,
    /// The destination that takes over a removed one's queue and corrections. With none, the queue
    /// is dropped.
    pub heir: Option<String>,
    pub by: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    /// Of a destination that was renamed or removed: the plans whose reports now wait elsewhere.
    pub moved_plans: usize,
    pub dropped_deliveries: usize,
}

impl ChangeSettings {
    pub fn new(edit: Edit, by: String) -> Self {
        Self {
            edit,
            secret: None,
            heir: None,
            by,
        }
    }
}

impl Op for ChangeSettings {
    type Reply = Saved;

    fn run(mut self, app: &App, now: Moment) -> Result<Saved> {
        let signature = sign(&self.by, "", now)?;
        // What somebody has just saved in an editor comes first, and is audited as theirs.
        follow_settings_for_a_command(app, now)?;
        self.edit.check_paths(&app.settings())?;
        let old_entry = self.edit.old_entry(&app.settings())?;

        let secret = self.secret.take().map(NewSecret::new);
        if let Some(secret) = &secret
            && let Action::Add(entry) | Action::Replace(_, entry) = &mut self.edit.action
        {
            entry.set("client_secret_file", Value::text(&secret.file));
        }
        self.save(app, secret.as_ref(), &signature)?;

        let mut saved = Saved::default();
        if let (Section::Destinations, Some((_, old))) = (self.edit.section, old_entry) {
            saved = self.pass_on_queue(app, old.name(), now)?;
        }
        heed_audited_settings(app, now)?;
        Ok(saved)
    }
}

impl ChangeSettings {
    /// The lock keeps other edits, and the task that follows the file, out until all agree again:
    /// the file, the settings in force and the audit log.
    fn save(&self, app: &App, secret: Option<&NewSecret>, signature: &Signature) -> Result<()> {
        let mut file = app.settings_file();
        let old = app.settings();
        if Settings::read(&old.path).ok().as_ref() != Some(&old.text) {
            return Err(SettingsRefusal::FileNotInForce.into());
        }
        let new = self.edit.apply_to(&old)?;
        check_secrets_stay(&old, &new, secret)?;
        if let Some(heir) = &self.heir
            && new.destination(heir).is_none()
        {
            return Err(Refusal::UnknownDestination(heir.clone()).into());
        }

        // A change that cannot be audited is not made.
        app.store.check_sound()?;
        write(&old, &new, secret)?;
        delete_unused(&old, &new);
        file.tried = Ok(new.text.clone());

        let mut change = app.store.change();
        // Nothing that came before is put down to this person.
        audit_settings(&mut change, &by_node("", signature.at), &old)?;
        audit_settings(&mut change, signature, &new)?;
        app.recent().note_senders(&new.senders);
        app.use_settings(new);
        app.commit(change)
    }

    /// A destination that has lost its name must not strand its queue, or the corrections of the
    /// all-clears that it holds.
    fn pass_on_queue(&self, app: &App, old_name: String, now: Moment) -> Result<Saved> {
        let mut saved = Saved::default();
        if app.settings().destination(&old_name).is_some() {
            return Ok(saved);
        }
        let renamed = self.edit.new_entry().map(|entry| entry.name());
        let by = self.by.clone();
        let outcome = match renamed.or(self.heir.clone()) {
            Some(to) => {
                let moving = MoveQueue {
                    from: old_name,
                    to,
                    by,
                    why: String::new(),
                };
                let moved = moving.run(app, now);
                moved.map(|plans| saved.moved_plans = plans.len())
            }
            None => {
                let dropping = DropQueue {
                    destination: old_name,
                    plan: None,
                    by,
                    why: "its destination was removed".into(),
                };
                let dropped = dropping.run(app, now);
                dropped.map(|deliveries| saved.dropped_deliveries = deliveries.len())
            }
        };
        match outcome {
            Err(error) if !says_nothing_was_queued(&error) => Err(error),
            _ => Ok(saved),
        }
    }
}

fn says_nothing_was_queued(error: &OpError) -> bool {
    let OpError::Refused(refusal) = error else {
        return false;
    };
    matches!(
        **refusal,
        Refusal::NeverQueued(_) | Refusal::NothingWaiting(_)
    )
}

/// The secret goes first, so that the settings never name a file that is missing.
fn write(old: &Settings, new: &Settings, secret: Option<&NewSecret>) -> Result<()> {
    let stored = secret.map_or(Ok(()), |secret| secret.store(old));
    let written = stored
        .map_err(WriteError::from)
        .and_then(|()| replace_file(&old.path, &old.text, &new.text));
    let Err(error) = written else {
        return Ok(());
    };
    delete_unused(new, old);
    Err(match error {
        WriteError::Changed => SettingsRefusal::FileNotInForce.into(),
        other => SettingsRefusal::CannotWrite(other.to_string()).into(),
    })
}
