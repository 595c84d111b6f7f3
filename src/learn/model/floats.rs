//! Weights, stored exactly and compactly as base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Floats(pub Vec<f32>);

impl From<Floats> for String {
    fn from(floats: Floats) -> Self {
        let bytes: Vec<u8> = floats
            .0
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        BASE64_STANDARD.encode(bytes)
    }
}

impl TryFrom<String> for Floats {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = BASE64_STANDARD
            .decode(text)
            .map_err(|error| error.to_string())?;
        let (words, rest) = bytes.as_chunks();
        let values: Vec<f32> = words.iter().map(|&word| f32::from_le_bytes(word)).collect();
        if rest.is_empty() && values.iter().all(|value| value.is_finite()) {
            Ok(Self(values))
        } else {
            Err("weights must be finite numbers".into())
        }
    }
}
