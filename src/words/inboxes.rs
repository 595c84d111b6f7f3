//! The watched folders.

use std::path::Path;

use super::plural::count;
use crate::app::inboxes::{Contents, InboxStatus};
use crate::domain::time::to_the_minute;
use crate::store::format::OutageCause;
use crate::system::settings::InboxKind;

const FILES_NAMED: usize = 10;
/// Those that `ProtectHome` and `PrivateTmp` in packaging/psqa.service hide.
const HIDDEN_FROM_THE_SERVICE: [&str; 5] = ["/home", "/root", "/run/user", "/tmp", "/var/tmp"];

/// A sentence for each thing that is wrong.
pub fn troubles(inboxes: &[InboxStatus]) -> Vec<String> {
    let mut lines = Vec::new();
    for inbox in inboxes {
        let path = &inbox.path;
        lines.extend(outage(inbox));
        if inbox.unusable_files > 0 {
            let files = count(inbox.unusable_files, "file", "files");
            lines.push(format!(
                "{files} in the inbox {path} cannot be imported; `psqa history` says which."
            ));
        }
    }
    lines
}

pub fn outage(inbox: &InboxStatus) -> Option<String> {
    let outage = inbox.outage.as_ref()?;
    Some(format!(
        "The inbox {} has been out of reach since {}: {}.",
        inbox.path,
        to_the_minute(outage.since),
        outage.cause
    ))
}

/// For `psqa check`.
pub fn contents(folder: &Path, found: &Result<Contents, OutageCause>) -> Vec<String> {
    let name = format!("inbox {}", folder.display());
    let contents = match found {
        Ok(contents) => contents,
        Err(cause) => return vec![format!("{name}: cannot be read: {cause}")],
    };
    let kind = match contents.kind {
        InboxKind::Results => "sheets and reports",
        InboxKind::Logs => "logs and text files",
    };
    let mut lines = vec![format!(
        "{name}: {} {kind}, {} other files passed over",
        contents.files, contents.passed_over
    )];
    if contents.files + contents.passed_over == 0 {
        lines.push("  It is empty. If it is a share, see that it is mounted.".into());
    }
    for file in contents.unusable.iter().take(FILES_NAMED) {
        lines.push(format!("  {}: {}", file.path, file.problem));
    }
    if contents.unusable.len() > FILES_NAMED {
        let more = contents.unusable.len() - FILES_NAMED;
        lines.push(format!("  and {more} more that cannot be read"));
    }
    let mut hidden = HIDDEN_FROM_THE_SERVICE.iter();
    if let Some(top) = hidden.find(|top| folder.starts_with(top)) {
        lines.push(format!(
            "  If the node runs as the packaged service, it cannot see {top}; use /mnt or /srv."
        ));
    }
    lines
}
