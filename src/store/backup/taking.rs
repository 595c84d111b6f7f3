//! Taking a backup.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::domain::digest::{Digest, PartHasher};
use crate::store::error::{Result, at};
use crate::store::installation::{Installation, MANIFEST};
use crate::store::objects::{OBJECTS, PARTIAL, PARTIAL_PREFIX};
use crate::store::writer::Store;
use crate::system::platform;

const RECORDS: &str = "records.jsonl";
const TIME_TO_OPEN: Duration = Duration::from_secs(10);

/// All records at one moment, in a file of the data directory that its taker removes.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    file: PathBuf,
    installation: Installation,
}

/// The first entry of a backup.
#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    #[serde(flatten)]
    pub installation: Installation,
    /// Of each record's line in turn, so that a changed one is noticed.
    pub checksum: Digest,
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
        for entry in store.index.scan(|db| db.iter()) {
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
        remove_if_never_opened(file.clone());
        Ok(Self { file, installation })
    }

    /// The backup is written whole or not at all, and for its owner only. It has no name until it
    /// is whole, so even a kill leaves no patient data behind.
    pub fn write_backup(self, data_dir: &Path, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        let records = self.open()?;
        let file = tempfile::tempfile_in(folder)?;
        self.pack(records, data_dir, BufWriter::new(&file))?;
        file.sync_data()?;
        platform::give_name(file, path)?;
        platform::sync_folder(folder)
    }

    pub fn write_archive(self, data_dir: &Path, writer: impl Write) -> io::Result<()> {
        let records = self.open()?;
        self.pack(records, data_dir, writer)
    }

    /// From here on the file has no name, and ends with the process.
    fn open(&self) -> io::Result<File> {
        let records = File::open(&self.file)?;
        fs::remove_file(&self.file)?;
        Ok(records)
    }

    /// Objects are stored before the records that name them, so all that the snapshot needs are
    /// there.
    fn pack(self, mut records: File, data_dir: &Path, writer: impl Write) -> io::Result<()> {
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

/// Its command may have been killed while it waited for the node. If this process ends first, the
/// next one that opens the store removes the file.
fn remove_if_never_opened(snapshot: PathBuf) {
    thread::spawn(move || {
        thread::sleep(TIME_TO_OPEN);
        let _ = fs::remove_file(snapshot);
    });
}

fn checksum(lines: impl BufRead) -> io::Result<Digest> {
    let mut hasher = PartHasher::default();
    for line in lines.split(b'\n') {
        hasher.add(&line?);
    }
    Ok(hasher.finish())
}
