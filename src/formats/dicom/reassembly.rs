//! Puts DIMSE messages together from fragments (PS3.8 annex E), within limits, holding only what is wanted.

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

#[derive(Debug, PartialEq)]
pub enum Payload {
    None,
    Kept(Vec<u8>),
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
    Command(u8, Vec<u8>),
    Data(Message),
}

impl Message {
    pub fn envelope<'a>(&self, body: &'a [u8]) -> Envelope<'a> {
        // If the context and the command disagree, the one that says "plan" is believed.
        let by_context =
            self.command.sop_class_uid.is_empty() || is_plan_class(&self.context.abstract_syntax);
        Envelope {
            sop_class_uid: if by_context {
                &self.context.abstract_syntax
            } else {
                &self.command.sop_class_uid
            }
            .clone(),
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
        let undecided = body.len() < HEAD_BYTES;
        body.extend_from_slice(fragment.bytes);
        let decide_now = undecided && (body.len() >= HEAD_BYTES || fragment.is_last);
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

    pub fn is_idle(&self) -> bool {
        matches!(self.state, State::Idle)
    }

    /// The message, if this fragment ends one.
    pub fn push(&mut self, fragment: Fragment) -> Result<Option<Message>, ProtocolError> {
        match std::mem::replace(&mut self.state, State::Idle) {
            State::Idle if fragment.is_command => self.push_command(Vec::new(), fragment),
            State::Command(id, bytes) if fragment.is_command && id == fragment.context_id => {
                self.push_command(bytes, fragment)
            }
            State::Data(mut message)
                if !fragment.is_command && message.context.id == fragment.context_id =>
            {
                message.append(&fragment, self.wanted);
                if fragment.is_last {
                    return Ok(Some(message));
                }
                self.state = State::Data(message);
                Ok(None)
            }
            State::Command(..) if fragment.is_command => {
                Err(ProtocolError::Context(fragment.context_id))
            }
            State::Data(_) if !fragment.is_command => {
                Err(ProtocolError::Context(fragment.context_id))
            }
            _ => Err(ProtocolError::Order),
        }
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
            self.state = State::Command(context.id, bytes);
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
        self.state = State::Data(Message {
            payload: Payload::Kept(Vec::new()),
            ..message
        });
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

    fn store(class: &str, body: &[u8], piece: usize) -> Payload {
        let command = Command {
            field: C_STORE,
            sop_class_uid: class.into(),
            has_data_set: true,
            ..Command::default()
        };
        let (mut assembler, mut message) = (assembler(class), None);
        for (is_command, bytes) in [
            (true, command.to_bytes().unwrap().as_slice()),
            (false, body),
        ] {
            for (index, chunk) in bytes.chunks(piece).enumerate() {
                message = assembler
                    .push(Fragment {
                        context_id: 1,
                        is_command,
                        is_last: (index + 1) * piece >= bytes.len(),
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
        for piece in [1, 2, 33, HEAD_BYTES, 100_000] {
            assert_eq!(
                store(uids::RT_PLAN_STORAGE, &body, piece),
                Payload::Kept(body.clone())
            );
            assert_eq!(
                store(uids::CT_IMAGE_STORAGE, &body, piece),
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
        assert_eq!(
            [push(1, false), push(3, true), push(1, true)],
            [
                Err(ProtocolError::Order),
                Err(ProtocolError::Context(3)),
                Err(ProtocolError::Command)
            ]
        );
    }
}
