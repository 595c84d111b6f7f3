//! Erasing patients from the data directory.
//!
//! One change removes their own records, with `removing`, and notes that the rest is due. Then
//! [`finish`] does that rest, which takes time and may be done twice:
//!
//! 1. `texts` blanks their `names` in what people have typed into other records, and `documents` in
//!    the stored documents that quote it.
//! 2. The index is copied into fresh files, which leaves sled's old pages behind.
//! 3. The files that no record names any more are swept.
//!
//! Opening the store calls it, so an erasure that was killed finishes by itself.

mod documents;
#[cfg(test)]
mod fates;
mod finishing;
mod names;
mod removing;
mod texts;

pub use finishing::{check_room, finish, finish_if_due};
pub use names::{ERASED, Names, spans};
pub use removing::remove_plan;
