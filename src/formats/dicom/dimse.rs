//! The command sets of C-ECHO, C-STORE, C-FIND and C-MOVE (PS3.7 section 9.3), and their statuses.

use dicom_core::Tag;
use dicom_dictionary_std::{tags, uids};

use super::dataset::{Encoding, Item};
use super::object::{Attributes, EncodeError};

pub const C_STORE: u16 = 0x0001;
pub const C_FIND: u16 = 0x0020;
pub const C_MOVE: u16 = 0x0021;
pub const C_ECHO: u16 = 0x0030;
pub const C_CANCEL: u16 = 0x0FFF;
/// The bit that turns a request's command field into that of its response.
pub const RESPONSE: u16 = 0x8000;
const NO_DATA_SET: u16 = 0x0101;
const MEDIUM_PRIORITY: u16 = 0;
const LOW_PRIORITY: u16 = 2;
const MAX_TEXT_CHARS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status(pub u16);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_RESOURCES: Self = Self(0xA700);
    pub const CANNOT_UNDERSTAND: Self = Self(0xC000);
    pub const UNRECOGNISED_OPERATION: Self = Self(0x0211);
    pub const NOT_AUTHORISED: Self = Self(0x0124);
    pub const MOVE_DESTINATION_UNKNOWN: Self = Self(0xA801);
    const DUPLICATE: Self = Self(0x0111);

    /// After a warning (PS3.7 annex C) or "duplicate", the peer has the object too.
    pub fn is_stored(self) -> bool {
        self == Self::SUCCESS
            || self == Self::DUPLICATE
            || matches!(self.0, 0x0001 | 0x0107 | 0x0116 | 0xB000..=0xBFFF)
    }

    /// More responses to the same C-FIND or C-MOVE will follow.
    pub fn is_pending(self) -> bool {
        matches!(self.0, 0xFF00 | 0xFF01)
    }

    pub fn is_out_of_resources(self) -> bool {
        self.0 & 0xFF00 == Self::OUT_OF_RESOURCES.0
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "status 0x{:04X}", self.0)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    /// Which command it is, such as [`C_STORE`].
    pub field: u16,
    /// In a response, that of its request.
    pub message_id: u16,
    pub sop_class_uid: String,
    pub sop_instance_uid: String,
    pub has_data_set: bool,
    pub status: Option<Status>,
    pub error_comment: String,
    /// In a C-MOVE: the AE title to send the objects to.
    pub move_destination: String,
    /// In a C-STORE: the AE title whose C-MOVE brought it about. Archives may leave it out.
    pub move_originator: String,
    /// In a response to a C-MOVE: how many objects were stored, with or without a warning.
    pub objects_moved: Option<usize>,
}

impl Command {
    /// None if the bytes are damaged, or lack an attribute that every command has.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let item = Item::parse(bytes, Encoding::ImplicitLittle).ok()?;
        let message_id =
            word(&item, tags::MESSAGE_ID_BEING_RESPONDED_TO).or(word(&item, tags::MESSAGE_ID))?;
        Some(Self {
            field: word(&item, tags::COMMAND_FIELD)?,
            message_id,
            sop_class_uid: printable_text(&item, tags::AFFECTED_SOP_CLASS_UID),
            sop_instance_uid: printable_text(&item, tags::AFFECTED_SOP_INSTANCE_UID),
            has_data_set: word(&item, tags::COMMAND_DATA_SET_TYPE)? != NO_DATA_SET,
            status: word(&item, tags::STATUS).map(Status),
            error_comment: printable_text(&item, tags::ERROR_COMMENT),
            move_destination: printable_text(&item, tags::MOVE_DESTINATION),
            move_originator: printable_text(&item, tags::MOVE_ORIGINATOR_APPLICATION_ENTITY_TITLE),
            objects_moved: objects_moved(&item),
        })
    }

    pub fn response(&self, status: Status, error_comment: &str) -> Self {
        Self {
            field: self.field | RESPONSE,
            has_data_set: false,
            status: Some(status),
            error_comment: error_comment.into(),
            move_destination: String::new(),
            move_originator: String::new(),
            ..self.clone()
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, EncodeError> {
        let data_set_type = if self.has_data_set { 0 } else { NO_DATA_SET };
        let mut command = Attributes::default()
            .text_if_any(tags::AFFECTED_SOP_CLASS_UID, &self.sop_class_uid)
            .text_if_any(tags::AFFECTED_SOP_INSTANCE_UID, &self.sop_instance_uid)
            .text_if_any(tags::ERROR_COMMENT, &self.error_comment)
            .text_if_any(tags::MOVE_DESTINATION, &self.move_destination)
            .text_if_any(
                tags::MOVE_ORIGINATOR_APPLICATION_ENTITY_TITLE,
                &self.move_originator,
            )
            .value(tags::COMMAND_FIELD, self.field)
            .value(tags::COMMAND_DATA_SET_TYPE, data_set_type);
        command = match self.status {
            Some(status) => command
                .value(tags::MESSAGE_ID_BEING_RESPONDED_TO, self.message_id)
                .value(tags::STATUS, status.0),
            None if self.field == C_STORE => command
                .value(tags::MESSAGE_ID, self.message_id)
                .value(tags::PRIORITY, MEDIUM_PRIORITY),
            // The archive is the clinic's live system, and our history can wait.
            None if matches!(self.field, C_FIND | C_MOVE) => command
                .value(tags::MESSAGE_ID, self.message_id)
                .value(tags::PRIORITY, LOW_PRIORITY),
            None => command.value(tags::MESSAGE_ID, self.message_id),
        };

        // A command starts with its length, so it is encoded once to measure that.
        let length = command.to_data_set(uids::IMPLICIT_VR_LITTLE_ENDIAN)?.len() as u32;
        command
            .value(tags::COMMAND_GROUP_LENGTH, length)
            .to_data_set(uids::IMPLICIT_VR_LITTLE_ENDIAN)
    }
}

fn objects_moved(command: &Item) -> Option<usize> {
    let completed = word(command, tags::NUMBER_OF_COMPLETED_SUBOPERATIONS)?;
    let with_warning = word(command, tags::NUMBER_OF_WARNING_SUBOPERATIONS).unwrap_or(0);
    Some(usize::from(completed) + usize::from(with_warning))
}

/// An attribute of exactly two bytes.
fn word(command: &Item, tag: Tag) -> Option<u16> {
    let bytes = command.get(tag)?.value.try_into().ok()?;
    Some(u16::from_le_bytes(bytes))
}

/// Only printable ASCII is kept, and no more than [`MAX_TEXT_CHARS`] of it.
fn printable_text(command: &Item, tag: Tag) -> String {
    command
        .bytes(tag)
        .iter()
        .filter(|byte| (b' '..=b'~').contains(byte))
        .take(MAX_TEXT_CHARS)
        .map(|&byte| char::from(byte))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_and_duplicates_count_as_stored() {
        for code in [0, 0xB000, 0x0107, 0xB007, 0x0111] {
            assert!(Status(code).is_stored(), "{code:04X}");
        }
        for code in [0xA700, 0xA7FF, 0xA900, 0xC000, 0x0110] {
            assert!(!Status(code).is_stored(), "{code:04X}");
        }
    }

    #[test]
    fn out_of_resources_is_a_range_of_statuses() {
        assert!(Status(0xA7FF).is_out_of_resources());
        assert!(!Status(0xA900).is_out_of_resources());
    }
}
