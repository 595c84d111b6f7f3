//! The C-STORE and C-ECHO listener. It answers Success only after its host has saved the object.

use std::{collections::VecDeque, net::SocketAddr, sync::Arc, time::Duration};

use dicom_ul::pdu::{
    self, AbortRQServiceProviderReason, AbortRQSource, AssociationRJ, AssociationRJResult,
    AssociationRJServiceProviderPresentationReason, AssociationRJSource, PDataValueType, Pdu,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, oneshot},
    task::JoinSet,
    time::timeout,
};
use tracing::{error, info, warn};

use super::{MAX_PDU_BYTES, fragment, negotiation, pdus};
use crate::{
    dicom::{
        dimse::{C_ECHO, C_STORE, RESPONSE, Status},
        file::{Envelope, MAX_OBJECT_BYTES},
        reassembly::{Assembler, Message, Payload, ProtocolError},
    },
    platform,
    settings::{AeTitle, Sender},
    stop::Stop,
};

pub const MAX_ASSOCIATIONS: usize = 32;
/// Connections that have not yet said who they are. Past this, the oldest is closed, so silent ones keep nobody out.
pub const MAX_STRANGERS: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an object in flight may still take once the node is stopping.
const FINISHING_TIME: Duration = Duration::from_secs(10);

/// Read anew for each connection, so that changed settings apply at once.
pub struct Door {
    pub ae_title: AeTitle,
    pub senders: Vec<Sender>,
    pub idle_timeout: Duration,
}

