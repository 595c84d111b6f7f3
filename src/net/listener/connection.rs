//! Serves one connection: accepts or refuses its association, then answers each request.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use dicom_ul::pdu::{
    AbortRQServiceProviderReason, AbortRQSource, AssociationRJ, AssociationRJResult,
    AssociationRJServiceProviderPresentationReason, AssociationRJSource, AssociationRQ,
    PDataValueType, Pdu,
};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, timeout_at};
use tracing::{error, info, warn};

use super::host::{Host, NotSaved, Origin};
use super::room::{Room, Slots};
use crate::formats::dicom::dimse::{C_CANCEL, C_ECHO, C_STORE, RESPONSE, Status};
use crate::formats::dicom::file::MAX_OBJECT_BYTES;
use crate::formats::dicom::reassembly::{Assembler, Message, Payload};
use crate::net::fragments::{fragment, pdus};
use crate::net::link::{Fault, Link};
use crate::net::negotiation::{self, Caller};
use crate::system::large_inputs;
use crate::system::open_files::ConnectionLimits;
use crate::system::stop::Stop;

/// One object may take this many idle timeouts in all, so that a sender who trickles bytes cannot
/// hold its memory for ever.
const TIMEOUTS_FOR_OBJECT: u32 = 5;

/// Completes when the listener gives up on a connection that has not yet sent its first PDU.
pub type Eviction = oneshot::Receiver<()>;

/// What all of a listener's connections share.
pub struct Shared<H> {
    pub tls: Option<Arc<rustls::ServerConfig>>,
    pub host: Arc<H>,
    pub stop: Stop,
    pub association_slots: Semaphore,
    pub room: Room,
}

pub async fn serve<H: Host>(
    socket: TcpStream,
    address: SocketAddr,
    mut eviction: Eviction,
    shared: Arc<Shared<H>>,
) {
    let handshake = tokio::select! {
        handshake = Link::accept(socket, shared.tls.clone()) => handshake,
        _ = &mut eviction => return,
    };
    let mut link = match handshake {
        Ok(link) => link,
        Err(fault) => {
            warn!("no TLS connection with {address}: {fault}");
            return;
        }
    };

    let first_pdu = tokio::select! {
        first_pdu = link.receive() => first_pdu,
        _ = eviction => return,
    };
    let last_pdu = match first_pdu {
        Ok(Pdu::AssociationRQ(request)) => associate(&mut link, address, &request, &shared).await,
        // Monitoring tools connect and leave.
        Err(Fault::Closed | Fault::Silent | Fault::Network(_)) => None,
        _ => {
            warn!(
                "closed a connection from {address}: \
                 it did not start with a DICOM association request"
            );
            Some(abort_for_fault())
        }
    };

    if let Some(last_pdu) = last_pdu {
        link.part_with(last_pdu).await;
    }
}

/// Refuses the association, or serves it to its end. Returns the last PDU to send, if any.
async fn associate<H: Host>(
    link: &mut Link,
    address: SocketAddr,
    request: &AssociationRQ,
    shared: &Shared<H>,
) -> Option<Pdu> {
    let door = shared.host.door();
    let calling = negotiation::unpadded(&request.calling_ae_title);

    let is_sender = door.admits_sender(calling, address.ip());
    let caller = if is_sender || door.admits_archive(calling, address.ip()).await {
        Caller::Known
    } else if door.has_sender_called(calling) {
        Caller::NewAddress
    } else {
        Caller::Unknown
    };
    let refusal = negotiation::refusal(request, address.ip(), &door.ae_title, caller);
    if let Some(refusal) = refusal {
        let advice = &refusal.advice;
        warn!("refused {calling:?} at {address}: {advice}");
        shared
            .host
            .note_refusal(calling, address, advice, refusal.is_unlisted);
        return Some(reject_for_good(refusal.reason));
    }
    shared.host.note_admission(calling, address);
    let Ok(slot) = shared.association_slots.try_acquire() else {
        let open = ConnectionLimits::of_this_process().associations;
        warn!("refused {calling:?} at {address} for now: {open} associations are open");
        return Some(reject_as_busy());
    };

    link.pdu_timeout = door.idle_timeout;
    let mut association = Association {
        link,
        shared,
        calling,
        is_sender,
        object_deadline: None,
        tally: Tally::default(),
    };
    let last_pdu = match association.run(request).await {
        Ok(Ending::Released) => Some(Pdu::ReleaseRP),
        Ok(Ending::AbortedByPeer) => None,
        Ok(Ending::NodeStopping) => Some(Pdu::AbortRQ {
            source: AbortRQSource::ServiceUser,
        }),
        Err(fault) => {
            warn!("aborted the association with {calling:?} at {address}: {fault}");
            Some(abort_for_fault())
        }
    };
    drop(slot);

    let Tally {
        kept,
        discarded,
        refused,
    } = association.tally;
    shared.host.note_end(kept);
    info!(
        kept,
        discarded, refused, "{} ended the association with {calling:?} at {address}", door.ae_title
    );
    last_pdu
}

