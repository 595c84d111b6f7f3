//! The data directory: large things as files named by content, small records in sled.

pub mod backup;
mod facts;
mod index;
mod migration;
mod objects;
mod records;
mod tables;
pub mod terms;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::domain::clinic::Purpose;
use crate::domain::digest::Digest;
use crate::system::platform;
use index::Index;
pub use objects::{Objects, write_durably};
pub use records::*;
pub use tables::{Change, Table};

pub const FORMAT: u32 = 3;
const MANIFEST: &str = "psqa-data.json";
const INDEX: &str = "index";
const RECORDS_DAMAGED: &str = "some records of the index are missing or have changed";
/// Holds the control socket.
pub const RUN: &str = "run";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {error}")]
    File { path: PathBuf, error: io::Error },
    #[error("another psqa process has the data directory open")]
    Busy,
    #[error(
        "the data directory has format {0}, but this version of psqa knows none after {FORMAT}; upgrade psqa"
    )]
    Format(u32),
    #[error("the data directory is damaged: {0}; restore it from a backup")]
    Damaged(String),
    #[error("the disk of the data directory is full")]
    Full,
    #[error(
        "the data directory can no longer be written ({0}); mend that and start again, and nothing that was accepted is lost"
    )]
    Unsound(String),
    #[error("{0}")]
    Backup(String),
    #[error("the store's index failed: {0}")]
    Index(sled::Error),
    #[error(
        "{0} belongs to another user, who could not use what root writes there; run this as that user, as with `sudo -u psqa`"
    )]
    OtherOwner(PathBuf),
    #[error(
        "there is no data directory at {0}. If there should be one, check data_dir and its disk; otherwise `psqa serve` makes it"
    )]
    Absent(PathBuf),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

fn at(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |error| StoreError::File {
        path: path.into(),
        error,
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Corruption { .. } => Self::Damaged("its index cannot be read".into()),
            other => Self::Index(other),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    /// The message could quote a patient's name, so only its place is kept.
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!(
            "a record cannot be read at column {}",
            error.column()
        ))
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
    index: Index,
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
            1..=FORMAT => Ok(Some(serde_json::from_slice(&bytes)?)),
            other => Err(StoreError::Format(other)),
        }
    }

    /// From 0 to 1, for a plan that has no revision, copy or replan to take its draw from.
    pub fn first_draw(&self, lineage: Digest) -> f64 {
        Digest::of_parts([self.sample_key.as_bytes(), lineage.as_bytes()]).as_fraction()
    }

    fn write(&self, folder: &Path) -> Result<()> {
        write_durably(
            folder,
            &folder.join(MANIFEST),
            &serde_json::to_vec_pretty(self)?,
        )
        .map_err(at(folder))
    }
}

impl Store {
    /// Makes the directory if need be; `purpose` counts only then.
    pub fn open(folder: &Path, purpose: Purpose) -> Result<Self> {
        check_owner(folder)?;
        // An unknown format is refused before anything is touched.
        let existed = Installation::read(folder)?.is_some();
        if existed && !folder.join(INDEX).join("db").exists() {
            return Err(StoreError::Damaged("its index is missing".into()));
        }
        make_folders(folder)?;
        let index = Index::open(&folder.join(INDEX))?;
        let installation = match Installation::read(folder)? {
            Some(installation) => installation,
            None if !index.db.is_empty() => {
                return Err(StoreError::Damaged(format!("{MANIFEST} is missing")));
            }
            None => {
                let installation = Installation {
                    format: FORMAT,
                    purpose,
                    device: Uuid::new_v4(),
                    first_key: 0,
                    sample_key: Digest::of(&rand::random::<[u8; 32]>()),
                };
                platform::sync_folder(&folder.join(INDEX)).map_err(at(folder))?;
                installation.write(folder)?;
                installation
            }
        };
        let mut store = Self {
            installation,
            objects: Objects::open(folder)?,
            folder: folder.into(),
            index,
            writer: Mutex::new(()),
        };
        while store.installation.format < FORMAT {
            store.migrate_one_step()?;
            store.installation.write(folder)?;
        }
        Ok(store)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        fs4::available_space(&self.folder).map_err(at(&self.folder))
    }

    pub fn check_sound(&self) -> Result<()> {
        self.index.check_sound()
    }

    /// Whether a change could be committed now.
    pub fn check_writable(&self) -> Result<()> {
        self.index.check_sound().and(self.index.check_room())
    }

    /// Reads every record, and says so if some are missing or have changed.
    pub fn damage_to_records(&self) -> Result<Option<String>> {
        let _turn = self.change();
        Ok((!self.index.is_whole()?).then(|| RECORDS_DAMAGED.into()))
    }
}

fn check_owner(folder: &Path) -> Result<()> {
    if platform::is_root_in_anothers(folder) {
        Err(StoreError::OtherOwner(folder.into()))
    } else {
        Ok(())
    }
}

fn make_folders(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    // A folder that holds other things is not ours to close; what we put in it still is.
    if fs::read_dir(folder).map_err(at(folder))?.next().is_none() {
        platform::make_owner_only(folder).map_err(at(folder))?;
    }
    for inner in [INDEX, RUN, objects::OBJECTS, objects::PARTIAL].map(|name| folder.join(name)) {
        fs::create_dir_all(&inner)
            .and_then(|()| platform::make_owner_only(&inner))
            .map_err(at(&inner))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(MANIFEST), r#"{"format": 99}"#).unwrap();
        assert!(matches!(
            Store::open(folder.path(), Purpose::Clinic),
            Err(StoreError::Format(99))
        ));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_second_opener_is_told_that_it_is_busy() {
        let folder = tempfile::tempdir().unwrap();
        let _first = Store::open(folder.path(), Purpose::Clinic).unwrap();
        assert!(matches!(
            Store::open(folder.path(), Purpose::Clinic),
            Err(StoreError::Busy)
        ));
    }

    #[test]
    fn a_flipped_byte_in_an_object_is_noticed_and_storing_it_again_mends_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), Purpose::Clinic).unwrap();
        let digest = store.objects.put(b"plan").unwrap();
        fs::write(store.objects.path(digest), b"plam").unwrap();
        assert!(matches!(
            store.objects.get(digest),
            Err(StoreError::Damaged(_))
        ));
        assert_eq!(
            store
                .objects
                .get(store.objects.put(b"plan").unwrap())
                .unwrap(),
            b"plan"
        );
    }
}
