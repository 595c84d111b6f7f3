//! Plans, assessments, reports and models, each a file named by its hash. Nothing here is ever changed or removed.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Serialize, de::DeserializeOwned};

use super::{Result, StoreError, at};
use crate::{digest::Digest, platform};

pub(super) const OBJECTS: &str = "objects";
pub(super) const PARTIAL: &str = "partial";
pub(super) const PARTIAL_PREFIX: &str = ".psqa-";

pub struct Objects {
    folder: PathBuf,
    partial: PathBuf,
}

/// Write, fsync, rename, fsync the folder: afterwards the whole file is there, and before it none of it is.
pub fn write_durably(scratch_folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(scratch_folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    platform::sync_folder(path.parent().unwrap_or(scratch_folder))
}

impl Objects {
    /// The caller holds the store's lock, so any partial file is left over from a crash.
    pub(super) fn open(data_dir: &Path) -> Result<Self> {
        let partial = data_dir.join(PARTIAL);
        for entry in fs::read_dir(&partial).map_err(at(&partial))?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX) {
                fs::remove_file(entry.path()).map_err(at(&partial))?;
            }
        }
        Ok(Self::of(data_dir))
    }

    pub(super) fn of(data_dir: &Path) -> Self {
        Self { folder: data_dir.join(OBJECTS), partial: data_dir.join(PARTIAL) }
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.folder.join(&name[..2]).join(name)
    }

    /// Durable when it returns. An existing copy is written over, which mends it if it was damaged.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.path(digest);
        if let Some(shard) = path.parent().filter(|shard| !shard.exists()) {
            fs::create_dir_all(shard).and_then(|()| platform::sync_folder(&self.folder)).map_err(at(shard))?;
        }
        write_durably(&self.partial, &path, bytes).map_err(at(&self.folder))?;
        Ok(digest)
    }

    pub fn get(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.path(digest);
        match fs::read(&path) {
            Ok(bytes) if Digest::of(&bytes) == digest => Ok(bytes),
            Ok(_) => Err(StoreError::Damaged(format!("the file {digest} has changed"))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(StoreError::Damaged(format!("the file {digest} is missing")))
            }
            Err(error) => Err(at(&path)(error)),
        }
    }

    pub fn put_json(&self, value: &impl Serialize) -> Result<Digest> {
        self.put(&serde_json::to_vec(value)?)
    }

    pub fn get_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok(serde_json::from_slice(&self.get(digest)?)?)
    }
}
