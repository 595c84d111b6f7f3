//! The parts of the settings that the console may change.

use serde::{Deserialize, Serialize};

/// `[alerts]`, `[web]` and `[node]` are left out on purpose: they name a command to run, the roots
/// of folders, and who can reach us.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Section {
    Senders,
    Destinations,
    Archives,
    Inboxes,
    Machines,
    Criteria,
    Rules,
    TreatmentSites,
    Qa,
    Logs,
}

impl Section {
    /// Its name in the file.
    pub fn key(self) -> &'static str {
        match self {
            Self::Senders => "senders",
            Self::Destinations => "destinations",
            Self::Archives => "archives",
            Self::Inboxes => "inboxes",
            Self::Machines => "machines",
            Self::Criteria => "criteria",
            Self::Rules => "always_measure",
            Self::TreatmentSites => "treatment_sites",
            Self::Qa => "qa",
            Self::Logs => "logs",
        }
    }

    /// Otherwise it is a single table, which can be neither added nor removed.
    pub fn is_list(self) -> bool {
        !matches!(self, Self::Qa | Self::Logs)
    }

    /// Whether it holds a physicist's decisions, and not whom the node talks to.
    pub fn is_clinical(self) -> bool {
        !matches!(
            self,
            Self::Senders | Self::Destinations | Self::Archives | Self::Inboxes
        )
    }
}
