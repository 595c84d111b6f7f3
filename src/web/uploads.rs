//! Uploads that wait between their preview and their import.

use std::sync::{Arc, Mutex};

use crate::domain::digest::Digest;
use crate::formats::sheets::Sheet;

#[derive(Default)]
pub struct HeldUploads(pub Mutex<Option<Arc<Upload>>>);

/// A file of results that has been read, so that its dry run and its import see the same rows.
pub struct Upload {
    pub sheet: Sheet,
    pub file: Digest,
    /// The import button sends it back. So the button beside an old dry run cannot import what
    /// another tab has uploaded since.
    pub ticket: String,
}
