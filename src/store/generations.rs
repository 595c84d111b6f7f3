//! The index in use, and how a fresh copy takes its place.
//!
//! sled leaves removed records in its old pages for as long as it likes. The only way to be rid of
//! them is to copy the live ones into new files. Each such copy is a generation. The first lies in
//! the index's folder itself, and each later one in a folder inside it, which a small file names.
//! Writing that file is the one step that makes a copy count, so a kill leaves either of the two.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sled::IVec;

use super::error::{Result, StoreError, at};
use super::index::Index;
use super::objects::write_durably;
use super::scan::Scan;
use crate::system::platform;

const POINTER: &str = "generation.json";
/// sled's own lock lies in a generation's folder, and so would not span a change of generation.
const LOCK: &str = "lock";
const RECORDS_PER_BATCH: usize = 1000;
const READERS_POLL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Generation {
    number: u64,
    /// Added to sled's counter, which starts again at 0 in each copy.
    first_id: u64,
}

impl Generation {
    fn read(folder: &Path) -> Result<Self> {
        match fs::read(folder.join(POINTER)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => Ok(serde_json::from_slice(&read.map_err(at(folder))?)?),
        }
    }

    fn folder_in(self, folder: &Path) -> PathBuf {
        match self.number {
            0 => folder.into(),
            number => folder.join(number.to_string()),
        }
    }
}

#[derive(Clone)]
struct Current {
    generation: Generation,
    index: Arc<Index>,
}

pub(super) struct Generations {
    folder: PathBuf,
    current: RwLock<Current>,
    /// Shared by all who write. Whoever holds it alone knows that no write is under way.
    writing: RwLock<()>,
    /// While there is a [`Journal`]: the keys that have been written since it began.
    written: Mutex<Option<BTreeSet<String>>>,
    journal_turn: Mutex<()>,
    _lock: File,
}

/// Notes the keys that are written. So all records can be gone through while others go on writing,
/// and the few that have changed be looked at again in the end.
pub(super) struct Journal<'a> {
    generations: &'a Generations,
    _turn: MutexGuard<'a, ()>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Generations {
    /// If `must_exist`, a missing index is damage, and none is made.
    pub fn open(folder: &Path, must_exist: bool) -> Result<Self> {
        let lock = File::create(folder.join(LOCK)).map_err(at(folder))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Busy,
            TryLockError::Error(error) => at(folder)(error),
        })?;
        let generation = Generation::read(folder)?;
        if must_exist && !generation.folder_in(folder).join("db").exists() {
            return Err(StoreError::Damaged("its index is missing".into()));
        }
        let index = Arc::new(Index::open(&generation.folder_in(folder))?);
        Ok(Self {
            folder: folder.into(),
            current: RwLock::new(Current { generation, index }),
            writing: RwLock::default(),
            written: Mutex::default(),
            journal_turn: Mutex::default(),
            _lock: lock,
        })
    }

    /// Its files stay for as long as it is held.
    pub fn current(&self) -> Arc<Index> {
        let current = self.current.read().unwrap_or_else(PoisonError::into_inner);
        current.index.clone()
    }

    pub fn scan(&self, which: impl FnOnce(&sled::Db) -> sled::Iter) -> Scan<Arc<Index>> {
        Scan::of(self.current(), which)
    }

    /// Higher than any before, in whatever generation.
    pub fn next_id(&self) -> Result<u64> {
        let current = self.current.read().unwrap_or_else(PoisonError::into_inner);
        Ok(current.generation.first_id + current.index.db.generate_id()?)
    }

    /// As [`Index::sync`]. A new generation is durable with all that was written to the old one.
    pub fn sync(&self) -> Result<()> {
        self.current().sync()
    }

    /// As [`Index::write_unsynced`].
    pub fn write_unsynced(
        &self,
        records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
    ) -> Result<()> {
        let _writing = self.writing.read().unwrap_or_else(PoisonError::into_inner);
        let records = Vec::from_iter(records);
        if let Some(written) = &mut *locked(&self.written) {
            written.extend(records.iter().map(|(key, _)| key.clone()));
        }
        self.current().write_unsynced(records)
    }

    /// There is one at a time.
    pub fn journal(&self) -> Journal<'_> {
        let turn = locked(&self.journal_turn);
        let _no_writes = self.writing.write().unwrap_or_else(PoisonError::into_inner);
        *locked(&self.written) = Some(BTreeSet::new());
        Journal {
            generations: self,
            _turn: turn,
        }
    }

    /// Copies the records into a new generation, and removes all earlier ones. Others go on reading
    /// and writing meanwhile. The caller has no scan open, since this waits for those to end.
    pub fn renew(&self) -> Result<()> {
        let journal = self.journal();
        self.remove_other_generations()?;
        let old = self.current();
        let switched = self.copy_and_switch(&old, &journal);
        while switched.is_ok() && Arc::strong_count(&old) > 1 {
            thread::sleep(READERS_POLL);
        }
        drop(old);
        // Half a copy goes too, since it may have filled the disk.
        switched.and(self.remove_other_generations())
    }

    fn copy_and_switch(&self, old: &Index, journal: &Journal) -> Result<()> {
        let mut generation = Generation::read(&self.folder)?;
        generation.number += 1;
        let folder = generation.folder_in(&self.folder);
        fs::create_dir(&folder).map_err(at(&folder))?;
        let new = Index::open(&folder)?;
        for (count, entry) in Scan::of(old, |db| db.iter()).enumerate() {
            if count % RECORDS_PER_BATCH == 0 {
                new.check_room()?;
            }
            let (key, record) = entry?;
            new.db.insert(key, record)?;
        }
        // Most of it reaches the disk here, before anybody has to wait.
        new.continue_from(old)?;

        let _no_writes = self.writing.write().unwrap_or_else(PoisonError::into_inner);
        old.check_sound()?;
        for (key, record) in journal.written_records()? {
            match record {
                Some(record) => new.db.insert(key.as_bytes(), record)?,
                None => new.db.remove(key.as_bytes())?,
            };
        }
        new.continue_from(old)?;
        platform::sync_folder(&folder).map_err(at(&folder))?;

        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        generation.first_id += old.db.generate_id()? + 1;
        let pointer = serde_json::to_vec(&generation)?;
        let pointed = write_durably(&self.folder, &self.folder.join(POINTER), &pointer);
        if let Err(error) = pointed {
            // It is not known which of the two the next start will find, so neither may be written.
            old.fail(error.to_string());
            return old.check_sound();
        }
        *current = Current {
            generation,
            index: Arc::new(new),
        };
        Ok(())
    }

    fn remove_other_generations(&self) -> Result<()> {
        self.current().check_sound()?;
        let generation = Generation::read(&self.folder)?;
        let kept = [LOCK, POINTER, &generation.number.to_string()].map(String::from);
        for entry in fs::read_dir(&self.folder).map_err(at(&self.folder))? {
            let entry = entry.map_err(at(&self.folder))?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_first_generations = name.parse::<u64>().is_err();
            if kept.contains(&name) || (generation.number == 0 && is_first_generations) {
                continue;
            }
            let path = entry.path();
            let removed = if path.is_dir() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            removed.map_err(at(&path))?;
        }
        platform::sync_folder(&self.folder).map_err(at(&self.folder))
    }
}

