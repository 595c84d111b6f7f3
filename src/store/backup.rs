//! Backing up, restoring and verifying. A backup is a tar file: the manifest, every record as a
//! line of JSON, and every object.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Result, StoreError, at};
use super::format::{FORMAT, Key, NamedObject, Table, TableVisitor, visit_every_table};
use super::installation::{Installation, MANIFEST};
use super::migration;
use super::objects::{OBJECTS, Objects, PARTIAL, PARTIAL_PREFIX};
use super::records::Records;
use super::writer::{INDEX, RECORDS_DAMAGED, Store, check_owner};
use crate::domain::clinic::Purpose;
use crate::domain::digest::{Digest, PartHasher};
use crate::system::platform;

const RECORDS: &str = "records.jsonl";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// All records at one moment, in a file of the data directory that its taker removes.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    file: PathBuf,
    installation: Installation,
}

/// The first entry of a backup.
#[derive(Serialize, Deserialize)]
struct Contents {
    #[serde(flatten)]
    installation: Installation,
    /// Of each record's line in turn, so that a changed one is noticed.
    checksum: Digest,
}

impl Snapshot {
    /// Assessments wait meanwhile, and reception goes on.
    pub fn take(store: &Store) -> Result<Self> {
        let partial = store.folder.join(PARTIAL);
        let file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(&partial)
            .map_err(at(&partial))?;
        let _turn = store.change();
        let mut lines = BufWriter::new(&file);
        for entry in store.index.db.iter() {
            let (key, record) = entry?;
            let quoted_key = serde_json::to_vec(&String::from_utf8_lossy(&key))?;
            let line = [&quoted_key[..], b"\t", &record, b"\n"].concat();
            lines.write_all(&line).map_err(at(&partial))?;
        }
        lines.flush().map_err(at(&partial))?;
        drop(lines);

        let installation = Installation {
            first_key: store.next_place()?.0,
            ..store.installation.clone()
        };
        let (_, file) = file.keep().map_err(|failure| at(&partial)(failure.error))?;
        Ok(Self { file, installation })
    }

    /// The backup is written whole or not at all, and for its owner only.
    pub fn write_backup(self, data_dir: &Path, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(folder)
            .inspect_err(|_| drop(fs::remove_file(&self.file)))?;
        self.write_archive(data_dir, BufWriter::new(&file))?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        platform::sync_folder(folder)
    }

    /// Objects are stored before the records that name them, so all that the snapshot needs are
    /// there.
    pub fn write_archive(self, data_dir: &Path, writer: impl Write) -> io::Result<()> {
        let mut records = File::open(&self.file)?;
        fs::remove_file(&self.file)?;
        let contents = Contents {
            installation: self.installation,
            checksum: checksum(BufReader::new(&records))?,
        };
        records.rewind()?;

        let manifest = serde_json::to_vec_pretty(&contents)?;
        let mut header = tar::Header::new_gnu();
        header.set_size(manifest.len() as u64);
        header.set_mode(0o600);

        let mut archive = tar::Builder::new(writer);
        archive.append_data(&mut header, MANIFEST, manifest.as_slice())?;
        archive.append_file(RECORDS, &mut records)?;
        archive.append_dir_all(OBJECTS, data_dir.join(OBJECTS))?;
        archive.into_inner()?.flush()
    }
}

fn checksum(lines: impl BufRead) -> io::Result<Digest> {
    let mut hasher = PartHasher::default();
    for line in lines.split(b'\n') {
        hasher.add(&line?);
    }
    Ok(hasher.finish())
}

/// Each object that a record names, with what it is.
pub type NeededObjects = BTreeMap<Digest, String>;

/// What the records need, and whether they themselves are in order.
#[derive(Serialize, Deserialize)]
pub struct Inventory {
    pub objects: NeededObjects,
    pub damage_to_records: Option<String>,
}

/// Reads every record of every table. One that cannot be read counts as damage, and hides no other.
pub fn inventory(store: &Store) -> Result<Inventory> {
    let mut collector = ObjectCollector {
        records: store,
        inventory: Inventory {
            objects: NeededObjects::new(),
            damage_to_records: store.damage_to_records()?,
        },
    };
    visit_every_table(&mut collector)?;
    Ok(collector.inventory)
}

struct ObjectCollector<'a> {
    records: &'a Records,
    inventory: Inventory,
}

