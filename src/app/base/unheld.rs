//! Fetched plans that have come, and are not yet on disk.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::format::Period;

/// An archive's plan as it came, before it is read. See `FetchedCopy` for the fields.
pub struct UnheldCopy {
    pub file: Vec<u8>,
    pub asked: Digest,
    pub archive: String,
    pub period: Period,
    pub received_at: Moment,
    pub possible_exporter: Option<String>,
    pub names_us_as_originator: bool,
}

#[derive(Default)]
pub struct UnheldCopies {
    queue: Mutex<VecDeque<UnheldCopy>>,
    writing: Mutex<()>,
}

impl UnheldCopies {
    /// Gives the size of all that are now waiting, in bytes.
    pub fn push(&self, copy: UnheldCopy) -> usize {
        let mut queue = self.queue();
        queue.push_back(copy);
        queue.iter().map(|copy| copy.file.len()).sum()
    }

    /// When this returns, every copy that was pushed before has been through `write`, on this
    /// thread or another.
    pub fn drain<E>(&self, write: impl Fn(UnheldCopy) -> Result<(), E>) -> Result<(), E> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let Some(copy) = self.queue().pop_front() else {
                return Ok(());
            };
            write(copy)?;
        }
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<UnheldCopy>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
