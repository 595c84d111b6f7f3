//! Reading the audit log.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, Op, Result};
use crate::domain::time::Moment;
use crate::store::format::{AUDIT, AuditEntry};
use crate::store::search;

const AUDIT_PAGE: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct ListAudit;

impl Op for ListAudit {
    /// Oldest first.
    type Reply = Vec<AuditEntry>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        Ok(app.store.all(AUDIT)?)
    }
}

/// The newest entries of the audit log, or those before an earlier page's [`AuditEntries::older`].
#[derive(Serialize, Deserialize)]
pub struct AuditPage(pub Option<String>);

#[derive(Serialize, Deserialize)]
pub struct AuditEntries {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    pub older: Option<String>,
}

impl Op for AuditPage {
    type Reply = AuditEntries;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let page = search::newest_audit_entries(&app.store, self.0.as_deref(), AUDIT_PAGE)?;
        let older = page.get(AUDIT_PAGE - 1).map(|(place, _)| place.to_string());
        let entries = page.into_iter().map(|(_, entry)| entry).collect();
        Ok(AuditEntries { entries, older })
    }
}
