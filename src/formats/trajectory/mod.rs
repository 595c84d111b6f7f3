//! Trajectory logs of Varian's TrueBeam, in versions 2.1 to 4.
//!
//! `header` checks a file and finds its parts, by the numbers in `layout`. `reading` turns its
//! snapshots into fields. `notes` reads what the file's name and the text beside or within it say.
//! `writing` is for the simulator.

mod error;
mod header;
mod layout;
mod notes;
mod reading;
mod writing;

pub use error::LogError;
pub use layout::MAX_BYTES;
pub use notes::{
    MAX_NOTES_BYTES, is_named_like_a_log, is_named_like_notes, logs_beside, notes_beside, notes_in,
    time_in,
};
pub use reading::{LogFile, looks_cut_off, needs_notes, read};
pub use writing::{Version, WrittenLog, write};
