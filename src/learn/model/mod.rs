//! Trained models. A model is immutable, and named by the hash of its file.

mod aclr;
mod card;
mod familiarity;
mod floats;
mod forest;
mod head_start;
mod layers;
mod msvcgan;
mod predictor;
mod ridge;
mod samples;
mod scaler;

use serde::{Deserialize, Serialize};

use crate::domain::digest::{Digest, digest_id};
pub use card::*;
pub use familiarity::{Familiarity, Unfamiliar};
pub use forest::ForestDesign;
pub use head_start::{HeadStart, Method, OtherSites};
pub use predictor::{Design, Predictor, from_root, to_root};
pub use samples::{Row, Samples};

/// Format 2 added the scope's set-up traits, which an earlier version would pass over.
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
    /// Equal models give equal bytes, which burn's own records do not.
    pub fn to_bytes(&self) -> Result<Vec<u8>, ModelFileError> {
        let body = serde_json::to_vec(self)?;
        let header = serde_json::to_vec(&Header {
            psqa_model_format: FILE_FORMAT,
            checksum: Digest::of(&body),
        })?;
        Ok([header, body].join(&b'\n'))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelFileError> {
        let mut lines = bytes.splitn(2, |&byte| byte == b'\n');
        let (header, body) = (
            lines.next().unwrap_or_default(),
            lines.next().unwrap_or_default(),
        );
        let header: Header = serde_json::from_slice(header)?;
        if !(1..=FILE_FORMAT).contains(&header.psqa_model_format) {
            return Err(ModelFileError::Format(header.psqa_model_format));
        } else if header.checksum != Digest::of(body) {
            return Err(ModelFileError::Checksum);
        }
        let model: Self = serde_json::from_slice(body)?;
        let (features, targets) = (model.card.features.len(), model.card.targets.len());
        let fits = model.card.is_consistent()
            && model.predictor.has_shape(features, targets)
            && model
                .other_sites
                .as_ref()
                .is_none_or(|others| others.has_shape(features, targets))
            && model.familiarity.has_shape(features);
        if fits {
            Ok(model)
        } else {
            Err(ModelFileError::Inconsistent)
        }
    }
}
