//! Why a request about the settings was refused.

use serde::{Deserialize, Serialize};

use crate::domain::names::MachineName;
use crate::system::settings::editing::PathFault;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum SettingsRefusal {
    /// With the settings' own message.
    #[error("{0}")]
    Invalid(String),
    #[error("somebody has changed or removed this since you opened the page")]
    ChangedMeanwhile,
    #[error(
        "the settings file on the server has a change that is not in force, and saving would \
         overwrite it. Try again in a moment. If the file is wrong, it must be mended first"
    )]
    FileNotInForce,
    #[error("the node cannot write its settings file: {0}")]
    CannotWrite(String),
    #[error("the server's environment sets {0}, which overrides the settings")]
    Overridden(String),
    #[error("the settings have exactly this already")]
    ThereAlready,
    #[error("this is the last criterion; add another first")]
    LastCriterion,
    #[error(
        "{user} names the machine {name}. Change that first, or keep {name} among the machine's \
         other names"
    )]
    MachineInUse { name: MachineName, user: String },
    #[error("{path} cannot be used: {fault}")]
    PathNotAllowed { path: String, fault: PathFault },
    #[error(
        "enter the client secret. A stored one is never sent to another host or port, or under \
         another certificate"
    )]
    SecretNeeded,
    #[error("that workstation is no longer among those that wait to be let in")]
    NotRefused,
    #[error(
        "this link is wrong or has been used. If there is no admin yet, the node prints a new one \
         each time that it starts"
    )]
    LinkEnded,
}
