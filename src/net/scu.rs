//! Sends C-ECHO and C-STORE over one association.

use std::time::Duration;

use dicom_dictionary_std::uids;
use dicom_ul::{
    association::{AsyncClientAssociation, ClientAssociationOptions, Error as UlError, client::AsyncTlsStream},
    pdu::{PDataValueType, Pdu},
};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use super::{MAX_PDU_BYTES, fragment, negotiation::unpadded, pdus};
use crate::{
    dicom::{
        dimse::{C_ECHO, C_STORE, Command, RESPONSE, Status},
        reassembly::{Assembler, Context},
    },
    platform,
    settings::{AeTitle, Peer},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ScuError {
    #[error("it accepts none of the SOP classes that we offered")]
    NothingAccepted,
    #[error("{0}")]
    Network(String),
}

impl From<UlError> for ScuError {
    fn from(error: UlError) -> Self {
        Self::Network(match error {
            UlError::NoAcceptedPresentationContexts { .. } => return Self::NothingAccepted,
            UlError::Rejected { association_rj, .. } => {
                format!("it refused the association: {}", association_rj.source)
            }
            UlError::Connect { source, .. } | UlError::ToAddress { source, .. } => format!("cannot connect: {source}"),
            // These would print the PDU, which may hold patient data.
            UlError::UnexpectedPdu { .. } | UlError::UnknownPdu { .. } => "it aborted, or does not speak DICOM".into(),
            other => format!("the connection failed: {:#}", anyhow::Error::from(other)),
        })
    }
}

fn network(problem: impl ToString) -> ScuError {
    ScuError::Network(problem.to_string())
}

enum Link {
    Plain(Box<AsyncClientAssociation<TcpStream>>),
    Tls(Box<AsyncClientAssociation<AsyncTlsStream>>),
}

/// dicom-ul's association has the type of its stream.
macro_rules! on_either {
    ($link:expr, |$association:ident| $call:expr) => {
        match $link {
            Link::Plain($association) => $call,
            Link::Tls($association) => $call,
        }
    };
}

impl Link {
    async fn open(options: ClientAssociationOptions<'_>, peer: &Peer) -> Result<Self, ScuError> {
        let address = peer.address.as_str();
        let Some(tls) = &peer.tls else { return Ok(Self::Plain(Box::new(options.establish_async(address).await?))) };
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        let options = options.tls_config(tls.for_sending().map_err(network)?).server_name(host);
        Ok(Self::Tls(Box::new(options.establish_tls_async(address).await?)))
    }

    fn tcp(&mut self) -> &TcpStream {
        match self {
            Self::Plain(association) => association.inner_stream(),
            Self::Tls(association) => association.inner_stream().get_ref().0,
        }
    }
}

pub struct Association {
    link: Link,
    contexts: Vec<Context>,
    last_message_id: u16,
}

pub struct Receipt {
    pub status: Status,
    pub comment: String,
}

impl Association {
    /// Offers each class with its transfer syntaxes.
    pub async fn open(own_title: &AeTitle, peer: &Peer, offers: &[(&str, &[&str])]) -> Result<Self, ScuError> {
        let options = ClientAssociationOptions::new()
            .calling_ae_title(own_title.as_str())
            .called_ae_title(peer.ae_title.as_str())
            .max_pdu_length(MAX_PDU_BYTES);
        let options = offers
            .iter()
            .fold(options, |options, (class, syntaxes)| options.with_presentation_context(*class, syntaxes.to_vec()));
        let opening = timeout(CONNECT_TIMEOUT, Link::open(options, peer));
        let mut link =
            opening.await.map_err(|_| network(format!("no answer within {} s", CONNECT_TIMEOUT.as_secs())))??;
        link.tcp().set_nodelay(true).map_err(network)?;
        let accepted = on_either!(&link, |link| link.presentation_contexts()).iter();
        let contexts = accepted.map(|context| Context {
            id: context.id,
            abstract_syntax: unpadded(&context.abstract_syntax).into(),
            transfer_syntax: unpadded(&context.transfer_syntax).into(),
        });
        let was_offered = |context: &Context| {
            offers.iter().any(|(class, syntaxes)| {
                *class == context.abstract_syntax && syntaxes.contains(&context.transfer_syntax.as_str())
            })
        };
        Ok(Self { contexts: contexts.filter(was_offered).collect(), link, last_message_id: 0 })
    }

    /// The transfer syntax in which the peer takes this class, if it does.
    pub fn syntax_for(&self, sop_class_uid: &str) -> Option<&str> {
        self.context_for(sop_class_uid).ok().map(|context| context.transfer_syntax.as_str())
    }

    fn context_for(&self, sop_class_uid: &str) -> Result<&Context, ScuError> {
        self.contexts.iter().find(|context| context.abstract_syntax == sop_class_uid).ok_or(ScuError::NothingAccepted)
    }

    pub async fn echo(&mut self) -> Result<Receipt, ScuError> {
        self.request(Command { field: C_ECHO, sop_class_uid: uids::VERIFICATION.into(), ..Command::default() }, &[])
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
        let response =
            exchange.await.map_err(|_| network(format!("no response within {} s", RESPONSE_TIMEOUT.as_secs())))??;
        let answers_ours = response.field == command.field | RESPONSE && response.message_id == command.message_id;
        let status = response.status.filter(|_| answers_ours).ok_or(network("its response is not to our request"))?;
        Ok(Receipt { status, comment: response.error_comment })
    }

    async fn exchange(&mut self, command: &Command, body: &[u8]) -> Result<Command, ScuError> {
        let (context_id, limit) = (
            self.context_for(&command.sop_class_uid)?.id,
            on_either!(&self.link, |link| link.acceptor_max_pdu_length()),
        );
        let command_bytes = command.to_bytes().map_err(network)?;
        let data = pdus(context_id, PDataValueType::Data, body, limit).filter(|_| command.has_data_set);
        for pdu in pdus(context_id, PDataValueType::Command, &command_bytes, limit).chain(data) {
            on_either!(&mut self.link, |link| link.send(&pdu).await)?;
        }
        // TLS holds back what the socket did not take at once.
        on_either!(&mut self.link, |link| link.inner_stream().flush().await).map_err(network)?;
        let mut assembler = Assembler::new(self.contexts.clone(), |_| false);
        loop {
            platform::acknowledge_at_once(self.link.tcp());
            let Pdu::PData { data } = on_either!(&mut self.link, |link| link.receive().await)? else {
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
    pub async fn release(self) {
        let _ = timeout(Duration::from_secs(2), async { on_either!(self.link, |link| link.release().await) }).await;
    }
}
