//! Importing uploaded plan files as history. A file may be a ZIP archive of many.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use zip::ZipArchive;

use super::pacing::rest_after;
use super::progress::Progress;
use crate::app::base::refusals::jobs::JobRefusal;
use crate::app::base::{App, Blob, News, Op, OpError, Result, failed};
use crate::app::plans::{ImportPlans, Imported, check_room_for};
use crate::app::results::MatchWaiting;
use crate::formats::dicom::file::{HEAD_BYTES, MAX_OBJECT_BYTES, starts_a_plan};
use crate::system::spool::SpooledFile;
use crate::system::{clock, large_inputs};

/// In one upload, those inside ZIP archives included.
const MAX_FILES: usize = 100_000;
/// Plans are stored in changes of about this size. Each is short, so no other change waits long.
const BATCH_BYTES: usize = 8 << 20;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// An uploaded file that waits on the disk.
pub(super) struct KeptFile {
    pub name: String,
    pub path: PathBuf,
}

/// How the plans of an import have fared.
#[derive(Default)]
pub struct PlanTally {
    pub new: usize,
    pub known: usize,
    /// How many of the new plans no model can learn from, by reason.
    pub unusable: BTreeMap<String, usize>,
}

#[derive(Default)]
pub struct PlansImported {
    pub tally: PlanTally,
    /// The files that are no plans.
    pub passed_over: usize,
    pub refused: Vec<RefusedFile>,
    /// Why it stopped early.
    pub halt: Option<ImportHalt>,
    /// What followed for the waiting results.
    pub news: Vec<News>,
}

pub struct RefusedFile {
    pub name: String,
    pub problem: String,
}

pub enum ImportHalt {
    Cancelled,
    Failed(OpError),
}

impl From<OpError> for ImportHalt {
    fn from(error: OpError) -> Self {
        Self::Failed(error)
    }
}

impl PlanTally {
    /// Gives the problem, if the plan was refused.
    pub fn count(&mut self, outcome: Imported) -> Option<String> {
        match outcome {
            Imported::New(why_unusable) => {
                self.new += 1;
                if let Some(reason) = why_unusable {
                    *self.unusable.entry(reason).or_default() += 1;
                }
            }
            Imported::AlreadyStored => self.known += 1,
            Imported::Refused(problem) => return Some(problem),
        }
        None
    }
}

/// Refuses an upload of which nothing can come, or which is too large.
pub(super) fn check_holds_plans(files: &[SpooledFile]) -> Result<()> {
    let mut count = 0;
    let mut may_hold_a_plan = false;
    for file in files {
        let head = file.read_start(HEAD_BYTES).map_err(failed)?;
        if head.starts_with(ZIP_SIGNATURE) {
            may_hold_a_plan = true;
            let content = BufReader::new(file.open().map_err(failed)?);
            count += ZipArchive::new(content).map_or(1, |zip| zip.len());
        } else {
            may_hold_a_plan |= starts_a_plan(&head);
            count += 1;
        }
    }
    if count > MAX_FILES {
        return Err(JobRefusal::TooManyFiles { most: MAX_FILES }.into());
    }
    if !may_hold_a_plan {
        return Err(JobRefusal::NoPlanUploaded.into());
    }
    Ok(())
}

/// The plans are stored as they are read, so an import that stops early keeps those so far.
pub(super) fn import_plan_files(
    app: &App,
    files: &[KeptFile],
    by: &str,
    progress: &dyn Progress,
) -> PlansImported {
    let count_in = |file: &KeptFile| match open_zip(&file.path) {
        Ok(Some(zip)) => zip.len(),
        _ => 1,
    };
    progress.start(files.iter().map(count_in).sum());
    let mut import = Import {
        app,
        by,
        progress,
        batch: Vec::new(),
        imported: PlansImported::default(),
    };
    import.imported.halt = import.take_all(files).err();
    progress.finish();
    import.imported
}

struct Import<'a> {
    app: &'a App,
    by: &'a str,
    progress: &'a dyn Progress,
    /// The plans that are read and not yet stored, with their files' names.
    batch: Vec<(String, Blob)>,
    imported: PlansImported,
}

