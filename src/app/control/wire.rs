//! One line of JSON each way.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::app::base::{OpError, Refusal};
use crate::store;
use crate::system::large_inputs::{self, Turn};
use crate::system::platform::{LocalStream, with_socket_path};

pub const SOCKET: &str = "control.sock";
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
/// A command that was stopped half way must not keep the turn for large inputs.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);
const SMALL_REQUEST_BYTES: u64 = 2 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// An [`OpError`] on its way to the command.
#[derive(Serialize, Deserialize)]
pub enum SentError {
    Refused(Box<Refusal>),
    Failed(String),
}

impl From<OpError> for SentError {
    fn from(error: OpError) -> Self {
        match error {
            OpError::Refused(refusal) => Self::Refused(refusal),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<SentError> for OpError {
    fn from(error: SentError) -> Self {
        match error {
            SentError::Refused(refusal) => Self::Refused(refusal),
            SentError::Failed(message) => Self::Failed(message),
        }
    }
}

pub fn connect(data_dir: &Path) -> io::Result<LocalStream> {
    with_socket_path(&data_dir.join(store::RUN), SOCKET, |path| {
        LocalStream::connect(path)
    })
}

pub fn write_line(stream: &LocalStream, value: &impl Serialize) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, stream);
    serde_json::to_writer(&mut writer, value)?;
    writer.write_all(b"\n")?;
    writer.flush()
}

pub fn read_line<T: DeserializeOwned>(stream: &LocalStream) -> io::Result<T> {
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let mut line = Vec::new();
    BufReader::with_capacity(BUFFER_BYTES, stream).read_until(b'\n', &mut line)?;
    parse(&line)
}

/// A large request is read to its end only in its turn, which is to be kept until it is answered.
pub fn read_request<T: DeserializeOwned>(stream: &LocalStream) -> io::Result<(T, Option<Turn>)> {
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, stream);
    let mut line = Vec::new();
    let mut start = (&mut reader).take(SMALL_REQUEST_BYTES);
    start.read_until(b'\n', &mut line)?;

    let mut turn = None;
    if start.limit() == 0 && !line.ends_with(b"\n") {
        stream.set_read_timeout(Some(STALL_TIMEOUT))?;
        stream.set_write_timeout(Some(STALL_TIMEOUT))?;
        turn = Some(large_inputs::take_turn());
        reader.read_until(b'\n', &mut line)?;
    }
    Ok((parse(&line)?, turn))
}

fn parse<T: DeserializeOwned>(line: &[u8]) -> io::Result<T> {
    if !line.ends_with(b"\n") {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // serde's own message could quote patient data.
    serde_json::from_slice(line).map_err(|_| {
        io::Error::other("the node and this command are different versions; restart the node")
    })
}
