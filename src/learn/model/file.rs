//! A whole model, and its file: a header line with a checksum, and then the model as JSON.

use serde::{Deserialize, Serialize};

use super::card::ModelCard;
use super::familiarity::Familiarity;
use super::head_start::OtherSites;
use super::predictor::Predictor;
use crate::domain::digest::{Digest, digest_id};

/// Format 2 added the scope's set-up traits, which an earlier version would silently ignore.
const FILE_FORMAT: u32 = 2;
/// A forest on 20,000 beams stays below this.
pub const MAX_FILE_BYTES: usize = 256 << 20;

digest_id! {
    ModelId
}

#[derive(Debug, thiserror::Error)]
pub enum ModelFileError {
    #[error("it is not a psqa model file, or it is damaged: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("its checksum does not match; copy it again")]
    Checksum,
    #[error("it has format {0}, which this version does not know; upgrade psqa")]
    Format(u32),
    #[error("its parts do not fit together")]
    Inconsistent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub card: ModelCard,
    pub familiarity: Familiarity,
    pub predictor: Predictor,
    pub other_sites: Option<OtherSites>,
}

/// The first line of a model file; the model's JSON follows.
#[derive(Serialize, Deserialize)]
struct Header {
    psqa_model_format: u32,
    checksum: Digest,
}

impl Model {
    /// Equal models give equal bytes. That is why we do not use burn's record format.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelFileError> {
        let body = serde_json::to_vec(self)?;
        let header = serde_json::to_vec(&Header {
            psqa_model_format: FILE_FORMAT,
            checksum: Digest::of(&body),
        })?;
        Ok([header, body].join(&b'\n'))
    }

    /// Refuses a file that is damaged, too new, or does not fit together.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelFileError> {
        let mut lines = bytes.splitn(2, |&byte| byte == b'\n');
        let header = lines.next().unwrap_or_default();
        let body = lines.next().unwrap_or_default();

        let header: Header = serde_json::from_slice(header)?;
        if !(1..=FILE_FORMAT).contains(&header.psqa_model_format) {
            return Err(ModelFileError::Format(header.psqa_model_format));
        }
        if header.checksum != Digest::of(body) {
            return Err(ModelFileError::Checksum);
        }

        let model: Self = serde_json::from_slice(body)?;
        if !model.is_consistent() {
            return Err(ModelFileError::Inconsistent);
        }
        Ok(model)
    }

    /// Whether every part has the numbers of features and targets that the card states.
    fn is_consistent(&self) -> bool {
        let features = self.card.features.len();
        let targets = self.card.targets.len();
        self.card.is_consistent()
            && self.predictor.has_shape(features, targets)
            && self
                .other_sites
                .as_ref()
                .is_none_or(|others| others.has_shape(features, targets))
            && self.familiarity.has_shape(features)
    }
}
