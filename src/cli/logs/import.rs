//! `logs import`: logs against the stored plans, a batch at a time.

use std::path::PathBuf;

use anyhow::Result;

use super::{files, printing};
use crate::app::control;
use crate::app::logs::{Findings, ImportLogs};
use crate::cli::context::{Author, Context};
use crate::cli::exit::Exit;
use crate::cli::output::Listing;
use crate::cli::progress;
use crate::formats::trajectory;

/// Logs are handed to the store in requests of about this size.
const BATCH_BYTES: usize = 4 << 20;

pub fn run(context: &Context, named: &[PathBuf], by: &Author, listing: Listing) -> Result<Exit> {
    let settings = context.settings()?;
    let mut found = files::find(named)?;
    // Oldest first, so that the first fraction's log is the one that is kept.
    found
        .files
        .sort_by_cached_key(|path| trajectory::time_in(path));

    let bar = progress::quiet_bar("Checking logs", found.files.len());
    let mut findings = Findings::default();
    let mut unread = found.files.iter().peekable();
    while unread.peek().is_some() {
        let mut logs = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(path) = unread.next()
        {
            bar.inc(1);
            match files::read(path) {
                Ok(log) => {
                    bytes += log.bytes.0.len();
                    logs.push(log);
                }
                Err(unreadable) => findings.fields.push(*unreadable),
            }
        }
        let by = by.name();
        findings.extend(control::call(&settings, ImportLogs { logs, by })?);
    }
    bar.finish_and_clear();
    printing::conclude(&findings, found.unreadable, listing)
}
