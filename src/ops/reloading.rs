//! Taking a changed settings file.

use std::sync::{Arc, PoisonError};

use tracing::{error, info};

use super::{NODE, Ops, Result, alerts, audit, rendering, sign};
use crate::{digest::Digest, settings::Settings, time::Moment};

const NEEDS_RESTART: &str = "Restart the node: data_dir, its address and TLS, and [web] change only at a restart. The other settings are in force.";

impl Ops {
    pub fn use_settings(&self, settings: Settings) {
        *self.settings.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
    }

    pub fn settings_file_digest(&self) -> Digest {
        Digest::of(&std::fs::read(&self.settings().path).unwrap_or_default())
    }

    /// Takes the file if it has changed, or keeps the old settings if it is wrong.
    pub fn reload_settings(&self, now: Moment) -> Result<()> {
        let (mut tried, file) =
            (self.settings_tried.lock().unwrap_or_else(PoisonError::into_inner), self.settings_file_digest());
        if tried.replace(file) == Some(file) {
            return Ok(());
        }
        let old = self.settings();
        let loaded = Settings::load(&old.path).map_err(|error| error.to_string());
        let loaded = loaded.and_then(|new| rendering::fonts(&new).map(|_| new).map_err(|error| error.to_string()));
        let mut change = self.store.change();
        let problem = match loaded {
            Ok(new) => {
                let (new, needs_restart) = new.with_fixed_parts_of(&old);
                if new != *old {
                    audit(&mut change, &sign(NODE, "", now)?, "reloaded settings", "", "")?;
                    self.use_settings(new);
                    info!("reloaded the settings");
                }
                if needs_restart {
                    alerts::raise(&mut change, "restart_needed", now, NEEDS_RESTART.into(), now)?;
                }
                needs_restart.then(|| NEEDS_RESTART.into())
            }
            Err(problem) => {
                error!("keeping the old settings: {problem}");
                alerts::raise(
                    &mut change,
                    "settings_refused",
                    now,
                    "The changed settings file is wrong, so the node keeps the old settings. Run `psqa check`.".into(),
                    now,
                )?;
                Some(format!("The old settings stay in force, because {problem}"))
            }
        };
        self.recent().settings_problem = problem;
        self.commit(change)
    }
}
