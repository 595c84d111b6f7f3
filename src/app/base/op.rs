//! The form of a request.

use std::fmt;

use base64::display::Base64Display;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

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
#[derive(Debug, Clone)]
pub struct Blob(pub Vec<u8>);

/// As Base64. Neither way makes a copy of the text, which may have a hundred megabytes.
impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &BASE64_STANDARD))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(FromBase64)
    }
}

struct FromBase64;

impl de::Visitor<'_> for FromBase64 {
    type Value = Blob;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Base64")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Blob, E> {
        BASE64_STANDARD.decode(text).map(Blob).map_err(E::custom)
    }
}
