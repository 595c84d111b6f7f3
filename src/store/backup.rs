//! A backup is a tar file: the manifest, every record as a line of JSON, and every object.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::objects::{OBJECTS, PARTIAL, PARTIAL_PREFIX};
use super::*;
use crate::qa::clearance::Act;

const RECORDS: &str = "records.jsonl";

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

fn not_a_backup(why: impl std::fmt::Display) -> StoreError {
    StoreError::Backup(format!("it is not a whole psqa backup: {why}"))
}

fn checksum(lines: impl BufRead) -> io::Result<Digest> {
    let mut hasher = crate::domain::digest::PartHasher::default();
    lines
        .split(b'\n')
        .try_for_each(|line| line.map(|line| hasher.add(&line)))?;
    Ok(hasher.finish())
}

impl Store {
    /// Holds the writer's turn, so reception goes on while assessments wait.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let partial = self.folder.join(PARTIAL);
        let file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(&partial)
            .map_err(at(&partial))?;
        let (_turn, mut lines) = (self.change(), BufWriter::new(&file));
        for entry in self.index.db.iter() {
            let (key, record) = entry?;
            let line = [
                &serde_json::to_vec(&String::from_utf8_lossy(&key))?[..],
                b"\t",
                &record,
                b"\n",
            ]
            .concat();
            lines.write_all(&line).map_err(at(&partial))?;
        }
        lines.flush().map_err(at(&partial))?;
        drop(lines);
        let installation = Installation {
            first_key: self.next_number()?,
            ..self.installation.clone()
        };
        Ok(Snapshot {
            file: file.keep().map_err(|error| at(&partial)(error.error))?.1,
            installation,
        })
    }

    /// Reads every record, and gives each object that one names, with what it is.
    pub fn needed_objects(&self) -> Result<BTreeMap<Digest, String>> {
        let mut needed = BTreeMap::new();
        self.each(JOBS, |job| {
            _ = needed.insert(job.object, "a queued plan".to_string())
        })?;
        self.each(DELIVERIES, |own| {
            needed.extend(
                own.object
                    .map(|object| (object, format!("a report of plan {}", own.plan.short()))),
            )
        })?;
        self.each(PLANS, |plan| {
            let objects = plan.reports.iter().flat_map(|report| {
                [
                    (report.object, "plan"),
                    (report.assessment, "an assessment of plan"),
                ]
            });
            needed.extend(
                objects
                    .chain([(plan.object, "plan")])
                    .map(|(object, what)| (object, format!("{what} {}", plan.id.short()))),
            );
        })?;
        self.each(MODELS, |model| {
            _ = needed.insert(model.id.0, format!("model {}", model.id.short()))
        })?;
        self.each(DECISIONS, |decision| {
            let (what, page) = match decision.act {
                Act::Commissioned { approval, .. } => ("the commissioning", Some(approval.page)),
                Act::Checked(check) => ("a check", check.page),
                _ => return,
            };
            let model = decision
                .model
                .map(|model| model.short())
                .unwrap_or_default();
            for object in page.iter().flat_map(|page| [page.evidence, page.report]) {
                needed.insert(object, format!("{what} of model {model}"));
            }
        })?;
        self.each(MEASUREMENTS, drop)
            .and(self.each(PREDICTIONS, drop))
            .and(self.each(WAITING, drop))
            .and(self.each(ALERTS, drop))
            .and(self.each(AUDIT, drop))
            .and(self.each(USERS, drop))?;
        Ok(needed)
    }

    fn each<T: DeserializeOwned>(&self, table: Table<T>, mut visit: impl FnMut(T)) -> Result<()> {
        self.entries(table, "")
            .try_for_each(|entry| entry.map(|(_, record)| visit(record)))
    }
}

/// A line for each needed object that is missing or has changed. It needs no lock, since objects never change.
pub fn damage(data_dir: &Path, needed: &BTreeMap<Digest, String>) -> Vec<String> {
    let objects = Objects::of(data_dir);
    let problem = |(&object, what): (&Digest, &String)| match objects.get(object).err()? {
        StoreError::Damaged(how) => Some(format!("{what}: {how}")),
        other => Some(format!("{what}: {other}")),
    };
    needed.iter().filter_map(problem).collect()
}

