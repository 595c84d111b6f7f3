//! How the inboxes stand, as of the node's last look. Nothing here touches a share.

use serde::{Deserialize, Serialize};

use super::share::key_of;
use crate::app::base::Result;
use crate::store::Records;
use crate::store::format::{INBOX_OUTAGES, Outage, UNUSABLE_FILES, UnusableFile};
use crate::system::settings::Inbox;

/// It names no file, and so no patient.
#[derive(Debug, Serialize, Deserialize)]
pub struct InboxStatus {
    pub path: String,
    pub outage: Option<Outage>,
    pub unusable_files: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct UnusableInInbox {
    pub inbox: String,
    #[serde(flatten)]
    pub file: UnusableFile,
}

pub fn statuses(records: &Records, inboxes: &[Inbox]) -> Result<Vec<InboxStatus>> {
    let mut statuses = Vec::new();
    for inbox in inboxes {
        let key = key_of(&inbox.path);
        statuses.push(InboxStatus {
            path: inbox.path.display().to_string(),
            outage: records.get(INBOX_OUTAGES, key)?,
            unusable_files: records.entries_under(UNUSABLE_FILES, &key).count(),
        });
    }
    Ok(statuses)
}

/// Those of each inbox are in order of their paths.
pub fn unusable_files(records: &Records, inboxes: &[Inbox]) -> Result<Vec<UnusableInInbox>> {
    let mut all = Vec::new();
    for inbox in inboxes {
        let mut files = records.all_under(UNUSABLE_FILES, &key_of(&inbox.path))?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        all.extend(files.into_iter().map(|file| UnusableInInbox {
            inbox: inbox.path.display().to_string(),
            file,
        }));
    }
    Ok(all)
}
