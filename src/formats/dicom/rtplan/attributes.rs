//! Reads text and sequences from a plan, within limits that a hostile file cannot exceed.

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use crate::domain::plan::Declined;
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;

/// Longer than any text attribute that we copy. Keeps a hostile value out of records and reports.
const MAX_TEXT_BYTES: usize = 1024;
/// The legal length of a code string (CS).
const MAX_CODE_CHARS: usize = 16;

/// The character set that the plan's top-level data set declares.
pub fn declared_charset(top: &Item) -> Charset {
    Charset::declared(&top.code(tags::SPECIFIC_CHARACTER_SET))
}

/// Empty if the attribute is absent, and U+FFFD if it is far too long.
pub fn text(item: &Item, tag: Tag, charset: Charset) -> String {
    let bytes = item.bytes(tag);
    if bytes.len() > MAX_TEXT_BYTES {
        return char::REPLACEMENT_CHARACTER.into();
    }
    charset.decode(bytes)
}

/// A code string that is safe to repeat in a message: no control characters, and of legal length.
pub fn printable(code: &str) -> String {
    code.chars()
        .filter(|letter| !letter.is_control())
        .take(MAX_CODE_CHARS)
        .collect()
}

/// The first item of a sequence, or an empty item if the sequence has none.
pub fn first_item<'a>(item: &Item<'a>, sequence: Tag) -> Result<Item<'a>, Declined> {
    match item.items(sequence).next() {
        Some(first) => first,
        None => Ok(Item::default()),
    }
}

/// How many items a sequence may have.
#[derive(Clone, Copy)]
pub struct Limit {
    /// What is counted, in the words of the message that declines the plan.
    pub what: &'static str,
    pub most: usize,
}

impl Limit {
    pub fn exceeded(self) -> Declined {
        Declined::OverLimit {
            what: self.what,
            limit: self.most,
        }
    }
}

/// The items of a sequence. Reading stops with an error as soon as there are too many.
pub fn items_up_to<'a>(
    item: &Item<'a>,
    sequence: Tag,
    limit: Limit,
) -> Result<Vec<Item<'a>>, Declined> {
    let items = item
        .items(sequence)
        .take(limit.most + 1)
        .collect::<Result<Vec<_>, _>>()?;
    if items.len() > limit.most {
        return Err(limit.exceeded());
    }
    Ok(items)
}
