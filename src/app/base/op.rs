//! The form of a request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::Result;
use super::state::App;
use crate::domain::time::Moment;

/// Something that a user can ask for, whether or not the node is running.
pub trait Op: Serialize + DeserializeOwned {
    type Reply: Serialize + DeserializeOwned;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::Refuse
    }

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply>;
}

/// What a request does if there is no data directory. Most refuse, so that an unmounted disk does
/// not pass for a clinic in which all is well.
#[derive(PartialEq)]
pub enum IfNoStore {
    Refuse,
    /// With a remark, and without making one.
    AsIfEmpty,
    Make,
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
