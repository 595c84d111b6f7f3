//! PDUs over TCP or TLS, coded by dicom-ul, each within a size limit and a time limit.

use std::sync::Arc;
use std::time::Duration;

use dicom_ul::pdu::{self, Pdu};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

use super::MAX_PDU_BYTES;
use crate::formats::dicom::reassembly::ProtocolError;
use crate::system::{platform, tls};

/// For a TLS handshake, an association request, or its answer.
pub const OPENING_TIMEOUT: Duration = Duration::from_secs(10);
const PARTING_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the connection was closed")]
    Closed,
    #[error("it was silent for too long")]
    Silent,
    #[error("it took too long over one object")]
    Slow,
    #[error("{0}")]
    Network(#[from] std::io::Error),
    #[error("it sent something that is not a valid PDU of at most {MAX_PDU_BYTES} bytes")]
    Unreadable,
    #[error("it sent a PDU out of turn")]
    OutOfTurn,
    #[error("{0}")]
    Protocol(#[from] ProtocolError),
    #[error("our own message could not be encoded")]
    Unwritable,
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send + Sync {
    fn tcp(&self) -> &TcpStream;
}

impl Socket for TcpStream {
    fn tcp(&self) -> &TcpStream {
        self
    }
}

impl Socket for TlsStream<TcpStream> {
    fn tcp(&self) -> &TcpStream {
        self.get_ref().0
    }
}

pub struct Link {
    socket: Box<dyn Socket>,
    buffer: Vec<u8>,
    /// For each PDU.
    pub patience: Duration,
}

impl Link {
    fn over(socket: impl Socket + 'static) -> Self {
        let _ = socket.tcp().set_nodelay(true);
        Self {
            socket: Box::new(socket),
            buffer: Vec::new(),
            patience: OPENING_TIMEOUT,
        }
    }

    pub async fn accept(
        socket: TcpStream,
        tls: Option<Arc<rustls::ServerConfig>>,
    ) -> Result<Self, Fault> {
        let Some(tls) = tls.map(TlsAcceptor::from) else {
            return Ok(Self::over(socket));
        };
        let socket = timeout(OPENING_TIMEOUT, tls.accept(socket))
            .await
            .map_err(|_| Fault::Silent)?
            .map_err(with_advice)?;
        Ok(Self::over(TlsStream::from(socket)))
    }

    /// The caller limits the time.
    pub async fn connect(
        address: &str,
        tls: Option<rustls::ClientConfig>,
    ) -> std::io::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        let Some(tls) = tls.map(Arc::new).map(TlsConnector::from) else {
            return Ok(Self::over(socket));
        };
        let host = address
            .rsplit_once(':')
            .map_or(address, |(host, _)| host)
            .trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_string()).map_err(std::io::Error::other)?;
        Ok(Self::over(TlsStream::from(
            tls.connect(name, socket).await.map_err(with_advice)?,
        )))
    }

    /// Cancelling it loses nothing.
    pub async fn receive(&mut self) -> Result<Pdu, Fault> {
        timeout(self.patience, async {
            loop {
                if let Some(header) = self.buffer.first_chunk::<6>() {
                    let [kind, _, length @ ..] = *header;
                    let length = u32::from_be_bytes(length);
                    if length > MAX_PDU_BYTES {
                        return Err(Fault::Unreadable);
                    } else if let Some(bytes) = self.buffer.get(..6 + length as usize) {
                        let (used, mended) = (bytes.len(), without_refused_contexts(kind, bytes));
                        let pdu =
                            pdu::read_pdu(mended.as_deref().unwrap_or(bytes), MAX_PDU_BYTES, true);
                        self.buffer.drain(..used);
                        return pdu.ok().flatten().ok_or(Fault::Unreadable);
                    }
                }
                self.buffer.reserve(64 << 10);
                platform::acknowledge_at_once(self.socket.tcp());
                if self
                    .socket
                    .read_buf(&mut self.buffer)
                    .await
                    .map_err(with_advice)?
                    == 0
                {
                    return Err(Fault::Closed);
                }
            }
        })
        .await
        .map_err(|_| Fault::Silent)?
    }

    pub async fn send(&mut self, pdus: impl IntoIterator<Item = Pdu>) -> Result<(), Fault> {
        let mut bytes = Vec::new();
        pdus.into_iter()
            .try_for_each(|pdu| pdu::write_pdu(&mut bytes, &pdu))
            .map_err(|_| Fault::Unwritable)?;
        let written = async {
            self.socket.write_all(&bytes).await?;
            self.socket.flush().await
        };
        Ok(timeout(self.patience, written)
            .await
            .map_err(|_| Fault::Silent)??)
    }

    /// Sends the last PDU and waits for the peer to close (PS3.8, Sta13): unread input would turn it into a reset.
    pub async fn part_with(&mut self, pdu: Pdu) {
        let parting = async {
            self.send([pdu]).await?;
            self.socket.shutdown().await?;
            Ok::<_, Fault>(tokio::io::copy(&mut self.socket, &mut tokio::io::sink()).await?)
        };
        let _ = timeout(PARTING_TIMEOUT, parting).await;
    }
}

/// Under TLS 1.3 the peer's refusal of our certificate comes only with the first read.
fn with_advice(error: std::io::Error) -> std::io::Error {
    match tls::advice(&error, "tls_ca_file") {
        Some(advice) => std::io::Error::other(advice),
        None => error,
    }
}

/// A refused context's transfer syntax is not significant (PS3.8 9.3.3.2), and some peers omit it, which dicom-ul
/// cannot read. None if this is no A-ASSOCIATE-AC.
fn without_refused_contexts(kind: u8, pdu: &[u8]) -> Option<Vec<u8>> {
    const ASSOCIATE_AC: u8 = 2;
    const FIXED_BYTES: usize = 74;
    const CONTEXT_ITEM: u8 = 0x21;
    let (fixed, mut items) = pdu
        .split_at_checked(FIXED_BYTES)
        .filter(|_| kind == ASSOCIATE_AC)?;
    let mut kept = fixed.to_vec();
    while let [_, _, high, low, ..] = *items {
        let (item, rest) =
            items.split_at_checked(4 + usize::from(u16::from_be_bytes([high, low])))?;
        if !matches!(item, [CONTEXT_ITEM, _, _, _, _, _, 1..=u8::MAX, ..]) {
            kept.extend(item);
        }
        items = rest;
    }
    let length = kept.len() as u32 - 6;
    kept[2..6].copy_from_slice(&length.to_be_bytes());
    Some(kept)
}
