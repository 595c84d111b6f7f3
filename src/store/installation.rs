//! The manifest: the file that makes a folder a data directory, and names its format.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::error::{Result, StoreError, at};
use super::format::FORMAT;
use super::objects::write_durably;
use crate::domain::clinic::Purpose;
use crate::domain::digest::Digest;

pub(super) const MANIFEST: &str = "psqa-data.json";
/// A file that is there from the start of a restore to its end.
pub(super) const RESTORING: &str = "RESTORE-UNFINISHED";

/// What is fixed when the data directory is made.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installation {
    pub format: u32,
    pub purpose: Purpose,
    /// The device that reports name as their observer.
    pub device: Uuid,
    /// Keys the draw for the random sample, so that nobody can foresee it.
    pub sample_key: Digest,
    /// Added to sled's counter, which starts again at 0 in a restored index.
    pub first_key: u64,
}

/// The one field that the manifest of every format has.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

impl Installation {
    pub(super) fn new(purpose: Purpose) -> Self {
        Self {
            format: FORMAT,
            purpose,
            device: Uuid::new_v4(),
            sample_key: Digest::of(&rand::random::<[u8; 32]>()),
            first_key: 0,
        }
    }

    /// None if `folder` is not yet a data directory.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        if folder.join(RESTORING).exists() {
            return Err(StoreError::HalfRestored(folder.into()));
        }
        let path = folder.join(MANIFEST);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(at(&path))?,
        };
        match serde_json::from_slice::<Version>(&bytes)?.format {
            1..=FORMAT => Ok(Some(serde_json::from_slice(&bytes)?)),
            other => Err(StoreError::Format(other)),
        }
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let bytes = serde_json::to_vec_pretty(self)?;
        write_durably(folder, &folder.join(MANIFEST), &bytes).map_err(at(folder))
    }

    /// The draw for the random sample, from 0 to 1, of a plan that has no revision, copy or replan
    /// to take its draw from.
    pub fn first_draw(&self, lineage: Digest) -> f64 {
        Digest::of_parts([self.sample_key.as_bytes(), lineage.as_bytes()]).as_fraction()
    }
}
