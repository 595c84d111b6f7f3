//! A job's input: uploaded files, rows of results, or patient ids.
//!
//! They name patients and can be large, so they lie in a folder of their own and not among the
//! store's objects. The folder is removed when the job ends.

use std::fs;
use std::io;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::warn;

use crate::app::base::{App, OpError, Result, failed};
use crate::store::format::background::{JOB_INPUTS, JobId};
use crate::store::{self, write_durably};

const LIST: &str = "list.json";

pub(super) struct Input {
    folder: PathBuf,
}

fn all_inputs(app: &App) -> PathBuf {
    app.settings().data_dir.join(store::RUN).join(JOB_INPUTS)
}

impl Input {
    pub fn of(app: &App, job: JobId) -> Self {
        Self {
            folder: all_inputs(app).join(job.to_string()),
        }
    }

    /// The list holds the ids, the rows, or the names of the numbered files.
    pub fn write_list(&self, list: &impl Serialize) -> Result<()> {
        self.write(LIST, &serde_json::to_vec(list).map_err(failed)?)
    }

    pub fn write_file(&self, number: usize, bytes: &[u8]) -> Result<()> {
        self.write(&number.to_string(), bytes)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| write_durably(&self.folder, &self.folder.join(name), bytes))
            .map_err(|error| failed(format!("cannot keep the upload: {error}")))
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
