//! Puts DIMSE messages together from their fragments (PS3.8 annex E).
//!
//! Memory stays bounded: commands and objects have size limits, and an unwanted object is dropped
//! as soon as its start shows what it is.

use super::dimse::Command;
use super::file::{Envelope, HEAD_BYTES, MAX_OBJECT_BYTES, is_plan_class};

const MAX_COMMAND_BYTES: usize = 16 << 10;

/// An accepted presentation context.
#[derive(Debug, Clone, PartialEq)]
pub struct Context {
    pub id: u8,
    pub abstract_syntax: String,
    pub transfer_syntax: String,
}

/// A piece of a command or of a data set.
pub struct Fragment<'a> {
    pub context_id: u8,
    pub is_command: bool,
    pub is_last: bool,
    pub bytes: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub struct Message {
    pub context: Context,
    pub command: Command,
    pub payload: Payload,
}

/// What became of a message's data set.
#[derive(Debug, PartialEq)]
pub enum Payload {
    /// The command has none.
    None,
    Kept(Vec<u8>),
    /// It was not [`Wanted`].
    Discarded,
    TooLarge,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ProtocolError {
    #[error(
        "it used presentation context {0}, which is not accepted or is not that of the message"
    )]
    Context(u8),
    #[error("it sent a command and data out of order")]
    Order,
    #[error("it sent a command that cannot be read")]
    Command,
}

/// Decides from an object's first [`HEAD_BYTES`] whether to hold the rest.
pub type Wanted = fn(&Envelope) -> bool;

pub struct Assembler {
    contexts: Vec<Context>,
    wanted: Wanted,
    state: State,
}

enum State {
    Idle,
    /// Part of a command has come.
    Command {
        context_id: u8,
        bytes: Vec<u8>,
    },
    /// The command is complete, and its data set is still coming.
    Data(Box<Message>),
}

impl Message {
    /// Labels `body` with this message's class, instance and transfer syntax.
    pub fn envelope<'a>(&self, body: &'a [u8]) -> Envelope<'a> {
        // If the context and the command disagree, the one that says "plan" is believed.
        let class_of_context = &self.context.abstract_syntax;
        let class_of_command = &self.command.sop_class_uid;
        let class = if class_of_command.is_empty() || is_plan_class(class_of_context) {
            class_of_context
        } else {
            class_of_command
        };
        Envelope {
            sop_class_uid: class.clone(),
            sop_instance_uid: self.command.sop_instance_uid.clone(),
            transfer_syntax: self.context.transfer_syntax.clone(),
            body,
        }
    }

    fn append(&mut self, fragment: &Fragment, wanted: Wanted) {
        let Payload::Kept(body) = &mut self.payload else {
            return;
        };
        let mut body = std::mem::take(body);
        if body.len() + fragment.bytes.len() > MAX_OBJECT_BYTES {
            self.payload = Payload::TooLarge;
            return;
        }

        // We ask only once whether the object is wanted: when its head, or all of it, has come.
        let was_undecided = body.len() < HEAD_BYTES;
        body.extend_from_slice(fragment.bytes);
        let decide_now = was_undecided && (body.len() >= HEAD_BYTES || fragment.is_last);
        self.payload = if decide_now && !wanted(&self.envelope(&body)) {
            Payload::Discarded
        } else {
            Payload::Kept(body)
        };
    }
}

impl Assembler {
    pub fn new(contexts: Vec<Context>, wanted: Wanted) -> Self {
        Self {
            contexts,
            wanted,
            state: State::Idle,
        }
    }

