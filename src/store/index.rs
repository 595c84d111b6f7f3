//! sled, with what it lacks: writes that survive a power cut, and a way to notice that it has
//! dropped records.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use same_file::Handle;
use serde::{Deserialize, Serialize};
use sled::IVec;

use super::checksums::{Check, Checksums, LEDGER};
use super::error::{Result, StoreError, at};
use super::objections::keys_of;
use super::scan::{Scan, Stored};
use crate::system::{open_files, platform};

const CACHE_BYTES: u64 = 16 << 20;
/// sled never recovers from a failed write, so none is tried with less room than this.
const LEAST_ROOM_BYTES: u64 = 4 << 20;
/// A few milliseconds of work, for which a change may have to wait.
const RECORDS_PER_STEP: usize = 4000;
/// A file that counts the batches outside sled. sled mistakes damage for the end of its log, and
/// opens without what follows; this count then shows the loss.
const WITNESS: &str = "batches";

/// Written with every batch.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Ledger {
    batches: u64,
    #[serde(flatten)]
    checksums: Checksums,
}

/// Whoever holds it is the one who syncs.
struct Witness {
    file: File,
    synced_batches: u64,
}

pub(super) struct Index {
    pub db: sled::Db,
    folder: PathBuf,
    file: Handle,
    ledger: Mutex<Ledger>,
    /// The one that is under way.
    check: Mutex<Option<Check>>,
    witness: Mutex<Witness>,
    /// Each with its length, since one may be met while it is still being written.
    synced_blobs: Mutex<HashSet<(OsString, u64)>>,
    failure: OnceLock<String>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn checksums_of(records: impl Iterator<Item = Stored>) -> Result<Checksums> {
    let mut checksums = Checksums::default();
    for entry in records {
        let (key, record) = entry?;
        checksums ^= Checksums::of_record(&key, &record);
    }
    Ok(checksums)
}

fn open_or_make(path: &Path) -> Result<File> {
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .map_err(at(path))
}

/// sled would mistake what an interrupted start left behind for its newest snapshot, and never
/// open again.
fn remove_partial_snapshots(folder: &Path, file: &File) -> io::Result<()> {
    if file.try_lock().is_err() {
        return Ok(());
    }
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        if path
            .extension()
            .is_some_and(|ending| ending == "generating")
        {
            fs::remove_file(path)?;
        }
    }
    file.unlock()
}

impl AsRef<sled::Db> for Index {
    fn as_ref(&self) -> &sled::Db {
        &self.db
    }
}

impl Index {
    pub fn open(folder: &Path) -> Result<Self> {
        let file = open_or_make(&folder.join("db"))?;
        remove_partial_snapshots(folder, &file).map_err(at(folder))?;
        let config = sled::Config::new()
            .path(folder)
            .cache_capacity(CACHE_BYTES)
            .flush_every_ms(None);
        let db = config.open().map_err(|error| match error {
            // sled has no error kind for this.
            sled::Error::Io(error) if error.to_string().contains("could not acquire lock") => {
                StoreError::Busy
            }
            other => other.into(),
        })?;
        let ledger: Ledger = match db.get(LEDGER)? {
            Some(bytes) => serde_json::from_slice(&bytes)?,
            None => Ledger::default(),
        };

        let mut witness = open_or_make(&folder.join(WITNESS))?;
        let mut count = String::new();
        witness.read_to_string(&mut count).map_err(at(folder))?;
        let witnessed: u64 = count.parse().unwrap_or(0);
        if witnessed > ledger.batches {
            return Err(StoreError::Damaged(format!(
                "its index has lost its last {} changes",
                witnessed - ledger.batches
            )));
        }
        Ok(Self {
            db,
            folder: folder.into(),
            file: Handle::from_file(file).map_err(at(folder))?,
            ledger: ledger.into(),
            check: Mutex::default(),
            witness: Mutex::new(Witness {
                file: witness,
                synced_batches: witnessed,
            }),
            synced_blobs: Mutex::default(),
            failure: OnceLock::new(),
        })
    }

