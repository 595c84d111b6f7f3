//! Paths, and the small plans in testdata/.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use psqa::domain::plan::{Identity, Plan};
use psqa::formats::dicom::rtplan;

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Sorted by name. A missing folder counts as empty.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// The path itself as text, for a command's argument.
pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// One of the small plans in testdata/, changed by `edit`.
pub fn example(name: &str, edit: impl FnOnce(&mut Identity, &mut Plan)) -> Vec<u8> {
    let file = fs::read(in_project(&format!("testdata/{name}.dcm"))).unwrap();
    let (mut identity, mut plan) = rtplan::read_plan(&file).unwrap();
    edit(&mut identity, &mut plan);
    rtplan::write(&identity, &plan).unwrap()
}

/// The file with the first `from` replaced by `to`, which is as long.
pub fn patched(file: &[u8], from: &str, to: &str) -> Vec<u8> {
    let start = file
        .windows(from.len())
        .position(|window| window == from.as_bytes())
        .unwrap();
    [&file[..start], to.as_bytes(), &file[start + to.len()..]].concat()
}

/// The files anywhere in the folder that hold the text in any letter case, packed or not.
pub fn files_holding(folder: &Path, sought: &str) -> Vec<PathBuf> {
    let sought = sought.to_ascii_lowercase();
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        let Ok(mut bytes) = fs::read(entry.path()) else {
            continue;
        };
        let mut unpacked = Vec::new();
        if GzDecoder::new(&bytes[..])
            .read_to_end(&mut unpacked)
            .is_ok()
        {
            bytes = unpacked;
        }
        bytes.make_ascii_lowercase();
        if memchr::memmem::find(&bytes, sought.as_bytes()).is_some() {
            found.push(entry.into_path());
        }
    }
    found
}
