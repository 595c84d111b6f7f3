//! Delivers to a folder that an import program watches.
//!
//! A file is written under a temporary name and then renamed, so that the program never sees half
//! of it. It never replaces another file.

use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::parcel::{Outcome, Parcel, Probe};
use crate::system::platform;
use crate::system::settings::{Folder, Format};

const RECEIPT: &str = "written to ";

pub async fn deliver(folder: &Folder, parcel: &Parcel) -> Outcome {
    let Some(mut names) = folder.name_template.expand(&parcel.document, &parcel.issue) else {
        return Outcome::Failed("the patient id makes the file's name too long".into());
    };
    if let Some(name) = names.last_mut() {
        name.push_str(parcel.name_ending());
    }
    if let Err(problem) = check_is_there(&folder.path).await {
        return Outcome::Retry(problem);
    }

    let root = folder.path.clone();
    let extension = parcel.format.to_string();
    let bytes = parcel.bytes.clone();
    match off_thread(move || write(&root, &names, &extension, &bytes)).await {
        Ok(path) => Outcome::Delivered(format!("{RECEIPT}{}", path.display())),
        // The name holds the patient id, so it stays out of errors, which reach the log.
        Err(error) => Outcome::StepAside(cannot_write(&folder.path, error.kind())),
    }
}

fn cannot_write(folder: &Path, why: impl Display) -> String {
    format!("cannot write in {}: {why}", folder.display())
}

/// Whether this is the receipt for a file in `folder`.
pub fn receipt_names_folder(receipt: &str, folder: &Path) -> bool {
    receipt
        .strip_prefix(RECEIPT)
        .is_some_and(|file| Path::new(file).starts_with(folder))
}

pub async fn probe(folder: &Folder, formats: &[Format]) -> Probe {
    check_is_there(&folder.path).await?;
    let root = folder.path.clone();
    let tried = off_thread(move || partial_file(&root).map(drop)).await;
    tried.map_err(|error| cannot_write(&folder.path, error))?;

    let mut answers = Vec::new();
    for &format in formats {
        let answer = format!("can be written in {}", folder.path.display());
        answers.push((format, Ok(answer)));
    }
    Ok(answers)
}

/// A missing folder is never made here. It may be a share that is not mounted, and nobody would
/// watch a new folder in its place.
async fn check_is_there(folder: &Path) -> Result<(), String> {
    let path = folder.to_path_buf();
    match off_thread(move || fs::metadata(path)).await {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let why = "the folder is missing; mount its share, or make the folder";
            Err(cannot_write(folder, why))
        }
        Err(error) => Err(cannot_write(folder, error.kind())),
    }
}

/// A network share can hang, so files are handled off the async threads.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Makes the folder, but not its parents: if those are missing, a share is probably not mounted.
pub fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir(path)?;
    platform::close_to_others(path)
}

fn partial_file(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    let file = tempfile::Builder::new()
        .prefix(".psqa-")
        .suffix(".partial")
        .tempfile_in(folder)?;
    // This may fail, since some shares have no file permissions.
    let _ = platform::close_to_others(file.path());
    Ok(file)
}

/// `names` are the folders below `root`, and then the file's name. If another file has that name,
/// a number is added.
fn write(root: &Path, names: &[String], extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let (name, folders) = names.split_last().ok_or(io::ErrorKind::InvalidFilename)?;
    let mut folder = root.to_path_buf();
    for inner in folders {
        folder.push(inner);
        make_folder(&folder)?;
    }

    let mut file = partial_file(&folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;

    for number in 1.. {
        let file_name = match number {
            1 => format!("{name}.{extension}"),
            _ => format!("{name}_{number}.{extension}"),
        };
        let path = folder.join(file_name);
        let Err(failed) = file.persist_noclobber(&path) else {
            platform::sync_folder(&folder)?;
            return Ok(path);
        };

        if failed.error.kind() != io::ErrorKind::AlreadyExists {
            return Err(failed.error);
        }
        // The file may be this very report, from an attempt whose outcome was not recorded.
        if fs::read(&path).is_ok_and(|existing| existing == bytes) {
            return Ok(path);
        }
        file = failed.file;
    }
    Err(io::ErrorKind::AlreadyExists.into())
}
