//! Delivery to a folder that an import program watches: write, then rename, and never over another file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Outcome, Parcel, Probe};
use crate::system::platform;
use crate::system::settings::{Folder, Format};

const RECEIPT: &str = "written to ";

/// A network share can hang, so the work is done off the async threads.
pub async fn deliver(folder: &Folder, parcel: &Parcel) -> Outcome {
    let Some(names) = folder.name_template.expand(&parcel.document, &parcel.issue) else {
        return Outcome::Failed("the patient id makes the file's name too long".into());
    };
    let (root, extension, bytes) = (
        folder.path.clone(),
        parcel.format.to_string(),
        parcel.bytes.clone(),
    );
    if let Err(problem) = check_is_there(&folder.path).await {
        return Outcome::Retry(problem);
    }
    match off_thread(move || write(&root, &names, &extension, &bytes)).await {
        Ok(path) => Outcome::Delivered(format!("{RECEIPT}{}", path.display())),
        // The name holds the patient id, so it stays out of errors, which reach the log.
        Err(error) => Outcome::StepAside(format!(
            "cannot write in {}: {}",
            folder.path.display(),
            error.kind()
        )),
    }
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
    tried.map_err(|error| format!("cannot write in {}: {error}", folder.path.display()))?;
    Ok(formats
        .iter()
        .map(|&format| {
            (
                format,
                Ok(format!("can be written in {}", folder.path.display())),
            )
        })
        .collect())
}

/// The folder is never made here: one that has vanished, as with a share that is not mounted, is watched by nobody.
async fn check_is_there(folder: &Path) -> Result<(), String> {
    let path = folder.to_path_buf();
    match off_thread(move || fs::metadata(path)).await {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(format!(
            "cannot write in {}: the folder is missing; mount its share, or make the folder",
            folder.display()
        )),
        Err(error) => Err(format!(
            "cannot write in {}: {}",
            folder.display(),
            error.kind()
        )),
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Only the last part is made: if more is missing, a share is probably not mounted.
pub fn make_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        Ok(())
    } else {
        fs::create_dir(path).and_then(|()| platform::close_to_others(path))
    }
}

fn partial_file(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    let file = tempfile::Builder::new()
        .prefix(".psqa-")
        .suffix(".partial")
        .tempfile_in(folder)?;
    // Some shares have no modes of their own.
    let _ = platform::close_to_others(file.path());
    Ok(file)
}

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
        let path = folder.join(if number == 1 {
            format!("{name}.{extension}")
        } else {
            format!("{name}_{number}.{extension}")
        });
        match file.persist_noclobber(&path) {
            Ok(_) => return platform::sync_folder(&folder).map(|()| path),
            Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(failed.error);
            }
            // This very report, from an attempt whose outcome was not recorded.
            Err(_) if fs::read(&path).is_ok_and(|there| there == bytes) => return Ok(path),
            Err(failed) => file = failed.file,
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}