    /// After a failed write, what sled holds in memory is not what is on disk, and only a new
    /// process mends that.
    pub fn check_sound(&self) -> Result<()> {
        let is_moved = match Handle::from_path(self.folder.join("db")) {
            Ok(there) => there != self.file,
            // Other errors, such as too many open files, say nothing about the file.
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        if is_moved {
            self.failure
                .get_or_init(|| "it was moved or replaced while in use".into());
        }
        if let Some(cause) = self.failure.get() {
            return Err(StoreError::Unsound(cause.clone()));
        }
        let in_sled = self.db.context.global_error();
        in_sled.map_err(|error| StoreError::Unsound(error.to_string()))
    }

    pub fn check_room(&self) -> Result<()> {
        if fs4::available_space(&self.folder).map_err(at(&self.folder))? < LEAST_ROOM_BYTES {
            return Err(StoreError::Full);
        }
        Ok(())
    }

    /// Atomic, and durable after the next [`Self::sync`]. None removes a record.
    pub fn write_unsynced(
        &self,
        records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>,
    ) -> Result<()> {
        self.check_sound()?;
        self.check_room()?;
        let mut batch = sled::Batch::default();
        let mut differences = Vec::new();
        for (key, record) in records {
            let old = self.db.get(&key)?;
            let mut difference = Checksums::default();
            for bytes in old.as_deref().into_iter().chain(record.as_deref()) {
                difference ^= Checksums::of_record(key.as_bytes(), bytes);
            }
            match record {
                Some(bytes) => batch.insert(key.as_bytes(), bytes),
                None => batch.remove(key.as_bytes()),
            }
            differences.push((key, difference));
        }

        let mut total = Checksums::default();
        for (key, difference) in differences {
            total ^= difference;
            if difference != Checksums::default()
                && let Some(check) = &mut *locked(&self.check)
            {
                check.follow(key.as_bytes(), difference);
            }
        }
        self.fail_for_good(self.add(batch, total))
    }

    /// Makes all earlier writes durable. Those who wait at the same time share one sync.
    pub fn sync(&self) -> Result<()> {
        let wanted = locked(&self.ledger).batches;
        let mut witness = locked(&self.witness);
        // A sync that follows a failed one can succeed although the data is lost.
        if witness.synced_batches < wanted && self.failure.get().is_none() {
            return self.fail_for_good(self.try_to_sync(&mut witness));
        }
        self.check_sound()
    }

    /// It syncs whatever the count says, since records were written without the ledger.
    fn apply(&self, batch: sled::Batch, difference: Checksums) -> Result<()> {
        self.fail_for_good(self.add(batch, difference))?;
        self.fail_for_good(self.try_to_sync(&mut locked(&self.witness)))
    }

    fn fail_for_good(&self, written: io::Result<()>) -> Result<()> {
        if let Err(error) = written {
            self.failure.get_or_init(|| error.to_string());
        }
        self.check_sound()
    }

    fn add(&self, mut batch: sled::Batch, difference: Checksums) -> io::Result<()> {
        let mut ledger = locked(&self.ledger);
        ledger.batches += 1;
        ledger.checksums ^= difference;
        batch.insert(LEDGER, serde_json::to_vec(&*ledger)?);
        self.db.apply_batch(batch)?;
        open_files::patiently(|| self.sync_blobs())
    }

    fn try_to_sync(&self, witness: &mut Witness) -> io::Result<()> {
        let batches = locked(&self.ledger).batches;
        // sled's flush does not fsync on Linux.
        self.db.flush()?;
        self.file.as_file().sync_data()?;
        witness.synced_batches = batches;
        // It needs no fsync, since it may lag behind.
        witness.file.rewind()?;
        witness.file.write_all(format!("{batches:020}").as_bytes())
    }

    /// sled puts a large page in a file of its own, which it never syncs.
    fn sync_blobs(&self) -> io::Result<()> {
        let folder = self.folder.join("blobs");
        let mut synced = locked(&self.synced_blobs);
        let mut present = HashSet::new();
        for blob in fs::read_dir(&folder)? {
            let blob = blob?;
            let length = blob.metadata().map_or(0, |metadata| metadata.len());
            present.insert((blob.file_name(), length));
        }
        for (name, _) in present.difference(&synced) {
            match File::options().write(true).open(folder.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                blob => {
                    blob?.sync_data()?;
                    platform::sync_folder(&folder)?;
                }
            }
        }
        *synced = present;
        Ok(())
    }

    /// For a part of the [objections](super::objections). The caller holds a change.
    pub fn is_part_whole(&self, part: usize) -> Result<bool> {
        // A part is small enough to do without a `Scan`, which would take a fifth longer.
        let found = checksums_of(self.db.range(keys_of(part)))?;
        Ok(found.parts[part] == locked(&self.ledger).checksums.parts[part])
    }

    /// Reads the next records, and after the last gives whether all are whole. The caller holds a
    /// change, but need not between steps.
    pub fn check_next_step(&self) -> Result<Option<bool>> {
        let mut check = locked(&self.check).take().unwrap_or_default();
        let after = (Bound::Excluded(check.reached.clone()), Bound::Unbounded);
        let step = Scan::of(self, |db| db.range(after)).take(RECORDS_PER_STEP);
        let step: Vec<(IVec, IVec)> = step.collect::<sled::Result<_>>()?;
        for (key, record) in &step {
            check.so_far ^= Checksums::of_record(key, record);
        }
        if let Some((last, _)) = step.get(RECORDS_PER_STEP - 1) {
            check.reached = last.to_vec();
            *locked(&self.check) = Some(check);
            return Ok(None);
        }

        let mut ledger = locked(&self.ledger);
        let is_whole = check.so_far.all == ledger.checksums.all;
        if is_whole {
            ledger.checksums = check.so_far;
        }
        Ok(Some(is_whole))
    }

    /// For a copy of `original`'s records that were written without the ledger: makes them durable
    /// under the original's checksum, so that copying hides no damage.
    pub fn continue_from(&self, original: &Self) -> Result<()> {
        *locked(&self.ledger) = *locked(&original.ledger);
        self.apply(sled::Batch::default(), Checksums::default())
    }

    /// Nothing more is written from now on.
    pub fn fail(&self, cause: String) {
        self.failure.get_or_init(|| cause);
    }

    #[cfg(test)]
    pub fn is_whole(&self) -> Result<bool> {
        loop {
            if let Some(is_whole) = self.check_next_step()? {
                return Ok(is_whole);
            }
        }
    }

    /// Takes the records as they are, after they were written without the ledger.
    /// Gives whether they were whole.
    pub fn accept_records(&self) -> Result<bool> {
        if let Some(bytes) = self.db.get(LEDGER)? {
            *locked(&self.ledger) = serde_json::from_slice(&bytes)?;
        }
        let is_first = locked(&self.ledger).batches == 0;
        let mut discrepancy = checksums_of(Scan::of(self, |db| db.iter()))?;
        discrepancy ^= locked(&self.ledger).checksums;
        self.apply(sled::Batch::default(), discrepancy)?;
        Ok(is_first || discrepancy.all == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::objections::{PARTS, part_of};

    fn with_records(folder: &Path, keys: &[&str]) -> Index {
        let index = Index::open(folder).unwrap();
        for key in keys {
            let record = format!("value of {key}").into();
            index
                .write_unsynced([(key.to_string(), Some(record))])
                .unwrap();
            index.sync().unwrap();
        }
        index
    }

    /// sled's threads hold its lock for a moment longer than we do.
    fn reopen(folder: &Path) -> Result<Index> {
        loop {
            match Index::open(folder) {
                Err(StoreError::Busy) => {}
                opened => return opened,
            }
        }
    }

    #[test]
    fn a_start_that_was_cut_short_does_no_harm() {
        let folder = tempfile::tempdir().unwrap();
        drop(with_records(folder.path(), &["a"]));
        fs::write(folder.path().join("snap.00000000000FFFFF.generating"), "").unwrap();
        assert!(reopen(folder.path()).unwrap().db.contains_key("a").unwrap());
    }

    #[test]
    fn a_flipped_bit_in_the_log_is_not_taken_for_its_end() {
        let folder = tempfile::tempdir().unwrap();
        let sought = b"value of b";
        drop(with_records(folder.path(), &["a", "b", "c"]));
        let mut log = fs::read(folder.path().join("db")).unwrap();
        let place = log
            .windows(sought.len())
            .position(|window| window == sought)
            .unwrap();
        log[place] ^= 1;
        fs::write(folder.path().join("db"), log).unwrap();
        for _ in 0..2 {
            assert!(
                reopen(folder.path())
                    .err()
                    .unwrap()
                    .to_string()
                    .contains("lost its last 2 changes")
            );
        }
    }

    #[test]
    fn only_what_is_synced_is_witnessed() {
        let folder = tempfile::tempdir().unwrap();
        let index = with_records(folder.path(), &["a"]);
        let witnessed = || {
            fs::read_to_string(folder.path().join(WITNESS))
                .unwrap()
                .parse()
        };
        for key in ["b", "c"] {
            index.write_unsynced([(key.into(), Some(vec![1]))]).unwrap();
        }
        assert_eq!(witnessed(), Ok(1));
        index.sync().unwrap();
        assert_eq!(witnessed(), Ok(3));
    }

    #[test]
    fn a_check_in_steps_follows_the_writes_between_them_and_notices_a_loss_in_any() {
        let folder = tempfile::tempdir().unwrap();
        let index = Index::open(folder.path()).unwrap();
        let key = |number: usize| format!("{number:05}");
        let write = |numbers: &[usize], record: Option<Vec<u8>>| {
            let records = numbers.iter().map(|&number| (key(number), record.clone()));
            index.write_unsynced(records).unwrap();
        };
        let last = RECORDS_PER_STEP + 10;
        write(&Vec::from_iter(0..=last), Some(vec![1]));

        assert_eq!(index.check_next_step().unwrap(), None);
        write(&[0, RECORDS_PER_STEP - 1, RECORDS_PER_STEP], Some(vec![2]));
        write(&[1, last - 1], None);
        assert_eq!(index.check_next_step().unwrap(), Some(true));

        for number in [2, last] {
            let record = index.db.remove(key(number)).unwrap().unwrap();
            assert!(!index.is_whole().unwrap());
            index.db.insert(key(number), record).unwrap();
        }
    }

    #[test]
    fn a_lost_result_shows_in_its_own_part_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let lost = "measurements/a0";
        let index = with_records(folder.path(), &["measurements/40", lost, "terms/a"]);
        let broken_parts =
            || Vec::from_iter((0..PARTS).filter(|&part| !index.is_part_whole(part).unwrap()));
        index.db.remove("terms/a").unwrap();
        assert!(broken_parts().is_empty());

        index.db.remove(lost).unwrap();
        assert!(!index.is_whole().unwrap());
        assert_eq!(broken_parts(), [part_of(lost.as_bytes()).unwrap()]);
    }

    #[test]
    fn the_checksum_follows_changes_and_notices_a_lost_record() {
        let folder = tempfile::tempdir().unwrap();
        let index = with_records(folder.path(), &["a", "b", "c"]);
        index
            .write_unsynced([
                ("a".into(), None),
                ("b".into(), Some(vec![1])),
                ("never there".into(), None),
            ])
            .unwrap();
        assert!(index.is_whole().unwrap());
        index.db.remove("c").unwrap();
        assert_eq!(
            [index.is_whole(), index.accept_records(), index.is_whole()].map(Result::unwrap),
            [false, false, true]
        );
    }
}
