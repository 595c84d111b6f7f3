//! Sends and receives PDUs over TCP or TLS, each within a size limit and a time limit. dicom-ul
//! encodes and decodes them.

use std::sync::Arc;
use std::time::Duration;

use dicom_ul::pdu::{self, Pdu};
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector, TlsStream};

use crate::formats::dicom::reassembly::ProtocolError;
use crate::system::{platform, tls};

/// The limit applies to association requests too, and those can be over the usual 32 kB.
pub const MAX_PDU_BYTES: u32 = 256 << 10;
/// A PDU starts with its type, a reserved byte, and four bytes that give the length of the rest.
const PDU_HEADER_BYTES: usize = 6;
const READ_BYTES: usize = 64 << 10;

/// For a TLS handshake, an association request, or its answer.
pub const OPENING_TIMEOUT: Duration = Duration::from_secs(10);
const PARTING_TIMEOUT: Duration = Duration::from_secs(1);

/// Why a connection cannot go on. In the messages, "it" is the peer.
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
    /// Bytes that have come, but are not yet handed out as a PDU.
    buffer: Vec<u8>,
    /// How long one call to send or to receive may take.
    pub pdu_timeout: Duration,
}

impl Link {
    fn over(socket: impl Socket + 'static) -> Self {
        let _ = socket.tcp().set_nodelay(true);
        Self {
            socket: Box::new(socket),
            buffer: Vec::new(),
            pdu_timeout: OPENING_TIMEOUT,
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

        let name = server_name(address)?;
        let socket = tls.connect(name, socket).await.map_err(with_advice)?;
        Ok(Self::over(TlsStream::from(socket)))
    }

    /// The next PDU. This is safe to cancel: what has been read stays in the buffer.
    pub async fn receive(&mut self) -> Result<Pdu, Fault> {
        match timeout(self.pdu_timeout, self.read_until_whole_pdu()).await {
            Ok(received) => received,
            Err(_) => Err(Fault::Silent),
        }
    }

    async fn read_until_whole_pdu(&mut self) -> Result<Pdu, Fault> {
        loop {
            if let Some(pdu) = self.take_buffered_pdu()? {
                return Ok(pdu);
            }

            self.buffer.reserve(READ_BYTES);
            platform::acknowledge_at_once(self.socket.tcp());
            let read = self.socket.read_buf(&mut self.buffer).await;
            if read.map_err(with_advice)? == 0 {
                return Err(Fault::Closed);
            }
        }
    }

    /// None if the buffer does not hold a whole PDU yet.
    fn take_buffered_pdu(&mut self) -> Result<Option<Pdu>, Fault> {
        let Some(&[pdu_type, _, length @ ..]) = self.buffer.first_chunk::<PDU_HEADER_BYTES>()
        else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(length);
        if length > MAX_PDU_BYTES {
            return Err(Fault::Unreadable);
        }
        let pdu_bytes = PDU_HEADER_BYTES + length as usize;
        let Some(bytes) = self.buffer.get(..pdu_bytes) else {
            return Ok(None);
        };

        let mended = without_refused_contexts(pdu_type, bytes);
        let strict = true;
        let decoded = pdu::read_pdu(mended.as_deref().unwrap_or(bytes), MAX_PDU_BYTES, strict);
        self.buffer.drain(..pdu_bytes);
        match decoded {
            Ok(Some(pdu)) => Ok(Some(pdu)),
            Ok(None) | Err(_) => Err(Fault::Unreadable),
        }
    }

    pub async fn send(&mut self, pdus: impl IntoIterator<Item = Pdu>) -> Result<(), Fault> {
        let mut bytes = Vec::new();
        for pdu in pdus {
            pdu::write_pdu(&mut bytes, &pdu).map_err(|_| Fault::Unwritable)?;
        }

        let writing = async {
            self.socket.write_all(&bytes).await?;
            self.socket.flush().await
        };
        match timeout(self.pdu_timeout, writing).await {
            Ok(written) => written.map_err(Fault::Network),
            Err(_) => Err(Fault::Silent),
        }
    }

    /// Sends the last PDU and waits for the peer to close (PS3.8, Sta13). If we closed with input
    /// unread, the peer would get a reset instead of that PDU.
    pub async fn part_with(&mut self, pdu: Pdu) {
        let parting = async {
            self.send([pdu]).await?;
            self.socket.shutdown().await?;
            tokio::io::copy(&mut self.socket, &mut tokio::io::sink()).await?;
            Ok::<(), Fault>(())
        };
        let _ = timeout(PARTING_TIMEOUT, parting).await;
    }
}

/// The name that the peer's certificate must bear: its address without the port, and without the
/// brackets of IPv6.
fn server_name(address: &str) -> std::io::Result<ServerName<'static>> {
    let host = address
        .rsplit_once(':')
        .map_or(address, |(host, _port)| host);
    let host = host.trim_matches(['[', ']']);
    ServerName::try_from(host.to_string()).map_err(std::io::Error::other)
}

/// Replaces a TLS error with advice on the settings. Reads need this too: under TLS 1.3, the peer's
/// refusal of our certificate comes only with the first read.
fn with_advice(error: std::io::Error) -> std::io::Error {
    match tls::advice(&error, "tls_ca_file") {
        Some(advice) => std::io::Error::other(advice),
        None => error,
    }
}

/// An A-ASSOCIATE-AC without its refused presentation contexts. None for any other PDU, and for one
/// that is cut off.
///
/// A refused context's transfer syntax is not significant (PS3.8 9.3.3.2). Some peers omit it, and
/// then dicom-ul cannot read the PDU.
fn without_refused_contexts(pdu_type: u8, pdu: &[u8]) -> Option<Vec<u8>> {
    const ASSOCIATE_AC: u8 = 2;
    const BYTES_BEFORE_ITEMS: usize = 74;
    const ITEM_HEADER_BYTES: usize = 4;

    if pdu_type != ASSOCIATE_AC {
        return None;
    }
    let (before_items, mut items) = pdu.split_at_checked(BYTES_BEFORE_ITEMS)?;

    let mut kept = before_items.to_vec();
    while let [_item_type, _reserved, high, low, ..] = *items {
        let item_bytes = ITEM_HEADER_BYTES + usize::from(u16::from_be_bytes([high, low]));
        let (item, rest) = items.split_at_checked(item_bytes)?;
        if !is_refused_context(item) {
            kept.extend(item);
        }
        items = rest;
    }

    let length = (kept.len() - PDU_HEADER_BYTES) as u32;
    kept[2..PDU_HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
    Some(kept)
}

fn is_refused_context(item: &[u8]) -> bool {
    const CONTEXT_ITEM: u8 = 0x21;
    const ACCEPTANCE: u8 = 0;
    match *item {
        [CONTEXT_ITEM, _, _, _, _, _, result, ..] => result != ACCEPTANCE,
        _ => false,
    }
}
