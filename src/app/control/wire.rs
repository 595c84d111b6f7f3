//! One line of JSON each way.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::app::base::{OpError, Refusal};
use crate::store;
use crate::system::platform::{LocalStream, with_socket_path};

pub const SOCKET: &str = "control.sock";
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);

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

pub fn write_line(mut stream: &LocalStream, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    stream.write_all(&line)
}

pub fn read_line<T: DeserializeOwned>(stream: &LocalStream) -> io::Result<T> {
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let mut line = Vec::new();
    if BufReader::new(stream).read_until(b'\n', &mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // serde's own message could quote patient data.
    serde_json::from_slice(&line).map_err(|_| {
        io::Error::other("the node and this command are different versions; restart the node")
    })
}
