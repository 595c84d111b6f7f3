//! Removing the files that no record names: those of erased patients, and leftovers such as a plan
//! that was sent again with other bytes.
//!
//! It must never remove a file that a record is about to name, or that a backup is about to read.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

use super::backup::inventory;
use super::error::{Result, StoreError, at};
use super::generations::Journal;
use super::objects::{OBJECTS, PARTIAL, PARTIAL_PREFIX};
use super::writer::{RUN, Store};
use crate::domain::digest::Digest;
use crate::system::platform;

const LOCK: &str = "files.lock";
const LOCK_POLL: Duration = Duration::from_millis(20);
/// Reception waits while so many are removed.
const FILES_PER_TURN: usize = 200;

/// While any process holds one, no file is removed. A backup and `verify` hold it from before they
/// ask for the records.
pub struct FilesInUse {
    _lock: File,
}

/// The right to remove files. There is one at a time, and no [`FilesInUse`] beside it.
pub struct Broom {
    _lock: File,
}

fn open_lock(data_dir: &Path) -> Result<File> {
    let path = data_dir.join(RUN).join(LOCK);
    // An existing file is only read, since another user's command may have made it.
    let file = File::open(&path).or_else(|_| File::create(&path));
    file.map_err(at(&path))
}

impl FilesInUse {
    /// Waits for a sweep to end.
    pub fn take(data_dir: &Path) -> Result<Self> {
        let lock = open_lock(data_dir)?;
        lock.lock_shared().map_err(at(data_dir))?;
        Ok(Self { _lock: lock })
    }
}

impl Broom {
    /// None if the files are still in use, or being swept, after `patience`.
    pub fn take(store: &Store, patience: Duration) -> Result<Option<Self>> {
        let lock = open_lock(&store.folder)?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(Self { _lock: lock })),
                Err(TryLockError::Error(error)) => return Err(at(&store.folder)(error)),
                Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_POLL),
            }
        }
    }

    /// Gives how many files it removed. The store stays in use meanwhile.
    pub fn sweep(&self, store: &Store, least_age: Duration) -> Result<usize> {
        let journal = store.index.journal();
        let unnamed = unnamed_objects(store, least_age)?;
        let mut removed = 0;
        let mut folders = BTreeSet::new();
        for objects in unnamed.chunks(FILES_PER_TURN) {
            let _no_new_files = store.without_new_files();
            let _no_changes = store.change();
            // Or a power cut could bring back a record that names one of them.
            store.sync()?;
            let named_since = hashes_written(&journal)?;
            for &object in objects.iter().filter(|it| !named_since.contains(it)) {
                let path = store.objects.path(object);
                remove(&path)?;
                folders.extend(path.parent().map(PathBuf::from));
                removed += 1;
            }
        }
        remove_partial_files(store)?;
        folders.insert(store.folder.join(PARTIAL));
        for folder in folders {
            platform::sync_folder(&folder).map_err(at(&folder))?;
        }
        Ok(removed)
    }
}

fn unnamed_objects(store: &Store, least_age: Duration) -> Result<Vec<Digest>> {
    let inventory = inventory(store)?;
    // The files of lost records may be all that is left of their plans.
    if let Some(damage) = inventory.damage_to_records {
        return Err(StoreError::Damaged(damage));
    }
    let folder = store.folder.join(OBJECTS);
    let mut unnamed = Vec::new();
    for entry in WalkDir::new(&folder).min_depth(2).max_depth(2) {
        let entry = entry.map_err(|error| at(&folder)(error.into()))?;
        if let Ok(object) = entry.file_name().to_string_lossy().parse()
            && !inventory.objects.contains_key(&object)
            && age_of(entry.path()) >= least_age
        {
            unnamed.push(object);
        }
    }
    Ok(unnamed)
}

fn age_of(file: &Path) -> Duration {
    let modified = fs::metadata(file).and_then(|metadata| metadata.modified());
    let age = modified.ok().and_then(|modified| modified.elapsed().ok());
    age.unwrap_or_default()
}

/// Every hash in the records that were written since the journal began, whatever it stands for.
fn hashes_written(journal: &Journal) -> Result<BTreeSet<Digest>> {
    let mut hashes = BTreeSet::new();
    for (_, record) in journal.written_records()? {
        let json = String::from_utf8_lossy(record.as_deref().unwrap_or_default());
        let strings = json.split('"');
        hashes.extend(strings.filter_map(|text| text.parse::<Digest>().ok()));
    }
    Ok(hashes)
}

/// Such as the records that a killed backup had asked for.
fn remove_partial_files(store: &Store) -> Result<()> {
    let _no_new_files = store.without_new_files();
    let _no_changes = store.change();
    let folder = store.folder.join(PARTIAL);
    for entry in fs::read_dir(&folder).map_err(at(&folder))? {
        let entry = entry.map_err(at(&folder))?;
        if (entry.file_name().to_string_lossy()).starts_with(PARTIAL_PREFIX) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(at(path)(error)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::clinic::Purpose;
    use crate::store::format::JOBS;
    use crate::system::clock;

    fn sweep(store: &Store) -> Result<usize> {
        let broom = Broom::take(store, Duration::ZERO)?.unwrap();
        broom.sweep(store, Duration::ZERO)
    }

    #[test]
    fn only_files_that_no_record_names_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_unmigrated(folder.path(), Purpose::Clinic).unwrap();
        store.queue(b"queued", "TPS", clock::now()).unwrap();
        let leftover = store.objects.put(b"leftover").unwrap();

        let backup = FilesInUse::take(folder.path()).unwrap();
        assert!(Broom::take(&store, Duration::ZERO).unwrap().is_none());
        drop(backup);

        assert_eq!(sweep(&store).unwrap(), 1);
        assert!(!store.objects.path(leftover).exists());
        assert!(store.objects.get(Digest::of(b"queued")).is_ok());
    }

    #[test]
    fn a_plan_that_arrives_meanwhile_keeps_its_file_even_if_that_was_a_leftover() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_unmigrated(folder.path(), Purpose::Clinic).unwrap();
        for plan in 0..100_u8 {
            store.objects.put(&[plan]).unwrap();
        }
        thread::scope(|scope| {
            let reception = scope.spawn(|| {
                for plan in 0..200_u8 {
                    store.queue(&[plan], "TPS", clock::now()).unwrap();
                }
            });
            while !reception.is_finished() {
                sweep(&store).unwrap();
            }
        });
        let jobs = store.all(JOBS).unwrap();
        assert_eq!(jobs.len(), 200);
        assert!(jobs.iter().all(|job| store.objects.get(job.object).is_ok()));
    }
}
