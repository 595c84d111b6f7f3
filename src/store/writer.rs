//! The open data directory, which hands out one change at a time.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLockReadGuard, RwLockWriteGuard};
use std::thread;
use std::time::Duration;

use super::adding_files::AddingFiles;
use super::change::Change;
use super::error::{Result, StoreError, at};
use super::format::{FETCHED, FetchedCopy, JOBS, Job};
use super::generations::Generations;
use super::installation::{Installation, MANIFEST};
use super::objections::{Objections, PARTS};
use super::objects::{OBJECTS, Objects, PARTIAL};
use super::peers::PeerCache;
use super::records::Records;
use super::rehearsal::Overlay;
use super::remembered::Remembered;
use crate::domain::clinic::Purpose;
use crate::domain::time::Moment;
use crate::system::platform;
use crate::system::spool::Spool;

/// The folder of sled's files.
pub(super) const INDEX: &str = "index";
/// The folder of the control socket.
pub const RUN: &str = "run";
pub(super) const RECORDS_DAMAGED: &str = "some records of the index are missing or have changed";
const PAUSE_BETWEEN_STEPS: Duration = Duration::from_micros(200);

pub struct Store {
    pub(super) records: Records,
    pub(super) folder: PathBuf,
    writer: Mutex<()>,
    adding_files: AddingFiles,
}

impl Deref for Store {
    type Target = Records;

    fn deref(&self) -> &Records {
        &self.records
    }
}

impl Store {
    /// In whatever format it has. `purpose` counts only if the directory has to be made.
    pub(super) fn open_unmigrated(folder: &Path, purpose: Purpose) -> Result<Self> {
        check_owner(folder)?;
        // An unknown format is refused before anything is touched.
        let existed = Installation::read(folder)?.is_some();
        make_folders(folder)?;
        let index = Generations::open(&folder.join(INDEX), existed)?;

        // Read again, now that we hold the lock: another process may have made it meanwhile.
        let installation = match Installation::read(folder)? {
            Some(installation) => installation,
            None if !index.current().db.is_empty() => {
                return Err(StoreError::Damaged(format!("{MANIFEST} is missing")));
            }
            None => {
                let installation = Installation::new(purpose);
                platform::sync_folder(&folder.join(INDEX)).map_err(at(folder))?;
                installation.write(folder)?;
                installation
            }
        };
        let objects = Objects::open(folder)?;
        Ok(Self {
            records: Records {
                installation,
                objects,
                index: Arc::new(index),
                overlay: None,
                peers: PeerCache::default(),
                remembered: Remembered::default(),
                objections: Objections::default(),
            },
            folder: folder.into(),
            writer: Mutex::new(()),
            adding_files: AddingFiles::default(),
        })
    }

    /// A view of the store whose changes, and new files, stay in memory and end with it. So the
    /// very code that acts can show what it would do. It never waits for the real writer, nor holds
    /// it up, and so it also sees what that commits meanwhile.
    pub fn rehearsal(&self) -> Self {
        Self {
            records: Records {
                installation: self.installation.clone(),
                objects: Objects::for_rehearsal(&self.folder),
                index: self.index.clone(),
                overlay: Some(Overlay::default()),
                peers: PeerCache::default(),
                remembered: Remembered::default(),
                objections: Objections::default(),
            },
            folder: self.folder.clone(),
            writer: Mutex::new(()),
            adding_files: AddingFiles::default(),
        }
    }

