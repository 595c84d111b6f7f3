//! Filling an empty data directory from a backup.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::taking::Contents;
use super::verifying::{damage, inventory};
use crate::domain::clinic::Purpose;
use crate::domain::digest::{Digest, PartHasher};
use crate::store::error::{Result, StoreError, at};
use crate::store::format::FORMAT;
use crate::store::installation::{Installation, MANIFEST, RESTORING};
use crate::store::migration;
use crate::store::objects::{OBJECTS, PARTIAL_PREFIX};
use crate::store::writer::{INDEX, RECORDS_DAMAGED, Store, check_owner};
use crate::system::platform;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// Gives the damage that the backup has kept. Until it has succeeded, a mark in the folder keeps
/// everything else from taking that for a clinic.
pub fn restore(backup: impl Read, data_dir: &Path) -> Result<Vec<String>> {
    check_owner(data_dir)?;
    let was_unfinished = data_dir.join(RESTORING).exists();
    let _mark = mark_empty_folder(data_dir)?;

    let restored = fill(backup, data_dir);
    // A wrong file must not lift the mark of an earlier restore that was cut off.
    let is_untouched = !was_unfinished && !data_dir.join(OBJECTS).exists();
    if restored.is_ok() || is_untouched {
        fs::remove_file(data_dir.join(RESTORING)).map_err(at(data_dir))?;
        platform::sync_folder(data_dir).map_err(at(data_dir))?;
    }
    restored
}

/// It unpacks into a scratch folder first, so that a damaged backup leaves nothing behind.
fn fill(backup: impl Read, data_dir: &Path) -> Result<Vec<String>> {
    let scratch = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .tempdir_in(data_dir)
        .map_err(at(data_dir))?;
    let mut store = Store::open_unmigrated(scratch.path(), Purpose::Clinic)?;
    store.records.installation = unpack(backup, &store)?;
    let records_are_whole = store.index.current().accept_records()?;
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

/// Refuses a folder that holds anything but what an unfinished restore has left there. The mark is
/// locked, so that a second restore does not clear away the first one's work.
fn mark_empty_folder(data_dir: &Path) -> Result<File> {
    let mark = data_dir.join(RESTORING);
    let is_unfinished = mark.exists();
    let mut left_behind = Vec::new();
    for entry in fs::read_dir(data_dir).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_restored_part = [OBJECTS, INDEX, MANIFEST].contains(&name.as_str());
        if name.starts_with(PARTIAL_PREFIX) || (is_unfinished && is_restored_part) {
            left_behind.push(entry.path());
        } else if name != "lost+found" && name != RESTORING {
            return Err(StoreError::Backup(format!(
                "{} is not empty; stop the node and move it away, or name another data_dir",
                data_dir.display()
            )));
        }
    }

    fs::create_dir_all(data_dir).map_err(at(data_dir))?;
    platform::make_owner_only(data_dir).map_err(at(data_dir))?;
    let mark = File::create(mark).map_err(at(data_dir))?;
    mark.try_lock().map_err(|_| StoreError::Busy)?;
    platform::sync_folder(data_dir).map_err(at(data_dir))?;

    for path in left_behind {
        let removed = if path.is_dir() {
            fs::remove_dir_all(&path)
        } else {
            fs::remove_file(&path)
        };
        removed.map_err(at(&path))?;
    }
    Ok(mark)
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
            .current()
            .db
            .insert(key, parts.next().unwrap_or_default())?;
        hasher.add(&line);
    }
    Ok(hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Objects;
    use crate::store::backup::taking::Snapshot;

    #[test]
    fn a_record_that_cannot_be_read_is_reported_and_the_rest_is_restored() {
        let folder = tempfile::tempdir().unwrap();
        let [data, file, restored] =
            ["data", "backup", "restored"].map(|name| folder.path().join(name));
        let store = Store::open_unmigrated(&data, Purpose::Clinic).unwrap();
        let now = "2024-01-08T09:00:00+01:00".parse().unwrap();
        store.queue(b"plan", "ECLIPSE", now).unwrap();
        let key = format!("draws/{}", Digest::of(b"kin"));
        store.write([(key, Some(b"{".to_vec()))]).unwrap();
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
