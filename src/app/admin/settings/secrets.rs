//! ARIA's client secrets. One that is typed into the console gets a file of its own beside the
//! settings, and is never read back.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::app::admin::users::random_secret;
use crate::app::base::Result;
use crate::app::base::refusals::settings::SettingsRefusal;
use crate::system::platform;
use crate::system::settings::editing::create_private;
use crate::system::settings::{Aria, Route, Settings};

const FOLDER: &str = "secrets";
/// With it, we know a file as one that we made.
const EXTENSION: &str = "psqa-secret";

pub fn secrets_folder(settings: &Settings) -> PathBuf {
    settings.folder().join(FOLDER)
}

/// A secret that is not yet stored.
pub struct NewSecret {
    /// As the settings name it. It is new each time, so the old settings never get the new secret.
    pub file: String,
    text: String,
}

impl NewSecret {
    pub fn new(text: String) -> Self {
        let file = format!("{FOLDER}/{}.{EXTENSION}", random_secret(12).to_lowercase());
        Self { file, text }
    }

    pub fn path(&self, settings: &Settings) -> PathBuf {
        settings.folder().join(&self.file)
    }

    pub fn store(&self, settings: &Settings) -> io::Result<()> {
        let folder = secrets_folder(settings);
        if !folder.is_dir() {
            fs::create_dir(&folder)?;
            platform::make_owner_only(&folder)?;
        }
        create_private(&self.path(settings), &self.text)
    }
}

/// A stored secret, and the tokens that it earns, go only to the servers that they went to before.
/// Otherwise whoever may edit an address could collect a secret that they may not see.
pub fn check_secrets_stay(old: &Settings, new: &Settings, typed: Option<&NewSecret>) -> Result<()> {
    let typed = typed.map(|secret| secret.path(new));
    for aria in arias(new) {
        let is_as_before = |before: &Aria| {
            before.client_secret_file == aria.client_secret_file
                && before.token_url.origin() == aria.token_url.origin()
                && before.fhir_url.origin() == aria.fhir_url.origin()
                && before.ca_file == aria.ca_file
        };
        if typed.as_ref() != Some(&aria.client_secret_file) && !arias(old).any(is_as_before) {
            return Err(SettingsRefusal::SecretNeeded.into());
        }
    }
    Ok(())
}

/// Deletes the secrets that we stored for `old`, and that `new` does not name.
pub fn delete_unused(old: &Settings, new: &Settings) {
    for file in arias(old).map(|aria| &aria.client_secret_file) {
        if is_ours(file) && arias(new).all(|aria| aria.client_secret_file != *file) {
            // If it stays, only its owner can read it, as before.
            let _ = fs::remove_file(file);
        }
    }
}

fn is_ours(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == EXTENSION)
}

fn arias(settings: &Settings) -> impl Iterator<Item = &Aria> {
    let routes = settings.destinations.iter().map(|listed| &listed.route);
    routes.filter_map(|route| match route {
        Route::Aria(aria) => Some(&**aria),
        Route::Dicom(_) | Route::Folder(_) => None,
    })
}