impl Snapshot {
    /// Whole or not at all, and for its owner only. Objects are written before records name them, so all are there.
    pub fn write_backup(self, data_dir: &Path, path: &Path) -> io::Result<()> {
        let mut records = File::open(&self.file)?;
        fs::remove_file(&self.file)?;
        let contents = Contents {
            installation: self.installation,
            checksum: checksum(BufReader::new(&records))?,
        };
        let folder = path.parent().unwrap_or(path);
        let file = tempfile::Builder::new()
            .prefix(PARTIAL_PREFIX)
            .tempfile_in(folder)?;
        let mut archive = tar::Builder::new(BufWriter::new(&file));
        let (manifest, mut header) = (
            serde_json::to_vec_pretty(&contents)?,
            tar::Header::new_gnu(),
        );
        header.set_size(manifest.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, MANIFEST, manifest.as_slice())?;
        records.rewind()?;
        archive.append_file(RECORDS, &mut records)?;
        archive.append_dir_all(OBJECTS, data_dir.join(OBJECTS))?;
        archive.into_inner()?.flush()?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        platform::sync_folder(folder)
    }
}

/// Gives the damage that the backup has kept. It unpacks beside its goal, so a failure leaves no half of a store.
pub fn restore(backup: impl Read, data_dir: &Path) -> Result<Vec<String>> {
    check_owner(data_dir)?;
    let (left_by_a_restore, others): (Vec<_>, Vec<_>) = fs::read_dir(data_dir)
        .into_iter()
        .flatten()
        .flatten()
        .partition(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .starts_with(PARTIAL_PREFIX)
        });
    if others.iter().any(|entry| entry.file_name() != "lost+found") {
        return Err(StoreError::Backup(format!(
            "{} is not empty; stop the node and move it away, or name another data_dir",
            data_dir.display()
        )));
    }
    left_by_a_restore
        .iter()
        .try_for_each(|entry| fs::remove_dir_all(entry.path()))
        .map_err(at(data_dir))?;
    fs::create_dir_all(data_dir)
        .and_then(|()| platform::make_owner_only(data_dir))
        .map_err(at(data_dir))?;
    let scratch = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .tempdir_in(data_dir)
        .map_err(at(data_dir))?;
    let mut store = Store::open(scratch.path(), Purpose::Clinic)?;
    store.installation = unpack(backup, &store)?;
    let records_are_whole = store.index.accept_records()?;
    while store.installation.format < FORMAT {
        store.migrate_one_step()?;
    }
    let mut damage = damage(scratch.path(), &store.needed_objects()?);
    damage.extend((!records_are_whole).then(|| RECORDS_DAMAGED.into()));
    let installation = store.installation.clone();
    drop(store);
    for name in [OBJECTS, INDEX] {
        fs::rename(scratch.path().join(name), data_dir.join(name)).map_err(at(data_dir))?;
    }
    installation.write(data_dir)?;
    Ok(damage)
}

/// No name in the archive becomes a path: each object is stored under its own hash.
fn unpack(backup: impl Read, store: &Store) -> Result<Installation> {
    let mut archive = tar::Archive::new(backup);
    let mut entries = archive.entries().map_err(not_a_backup)?;
    let mut next = || {
        entries
            .next()
            .and_then(Result::ok)
            .ok_or(not_a_backup("its manifest or its records are missing"))
    };
    let contents: Contents = serde_json::from_reader(next()?.take(1 << 20))
        .map_err(|_| not_a_backup("its manifest cannot be read"))?;
    if contents.installation.format > FORMAT {
        return Err(StoreError::Format(contents.installation.format));
    }
    let mut hasher = crate::domain::digest::PartHasher::default();
    for line in BufReader::new(next()?).split(b'\n') {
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
    if hasher.finish() != contents.checksum {
        return Err(not_a_backup("its records have changed or are cut off"));
    }
    for entry in entries {
        let (mut entry, mut bytes) = (entry.map_err(not_a_backup)?, Vec::new());
        if entry.read_to_end(&mut bytes).map_err(not_a_backup)? as u64 != entry.size() {
            return Err(not_a_backup("it is cut off"));
        } else if entry.header().entry_type().is_file() {
            store.objects.put(&bytes)?;
        }
    }
    Ok(contents.installation)
}
