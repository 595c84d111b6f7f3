//! One fetch at a time. The system frees the lock when a process dies, so it also shows whether a
//! fetch is still alive.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::app::base::{Refusal, Result, failed};
use crate::store;

const FILE: &str = "fetch.lock";
/// Whoever only looks at the lock holds it for a moment, so it is tried more than once.
const TRIES: usize = 5;
const BETWEEN_TRIES: Duration = Duration::from_millis(20);

/// Held until it is dropped.
pub struct FetchLock {
    _file: File,
}

impl FetchLock {
    pub fn take(data_dir: &Path) -> Result<Self> {
        let file = open(data_dir)?;
        for _ in 0..TRIES {
            if has_worked(file.try_lock())? {
                return Ok(Self { _file: file });
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
        Err(Refusal::FetchRunning.into())
    }

    pub(super) fn is_held(data_dir: &Path) -> Result<bool> {
        Ok(!has_worked(open(data_dir)?.try_lock_shared())?)
    }
}

fn open(data_dir: &Path) -> Result<File> {
    let path = data_dir.join(store::RUN).join(FILE);
    // An existing file is only read, since another user's command may have made it.
    File::open(&path)
        .or_else(|_| File::create(&path))
        .map_err(|error| failed(format!("cannot open {}: {error}", path.display())))
}

fn has_worked(locking: Result<(), TryLockError>) -> Result<bool> {
    match locking {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(failed(format!("cannot lock {FILE}: {error}"))),
    }
}
