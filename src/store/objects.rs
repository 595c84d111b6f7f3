//! Plans, assessments, reports and models, each a file named by its hash. Nothing here is ever
//! changed.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ScopedJoinHandle};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Result, StoreError, at};
use crate::domain::digest::Digest;
use crate::system::platform;

pub(super) const OBJECTS: &str = "objects";
pub(super) const PARTIAL: &str = "partial";
pub(super) const PARTIAL_PREFIX: &str = ".psqa-";
/// Each takes a thread and an open file.
const MOST_WRITTEN_AT_ONCE: usize = 8;
/// How a gzip file starts (RFC 1952), and none of our reports.
const GZIP_START: [u8; 2] = [0x1f, 0x8b];

pub struct Objects {
    folder: PathBuf,
    partial: PathBuf,
    making_folders: Mutex<()>,
    /// Only in a rehearsal, whose new files stay here and never reach the disk.
    rehearsed: Option<Mutex<Files>>,
}

type Files = HashMap<Digest, Vec<u8>>;

fn write_partial(folder: &Path, mut content: impl Read) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .tempfile_in(folder)?;
    io::copy(&mut content, file.as_file_mut())?;
    Ok(file)
}

/// Writes, syncs, renames and syncs the folder. Afterwards the whole file is there; until then,
/// none of it is.
pub fn write_durably(scratch_folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    copy_durably(scratch_folder, path, bytes)
}

/// As [`write_durably`], for what is too large to hold in memory.
pub fn copy_durably(scratch_folder: &Path, path: &Path, content: impl Read) -> io::Result<()> {
    let file = write_partial(scratch_folder, content)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    platform::sync_folder(path.parent().unwrap_or(scratch_folder))
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Objects {
    /// The caller holds the store's lock, so any partial file is left over from a crash.
    pub(super) fn open(data_dir: &Path) -> Result<Self> {
        let partial = data_dir.join(PARTIAL);
        for entry in fs::read_dir(&partial).map_err(at(&partial))?.flatten() {
            if entry
                .file_name()
                .to_string_lossy()
                .starts_with(PARTIAL_PREFIX)
            {
                fs::remove_file(entry.path()).map_err(at(&partial))?;
            }
        }
        Ok(Self::of(data_dir))
    }

    pub(super) fn of(data_dir: &Path) -> Self {
        Self {
            folder: data_dir.join(OBJECTS),
            partial: data_dir.join(PARTIAL),
            making_folders: Mutex::default(),
            rehearsed: None,
        }
    }

    pub(super) fn for_rehearsal(data_dir: &Path) -> Self {
        Self {
            rehearsed: Some(Mutex::default()),
            ..Self::of(data_dir)
        }
    }

    fn rehearsed(&self) -> Option<MutexGuard<'_, Files>> {
        let files = self.rehearsed.as_ref()?;
        Some(files.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.folder.join(&name[..2]).join(name)
    }

    /// In bytes. 0 if the file cannot be found, which [`Self::get`] then explains.
    pub fn size(&self, digest: Digest) -> usize {
        fs::metadata(self.path(digest)).map_or(0, |file| file.len() as usize)
    }

    /// Gives the path, whose folder then exists.
    fn make_place(&self, digest: Digest) -> Result<PathBuf> {
        let path = self.path(digest);
        // Nobody may use a new folder before its name is on disk.
        let _turn = self
            .making_folders
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(shard) = path.parent().filter(|shard| !shard.exists()) {
            fs::create_dir_all(shard).map_err(at(shard))?;
            platform::sync_folder(&self.folder).map_err(at(shard))?;
        }
        Ok(path)
    }

    /// Durable when it returns. An existing copy is written over, which mends it if it was damaged.
    pub fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        if let Some(mut files) = self.rehearsed() {
            files.insert(digest, bytes.into());
            return Ok(digest);
        }
        write_durably(&self.partial, &self.make_place(digest)?, bytes).map_err(at(&self.folder))?;
        Ok(digest)
    }

    /// As [`Self::put`] for each, but they wait for the disk together.
    pub fn put_all(&self, files: &[Vec<u8>]) -> Result<Vec<Digest>> {
        let mut digests = Vec::new();
        for files in files.chunks(MOST_WRITTEN_AT_ONCE) {
            thread::scope(|scope| -> Result<()> {
                let others = files[1..]
                    .iter()
                    .map(|bytes| scope.spawn(|| self.put(bytes)));
                let others = Vec::from_iter(others);
                digests.push(self.put(&files[0])?);
                for other in others {
                    digests.push(joined(other)?);
                }
                Ok(())
            })?;
        }
        Ok(digests)
    }

    /// As [`Self::put`] and then `record`, but the two wait for the disk together. So a power cut
    /// before it returns can leave a record of a damaged file; a killed process cannot.
    pub(super) fn put_and_record(
        &self,
        bytes: &[u8],
        record: impl FnOnce(Digest) -> Result<()> + Send,
    ) -> Result<()> {
        if self.rehearsed.is_some() {
            return record(self.put(bytes)?);
        }
        let digest = Digest::of(bytes);
        let path = self.make_place(digest)?;
        let partial = write_partial(&self.partial, bytes).map_err(at(&self.folder))?;
        let file = match partial.persist_noclobber(&path) {
            Ok(file) => file,
            // What is stored already is replaced only by what is durable.
            Err(_) => return record(self.put(bytes)?),
        };
        thread::scope(|scope| {
            let recording = scope.spawn(move || record(digest));
            file.sync_data().map_err(at(&self.folder))?;
            platform::sync_folder(path.parent().unwrap_or(&path)).map_err(at(&self.folder))?;
            joined(recording)
        })
    }

    pub fn get(&self, digest: Digest) -> Result<Vec<u8>> {
        if let Some(files) = self.rehearsed()
            && let Some(bytes) = files.get(&digest)
        {
            return Ok(bytes.clone());
        }
        match self.get_unchecked(digest)? {
            Some(bytes) if Digest::of(&bytes) == digest => Ok(bytes),
            Some(_) => Err(StoreError::Damaged(format!(
                "the file {digest} has changed"
            ))),
            None => Err(StoreError::Damaged(format!("the file {digest} is missing"))),
        }
    }

    /// As the disk has it, even if it is damaged. None if it is missing.
    pub fn get_unchecked(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        let path = self.path(digest);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(at(&path)(error)),
        }
    }

    /// A report as a gzip file, to be stored in its place.
    pub fn packed(report: &[u8]) -> io::Result<Vec<u8>> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(report)?;
        packer.finish()
    }

    /// A report as it is sent, whether or not it was stored [packed](Self::packed).
    pub fn get_unpacked(&self, digest: Digest) -> Result<Vec<u8>> {
        let file = self.get(digest)?;
        if !file.starts_with(&GZIP_START) {
            return Ok(file);
        }
        // A gzip file ends with the length of its content.
        let length = file.last_chunk().map_or(0, |&end| u32::from_le_bytes(end));
        let mut report = Vec::with_capacity(length as usize);
        match GzDecoder::new(file.as_slice()).read_to_end(&mut report) {
            Ok(_) => Ok(report),
            Err(error) => Err(StoreError::Damaged(format!(
                "the file {digest} cannot be unpacked: {error}"
            ))),
        }
    }

    pub fn put_json(&self, value: &impl Serialize) -> Result<Digest> {
        self.put(&serde_json::to_vec(value)?)
    }

    pub fn get_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok(serde_json::from_slice(&self.get(digest)?)?)
    }
}