/// An association that we have let in.
struct Association<'a, H> {
    link: &'a mut Link,
    shared: &'a Shared<H>,
    /// The sender's AE title.
    calling: &'a str,
    /// Otherwise it is only an archive.
    is_sender: bool,
    /// When the message that is now coming in must be complete.
    object_deadline: Option<Instant>,
    tally: Tally,
}

/// What became of an association's requests, for the log.
#[derive(Default)]
struct Tally {
    kept: usize,
    discarded: usize,
    refused: usize,
}

enum Ending {
    Released,
    AbortedByPeer,
    NodeStopping,
}

/// What we respond to a request.
struct Answer {
    status: Status,
    error_comment: &'static str,
}

const SUCCESS: Answer = Answer {
    status: Status::SUCCESS,
    error_comment: "",
};

impl<H: Host> Association<'_, H> {
    async fn run(&mut self, request: &AssociationRQ) -> Result<Ending, Fault> {
        let accepted = negotiation::accept(request);
        self.link
            .send([Pdu::AssociationAC(accepted.answer)])
            .await?;

        let mut assembler = Assembler::new(accepted.contexts, H::wants);
        let mut slots = Slots::default();
        loop {
            // A stop takes effect only between messages, so that an object in flight can finish.
            let pdu = if assembler.is_idle() {
                match self.shared.stop.unless_stopped(self.link.receive()).await {
                    Some(received) => received?,
                    None => return Ok(Ending::NodeStopping),
                }
            } else {
                let waiting_since = Instant::now();
                let room = &self.shared.room;
                room.make(&mut slots, assembler.held_bytes()).await;
                self.receive_within_message(waiting_since.elapsed()).await?
            };

            let values = match pdu {
                Pdu::PData { data } if !data.is_empty() => data,
                Pdu::ReleaseRQ if assembler.is_idle() => return Ok(Ending::Released),
                Pdu::AbortRQ { .. } => return Ok(Ending::AbortedByPeer),
                _ => return Err(Fault::OutOfTurn),
            };
            for value in &values {
                if let Some(message) = assembler.push(fragment(value))? {
                    self.object_deadline = None;
                    self.respond(message, accepted.peer_max_pdu_bytes).await?;
                    slots = Slots::default();
                }
            }
        }
    }

    /// The time that the sender has `waited` for us does not count against it.
    async fn receive_within_message(&mut self, waited: Duration) -> Result<Pdu, Fault> {
        let allowed = TIMEOUTS_FOR_OBJECT * self.link.pdu_timeout;
        let deadline = self.object_deadline.get_or_insert(Instant::now() + allowed);
        *deadline += waited;
        match timeout_at(*deadline, self.link.receive()).await {
            Ok(received) => received,
            Err(_) => Err(Fault::Slow),
        }
    }

    async fn respond(&mut self, message: Message, peer_max_pdu_bytes: u32) -> Result<(), Fault> {
        if message.command.field & RESPONSE != 0 {
            return Err(Fault::OutOfTurn);
        }
        if message.command.field == C_CANCEL {
            // It has no response, and there is nothing to cancel.
            return Ok(());
        }

        let command = message.command.clone();
        let context_id = message.context.id;
        let answer = match command.field {
            C_ECHO => SUCCESS,
            C_STORE => self.store(message).await,
            _ => self.refuse(
                Status::UNRECOGNISED_OPERATION,
                "Only C-STORE and C-ECHO are offered",
            ),
        };

        let response = command.response(answer.status, answer.error_comment);
        let bytes = response.to_bytes().map_err(|_| Fault::Unwritable)?;
        let pdus = pdus(
            context_id,
            PDataValueType::Command,
            &bytes,
            peer_max_pdu_bytes,
        );
        self.link.send(pdus).await
    }

    async fn store(&mut self, mut message: Message) -> Answer {
        let calling = self.calling;
        match std::mem::replace(&mut message.payload, Payload::None) {
            Payload::Kept(body) => match self.save(message, body).await {
                Ok(()) => {
                    self.tally.kept += 1;
                    SUCCESS
                }
                Err(NotSaved::NotAskedFor) => self.refuse_unasked(),
                Err(NotSaved::Failed(problem)) => {
                    error!("refused an object from {calling:?}: {problem}");
                    let comment = "The object could not be saved; see the node's log";
                    self.refuse(Status::OUT_OF_RESOURCES, comment)
                }
            },
            Payload::Discarded if !self.is_sender => self.refuse_unasked(),
            Payload::Discarded => {
                self.tally.discarded += 1;
                SUCCESS
            }
            Payload::TooLarge => {
                warn!(
                    "refused a plan from {calling:?}: \
                     it is over the limit of {MAX_OBJECT_BYTES} bytes"
                );
                let comment = "The plan is over the size limit of 64 MiB";
                self.refuse(Status::OUT_OF_RESOURCES, comment)
            }
            Payload::None => self.refuse(Status::CANNOT_UNDERSTAND, "The request has no data set"),
        }
    }

    /// Returns once the host has made the object durable.
    async fn save(&self, message: Message, body: Vec<u8>) -> Result<(), NotSaved> {
        let host = self.shared.host.clone();
        let origin = Origin {
            ae_title: self.calling.into(),
            is_sender: self.is_sender,
            move_originator: message.command.move_originator.clone(),
        };
        let saving = move || {
            let _turn = large_inputs::take_turn_for(body.len());
            host.save(&message.envelope(&body), &origin)
        };
        match tokio::task::spawn_blocking(saving).await {
            Ok(saved) => saved,
            Err(_) => Err(NotSaved::Failed("saving it failed unexpectedly".into())),
        }
    }

    fn refuse_unasked(&mut self) -> Answer {
        warn!(
            "refused an object from the archive {:?}: it is no plan that we asked for. To have \
             its exports reported, add it under [[senders]] too",
            self.calling
        );
        self.refuse(
            Status::NOT_AUTHORISED,
            "This archive may send only the plans that were asked for",
        )
    }

    fn refuse(&mut self, status: Status, error_comment: &'static str) -> Answer {
        self.tally.refused += 1;
        Answer {
            status,
            error_comment,
        }
    }
}

fn reject_for_good(reason: AssociationRJSource) -> Pdu {
    Pdu::AssociationRJ(AssociationRJ {
        result: AssociationRJResult::Permanent,
        source: reason,
    })
}

fn reject_as_busy() -> Pdu {
    let reason = AssociationRJServiceProviderPresentationReason::LocalLimitExceeded;
    Pdu::AssociationRJ(AssociationRJ {
        result: AssociationRJResult::Transient,
        source: AssociationRJSource::ServiceProviderPresentation(reason),
    })
}

fn abort_for_fault() -> Pdu {
    Pdu::AbortRQ {
        source: AbortRQSource::ServiceProvider(AbortRQServiceProviderReason::ReasonNotSpecified),
    }
}