impl Journal<'_> {
    /// By full key, as they are now. None was removed.
    pub fn written_records(&self) -> Result<Vec<(String, Option<IVec>)>> {
        let keys = locked(&self.generations.written).clone();
        let index = self.generations.current();
        let mut records = Vec::new();
        for key in keys.into_iter().flatten() {
            let record = index.db.get(&key)?;
            records.push((key, record));
        }
        Ok(records)
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        *locked(&self.generations.written) = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(generations: &Generations, key: &str, record: Option<&str>) {
        let record = record.map(|text| text.as_bytes().to_vec());
        generations
            .write_unsynced([(key.to_string(), record)])
            .unwrap();
        generations.sync().unwrap();
    }

    /// sled's threads hold its lock for a moment longer than we do.
    fn reopen(folder: &Path) -> Generations {
        loop {
            match Generations::open(folder, true) {
                Err(StoreError::Busy) => {}
                opened => return opened.unwrap(),
            }
        }
    }

    fn is_in_a_file(folder: &Path, text: &str) -> bool {
        let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
        let mut files = entries.filter_map(|entry| fs::read(entry.path()).ok());
        files.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }

    #[test]
    fn a_removed_record_leaves_the_disk_and_ids_go_on_rising() {
        let folder = tempfile::tempdir().unwrap();
        let mut generations = Generations::open(folder.path(), false).unwrap();
        put(&generations, "kept", Some("Jones"));
        for _ in 0..2 {
            // The second is large enough to get a file of its own.
            put(&generations, "small", Some("Smith"));
            put(&generations, "large", Some(&"Smith".repeat(200_000)));
            put(&generations, "small", None);
            put(&generations, "large", None);
            assert!(is_in_a_file(folder.path(), "Smith"));
            let id = generations.next_id().unwrap();

            generations.renew().unwrap();
            assert!(!is_in_a_file(folder.path(), "Smith"));
            drop(generations);
            generations = reopen(folder.path());
            assert!(generations.next_id().unwrap() > id);
            let index = generations.current();
            assert_eq!(index.db.get("kept").unwrap().unwrap(), b"Jones");
            assert!(index.is_whole().unwrap());
        }
    }

    #[test]
    fn nothing_that_is_written_meanwhile_is_lost() {
        let folder = tempfile::tempdir().unwrap();
        let generations = Generations::open(folder.path(), false).unwrap();
        thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for number in 0..100 {
                    put(&generations, &format!("key/{number}"), Some("record"));
                }
            });
            while !writer.is_finished() {
                generations.renew().unwrap();
            }
        });
        drop(generations);
        let index = reopen(folder.path()).current();
        assert_eq!(index.db.scan_prefix("key/").count(), 100);
        assert!(index.is_whole().unwrap());
    }

    #[test]
    fn a_copy_hides_no_damage() {
        let folder = tempfile::tempdir().unwrap();
        let generations = Generations::open(folder.path(), false).unwrap();
        put(&generations, "lost", Some("record"));
        generations.current().db.remove("lost").unwrap();
        generations.renew().unwrap();
        assert!(!generations.current().is_whole().unwrap());
    }
}
