//! Use cases: load, call the core, commit. The command line and the node share them, and pass the time in.

pub mod admin;
mod advice;
pub mod alerts;
pub mod backup;
mod checking;
mod consequences;
pub mod control;
mod daily;
mod entering;
mod events;
pub mod history;
pub mod intake;
mod kin;
pub mod lifecycle;
pub mod measurements;
pub mod models;
pub mod outbox;
pub mod plans;
mod reloading;
pub mod rendering;
mod reporting;
pub mod review;
pub mod routine;
pub mod sheets;
mod standing;
pub mod status;
pub mod users;
mod verification;
mod voids;
pub mod waiting;
mod waiting_list;
mod watching;
pub mod worklist;

use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::domain::clinic::Purpose;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::qa::verdict::Models;
use crate::store::{AUDIT, AUDIT_KEYS, AuditEntry, Change, Signature, Store, StoreError, Table};
use crate::system::settings::Settings;

/// Who the audit log names for what the node does by itself.
pub const NODE: &str = "psqa";
const MAX_NAME_CHARS: usize = 100;
const MAX_REASON_CHARS: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum OpError {
    /// Says why, and what to do next.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unknown(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type Result<T, E = OpError> = std::result::Result<T, E>;

fn refused(why: impl Display) -> OpError {
    OpError::Refused(why.to_string())
}

/// An unmounted disk must not pass for a clinic in which all is well.
#[derive(PartialEq)]
pub enum IfNoStore {
    Refuse,
    /// With a remark, and without making one.
    AsIfEmpty,
    Make,
}

/// Something that a user can ask for, whether or not the node is running.
pub trait Op: Serialize + DeserializeOwned {
    type Reply: Serialize + DeserializeOwned;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::Refuse
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply>;
}

/// A file's bytes in a request or a reply.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Blob(pub Vec<u8>);

impl From<Blob> for String {
    fn from(blob: Blob) -> Self {
        BASE64_STANDARD.encode(blob.0)
    }
}

impl TryFrom<String> for Blob {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

pub struct Ops {
    pub store: Store,
    settings: RwLock<Arc<Settings>>,
    loaded_models: Mutex<Models>,
    recent: Mutex<admin::Recent>,
    settings_file: Mutex<reloading::FileWatch>,
    changes: watch::Sender<()>,
}

impl Ops {
    pub fn open(settings: Settings) -> Result<Self, StoreError> {
        Ok(Self {
            store: Store::open(&settings.data_dir, Purpose::Clinic)?,
            settings_file: Mutex::new(reloading::FileWatch::of(&settings)),
            settings: RwLock::new(Arc::new(settings)),
            loaded_models: Mutex::default(),
            recent: Mutex::default(),
            changes: watch::Sender::new(()),
        })
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Stages meet only in the store; this merely wakes them.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn commit(&self, change: Change) -> Result<()> {
        if !change.is_empty() {
            change.commit()?;
            self.changes.send_replace(());
        }
        Ok(())
    }

    /// The audit log's entries on these plans or models, oldest first.
    fn audit_of(&self, ids: impl IntoIterator<Item = Digest>) -> Result<Vec<AuditEntry>> {
        let mut keys = ids
            .into_iter()
            .map(|id| self.store.all(AUDIT_KEYS, id))
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        keys.sort();
        Ok(keys
            .iter()
            .filter_map(|key| self.store.get(AUDIT, key).transpose())
            .collect::<Result<_, _>>()?)
    }

    /// The one record whose key starts with `prefix`.
    fn by_prefix<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        noun: &str,
        prefix: &str,
    ) -> Result<T> {
        let found = self
            .store
            .entries(table, prefix.to_lowercase())
            .take(2)
            .map(|entry| Ok(entry?.1));
        only_one(found.collect::<Result<_>>()?, noun, prefix)
    }
}

fn only_one<T>(mut found: Vec<T>, noun: &str, prefix: &str) -> Result<T> {
    match found.pop() {
        _ if prefix.is_empty() => Err(refused(format!("the {noun}'s id is empty"))),
        Some(one) if found.is_empty() => Ok(one),
        Some(_) => Err(refused(format!(
            "more than one {noun} has an id that starts with {prefix:?}; give more of it"
        ))),
        None => Err(OpError::Unknown(format!(
            "no {noun} has an id that starts with {prefix:?}"
        ))),
    }
}

/// Checks a person's name and reason.
fn sign(by: &str, why: &str, now: Moment) -> Result<Signature> {
    let [by, why] = [by, why].map(|text| text.replace(char::is_control, " ").trim().to_string());
    if by.is_empty() || by.chars().count() > MAX_NAME_CHARS {
        Err(refused(format!(
            "give your name, in at most {MAX_NAME_CHARS} characters"
        )))
    } else if why.chars().count() > MAX_REASON_CHARS {
        Err(refused(format!(
            "give the reason in at most {MAX_REASON_CHARS} characters"
        )))
    } else {
        Ok(Signature { by, at: now, why })
    }
}

fn sign_with_reason(by: &str, why: &str, now: Moment) -> Result<Signature> {
    sign(by, why, now).and_then(|signature| {
        if signature.why.is_empty() {
            Err(refused("give a reason"))
        } else {
            Ok(signature)
        }
    })
}

/// Goes in the same change as what it records, so that neither exists without the other.
fn audit(
    change: &mut Change,
    signature: &Signature,
    action: &str,
    subject: impl Display,
    detail: impl Display,
) -> Result<()> {
    let detail = [detail.to_string(), signature.why.clone()]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(": ");
    let entry = AuditEntry {
        at: signature.at,
        by: signature.by.clone(),
        action: action.into(),
        subject: subject.to_string(),
        detail,
    };
    let key = change.push(AUDIT, &entry)?;
    if let Ok(id) = entry.subject.parse::<Digest>() {
        change.put(AUDIT_KEYS, format!("{id}/{key}"), &key)?;
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
pub struct ListAudit;

impl Op for ListAudit {
    type Reply = Vec<AuditEntry>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        Ok(ops.store.all(AUDIT, "")?)
    }
}