pub trait Host: Send + Sync + 'static {
    fn door(&self) -> Door;
    /// Decides from an object's first bytes; the rest of an unwanted one is never held.
    fn wants(object: &Envelope) -> bool;
    /// Runs on a blocking thread, and returns once the object is durable.
    fn save(&self, object: &Envelope, sender: &str) -> Result<(), String>;
    fn note_refusal(&self, _calling: &str, _address: SocketAddr, _advice: &str) {}
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("the connection was closed")]
    Closed,
    #[error("it was silent for too long")]
    Silent,
    #[error("{0}")]
    Network(#[from] std::io::Error),
    #[error("it sent something that is not a valid PDU of at most {MAX_PDU_BYTES} bytes")]
    Unreadable,
    #[error("it sent a PDU out of turn")]
    OutOfTurn,
    #[error("{0}")]
    Protocol(#[from] ProtocolError),
    #[error("our answer could not be encoded")]
    Unwritable,
}

pub async fn serve<H: Host>(listener: TcpListener, tls: Option<Arc<rustls::ServerConfig>>, host: Arc<H>, stop: Stop) {
    let slots = Arc::new(Semaphore::new(MAX_ASSOCIATIONS));
    let mut strangers = VecDeque::<oneshot::Sender<()>>::new();
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.unless_stopped(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((socket, address)) => {
                let (patience, mut evicted) = oneshot::channel();
                strangers.retain(|stranger| !stranger.is_closed());
                strangers.drain(..(strangers.len() + 1).saturating_sub(MAX_STRANGERS));
                strangers.push_back(patience);
                let (tls, host, stop, slots) = (tls.clone(), host.clone(), stop.clone(), slots.clone());
                connections.spawn(async move {
                    let link = tokio::select! {
                        link = Link::open(socket, tls) => link,
                        _ = &mut evicted => return,
                    };
                    match link {
                        Ok(link) => Connection { link, address, host, stop }.run(evicted, slots).await,
                        Err(fault) => warn!("no TLS connection with {address}: {fault}"),
                    }
                });
            }
            Err(error) => {
                warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop((listener, strangers));
    let _ = timeout(FINISHING_TIME, async { while connections.join_next().await.is_some() {} }).await;
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send + Sync {
    fn tcp(&self) -> &TcpStream;
}

impl Socket for TcpStream {
    fn tcp(&self) -> &TcpStream {
        self
    }
}

impl Socket for tokio_rustls::server::TlsStream<TcpStream> {
    fn tcp(&self) -> &TcpStream {
        self.get_ref().0
    }
}

struct Link {
    socket: Box<dyn Socket>,
    buffer: Vec<u8>,
    patience: Duration,
}

impl Link {
    async fn open(socket: TcpStream, tls: Option<Arc<rustls::ServerConfig>>) -> Result<Self, Fault> {
        let _ = socket.set_nodelay(true);
        let socket: Box<dyn Socket> = match tls.map(tokio_rustls::TlsAcceptor::from) {
            Some(tls) => Box::new(timeout(REQUEST_TIMEOUT, tls.accept(socket)).await.map_err(|_| Fault::Silent)??),
            None => Box::new(socket),
        };
        Ok(Self { socket, buffer: Vec::new(), patience: REQUEST_TIMEOUT })
    }

    async fn receive(&mut self) -> Result<Pdu, Fault> {
        timeout(self.patience, async {
            loop {
                let mut unread = self.buffer.as_slice();
                if let Some(pdu) = pdu::read_pdu(&mut unread, MAX_PDU_BYTES, true).map_err(|_| Fault::Unreadable)? {
                    self.buffer.drain(..self.buffer.len() - unread.len());
                    return Ok(pdu);
                }
                self.buffer.reserve(32 << 10);
                platform::acknowledge_at_once(self.socket.tcp());
                if self.socket.read_buf(&mut self.buffer).await? == 0 {
                    return Err(Fault::Closed);
                }
            }
        })
        .await
        .map_err(|_| Fault::Silent)?
    }

    async fn send(&mut self, pdus: impl IntoIterator<Item = Pdu>) -> Result<(), Fault> {
        let mut bytes = Vec::new();
        pdus.into_iter().try_for_each(|pdu| pdu::write_pdu(&mut bytes, &pdu)).map_err(|_| Fault::Unwritable)?;
        let written = async {
            self.socket.write_all(&bytes).await?;
            self.socket.flush().await
        };
        Ok(timeout(self.patience, written).await.map_err(|_| Fault::Silent)??)
    }

    /// The last PDU before closing; the peer may be gone already.
    async fn part_with(&mut self, pdu: Pdu) {
        self.patience = Duration::from_secs(1);
        let _ = self.send([pdu]).await;
    }
}

struct Connection<H> {
    link: Link,
    address: SocketAddr,
    host: Arc<H>,
    stop: Stop,
}

#[derive(Default)]
struct Tally {
    kept: usize,
    discarded: usize,
    refused: usize,
}

impl<H: Host> Connection<H> {
    async fn run(mut self, evicted: oneshot::Receiver<()>, slots: Arc<Semaphore>) {
        let first = tokio::select! {
            first = self.link.receive() => first,
            _ = evicted => return,
        };
        let request = match first {
            Ok(Pdu::AssociationRQ(request)) => request,
            // Monitoring tools connect and leave.
            Err(Fault::Closed | Fault::Silent | Fault::Network(_)) => return,
            _ => {
                warn!("closed a connection from {}: it did not start with a DICOM association request", self.address);
                return self.link.part_with(abort()).await;
            }
        };
        let (door, calling) = (self.host.door(), negotiation::unpadded(&request.calling_ae_title));
        if let Some((reason, advice)) = negotiation::refusal(&request, self.address.ip(), &door.ae_title, &door.senders)
        {
            warn!("refused {calling:?} at {}: {advice}", self.address);
            self.host.note_refusal(calling, self.address, &advice);
            return self
                .link
                .part_with(reject(AssociationRJResult::Permanent, AssociationRJSource::ServiceUser(reason)))
                .await;
        }
        let Ok(_slot) = slots.try_acquire() else {
            warn!("refused {calling:?} at {} for now: {MAX_ASSOCIATIONS} associations are open", self.address);
            let source = AssociationRJSource::ServiceProviderPresentation(
                AssociationRJServiceProviderPresentationReason::LocalLimitExceeded,
            );
            return self.link.part_with(reject(AssociationRJResult::Transient, source)).await;
        };
        self.link.patience = door.idle_timeout;
        let mut tally = Tally::default();
        if let Err(fault) = self.converse(negotiation::accept(&request), calling, &mut tally).await {
            warn!("aborted the association with {calling:?} at {}: {fault}", self.address);
            self.link.part_with(abort()).await;
        }
        let Tally { kept, discarded, refused } = tally;
        info!(kept, discarded, refused, "{} ended the association with {calling:?} at {}", door.ae_title, self.address);
    }

    async fn converse(
        &mut self,
        accepted: negotiation::Accepted,
        calling: &str,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        self.link.send([Pdu::AssociationAC(accepted.answer)]).await?;
        let mut assembler = Assembler::new(accepted.contexts, H::wants);
        loop {
            let next = if assembler.is_idle() {
                self.stop.unless_stopped(self.link.receive()).await
            } else {
                Some(self.link.receive().await)
            };
            let values = match next.transpose()? {
                Some(Pdu::PData { data }) => data,
                Some(Pdu::ReleaseRQ) => return self.link.send([Pdu::ReleaseRP]).await,
                Some(Pdu::AbortRQ { .. }) => return Ok(()),
                Some(_) => return Err(Fault::OutOfTurn),
                None => return self.link.send([Pdu::AbortRQ { source: AbortRQSource::ServiceUser }]).await,
            };
            for value in &values {
                let Some(message) = assembler.push(fragment(value))? else { continue };
                if message.command.field & RESPONSE != 0 {
                    return Err(Fault::OutOfTurn);
                }
                let (command, context_id) = (message.command.clone(), message.context.id);
                let (status, comment) = self.answer(message, calling, tally).await;
                let response = command.response(status, comment).to_bytes().map_err(|_| Fault::Unwritable)?;
                self.link.send(pdus(context_id, PDataValueType::Command, &response, accepted.peer_max_pdu)).await?;
            }
        }
    }

    async fn answer(&self, mut message: Message, calling: &str, tally: &mut Tally) -> (Status, &'static str) {
        let refusal = match (message.command.field, std::mem::replace(&mut message.payload, Payload::None)) {
            (C_ECHO, _) => return (Status::SUCCESS, ""),
            (C_STORE, Payload::Discarded) => {
                tally.discarded += 1;
                return (Status::SUCCESS, "");
            }
            (C_STORE, Payload::Kept(body)) => {
                let (host, sender) = (self.host.clone(), calling.to_string());
                let saved = tokio::task::spawn_blocking(move || host.save(&message.envelope(&body), &sender)).await;
                let Err(problem) = saved.unwrap_or(Err("saving it failed unexpectedly".into())) else {
                    tally.kept += 1;
                    return (Status::SUCCESS, "");
                };
                error!("refused an object from {calling:?}: {problem}");
                (Status::OUT_OF_RESOURCES, "The object could not be saved; see the node's log")
            }
            (C_STORE, Payload::TooLarge) => {
                warn!("refused a plan from {calling:?}: it is over the limit of {MAX_OBJECT_BYTES} bytes");
                (Status::OUT_OF_RESOURCES, "The plan is over the size limit of 64 MiB")
            }
            (C_STORE, Payload::None) => (Status::CANNOT_UNDERSTAND, "The request has no data set"),
            _ => (Status::UNRECOGNISED_OPERATION, "Only C-STORE and C-ECHO are offered"),
        };
        tally.refused += 1;
        refusal
    }
}

fn reject(result: AssociationRJResult, source: AssociationRJSource) -> Pdu {
    Pdu::AssociationRJ(AssociationRJ { result, source })
}

fn abort() -> Pdu {
    Pdu::AbortRQ { source: AbortRQSource::ServiceProvider(AbortRQServiceProviderReason::ReasonNotSpecified) }
}
