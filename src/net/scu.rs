//! Sends C-ECHO and C-STORE over one association.

use std::time::Duration;

use dicom_dictionary_std::uids;
use dicom_ul::pdu::{PDataValueType, Pdu};
use tokio::time::timeout;

use super::link::{Fault, Link, OPENING_TIMEOUT};
use super::negotiation::{self, Offer};
use super::{fragment, pdus};
use crate::formats::dicom::dimse::{C_ECHO, C_STORE, Command, RESPONSE, Status};
use crate::formats::dicom::reassembly::{Assembler, Context};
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

fn network(problem: impl ToString) -> ScuError {
    ScuError::Network(problem.to_string())
}

pub struct Association {
    link: Link,
    contexts: Vec<Context>,
    peer_max_pdu: u32,
    last_message_id: u16,
}

pub struct Receipt {
    pub status: Status,
    pub comment: String,
}

impl Association {
    pub async fn open(
        own_title: &AeTitle,
        peer: &Peer,
        offers: &[Offer<'_>],
    ) -> Result<Self, ScuError> {
        let tls = peer
            .tls
            .as_ref()
            .map(|tls| tls.for_sending())
            .transpose()
            .map_err(network)?;
        let mut link = timeout(OPENING_TIMEOUT, Link::connect(peer.address.as_str(), tls))
            .await
            .map_err(|_| network(format!("no answer within {} s", OPENING_TIMEOUT.as_secs())))?
            .map_err(|error| network(format!("cannot connect: {error}")))?;
        let request = negotiation::request(own_title, &peer.ae_title, offers);
        link.send([Pdu::AssociationRQ(request.clone())]).await?;
        let no_association = |why: String| {
            network(format!(
                "no association, since {why}; check its port, its list of senders, and TLS on both sides"
            ))
        };
        let answer = match link
            .receive()
            .await
            .map_err(|fault| no_association(fault.to_string()))?
        {
            Pdu::AssociationAC(answer) => answer,
            Pdu::AssociationRJ(refusal) => {
                return Err(network(format!(
                    "it refused the association: {}",
                    refusal.source
                )));
            }
            _ => return Err(no_association("it aborted, or does not speak DICOM".into())),
        };
        link.patience = RESPONSE_TIMEOUT;
        let (contexts, peer_max_pdu) = (
            negotiation::agreed(&request, &answer),
            negotiation::max_pdu(&answer.user_variables),
        );
        let association = Self {
            link,
            contexts,
            peer_max_pdu,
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
        self.request(
            Command {
                field: C_ECHO,
                sop_class_uid: uids::VERIFICATION.into(),
                ..Command::default()
            },
            &[],
        )
        .await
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

    async fn request(&mut self, mut command: Command, body: &[u8]) -> Result<Receipt, ScuError> {
        self.last_message_id = self.last_message_id.wrapping_add(1);
        command.message_id = self.last_message_id;
        let exchange = timeout(RESPONSE_TIMEOUT, self.exchange(&command, body));
        let response = exchange.await.map_err(|_| {
            network(format!(
                "no response within {} s",
                RESPONSE_TIMEOUT.as_secs()
            ))
        })??;
        let answers_ours =
            response.field == command.field | RESPONSE && response.message_id == command.message_id;
        let status = response
            .status
            .filter(|_| answers_ours)
            .ok_or(network("its response is not to our request"))?;
        Ok(Receipt {
            status,
            comment: response.error_comment,
        })
    }

    async fn exchange(&mut self, command: &Command, body: &[u8]) -> Result<Command, ScuError> {
        let (context_id, limit) = (
            self.context_for(&command.sop_class_uid)?.id,
            self.peer_max_pdu,
        );
        let command_bytes = command.to_bytes().map_err(network)?;
        let data =
            pdus(context_id, PDataValueType::Data, body, limit).filter(|_| command.has_data_set);
        for pdu in pdus(context_id, PDataValueType::Command, &command_bytes, limit).chain(data) {
            self.link.send([pdu]).await?;
        }
        let mut assembler = Assembler::new(self.contexts.clone(), |_| false);
        loop {
            let Pdu::PData { data } = self.link.receive().await? else {
                return Err(network("it ended the association without a response"));
            };
            for value in &data {
                if let Some(message) = assembler.push(fragment(value)).map_err(network)? {
                    return Ok(message.command);
                }
            }
        }
    }

    /// Everything has been answered by now, so a failed release loses nothing.
    pub async fn release(mut self) {
        self.link.patience = RELEASE_TIMEOUT;
        if self.link.send([Pdu::ReleaseRQ]).await.is_ok() {
            let _ = self.link.receive().await;
        }
    }
}
