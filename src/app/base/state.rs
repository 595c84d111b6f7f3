//! One open installation: its store, its settings, and the little that is kept in memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Instant;

use tokio::sync::watch;

use super::error::Result;
use super::loaded_models::LoadedModels;
use super::recent::Recent;
use super::unheld::UnheldCopies;
use crate::domain::clinic::Purpose;
use crate::domain::digest::Digest;
use crate::store::{self, Change, Store, StoreError};
use crate::system::settings::Settings;

pub struct App {
    pub store: Store,
    pub(in crate::app) loaded_models: LoadedModels,
    pub(in crate::app) unheld_copies: UnheldCopies,
    settings: RwLock<Arc<Settings>>,
    settings_file: Mutex<SettingsFile>,
    recent: Mutex<Recent>,
    first_admin_token: Mutex<Option<Digest>>,
    changes: watch::Sender<()>,
}

/// The settings file's text, or why it cannot be read.
pub type FileContent = Result<String, String>;

/// What has been seen of the settings file.
pub struct SettingsFile {
    /// What was last taken or refused.
    pub tried: FileContent,
    /// What the file has held since when, if that is not yet tried.
    pub seen: Option<(FileContent, Instant)>,
}

impl App {
    pub fn open(settings: Settings) -> Result<Self, StoreError> {
        let store = store::open(&settings.data_dir, Purpose::Clinic)?;
        Ok(Self::with_store(store, settings))
    }

    /// This installation with a store whose changes stay in memory; see [`Store::rehearsal`].
    pub(in crate::app) fn rehearsal(&self) -> Self {
        Self::with_store(self.store.rehearsal(), Settings::clone(&self.settings()))
    }

    fn with_store(store: Store, settings: Settings) -> Self {
        let settings_file = SettingsFile {
            tried: Ok(settings.text.clone()),
            seen: None,
        };
        Self {
            store,
            loaded_models: LoadedModels::default(),
            unheld_copies: UnheldCopies::default(),
            settings: RwLock::new(Arc::new(settings)),
            settings_file: Mutex::new(settings_file),
            recent: Mutex::default(),
            first_admin_token: Mutex::default(),
            changes: watch::Sender::new(()),
        }
    }

    /// Those in force now.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub fn use_settings(&self, settings: Settings) {
        *self
            .settings
            .write()
            .unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
    }

    pub(in crate::app) fn settings_file(&self) -> MutexGuard<'_, SettingsFile> {
        self.settings_file
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The hash of the token in the link that makes the first admin.
    pub(in crate::app) fn first_admin_token(&self) -> MutexGuard<'_, Option<Digest>> {
        self.first_admin_token
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The node's tasks pass work to each other only through the store. This merely wakes them.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(in crate::app) fn wake_tasks(&self) {
        self.changes.send_replace(());
    }

    /// Commits the change, if it has any writes, and wakes the node's tasks.
    pub(in crate::app) fn commit(&self, change: Change) -> Result<()> {
        if !change.is_empty() {
            change.commit()?;
            self.wake_tasks();
        }
        Ok(())
    }
}
