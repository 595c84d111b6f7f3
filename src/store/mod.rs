//! The data directory: large things as files named by content, small records in sled.

pub mod backup;
mod objects;
mod records;
mod tables;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{assess::Purpose, digest::Digest, platform};
pub use objects::{Objects, write_durably};
pub use records::*;
pub use tables::{Change, Table};

pub const FORMAT: u32 = 1;
const MANIFEST: &str = "psqa-data.json";
const INDEX: &str = "index";
/// Holds the control socket.
pub const RUN: &str = "run";
const CACHE_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {error}")]
    File { path: PathBuf, error: io::Error },
    #[error("another psqa process has the data directory open")]
    Busy,
    #[error("the data directory has format {0}, but this version of psqa knows only format {FORMAT}; upgrade psqa")]
    Format(u32),
    #[error("the data directory is damaged: {0}; restore it from a backup")]
    Damaged(String),
    #[error("{0}")]
    Backup(String),
    #[error("the store's index failed: {0}")]
    Index(#[from] sled::Error),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

fn at(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |error| StoreError::File { path: path.into(), error }
}

impl From<serde_json::Error> for StoreError {
    /// The message could quote a patient's name, so only its place is kept.
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!("a record cannot be read at column {}", error.column()))
    }
}

/// Fixed when the data directory is made.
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

pub struct Store {
    pub installation: Installation,
    pub objects: Objects,
    folder: PathBuf,
    index: sled::Db,
    index_file: fs::File,
    writer: Mutex<()>,
}

impl Installation {
    /// None if `folder` is not yet a data directory.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = folder.join(MANIFEST);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(at(&path))?,
        };
        match serde_json::from_slice::<Version>(&bytes)?.format {
            FORMAT => Ok(Some(serde_json::from_slice(&bytes)?)),
            other => Err(StoreError::Format(other)),
        }
    }
}

impl Store {
    /// Makes the directory if need be; `purpose` counts only then.
    pub fn open(folder: &Path, purpose: Purpose) -> Result<Self> {
        // An unknown format is refused before anything is touched.
        let existed = Installation::read(folder)?.is_some();
        if existed && !folder.join(INDEX).join("db").exists() {
            return Err(StoreError::Damaged("its index is missing".into()));
        }
        make_folders(folder)?;
        let config = sled::Config::new().path(folder.join(INDEX)).cache_capacity(CACHE_BYTES).flush_every_ms(None);
        let index = config.open().map_err(|error| match error {
            // sled has no error kind for this.
            sled::Error::Io(error) if error.to_string().contains("could not acquire lock") => StoreError::Busy,
            other => other.into(),
        })?;
        let index_path = folder.join(INDEX).join("db");
        let index_file = fs::File::options().write(true).open(&index_path).map_err(at(&index_path))?;
        let installation = match Installation::read(folder)? {
            Some(installation) => installation,
            None if !index.is_empty() => return Err(StoreError::Damaged(format!("{MANIFEST} is missing"))),
            None => {
                let installation = Installation {
                    format: FORMAT,
                    purpose,
                    device: Uuid::new_v4(),
                    first_key: 0,
                    sample_key: Digest::of(&rand::random::<[u8; 32]>()),
                };
                platform::sync_folder(&folder.join(INDEX)).map_err(at(folder))?;
                write_durably(folder, &folder.join(MANIFEST), &serde_json::to_vec_pretty(&installation)?)
                    .map_err(at(folder))?;
                installation
            }
        };
        Ok(Self {
            installation,
            objects: Objects::open(folder)?,
            folder: folder.into(),
            index,
            index_file,
            writer: Mutex::new(()),
        })
    }

    pub fn free_bytes(&self) -> Result<u64> {
        fs4::available_space(&self.folder).map_err(at(&self.folder))
    }

    /// sled's flush does not fsync on Linux, and its background flush is off.
    fn make_durable(&self) -> Result<()> {
        self.index.flush()?;
        self.index_file.sync_data().map_err(at(&self.folder))
    }
}

fn make_folders(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    // A folder that holds other things is not ours to close; what we put in it still is.
    if fs::read_dir(folder).map_err(at(folder))?.next().is_none() {
        platform::make_owner_only(folder).map_err(at(folder))?;
    }
    for inner in [INDEX, RUN, objects::OBJECTS, objects::PARTIAL].map(|name| folder.join(name)) {
        fs::create_dir_all(&inner).and_then(|()| platform::make_owner_only(&inner)).map_err(at(&inner))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(MANIFEST), r#"{"format": 2}"#).unwrap();
        assert!(matches!(Store::open(folder.path(), Purpose::Clinic), Err(StoreError::Format(2))));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_second_opener_is_told_that_it_is_busy() {
        let folder = tempfile::tempdir().unwrap();
        let _first = Store::open(folder.path(), Purpose::Clinic).unwrap();
        assert!(matches!(Store::open(folder.path(), Purpose::Clinic), Err(StoreError::Busy)));
    }

    #[test]
    fn a_flipped_byte_in_an_object_is_noticed_and_storing_it_again_mends_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), Purpose::Clinic).unwrap();
        let digest = store.objects.put(b"plan").unwrap();
        fs::write(store.objects.path(digest), b"plam").unwrap();
        assert!(matches!(store.objects.get(digest), Err(StoreError::Damaged(_))));
        assert_eq!(store.objects.get(store.objects.put(b"plan").unwrap()).unwrap(), b"plan");
    }
}