    /// Waits for its turn. What is read until the commit cannot be changed by anyone else.
    pub fn change(&self) -> Change<'_> {
        let turn = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        Change::new(&self.records, turn)
    }

    /// Whoever puts a file outside a change holds this until a record names the file, so that no
    /// sweep takes it for a leftover. It is taken with no change open.
    pub fn adding_files(&self) -> RwLockReadGuard<'_, ()> {
        self.adding_files.shared()
    }

    /// Waits until nobody is [`Self::adding_files`], and keeps it so. Reception waits meanwhile. It
    /// is taken with no change open.
    pub fn without_new_files(&self) -> RwLockWriteGuard<'_, ()> {
        self.adding_files.alone()
    }

    /// Leaves the index's files with nothing but the records as they are now. The caller has no
    /// scan open.
    pub fn renew_index(&self) -> Result<()> {
        self.index.renew()
    }

    /// Stores a plan and its job durably. It does not wait for the writer, so that nothing delays
    /// reception.
    pub fn queue(&self, file: &[u8], sender: &str, received_at: Moment) -> Result<()> {
        let _adding = self.adding_files();
        self.objects.put_and_record(file, |object| {
            let job = Job {
                object,
                sender: sender.into(),
                received_at,
                attempts: 0,
            };
            let key = JOBS.full_key(&self.next_place()?);
            self.write([(key, Some(serde_json::to_vec(&job)?))])
        })
    }

    /// As [`Self::queue`], for what an archive has sent. `file` is the copy's object, if any.
    pub fn hold(&self, copy: &FetchedCopy, file: Option<&[u8]>) -> Result<()> {
        let _adding = self.adding_files();
        let record = || {
            let key = FETCHED.full_key(&self.next_place()?);
            self.write([(key, Some(serde_json::to_vec(copy)?))])
        };
        match file {
            Some(file) => self.objects.put_and_record(file, |_| record()),
            None => record(),
        }
    }

    /// For files that are too large to hold in memory, and are not stored yet.
    pub fn new_spool(&self, most_bytes: u64) -> Result<Spool> {
        let folder = self.folder.join(RUN);
        Spool::new_in(&folder, most_bytes).map_err(at(&folder))
    }

    pub fn free_bytes(&self) -> Result<u64> {
        fs4::available_space(&self.folder).map_err(at(&self.folder))
    }

    /// Fails for good once a write has failed.
    pub fn check_sound(&self) -> Result<()> {
        self.index.current().check_sound()
    }

    /// Whether a change could be committed now.
    pub fn check_writable(&self) -> Result<()> {
        self.index.current().check_sound()?;
        self.index.current().check_room()
    }

    /// Reads every record, and says so if some are missing or have changed. Others can make
    /// changes meanwhile.
    pub fn damage_to_records(&self) -> Result<Option<String>> {
        loop {
            let turn = self.change();
            match self.index.current().check_next_step()? {
                Some(true) => return Ok(None),
                Some(false) => return Ok(Some(RECORDS_DAMAGED.into())),
                None => drop(turn),
            }
            // The lock is not fair, so whoever waits for it needs a moment to take it.
            thread::sleep(PAUSE_BETWEEN_STEPS);
        }
    }

    /// For when [`Self::damage_to_records`] has ended, and any damage has been acted on.
    pub fn note_records_checked(&self) {
        for part in 0..PARTS {
            self.objections.note_checked(part);
        }
    }
}

pub(super) fn check_owner(folder: &Path) -> Result<()> {
    if platform::is_root_in_another_users_folder(folder) {
        return Err(StoreError::OtherOwner(folder.into()));
    }
    Ok(())
}

fn make_folders(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    // A folder that holds other things keeps its permissions. Our own folders in it are closed.
    let is_empty = fs::read_dir(folder).map_err(at(folder))?.next().is_none();
    if is_empty {
        platform::make_owner_only(folder).map_err(at(folder))?;
    }
    for name in [INDEX, RUN, OBJECTS, PARTIAL] {
        let inner = folder.join(name);
        fs::create_dir_all(&inner).map_err(at(&inner))?;
        platform::make_owner_only(&inner).map_err(at(&inner))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Purpose, Store};
    use crate::store::format::MOVED_DESTINATIONS as NAMES;

    fn write(store: &Store, records: &[(&str, Option<&str>)]) {
        let mut change = store.change();
        for (key, record) in records {
            match record {
                Some(text) => change
                    .put(NAMES, key.to_string(), &text.to_string())
                    .unwrap(),
                None => change.remove(NAMES, key.to_string()),
            }
        }
        change.commit().unwrap();
    }

    #[test]
    fn a_rehearsal_sees_its_own_changes_and_leaves_none() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open_unmigrated(folder.path(), Purpose::Clinic).unwrap();
        write(&store, &[("a", Some("1")), ("c", Some("3"))]);
        write(&store, &[("d", Some("4"))]);

        let rehearsal = store.rehearsal();
        // The real writer is busy, which does not matter.
        let _turn = store.change();
        write(&rehearsal, &[("a", None), ("b", Some("2"))]);
        write(&rehearsal, &[("d", Some("5"))]);
        let file = rehearsal.objects.put(b"report").unwrap();

        assert_eq!(rehearsal.all(NAMES).unwrap(), ["2", "3", "5"]);
        assert_eq!(rehearsal.get(NAMES, "a".to_string()).unwrap(), None);
        let backwards = rehearsal.between(NAMES, "a", "d").rev();
        let keys: Vec<String> = backwards.map(|entry| entry.unwrap().0).collect();
        assert_eq!(keys, ["c", "b"]);
        assert_eq!(rehearsal.rehearsed_keys(NAMES), ["a", "b", "d"]);
        assert_eq!(rehearsal.objects.get(file).unwrap(), b"report");

        assert_eq!(store.all(NAMES).unwrap(), ["1", "3", "4"]);
        assert!(!store.objects.path(file).exists());
    }
}