    /// Whether we are between two messages.
    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle)
    }

    /// How much of an unfinished object is in memory.
    pub fn held_bytes(&self) -> usize {
        if let State::Data(message) = &self.state
            && let Payload::Kept(body) = &message.payload
        {
            return body.len();
        }
        0
    }

    /// The message, if this fragment ends one.
    pub fn push(&mut self, fragment: Fragment) -> Result<Option<Message>, ProtocolError> {
        match std::mem::replace(&mut self.state, State::Idle) {
            State::Idle => {
                if !fragment.is_command {
                    return Err(ProtocolError::Order);
                }
                self.push_command(Vec::new(), fragment)
            }
            State::Command { context_id, bytes } => {
                if !fragment.is_command {
                    return Err(ProtocolError::Order);
                }
                if fragment.context_id != context_id {
                    return Err(ProtocolError::Context(fragment.context_id));
                }
                self.push_command(bytes, fragment)
            }
            State::Data(message) => {
                if fragment.is_command {
                    return Err(ProtocolError::Order);
                }
                if fragment.context_id != message.context.id {
                    return Err(ProtocolError::Context(fragment.context_id));
                }
                Ok(self.push_data(message, fragment))
            }
        }
    }

    fn push_data(&mut self, mut message: Box<Message>, fragment: Fragment) -> Option<Message> {
        message.append(&fragment, self.wanted);
        if fragment.is_last {
            return Some(*message);
        }
        self.state = State::Data(message);
        None
    }

    fn push_command(
        &mut self,
        mut bytes: Vec<u8>,
        fragment: Fragment,
    ) -> Result<Option<Message>, ProtocolError> {
        let context = self
            .contexts
            .iter()
            .find(|context| context.id == fragment.context_id)
            .ok_or(ProtocolError::Context(fragment.context_id))?;
        if bytes.len() + fragment.bytes.len() > MAX_COMMAND_BYTES {
            return Err(ProtocolError::Command);
        }

        bytes.extend_from_slice(fragment.bytes);
        if !fragment.is_last {
            self.state = State::Command {
                context_id: context.id,
                bytes,
            };
            return Ok(None);
        }

        let message = Message {
            context: context.clone(),
            command: Command::parse(&bytes).ok_or(ProtocolError::Command)?,
            payload: Payload::None,
        };
        if !message.command.has_data_set {
            return Ok(Some(message));
        }
        self.state = State::Data(Box::new(Message {
            payload: Payload::Kept(Vec::new()),
            ..message
        }));
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use dicom_dictionary_std::uids;

    use super::*;
    use crate::formats::dicom::dimse::C_STORE;

    fn assembler(class: &str) -> Assembler {
        let context = Context {
            id: 1,
            abstract_syntax: class.into(),
            transfer_syntax: uids::IMPLICIT_VR_LITTLE_ENDIAN.into(),
        };
        Assembler::new(vec![context], |envelope| envelope.may_hold_plan())
    }

    fn store(class: &str, body: &[u8], fragment_bytes: usize) -> Payload {
        let command = Command {
            field: C_STORE,
            sop_class_uid: class.into(),
            has_data_set: true,
            ..Command::default()
        };
        let mut assembler = assembler(class);
        let mut message = None;
        for (is_command, bytes) in [
            (true, command.to_bytes().unwrap().as_slice()),
            (false, body),
        ] {
            for (index, chunk) in bytes.chunks(fragment_bytes).enumerate() {
                message = assembler
                    .push(Fragment {
                        context_id: 1,
                        is_command,
                        is_last: (index + 1) * fragment_bytes >= bytes.len(),
                        bytes: chunk,
                    })
                    .unwrap();
            }
        }
        message.unwrap().payload
    }

    #[test]
    fn any_cut_into_fragments_gives_the_same_plan() {
        let body = vec![7; 40_000];
        for fragment_bytes in [1, 2, 33, HEAD_BYTES, 100_000] {
            assert_eq!(
                store(uids::RT_PLAN_STORAGE, &body, fragment_bytes),
                Payload::Kept(body.clone())
            );
            assert_eq!(
                store(uids::CT_IMAGE_STORAGE, &body, fragment_bytes),
                Payload::Discarded
            );
        }
    }

    #[test]
    fn a_plan_in_a_private_class_that_we_have_not_met_is_kept() {
        let body = b"\x08\0\x60\0\x06\0\0\0RTPLAN";
        assert_eq!(store("1.2.3.4", body, 5), Payload::Kept(body.to_vec()));
        assert_eq!(
            store("1.2.3.4", b"\x08\0\x60\0\x06\0\0\0RTDOSE", 5),
            Payload::Discarded
        );
        assert_eq!(
            store("1.2.3.4", b"unreadable", 5),
            Payload::Kept(b"unreadable".to_vec())
        );
        let without_modality = b"\x08\0\x16\0\x04\0\0\x001.23\x10\0\x20\0\x02\0\0\0ID";
        assert_eq!(store("1.23", without_modality, 5), Payload::Discarded);
    }

    #[test]
    fn only_plans_have_a_size_limit() {
        let body = vec![0; MAX_OBJECT_BYTES + 1];
        assert_eq!(
            store(uids::RT_PLAN_STORAGE, &body, 1 << 20),
            Payload::TooLarge
        );
        assert_eq!(
            store(uids::RT_DOSE_STORAGE, &body, 1 << 20),
            Payload::Discarded
        );
    }

    #[test]
    fn protocol_faults_are_named() {
        let push = |context_id, is_command| {
            assembler("1.2").push(Fragment {
                context_id,
                is_command,
                is_last: true,
                bytes: b"junk",
            })
        };
        let data = false;
        let command = true;
        assert_eq!(push(1, data), Err(ProtocolError::Order));
        assert_eq!(push(3, command), Err(ProtocolError::Context(3)));
        assert_eq!(push(1, command), Err(ProtocolError::Command));
    }
}
