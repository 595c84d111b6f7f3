//! Whether a folder or a file may be named in the console.

use std::io;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum PathFault {
    #[error(
        "no folder or file can be set here, since the installation allows none. Whoever looks \
         after the server can allow some, as folder_roots in the settings file"
    )]
    NoRoots,
    #[error("it must lie under {}", .0.join(" or "))]
    Outside(Vec<String>),
    #[error("write it without \"..\"")]
    GoesUp,
    #[error("it leads through a link to a place that is not allowed")]
    LinkLeadsOut,
    #[error("it holds psqa's own files, or lies among them")]
    OurOwn,
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
}

/// Whether this key's value is a folder or a file.
pub fn names_a_path(key: &str) -> bool {
    key == "path" || key.starts_with("tls_") || key.ends_with("_file")
}

/// Checks that `path` lies under one of the roots, by its name and once links are followed, and
/// apart from `our_own` folders. It need not exist yet.
///
/// A share can hang, so call it with no lock held.
pub fn check_under_roots(
    path: &Path,
    roots: &[PathBuf],
    our_own: &[PathBuf],
) -> Result<(), PathFault> {
    if roots.is_empty() {
        return Err(PathFault::NoRoots);
    }
    if path.components().any(|part| part == Component::ParentDir) {
        return Err(PathFault::GoesUp);
    }
    // By name first, so that the answer tells nothing of what exists elsewhere.
    let Some(root) = roots.iter().find(|root| path.starts_with(root)) else {
        let roots = roots.iter().map(|root| root.display().to_string());
        return Err(PathFault::Outside(roots.collect()));
    };

    let real = real_path(path)?;
    let lies_under = |folder: &PathBuf| real_path(folder).is_ok_and(|top| real.starts_with(top));
    // Its own root is asked first, so that another share is seldom touched.
    if !lies_under(root) && !roots.iter().any(lies_under) {
        return Err(PathFault::LinkLeadsOut);
    }
    let overlaps = |own: PathBuf| own.starts_with(&real) || real.starts_with(&own);
    if our_own.iter().any(|own| real_path(own).is_ok_and(overlaps)) {
        return Err(PathFault::OurOwn);
    }
    Ok(())
}

/// With every link followed, as far as the path exists.
fn real_path(path: &Path) -> Result<PathBuf, PathFault> {
    let error = match path.canonicalize() {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    match (error.kind(), path.parent(), path.file_name()) {
        // A link to nothing could come to lead anywhere.
        (io::ErrorKind::NotFound, ..) if path.is_symlink() => Err(PathFault::LinkLeadsOut),
        (io::ErrorKind::NotFound, Some(parent), Some(name)) => Ok(real_path(parent)?.join(name)),
        (kind, ..) => Err(PathFault::Unreachable(kind.to_string())),
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_must_lie_under_a_root_by_its_name_and_in_fact() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for name in ["shares/data", "shares/qa", "elsewhere"] {
            std::fs::create_dir_all(at(name)).unwrap();
        }
        symlink(at("elsewhere"), at("shares/out")).unwrap();
        symlink(at("nothing"), at("shares/broken")).unwrap();
        symlink(at("shares/qa"), at("shares/within")).unwrap();
        symlink(at("shares/data"), at("shares/to-data")).unwrap();

        let outside = PathFault::Outside(vec![at("shares").display().to_string()]);
        for (path, expected) in [
            ("shares/qa", Ok(())),
            ("shares/not/yet/made", Ok(())),
            ("shares/within/new", Ok(())),
            ("shares-2/qa", Err(outside.clone())),
            ("elsewhere", Err(outside)),
            ("shares/../elsewhere", Err(PathFault::GoesUp)),
            ("shares/out/new", Err(PathFault::LinkLeadsOut)),
            ("shares/broken/new", Err(PathFault::LinkLeadsOut)),
            ("shares/data/objects", Err(PathFault::OurOwn)),
            ("shares", Err(PathFault::OurOwn)),
            ("shares/to-data", Err(PathFault::OurOwn)),
        ] {
            let found = check_under_roots(&at(path), &[at("shares")], &[at("shares/data")]);
            assert_eq!(found, expected, "{path}");
        }
        let without_roots = check_under_roots(&at("shares/qa"), &[], &[]);
        assert_eq!(without_roots, Err(PathFault::NoRoots));
    }
}
