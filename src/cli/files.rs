//! Reading what the user names, and writing what they ask for.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use encoding_rs::Encoding;
use walkdir::WalkDir;

use super::output::remark;
use crate::formats::dicom::file::{HEAD_BYTES, MAX_OBJECT_BYTES, starts_a_plan};
use crate::formats::sheets::Source;
use crate::store::write_durably;

pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.len() > limit {
        bail!(
            "{} is over the limit of {} MiB",
            path.display(),
            limit >> 20
        );
    }
    Ok(bytes)
}

/// Whole or not at all, and for its owner only, since it may hold patient data.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = std::path::absolute(path).and_then(|path| match path.metadata() {
        // Such as /dev/stdout.
        Ok(metadata) if !metadata.is_file() => std::fs::write(path, bytes),
        _ => write_durably(path.parent().unwrap_or(&path), &path, bytes),
    });
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// None if the file is no plan, which its start shows without reading a large image.
pub fn read_if_plan(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(HEAD_BYTES);
    (&file).take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
    if !starts_a_plan(&bytes) {
        return Ok(None);
    }
    let size = file.metadata()?.len();
    let too_large = || {
        io::Error::other(format!(
            "the plan is over the limit of {} MiB",
            MAX_OBJECT_BYTES >> 20
        ))
    };
    if size > MAX_OBJECT_BYTES as u64 {
        return Err(too_large());
    }
    bytes.reserve_exact(size as usize);
    file.take(MAX_OBJECT_BYTES as u64).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_OBJECT_BYTES {
        Err(too_large())
    } else {
        Ok(Some(bytes))
    }
}

/// Every file under the paths, in order of name, and how many paths could not be read.
pub fn walk(paths: &[PathBuf]) -> (Vec<PathBuf>, usize) {
    let (mut files, mut unreadable) = (Vec::new(), 0);
    for entry in paths
        .iter()
        .flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name())
    {
        match entry {
            Ok(entry)
                if entry.file_type().is_file()
                    || (entry.depth() == 0 && !entry.file_type().is_dir()) =>
            {
                files.push(entry.into_path())
            }
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                remark(format!(
                    "{}: {}",
                    error.path().unwrap_or(Path::new("")).display(),
                    error
                        .io_error()
                        .map(ToString::to_string)
                        .unwrap_or_default()
                ));
                unreadable += 1;
            }
        }
    }
    (files, unreadable)
}

#[derive(Args)]
pub struct TableForm {
    /// Of a CSV file without a byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// The workbook's sheet, if several hold results
    #[arg(long)]
    sheet: Option<String>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes())
        .ok_or("name an encoding such as utf-8, utf-16le, windows-1252 or shift_jis")
}

impl TableForm {
    pub fn source<'a>(&'a self, bytes: &'a [u8]) -> Source<'a> {
        Source {
            bytes,
            encoding: self.encoding,
            sheet: self.sheet.as_deref(),
        }
    }
}
