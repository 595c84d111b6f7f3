//! Writing the settings file, and the secrets beside it, so that no reader sees half of one.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::system::platform;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("it was changed meanwhile")]
    Changed,
    #[error("it is marked as read-only")]
    ReadOnly,
    #[error("{}", .0.kind())]
    Io(#[from] io::Error),
}

/// Puts `new` in the file's place, unless the file no longer holds `old`. Its mode and owner stay.
/// If it is a link, the link stays, and its target is replaced.
pub fn replace_file(path: &Path, old: &str, new: &str) -> Result<(), WriteError> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    // A rename would succeed all the same, but somebody has meant to lock it.
    if metadata.permissions().readonly() {
        return Err(WriteError::ReadOnly);
    }
    let file = draft_beside(&path, new)?;
    platform::copy_owner(&metadata, file.as_file());
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;

    // Editors take no lock, so this is looked at as late as can be.
    if fs::read(&path)? != old.as_bytes() {
        return Err(WriteError::Changed);
    }
    file.persist(&path).map_err(io::Error::from)?;
    Ok(platform::sync_folder(folder_of(&path))?)
}

/// Writes a new file that only its owner can read. It never replaces one.
pub fn create_private(path: &Path, text: &str) -> io::Result<()> {
    let file = draft_beside(path, text)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    platform::sync_folder(folder_of(path))
}

/// Only its owner can read it, and it is deleted unless it is given a name.
fn draft_beside(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix_in(".psqa-", folder_of(path))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_a_mode_stay_and_another_persons_change_is_not_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "first").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        replace_file(&link, "first", "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);

        let stale = replace_file(&link, "first", "third");
        assert!(matches!(stale, Err(WriteError::Changed)));
        fs::set_permissions(&file, Permissions::from_mode(0o440)).unwrap();
        let locked = replace_file(&link, "second", "third");
        assert!(matches!(locked, Err(WriteError::ReadOnly)));
        assert_eq!(fs::read_to_string(&file).unwrap(), "second");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