impl Import<'_> {
    fn take_all(&mut self, files: &[KeptFile]) -> Result<(), ImportHalt> {
        for file in files {
            match open_zip(&file.path) {
                Ok(Some(zip)) => self.take_zip(&file.name, zip)?,
                Ok(None) => self.take_file(file)?,
                Err(error) => self.take(&file.name, Err(error))?,
            }
        }
        self.store_batch()?;
        // Only now: after half an import, a result could match one plan where it should match two.
        self.imported.news = MatchWaiting.run(self.app, clock::now())?;
        Ok(())
    }

    fn take_file(&mut self, file: &KeptFile) -> Result<(), ImportHalt> {
        let size_bytes = file.path.metadata().map_or(0, |metadata| metadata.len());
        let _turn = large_inputs::take_turn_for(size_bytes as usize);
        self.take(&file.name, read_file_if_plan(&file.path))
    }

    fn take_zip(&mut self, zip_name: &str, mut zip: Zip) -> Result<(), ImportHalt> {
        for index in 0..zip.len() {
            match zip.by_index(index) {
                Ok(entry) if entry.is_dir() => self.step()?,
                Ok(entry) => {
                    let name = String::from_utf8_lossy(entry.name_raw());
                    let name = format!("{zip_name}/{name}");
                    let size_bytes = entry.size();
                    let _turn = large_inputs::take_turn_for(size_bytes as usize);
                    self.take(&name, read_if_plan(entry, size_bytes))?;
                }
                Err(error) => {
                    let name = format!("{zip_name}, file {}", index + 1);
                    self.take(&name, Err(io::Error::other(error)))?;
                }
            }
        }
        Ok(())
    }

    fn take(&mut self, name: &str, read: io::Result<Option<Vec<u8>>>) -> Result<(), ImportHalt> {
        match read {
            Ok(Some(plan)) => self.batch.push((name.into(), Blob(plan))),
            Ok(None) => self.imported.passed_over += 1,
            Err(error) => self.refuse(name.into(), error.to_string()),
        }
        if self.batch_bytes() >= BATCH_BYTES {
            let started = Instant::now();
            self.store_batch()?;
            rest_after(started.elapsed());
        }
        self.step()
    }

    fn step(&self) -> Result<(), ImportHalt> {
        self.progress.step().map_err(|_| ImportHalt::Cancelled)
    }

    fn refuse(&mut self, name: String, problem: String) {
        self.imported.refused.push(RefusedFile { name, problem });
    }

    /// A tiny plan counts as a larger one, since each costs the same wait for the disk.
    fn batch_bytes(&self) -> usize {
        const LEAST_BYTES: usize = 256 << 10;
        let sizes = self.batch.iter().map(|(_, Blob(plan))| plan.len());
        sizes.map(|bytes| bytes.max(LEAST_BYTES)).sum()
    }

    fn store_batch(&mut self) -> Result<()> {
        check_room_for(&self.app.store, self.batch_bytes() as u64)?;
        let (names, files): (Vec<String>, Vec<Blob>) = self.batch.drain(..).unzip();
        let by = self.by.into();
        let outcomes = ImportPlans { files, by }.run(self.app, clock::now())?;
        for (name, outcome) in names.into_iter().zip(outcomes) {
            if let Some(problem) = self.imported.tally.count(outcome) {
                self.refuse(name, problem);
            }
        }
        Ok(())
    }
}

type Zip = ZipArchive<BufReader<File>>;

/// None if the file is no ZIP archive.
fn open_zip(path: &Path) -> io::Result<Option<Zip>> {
    let mut start = Vec::new();
    let length = ZIP_SIGNATURE.len() as u64;
    File::open(path)?.take(length).read_to_end(&mut start)?;
    if start != ZIP_SIGNATURE {
        return Ok(None);
    }
    match ZipArchive::new(BufReader::new(File::open(path)?)) {
        Ok(zip) => Ok(Some(zip)),
        Err(error) => Err(io::Error::other(format!(
            "the ZIP archive is damaged or cut off ({error})"
        ))),
    }
}

/// None if it is no plan. Its first bytes show that, so a large image is never read whole.
/// `size_bytes` is what the file is said to have.
fn read_if_plan(mut file: impl Read, size_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(HEAD_BYTES);
    (&mut file)
        .take(HEAD_BYTES as u64)
        .read_to_end(&mut bytes)?;
    if !starts_a_plan(&bytes) {
        return Ok(None);
    }

    if size_bytes > MAX_OBJECT_BYTES as u64 {
        return Err(plan_too_large());
    }
    bytes.reserve_exact(size_bytes as usize);
    file.take(MAX_OBJECT_BYTES as u64).read_to_end(&mut bytes)?;
    // A pipe has no size to check beforehand, and a ZIP archive may lie.
    if bytes.len() > MAX_OBJECT_BYTES {
        return Err(plan_too_large());
    }
    Ok(Some(bytes))
}

fn plan_too_large() -> io::Error {
    let limit_mib = MAX_OBJECT_BYTES >> 20;
    io::Error::other(format!("the plan is over the limit of {limit_mib} MiB"))
}

/// None if the file is no plan.
pub fn read_file_if_plan(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    read_if_plan(&file, file.metadata()?.len())
}
