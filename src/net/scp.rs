//! The C-STORE and C-ECHO listener. It answers Success only after its host has saved the object.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use dicom_ul::pdu::{
    AbortRQServiceProviderReason, AbortRQSource, AssociationRJ, AssociationRJResult,
    AssociationRJServiceProviderPresentationReason, AssociationRJSource, PDataValueType, Pdu,
};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{error, info, warn};

use super::link::{Fault, Link};
use super::{fragment, negotiation, pdus};
use crate::formats::dicom::dimse::{C_CANCEL, C_ECHO, C_STORE, RESPONSE, Status};
use crate::formats::dicom::file::{Envelope, MAX_OBJECT_BYTES};
use crate::formats::dicom::reassembly::{Assembler, Message, Payload};
use crate::system::settings::{AeTitle, Sender};
use crate::system::stop::Stop;

pub const MAX_ASSOCIATIONS: usize = 32;
/// Connections that have not yet said who they are. Past this, the oldest is closed, so silent ones keep nobody out.
pub const MAX_STRANGERS: usize = 256;
/// One object may take this many idle timeouts in all, so that a trickle cannot hold its memory for ever.
const TIMEOUTS_FOR_OBJECT: u32 = 5;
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

pub async fn serve<H: Host>(
    listener: TcpListener,
    tls: Option<Arc<rustls::ServerConfig>>,
    host: Arc<H>,
    stop: Stop,
) {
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
                let (tls, host, stop, slots) =
                    (tls.clone(), host.clone(), stop.clone(), slots.clone());
                connections.spawn(async move {
                    let link = tokio::select! {
                        link = Link::accept(socket, tls) => link,
                        _ = &mut evicted => return,
                    };
                    match link {
                        Ok(link) => {
                            Connection {
                                link,
                                address,
                                host,
                                stop,
                            }
                            .run(evicted, slots)
                            .await
                        }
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
    let _ = timeout(FINISHING_TIME, async {
        while connections.join_next().await.is_some() {}
    })
    .await;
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
                warn!(
                    "closed a connection from {}: it did not start with a DICOM association request",
                    self.address
                );
                return self.link.part_with(abort()).await;
            }
        };
        let (door, calling) = (
            self.host.door(),
            negotiation::unpadded(&request.calling_ae_title),
        );
        if let Some((reason, advice)) =
            negotiation::refusal(&request, self.address.ip(), &door.ae_title, &door.senders)
        {
            warn!("refused {calling:?} at {}: {advice}", self.address);
            self.host.note_refusal(calling, self.address, &advice);
            return self
                .link
                .part_with(reject(AssociationRJResult::Permanent, reason))
                .await;
        }
        let Ok(slot) = slots.try_acquire() else {
            warn!(
                "refused {calling:?} at {} for now: {MAX_ASSOCIATIONS} associations are open",
                self.address
            );
            let source = AssociationRJSource::ServiceProviderPresentation(
                AssociationRJServiceProviderPresentationReason::LocalLimitExceeded,
            );
            return self
                .link
                .part_with(reject(AssociationRJResult::Transient, source))
                .await;
        };
        self.link.patience = door.idle_timeout;
        let mut tally = Tally::default();
        let last = self
            .converse(negotiation::accept(&request), calling, &mut tally)
            .await
            .unwrap_or_else(|fault| {
                warn!(
                    "aborted the association with {calling:?} at {}: {fault}",
                    self.address
                );
                Some(abort())
            });
        drop(slot);
        let Tally {
            kept,
            discarded,
            refused,
        } = tally;
        info!(
            kept,
            discarded,
            refused,
            "{} ended the association with {calling:?} at {}",
            door.ae_title,
            self.address
        );
        if let Some(last) = last {
            self.link.part_with(last).await;
        }
    }

    /// Gives the PDU to part with.
    async fn converse(
        &mut self,
        accepted: negotiation::Accepted,
        calling: &str,
        tally: &mut Tally,
    ) -> Result<Option<Pdu>, Fault> {
        self.link
            .send([Pdu::AssociationAC(accepted.answer)])
            .await?;
        let mut assembler = Assembler::new(accepted.contexts, H::wants);
        let mut deadline = None;
        loop {
            let next = if assembler.is_idle() {
                self.stop.unless_stopped(self.link.receive()).await
            } else {
                let deadline = *deadline
                    .get_or_insert(Instant::now() + TIMEOUTS_FOR_OBJECT * self.link.patience);
                Some(
                    timeout_at(deadline, self.link.receive())
                        .await
                        .unwrap_or(Err(Fault::Slow)),
                )
            };
            let values = match next.transpose()? {
                Some(Pdu::PData { data }) if !data.is_empty() => data,
                Some(Pdu::ReleaseRQ) if assembler.is_idle() => return Ok(Some(Pdu::ReleaseRP)),
                Some(Pdu::AbortRQ { .. }) => return Ok(None),
                Some(_) => return Err(Fault::OutOfTurn),
                None => {
                    return Ok(Some(Pdu::AbortRQ {
                        source: AbortRQSource::ServiceUser,
                    }));
                }
            };
            for value in &values {
                let Some(message) = assembler.push(fragment(value))? else {
                    continue;
                };
                deadline = None;
                if message.command.field & RESPONSE != 0 {
                    return Err(Fault::OutOfTurn);
                } else if message.command.field == C_CANCEL {
                    // It has no response, and there is nothing to cancel.
                    continue;
                }
                let (command, context_id) = (message.command.clone(), message.context.id);
                let (status, comment) = self.answer(message, calling, tally).await;
                let response = command
                    .response(status, comment)
                    .to_bytes()
                    .map_err(|_| Fault::Unwritable)?;
                self.link
                    .send(pdus(
                        context_id,
                        PDataValueType::Command,
                        &response,
                        accepted.peer_max_pdu,
                    ))
                    .await?;
            }
        }
    }

    async fn answer(
        &self,
        mut message: Message,
        calling: &str,
        tally: &mut Tally,
    ) -> (Status, &'static str) {
        let refusal = match (
            message.command.field,
            std::mem::replace(&mut message.payload, Payload::None),
        ) {
            (C_ECHO, _) => return (Status::SUCCESS, ""),
            (C_STORE, Payload::Discarded) => {
                tally.discarded += 1;
                return (Status::SUCCESS, "");
            }
            (C_STORE, Payload::Kept(body)) => {
                let (host, sender) = (self.host.clone(), calling.to_string());
                let saved = tokio::task::spawn_blocking(move || {
                    host.save(&message.envelope(&body), &sender)
                })
                .await;
                let Err(problem) = saved.unwrap_or(Err("saving it failed unexpectedly".into()))
                else {
                    tally.kept += 1;
                    return (Status::SUCCESS, "");
                };
                error!("refused an object from {calling:?}: {problem}");
                (
                    Status::OUT_OF_RESOURCES,
                    "The object could not be saved; see the node's log",
                )
            }
            (C_STORE, Payload::TooLarge) => {
                warn!(
                    "refused a plan from {calling:?}: it is over the limit of {MAX_OBJECT_BYTES} bytes"
                );
                (
                    Status::OUT_OF_RESOURCES,
                    "The plan is over the size limit of 64 MiB",
                )
            }
            (C_STORE, Payload::None) => (Status::CANNOT_UNDERSTAND, "The request has no data set"),
            _ => (
                Status::UNRECOGNISED_OPERATION,
                "Only C-STORE and C-ECHO are offered",
            ),
        };
        tally.refused += 1;
        refusal
    }
}

fn reject(result: AssociationRJResult, source: AssociationRJSource) -> Pdu {
    Pdu::AssociationRJ(AssociationRJ { result, source })
}

fn abort() -> Pdu {
    Pdu::AbortRQ {
        source: AbortRQSource::ServiceProvider(AbortRQServiceProviderReason::ReasonNotSpecified),
    }
}
