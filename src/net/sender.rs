//! Sends requests over one association: C-ECHO and C-STORE, and those of `query`.

use std::collections::VecDeque;
use std::time::Duration;

use dicom_dictionary_std::uids;
use dicom_ul::pdu::{AssociationAC, PDataValueType, Pdu};
use tokio::time::timeout;

use super::fragments::{fragment, pdus};
use super::link::{Fault, Link, OPENING_TIMEOUT};
use super::negotiation::{self, Offer};
use crate::formats::dicom::dimse::{C_ECHO, C_STORE, Command, RESPONSE, Status};
use crate::formats::dicom::reassembly::{Assembler, Context, Message, Payload};
use crate::system::settings::{AeTitle, Peer};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum ScuError {
    #[error("it accepts none of the SOP classes that we offered")]
    NothingAccepted,
    #[error("{0}")]
    Network(String),
}

impl From<Fault> for ScuError {
    fn from(fault: Fault) -> Self {
        network(format!("the connection failed: {fault}"))
    }
}

pub(super) fn network(problem: impl ToString) -> ScuError {
    ScuError::Network(problem.to_string())
}

pub struct Association {
    link: Link,
    contexts: Vec<Context>,
    peer_max_pdu_bytes: u32,
    last_message_id: u16,
    assembler: Assembler,
    /// Responses that have come and are not yet handed out, since one PDU may hold several.
    unread: VecDeque<Message>,
}

/// One of the peer's responses to the last request.
pub(super) struct Response {
    pub status: Status,
    pub command: Command,
    /// Empty if it has none.
    pub data_set: Vec<u8>,
}

/// The peer's response to a request.
pub struct Receipt {
    pub status: Status,
    pub comment: String,
}

