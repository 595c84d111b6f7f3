//! Finding and reading the logs that the user names, each with the text file beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::app::Blob;
use crate::app::logs::{CheckedField, SentLog};
use crate::cli::files::{self, Found};
use crate::domain::digest::Digest;
use crate::formats::trajectory::{self, LogError, LogFile};
use crate::qa::logs::Unchecked;

/// In a folder, only the files that are named like logs. A named text file is passed over, since
/// `logs/*` names those too.
pub fn find(named: &[PathBuf]) -> Result<Found> {
    let mut found = files::walk(named);
    found.files.retain(|path| {
        trajectory::is_named_like_a_log(path) || (named.contains(path) && !is_of_a_log(path))
    });
    if found.files.is_empty() {
        bail!("found no trajectory log; their names end in .bin");
    }
    Ok(found)
}

fn is_of_a_log(path: &Path) -> bool {
    let logs = trajectory::logs_beside(path);
    trajectory::is_named_like_notes(path) && logs.iter().any(|log| log.exists())
}

/// The error is the finding on a file that cannot be read.
pub fn read(path: &Path) -> Result<SentLog, Box<CheckedField>> {
    let shown = path.display().to_string();
    let size_bytes = fs::metadata(path).map_or(0, |metadata| metadata.len());
    let bytes = if size_bytes > trajectory::MAX_BYTES as u64 {
        Err(LogError::TooLarge.to_string())
    } else {
        files::read(path, trajectory::MAX_BYTES).map_err(|error| error.root_cause().to_string())
    };
    let bytes = bytes.map_err(|why| {
        let why = Unchecked::Unreadable(why);
        Box::new(CheckedField::passed_over(&shown, Digest::of(&[]), &why))
    })?;

    let mut beside = trajectory::notes_beside(path).into_iter();
    let notes = beside.find_map(|path| {
        let is_file = path.is_file();
        let bytes = is_file.then(|| files::read(&path, trajectory::MAX_NOTES_BYTES))?;
        trajectory::notes_in(&bytes.ok()?)
    });
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(SentLog {
        shown,
        file: LogFile {
            name: name.into(),
            notes,
        },
        bytes: Blob(bytes),
    })
}