impl TableVisitor for ObjectCollector<'_> {
    type Error = StoreError;

    fn visit<K: Key, T: DeserializeOwned>(
        &mut self,
        table: Table<K, T>,
        objects_of: fn(&T) -> Vec<NamedObject>,
    ) -> Result<()> {
        for entry in self.records.entries(table) {
            match entry {
                Ok((_, record)) => {
                    for named in objects_of(&record) {
                        self.inventory.objects.insert(named.object, named.what);
                    }
                }
                Err(StoreError::Damaged(how)) => {
                    self.inventory.damage_to_records.get_or_insert(how);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A line for each needed object that is missing or has changed. It needs no lock, since objects
/// never change.
pub fn damage(data_dir: &Path, needed: &NeededObjects) -> Vec<String> {
    let objects = Objects::of(data_dir);
    let mut lines = Vec::new();
    for (&object, what) in needed {
        match objects.get(object) {
            Ok(_) => {}
            Err(StoreError::Damaged(how)) => lines.push(format!("{what}: {how}")),
            Err(other) => lines.push(format!("{what}: {other}")),
        }
    }
    lines
}

/// Gives the damage that the backup has kept. It unpacks into a scratch folder first, so that a
/// failure never leaves half a store.
pub fn restore(backup: impl Read, data_dir: &Path) -> Result<Vec<String>> {
    check_owner(data_dir)?;
    make_empty_folder(data_dir)?;
    let scratch = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .tempdir_in(data_dir)
        .map_err(at(data_dir))?;
    let mut store = Store::open_unmigrated(scratch.path(), Purpose::Clinic)?;
    store.records.installation = unpack(backup, &store)?;
    let records_are_whole = store.index.accept_records()?;
    while store.installation.format < FORMAT {
        migration::migrate_one_step(&mut store)?;
    }

    let inventory = inventory(&store)?;
    let mut damage = damage(scratch.path(), &inventory.objects);
    if records_are_whole {
        damage.extend(inventory.damage_to_records);
    } else {
        damage.push(RECORDS_DAMAGED.into());
    }

    let installation = store.installation.clone();
    drop(store);
    for name in [OBJECTS, INDEX] {
        fs::rename(scratch.path().join(name), data_dir.join(name)).map_err(at(data_dir))?;
    }
    // Last, since the manifest is what makes it a data directory.
    installation.write(data_dir)?;
    Ok(damage)
}

/// Refuses a folder that holds anything but what an earlier restore has left behind.
fn make_empty_folder(data_dir: &Path) -> Result<()> {
    let mut left_behind = Vec::new();
    if let Ok(entries) = fs::read_dir(data_dir) {
        for entry in entries.flatten() {
            let name = entry.file_name();
            if name.to_string_lossy().starts_with(PARTIAL_PREFIX) {
                left_behind.push(entry.path());
            } else if name != "lost+found" {
                return Err(StoreError::Backup(format!(
                    "{} is not empty; stop the node and move it away, or name another data_dir",
                    data_dir.display()
                )));
            }
        }
    }
    for folder in left_behind {
        fs::remove_dir_all(folder).map_err(at(data_dir))?;
    }
    fs::create_dir_all(data_dir).map_err(at(data_dir))?;
    platform::make_owner_only(data_dir).map_err(at(data_dir))
}

fn not_a_backup(why: impl Display) -> StoreError {
    StoreError::Backup(format!("it is not a whole psqa backup: {why}"))
}

/// No name in the archive becomes a path: each object is stored under its own hash.
fn unpack(backup: impl Read, store: &Store) -> Result<Installation> {
    let mut archive = tar::Archive::new(backup);
    let mut entries = archive.entries().map_err(not_a_backup)?;
    let mut next_entry = || match entries.next() {
        Some(Ok(entry)) => Ok(entry),
        _ => Err(not_a_backup("its manifest or its records are missing")),
    };

    let contents: Contents = serde_json::from_reader(next_entry()?.take(MAX_MANIFEST_BYTES))
        .map_err(|_| not_a_backup("its manifest cannot be read"))?;
    if contents.installation.format > FORMAT {
        return Err(StoreError::Format(contents.installation.format));
    }
    if unpack_records(next_entry()?, store)? != contents.checksum {
        return Err(not_a_backup("its records have changed or are cut off"));
    }

    for entry in entries {
        let mut entry = entry.map_err(not_a_backup)?;
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(not_a_backup)?;
        if bytes.len() as u64 != entry.size() {
            return Err(not_a_backup("it is cut off"));
        }
        if entry.header().entry_type().is_file() {
            store.objects.put(&bytes)?;
        }
    }
    Ok(contents.installation)
}

/// Gives the checksum of the lines.
fn unpack_records(lines: impl Read, store: &Store) -> Result<Digest> {
    let mut hasher = PartHasher::default();
    for line in BufReader::new(lines).split(b'\n') {
        let line = line.map_err(not_a_backup)?;
        let mut parts = line.splitn(2, |&byte| byte == b'\t');
        let key: String = serde_json::from_slice(parts.next().unwrap_or_default())
            .map_err(|_| not_a_backup("a record has changed"))?;
        store
            .index
            .db
            .insert(key, parts.next().unwrap_or_default())?;
        hasher.add(&line);
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_cannot_be_read_is_reported_and_the_rest_is_restored() {
        let folder = tempfile::tempdir().unwrap();
        let [data, file, restored] =
            ["data", "backup", "restored"].map(|name| folder.path().join(name));
        let store = Store::open_unmigrated(&data, Purpose::Clinic).unwrap();
        let now = "2024-01-08T09:00:00+01:00".parse().unwrap();
        store.queue(b"plan", "ECLIPSE", now).unwrap();
        let key = format!("draws/{}", Digest::of(b"kin"));
        store.index.write([(key, Some(b"{".to_vec()))]).unwrap();
        Snapshot::take(&store)
            .unwrap()
            .write_backup(&data, &file)
            .unwrap();

        let damage = restore(File::open(file).unwrap(), &restored).unwrap();
        assert!(
            damage.len() == 1 && damage[0].contains("cannot be read"),
            "{damage:?}"
        );
        let plan = Objects::of(&restored).get(Digest::of(b"plan")).unwrap();
        assert_eq!(plan, b"plan");
    }
}