impl Association {
    /// Connects, and offers each SOP class with its transfer syntaxes.
    pub async fn open(
        our_title: &AeTitle,
        peer: &Peer,
        offers: &[Offer<'_>],
    ) -> Result<Self, ScuError> {
        let mut link = connect(peer).await?;
        let request = negotiation::request(our_title, &peer.ae_title, offers);
        link.send([Pdu::AssociationRQ(request.clone())]).await?;
        let answer = receive_acceptance(&mut link).await?;

        link.pdu_timeout = RESPONSE_TIMEOUT;
        let contexts = negotiation::agreed(&request, &answer);
        let association = Self {
            link,
            assembler: Assembler::new(contexts.clone(), |_| true),
            unread: VecDeque::new(),
            contexts,
            peer_max_pdu_bytes: negotiation::max_pdu_bytes(&answer.user_variables),
            last_message_id: 0,
        };
        if association.contexts.is_empty() {
            association.release().await;
            return Err(ScuError::NothingAccepted);
        }
        Ok(association)
    }

    /// The transfer syntax in which the peer takes this class, if it does.
    pub fn syntax_for(&self, sop_class_uid: &str) -> Option<&str> {
        self.context_for(sop_class_uid)
            .ok()
            .map(|context| context.transfer_syntax.as_str())
    }

    fn context_for(&self, sop_class_uid: &str) -> Result<&Context, ScuError> {
        self.contexts
            .iter()
            .find(|context| context.abstract_syntax == sop_class_uid)
            .ok_or(ScuError::NothingAccepted)
    }

    pub async fn echo(&mut self) -> Result<Receipt, ScuError> {
        let command = Command {
            field: C_ECHO,
            sop_class_uid: uids::VERIFICATION.into(),
            ..Command::default()
        };
        self.request(command, &[]).await
    }

    /// `body` is in the syntax that [`Self::syntax_for`] names.
    pub async fn store(
        &mut self,
        sop_class_uid: &str,
        sop_instance_uid: &str,
        body: &[u8],
    ) -> Result<Receipt, ScuError> {
        let command = Command {
            field: C_STORE,
            sop_class_uid: sop_class_uid.into(),
            sop_instance_uid: sop_instance_uid.into(),
            has_data_set: true,
            ..Command::default()
        };
        self.request(command, body).await
    }

    async fn request(&mut self, command: Command, body: &[u8]) -> Result<Receipt, ScuError> {
        let field = command.field;
        let exchange = async {
            self.send_request(command, body).await?;
            self.next_response(field).await
        };
        let Ok(response) = timeout(RESPONSE_TIMEOUT, exchange).await else {
            let seconds = RESPONSE_TIMEOUT.as_secs();
            return Err(network(format!("no response within {seconds} s")));
        };
        let response = response?;
        Ok(Receipt {
            status: response.status,
            comment: response.command.error_comment,
        })
    }

    /// How long the peer may stay silent from now on.
    pub(super) fn set_timeout(&mut self, timeout: Duration) {
        self.link.pdu_timeout = timeout;
    }

    pub(super) async fn send_request(
        &mut self,
        mut command: Command,
        body: &[u8],
    ) -> Result<(), ScuError> {
        self.last_message_id = self.last_message_id.wrapping_add(1);
        command.message_id = self.last_message_id;

        let context_id = self.context_for(&command.sop_class_uid)?.id;
        let command_bytes = command.to_bytes().map_err(network)?;
        self.send(context_id, PDataValueType::Command, &command_bytes)
            .await?;
        if command.has_data_set {
            self.send(context_id, PDataValueType::Data, body).await?;
        }
        Ok(())
    }

    /// `field` says which command the last request was.
    pub(super) async fn next_response(&mut self, field: u16) -> Result<Response, ScuError> {
        let Message {
            command, payload, ..
        } = self.next_message().await?;
        let answers_ours =
            command.field == field | RESPONSE && command.message_id == self.last_message_id;
        let Some(status) = command.status.filter(|_| answers_ours) else {
            return Err(network("its response is not to our request"));
        };
        let data_set = match payload {
            Payload::Kept(bytes) => bytes,
            Payload::None | Payload::Discarded | Payload::TooLarge => Vec::new(),
        };
        Ok(Response {
            status,
            command,
            data_set,
        })
    }

    async fn send(
        &mut self,
        context_id: u8,
        value_type: PDataValueType,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        for pdu in pdus(context_id, value_type, bytes, self.peer_max_pdu_bytes) {
            self.link.send([pdu]).await?;
        }
        Ok(())
    }

    async fn next_message(&mut self) -> Result<Message, ScuError> {
        loop {
            if let Some(message) = self.unread.pop_front() {
                return Ok(message);
            }
            let Pdu::PData { data } = self.link.receive().await? else {
                return Err(network("it ended the association without a response"));
            };
            for value in &data {
                let message = self.assembler.push(fragment(value)).map_err(network)?;
                self.unread.extend(message);
            }
        }
    }

    /// Everything has been answered by now, so a failed release loses nothing.
    pub async fn release(mut self) {
        self.link.pdu_timeout = RELEASE_TIMEOUT;
        if self.link.send([Pdu::ReleaseRQ]).await.is_ok() {
            let _ = self.link.receive().await;
        }
    }
}

async fn connect(peer: &Peer) -> Result<Link, ScuError> {
    let tls = match &peer.tls {
        Some(files) => Some(files.for_sending().map_err(network)?),
        None => None,
    };
    match timeout(OPENING_TIMEOUT, Link::connect(peer.address.as_str(), tls)).await {
        Ok(Ok(link)) => Ok(link),
        Ok(Err(error)) => Err(network(format!("cannot connect: {error}"))),
        Err(_) => {
            let seconds = OPENING_TIMEOUT.as_secs();
            Err(network(format!("no answer within {seconds} s")))
        }
    }
}

async fn receive_acceptance(link: &mut Link) -> Result<AssociationAC, ScuError> {
    let why = match link.receive().await {
        Ok(Pdu::AssociationAC(answer)) => return Ok(answer),
        Ok(Pdu::AssociationRJ(refusal)) => {
            let problem = format!("it refused the association: {}", refusal.source);
            return Err(network(problem));
        }
        Ok(_) => "it aborted, or does not speak DICOM".to_string(),
        Err(fault) => fault.to_string(),
    };
    Err(network(format!(
        "no association, since {why}; check its port, its list of senders, and TLS on both sides"
    )))
}
