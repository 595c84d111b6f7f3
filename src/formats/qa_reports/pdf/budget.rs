//! The limits on one file, and the ways to unpack and parse a stream within them.
//!
//! A real report uses less than a tenth of each. Images and embedded fonts are never unpacked.

use std::io::Read;

use flate2::read::ZlibDecoder;
use lopdf::content::{Content, Operation};
use lopdf::{DecompressError, Stream};

use crate::formats::qa_reports::error::ReportError;

pub const MAX_REPORT_BYTES: usize = 32 << 20;
pub const MAX_PAGES: usize = 200;
/// For one page, or for all of a file's objects. Parsed, they can take 200 times as much memory.
pub const MAX_PARSED_BYTES: usize = 1 << 20;
const MAX_WORK_BYTES: usize = 16 << 20;

/// What these steps count as, in bytes, since their cost does not show in their size.
const STREAM_COST: usize = 1 << 10;
const RARE_FILTER_COST: usize = 64 << 10;
const INLINE_IMAGE_COST: usize = 8 << 10;
pub const FONT_COST: usize = 16 << 10;
pub const OBJECT_COST: usize = 128;
pub const LETTER_COST: usize = 32;

pub const TOO_MUCH: ReportError = ReportError::OverLimit("text and drawings");
const CANNOT_UNPACK: ReportError = ReportError::Damaged("a part of it cannot be unpacked");

/// The work done so far. A stream counts each time that it is used.
#[derive(Default)]
pub struct Budget {
    spent_bytes: usize,
}

impl Budget {
    pub fn spend(&mut self, bytes: usize) -> Result<(), ReportError> {
        self.spent_bytes += bytes;
        if self.spent_bytes > MAX_WORK_BYTES {
            return Err(TOO_MUCH);
        }
        Ok(())
    }

    pub fn unpack(&mut self, stream: &Stream) -> Result<Vec<u8>, ReportError> {
        self.spend(STREAM_COST + stream.content.len())?;
        let filters = stream.filters().unwrap_or_default();
        let bytes = if filters.is_empty() || stream.content.is_empty() {
            stream.content.clone()
        } else if filters == [b"FlateDecode"] && !stream.dict.has(b"DecodeParms") {
            inflate(&stream.content)?
        } else {
            self.spend(RARE_FILTER_COST * filters.len())?;
            match stream.decompressed_content_with_limit(MAX_PARSED_BYTES) {
                Ok(bytes) => bytes,
                Err(lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. })) => {
                    return Err(TOO_MUCH);
                }
                Err(_) => return Err(CANNOT_UNPACK),
            }
        };
        if bytes.len() > MAX_PARSED_BYTES {
            return Err(TOO_MUCH);
        }
        self.spend(bytes.len())?;
        Ok(bytes)
    }
}

/// lopdf passes over a wrong checksum, and so could give us a digit that has changed.
fn inflate(packed: &[u8]) -> Result<Vec<u8>, ReportError> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(packed)
        .take(MAX_PARSED_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| CANNOT_UNPACK)?;
    Ok(bytes)
}

/// Calls `apply` with each operation of a page, a form or a font's map. Fails unless all is read.
pub fn for_each_operation(
    mut content: Vec<u8>,
    budget: &mut Budget,
    mut apply: impl FnMut(&Operation, &mut Budget) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    // lopdf stops without a word at what it cannot parse. It then never reaches this operator.
    const END: &str = "EndOfContent";
    content.extend(format!("\n{END}").bytes());

    for operation in Content::decode_iter(&content).map_while(Result::ok) {
        match operation.operator.as_str() {
            END => return Ok(()),
            "BI" => budget.spend(INLINE_IMAGE_COST)?,
            _ => apply(&operation, budget)?,
        }
    }
    Err(ReportError::Damaged("a part of it cannot be parsed"))
}
