//! A job's input: uploaded files, rows of results, or patient ids.
//!
//! They name patients and can be large, so they lie in a folder of their own and not among the
//! store's objects. The folder is removed when the job ends.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::warn;

use crate::app::base::{App, OpError, Result, failed};
use crate::app::plans::spare_bytes;
use crate::store::format::background::{JOB_INPUTS, JobId};
use crate::store::{self, copy_durably};
use crate::system::spool::{Spool, SpooledFile};

const LIST: &str = "list.json";

pub(super) struct Input {
    folder: PathBuf,
}

fn all_inputs(app: &App) -> PathBuf {
    app.settings().data_dir.join(store::RUN).join(JOB_INPUTS)
}

/// It never takes the room on the disk that is kept for the store.
pub fn new_spool(app: &App) -> Result<Spool> {
    Ok(app.store.new_spool(spare_bytes(&app.store)?)?)
}

impl Input {
    pub fn of(app: &App, job: JobId) -> Self {
        Self {
            folder: all_inputs(app).join(job.to_string()),
        }
    }

    /// The list holds the ids, the rows, or the names of the numbered files.
    pub fn write_list(&self, list: &impl Serialize) -> Result<()> {
        let list = serde_json::to_vec(list).map_err(failed)?;
        self.write(LIST, list.as_slice()).map_err(not_kept)
    }

    pub fn write_file(&self, number: usize, file: &SpooledFile) -> Result<()> {
        let content = file.open().map_err(not_kept)?;
        self.write(&number.to_string(), content).map_err(not_kept)
    }

    fn write(&self, name: &str, content: impl Read) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        copy_durably(&self.folder, &self.folder.join(name), content)
    }

    pub fn read_list<T: DeserializeOwned>(&self) -> Result<T> {
        let bytes = fs::read(self.folder.join(LIST)).map_err(lost)?;
        // serde's own message could quote patient data.
        serde_json::from_slice(&bytes).map_err(|_| lost(io::ErrorKind::InvalidData.into()))
    }

    pub fn path_of_file(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string())
    }

    /// A failure is only logged, since the next start tries again.
    pub fn remove(&self) {
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                warn!("cannot remove {}: {error}", self.folder.display());
            }
            _ => {}
        }
    }
}

pub fn not_kept(error: io::Error) -> OpError {
    failed(format!("cannot keep the upload: {error}"))
}

/// As after restoring a backup, which holds no inputs.
fn lost(error: io::Error) -> OpError {
    failed(format!(
        "what was given to this job can no longer be read ({error}). Start it again"
    ))
}

/// Removes what a crash has left behind.
pub(super) fn remove_all_except(app: &App, jobs: &[JobId]) {
    let Ok(entries) = fs::read_dir(all_inputs(app)) else {
        return;
    };
    for entry in entries.flatten() {
        let folder = entry.path();
        if jobs.iter().all(|&job| Input::of(app, job).folder != folder) {
            Input { folder }.remove();
        }
    }
}
